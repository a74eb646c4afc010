//! Clocks, sleep time and throttling of i915 and xe, which keep the same things under different names.

use std::path::{Path, PathBuf};

use super::throttle::{self, Limit};
use crate::counter::{Counter, Formula, Listing};
use crate::gpu::Gpu;
use crate::sources::gauge::{Gauge, SysFile, Total, described, limit};

const REASONS: [(&str, Limit); 8] = [
    ("pl1", Limit::Power),
    ("pl2", Limit::Power),
    ("pl4", Limit::Power),
    ("vr_tdc", Limit::Current),
    ("thermal", Limit::Heat),
    ("prochot", Limit::Heat),
    ("ratl", Limit::Heat),
    ("vr_thermalert", Limit::Heat),
];

/// A GT's files. In `clock` and `reason`, a star stands for the name of one.
struct Gt {
    folder: PathBuf,
    clock: &'static str,
    top_clock: &'static str,
    sleep_time: &'static str,
    status: &'static str,
    reason: &'static str,
}

pub fn gauges(gpu: &Gpu, device: &Path) -> Vec<Gauge> {
    let card = gpu.node_folder("card").unwrap_or_else(|| device.to_owned());
    let i915 = |folder, clock, sleep_time| Gt {
        folder,
        clock,
        top_clock: "RP0",
        sleep_time,
        status: "throttle_reason_status",
        reason: "throttle_reason_*",
    };
    let gt = |number: usize| match gpu.driver.as_str() {
        "xe" => Gt {
            folder: device.join(format!("tile0/gt{number}")),
            clock: "freq0/*_freq",
            top_clock: "rp0",
            sleep_time: "gtidle/idle_residency_ms",
            status: "freq0/throttle/status",
            reason: "freq0/throttle/reason_*",
        },
        _ if number == 0 && !card.join("gt").exists() => i915(card.clone(), "gt_*_freq_mhz", "power/rc6_residency_ms"),
        _ => i915(card.join(format!("gt/gt{number}")), "rps_*_freq_mhz", "rc6_residency_ms"),
    };
    let gts = (0..).map(|number| (number, gt(number))).take_while(|(_, gt)| gt.folder.exists());
    gts.flat_map(|(number, gt)| gt.gauges(number)).flatten().collect()
}

impl Gt {
    fn file(&self, pattern: &str, name: &str) -> PathBuf {
        self.folder.join(pattern.replace('*', name))
    }

    fn gauges(&self, number: usize) -> [Option<Gauge>; 4] {
        let templates = super::counters();
        let of_this_gt = |counter: Counter| {
            let id = format!("intel.gt{number}_{}", counter.id.replace('.', "_"));
            match number {
                0 => Counter { id, ..counter },
                _ => Counter {
                    id,
                    name: format!("{} (GT {number})", counter.name),
                    role: None,
                    listing: Listing::Expert,
                    ..counter
                },
            }
        };
        let counter = |template| of_this_gt(described(&templates, template));
        let max = limit(self.file(self.clock, self.top_clock)).map(Formula::Number);
        let clock = |template, name| {
            Gauge::of_file(Counter { max: max.clone(), ..counter(template) }, self.file(self.clock, name), 1.0)
        };
        let sleep_time = SysFile::existing(self.folder.join(self.sleep_time)).map(|mut file| {
            let mut total = Total::default();
            Gauge::single(counter("sleep_time"), move |_| total.growth(file.number()))
        });
        let limits = throttle::counters().into_iter().map(|limit| if number == 0 { limit } else { of_this_gt(limit) });
        [clock("clock", "act"), clock("requested_clock", "cur"), sleep_time, self.throttling(limits.collect())]
    }

    fn throttling(&self, counters: Vec<Counter>) -> Option<Gauge> {
        let mut status = SysFile::existing(self.folder.join(self.status))?;
        let reason = |(name, limit)| Some((SysFile::existing(self.file(self.reason, name))?, limit));
        let mut reasons: Vec<_> = REASONS.into_iter().filter_map(reason).collect();
        Some(Gauge::new(counters, move |_, values| {
            let mut limits = Vec::new();
            if status.number()? != 0.0 {
                for (file, limit) in &mut reasons {
                    limits.extend((file.number()? != 0.0).then_some(*limit));
                }
                limits.extend(limits.is_empty().then_some(Limit::Other));
            }
            values.copy_from_slice(&throttle::values(limits));
            Ok(())
        }))
    }
}
