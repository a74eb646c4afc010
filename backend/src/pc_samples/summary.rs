//! Totals of the samples in a range, and its hottest kernels, instructions and source lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{PcSamples, Site, State, in_words};
use crate::format::quantity;
use crate::time::Span;

const REPORTED_HOT_SPOTS: usize = 10;

/// What only stochastic samples know is `None` for host-trap ones.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub samples: u64,
    pub issued: Option<u64>,
    pub stalled: Option<u64>,
    /// Of the samples that did not issue.
    pub stall_reasons: BTreeMap<String, u64>,
    /// Of those that did.
    pub issued_types: BTreeMap<String, u64>,
    pub undecoded: u64,
    pub dispatches: usize,
    pub first_ns: Option<i64>,
    pub last_ns: Option<i64>,
    pub mean_active_lanes: Option<f64>,
    /// On the sampled compute unit.
    pub mean_waves: Option<f64>,
    /// The hottest first.
    pub kernels: Vec<Hot>,
    pub instructions: Vec<Hot>,
    pub lines: Vec<Hot>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hot {
    #[serde(flatten)]
    pub site: Site,
    pub samples: u64,
    pub stalled: Option<u64>,
    /// The commonest reason why those stalled.
    pub reason: Option<String>,
}

impl Hot {
    /// What it is, how it stalls, and where it lies.
    pub fn in_words(&self) -> [String; 3] {
        let Site { kernel, instruction, line } = &self.site;
        let mut names = [instruction, line, kernel].into_iter().filter_map(|name| name.as_deref());
        let stalls = self.stalled_percent().zip(self.reason.as_deref()).map(|(percent, reason)| {
            format!("{} stalled, mostly: {}", quantity(percent, "%"), in_words(Some(reason)).0.to_lowercase())
        });
        [
            names.next().unwrap_or_default().to_owned(),
            stalls.unwrap_or_default(),
            names.collect::<Vec<_>>().join(" in "),
        ]
    }

    pub fn without_folders(&self) -> Self {
        let line = self.site.line.as_deref().and_then(|path| path.rsplit('/').next()).map(Into::into);
        Self { site: Site { line, ..self.site.clone() }, ..self.clone() }
    }

    pub fn stalled_percent(&self) -> Option<f64> {
        self.stalled.map(|stalled| 100.0 * stalled as f64 / self.samples as f64)
    }
}

impl Summary {
    /// The top of each list that is not empty, under its title, for a report.
    pub fn hot_lists(&self) -> impl Iterator<Item = (&'static str, &[Hot])> {
        [
            ("Hottest kernels", &self.kernels),
            ("Hottest instructions", &self.instructions),
            ("Hottest source lines", &self.lines),
        ]
        .into_iter()
        .filter(|(_, list)| !list.is_empty())
        .map(|(title, list)| (title, &list[..list.len().min(REPORTED_HOT_SPOTS)]))
    }

    pub fn percent(&self, samples: u64) -> f64 {
        100.0 * samples as f64 / self.samples as f64
    }

    /// The samples that issued, and then those of each stall reason, the commonest first.
    pub fn states(&self) -> impl Iterator<Item = (Option<&str>, u64)> {
        let mut reasons: Vec<_> =
            self.stall_reasons.iter().map(|(name, count)| (Some(name.as_str()), *count)).collect();
        reasons.sort_by_key(|(_, count)| Reverse(*count));
        self.issued.map(|count| (None, count)).into_iter().chain(reasons)
    }
}

/// Samples by site, and within that by state.
type Tally = Vec<Vec<(u8, u64)>>;

impl PcSamples {
    pub fn summary(&self, span: Span) -> Summary {
        let samples = self.within(span);
        let (mut tally, mut is_dispatched): (Tally, _) = (vec![Vec::new(); self.sites.len()], Vec::new());
        let (mut lanes, mut waves) = (0, 0);
        for sample in samples {
            let states = &mut tally[sample.site as usize];
            match states.iter_mut().find(|(state, _)| *state == sample.state) {
                Some((_, count)) => *count += 1,
                None => states.push((sample.state, 1)),
            }
            is_dispatched.resize(is_dispatched.len().max(sample.dispatch as usize + 1), false);
            is_dispatched[sample.dispatch as usize] = true;
            (lanes, waves) = (lanes + u64::from(sample.lanes), waves + u64::from(sample.waves));
        }
        let mut summary = Summary {
            samples: samples.len() as u64,
            dispatches: is_dispatched.into_iter().filter(|is| *is).count(),
            first_ns: samples.first().map(|sample| sample.time_ns),
            last_ns: samples.last().map(|sample| sample.time_ns),
            kernels: self.hottest(&tally, |site| Some(Site { kernel: Some(site.kernel.clone()?), ..Site::default() })),
            instructions: self.hottest(&tally, |site| site.instruction.is_some().then(|| site.clone())),
            lines: self.hottest(&tally, |site| Some(Site { line: Some(site.line.clone()?), ..Site::default() })),
            ..Summary::default()
        };
        for (site, states) in self.sites.iter().zip(&tally) {
            for (state, count) in states {
                summary.undecoded += if site.instruction.is_none() { *count } else { 0 };
                match &self.states[usize::from(*state)] {
                    State::Issued(kind) => *summary.issued_types.entry(kind.clone()).or_default() += count,
                    State::Stalled(reason) => *summary.stall_reasons.entry(reason.clone()).or_default() += count,
                    State::Unknown => {}
                }
            }
        }
        let total = |counts: &BTreeMap<_, u64>| self.has_reasons().then(|| counts.values().sum::<u64>());
        (summary.issued, summary.stalled) = (total(&summary.issued_types), total(&summary.stall_reasons));
        let mean = |sum: u64, count: u64| (count > 0).then(|| sum as f64 / count as f64);
        summary.mean_active_lanes = mean(lanes, summary.samples);
        summary.mean_waves = mean(waves, summary.issued.into_iter().chain(summary.stalled).sum());
        summary
    }

    fn hottest(&self, tally: &Tally, group_of: impl Fn(&Site) -> Option<Site>) -> Vec<Hot> {
        let mut groups = HashMap::<Site, (u64, BTreeMap<&str, u64>)>::new();
        for (site, states) in self.sites.iter().zip(tally).filter(|(_, states)| !states.is_empty()) {
            let Some(group) = group_of(site) else { continue };
            let (samples, reasons) = groups.entry(group).or_default();
            for (state, count) in states {
                *samples += count;
                if let State::Stalled(reason) = &self.states[usize::from(*state)] {
                    *reasons.entry(reason).or_default() += count;
                }
            }
        }
        let hot = |(site, (samples, reasons)): (Site, (u64, BTreeMap<&str, u64>))| Hot {
            site,
            samples,
            stalled: self.has_reasons().then(|| reasons.values().sum()),
            reason: reasons.iter().max_by_key(|(_, count)| **count).map(|(reason, _)| (*reason).to_owned()),
        };
        let mut hottest: Vec<_> = groups.into_iter().map(hot).collect();
        hottest.sort_by(|a, b| (b.samples, &a.site).cmp(&(a.samples, &b.site)));
        hottest
    }
}
