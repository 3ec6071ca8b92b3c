//! The report of a run of `tune` or `bench`. These types are also its JSON Schema.

mod anatomy;
mod facts;

// What only the command needs: stored reports read back, and every rendering.
#[cfg(feature = "cli")]
pub mod collection;
#[cfg(feature = "cli")]
pub mod compare;
#[cfg(feature = "cli")]
pub mod digest;
#[cfg(feature = "cli")]
pub mod page;
#[cfg(feature = "cli")]
mod rows;
#[cfg(feature = "cli")]
mod stored;
#[cfg(feature = "cli")]
mod summary;
#[cfg(feature = "cli")]
mod table;
#[cfg(feature = "cli")]
mod text;
#[cfg(feature = "cli")]
pub mod tree;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use anatomy::Anatomy;
#[cfg(feature = "cli")]
pub use {
    stored::Stored,
    summary::Summary,
    table::Table,
    text::{lengths_of_bin, microseconds, plain, shortened},
};

use crate::backend::{CacheMode, Device};
use crate::graph::Graph;
use crate::matrix::{Order, Precision, Rounding, StoredType};
use crate::plan::{Plan, Values};
use crate::search::{Recipe, Variables};

/// The newest version. A report has that of its plan.
pub const SCHEMA_VERSION: u32 = crate::plan::SCHEMA_VERSION;

/// What spmv-tune found for one matrix on one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "spmv-tune report")]
pub struct Report {
    /// The version of this format: that of its plan.
    pub schema_version: u32,
    /// The version of spmv-tune.
    pub version: String,
    pub matrix: MatrixInfo,
    pub device: Device,
    pub precision: Precision,
    /// The type that the values were rounded to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<StoredType>,
    /// How much that changed the matrix's own values, even if random ones were timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounding: Option<Rounding>,
    pub values: Values,
    /// How many vectors a product took, if more than one. Every time and rate is for all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vectors: Option<usize>,
    /// How those lay in memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Order>,
    pub transpose: bool,
    pub cache: CacheMode,
    /// Whether only graphs that give the same bits on every run could win.
    pub deterministic: bool,
    pub seed: u64,
    /// Null for an exhaustive search and for `bench`.
    pub budget_s: Option<f64>,
    /// The strategy file's name or path. Null for `bench`.
    pub strategies: Option<String>,
    pub best: Best,
    /// Fastest first.
    pub baselines: Vec<Baseline>,
    pub baselines_skipped: Vec<SkippedBaseline>,
    /// The fastest baseline's time over `best.time_us`. Null if no baseline could run.
    pub speedup: Option<f64>,
    /// The products after which the time saved equals `tuning_s`. Null if a baseline is as fast.
    pub pays_off_after: Option<u64>,
    /// Whether the plan came from the cache. It was checked and timed afresh all the same.
    pub cached: bool,
    /// Whether the search ran to its end, and was not cut short by the budget or a signal.
    pub complete: bool,
    pub interrupted: bool,
    /// Seconds from the matrix being in memory to the result.
    pub tuning_s: f64,
    pub read_s: f64,
    /// Reasons to doubt this run, such as a busy device or a candidate with a wrong result.
    pub warnings: Vec<String>,
    /// What `--plan` writes.
    pub plan: Plan,
    /// The matrix's features and the device's sizes, as the strategy file saw them.
    pub variables: Variables,
    /// In the order in which they were started.
    pub candidates: Vec<Trial>,
    /// What the winner makes of the matrix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anatomy: Option<Anatomy>,
    /// Only `batch` writes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Stamp>,
}

/// What `batch` writes for a matrix that it could not tune.
#[cfg(feature = "cli")]
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "spmv-tune failure")]
pub struct Failure {
    /// The version of this format: 1.
    pub schema_version: u32,
    pub error: String,
    /// The matrix's file.
    pub path: String,
}

#[cfg(feature = "cli")]
impl Failure {
    pub fn new(error: String, path: String) -> Self {
        Self { schema_version: 1, error, path }
    }
}

/// What a report of `batch` was made from. The matrix is tuned again when this changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Stamp {
    /// The matrix's file.
    pub path: String,
    /// A hash of the file's size and time of change, the options, the device and the version of spmv-tune.
    pub inputs: String,
}

/// Which matrix was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MatrixInfo {
    pub name: String,
    pub rows: usize,
    pub cols: usize,
    /// After mirroring and summing duplicates. Stored zeros count.
    pub nnz: usize,
    /// Names the entries and their values, whatever file they came from.
    pub fingerprint: String,
    /// What was assumed in reading it.
    pub assumed: Vec<String>,
}

/// The fastest graph, measured afresh in turns with the fastest baselines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Best {
    pub graph: Graph,
    /// What the graph does, in a sentence.
    pub description: String,
    /// The median time of one product.
    pub time_us: f64,
    /// The interquartile range of the samples over their median.
    pub spread: f64,
    pub gflops: f64,
    /// The largest error of a row over its Σ|a·x|.
    pub max_error: f64,
    /// The packed matrix, x and y.
    pub bytes: usize,
    pub gb_per_s: f64,
    /// `gb_per_s` over the rate at which the device reads that many bytes. Null if that could not be measured.
    pub bandwidth_share: Option<f64>,
    /// Seconds to pack the matrix, while other candidates were being prepared.
    pub pack_s: f64,
    /// Whether y is the same, bit for bit, on every run.
    pub deterministic: bool,
    /// Whether the storage is valid only for this matrix's values.
    pub uses_values: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    pub name: String,
    pub time_us: f64,
    pub spread: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkippedBaseline {
    pub name: String,
    pub reason: String,
}

/// What became of one candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub graph: Graph,
    pub status: Status,
    /// A brief measurement, if the status is `ok`.
    pub time_us: Option<f64>,
    /// Why it has no time.
    pub reason: Option<String>,
    /// Seconds from the start of tuning to this result. Null for a result of an earlier run.
    pub at_s: Option<f64>,
    /// The least time that a pruned candidate could take.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound_us: Option<f64>,
    /// The candidate that has the same layout and launch, and stands for this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<Graph>,
    /// Where in the strategy file it comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Recipe>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Checked and timed.
    Ok,
    /// Reading its bytes alone takes longer than the best so far.
    Pruned,
    /// It does not apply, breaks a rule of the search, or repeats another.
    Skipped,
    /// Its y was wrong, which is a bug in spmv-tune.
    Wrong,
    /// It did not compile, ran out of memory, faulted or hung.
    Failed,
}

impl Trial {
    pub fn timed(graph: Graph, time_us: f64) -> Self {
        Self { time_us: Some(time_us), reason: None, ..Self::dropped(graph, Status::Ok, "") }
    }

    pub fn dropped(graph: Graph, status: Status, reason: impl ToString) -> Self {
        let reason = Some(reason.to_string());
        Self { graph, status, time_us: None, reason, at_s: None, bound_us: None, same_as: None, recipe: None }
    }
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn a_report_of_the_first_format_opens_and_renders() {
        let report: Report = json::parse(include_str!("../../tests/formats/report-1.json"), SCHEMA_VERSION).unwrap();
        insta::assert_snapshot!(Summary::new(&report));
    }

    #[test]
    fn a_report_of_the_second_format_opens_and_shows_its_rounding() {
        let report: Report = json::parse(include_str!("../../tests/formats/report-2.json"), SCHEMA_VERSION).unwrap();
        for text in [Summary::new(&report).to_string(), page::of_matrix(&report).unwrap()] {
            assert!(text.contains("stored as f16") && text.contains("; 1 became"), "{text}");
        }
    }

    #[test]
    fn a_report_for_several_vectors_opens_and_names_them() {
        let text = include_str!("../../tests/formats/report-2-vectors.json");
        let report: Report = json::parse(text, SCHEMA_VERSION).unwrap();
        for text in [Summary::new(&report).to_string(), page::of_matrix(&report).unwrap()] {
            assert!(text.contains("5 column-major vectors"), "{text}");
        }
    }

    #[test]
    fn the_screen_gives_the_speedup_over_plain_csr_and_the_values_that_a_plan_takes() {
        let mut report: Report =
            json::parse(include_str!("../../tests/formats/report-1.json"), SCHEMA_VERSION).unwrap();
        let baseline = |name: &str, time_us| Baseline { name: name.into(), time_us, spread: 0.0 };
        report.baselines = vec![baseline("cusparse-sell-32", 15.0), baseline("cusparse-csr-alg1", 20.0)];
        (report.best.time_us, report.best.uses_values, report.pays_off_after) = (10.0, true, Some(760_000));
        insta::assert_snapshot!(Summary::new(&report).with_next_steps(vec!["one".into(), "another".into()]));
    }

    #[test]
    fn a_batch_report_of_the_first_format_opens_and_draws() {
        let text = include_str!("../../tests/formats/batch-report-1.json");
        let report: Report = json::parse(text, SCHEMA_VERSION).unwrap();
        assert_eq!(report.batch.as_ref().unwrap().path, "/matrices/five.mtx");
        assert!(page::of_matrix(&report).unwrap().contains("M0 0h2v1h-2z"));
    }

    #[test]
    fn the_report_schema_is_current() {
        json::assert_schema_is_current::<Report>("report.json");
        json::assert_schema_is_current::<Failure>("failure.json");
    }
}
