//! A chip's metrics as counters. A metric's name is a base, then a roll-up over hardware units, then a sub-metric.

use std::collections::HashMap;

use super::cupti::{BaseMetric, Chip, MetricType};
use crate::counter::{Counter, Formula, Hardware, Kind, Listing, Offer, Unit};
use crate::sources::Problem;

const PREFIX: &str = "pm.";
const SHARE_OF_PEAK: &str = ".avg.pct_of_peak_sustained_elapsed";
/// The most that a `.sum` could have been in the same sample.
const PEAK: &str = ".peak_sustained_elapsed";

/// Bases that some chips know by another name.
const RENAMED: [(&str, &str); 3] = [
    ("dram__bytes_read", "dram__bytes_op_read"),
    ("dram__bytes_write", "dram__bytes_op_write"),
    ("prop__prop2crop_pixels_realtime", "prop__prop2xbar_crop_pixels_realtime"),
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
    let (bases, endings) = chip.metrics()?;
    let metrics =
        Metrics { bases: bases.iter().map(|base| (base.name.clone(), base.clone())).collect(), endings, chip };

    let renamed = RENAMED.iter().filter(|(usual, _)| !metrics.bases.contains_key(*usual));
    let mut counters =
        Counter::built_in(&renamed.fold(FEATURED.to_owned(), |text, (usual, other)| text.replace(usual, other)));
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
    /// The valid endings, for each type of metric.
    endings: [Vec<String>; 3],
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
            self.endings[base.metric_type as usize].iter().any(|valid| valid == ending).then(|| describe(base, ending))
        })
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
        id,
        name,
        description: base.description.trim().to_owned(),
        group: format!("NVIDIA {}", base.block),
        unit: Unit(unit),
        kind,
        max,
        role: None,
        coarse: false,
        listing: if ending.ends_with(PEAK) { Listing::Internal } else { Listing::Expert },
        unavailable: None,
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
