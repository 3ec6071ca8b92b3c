//! That even the quick self-test reaches all that there is to test.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::check::{Case, build};
use super::*;
use crate::layout::{Fold, Outline, Procedure, Route};

/// The name of every node of the graphs, and every argument that is not a number.
fn words(cases: &[Case]) -> BTreeSet<String> {
    let text = cases.iter().flat_map(|case| &case.graph).join(" ");
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').map(String::from).collect()
}

#[test]
fn the_graphs_use_every_node_and_knob() {
    let all = "input dense sort window row-div col-div width entries hot compress pad block-rows block-nnz block-cols \
        stage-x col-order warp-rows warp-cols thread-row thread-cols thread-nnz strided whole cols16 cols8 diagonals \
        twins windows bits shared staged symmetric turns count keep store cluster mirror hermitian deterministic launch cols \
        bitmap constant dictionary narrow even-steps streams fused queue grid staggered resident phased stream atomics row morton \
        spread passes transposed precompiled";
    let used = words(&cases(true));
    assert_eq!(all.split_whitespace().filter(|word| !used.contains(*word)).collect_vec(), [""; 0]);
}

/// Names what a codec has stored.
fn stored_form(stored: Value) -> String {
    match stored["kind"].as_str().unwrap() {
        "dictionary" if stored["staged"] == true => "staged-dictionary".into(),
        kind @ ("offsets" | "windows" | "dictionary") => format!("{kind}{}", stored["codes"]["width"]),
        "narrow" => stored["narrow"].as_str().unwrap().to_uppercase(),
        kind => kind.into(),
    }
}

fn forms(shape: &Outline) -> Vec<String> {
    let mut forms = Vec::new();
    let mut kinds = 0;
    for walk in shape.walks() {
        forms.extend([stored_form(json!(walk.cols)), stored_form(json!(walk.vals))]);
        let (fold, outputs) = match &walk.fold {
            Fold::Lanes { lanes, outputs } => (format!("lanes{lanes}"), Some(outputs)),
            Fold::Scan { strided, outputs, .. } => (format!("scan-{strided}"), Some(outputs)),
            Fold::Scatter { deterministic: false, .. } => ("scatter".into(), None),
            Fold::Scatter { deterministic: true, .. } => ("scatter-deterministic".into(), None),
            Fold::Mirror { hermitian, .. } => (format!("mirror-{hermitian}"), None),
        };
        kinds |= outputs.map_or(0, |outputs| outputs.kinds);
        forms.extend([Some(fold), walk.holes.map(|_| "holes".into())].into_iter().flatten());
    }
    let routes = [Route::Store, Route::Add, Route::Shared(0), Route::Slot(0), Route::Drop];
    forms.extend(routes.iter().filter(|route| kinds >> route.kind() & 1 == 1).map(|route| format!("{route:?}")));
    let stages = |procedure: &Procedure| matches!(procedure, Procedure::Blocks(blocks) if blocks.stage.is_some());
    forms.extend(shape.procedures.iter().any(stages).then(|| "staged".into()));
    forms
}

#[test]
fn the_layouts_use_every_codec_and_reduction() {
    let all = "offsets2 offsets4 stepped adjacent plain constant dictionary1 dictionary2 I8 I16 F32 holes staged lanes1 \
        twins shared windows1 windows2 pooled staged-dictionary bits scatter-deterministic mirror-false mirror-true \
        lanes2 lanes4 lanes8 lanes16 lanes32 scan-false scan-true scatter Store Add Shared(0) Slot(0) Drop";
    let layout = |case: &Case| build(case.graph.as_ref().unwrap(), &case.matrix.matrix::<f64>(case.numbers)).unwrap();
    let forms = cases(true).iter().map(|case| forms(&layout(case).outline)).collect_vec();
    let adjacent = forms.iter().filter(|forms| forms.contains(&"adjacent".into()));
    assert_eq!(adjacent.count(), 3, "`diagonals`, precompiled or not, and `bitmap` must take some slice");
    let used: BTreeSet<_> = forms.concat().into_iter().collect();
    assert_eq!(all.split_whitespace().filter(|form| !used.contains(*form)).collect_vec(), [""; 0]);
    assert_eq!(cases(true).iter().map(|case| case.scalar).unique().count(), 4);
}

/// A saved plan stands for certain arrays, and was timed with them. New graphs go after the 36 that are hashed here.
#[test]
fn the_packed_arrays_stay_as_they_were_released() {
    let mut hasher = blake3::Hasher::new();
    for case in &cases(true)[..36] {
        let layout = build(case.graph.as_ref().unwrap(), &case.matrix.matrix::<f64>(case.numbers)).unwrap();
        for (offset, array) in layout.data.segments() {
            hasher.update(&offset.to_le_bytes()).update(array);
        }
    }
    assert_eq!(&hasher.finalize().to_hex()[..16], "6de16f1074194596");
}
