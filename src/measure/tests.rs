//! The harness against products with made-up times and made-up faults.

use std::cell::RefCell;

use super::harness::NOISY;
use super::*;
use crate::backend::{CacheMode, Candidate, Compiled, Multiples, Product, Testbed};
use crate::matrix::{Matrix, Order, Vectors};

struct FakeTestbed {
    matrix: Matrix<f64>,
    /// Column-major.
    vectors: Vectors,
    x: RefCell<Vec<f64>>,
    y: RefCell<Vec<f64>>,
    /// Each call to `time`: the product's own time, and the products in a sample.
    log: RefCell<Vec<(f64, usize)>>,
}

impl FakeTestbed {
    fn new() -> Self {
        let matrix = Matrix::from_triplets((3, 2), [(0, 0, 2.0), (2, 0, -1.0), (2, 1, 4.0)]);
        Self { matrix, vectors: Vectors::ONE, x: RefCell::default(), y: RefCell::default(), log: RefCell::default() }
    }

    fn set_y(&self, y: &[f64]) -> Result<(), DeviceError> {
        self.y.replace(y.to_vec());
        Ok(())
    }

    fn harness(&self) -> Harness<'_, f64> {
        Harness::new(self, &self.matrix, self.vectors, CacheMode::Hot, 0).unwrap()
    }

    fn product(&self, time_us: f64, flaw: Flaw) -> Fake<'_> {
        Fake { testbed: self, time_us, flaw, first: None }
    }
}

impl Testbed<f64> for FakeTestbed {
    fn set_x(&self, x: &[f64]) -> Result<(), DeviceError> {
        self.x.replace(x.to_vec());
        Ok(())
    }

    fn poison_y(&self) -> Result<(), DeviceError> {
        self.set_y(&vec![f64::NAN; 3 * self.vectors.count()])
    }

    fn read_y(&self, y: &mut [f64]) -> Result<(), DeviceError> {
        y.copy_from_slice(&self.y.borrow());
        Ok(())
    }

    fn set_multiples(&self, multiples: &Multiples, x: &[f64]) -> Result<(), DeviceError> {
        let mut all = vec![0.0; x.len() * self.vectors.count()];
        multiples.expand(x, &mut all);
        self.set_x(&all)
    }

    fn read_farthest(&self, multiples: &Multiples, want: &[f64], y: &mut [f64]) -> Result<(), DeviceError> {
        multiples.farthest(&self.y.borrow(), want, y);
        Ok(())
    }

    fn load(&self, _: &Compiled) -> Result<Box<dyn Candidate<f64> + '_>, DeviceError> {
        unreachable!()
    }

    fn baselines(&self) -> Vec<&'static str> {
        unreachable!()
    }

    fn baseline(&self, _: &str) -> Result<Box<dyn Product + '_>, DeviceError> {
        unreachable!()
    }

    fn bandwidth(&self, _: usize) -> Result<f64, DeviceError> {
        unreachable!()
    }
}

#[derive(PartialEq)]
enum Flaw {
    None,
    WritesNothing,
    RepeatsItsFirstResult,
    SwapsVectors(usize, usize),
    Faults,
}

struct Fake<'a> {
    testbed: &'a FakeTestbed,
    time_us: f64,
    flaw: Flaw,
    first: Option<Vec<f64>>,
}

impl Product for Fake<'_> {
    fn apply(&mut self) -> Result<(), DeviceError> {
        let mut y: Vec<f64> = self.testbed.x.borrow().chunks(2).flat_map(|x| self.testbed.matrix.product(x)).collect();
        match self.flaw {
            Flaw::None => self.testbed.set_y(&y),
            Flaw::WritesNothing => Ok(()),
            Flaw::RepeatsItsFirstResult => self.testbed.set_y(self.first.get_or_insert(y)),
            Flaw::SwapsVectors(a, b) => {
                y.swap(3 * a, 3 * b);
                self.testbed.set_y(&y)
            }
            Flaw::Faults => Err(DeviceError::Fault("illegal address".into())),
        }
    }

    fn time(&mut self, products: usize, samples: usize, _: CacheMode) -> Result<Vec<f64>, DeviceError> {
        self.testbed.log.borrow_mut().push((self.time_us, products));
        Ok(vec![self.time_us; samples])
    }

    fn slow_time_us(&self) -> Option<f64> {
        (self.time_us >= 1e6).then_some(self.time_us)
    }
}

#[test]
fn a_product_cannot_pass_on_what_was_left_in_y() {
    let testbed = FakeTestbed::new();
    let harness = testbed.harness();
    assert_eq!(harness.measure_briefly(&mut testbed.product(5.0, Flaw::None), None).unwrap().time_us, 5.0);
    for flaw in [Flaw::WritesNothing, Flaw::RepeatsItsFirstResult] {
        assert!(matches!(harness.measure_briefly(&mut testbed.product(5.0, flaw), None), Err(Failure::Wrong(_))));
    }
}

#[test]
fn a_product_that_mixes_up_its_vectors_is_wrong() {
    let testbed = FakeTestbed { vectors: Vectors::new(100, Order::Column), ..FakeTestbed::new() };
    let harness = testbed.harness();
    assert!(harness.measure_briefly(&mut testbed.product(5.0, Flaw::None), None).is_ok());
    for flaw in [Flaw::SwapsVectors(98, 99), Flaw::SwapsVectors(0, 64), Flaw::WritesNothing] {
        assert!(matches!(harness.measure_briefly(&mut testbed.product(5.0, flaw), None), Err(Failure::Wrong(_))));
    }
}

#[test]
fn a_clear_loser_is_let_go_early() {
    let testbed = FakeTestbed::new();
    let harness = testbed.harness();
    let samples =
        |time_us| harness.measure_briefly(&mut testbed.product(time_us, Flaw::None), Some(5.0)).unwrap().samples;
    assert_eq!([900.0, 9.0, 5.1].map(samples), [1, 2, 5]);
}

#[test]
fn products_take_turns_with_equal_samples_and_a_wrong_one_drops_out() {
    let testbed = FakeTestbed::new();
    let [mut fast, mut wrong, mut slow] =
        [(3.0, Flaw::None), (1.0, Flaw::WritesNothing), (40.0, Flaw::None)].map(|(us, flaw)| testbed.product(us, flaw));
    let results = testbed.harness().measure_in_turns(&mut [&mut fast, &mut wrong, &mut slow]).unwrap();
    let times: Vec<_> = results.into_iter().map(|result| result.ok().map(|measured| measured.time_us)).collect();
    assert_eq!(times, [Some(3.0), None, Some(40.0)]);
    assert_eq!(testbed.log.borrow()[2..], [(3.0, 100), (40.0, 100)].repeat(4));
}

#[test]
fn a_fault_ends_all_turns() {
    let testbed = FakeTestbed::new();
    assert!(testbed.harness().measure_in_turns(&mut [&mut testbed.product(1.0, Flaw::Faults)]).unwrap_err().is_fatal());
}

#[test]
fn a_wide_spread_is_warned_of() {
    let testbed = FakeTestbed::new();
    let warning = |samples| testbed.harness().disturbance(Measurement::new(samples, 0.0)).map(|it| it.warning);
    assert_eq!(warning(&[10.0, 10.1, 10.2]), None);
    assert!(warning(&[8.0, 10.0, 12.0]).unwrap().contains("20%"));
}

/// A steady product whose copies differ.
struct Placed<'a>(Fake<'a>, [f64; 4]);

impl Product for Placed<'_> {
    fn apply(&mut self) -> Result<(), DeviceError> {
        self.0.apply()
    }

    fn time(&mut self, _: usize, samples: usize, _: CacheMode) -> Result<Vec<f64>, DeviceError> {
        self.1.rotate_left(1);
        Ok(vec![self.1[0]; samples])
    }

    fn relocate(&mut self) -> Result<usize, DeviceError> {
        self.1 = [9.0, 10.0, 11.0, 12.0];
        Ok(4)
    }
}

#[test]
fn turns_time_fresh_copies_whose_differences_are_spread_but_no_cause_for_a_warning() {
    let testbed = FakeTestbed::new();
    let (harness, mut lucky) = (testbed.harness(), Placed(testbed.product(0.0, Flaw::None), [8.0; 4]));
    let measured = harness.measure_in_turns(&mut [&mut lucky]).unwrap().remove(0).unwrap();
    assert!((10.0..=11.0).contains(&measured.time_us) && measured.spread > NOISY, "{measured:?}");
    assert_eq!(harness.disturbance(measured), None);
}

#[test]
fn the_checks_of_a_very_slow_product_are_its_samples() {
    let testbed = FakeTestbed::new();
    let (harness, mut slow) = (testbed.harness(), testbed.product(1e6, Flaw::None));
    assert_eq!(harness.measure_briefly(&mut slow, None).unwrap().time_us, 1e6);
    assert_eq!(testbed.log.borrow().len(), 0);
    assert_eq!(harness.measure_in_turns(&mut [&mut slow]).unwrap().remove(0).unwrap().time_us, 1e6);
    assert_eq!(*testbed.log.borrow(), [(1e6, 1)]);
    let repeating = harness.measure_briefly(&mut testbed.product(1e6, Flaw::RepeatsItsFirstResult), None);
    assert!(matches!(repeating, Err(Failure::Wrong(_))));
}
