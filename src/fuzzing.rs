//! The parsers as the targets in `.fuzz/` reach them. Only `cargo fuzz` compiles this.

use std::path::Path;
use std::sync::Once;

use num_complex::Complex32;

use crate::graph::Graph;
use crate::matrix::{Features, Order, Precision, Scalar, Vectors, dispatch};
use crate::plan::{Plan, SCHEMA_VERSION};
use crate::report::collection::Collection;
use crate::report::compare::Comparison;
use crate::report::digest::Digest;
use crate::report::{self, Report, Summary, page};
use crate::search::{Space, Strategies, Variables};
use crate::{json, read};

/// The input's length picks the options, so that any file is a seed as it is.
pub fn matrix(bytes: &[u8]) {
    use_one_thread();
    let pick = |period: usize| bytes.len() % period;
    let options = read::Options {
        precision: if pick(2) == 0 { Precision::F64 } else { Precision::F32 },
        transpose: pick(3) == 0,
        index_base: [0, 1].get(pick(7)).copied(),
        shape: [(9, 9), (3, 12)].get(pick(11)).copied(),
        size_line: [true, false].get(pick(13)).copied(),
    };
    match read::matrix_from_bytes(bytes, &options) {
        Ok((matrix, _)) => assert!(dispatch!(&matrix, a => a.values().iter().all(|value| value.widen().is_finite()))),
        Err(error) => assert_is_one_plain_line(error),
    }
}

pub fn vector(bytes: &[u8]) {
    fn round_trip<T: Scalar>(bytes: &[u8], vectors: Vectors) {
        let written = |vector: Vec<T>| {
            let mut text = Vec::new();
            read::write_vectors(&mut text, Path::new("y"), &vector, vectors).unwrap();
            text
        };
        match read::vectors_from_bytes(bytes, 3, vectors).map(written) {
            Ok(text) => assert_eq!(text, written(read::vectors_from_bytes(&text, 3, vectors).unwrap())),
            Err(error) => assert_is_one_plain_line(error),
        }
    }
    use_one_thread();
    for vectors in [Vectors::ONE, Vectors::new(2, Order::Column)] {
        round_trip::<f64>(bytes, vectors);
        round_trip::<Complex32>(bytes, vectors);
    }
}

pub fn graph(bytes: &[u8]) {
    if let Ok(graph) = String::from_utf8_lossy(bytes).parse::<Graph>() {
        assert!(!graph.describe().is_empty());
        assert_eq!(graph.to_string().parse(), Ok(graph));
    }
}

pub fn plan(bytes: &[u8]) {
    if let Ok(plan) = json::parse::<Plan>(&String::from_utf8_lossy(bytes), SCHEMA_VERSION) {
        assert_eq!(json::parse::<Plan>(&serde_json::to_string(&plan).unwrap(), SCHEMA_VERSION).unwrap(), plan);
    }
}

pub fn strategies(bytes: &[u8]) {
    let strategies = Strategies { name: "fuzzed".into(), text: String::from_utf8_lossy(bytes).into() };
    let features = Features { rows: 5000, cols: 5000, nnz: 90_000, mean_row: 18.0, cell: 1, ..Features::default() };
    let variables = Variables { features, scalar_bytes: 8, exploit_values: true, ..Variables::default() };
    let Ok(space) = Space::new(&strategies, &variables) else { return };
    for candidate in space.enumerate().take(8).flatten() {
        assert_eq!(candidate.graph.to_string().parse().as_ref(), Ok(&candidate.graph));
        space.follow(&space.recipe(&candidate.point));
    }
}

/// Whatever opens must render in every form.
pub fn report(bytes: &[u8]) {
    let assert_is_plain = |text: String| assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    let Ok(document) = json::document(&String::from_utf8_lossy(bytes)) else { return };
    let Ok(Some(outcome)) = Digest::of(&document) else { return };
    if let Ok(report) = json::decode::<Report>(&document, report::SCHEMA_VERSION) {
        assert_is_plain(Summary::new(&report).to_string());
        page::of_matrix(&report).unwrap();
    }
    let name = outcome.as_ref().map_or("failed".into(), |digest| digest.matrix.name.clone());
    let collection = Collection([(name, outcome)].into());
    assert_is_plain(collection.to_string());
    assert_is_plain(page::speedups_svg(&collection).unwrap().unwrap_or_default());
    page::of_collection(&collection, "fuzzed").unwrap();
    collection.json();
    assert_eq!(csv::Reader::from_reader(collection.csv().unwrap().as_bytes()).records().flatten().count(), 1);
    let comparison = Comparison::new(&collection, &collection, 0.05).unwrap();
    assert_is_plain(comparison.to_string() + &comparison.markdown());
}

fn assert_is_one_plain_line(error: impl std::error::Error) {
    assert!(!error.to_string().contains(char::is_control), "{error:?}");
}

fn use_one_thread() {
    static POOL: Once = Once::new();
    POOL.call_once(|| rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap());
}
