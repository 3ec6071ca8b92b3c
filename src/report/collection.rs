//! The reports of many matrices, and what they come to.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::digest::{Digest, Outcome, Setting};
use super::plain;

const WORST: usize = 3;

/// Each matrix by its name, which in a folder is the path of its report without `.json`.
#[derive(Debug)]
pub struct Collection(pub BTreeMap<String, Outcome>);

/// The matrices of one setting.
#[derive(Debug, Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub setting: Setting,
    pub devices: Vec<String>,
    /// The versions of cuSPARSE that the speedups are measured against.
    pub cusparse: Vec<String>,
    pub overall: Option<Mean>,
    /// Of the winners that take any values.
    pub any_values: Option<Mean>,
    /// Of the winners that are valid only for their matrix's values.
    pub uses_values: Option<Mean>,
    /// The names with the least speedups, and those speedups.
    pub worst: IndexMap<String, f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Mean {
    pub matrices: usize,
    /// The geometric mean.
    pub speedup: f64,
    /// How many of them beat every baseline.
    pub wins: usize,
}

impl Collection {
    pub fn tuned(&self) -> impl Iterator<Item = (&str, &Digest)> {
        self.0.iter().filter_map(|(name, outcome)| Some((name.as_str(), outcome.as_ref().ok()?)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, outcome)| Some((name.as_str(), outcome.as_ref().err()?.as_str())))
    }

    /// Each warning of each report, with its matrix.
    pub fn warnings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tuned().flat_map(|(name, digest)| digest.warnings.iter().map(move |warning| (name, warning.as_str())))
    }

    pub fn members(&self, setting: Setting) -> impl Iterator<Item = (&str, &Digest)> {
        self.tuned().filter(move |(_, digest)| digest.setting() == setting)
    }

    pub fn groups(&self) -> Vec<Group> {
        let settings = self.tuned().map(|(_, digest)| digest.setting()).unique();
        settings.map(|setting| self.group(setting)).collect()
    }

    fn group(&self, setting: Setting) -> Group {
        let members = || self.members(setting);
        let mean = |uses_values| {
            let digests = members().map(|(_, digest)| digest).filter(|digest| digest.best.uses_values == uses_values);
            Mean::of(&digests.filter_map(Digest::speedup).collect_vec())
        };
        let speedups = members().filter_map(|(name, digest)| Some((name.to_owned(), digest.speedup()?)));
        Group {
            setting,
            devices: members().map(|(_, digest)| digest.device.to_string()).unique().collect(),
            cusparse: members().filter_map(|(_, digest)| digest.device.cusparse.clone()).unique().collect(),
            overall: Mean::of(&members().filter_map(|(_, digest)| digest.speedup()).collect_vec()),
            any_values: mean(false),
            uses_values: mean(true),
            worst: speedups.sorted_by(|a, b| a.1.total_cmp(&b.1)).take(WORST).collect(),
        }
    }
}

impl Group {
    /// The means to show, each with the matrices that it is of. The overall one is left out where it repeats another.
    pub fn means(&self) -> Vec<(Mean, &'static str)> {
        let overall = self.overall.filter(|_| self.any_values.is_some() && self.uses_values.is_some());
        let means = [
            (overall, "in all"),
            (self.any_values, "that take any values"),
            (self.uses_values, "for their own values only"),
        ];
        means.into_iter().filter_map(|(mean, which)| Some((mean?, which))).collect()
    }

    /// Says so if the speedups are not all over the same cuSPARSE.
    pub fn mixed_baselines(&self) -> Option<String> {
        let versions = self.cusparse.join(", ");
        (self.cusparse.len() > 1).then(|| format!("these speedups are over different versions of cuSPARSE: {versions}"))
    }
}

impl Mean {
    fn of(speedups: &[f64]) -> Option<Self> {
        let (matrices, wins) = (speedups.len(), speedups.iter().filter(|&&speedup| speedup > 1.0).count());
        let speedup = (speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / matrices as f64).exp();
        (matrices > 0).then_some(Self { matrices, speedup, wins })
    }
}

impl Display for Collection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut line = |label: &str, text: String| writeln!(f, "{label:<11}{}", plain(&text));
        for group in self.groups() {
            line("Device", format!("{}: {}", group.devices.join(", "), group.setting))?;
            for (Mean { matrices, speedup, wins }, which) in group.means() {
                let of = format!("geometric mean of {matrices} {which}; faster on {wins}");
                line("Speedup", format!("{speedup:.2}× over the fastest baseline ({of})"))?;
            }
            if let Some(note) = group.mixed_baselines() {
                line("Note", note)?;
            }
            for (place, (name, speedup)) in group.worst.iter().enumerate() {
                line(if place == 0 { "Worst" } else { "" }, format!("{speedup:.2}×  {name}"))?;
            }
        }
        for (place, (name, warning)) in self.warnings().enumerate() {
            line(if place == 0 { "Warnings" } else { "" }, format!("{name}: {warning}"))?;
        }
        for (place, (name, error)) in self.failures().enumerate() {
            line(if place == 0 { "Failed" } else { "" }, format!("{name}: {error}"))?;
        }
        write!(f, "{:<11}{} tuned, {} failed", "Matrices", self.tuned().count(), self.failures().count())?;
        match self.tuned().filter(|(_, digest)| digest.interrupted).count() {
            0 => Ok(()),
            count => write!(f, "; {count} of the searches were interrupted"),
        }
    }
}
