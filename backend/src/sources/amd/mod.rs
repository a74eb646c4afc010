//! What amdgpu tells beyond hwmon: its sysfs files, the `gpu_metrics` table, and memory traffic through its ioctl.
//!
//! `pcie_bw` is left out, because reading it sleeps for a second.

use std::path::Path;

pub use chip::Chip;

use super::gauge::{Gauge, Missing, SysFile, Total, Value, described, limit};
use super::panel::Survey;
use super::{Context, Problem};
use crate::counter::{Counter, Formula};
use crate::event::Reason;
use crate::gpu::Gpu;
use kernel::{Node, Query};

pub mod blocks;
mod chip;
mod kernel;
mod metrics;
#[cfg(test)]
mod tests;

pub const DRIVER: &str = "amdgpu";
pub const LOAD: &str = "amd.gpu_busy";

fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("counters.ron"))
}

/// The files that hold one number: the counter, the file, and the file with its maximum.
const FILES: [(&str, &str, Option<&str>); 6] = [
    (LOAD, "gpu_busy_percent", None),
    ("amd.memory_busy", "mem_busy_percent", None),
    ("amd.video_busy", "vcn_busy_percent", None),
    ("amd.vram_used", "mem_info_vram_used", Some("mem_info_vram_total")),
    ("amd.visible_vram_used", "mem_info_vis_vram_used", Some("mem_info_vis_vram_total")),
    ("amd.gtt_used", "mem_info_gtt_used", Some("mem_info_gtt_total")),
];

/// Takes the GPU's hwmon gauges, to put them in their place among the others.
pub(super) fn survey(context: &Context, gpu: &Gpu, folder: &Path, mut hwmon: Vec<Gauge>) -> Result<Survey, Problem> {
    let (chip, counters) = (gpu.amd_chip().unwrap_or(Chip::Card), counters());
    let file = |(id, file, total): (&str, &str, Option<&str>)| {
        let counter = described(&counters, id);
        let max = total.and_then(|total| limit(folder.join(total))).map(Formula::Number).or(counter.max.clone());
        Gauge::of_file(Counter { max, ..counter }, folder.join(file), 1.0)
    };
    // The driver has evened out the scales of load in its own file, so that goes before the table.
    let files = FILES.into_iter().filter(|(id, ..)| chip.reports_load() || *id != LOAD);
    let mut survey = Survey { gauges: files.filter_map(file).collect(), ..Survey::default() };
    match metrics::gauge(folder, chip, &counters) {
        Ok(table) => survey.gauges.extend(table),
        Err(problem) if problem == Missing::RESETTING.into() => return Err(problem),
        Err(Problem { reason, message, .. }) => {
            let message = format!("There are no throttle reasons, since gpu_metrics cannot be used. {message}");
            survey.notice = Some(Problem::new(reason, message));
        }
    }
    // The driver can take Raphael's watts for milliwatts, and no running processor draws less than one.
    hwmon.retain_mut(|gauge| {
        chip != Chip::Raphael || !gauge.counters[0].id.starts_with("hwmon.power") || {
            gauge.read(crate::time::now_ns());
            gauge.values[0].is_ok_and(|watts| watts >= 1.0)
        }
    });
    survey.gauges.extend(hwmon);
    let levels = [("amd.shader_level", "pp_dpm_sclk"), ("amd.memory_level", "pp_dpm_mclk")];
    let level = |(id, file)| {
        let has_top = chip != Chip::BoostingCard || id == "amd.memory_level";
        clock_level(described(&counters, id), SysFile::existing(folder.join(file))?, has_top).into()
    };
    survey.gauges.extend(levels.into_iter().filter_map(level));
    survey.gauges.push(memory_traffic(Node::open(&context.root, gpu).ok(), &counters));
    survey.always.push("amd.bytes_moved".to_owned());
    Ok(survey)
}

/// The clocks of lines such as `1: 456Mhz *`, and whether each is starred as the current one.
fn levels(text: &str) -> impl Iterator<Item = (f64, bool)> {
    text.lines().filter_map(|line| {
        let (clock, rest) = line.split_once(':')?.1.split_once(['M', 'm'])?;
        Some((clock.trim().parse().ok()?, rest.contains('*')))
    })
}

fn clock_level(counter: Counter, mut file: SysFile, has_top: bool) -> Gauge {
    let top = file.text().ok().and_then(|text| levels(text).map(|(clock, _)| clock).reduce(f64::max));
    let max = top.filter(|top| has_top && *top > 0.0).map(Formula::Number);
    Gauge::single(Counter { max, ..counter }, move |_| {
        let starred = levels(file.text()?).find(|(_, is_starred)| *is_starred);
        starred.map(|(clock, _)| clock).ok_or(Missing::TOO_SOON)
    })
}

fn memory_traffic(node: Option<Node>, counters: &[Counter]) -> Gauge {
    const TOTALS: [(&str, Query); 3] = [
        ("amd.evictions", Query::Evictions),
        ("amd.bytes_moved", Query::BytesMoved),
        ("amd.cpu_faults", Query::Faults),
    ];
    let (mut totals, mut resets) = (TOTALS.map(|_| Total::default()), Total::default());
    Gauge::new(TOTALS.map(|(id, _)| described(counters, id)).into(), move |_, values| {
        let node = node.as_ref().ok_or(Missing(Reason::Unsupported, "The GPU's render node cannot be asked"))?;
        let read = |query| -> Value { Ok(node.total(query)? as f64) };
        for ((value, total), (_, query)) in values.iter_mut().zip(&mut totals).zip(TOTALS) {
            *value = total.growth(read(query));
        }
        match resets.growth(read(Query::VramLosses)) {
            Ok(1.0..) => Err(Missing(Reason::Lost, "The GPU was reset, and lost what its VRAM held")),
            _ => Ok(()),
        }
    })
}
