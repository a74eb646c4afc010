//! PresentMon's three headers, and the tables of OCAT, FrameView and CapFrameX, which extend the first.

use std::collections::HashMap;
use std::path::Path;

use super::log::{Column, Frames, Log, usual};
use super::sensors::{self, Readings};
use super::sheet::{Header, Row, Sheet, key};
use crate::event::{Stream, printable};
use crate::files::FileError;
use crate::session::Recording;
use crate::store::frame_columns::{GPU_BUSY, PRESENT_MODE, PRESENT_WAIT};

const MOST_STREAMS: usize = 1000;

pub const BETWEEN_PRESENTS: &str = "MsBetweenPresents";
/// Their unit is worked out from the frame times, since that of the QPC ones is not in the file.
const PRESENT_STAMPS: [&str; 4] = ["TimeInSeconds", "TimeInMs", "TimeInQPC", "QPCTime"];
const START_STAMPS: [&str; 3] = ["CPUStartTime", "CPUStartQPC", "CPUStartQPCTime"];

const DROPPED: &str = "frame.dropped";
const UNTIL_DISPLAYED: &str = "frame.until_displayed";

/// The counters of a frame, each with the names that it has had. CPUBusy is not CPU time: it includes waiting.
pub const COLUMNS: [(&str, &[&str]); 7] = [
    (GPU_BUSY, &["MsGPUBusy", "GPUBusy", "MsGPUActive", "GpuActive"]),
    (PRESENT_WAIT, &["MsInPresentAPI", "CPUWait"]),
    (PRESENT_MODE, &["SyncInterval"]),
    (UNTIL_DISPLAYED, &["MsUntilDisplayed"]),
    (DROPPED, &["Dropped"]),
    ("frame.until_present", &["MsCPUBusy", "CPUBusy", "CpuActive"]),
    ("frame.pc_latency", &["MsPCLatency", "PcLatency"]),
];

pub fn find(path: &Path) -> Option<Sheet> {
    Sheet::open(path, |header| header.has(&[BETWEEN_PRESENTS]) || header.has(&["FrameTime", "CPUBusy", "CPUWait"]))
}

/// Where a table has what.
struct Layout {
    program: Option<usize>,
    pid: Option<usize>,
    swap_chain: Option<usize>,
    time: Option<usize>,
    stamp: Option<usize>,
    /// Frames run from one present to the next, and otherwise from one start to the next.
    is_between_presents: bool,
    values: Vec<(&'static str, usize)>,
    /// Without a column `Dropped`, one that has no value for such a frame.
    displayed: Option<usize>,
    frame_type: Option<usize>,
}

impl Layout {
    fn new(header: &Header) -> Self {
        let first = |names: &[&str]| names.iter().find_map(|name| header.column(name));
        let is_between_presents = header.has(&[BETWEEN_PRESENTS]);
        Self {
            program: header.column("Application"),
            pid: header.column("ProcessID"),
            swap_chain: header.column("SwapChainAddress"),
            time: first(&[BETWEEN_PRESENTS, "FrameTime"]),
            stamp: first(if is_between_presents { &PRESENT_STAMPS } else { &START_STAMPS }),
            is_between_presents,
            values: COLUMNS.iter().filter_map(|(id, names)| Some((*id, first(names)?))).collect(),
            displayed: first(&["DisplayedTime", "MsUntilDisplayed"])
                .filter(|_| !header.has(&["Dropped"]) && first(&["CPUBusy", "MsCPUBusy"]).is_some()),
            frame_type: header.column("FrameType"),
        }
    }

    /// Of the values that `read` gives.
    fn ids(&self) -> impl Iterator<Item = &'static str> {
        let flags = [self.displayed.map(|_| DROPPED), self.frame_type.map(|_| "frame.generated")];
        self.values.iter().map(|(id, _)| *id).chain(flags.into_iter().flatten())
    }

    fn read(&self, row: &Row<'_>, values: &mut Vec<f64>) -> Result<(), FileError> {
        values.clear();
        for (_, column) in &self.values {
            values.push(row.number(*column)?);
        }
        if let Some(column) = self.displayed {
            values.push(u8::from(row.number(column)?.is_nan()).into());
        }
        if let Some(kind) = self.frame_type.map(|column| row.raw(column).trim()) {
            let is_rendered = ["Application", "Repeated", "NA", ""].iter().any(|name| kind.eq_ignore_ascii_case(name));
            values.push(u8::from(!is_rendered).into());
        }
        Ok(())
    }

    fn stream(&self, row: &Row<'_>, log: &Log<'_>) -> Result<Stream, FileError> {
        let text = |column: Option<usize>| printable(&column.map(|column| row.text(column)).unwrap_or_default());
        let name = Some(text(self.program)).filter(|name| !name.is_empty()).unwrap_or_else(|| log.name());
        let address = text(self.swap_chain).to_lowercase();
        let number = address.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let part = number.map_or(address, |number| format!("{number:#x}"));
        Ok(Stream { part, ..Stream::new(name, row.optional(self.pid)? as u32) })
    }
}

struct Group {
    frames: Frames,
    readings: Readings,
}

pub fn read(path: &Path, sheet: Sheet) -> Result<Recording, FileError> {
    let (mut log, layout, names) = (Log::new(path), Layout::new(&sheet.header), sheet.header.names.clone());
    for line in sheet.above.iter().map(|cells| cells.join(", ")) {
        let pair = line.trim_end_matches([',', ' ']).strip_prefix("//").and_then(|line| line.split_once('='));
        pair.inspect(|(name, value)| log.fact(name, value));
    }
    let no_readings = Readings::new(&sheet.header, sensors::FRAMEVIEW);
    let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::<String, usize>::new());
    let (mut identity, mut values) = (String::new(), Vec::new());
    let end = sheet.rows(|row| {
        let (time, stamp) = (row.optional(layout.time)?, row.optional(layout.stamp)?);
        layout.read(row, &mut values)?;
        identity.clear();
        let parts = [layout.program, layout.pid, layout.swap_chain].into_iter().flatten();
        identity.extend(parts.flat_map(|column| [row.raw(column), "\n"]));
        let place = match places.get(&identity) {
            Some(place) => *place,
            None if places.len() == MOST_STREAMS => {
                return Err(row.refused(format!("more than the limit of {MOST_STREAMS} swap chains")));
            }
            None => {
                let stream = layout.stream(row, &log)?;
                if stream.part.is_empty() && groups.first().is_some_and(|first| !first.frames.stream.part.is_empty()) {
                    return Err(row.refused("no swap chain; if it is a row of totals, remove it"));
                }
                if !stream.is_desktop() {
                    names.iter().zip(row.texts()).for_each(|(name, value)| log.fact(name, &value));
                }
                let is_same = |other: &Stream| {
                    (key(&other.name), other.pid, &other.part) == (key(&stream.name), stream.pid, &stream.part)
                };
                let place = groups.iter().position(|group| is_same(&group.frames.stream)).unwrap_or(groups.len());
                if place == groups.len() {
                    let columns = layout.ids().map(|id| (id, Vec::new())).collect();
                    groups.push(Group {
                        frames: Frames { stream, columns, ..Frames::default() },
                        readings: no_readings.clone(),
                    });
                }
                *places.entry(identity.clone()).or_insert(place)
            }
        };
        let Group { frames, readings } = &mut groups[place];
        readings.add(row, frames.times_ms.len())?;
        frames.times_ms.push(time);
        frames.stamps_ms.push(stamp);
        frames.columns.iter_mut().zip(&values).for_each(|((_, column), value)| column.push(*value));
        Ok(())
    })?;
    log.ended(end);

    groups.sort_by_key(|group| std::cmp::Reverse(group.frames.times_ms.len()));
    set_clock(&mut groups, layout.is_between_presents);
    for (index, Group { mut frames, readings }) in groups.into_iter().enumerate() {
        translate(&mut frames.columns, layout.is_between_presents);
        let rows = log.add_frames(frames)?;
        // Every stream's rows repeat the same sensors.
        if index == 0 {
            let (spans, columns) = readings.finish(&rows);
            log.add_sensors(spans, columns);
        }
    }
    log.finish()
}

/// Turns the stamps into the ends of the frames, in milliseconds since the first. The longest stream comes first.
fn set_clock(groups: &mut [Group], is_between_presents: bool) {
    let ticks_per_ms = groups.first().and_then(|Group { frames, .. }| {
        let (times, stamps) =
            (&frames.times_ms[usize::from(is_between_presents).min(frames.times_ms.len())..], &frames.stamps_ms);
        usual(stamps.len().saturating_sub(1), |row| (stamps[row + 1] - stamps[row]) / times[row])
    });
    // Both are rounded in the file, and the usual clocks tick in powers of ten.
    let round = |ticks: f64| Some(10f64.powf(ticks.log10().round())).filter(|round| (ticks / round - 1.0).abs() < 0.1);
    let ticks_per_ms = ticks_per_ms.map_or(f64::NAN, |ticks| round(ticks).unwrap_or(ticks));
    let first = groups.iter().flat_map(|group| &group.frames.stamps_ms).copied().fold(f64::NAN, f64::min);
    for Group { frames, .. } in groups {
        for (stamp, time_ms) in frames.stamps_ms.iter_mut().zip(&frames.times_ms) {
            *stamp = (*stamp - first) / ticks_per_ms + if is_between_presents { 0.0 } else { *time_ms };
        }
    }
}

/// Gives the columns the meaning that their counters have.
pub fn translate(columns: &mut [Column], is_between_presents: bool) {
    for (id, values) in columns {
        match *id {
            // A frame holds the present call that began it.
            PRESENT_WAIT if is_between_presents => {
                values.insert(0, f64::NAN);
                values.pop();
            }
            PRESENT_MODE => values.iter_mut().for_each(|interval| {
                *interval = match *interval {
                    0.0 => 0.0,
                    1.0.. => 2.0,
                    _ => f64::NAN,
                }
            }),
            // The first header has zero for a frame that was not displayed.
            UNTIL_DISPLAYED => values.iter_mut().filter(|ms| **ms == 0.0).for_each(|ms| *ms = f64::NAN),
            DROPPED | "frame.generated" => {}
            // A column of zeros was not measured.
            _ if values.iter().all(|value| value.is_nan() || *value == 0.0) => values.fill(f64::NAN),
            _ => {}
        }
    }
}
