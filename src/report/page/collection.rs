//! The page of many matrices.

use itertools::Itertools;
use serde_json::json;

use super::plot::{Axis, Bar, Dot, Plot, fit};
use crate::report::collection::{Collection, Group};
use crate::report::digest::Digest;
use crate::report::rows::row;

pub fn of_collection(collection: &Collection, title: &str) -> Result<String, minijinja::Error> {
    let section = |group: Group| {
        let members = collection.members(group.setting).collect_vec();
        json!({
            "setting": group.setting.to_string(),
            "means": group.means(),
            "mixed_baselines": group.mixed_baselines(),
            "summary": group,
            "speedups": speedups(&members),
            "nodes": nodes(&members),
            "rows": members.iter().map(|(name, _)| row(name, &collection.0[*name])).collect_vec(),
        })
    };
    let groups = collection.groups().into_iter().map(section).collect_vec();
    let (warnings, failures) = (collection.warnings().collect_vec(), collection.failures().collect_vec());
    super::render(
        "collection.html",
        json!({"title": title, "groups": groups, "warnings": warnings, "failures": failures}),
    )
}

fn speedups(members: &[(&str, &Digest)]) -> Plot {
    let known = members.iter().filter_map(|(name, digest)| Some((name, digest, digest.speedup()?))).collect_vec();
    let x = Axis::log("entries", known.iter().map(|(_, digest, _)| digest.matrix.nnz as f64));
    let y = Axis::log("speedup", known.iter().map(|(.., speedup)| *speedup).chain([1.0]));
    let dots = known.iter().map(|&(name, digest, speedup)| Dot {
        x: x.place(digest.matrix.nnz as f64),
        y: y.place(speedup),
        kind: if digest.best.uses_values { "own-values" } else { "ours" },
        title: format!("{name}: {speedup:.2}×"),
    });
    Plot { dots: dots.collect(), line: Vec::new(), rule: Some((y.place(1.0), "fastest baseline")), x, y }
}

/// In how many winners each node stands.
fn nodes(members: &[(&str, &Digest)]) -> Vec<Bar> {
    let counts = members.iter().flat_map(|(_, digest)| node_names(&digest.best.graph)).counts();
    let ranked = counts.into_iter().sorted_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
    let bar = |(name, count): (&str, usize)| Bar {
        label: name.into(),
        length: count as f64,
        text: count.to_string(),
        kind: "ours",
    };
    fit(ranked.map(bar).collect())
}

/// Each once, without those that every graph has.
fn node_names(graph: &str) -> impl Iterator<Item = &str> {
    let words = graph.split(['(', ')']).step_by(2).flat_map(|text| text.split([' ', '>', '{', '}', ',', ':']));
    words
        .filter(|word| word.starts_with(char::is_alphabetic) && !["input", "compress", "plain"].contains(word))
        .unique()
}

#[test]
fn a_node_counts_once_and_its_parameters_not_at_all() {
    let graph =
        "input > col-div(hot=9) {0: compress > warp-rows(8) > cols16, 1: compress > warp-rows(2)} > fused(block=64)";
    assert_eq!(node_names(graph).join(" "), "col-div warp-rows cols16 fused");
}
