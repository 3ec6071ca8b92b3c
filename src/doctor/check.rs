//! The self-test: every graph on every awkward matrix, compared exactly with the serial product.

use std::sync::{Arc, Mutex};
use std::{fmt, thread};

use itertools::{chain, iproduct};
use num_complex::{Complex32, Complex64};

use super::graphs::{GRAPHS, Numbers};
use super::matrices::{Awkward, BLOCKS, MIXED, OTHERS, integers};
use crate::backend::{Backend, CacheMode, DeviceError, Machine, Product};
use crate::graph::Graph;
use crate::layout::{self, Layout, Refusal};
use crate::matrix::{Matrix, Scalar, ScalarKind};
use crate::measure::{Failure, Wrong};

const SCALARS: [ScalarKind; 4] = [ScalarKind::F64, ScalarKind::F32, ScalarKind::C64, ScalarKind::C32];
/// A graph that pads a matrix past this would only make the test slow.
const MOST_BYTES: usize = 64 << 20;

/// One graph, or else every baseline, on one matrix.
pub struct Case {
    pub(super) graph: Option<Graph>,
    pub(super) matrix: &'static Awkward,
    pub(super) numbers: Numbers,
    pub(super) scalar: ScalarKind,
}

pub enum Outcome {
    Passed,
    /// The case is too large for the test or the device.
    Skipped,
    Failed(String),
}

/// All cases or, if `quick`, every graph on one small matrix, and no baseline.
pub fn cases(quick: bool) -> Vec<Case> {
    let matrices = chain!([&MIXED, &BLOCKS], &OTHERS).take(if quick { 1 } else { usize::MAX });
    let ours =
        iproduct!(matrices.enumerate(), GRAPHS.into_iter().enumerate()).map(|((m, matrix), (g, (text, numbers)))| {
            let scalar = if numbers.suit_f32() { SCALARS[(m + g) % 4] } else { SCALARS[(m + g) % 2 * 2] };
            Case { graph: Some(text.parse().expect("the listed graphs are valid")), matrix, numbers, scalar }
        });
    let baselines = iproduct!([&MIXED, &BLOCKS], SCALARS).filter(|_| !quick);
    chain(ours, baselines.map(|(matrix, scalar)| Case { graph: None, matrix, numbers: Numbers::Few, scalar })).collect()
}

/// Packs and compiles on all cores, and runs one case at a time. A fatal error ends the test, and comes with its case.
pub fn run<'a>(
    machine: &Machine,
    cases: &'a [Case],
    report: impl Fn(&Case, Outcome) + Sync,
) -> Result<(), (&'a Case, DeviceError)> {
    let (waiting, turn, fatal) = (Mutex::new(cases.iter()), Mutex::new(()), Mutex::new(None));
    let next = || lock(&fatal).is_none().then(|| lock(&waiting).next()).flatten();
    // Not on the pool: a thread that waits for its turn there could hold up the CPU product that has it.
    thread::scope(|scope| {
        for _ in 0..rayon::current_num_threads() {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let tester = Tester { machine, turn: &turn, fatal: &fatal, case };
                    match case.scalar {
                        ScalarKind::F32 => tester.test::<f32>(),
                        ScalarKind::F64 => tester.test::<f64>(),
                        ScalarKind::C32 => tester.test::<Complex32>(),
                        ScalarKind::C64 => tester.test::<Complex64>(),
                    }
                    .into_iter()
                    .for_each(|outcome| report(case, outcome));
                }
            });
        }
    });
    lock(&fatal).take().map_or(Ok(()), Err)
}

fn lock<V>(mutex: &Mutex<V>) -> std::sync::MutexGuard<'_, V> {
    mutex.lock().expect("no case panics")
}

struct Tester<'a, 'c> {
    machine: &'a Machine,
    turn: &'a Mutex<()>,
    /// The first fatal error. It is set within its case's turn, so that no later case takes the blame.
    fatal: &'a Mutex<Option<(&'c Case, DeviceError)>>,
    case: &'c Case,
}

impl Tester<'_, '_> {
    /// Gives nothing once the device is lost.
    fn test<T: Scalar>(&self) -> Option<Outcome> {
        let matrix = self.case.matrix.matrix::<T>(self.case.numbers);
        let exact = Exact::new(&matrix);
        let Some(graph) = &self.case.graph else {
            return self.on_device(&matrix, |backend| exact.baselines(backend));
        };
        let compiled = match build(graph, &matrix) {
            Ok(layout) => self.machine.compiler().compile(Arc::new(layout), &graph.schedule),
            Err(Refusal::TooLarge { .. }) => return Some(Outcome::Skipped),
            Err(refusal) => return Some(Outcome::Failed(refusal.to_string())),
        };
        self.on_device(&matrix, |backend| {
            let mut kernel = backend.load(&compiled?)?;
            exact.products(backend, &mut *kernel)?;
            let (alpha, beta) = (T::narrow(Complex64::new(2.0, -1.0)), T::narrow(Complex64::new(-3.0, 1.0)));
            let before = integers::<T>(matrix.rows(), 9, 3);
            backend.set_y(&before)?;
            kernel.apply_scaled(alpha, beta)?;
            compare(backend, exact.y[1].iter().zip(before).map(|(&sum, old)| alpha * sum + beta * old))?;
            Ok(Outcome::Passed)
        })
    }

    fn on_device<T: Scalar>(
        &self,
        matrix: &Matrix<T>,
        test: impl FnOnce(&dyn Backend<T>) -> Result<Outcome, Failure>,
    ) -> Option<Outcome> {
        let _turn = lock(self.turn);
        match self.machine.backend(matrix).map_err(Failure::from).and_then(|backend| test(&*backend)) {
            Ok(outcome) => Some(outcome),
            Err(Failure::Device(DeviceError::Unfit(_))) => Some(Outcome::Skipped),
            Err(Failure::Device(error)) if error.is_fatal() => {
                lock(self.fatal).get_or_insert((self.case, error));
                None
            }
            Err(failure) => Some(Outcome::Failed(failure.to_string())),
        }
    }
}

pub(super) fn build<T: Scalar>(graph: &Graph, matrix: &Matrix<T>) -> Result<Layout, Refusal> {
    let placement = layout::place(graph, matrix.pattern())?;
    match placement.slots() * size_of::<T>() {
        needed @ MOST_BYTES.. => Err(Refusal::TooLarge { needed, available: MOST_BYTES }),
        _ => layout::pack(&placement, matrix, MOST_BYTES),
    }
}

/// Two x, with their products.
struct Exact<T> {
    x: [Vec<T>; 2],
    y: [Vec<T>; 2],
}

impl<T: Scalar> Exact<T> {
    fn new(matrix: &Matrix<T>) -> Self {
        let x = [1, 2].map(|seed| integers(matrix.cols(), 2, seed));
        Self { y: x.each_ref().map(|x| matrix.product(x)), x }
    }

    /// One plain product, and then some as they are timed, with the second x.
    fn products(&self, backend: &dyn Backend<T>, product: &mut dyn Product) -> Result<(), Failure> {
        for (round, (x, y)) in self.x.iter().zip(&self.y).enumerate() {
            backend.set_x(x)?;
            backend.poison_y()?;
            if round == 0 { product.apply() } else { product.time(1, 1, CacheMode::Hot).map(drop) }?;
            compare(backend, y.iter().copied())?;
        }
        Ok(())
    }

    fn baselines(&self, backend: &dyn Backend<T>) -> Result<Outcome, Failure> {
        let mut outcome = Outcome::Skipped;
        for name in backend.baselines() {
            let built = backend.baseline(name).map_err(Failure::from);
            match built.and_then(|mut baseline| self.products(backend, &mut *baseline)) {
                Ok(()) => outcome = Outcome::Passed,
                Err(Failure::Device(DeviceError::Unfit(_))) => {}
                Err(Failure::Device(error)) if error.is_fatal() => return Err(error.into()),
                Err(failure) => return Ok(Outcome::Failed(format!("{name}: {failure}"))),
            }
        }
        Ok(outcome)
    }
}

fn compare<T: Scalar>(backend: &dyn Backend<T>, want: impl ExactSizeIterator<Item = T>) -> Result<(), Failure> {
    let mut y = vec![T::zero(); want.len()];
    backend.read_y(&mut y)?;
    match y.into_iter().zip(want).enumerate().find(|(_, (got, want))| got != want) {
        Some((row, (got, want))) => Err(Wrong::new(row, got, want).into()),
        None => Ok(()),
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\" in {:?} with ", self.matrix.name, self.scalar)?;
        match &self.graph {
            Some(graph) => graph.fmt(f),
            None => f.write_str("the baselines"),
        }
    }
}
