//! A collection with a row for each matrix, as CSV and as JSON.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::collection::Collection;
use super::digest::{Digest, Outcome};

const SCHEMA_VERSION: u32 = 1;

type Column = (&'static str, fn(&Digest) -> Value);

/// Between `name` and `error`.
const COLUMNS: &[Column] = &[
    ("rows", |it| json!(it.matrix.rows)),
    ("cols", |it| json!(it.matrix.cols)),
    ("nnz", |it| json!(it.matrix.nnz)),
    ("time_us", |it| json!(it.best.time_us)),
    ("spread", |it| json!(it.best.spread)),
    ("gflops", |it| json!(it.best.gflops)),
    ("bandwidth_share", |it| json!(it.best.bandwidth_share)),
    ("baseline", |it| json!(it.fastest_baseline().map(|baseline| &baseline.name))),
    ("baseline_us", |it| json!(it.fastest_baseline().map(|baseline| baseline.time_us))),
    ("speedup", |it| json!(it.speedup())),
    ("uses_values", |it| json!(it.best.uses_values)),
    ("graph", |it| json!(it.best.graph)),
    ("device_kind", |it| json!(it.device.kind)),
    ("device", |it| json!(it.device.name)),
    ("precision", |it| json!(it.precision)),
    ("values", |it| json!(it.values)),
    ("cache", |it| json!(it.cache)),
    ("transpose", |it| json!(it.transpose)),
    ("cached", |it| json!(it.cached)),
    ("interrupted", |it| json!(it.interrupted)),
    ("tuning_s", |it| json!(it.tuning_s)),
];

/// After `error`, and before the baselines' times. A new column goes last.
const LATER_COLUMNS: &[Column] = &[
    ("warnings", |it| json!(it.warnings.join("; "))),
    ("version", |it| json!(it.version)),
    ("driver", |it| json!(it.device.driver)),
    ("nvrtc", |it| json!(it.device.nvrtc)),
    ("cusparse", |it| json!(it.device.cusparse)),
    ("stored", |it| json!(it.stored)),
    ("vectors", |it| json!(it.vectors.unwrap_or(1))),
    ("order", |it| json!(it.order)),
];

/// The columns that every collection has.
pub fn row(name: &str, outcome: &Outcome) -> IndexMap<&'static str, Value> {
    let cell = |(title, cell): &Column| (*title, outcome.as_ref().map_or(Value::Null, cell));
    let mut row = IndexMap::from([("name", json!(name))]);
    row.extend(COLUMNS.iter().map(cell));
    row.insert("error", json!(outcome.as_ref().err()));
    row.extend(LATER_COLUMNS.iter().map(cell));
    row
}

/// The time of each baseline that ran.
fn baselines_us(outcome: &Outcome) -> IndexMap<&str, f64> {
    let Ok(digest) = outcome else { return IndexMap::new() };
    digest.baselines.iter().map(|baseline| (baseline.name.as_str(), baseline.time_us)).collect()
}

impl Collection {
    pub fn json(&self) -> Value {
        let mut matrices = Vec::new();
        for (name, outcome) in &self.0 {
            let mut row = row(name, outcome);
            row.insert("baselines_us", json!(baselines_us(outcome)));
            matrices.push(row);
        }
        json!({"schema_version": SCHEMA_VERSION, "groups": self.groups(), "matrices": matrices})
    }

    pub fn csv(&self) -> anyhow::Result<String> {
        let baselines: BTreeSet<&str> = self.0.values().flat_map(|outcome| baselines_us(outcome).into_keys()).collect();
        let mut csv = csv::Writer::from_writer(Vec::new());
        for (number, (name, outcome)) in self.0.iter().enumerate() {
            let (row, times_us) = (row(name, outcome), baselines_us(outcome));
            if number == 0 {
                let titles = row.keys().map(|title| title.to_string());
                csv.write_record(titles.chain(baselines.iter().map(|baseline| format!("baseline_{baseline}_us"))))?;
            }
            let times_us = baselines.iter().map(|baseline| json!(times_us.get(baseline)));
            csv.write_record(row.into_values().chain(times_us).map(cell))?;
        }
        Ok(String::from_utf8(csv.into_inner()?)?)
    }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe, which marks it as text.
fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
        Value::String(text) => text,
        number => number.to_string(),
    }
}
