//! The page of one matrix.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use itertools::{Itertools, chain};
use serde::Serialize;
use serde_json::json;

use super::plot::{Axis, Bar, Dot, Plot, fit};
use crate::report::anatomy::{LETTERS, Spy};
use crate::report::tree::Node;
use crate::report::{Report, lengths_of_bin, microseconds};

/// The pixels of one branch and shade, as an SVG path.
#[derive(Serialize)]
struct Layer {
    colour: u32,
    shade: u32,
    path: String,
}

/// A box of the diagram, and those under it.
#[derive(Serialize)]
struct DiagramBox {
    /// The class or kind of stripe that leads here.
    key: Option<String>,
    nodes: Vec<String>,
    /// What a branch holds, if this box says that, and its colour in the spy plot.
    facts: Option<(String, usize)>,
    children: Vec<DiagramBox>,
}

pub fn of_matrix(report: &Report) -> Result<String, minijinja::Error> {
    let anatomy = report.anatomy.as_ref();
    let (parts, paths) = anatomy.map_or((&[][..], &[][..]), |anatomy| (&anatomy.parts, &anatomy.spy.paths));
    let view = json!({
        "report": report,
        "rounding": report.rounding.map(|rounding| rounding.to_string()),
        "spy": anatomy.map(|anatomy| layers(&anatomy.spy)),
        "histogram": histogram(&report.variables.features.row_histogram),
        "tree": DiagramBox::new(Node::tree(&report.best.graph, parts), paths),
        "times": times(report),
        "search": search(report),
        "statuses": report.candidates.iter().map(|trial| trial.status).sorted().dedup_with_count().collect_vec(),
    });
    super::render("matrix.html", view)
}

fn layers(spy: &Spy) -> Vec<Layer> {
    let mut paths = BTreeMap::<_, String>::new();
    for (y, (branches, shades)) in spy.branch.iter().zip(&spy.shade).enumerate() {
        let mut x = 0;
        for (length, (branch, shade)) in branches.chars().zip(shades.chars()).dedup_with_count() {
            if let Some(layer) = (branch as u32).checked_sub('a'.into()).zip(shade.to_digit(10)) {
                *paths.entry(layer).or_default() += &format!("M{x} {y}h{length}v1h-{length}z");
            }
            x += length;
        }
    }
    paths.into_iter().map(|((colour, shade), path)| Layer { colour, shade, path }).collect()
}

fn histogram(rows: &[usize]) -> Vec<Bar> {
    let bar = |(bin, &rows): (u32, &usize)| Bar {
        label: lengths_of_bin(bin),
        length: rows as f64,
        text: HumanCount(rows as u64).to_string(),
        kind: "ours",
    };
    fit((0..u64::BITS).zip(rows).filter(|(_, rows)| **rows > 0).map(bar).collect())
}

/// The time to read the values and x and to write y, with no index at all, at the bandwidth that the run measured.
fn floor_us(Report { matrix, variables, best, .. }: &Report) -> Option<f64> {
    let value_bytes = matrix.nnz as f64 * variables.stored_bytes.unwrap_or(variables.scalar_bytes) as f64;
    let vectors = variables.vectors.unwrap_or(1) as f64;
    let vector_bytes = (matrix.rows as f64 + matrix.cols as f64) * vectors * variables.scalar_bytes as f64;
    let bytes_per_us = 1e3 * best.gb_per_s / best.bandwidth_share?;
    Some((value_bytes + vector_bytes) / bytes_per_us).filter(|time_us| time_us.is_normal())
}

fn times(report @ Report { best, baselines, .. }: &Report) -> Vec<Bar> {
    let bar = |label: &str, length: f64, kind| Bar { label: label.into(), length, text: microseconds(length), kind };
    let floor = floor_us(report).map(|time_us| bar("floor", time_us, "floor"));
    let others = baselines.iter().map(|baseline| bar(&baseline.name, baseline.time_us, "baseline"));
    let mut bars = chain!(floor, [bar("winner", best.time_us, "ours")], others).collect_vec();
    // One hopeless baseline must not flatten the others.
    let hopeless = 4.0 * baselines.first().map_or(best.time_us, |baseline| baseline.time_us.max(best.time_us));
    let edge = 1.2 * bars.iter().map(|bar| bar.length).filter(|&length| length <= hopeless).fold(0.0, f64::max);
    for bar in bars.iter_mut().filter(|bar| bar.length > edge) {
        (bar.length, bar.kind) = (edge, "baseline cut");
    }
    fit(bars)
}

/// Every candidate that was timed, and the best so far. Those of an earlier run stand at the start.
fn search(report: &Report) -> Plot {
    let timed = report.candidates.iter().filter_map(|trial| Some((trial.at_s.unwrap_or(0.0), trial.time_us?, trial)));
    let timed = timed.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let baseline_us = report.baselines.first().map(|baseline| baseline.time_us);
    let x = Axis::linear("seconds of tuning", timed.iter().map(|dot| dot.0).fold(report.tuning_s, f64::max));
    let y = Axis::log("µs a product", timed.iter().map(|dot| dot.1).chain(baseline_us));
    let dots = timed.iter().map(|&(at_s, time_us, trial)| Dot {
        x: x.place(at_s),
        y: y.place(time_us),
        kind: if trial.graph == report.best.graph { "winner" } else { "baseline" },
        title: format!("{}: {}", microseconds(time_us), trial.graph),
    });
    let (dots, mut line) = (dots.collect_vec(), Vec::new());
    for (x, y) in dots.iter().map(|dot| (dot.x, dot.y)).chain([(100.0, f64::INFINITY)]) {
        let best = line.last().map_or(y, |&(_, best)| best);
        line.extend([(x, best), (x, y.min(best))].into_iter().filter(|corner| corner.1.is_finite()));
    }
    Plot { rule: baseline_us.map(|time_us| (y.place(time_us), "fastest baseline")), x, y, dots, line }
}

impl DiagramBox {
    fn new(Node { key, label, children, path }: Node, paths: &[Vec<u32>]) -> Self {
        let children = children.into_iter().map(|child| Self::new(child, paths)).collect();
        match path.and_then(|path| paths.iter().position(|known| *known == path)) {
            Some(branch) => {
                Self { key, nodes: Vec::new(), facts: Some((label, branch % usize::from(LETTERS))), children }
            }
            None => {
                let nodes = label.split(" > ").filter(|node| !node.is_empty()).map(String::from).collect();
                Self { key, nodes, facts: None, children }
            }
        }
    }
}
