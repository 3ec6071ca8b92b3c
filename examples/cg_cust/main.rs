//! Implicit steps of the heat equation, each solved by conjugate gradients on `cust` buffers, with a matrix whose
//! values change on the device: `cargo run --release --features cust --example cg_cust`.

use std::time::Duration;

use anyhow::{Result, ensure};
use cust::prelude::*;
use spmv_tune::{DeviceChoice, Op, Operator, Options};
use sprs::{CsMat, TriMat};

const SIDE: usize = 200;
const N: usize = SIDE * SIDE;
const BLOCK: u32 = 256;
const GRID: u32 = (N as u32).div_ceil(BLOCK);

/// I + dt·L, where L is the 5-point Laplacian on a square grid.
fn heat(dt: f64) -> CsMat<f64> {
    let mut a = TriMat::new((N, N));
    for i in 0..N {
        a.add_triplet(i, i, 1.0 + 4.0 * dt);
        for j in [(i % SIDE > 0).then(|| i - 1), i.checked_sub(SIDE)].into_iter().flatten() {
            a.add_triplet(i, j, -dt);
            a.add_triplet(j, i, -dt);
        }
    }
    a.to_csr()
}

type Vector = DeviceBuffer<f64>;

struct Solver {
    a: Operator<f64>,
    vectors: Module,
    stream: Stream,
}

// SAFETY, for every launch below: all vectors have N numbers, and all work is on one stream, which `dot` waits for.
impl Solver {
    fn axpby(&self, a: f64, x: &Vector, b: f64, y: &mut Vector) -> Result<()> {
        let (axpby, stream) = (self.vectors.get_function("axpby")?, &self.stream);
        Ok(unsafe { launch!(axpby<<<GRID, BLOCK, 0, stream>>>(N as u32, a, x.as_device_ptr(), b, y.as_device_ptr())) }?)
    }

    fn dot(&self, x: &Vector, y: &Vector) -> Result<f64> {
        let (dot, stream, sum) = (self.vectors.get_function("dot")?, &self.stream, [0.0].as_slice().as_dbuf()?);
        let (x, y) = (x.as_device_ptr(), y.as_device_ptr());
        unsafe { launch!(dot<<<GRID, BLOCK, 0, stream>>>(N as u32, x, y, sum.as_device_ptr())) }?;
        stream.synchronize()?;
        Ok(sum.as_host_vec()?[0])
    }

    fn solve(&mut self, b: &[f64]) -> Result<Vec<f64>> {
        let zeros = || Vector::from_slice(&vec![0.0; N]);
        let (mut x, mut ap, mut r, mut p) = (zeros()?, zeros()?, b.as_dbuf()?, b.as_dbuf()?);
        let mut rr = self.dot(&r, &r)?;
        let enough = 1e-20 * rr;
        for _ in 0..1000 {
            unsafe { self.a.enqueue_cust(Op::Plain, 1.0, &p, 0.0, &mut ap, &self.stream) }?;
            let length = rr / self.dot(&p, &ap)?;
            self.axpby(length, &p, 1.0, &mut x)?;
            self.axpby(-length, &ap, 1.0, &mut r)?;
            let next = self.dot(&r, &r)?;
            if next < enough {
                break;
            }
            self.axpby(1.0, &r, next / rr, &mut p)?;
            rr = next;
        }
        self.stream.synchronize()?;
        Ok(x.as_host_vec()?)
    }
}

fn main() -> Result<()> {
    let _context = cust::quick_init()?;
    let first = heat(1.0);
    let options = Options::default().device(DeviceChoice::Cuda(0)).any_values(true).budget(Duration::from_secs(2));
    let mut a = Operator::new(first.view(), &options)?;
    a.set_pattern(&first.proper_indptr(), first.indices())?;
    // This stream waits for the default one, on which `cust` copies.
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let mut solver = Solver { a, vectors: Module::from_ptx(include_str!("vectors.ptx"), &[])?, stream };

    let mut temperature = vec![1.0; N];
    for dt in [1.0, 10.0, 100.0] {
        let matrix = heat(dt);
        let values = matrix.data().as_dbuf()?;
        // SAFETY: the values outlive the solve, which waits for the stream.
        unsafe { solver.a.enqueue_update_cust(&values, &solver.stream) }?;
        let next = solver.solve(&temperature)?;

        // The true residual, by sprs's own product.
        let mut residual: Vec<f64> = temperature.iter().map(|b| -b).collect();
        sprs::prod::mul_acc_mat_vec_csr(matrix.view(), &next[..], &mut residual[..]);
        let norm = |vector: &[f64]| vector.iter().map(|v| v * v).sum::<f64>().sqrt();
        let residual = norm(&residual) / norm(&temperature);
        println!("dt {dt}: relative residual {residual:.1e}");
        ensure!(residual < 1e-8, "it did not converge");
        temperature = next;
    }
    Ok(())
}
