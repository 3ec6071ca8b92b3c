//! The variants of cuSPARSE that a winner must beat.

use cudarc::cusparse::sys::cusparseSpMMAlg_t as SpmmAlgorithm;

use super::cusparse::{FIRST_WITH_SPMV_OP, FIRST_WITH_SYMMETRIC_SPMV};
use super::libraries::Version;
use crate::matrix::{ScalarKind, Symmetry};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Variant {
    Csr1,
    Csr1Preprocessed,
    Csr2,
    Coo,
    SlicedEll(usize),
    Bsr,
    /// `cusparseSpMVOp`, with this algorithm.
    SpmvOp(i32),
    /// From one triangle of a symmetric or Hermitian matrix.
    Triangle,
}

pub(super) const BASELINES: [(&str, Variant); 11] = [
    ("cusparse-csr-alg1", Variant::Csr1),
    ("cusparse-csr-alg1-preprocessed", Variant::Csr1Preprocessed),
    ("cusparse-csr-alg2", Variant::Csr2),
    ("cusparse-coo", Variant::Coo),
    ("cusparse-sell-8", Variant::SlicedEll(8)),
    ("cusparse-sell-32", Variant::SlicedEll(32)),
    ("cusparse-sell-128", Variant::SlicedEll(128)),
    ("cusparse-bsr", Variant::Bsr),
    ("cusparse-spmvop-alg1", Variant::SpmvOp(1)),
    ("cusparse-spmvop-alg2", Variant::SpmvOp(2)),
    ("cusparse-symmetric", Variant::Triangle),
];

/// For rounded values under `f64`: the matrix in `f32`, which holds every stored type exactly, with vectors and sums in
/// `f64`. `cusparseSpMV` has this for CSR. Its products with a 16-bit matrix need a 16-bit x, and so do not count.
pub(super) const MIXED_BASELINES: [(&str, Variant); 3] = [
    ("cusparse-csr-alg1-mixed", Variant::Csr1),
    ("cusparse-csr-alg1-preprocessed-mixed", Variant::Csr1Preprocessed),
    ("cusparse-csr-alg2-mixed", Variant::Csr2),
];

#[derive(Clone, Copy)]
pub(super) enum SpmmVariant {
    Csr(SpmmAlgorithm),
    Coo(SpmmAlgorithm),
    Bsr,
    /// The fastest of the baselines for one vector, once for each.
    BySpmv,
}

/// For several vectors. The likely winners come first, so that the others can be let go early.
pub(super) const SPMM_BASELINES: [(&str, SpmmVariant); 9] = [
    ("cusparse-spmm-csr-alg3", SpmmVariant::Csr(SpmmAlgorithm::CUSPARSE_SPMM_CSR_ALG3)),
    ("cusparse-spmm-csr-alg2", SpmmVariant::Csr(SpmmAlgorithm::CUSPARSE_SPMM_CSR_ALG2)),
    ("cusparse-spmm-csr-alg1", SpmmVariant::Csr(SpmmAlgorithm::CUSPARSE_SPMM_CSR_ALG1)),
    ("cusparse-spmm-by-spmv", SpmmVariant::BySpmv),
    ("cusparse-spmm-bsr", SpmmVariant::Bsr),
    ("cusparse-spmm-coo-alg4", SpmmVariant::Coo(SpmmAlgorithm::CUSPARSE_SPMM_COO_ALG4)),
    ("cusparse-spmm-coo-alg3", SpmmVariant::Coo(SpmmAlgorithm::CUSPARSE_SPMM_COO_ALG3)),
    ("cusparse-spmm-coo-alg2", SpmmVariant::Coo(SpmmAlgorithm::CUSPARSE_SPMM_COO_ALG2)),
    ("cusparse-spmm-coo-alg1", SpmmVariant::Coo(SpmmAlgorithm::CUSPARSE_SPMM_COO_ALG1)),
];

/// Says what a newer cuSPARSE than `installed` would add for a matrix, if anything.
pub(super) fn in_newer_versions(installed: Version, scalar: ScalarKind, symmetry: Option<Symmetry>) -> Option<String> {
    let mut missing = Vec::new();
    if installed < FIRST_WITH_SPMV_OP && !scalar.is_complex() {
        missing.push(format!("cusparseSpMVOp (from {FIRST_WITH_SPMV_OP})"));
    }
    if installed < FIRST_WITH_SYMMETRIC_SPMV && symmetry.is_some() {
        missing.push(format!("the symmetric product (from {FIRST_WITH_SYMMETRIC_SPMV})"));
    }
    let remedy = "`python3 -m pip install --upgrade nvidia-cusparse` brings the newest, for a driver of CUDA 13";
    (!missing.is_empty()).then(|| {
        format!(
            "a newer cuSPARSE than {installed} has further baselines, which may be faster: {}; {remedy}",
            missing.join(" and ")
        )
    })
}

#[test]
fn only_a_baseline_that_would_apply_is_missed() {
    let missed = |minor, patch, scalar, symmetry| in_newer_versions(Version(12, minor, Some(patch)), scalar, symmetry);
    let symmetric = Some(Symmetry::Symmetric);
    assert!(missed(7, 10, ScalarKind::F64, None).unwrap().contains("cusparseSpMVOp (from 12.8.1);"));
    assert!(missed(8, 1, ScalarKind::F32, symmetric).unwrap().contains("faster: the symmetric product"));
    assert_eq!(missed(6, 3, ScalarKind::C64, None), None);
    assert_eq!(missed(9, 4, ScalarKind::F64, symmetric), None);
}
