//! The channels of any driver's hwmon folder (`Documentation/hwmon/sysfs-interface.rst`).
//!
//! Channel numbers have gaps and differ by driver, so the folder is listed and a channel is known by its label.

use std::path::{Path, PathBuf};

use crate::counter::{Counter, Formula, Listing};
use crate::files::entries;
use crate::gpu::Gpu;
use crate::sources::gauge::{Gauge, Missing, SysFile, Total, described, limit};
use crate::time::SECOND;

const MICRO: f64 = 1e6;
const LEAST_MILLIVOLTS: f64 = 100.0;

/// What drivers call a channel, and what players do.
const LABELS: [(&str, &str); 13] = [
    ("edge", "Edge"),
    ("junction", "Hotspot"),
    ("mem", "VRAM"),
    ("vram", "VRAM"),
    ("pkg", "Chip"),
    ("card", "Card"),
    ("sclk", "Shader"),
    ("mclk", "VRAM"),
    ("vddgfx", "Core"),
    ("vddnb", "SoC"),
    ("ppt", ""),
    ("slowppt", "Sustained"),
    ("fastppt", "Burst"),
];

pub fn gauges(gpu: &Gpu, device: &Path) -> Vec<Gauge> {
    let (templates, mut gauges) = (super::counters(), Vec::<Gauge>::new());
    let mut files: Vec<_> = entries(&device.join("hwmon")).flat_map(|folder| entries(&folder)).collect();
    // Power that the driver gives goes before power from an energy meter.
    files.sort_by_key(|path| (path.to_string_lossy().contains("/energy"), path.clone()));
    for channel in files.iter().filter_map(|path| Channel::of(path, &templates)) {
        for gauge in channel.gauges(gpu).unwrap_or_default() {
            if gauges.iter().all(|known| known.counters[0].id != gauge.counters[0].id) {
                gauges.push(gauge);
            }
        }
    }
    gauges
}

/// One file of a channel, named as in `temp2_input`.
struct Channel<'a> {
    path: &'a Path,
    kind: &'a str,
    number: u32,
    item: &'a str,
    label: Option<String>,
    templates: &'a [Counter],
}

impl<'a> Channel<'a> {
    fn of(path: &'a Path, templates: &'a [Counter]) -> Option<Self> {
        let (channel, item) = path.file_name()?.to_str()?.split_once('_')?;
        let (kind, number) = channel.split_at(channel.find(|character: char| character.is_ascii_digit())?);
        ["input", "average", "cap", "max"].contains(&item).then_some(())?;
        let mut label = SysFile::new(path.with_file_name(format!("{channel}_label")));
        let label = label
            .text()
            .ok()
            .map(|label| label.to_ascii_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_"));
        Some(Self { path, kind, number: number.parse().ok()?, item, label, templates })
    }

    fn sibling(&self, kind: &str, item: &str) -> PathBuf {
        self.path.with_file_name(format!("{kind}{}_{item}", self.number))
    }

    fn counter(&self, template: &str) -> Counter {
        let (template, number) = (described(self.templates, template), self.number);
        let id = match (template.id.split_once('_'), &self.label) {
            (Some((kind, item)), _) => format!("hwmon.{kind}{number}_{item}"),
            (None, Some(label)) => format!("hwmon.{}_{label}", template.id),
            (None, None) => format!("hwmon.{}{number}", template.id),
        };
        let name = match self.label.as_deref() {
            Some(label) => {
                let label = LABELS.iter().find(|(known, _)| *known == label).map_or(label, |(_, plain)| plain);
                format!("{label} {}", template.name)
            }
            None if number > 1 => format!("{} {number}", template.name),
            None => template.name.clone(),
        };
        let (first, rest) = name.trim_start().split_at(1);
        Counter { id, name: first.to_uppercase() + rest, ..template }
    }

    /// The limit of the power channel with the same number, which may change while a game runs.
    fn power_limit(&self) -> Option<Formula> {
        let item = ["max", "cap"].into_iter().find(|item| limit(self.sibling("power", item)).is_some())?;
        Some(Formula::value_of(&format!("hwmon.power{}_{item}", self.number)))
    }

    fn gauges(&self, gpu: &Gpu) -> Option<Vec<Gauge>> {
        let plain = |counter, per_unit| Gauge::of_file(counter, self.path.to_owned(), per_unit);
        let role = match (self.kind, self.label.as_deref()) {
            ("temp", None | Some("edge" | "pkg")) => Some("gpu.temp"),
            ("temp", Some("junction")) => Some("gpu.hotspot_temp"),
            ("temp", Some("mem" | "vram")) => Some("memory.temp"),
            ("freq", Some("sclk")) => Some("gpu.clock"),
            ("freq", Some("mclk")) => Some("memory.clock"),
            _ => None,
        };
        let role = role.map(str::to_owned);
        let gauge = match (self.kind, self.item) {
            ("temp", "input") => {
                let max = ["crit", "max"].into_iter().find_map(|item| limit(self.sibling("temp", item)));
                let max = max.map(|millidegrees| Formula::Number(millidegrees / 1000.0));
                plain(Counter { max, role, ..self.counter("temp") }, 1000.0)
            }
            ("fan", "input") => {
                let top = limit(self.sibling("fan", "max"));
                let speed = plain(Counter { max: top.map(Formula::Number), ..self.counter("fan") }, 1.0);
                let share = top.and_then(|top| plain(self.counter("fan_share"), top / 100.0));
                return Some(speed.into_iter().chain(share).collect());
            }
            ("freq", "input") => plain(Counter { role, ..self.counter("freq") }, MICRO),
            ("in", "input") => {
                // Some APUs have the file, but measure nothing.
                let is_idle = || limit(self.path.to_owned()).is_none_or(|millivolts| millivolts < LEAST_MILLIVOLTS);
                let listing = if gpu.is_integrated() && is_idle() { Listing::Expert } else { Listing::Featured };
                plain(Counter { listing, ..self.counter("in") }, 1.0)
            }
            ("curr", "input") => plain(self.counter("curr"), 1000.0),
            ("power", "average" | "input") => {
                plain(Counter { max: self.power_limit(), ..self.counter(&format!("power_{}", self.item)) }, MICRO)
            }
            ("power", "cap" | "max") => {
                limit(self.path.to_owned())?;
                plain(self.counter(&format!("power_{}", self.item)), MICRO).map(Gauge::setting)
            }
            ("energy", "input") => Some(self.energy_meter()),
            _ => None,
        };
        Some(vec![gauge?])
    }

    fn energy_meter(&self) -> Gauge {
        let counters = vec![Counter { max: self.power_limit(), ..self.counter("power") }, self.counter("energy")];
        let (mut file, mut total, mut last_ns) = (SysFile::new(self.path.to_owned()), Total::default(), 0);
        Gauge::new(counters, move |now_ns, values| {
            let seconds = (now_ns - std::mem::replace(&mut last_ns, now_ns)) as f64 / SECOND as f64;
            let microjoules = file.number();
            values[0] = match total.growth(microjoules) {
                // A card that is on uses some energy, so a meter that stands still measures nothing.
                _ if microjoules == Ok(0.0) => Err(Missing::NOT_PROVIDED),
                Ok(0.0) => Err(Missing::TOO_SOON),
                grown => grown.map(|grown| grown / MICRO / seconds),
            };
            values[1] = microjoules.map(|microjoules| microjoules / MICRO);
            Ok(())
        })
    }
}
