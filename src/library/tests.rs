//! The operator on whatever `Auto` finds: a GPU if there is one.

use std::path::Path;
use std::ptr;
use std::time::Duration;

use itertools::{Itertools, iproduct};
use num_complex::Complex64;
use sprs::{CsMat, TriMat};

use super::*;
use crate::plan::Values;
use crate::planner::Cancel;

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
    let want = Matrix::from_triplets(a.shape(), a.iter().map(|(&value, (row, col))| (row, col, value))).product(&x);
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

fn on_cpu() -> Options {
    Options::default().device(DeviceChoice::Cpu).budget(Duration::ZERO)
}

#[test]
fn arrays_of_each_form_and_index_type_give_the_same_matrix() -> Result<(), Error> {
    let (csr, csc) = (real(), real().to_csc());
    let offsets = csr.proper_indptr().iter().map(|&offset| offset as i16 + 1).collect_vec();
    let columns = csr.indices().iter().map(|&col| col as u8 + 1).collect_vec();
    let (starts, rows) = (csc.proper_indptr(), csc.indices().iter().map(|&row| row as i64).collect_vec());
    let mut backwards = csr.iter().map(|(&value, (row, col))| (row as i8, col as u32, value)).collect_vec();
    backwards.reverse();
    let (coo_rows, coo_columns, coo_values): (Vec<_>, Vec<_>, Vec<_>) = backwards.into_iter().multiunzip();
    let forms = [
        Arrays::csr((ROWS, COLS), &offsets[..], &columns[..], csr.data()).one_based(),
        Arrays::csc((ROWS, COLS), &starts[..], &rows[..], csc.data()),
        Arrays::coo((ROWS, COLS), &coo_rows[..], &coo_columns[..], &coo_values),
    ];
    for arrays in forms {
        assert_is(&mut Operator::quick(arrays, &Options::default())?, Op::Plain, &csr);
    }
    let outside = Operator::quick(Arrays::coo((ROWS, 9), &coo_rows[..], &coo_columns[..], &coo_values), &on_cpu());
    assert_eq!(outside.unwrap_err().kind(), ErrorKind::Input);
    Ok(())
}

#[test]
fn new_values_come_in_the_order_of_the_arrays_with_their_duplicates() -> Result<(), Error> {
    let number = |re| Complex64::new(re, 2.0 * re);
    let make: [fn(Arrays<Complex64>, &Options) -> _; 2] = [Operator::quick, Operator::tune];
    for (make, last_column) in iproduct!(make, [2, 1]) {
        let (rows, columns) = ([1_usize, 0, 0, 1], [2_usize, 1, 0, last_column]);
        let with = |values: [f64; 4]| -> CsMat<_> {
            TriMat::from_triplets((2, 3), rows.into(), columns.into(), values.map(number).into()).to_csr()
        };
        let (old, new) = ([1.0, 2.0, 3.0, 4.0], [-5.0, 6.0, 7.0, 9.0]);
        let options = Options::default().budget(Duration::ZERO).any_values(true).adjoint(true);
        let mut operator = make(Arrays::coo((2, 3), &rows[..], &columns[..], &old.map(number)), &options)?;
        assert_is(&mut operator, Op::Plain, &with(old));
        assert_is(&mut operator, Op::Adjoint, &with(old).map(Complex64::conj).transpose_into());

        operator.update(&new.map(number))?;
        operator.prepare(Op::Transpose)?;
        assert_is(&mut operator, Op::Plain, &with(new));
        assert_is(&mut operator, Op::Adjoint, &with(new).map(Complex64::conj).transpose_into());
        assert_is(&mut operator, Op::Transpose, &with(new).transpose_into());
        assert_eq!(operator.to_csr()?.data(), with(new).data());
    }
    Ok(())
}

#[test]
fn a_hermitian_matrix_serves_as_its_adjoint_while_its_values_are_fixed() -> Result<(), Error> {
    let values = vec![Complex64::new(1.0, 2.0), Complex64::new(1.0, -2.0), Complex64::new(3.0, 0.0)];
    let a = CsMat::new((2, 2), vec![0, 1, 3], vec![1, 0, 1], values);
    let mut fixed = Operator::new(a.view(), &on_cpu().adjoint(true).keep_matrix(true))?;
    assert_eq!((fixed.directions.len(), fixed.is_prepared(Op::Transpose)), (1, false));
    fixed.prepare(Op::Transpose)?;
    assert_is(&mut fixed, Op::Adjoint, &a);
    assert_is(&mut fixed, Op::Transpose, &a.map(Complex64::conj));
    assert_eq!(Operator::new(a.view(), &on_cpu().adjoint(true).any_values(true))?.directions.len(), 2);

    let not_kept = Operator::new(a.view(), &on_cpu())?.prepare(Op::Transpose);
    assert_eq!(not_kept.unwrap_err().kind(), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn a_deterministic_plan_stays_so_without_the_option() {
    let Plan(stored) = plan("input > compress > warp-cols(32) > fused(join=atomics)", Values::File);
    let options = on_cpu().plan(Plan(crate::plan::Plan { deterministic: true, ..stored }));
    let operator = Operator::new(real().view(), &options).unwrap();
    assert!(operator.directions[0].executable.outline().is_deterministic());
}

#[test]
fn the_callback_sees_the_search_and_can_finish_or_cancel_it() {
    let search = |stop: fn(&Cancel), folder: &Path| {
        let cancel = Cancel::default();
        let options =
            on_cpu().budget(Duration::from_secs(3600)).report(true).cache_folder(folder).cancel(cancel.clone());
        let options = options.progress(move |progress| {
            if progress.tried >= 2 && progress.best_us.is_some() {
                stop(&cancel);
            }
        });
        Operator::new(real().view(), &options)
    };
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(search(Cancel::cancel, cache.path()).unwrap_err().kind(), ErrorKind::Cancelled);

    let mut finished = search(Cancel::finish, cache.path()).unwrap();
    assert_is(&mut finished, Op::Plain, &real());
    assert!(finished.report(Op::Plain).unwrap().0.interrupted);
    assert!(finished.notes().iter().any(|note| note.contains("going on from")), "{:?}", finished.notes());
}

#[test]
fn a_quick_operator_takes_the_winner_in_the_cache() -> Result<(), Error> {
    let (cache, a) = (tempfile::tempdir().unwrap(), real());
    let offsets = a.proper_indptr();
    let arrays = Arrays::csr(a.shape(), &offsets[..], a.indices(), a.data());
    let graph = |operator: Operator<f64>| operator.plan(Op::Plain).map(Plan::graph);
    let guess = graph(Operator::quick(arrays, &on_cpu())?)?;
    // With no time to search, the default graph wins.
    let options = on_cpu().budget(Duration::from_nanos(1)).cache_folder(cache.path());
    let winner = graph(Operator::tune(arrays, &options)?)?;
    assert_ne!(guess, winner);
    assert_eq!(graph(Operator::quick(arrays, &options)?)?, winner);
    Ok(())
}

#[test]
fn stored_values_are_rounded_in_a_search_a_plan_an_adjoint_and_an_update() -> Result<(), Error> {
    use crate::StoredType::Bf16;
    let (old, new) =
        (|row, col| Complex64::new(7.0 * row, 9.0 * col), |row, col| Complex64::new(11.0 * col, -13.0 * row));
    let rounded = |a: CsMat<Complex64>| a.map(|&value| Bf16.round(value));
    let adjoint = |a: CsMat<Complex64>| a.map(Complex64::conj).transpose_into();
    assert_ne!(rounded(matrix(old)), matrix(old));

    let options = Options::default().budget(Duration::ZERO).any_values(true).report(true);
    let mut tuned = Operator::new(matrix(old).view(), &options.clone().stored(Bf16))?;
    assert_is(&mut tuned, Op::Plain, &rounded(matrix(old)));
    assert_eq!(tuned.report(Op::Plain).unwrap().0.rounding.unwrap().max_absolute, 2.0);

    let mut operator = Operator::new(matrix(old).view(), &options.plan(tuned.plan(Op::Plain)?.clone()))?;
    assert_is(&mut operator, Op::Plain, &rounded(matrix(old)));
    operator.set_pattern(&matrix(old).proper_indptr(), matrix(old).indices())?;
    operator.update(matrix(new).data())?;
    operator.prepare(Op::Adjoint)?;
    assert_is(&mut operator, Op::Adjoint, &adjoint(rounded(matrix(new))));
    assert_eq!(operator.to_csr()?.data(), rounded(matrix(new)).data());

    operator.update(matrix(old).data())?;
    let huge = matrix(|row, col| Complex64::new(1.0, if (row, col) == (5.0, 7.0) { 1e39 } else { 0.0 }));
    let made = Operator::new(huge.view(), &Options::default().stored(Bf16));
    for refusal in [operator.update(huge.data()).unwrap_err(), made.unwrap_err()] {
        assert!(refusal.kind() == ErrorKind::Input && refusal.to_string().contains("row 6, column 8"), "{refusal}");
    }
    assert_is(&mut operator, Op::Adjoint, &adjoint(rounded(matrix(old))));
    Ok(())
}

#[test]
fn a_quick_operator_takes_updates_in_the_order_of_its_arrays() -> Result<(), Error> {
    let (offsets, options): (&[i32], _) = (&[0, 2, 3], Options::default().any_values(true));
    for (columns, is_sorted, expected) in [([0, 1, 1], true, 54.0), ([1, 0, 1], false, 45.0), ([1, 1, 1], false, 90.0)]
    {
        let mut operator = Operator::quick(Arrays::csr((2, 2), offsets, &columns[..], &[1.0; 3]), &options)?;
        assert_eq!(operator.takes_sorted_updates(), is_sorted);
        operator.update(&[4.0, 5.0, 6.0])?;
        let mut y = [0.0; 2];
        operator.apply(Op::Plain, 1.0, &[1.0, 10.0], 0.0, &mut y)?;
        assert_eq!(y, [expected, 60.0]);
    }
    Ok(())
}

#[test]
fn a_plan_for_any_values_gets_a_transpose_that_takes_updates_though_all_values_are_equal() -> Result<(), Error> {
    let (ones, other) = (matrix(|_, _| 1.0), real());
    let arrays = || Arrays::csr(ones.shape(), ones.indptr().into_raw_storage(), ones.indices(), ones.data());
    let plan = Operator::quick(arrays(), &on_cpu().any_values(true))?.plan(Op::Plain)?.clone();
    assert!(plan.is_predicted());
    let mut operator = Operator::quick(arrays(), &on_cpu().plan(plan))?;
    operator.prepare(Op::Adjoint)?;
    operator.update(other.data())?;
    assert_is(&mut operator, Op::Adjoint, &other.transpose_view().to_owned());
    Ok(())
}
