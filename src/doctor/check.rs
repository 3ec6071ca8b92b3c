//! The self-test: every graph on every awkward matrix, compared exactly with the serial product.

use std::sync::{Arc, Mutex};
use std::{fmt, thread};

use itertools::{chain, iproduct};
use num_complex::{Complex32, Complex64};

use super::exact::{self, Exact};
use super::graphs::{GRAPHS, Numbers};
use super::matrices::{Awkward, BLOCKS, LONG_ROWS, MIXED, OTHERS, SYMMETRIC};
use super::{several, stored};
use crate::backend::{CacheMode, DeviceError, Machine, Product, Testbed};
use crate::graph::Graph;
use crate::layout::{self, Layout, Refusal};
use crate::matrix::{Matrix, Scalar, ScalarKind, StoredType, Vectors, fill_random};
use crate::measure::{Failure, Harness};

const SCALARS: [ScalarKind; 4] = [ScalarKind::F64, ScalarKind::F32, ScalarKind::C64, ScalarKind::C32];
/// A graph that pads a matrix past this would only make the test slow.
const MOST_BYTES: usize = 64 << 20;

/// One graph, or else every baseline, on one matrix.
pub struct Case {
    pub(super) graph: Option<Graph>,
    pub(super) matrix: &'static Awkward,
    pub(super) numbers: Numbers,
    pub(super) scalar: ScalarKind,
    pub(super) vectors: Vectors,
    stored: Option<StoredType>,
    /// Whether the values are random, and y is judged as a search judges it. If not, it must be exact.
    rounded: bool,
}

impl Case {
    fn new(graph: Option<&str>, matrix: &'static Awkward, numbers: Numbers, scalar: ScalarKind) -> Self {
        let graph = graph.map(|text| text.parse().expect("the listed graphs are valid"));
        Self { graph, matrix, numbers, scalar, vectors: Vectors::ONE, stored: None, rounded: false }
    }
}

/// The types that sum these numbers exactly take turns.
fn scalar_in_turn(numbers: Numbers, turn: usize) -> ScalarKind {
    if numbers.suit_f32() { SCALARS[turn % 4] } else { SCALARS[turn % 2 * 2] }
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
            Case::new(Some(text), matrix, numbers, scalar_in_turn(numbers, m + g))
        });
    let mut cases: Vec<_> = ours.collect();
    cases.extend(several_cases(quick));
    if quick {
        return cases;
    }
    let symmetric = iproduct!([&SYMMETRIC], [Numbers::Mirrored]);
    for ((matrix, numbers), scalar) in
        iproduct!(chain(iproduct!([&MIXED, &BLOCKS], [Numbers::Few]), symmetric), SCALARS)
    {
        cases.push(Case::new(None, matrix, numbers, scalar));
    }
    // No order of summation may fail a search's check, even where that is strictest: on long rows of 32-bit numbers.
    let graphs = GRAPHS.into_iter().map(|(text, _)| text.parse::<Graph>().expect("the listed graphs are valid"));
    let graphs = chain(graphs.filter(|graph| !graph.uses_values()).map(Some), [None, None]);
    for (graph, scalar) in graphs.zip([ScalarKind::F32, ScalarKind::C32].into_iter().cycle()) {
        cases.push(Case { graph, rounded: true, ..Case::new(None, &LONG_ROWS, Numbers::Few, scalar) });
    }
    cases.extend(stored_cases());
    cases
}

/// With several vectors: the graphs that spread their lanes and, unless `quick`, all others and the baselines.
fn several_cases(quick: bool) -> Vec<Case> {
    let matrices = chain!([&MIXED, &BLOCKS], &OTHERS[..6]).take(if quick { 1 } else { usize::MAX });
    let mut listed = Vec::from_iter(iproduct!(matrices, several::GRAPHS.map(|(text, numbers)| (Some(text), numbers))));
    if !quick {
        listed.extend(GRAPHS.map(|(text, numbers)| (&MIXED, (Some(text), numbers))));
        listed.extend([(&BLOCKS, (None, Numbers::Few)); several::VECTORS.len()]);
    }
    let case = |(turn, ((matrix, (text, numbers)), vectors))| Case {
        vectors,
        ..Case::new(text, matrix, numbers, scalar_in_turn(numbers, turn))
    };
    listed.into_iter().zip(several::VECTORS.into_iter().cycle()).enumerate().map(case).collect()
}

/// Each stored type under each number type that it narrows, with a few graphs and with the baselines.
pub(super) fn stored_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (stored, scalar) in iproduct!(StoredType::ALL, SCALARS) {
        let stored @ Some(_) = stored.under(scalar.into()) else { continue };
        for (text, rounded) in iproduct!(chain(stored::GRAPHS.map(Some), [None]), [false, true]) {
            cases.push(Case { stored, rounded, ..Case::new(text, &MIXED, Numbers::Few, scalar) });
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
    /// The first fatal error. It is set within its case's turn, so that it is not attributed to a later case.
    fatal: &'a Mutex<Option<(&'c Case, DeviceError)>>,
    case: &'c Case,
}

impl Tester<'_, '_> {
    /// Gives nothing once the device is lost.
    fn test<T: Scalar>(&self) -> Option<Outcome> {
        let vectors = self.case.vectors;
        let mut matrix = self.case.matrix.matrix::<T>(self.case.numbers);
        if self.case.rounded {
            fill_random(matrix.values_mut(), 0);
        }
        matrix.round_to(self.case.stored).expect("the values of these cases are small");
        let exact = Exact::new(&matrix, vectors);
        let judge = |testbed: &dyn Testbed<T>, product: &mut dyn Product| {
            if !self.case.rounded {
                // A baseline for several vectors may be timed on copies of X and Y.
                return exact.products(testbed, product, self.case.graph.is_some() || vectors.is_one());
            }
            let harness = Harness::new(testbed, &matrix, vectors, CacheMode::Hot, 0)?;
            harness.measure_in_turns(&mut [product])?.remove(0).map(drop)
        };
        let Some(graph) = &self.case.graph else {
            return self.on_device(&matrix, |testbed| baselines(testbed, judge));
        };
        let compiled = match build(graph, &matrix) {
            Ok(layout) => self.machine.compiler().compile(Arc::new(layout), &graph.schedule, vectors),
            Err(Refusal::TooLarge { .. }) => return Some(Outcome::Skipped),
            Err(refusal) => return Some(Outcome::Failed(refusal.to_string())),
        };
        self.on_device(&matrix, |testbed| {
            let mut candidate = testbed.load(&compiled?)?;
            judge(testbed, &mut *candidate)?;
            if self.case.rounded {
                return Ok(Outcome::Passed);
            }
            let mut executable = candidate.into_executable();
            exact::check_apply(&mut executable, &matrix, vectors)?;
            // Each of these takes a compile of its own, so one matrix has to do.
            if !vectors.is_one() && std::ptr::eq(self.case.matrix, &BLOCKS) {
                for other in several::others(&matrix) {
                    exact::check_apply(&mut executable, &matrix, other)?;
                }
            }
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
        match self.machine.testbed(matrix, self.case.vectors).map_err(Failure::from).and_then(|testbed| test(&*testbed))
        {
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

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\" in {:?}", self.matrix.name, self.scalar)?;
        if let Some(stored) = self.stored {
            write!(f, ", stored as {stored},")?;
        }
        if !self.vectors.is_one() {
            write!(f, ", for {},", self.vectors)?;
        }
        f.write_str(" with ")?;
        match &self.graph {
            Some(graph) => graph.fmt(f),
            None => f.write_str("the baselines"),
        }
    }
}
