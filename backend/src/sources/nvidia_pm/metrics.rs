//! A chip's metrics as counters. A metric's name is a base, then a roll-up over hardware units, then a sub-metric.

use std::collections::HashMap;

use super::cupti::{BaseMetric, Chip, MetricType};
use crate::counter::{Counter, Formula, Hardware, Kind, Listing, Offer, Unit};
use crate::sources::Problem;

const PREFIX: &str = "pm.";
const SHARE_OF_PEAK: &str = ".avg.pct_of_peak_sustained_elapsed";
/// The most that a `.sum` could have been in the same sample.
const PEAK: &str = ".peak_sustained_elapsed";

const COUNTER_ENDINGS: [&str; 9] = [
    "",
    ".per_second",
    ".per_cycle_active",
    ".per_cycle_elapsed",
    ".peak_sustained",
    ".peak_sustained_active",
    ".peak_sustained_active.per_second",
    PEAK,
    ".peak_sustained_elapsed.per_second",
];

/// Metrics that some chips lack or cannot count in one pass, and what those chips have instead.
const SUBSTITUTES: [(&str, &str); 4] = [
    ("dram__bytes_read.sum", "dram__bytes_op_read.sum"),
    ("dram__bytes_write.sum", "dram__bytes_op_write.sum"),
    ("dram__throughput.avg.pct_of_peak_sustained_elapsed", "dramc__throughput.avg.pct_of_peak_sustained_elapsed"),
    ("prop__prop2crop_pixels_realtime.sum", "prop__prop2xbar_crop_pixels_realtime.sum"),
];

const FEATURED: &str = include_str!("featured.ron");

pub fn native_name(id: &str) -> &str {
    id.strip_prefix(PREFIX).unwrap_or(id)
}

/// The counters that we describe in our own words, whichever chips have them.
pub fn featured() -> Vec<Counter> {
    Counter::built_in(FEATURED)
}

pub fn offer(chip: Chip) -> Result<Offer, Problem> {
    let bases = chip.base_metrics()?;
    let metrics = Metrics { bases: bases.iter().map(|base| (base.name.clone(), base.clone())).collect(), chip };

    let needed = SUBSTITUTES.iter().filter(|(usual, _)| !metrics.chip.fits_one_pass(&[usual]));
    let mut counters =
        Counter::built_in(&needed.fold(FEATURED.to_owned(), |text, (usual, other)| text.replace(usual, other)));
    counters.retain_mut(|counter| match &counter.kind {
        Kind::Formula(formula) => formula.inputs().iter().all(|id| metrics.unlisted(id).is_some()),
        _ => metrics.unlisted(&counter.id).map(|vendors| counter.max = vendors.max).is_some(),
    });
    let featured_count = counters.len();
    for base in &bases {
        let endings: &[_] = match base.metric_type {
            MetricType::Counter => &[".sum", SHARE_OF_PEAK],
            MetricType::Ratio if base.unit.is_empty() => &[".pct"],
            MetricType::Ratio => &[".ratio"],
            MetricType::Throughput => &[SHARE_OF_PEAK],
        };
        for counter in endings.iter().map(|ending| describe(base, ending)) {
            if counters[..featured_count].iter().all(|featured| featured.id != counter.id) {
                counters.push(counter);
            }
        }
    }
    Ok(Offer { counters, always: Vec::new(), hardware: Some(Box::new(metrics)) })
}

struct Metrics {
    chip: Chip,
    bases: HashMap<String, BaseMetric>,
}

impl Hardware for Metrics {
    fn fits(&self, ids: &[&str]) -> bool {
        self.chip.fits_one_pass(&ids.iter().map(|id| native_name(id)).collect::<Vec<_>>())
    }

    fn unlisted(&self, id: &str) -> Option<Counter> {
        let name = id.strip_prefix(PREFIX)?;
        // Some bases have dots in them too.
        name.match_indices('.').find_map(|(dot, _)| {
            let (base, ending) = (self.bases.get(&name[..dot])?, &name[dot..]);
            is_valid_ending(base.metric_type, ending).then(|| describe(base, ending))
        })
    }
}

/// CUPTI 13 can list the endings, but CUPTI 12 refuses to for PM sampling.
fn is_valid_ending(metric_type: MetricType, ending: &str) -> bool {
    let after_roll_up = [".sum", ".avg", ".min", ".max"].iter().find_map(|roll_up| ending.strip_prefix(roll_up));
    let is_share = matches!(after_roll_up, Some(".pct_of_peak_sustained_active" | ".pct_of_peak_sustained_elapsed"));
    match metric_type {
        MetricType::Counter => is_share || after_roll_up.is_some_and(|rest| COUNTER_ENDINGS.contains(&rest)),
        MetricType::Ratio => matches!(ending, ".pct" | ".ratio" | ".max_rate"),
        MetricType::Throughput => is_share,
    }
}

/// Describes a metric in NVIDIA's words, which the library supplies.
fn describe(base: &BaseMetric, ending: &str) -> Counter {
    let id = format!("{PREFIX}{}{ending}", base.name);
    let last = ending.rsplit('.').next().unwrap_or_default();
    let things = plural(&base.unit);
    let (kind, unit) = match last {
        "sum" | "avg" | "min" | "max" | "peak_sustained_elapsed" | "peak_sustained_active" => (Kind::Count, things),
        "per_second" => (Kind::Level, format!("{things}/s")),
        "per_cycle_active" | "per_cycle_elapsed" | "peak_sustained" => (Kind::Level, format!("{things}/cycle")),
        "ratio" | "max_rate" => (Kind::Level, base.unit.clone()),
        _ => (Kind::Level, "%".to_owned()),
    };
    let max = match last {
        "sum" => Some(Formula::value_of(&format!("{id}{PEAK}"))),
        _ => last.starts_with("pct_of_peak").then_some(Formula::Number(100.0)),
    };
    let name = match ending {
        ".sum" | ".pct" | ".ratio" => base.name.clone(),
        SHARE_OF_PEAK => format!("{}, % of peak", base.name),
        _ => format!("{}{ending}", base.name),
    };
    Counter {
        name,
        description: base.description.trim().to_owned(),
        group: format!("NVIDIA {}", base.block),
        unit: Unit(unit),
        max,
        listing: if ending.ends_with(PEAK) { Listing::Internal } else { Listing::Expert },
        ..Counter::bare(&id, kind)
    }
}

fn plural(unit: &str) -> String {
    match unit {
        "" => "events".to_owned(),
        "vertex" => "vertices".to_owned(),
        "nanosecond" => "ns".to_owned(),
        "gpc_cyclewarp" => "warp-cycles".to_owned(),
        _ if unit.ends_with("_cycle") => "cycles".to_owned(),
        _ => format!("{}s", unit.replace('_', " ")),
    }
}
