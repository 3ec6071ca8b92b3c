//! A search in the cache: under which key, and what a later search may take from it.

use std::sync::Arc;

use crate::backend::Device;
use crate::cache::{Cache, Entry, SHORT_OF_MEMORY, Winner};
use crate::matrix::Precision;
use crate::plan::Problem;
use crate::report::{Report, Status, Trial};
use crate::search::Strategies;

/// `fingerprint` is of what the plan depends on. Stored keys depend on how the setting is written.
pub fn entry(
    cache: Arc<Cache>,
    problem: Problem,
    device: &Device,
    strategies: &Strategies,
    fingerprint: &str,
) -> Entry {
    // A transpose has a fingerprint of its own.
    let Problem { scalar, stored, values, vectors, cache: cache_mode, deterministic, transpose: _ } = problem;
    let device = Device { free_bytes: 0, ..device.clone() };
    let setting = (env!("CARGO_PKG_VERSION"), device, (scalar, values, cache_mode, deterministic), &strategies.text);
    if !vectors.is_one() {
        return Entry::new(cache, &(setting, stored, vectors.count(), vectors.order()), fingerprint);
    }
    match stored {
        None => Entry::new(cache, &setting, fingerprint),
        Some(stored) => Entry::new(cache, &(setting, stored), fingerprint),
    }
}

/// The winner of any search for this problem on this model of device, whatever its strategies and libraries.
pub fn any_winner(cache: &Cache, problem: Problem, device: &Device, fingerprint: &str) -> Option<Winner> {
    cache.winners_of(fingerprint).find(|winner| {
        winner.device == device.name
            && winner.options.starts_with(&first_options(problem))
            && winner.options.ends_with(" deterministic") == problem.deterministic
    })
}

/// The start of [`Winner::options`].
fn first_options(problem: Problem) -> String {
    let complex = if problem.scalar.is_complex() { " complex" } else { "" };
    let stored = problem.stored.map(|stored| format!(" stored as {stored}")).unwrap_or_default();
    let vectors = if problem.vectors.is_one() { String::new() } else { format!(" {}", problem.vectors) };
    format!("{}{complex}{stored}{vectors} {} {:?} ", Precision::from(problem.scalar), problem.values, problem.cache)
        .to_lowercase()
}

/// Keeps a search's result for the next run. `earlier` is the winner that the entry had.
/// If the times were `disturbed`, the next run searches afresh, and starts from this winner.
pub fn save(entry: &Entry, earlier: Option<&Winner>, problem: Problem, report: &Report, disturbed: bool) {
    let is_bad_luck = |trial: &Trial| {
        trial.status == Status::Failed || trial.reason.as_ref().is_some_and(|it| it.starts_with(SHORT_OF_MEMORY))
    };
    // What failed, or found no memory, gets one more chance in the next run.
    let deserves_retry = earlier.is_none() && report.candidates.iter().any(is_bad_luck);
    let is_cut_short = report.interrupted || report.budget_s.is_none() && !report.complete;
    let searched_s = if deserves_retry || is_cut_short { Some(0.0) } else { report.budget_s };
    let earlier_s = earlier.map_or(Some(0.0), |earlier| earlier.budget_s);
    let budget_s = if disturbed { Some(0.0) } else { searched_s.zip(earlier_s).map(|(now, earlier)| now.max(earlier)) };

    let mut options = first_options(problem) + report.strategies.as_deref().unwrap_or_default();
    if problem.transpose {
        options += " transposed";
    }
    if problem.deterministic {
        options += " deterministic";
    }
    let timed = report.baselines.iter().map(|baseline| baseline.name.clone());
    let own = report.candidates.iter().find(|trial| trial.graph == report.best.graph);
    // The trials of earlier runs, which have no `at_s`, were not disturbed.
    let trusted = report.candidates.iter().filter(|trial| !disturbed || trial.at_s.is_none());
    entry.save_trials(trusted.cloned().collect());
    entry.save_winner(&Winner {
        matrix: report.matrix.name.clone(),
        device: report.device.name.clone(),
        options,
        graph: report.best.graph.clone(),
        recipe: own.and_then(|trial| trial.recipe.clone()),
        time_us: report.best.time_us,
        speedup: report.speedup,
        baseline: report.baselines.first().map(|baseline| baseline.name.clone()),
        baselines: timed.chain(report.baselines_skipped.iter().map(|skipped| skipped.name.clone())).collect(),
        budget_s,
        complete: report.complete,
        features: report.variables.features.clone(),
    });
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::json;
    use crate::planner::Demands;

    /// Whether the next search is served from the cache, and how many trials it would otherwise go on from.
    fn after_saving(disturbed: bool, change: impl FnOnce(&mut Report)) -> (bool, usize) {
        let mut report: Report = json::parse(include_str!("../../tests/formats/report-1.json"), 1).unwrap();
        report.candidates = vec![Trial { at_s: Some(0.1), ..Trial::timed(report.best.graph.clone(), 1.0) }];
        (report.budget_s, report.interrupted) = (Some(10.0), false);
        change(&mut report);
        let folder = tempfile::tempdir().unwrap();
        let entry = Entry::new(Arc::new(Cache::new(folder.path().into())), &"setting", "matrix");
        save(&entry, None, Demands::default().problem::<f64>(false), &report, disturbed);
        (entry.winner().unwrap().serves(Some(Duration::from_secs(10))), entry.trials().len())
    }

    #[test]
    fn a_search_is_not_final_if_its_times_were_disturbed_or_a_graph_found_no_memory() {
        let no_memory = Trial::dropped("input > sort > compress".parse().unwrap(), Status::Skipped, SHORT_OF_MEMORY);
        assert_eq!(after_saving(false, |_| ()), (true, 1));
        assert_eq!(after_saving(true, |_| ()), (false, 0));
        assert_eq!(after_saving(false, |report| report.candidates.push(no_memory)), (false, 1));
    }
}
