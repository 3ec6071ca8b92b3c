//! What the cache knows of one matrix in one setting, and of the matrices most like it.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Cache, Item, Kind, MAX_BYTES};
use crate::graph::Graph;
use crate::json;
use crate::matrix::Features;
use crate::report::{Report, Status, Trial};
use crate::search::Recipe;

const SCHEMA_VERSION: u32 = 1;
/// A key starts with this many digits that name its setting.
const SETTING_DIGITS: usize = 16;
/// Only this many of the latest winners are compared with a new matrix.
const COMPARED: usize = 256;
/// A matrix further away than this says nothing about another.
const UNLIKE: f64 = 1.0;

/// The outcome of a search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Winner {
    schema_version: u32,
    pub matrix: String,
    pub device: String,
    /// The options that set it apart from the same matrix's other winners.
    pub options: String,
    pub graph: Graph,
    pub recipe: Option<Recipe>,
    pub time_us: f64,
    pub speedup: Option<f64>,
    /// The fastest baseline.
    pub baseline: Option<String>,
    /// The longest budget that was searched to its end, or 0. Null once the whole space has been.
    pub budget_s: Option<f64>,
    pub complete: bool,
    pub features: Features,
}

impl Winner {
    /// Whether it stands for a search with this budget, or with none.
    pub fn serves(&self, budget: Option<Duration>) -> bool {
        self.budget_s
            .is_none_or(|searched_s| searched_s > 0.0 && budget.is_some_and(|asked| asked.as_secs_f64() <= searched_s))
    }
}

#[derive(Serialize, Deserialize)]
struct Trials {
    schema_version: u32,
    trials: Vec<Trial>,
}

pub struct Shelf {
    cache: Arc<Cache>,
    key: String,
    features: Features,
}

impl Shelf {
    /// `setting` is all that changes the answer, besides the matrix.
    pub fn new(cache: Arc<Cache>, setting: &impl Serialize, fingerprint: &str, features: &Features) -> Self {
        let [setting, matrix] = [&encode(setting), fingerprint.as_bytes()].map(|part| blake3::hash(part).to_hex());
        Self {
            cache,
            key: format!("{}{}", &setting[..SETTING_DIGITS], &matrix[SETTING_DIGITS..]),
            features: features.clone(),
        }
    }

    pub fn winner(&self) -> Option<Winner> {
        self.cache.read(Kind::Winner, &self.key, decode)
    }

    /// The earlier trials that still hold. A failure may have been bad luck, and pruning depends on the leader.
    /// The winner is among them even if their file is gone, since the next winner inherits its budget.
    pub fn trials(&self) -> Vec<Trial> {
        let trials = self.cache.read(Kind::Trials, &self.key, decode).into_iter().flat_map(|file: Trials| file.trials);
        let lasting = trials.filter(|trial| matches!(trial.status, Status::Ok | Status::Skipped));
        let winner = self.winner().map(|won| Trial { recipe: won.recipe, ..Trial::timed(won.graph, won.time_us) });
        let all = lasting.chain(winner).unique_by(|trial| trial.graph.clone());
        all.map(|trial| Trial { at_s: None, ..trial }).collect()
    }

    /// What won on the most similar other matrices, the nearest first.
    pub fn similar(&self, count: usize) -> Vec<Recipe> {
        let others = self.cache.items_of(Kind::Winner);
        let others =
            others.filter(|item| item.key[..SETTING_DIGITS] == self.key[..SETTING_DIGITS] && item.key != self.key);
        let winners = others.k_largest_by_key(COMPARED, |item| item.used).filter_map(|item| self.cache.peek(&item));
        let near = winners.filter_map(|winner| Some((distance(&self.features, &winner.features), winner.recipe?)));
        let near = near.filter(|(distance, _)| *distance < UNLIKE).sorted_by(|a, b| a.0.total_cmp(&b.0));
        near.map(|(_, recipe)| recipe).dedup().take(count).collect()
    }

    pub fn save_trials(&self, trials: Vec<Trial>) {
        self.cache.write(Kind::Trials, &self.key, &encode(&Trials { schema_version: SCHEMA_VERSION, trials }));
    }

    pub fn save(&self, report: &Report) {
        let earlier = self.winner();
        // What failed gets one more chance, in the next run.
        let is_spoiled = earlier.is_none() && report.candidates.iter().any(|trial| trial.status == Status::Failed);
        let is_cut_short = report.interrupted || report.budget_s.is_none() && !report.complete;
        let searched_s = if is_spoiled || is_cut_short { Some(0.0) } else { report.budget_s };
        let earlier_s = earlier.map_or(Some(0.0), |earlier| earlier.budget_s);
        let flags = [(report.transpose, " transposed"), (report.deterministic, " deterministic")];
        let flags = flags.iter().filter(|(set, _)| *set).map(|(_, word)| word).join("");
        let strategies = report.strategies.as_deref().unwrap_or_default();
        let own = report.candidates.iter().find(|trial| trial.graph == report.best.graph);
        let winner = Winner {
            schema_version: SCHEMA_VERSION,
            matrix: report.matrix.name.clone(),
            device: report.device.name.clone(),
            options: format!(
                "{} {} {} {strategies}{flags}",
                report.precision,
                report.values,
                format!("{:?}", report.cache).to_lowercase()
            ),
            graph: report.best.graph.clone(),
            recipe: own.and_then(|trial| trial.recipe.clone()),
            time_us: report.best.time_us,
            speedup: report.speedup,
            baseline: report.baselines.first().map(|baseline| baseline.name.clone()),
            budget_s: searched_s.zip(earlier_s).map(|(now, earlier)| now.max(earlier)),
            complete: report.complete,
            features: self.features.clone(),
        };
        self.save_trials(report.candidates.clone());
        self.cache.write(Kind::Winner, &self.key, &encode(&winner));
        self.cache.complain(self.cache.trim(MAX_BYTES));
    }
}

impl Cache {
    /// A winner, without marking it as used.
    pub fn peek(&self, item: &Item) -> Option<Winner> {
        (item.kind == Kind::Winner).then(|| decode(std::fs::read(self.path(item.kind, &item.key)).ok()?))?
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("no map here has a key that JSON lacks")
}

fn decode<T: DeserializeOwned>(file: Vec<u8>) -> Option<T> {
    json::parse(str::from_utf8(&file).ok()?, SCHEMA_VERSION).ok()
}

/// How unlike two matrices are, by their row lengths, their locality and their size. 1 is quite unlike.
fn distance(a: &Features, b: &Features) -> f64 {
    let longer =
        |of: &Features, bin: usize| of.row_histogram.iter().skip(bin).sum::<usize>() as f64 / of.rows.max(1) as f64;
    let bins = a.row_histogram.len().max(b.row_histogram.len());
    // How many doublings the average row must grow or shrink by, to turn one histogram into the other.
    let lengths: f64 = (0..bins).map(|bin| (longer(a, bin) - longer(b, bin)).abs()).sum();
    let apart = |feature: fn(&Features) -> f64| (feature(a) - feature(b)).abs();
    0.4 * lengths
        + apart(|of| of.local_share)
        + apart(|of| of.diagonal_fill)
        + apart(|of| of.hot_share)
        + 0.5 * apart(|of| of.row_spread.ln_1p())
        + 0.1 * apart(|of| (of.nnz as f64).ln_1p())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::Matrix;

    #[test]
    fn cached_files_of_the_first_format_open() {
        let winner: Winner = decode(include_bytes!("../../tests/formats/cached-winner-1.json").into()).unwrap();
        let Trials { trials, .. } = decode(include_bytes!("../../tests/formats/cached-trials-1.json").into()).unwrap();
        assert!(trials.iter().any(|trial| trial.graph == winner.graph));
        let serves = [Some(3), Some(10), Some(11), None].map(|seconds| winner.serves(seconds.map(Duration::from_secs)));
        assert_eq!(serves, [true, true, false, false]);
    }

    #[test]
    fn a_band_is_like_a_longer_band_and_unlike_a_star() {
        let band = |n: usize| Matrix::from_triplets((n, n + 4), (0..5 * n).map(|at| (at / 5, at / 5 + at % 5, 1.0)));
        let star = Matrix::from_triplets((999, 999), (0..999).flat_map(|at| [(0, at, 1.0), (at, 0, 1.0)]));
        let [short, long, star] = [band(500), band(4000), star].map(|matrix| Features::of(&matrix));
        assert!(distance(&short, &long) < UNLIKE / 2.0 && distance(&short, &star) > UNLIKE);
    }
}
