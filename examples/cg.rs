//! Conjugate gradients on host vectors, on a GPU if there is one: `cargo run --release --example cg`.

use std::time::Duration;

use spmv_tune::{Op, Operator, Options};
use sprs::{CsMat, TriMat};

/// The 5-point Laplacian on a square grid.
fn laplacian(side: usize) -> CsMat<f64> {
    let mut a = TriMat::new((side * side, side * side));
    for i in 0..side * side {
        a.add_triplet(i, i, 4.0);
        for j in [(i % side > 0).then(|| i - 1), i.checked_sub(side)].into_iter().flatten() {
            a.add_triplet(i, j, -1.0);
            a.add_triplet(j, i, -1.0);
        }
    }
    a.to_csr()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn main() -> anyhow::Result<()> {
    let matrix = laplacian(200);
    let mut a = Operator::new(matrix.view(), &Options::default().budget(Duration::from_secs(2)))?;
    a.notes().iter().for_each(|note| eprintln!("note: {note}"));

    let n = matrix.rows();
    let b = vec![1.0; n];
    let (mut x, mut r, mut p, mut ap) = (vec![0.0; n], b.clone(), b.clone(), vec![0.0; n]);
    let (mut rr, mut steps) = (dot(&r, &r), 0);
    while rr > 1e-20 * dot(&b, &b) && steps < n {
        a.apply(Op::Plain, 1.0, &p, 0.0, &mut ap)?;
        let length = rr / dot(&p, &ap);
        x.iter_mut().zip(&p).for_each(|(x, p)| *x += length * p);
        r.iter_mut().zip(&ap).for_each(|(r, ap)| *r -= length * ap);
        let next = dot(&r, &r);
        p.iter_mut().zip(&r).for_each(|(p, r)| *p = r + next / rr * *p);
        (rr, steps) = (next, steps + 1);
    }

    // The true residual, by sprs's own product.
    let mut residual = vec![-1.0; n];
    sprs::prod::mul_acc_mat_vec_csr(matrix.view(), &x[..], &mut residual[..]);
    let residual = (dot(&residual, &residual) / dot(&b, &b)).sqrt();
    println!("{steps} steps, relative residual {residual:.1e}");
    anyhow::ensure!(residual < 1e-8, "it did not converge");
    Ok(())
}
