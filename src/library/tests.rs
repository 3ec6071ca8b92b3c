//! The operator on whatever `Auto` finds: a GPU if there is one.

use std::ptr;
use std::time::Duration;

use itertools::{Itertools, iproduct};
use num_complex::Complex64;
use sprs::{CsMat, TriMat};

use super::*;
use crate::backend::DeviceChoice;
use crate::plan::Values;

const ROWS: usize = 37;
const COLS: usize = 90;

fn entries() -> impl Iterator<Item = (usize, usize)> {
    iproduct!(0..ROWS, 0..COLS).filter(|&(row, col)| row % 6 != 0 && col % row == 1 || row == 5)
}

fn matrix<T: Number>(value: impl Fn(f64, f64) -> T) -> CsMat<T> {
    let mut a = TriMat::new((ROWS, COLS));
    entries().for_each(|(row, col)| a.add_triplet(row, col, value(row as f64, col as f64)));
    a.to_csr()
}

fn real() -> CsMat<f64> {
    matrix(|row, col| row - col)
}

/// A plan that was tuned for something else.
fn plan(graph: &str, values: Values) -> Plan {
    let stored = Plan::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/plan-1.json")).unwrap();
    Plan(crate::plan::Plan { graph: graph.parse().unwrap(), values, ..stored.0 })
}

/// Checks 2·A·x − y, and that β = 0 does not read y.
fn assert_is<T: Number>(operator: &mut Operator<T>, op: Op, a: &CsMat<T>) {
    let x = (0..a.cols()).map(|col| T::from_real(col as f64 % 7.0 - 3.0)).collect_vec();
    let want = number::matrix_of(a.view()).unwrap().product(&x);
    let mut y = vec![T::from_real(f64::NAN); a.rows()];
    for (alpha, beta) in [(1.0, 0.0), (2.0, -1.0)] {
        operator.apply(op, T::from_real(alpha), &x, T::from_real(beta), &mut y).unwrap();
        assert_eq!(y, want);
    }
}

#[test]
fn a_tuned_plan_is_saved_and_serves_the_same_matrix_by_columns() -> anyhow::Result<()> {
    let options = Options::default().budget(Duration::ZERO);
    let mut tuned = Operator::new(real().view(), &options)?;
    assert_is(&mut tuned, Op::Plain, &real());
    let file = tempfile::NamedTempFile::new()?;
    tuned.plan(Op::Plain)?.save(&file)?;
    let mut loaded = Operator::new(real().to_csc().view(), &options.plan(Plan::load(&file)?))?;
    assert_is(&mut loaded, Op::Plain, &real());
    assert!(!loaded.notes().iter().any(|note| note.contains("plan")), "{:?}", loaded.notes());
    Ok(())
}

#[test]
fn a_plan_that_cannot_apply_gives_way_to_the_default_graph_with_a_note() {
    let unsuitable = [
        (Options::default(), "input > compress > constant"),
        (Options::default().deterministic(true), "input > compress > warp-cols(32) > fused(join=atomics)"),
    ];
    for (options, graph) in unsuitable {
        let mut operator = Operator::new(real().view(), &options.plan(plan(graph, Values::File))).unwrap();
        assert_is(&mut operator, Op::Plain, &real());
        let notes = operator.notes().join("\n");
        assert!(notes.contains("another matrix") && notes.contains("default graph"), "{notes}");
    }
}

#[test]
fn shuffled_updates_reach_the_matrix_and_its_adjoint() -> Result<(), Error> {
    let (old, new) = (|row, col| Complex64::new(row, col), |row, col| Complex64::new(col - 9.0, row + 1.0));
    let adjoint = |a: CsMat<Complex64>| a.map(Complex64::conj).transpose_into();
    let options = Options::default()
        .plan(plan("input > dense(2) > compress > thread-nnz(2)", Values::Random))
        .adjoint_plan(plan("input > sort > compress > cols16 > streams", Values::Random));
    let mut operator = Operator::new(matrix(old).view(), &options)?;
    assert_is(&mut operator, Op::Adjoint, &adjoint(matrix(old)));

    for key in [|col| COLS - col, |col| col * 7 % COLS] {
        let shuffled = entries().sorted_by_key(|&(row, col)| (row, key(col))).collect_vec();
        operator
            .set_pattern(&matrix(old).proper_indptr(), &shuffled.iter().map(|&(_, col)| col as i32).collect_vec())?;
        operator.update(&shuffled.iter().map(|&(row, col)| new(row as f64, col as f64)).collect_vec())?;
        assert_is(&mut operator, Op::Plain, &matrix(new));
        assert_is(&mut operator, Op::Adjoint, &adjoint(matrix(new)));
    }
    Ok(())
}

#[test]
fn each_misuse_is_an_error_that_says_why() {
    let a = real();
    let options = |values| Options::default().device(DeviceChoice::Cpu).plan(plan("input > compress", values));
    let [mut fixed, mut free] = [Values::File, Values::Random].map(|it| Operator::new(a.view(), &options(it)).unwrap());
    let (x, mut y) = ([0.0; COLS], [0.0; ROWS]);
    let mut on_device = |x, y| {
        let (x, y) = (DeviceVector::new(x, COLS), DeviceVector::new(y, ROWS));
        // SAFETY: an operator on the CPU launches nothing.
        unsafe { fixed.enqueue(Op::Plain, 1.0, x, 0.0, y, ptr::null_mut()) }
    };
    let refusals = [
        (on_device(4096, 4100), "multiple of 8"),
        (on_device(4096, 4104), "overlap"),
        (on_device(4096, 8192), "on the CPU"),
        (fixed.apply(Op::Plain, 1.0, &x[1..], 0.0, &mut y), "89 and 37 numbers"),
        (fixed.apply(Op::Adjoint, 1.0, &x, 0.0, &mut y), "no adjoint"),
        (fixed.update(a.data()), "--values random"),
        (free.update(a.data()), "set_pattern"),
        (free.set_pattern(&a.proper_indptr(), &vec![0; a.nnz()]), "has other entries"),
        (free.set_pattern(&a.proper_indptr(), a.indices()).and_then(|()| free.update(&[1.0])), "1 values came"),
        (Operator::new(matrix(|row, _| 1.0 / (row - 5.0)).view(), &Options::default()).map(drop), "(5, 0) is inf"),
    ];
    for (result, why) in refusals {
        assert!(result.as_ref().is_err_and(|error| error.to_string().contains(why)), "{why}: {result:?}");
    }
}

#[test]
fn a_view_of_some_rows_works_on_another_thread() {
    let (a, options) = (real(), Options::default().plan(plan("input > compress", Values::File)));
    let mut operator = Operator::new(a.slice_outer(3..9), &options).unwrap();
    let rows = CsMat::csr_from_dense(a.slice_outer(3..9).to_dense().view(), 0.0);
    std::thread::spawn(move || assert_is(&mut operator, Op::Plain, &rows)).join().unwrap();
}
