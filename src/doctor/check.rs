//! The self-test: every graph on every awkward matrix, compared exactly with the serial product.

use std::sync::{Arc, Mutex};
use std::{fmt, thread};

use itertools::{chain, iproduct};
use num_complex::{Complex32, Complex64};

use super::graphs::{GRAPHS, Numbers};
use super::matrices::{Awkward, BLOCKS, LONG_ROWS, MIXED, OTHERS, SYMMETRIC, integers};
use super::stored;
use crate::backend::{CacheMode, DeviceError, Machine, Product, Testbed};
use crate::graph::Graph;
use crate::layout::{self, Layout, Refusal};
use crate::matrix::{Matrix, Scalar, ScalarKind, StoredType, Vectors, fill_random};
use crate::measure::{Failure, Harness, Wrong};

const SCALARS: [ScalarKind; 4] = [ScalarKind::F64, ScalarKind::F32, ScalarKind::C64, ScalarKind::C32];
/// A graph that pads a matrix past this would only make the test slow.
const MOST_BYTES: usize = 64 << 20;

/// One graph, or else every baseline, on one matrix.
pub struct Case {
    pub(super) graph: Option<Graph>,
    pub(super) matrix: &'static Awkward,
    pub(super) numbers: Numbers,
    pub(super) scalar: ScalarKind,
    stored: Option<StoredType>,
    /// Whether the values are random, and y is judged as a search judges it. If not, it must be exact.
    rounded: bool,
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
            Case {
                graph: Some(text.parse().expect("the listed graphs are valid")),
                matrix,
                numbers,
                scalar,
                stored: None,
                rounded: false,
            }
        });
    let mut cases: Vec<_> = ours.collect();
    if quick {
        return cases;
    }
    let symmetric = iproduct!([&SYMMETRIC], [Numbers::Mirrored]);
    for ((matrix, numbers), scalar) in
        iproduct!(chain(iproduct!([&MIXED, &BLOCKS], [Numbers::Few]), symmetric), SCALARS)
    {
        cases.push(Case { graph: None, matrix, numbers, scalar, stored: None, rounded: false });
    }
    // No order of summation may fail a search's check, even where that is strictest: on long rows of 32-bit numbers.
    let graphs = GRAPHS.into_iter().map(|(text, _)| text.parse::<Graph>().expect("the listed graphs are valid"));
    let graphs = chain(graphs.filter(|graph| !graph.uses_values()).map(Some), [None, None]);
    for (graph, scalar) in graphs.zip([ScalarKind::F32, ScalarKind::C32].into_iter().cycle()) {
        cases.push(Case { graph, matrix: &LONG_ROWS, numbers: Numbers::Few, scalar, stored: None, rounded: true });
    }
    cases.extend(stored_cases());
    cases
}

/// Each stored type under each number type that it narrows, with a few graphs and with the baselines.
pub(super) fn stored_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (stored, scalar) in iproduct!(StoredType::ALL, SCALARS) {
        let stored @ Some(_) = stored.under(scalar.into()) else { continue };
        for (text, rounded) in iproduct!(chain(stored::GRAPHS.map(Some), [None]), [false, true]) {
            let graph = text.map(|text| text.parse().expect("the listed graphs are valid"));
            cases.push(Case { graph, matrix: &MIXED, numbers: Numbers::Few, scalar, stored, rounded });
        }
    }
    cases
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
                    let outcome = match case.scalar {
                        ScalarKind::F32 => tester.test::<f32>(),
                        ScalarKind::F64 => tester.test::<f64>(),
                        ScalarKind::C32 => tester.test::<Complex32>(),
                        ScalarKind::C64 => tester.test::<Complex64>(),
                    };
                    if let Some(outcome) = outcome {
                        report(case, outcome);
                    }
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
        let mut matrix = self.case.matrix.matrix::<T>(self.case.numbers);
        if self.case.rounded {
            fill_random(matrix.values_mut(), 0);
        }
        matrix.round_to(self.case.stored).expect("the values of these cases are small");
        let exact = Exact::new(&matrix);
        let judge = |testbed: &dyn Testbed<T>, product: &mut dyn Product| {
            if !self.case.rounded {
                return exact.products(testbed, product);
            }
            let harness = Harness::new(testbed, &matrix, Vectors::ONE, CacheMode::Hot, 0)?;
            harness.measure_in_turns(&mut [product])?.remove(0).map(drop)
        };
        let Some(graph) = &self.case.graph else {
            return self.on_device(&matrix, |testbed| baselines(testbed, judge));
        };
        let compiled = match build(graph, &matrix) {
            Ok(layout) => self.machine.compiler().compile(Arc::new(layout), &graph.schedule, Vectors::ONE),
            Err(Refusal::TooLarge { .. }) => return Some(Outcome::Skipped),
            Err(refusal) => return Some(Outcome::Failed(refusal.to_string())),
        };
        self.on_device(&matrix, |testbed| {
            let mut candidate = testbed.load(&compiled?)?;
            judge(testbed, &mut *candidate)?;
            if self.case.rounded {
                return Ok(Outcome::Passed);
            }
            let (alpha, beta) = (T::narrow(Complex64::new(2.0, -1.0)), T::narrow(Complex64::new(-3.0, 1.0)));
            let before = integers::<T>(matrix.rows(), 9, 3);
            let mut y = before.clone();
            let mut executable = candidate.into_executable();
            executable.apply(Vectors::ONE, alpha, &exact.x[1], beta, &mut y)?;
            compare(y, exact.y[1].iter().zip(before).map(|(&sum, old)| alpha * sum + beta * old))?;
            let Some(stored) = self.case.stored else { return Ok(Outcome::Passed) };
            Ok(stored::check_update(executable, graph, &matrix, stored, &self.machine.compiler())?)
        })
    }

    fn on_device<T: Scalar>(
        &self,
        matrix: &Matrix<T>,
        test: impl FnOnce(&dyn Testbed<T>) -> Result<Outcome, Failure>,
    ) -> Option<Outcome> {
        let _turn = lock(self.turn);
        match self.machine.testbed(matrix, Vectors::ONE).map_err(Failure::from).and_then(|testbed| test(&*testbed)) {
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
    let placement = layout::place(graph, matrix)?;
    match placement.positions() * size_of::<T>() {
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
    fn products(&self, testbed: &dyn Testbed<T>, product: &mut dyn Product) -> Result<(), Failure> {
        for (round, (x, y)) in self.x.iter().zip(&self.y).enumerate() {
            testbed.set_x(x)?;
            testbed.poison_y()?;
            if round == 0 { product.apply() } else { product.time(1, 1, CacheMode::Hot).map(drop) }?;
            let mut got = vec![T::zero(); y.len()];
            testbed.read_y(&mut got)?;
            compare(got, y.iter().copied())?;
        }
        Ok(())
    }
}

/// Judges every baseline that can run.
fn baselines<T: Scalar>(
    testbed: &dyn Testbed<T>,
    judge: impl Fn(&dyn Testbed<T>, &mut dyn Product) -> Result<(), Failure>,
) -> Result<Outcome, Failure> {
    let mut outcome = Outcome::Skipped;
    for name in testbed.baselines() {
        let built = testbed.baseline(name).map_err(Failure::from);
        match built.and_then(|mut baseline| judge(testbed, &mut *baseline)) {
            Ok(()) => outcome = Outcome::Passed,
            Err(Failure::Device(DeviceError::Unfit(_))) => {}
            Err(Failure::Device(error)) if error.is_fatal() => return Err(error.into()),
            Err(failure) => return Ok(Outcome::Failed(format!("{name}: {failure}"))),
        }
    }
    Ok(outcome)
}

fn compare<T: Scalar>(y: Vec<T>, want: impl Iterator<Item = T>) -> Result<(), Failure> {
    match y.into_iter().zip(want).enumerate().find(|(_, (got, want))| got != want) {
        Some((row, (got, want))) => Err(Wrong::new(row, got, want).into()),
        None => Ok(()),
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\" in {:?}", self.matrix.name, self.scalar)?;
        if let Some(stored) = self.stored {
            write!(f, ", stored as {stored},")?;
        }
        f.write_str(" with ")?;
        match &self.graph {
            Some(graph) => graph.fmt(f),
            None => f.write_str("the baselines"),
        }
    }
}
