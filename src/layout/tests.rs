//! Every layout decodes back to exactly its matrix, and every sum has a sound way to its row.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};
use num_complex::Complex64;
use serde_json::Value;

use super::*;
use crate::codec::values::Vals;
use crate::codec::{LANES, MASKED};
use crate::matrix::Symmetry;
use crate::testing::samples::{Sample, for_each_scalar, seeds};

fn entries<T: Scalar>(Layout { outline, data, .. }: &Layout) -> Vec<(usize, usize, T)> {
    let (side, mut entries) = (outline.cell, Vec::new());
    let mut values = vec![T::zero(); side * side * LANES];
    for slice in outline.procedures.iter().flat_map(|procedure| procedure.slices(data)) {
        let staged = slice.task.and_then(|(blocks, task)| Some(blocks.stage.as_ref()?.of(data, task).collect_vec()));
        let outputs = slice.outputs();
        for (step, owners) in slice.steps().zip(slice.owners().chunks(LANES)) {
            slice.walk.vals.decode(data, step * values.len(), &mut values);
            for (lane, col) in slice.cols(step).into_iter().enumerate().filter(|&(_, col)| col != MASKED) {
                let (row, route) = outputs[owners[lane]];
                assert_ne!(route, Route::Drop);
                if let Fold::Mirror { hermitian, .. } = slice.walk.fold {
                    let (staged, number) = (staged.as_ref().unwrap(), col as usize / 2);
                    entries.push((row, staged[number] as usize, values[lane]));
                    if col % 2 == 1 {
                        let image = if hermitian { Symmetry::Hermitian.mirror(values[lane]) } else { values[lane] };
                        entries.push((outputs[number].0, staged[owners[lane]] as usize, image));
                    }
                    continue;
                }
                let col = staged.as_ref().map_or(col, |staged| staged[col as usize]) as usize;
                for place in (0..side * side).filter(|place| slice.cell_mask(step, lane) >> place & 1 == 1) {
                    entries.push((row * side + place / side, col * side + place % side, values[place * LANES + lane]));
                }
            }
        }
    }
    entries.sort_by_key(|&(row, col, _)| (row, col));
    entries
}

/// The routes by which sums leave their tasks, for each row, if every shared sum is stored once and for its own row.
fn writers(Layout { outline, data, .. }: &Layout) -> Option<BTreeMap<usize, Vec<Route>>> {
    let mut all = Vec::new();
    for procedure in &outline.procedures {
        let (mut stored, mut merged) = (Vec::new(), Vec::new());
        for slice in procedure.slices(data).iter().filter(|slice| slice.walk.fold.outputs().is_some()) {
            for (row, route) in slice.outputs() {
                match route {
                    Route::Shared(sum) => stored.push((slice.task?.1, sum as usize, row)),
                    Route::Drop => {}
                    _ => all.push((row, route)),
                }
            }
        }
        if let Procedure::Blocks(Blocks { tasks, sums: Some(sums), .. }) = procedure {
            for task in 0..*tasks {
                let outputs = sums.outputs.starts.range(data, task).zip(sums.outputs.of(data, task));
                let rows = outputs.flat_map(|(output, (row, _))| sums.starts.range(data, output).map(move |_| row));
                merged.extend(rows.enumerate().map(|(sum, row)| (task, sum, row)).filter(|_| !sums.scattered));
                all.extend(sums.outputs.of(data, task));
            }
        }
        stored.sort_unstable();
        (stored == merged).then_some(())?;
    }
    Some(all.into_iter().into_group_map().into_iter().collect())
}

fn assert_sound<T: Scalar>(sample: &Sample<T>) {
    let Sample { matrix, layout: layout @ Layout { outline, data, .. }, .. } = sample;
    let expected = (0..matrix.rows()).flat_map(|row| matrix.row(row).map(move |(col, value)| (row, col, value)));
    assert!(entries::<T>(layout).into_iter().eq(expected), "other entries come back\n{sample}");

    let writers = writers(layout).unwrap_or_else(|| panic!("a shared sum goes astray\n{sample}"));
    assert!(writers.keys().copied().eq(0..matrix.rows().div_ceil(outline.cell)), "a row has no writer\n{sample}");
    let prepared = outline.prepared.iter().flat_map(|at| (0..at.count).map(|i| at.rows.at(data, i) as usize));
    let prepared: BTreeSet<usize> = prepared.collect();
    let summed = outline
        .summed
        .iter()
        .flat_map(|at| (0..at.count).map(|i| (at.rows.at(data, i) as usize, at.starts.range(data, i))));
    let summed: BTreeMap<_, _> = summed.collect();
    for (row, routes) in writers {
        let expected = match (routes[0], &outline.slots) {
            _ if prepared.contains(&row) => vec![Route::Add; routes.len()],
            (Route::Slot(slot), Some(slots)) => {
                let [first, count] = [&slots.first, &slots.writers].map(|table| table.at(data, slot as usize));
                (first..first + count).map(Route::Slot).collect()
            }
            (Route::Slot(_), None) => summed[&row].clone().map(|slot| Route::Slot(slot as u32)).collect(),
            _ => vec![Route::Store],
        };
        let routes = routes.into_iter().sorted_by_key(|route| route.encode()).collect_vec();
        assert_eq!(routes, expected, "row {row}\n{sample}");
    }
}

#[test]
fn a_random_graph_lays_out_exactly_the_matrix() {
    fn test<T: Scalar>(quarter: u64) {
        Sample::<T>::random(seeds(480), quarter).for_each(|sample| assert_sound(&sample));
    }
    for_each_scalar!(test);
}

#[test]
fn a_named_format_lays_out_exactly_the_matrix() {
    Sample::<f64>::named(0..12).for_each(|sample| assert_sound(&sample));
}

#[test]
fn runaway_padding_is_refused_before_it_is_cut() {
    let matrix = Matrix::from_triplets((1, 64), (0..64).map(|col| (0, col, 1.0)));
    let refusal = |graph: &str| place(&graph.parse().unwrap(), &matrix).err();
    let too_much = Some(Refusal::TooMuchPadding { most: 64 + (1 << 20) });
    assert_eq!(refusal("input > compress > pad(multiple=65536,length=65536) > block-cols(1)"), too_much);
    assert_eq!(refusal("input > col-div(width=1) {0: compress > pad(multiple=2,length=65536)}"), too_much);
    assert_eq!(refusal("input > compress > pad(multiple=2,length=65536)"), None);

    let long_row = Matrix::from_triplets((1, 2000), (0..2000).map(|col| (0, col, 1.0)));
    let graph =
        "input > compress > block-rows(1) > col-order(1,deterministic) > thread-nnz(1,strided) > fused(block=1024)";
    assert_eq!(
        place(&graph.parse().unwrap(), &long_row).err(),
        Some(Refusal::TooMuchPadding { most: 2000 + (1 << 20) })
    );
}

/// Without this, a codec that declined every slice would pass every other test.
#[test]
fn the_random_samples_reach_every_form_of_layout() {
    fn collect(path: &str, value: &Value, seen: &mut BTreeSet<String>) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| {
                seen.extend(value.is_object().then(|| key.clone()));
                seen.extend((!value.is_object() && !value.is_array()).then(|| format!("{path}.{key}={value}")));
                collect(key, value, seen);
            }),
            Value::Array(items) => items.iter().for_each(|item| collect(path, item, seen)),
            _ => {}
        }
    }
    let mut seen = BTreeSet::new();
    for sample in Sample::<f64>::random(0..800, 0) {
        collect("", &serde_json::to_value(&sample.layout.outline).unwrap(), &mut seen);
    }
    let seen: BTreeSet<String> = seen.iter().map(|form| form.replace('"', "")).collect();
    let forms: [(&str, &[&str]); 13] = [
        ("cols.kind=", &["offsets", "stepped", "adjacent", "shared", "windows", "twins", "bits"]),
        ("codes.width=", &["1", "2", "4"]),
        ("vals.kind=", &["plain", "constant", "dictionary", "narrow", "pooled"]),
        ("vals.staged=", &["true", "false"]),
        ("vals.narrow=", &["i8", "i16", "f32"]),
        ("fold.kind=", &["lanes", "scan", "scatter", "mirror"]),
        ("fold.deterministic=", &["true", "false"]),
        ("fold.hermitian=", &["true", "false"]),
        ("fold.lanes=", &["1", "2", "4", "8", "16", "32"]),
        ("fold.strided=", &["true", "false"]),
        ("holes.width=", &["1", "2", "4", "8"]),
        ("routes.kind=", &["strided", "ends", "offsets"]),
        ("", &["stage", "sums", "slots", "prepared", "summed"]),
    ];
    let wanted = forms.iter().flat_map(|(field, values)| iproduct!([field], *values).map(|(a, b)| format!("{a}{b}")));
    assert_eq!(wanted.filter(|form| !seen.contains(form)).collect_vec(), [""; 0]);
}

#[test]
fn a_matrix_of_several_chunks_lays_out_exactly() {
    let rows = 70_000;
    let entries =
        (0..rows).flat_map(|row| (0..row % 4).map(move |k| (row, (row * 7 + k * 999) % rows, 1.0 + k as f64)));
    let matrix = Matrix::from_triplets((rows, rows), entries);
    for graph in
        ["compress > warp-rows(7) > thread-nnz(1)", "row-div(lowest=3,highest=3) {0: compress > thread-nnz(3)}"]
    {
        let layout = build(&format!("input > {graph}").parse().unwrap(), &matrix, usize::MAX).unwrap();
        assert!(self::entries::<f64>(&layout).into_iter().eq(matrix.entries()), "{graph}");
        assert!(writers(&layout).unwrap().into_keys().eq(0..rows), "{graph}");
    }
}

/// The stored values for each entry of a band with five diagonals of cells.
fn stored_per_entry(side: usize, value: fn(f64, f64) -> f64) -> f64 {
    let size = 640 * side;
    let band = iproduct!(0..size, 0..size).filter(|(i, j)| [0, 1, 40].contains(&(i / side).abs_diff(j / side)));
    let matrix = Matrix::from_triplets((size, size), band.map(|(i, j)| (i, j, value(i as f64, j as f64))));
    let dense = if side > 1 { format!("dense({side}) >") } else { String::new() };
    let graph = format!("input > {dense} compress > diagonals(fill=50) > symmetric").parse().unwrap();
    let layout = build(&graph, &matrix, usize::MAX).unwrap();
    let Vals::Symmetric(stored) = &layout.outline.walks().exactly_one().ok().unwrap().vals else { panic!() };
    layout.data.get::<f64>(stored.values).len() as f64 / matrix.nnz() as f64
}

#[test]
fn only_equal_values_across_the_diagonal_are_stored_once() {
    assert!((0.6..0.65).contains(&stored_per_entry(1, |i, j| i * j + 1.0)));
    assert!((0.55..0.6).contains(&stored_per_entry(2, |i, j| i * j + 1.0)));
    assert!((1.0..1.05).contains(&stored_per_entry(1, |i, j| 2.0 * i + j + 1.0)));
}

#[test]
fn a_block_stores_its_symmetric_or_hermitian_pairs_once() {
    let stored = |mirror: &str, value: fn(f64, f64) -> Complex64| {
        let full = iproduct!(0..40, 0..40).map(|(i, j)| (i, j, value(i as f64, j as f64)));
        let graph = format!("input > compress > block-rows(20) > stage-x(64) > {mirror}").parse().unwrap();
        let layout = build(&graph, &Matrix::from_triplets((40, 40), full), usize::MAX).unwrap();
        layout.outline.walks().map(|walk| walk.summary.entries).sum::<usize>()
    };
    let (symmetric, hermitian) = (|i, j| Complex64::new(i * j, i + j), |i, j| Complex64::new(i * j, i - j));
    // Each of the two blocks has 190 pairs.
    assert_eq!([stored("mirror(20)", symmetric), stored("mirror(20,hermitian)", hermitian)], [1600 - 380; 2]);
    assert_eq!([stored("mirror(20)", hermitian), stored("mirror(20,hermitian)", symmetric)], [1600; 2]);
}
