//! The sensors of other tools' logs.

use std::ops::Range;

use rayon::prelude::*;

use super::log::Column;
use super::placing::Placed;
use super::sheet::{Header, Row};
use crate::files::FileError;
use crate::time::Span;

const GIB: f64 = (1 << 30) as f64;

/// A column's name, the counter that it becomes, and the factor to that counter's unit.
pub type Sensor = (&'static str, &'static str, f64);

/// In the order of MangoHud's columns.
pub const MANGOHUD: &[Sensor] = &[
    ("cpu_load", "cpu.busy", 1.0),
    ("cpu_power", "log.cpu_power", 1.0),
    ("gpu_load", "gpu.busy", 1.0),
    ("cpu_temp", "log.cpu_temp", 1.0),
    ("gpu_temp", "gpu.temp", 1.0),
    ("gpu_core_clock", "gpu.clock", 1.0),
    ("gpu_mem_clock", "memory.clock", 1.0),
    ("gpu_vram_used", "gpu.vram_used", GIB),
    ("gpu_power", "gpu.power", 1.0),
    ("ram_used", "ram.used", GIB),
    ("swap_used", "ram.swap_used", GIB),
    ("process_rss", "game.memory", GIB),
    ("cpu_mhz", "log.cpu_clock", 1.0),
];

/// Where several name one counter, the first with values counts.
pub const FRAMEVIEW: &[Sensor] = &[
    ("GPU0Util(%)", "gpu.busy", 1.0),
    ("GPU0Clk(MHz)", "gpu.clock", 1.0),
    ("GPU0MemClk(MHz)", "memory.clock", 1.0),
    ("GPU0Temp(C)", "gpu.temp", 1.0),
    ("PCAT Power Total(W)", "gpu.power", 1.0),
    ("NV Pwr(W) (API)", "gpu.power", 1.0),
    ("AMDPwr(W) (API)", "gpu.power", 1.0),
    ("CPUUtil(%)", "cpu.busy", 1.0),
    ("CPUClk(MHz)", "log.cpu_clock", 1.0),
    ("CPU Package Temp(C)", "log.cpu_temp", 1.0),
    ("CPU Package Power(W)", "log.cpu_power", 1.0),
];

/// Each is named by its `Name` and its `Type`.
pub const CAPFRAMEX: &[Sensor] = &[
    ("GPU Core Load", "gpu.busy", 1.0),
    ("GPU Core Clock", "gpu.clock", 1.0),
    ("GPU Memory Clock", "memory.clock", 1.0),
    ("GPU Core Temperature", "gpu.temp", 1.0),
    ("GPU Power Power", "gpu.power", 1.0),
    ("GPU TBP Power", "gpu.power", 1.0),
    ("GPU Total Power", "gpu.power", 1.0),
    ("GPU Memory Dedicated Data", "gpu.vram_used", GIB),
    ("GPU Power Limit Factor", "gpu.power_limited", 100.0),
    ("GPU Thermal Limit Factor", "gpu.heat_limited", 100.0),
    ("CPU Total Load", "cpu.busy", 1.0),
    ("CPU Max Load", "cpu.busiest_core", 1.0),
    ("CPU Package Temperature", "log.cpu_temp", 1.0),
    ("CPU Package Power", "log.cpu_power", 1.0),
    ("CPU Max Clock Clock", "log.cpu_clock", 1.0),
    ("Used Memory Data", "ram.used", GIB),
    ("Used Memory Game Data", "game.memory", GIB),
    ("GPU TDP Power", "gpu.power", 1.0),
    ("CPU Max Clock", "log.cpu_clock", 1.0),
    ("RAM Used Data", "ram.used", GIB),
    ("RAM Game Used Data", "game.memory", GIB),
];

/// Sensors that are logged with every frame. They are read far less often, so rows that repeat become one sample.
#[derive(Clone)]
pub struct Readings {
    sensors: Vec<(usize, Sensor)>,
    /// From the first sensor's column to the last, and their text in the row before.
    columns: Range<usize>,
    text: String,
    current: Vec<f64>,
    /// The row that each sample begins with.
    first_rows: Vec<usize>,
    /// Of each sensor.
    values: Vec<Vec<f64>>,
}

impl Readings {
    pub fn new(header: &Header, sensors: &[Sensor]) -> Self {
        let sensors: Vec<_> = sensors.iter().filter_map(|sensor| Some((header.column(sensor.0)?, *sensor))).collect();
        let columns = || sensors.iter().map(|(column, _)| *column);
        let (columns, current) =
            (columns().min().unwrap_or(0)..columns().max().unwrap_or(0) + 1, vec![f64::NAN; sensors.len()]);
        Self {
            values: vec![Vec::new(); sensors.len()],
            sensors,
            columns,
            text: String::new(),
            current,
            first_rows: Vec::new(),
        }
    }

    /// Adds those of the rows that follow the first `rows`.
    pub fn append(&mut self, later: Self, rows: usize) {
        let is_same = |(last, next): (&f64, &Vec<f64>)| last.to_bits() == next[0].to_bits();
        let repeats = usize::from(!later.first_rows.is_empty() && self.current.iter().zip(&later.values).all(is_same));
        self.first_rows.extend(later.first_rows.iter().skip(repeats).map(|row| rows + row));
        self.values.par_iter_mut().zip(later.values).for_each(|(values, more)| values.extend(&more[repeats..]));
        self.current = later.current;
    }

    /// `number` counts the rows of the stream. A row that fails adds nothing.
    #[inline]
    pub fn add(&mut self, row: &Row<'_>, number: usize) -> Result<(), FileError> {
        let (text, mut is_new) = (row.raw_run(self.columns.clone()), self.first_rows.is_empty());
        if !is_new && text == self.text {
            return Ok(());
        }
        for ((column, _), current) in self.sensors.iter().zip(&mut self.current) {
            let value = row.number(*column)?;
            is_new |= std::mem::replace(current, value).to_bits() != value.to_bits();
        }
        text.clone_into(&mut self.text);
        if is_new {
            self.first_rows.push(number);
            self.values.iter_mut().zip(&self.current).for_each(|(values, value)| values.push(*value));
        }
        Ok(())
    }

    pub fn finish(self, rows: &Placed) -> (Vec<Span>, Vec<Column>) {
        let (mut end_ns, ends_ns) = (rows.whole.unwrap_or_default().start_ns, &rows.ends_ns);
        let (mut spans, mut kept) = (Vec::new(), Vec::new());
        let ends = self.first_rows.iter().skip(1).copied().chain([ends_ns.len()]).take(self.first_rows.len());
        for (sample, end) in ends.enumerate() {
            if ends_ns[end - 1] > end_ns {
                spans.push(Span::new(std::mem::replace(&mut end_ns, ends_ns[end - 1]), end_ns));
                kept.push(sample);
            }
        }
        let column = |((_, (_, id, factor)), mut values): ((usize, Sensor), Vec<f64>)| {
            kept.iter().enumerate().for_each(|(place, sample)| values[place] = values[*sample] * factor);
            values.truncate(kept.len());
            (id, values)
        };
        (spans, self.sensors.into_iter().zip(self.values).map(column).collect())
    }
}
