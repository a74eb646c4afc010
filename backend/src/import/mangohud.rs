//! MangoHud's logs, from 0.4.1 on. They do not say what unit they use or whether they hold every frame; the numbers do.

use std::path::Path;

use rayon::prelude::*;

use super::log::{Frames, Log, usual};
use super::sensors::{self, Readings};
use super::sheet::{End, Header, Sheet, key};
use crate::event::Stream;
use crate::files::FileError;
use crate::session::{Recording, details};

/// Ends the `driver` field of the logs that Frameglass exports.
pub const EXPORT_MARK: &str = "via Frameglass";

/// Version 0.4.1 names none of its columns.
const OLDEST_COLUMNS: [&str; 4] = ["fps", "cpu_load", "gpu_load", "elapsed"];
const ROWS_FOR_UNIT: usize = 1000;
/// In a log of every frame, the clock's usual step is within this share of the frame time.
const STEP_SLACK: f64 = 0.1;
/// These cannot be zero, which MangoHud writes for what it could not read.
const NEVER_ZERO: [&str; 5] = ["gpu.temp", "log.cpu_temp", "ram.used", "game.memory", "log.cpu_clock"];

pub fn find(path: &Path) -> Option<Sheet> {
    Sheet::open(path, |header| header.has(&["fps", "elapsed"]) || header.has(&["fps", "frametime", "cpu_load"]))
        .or_else(|| Sheet::open(path, |header| is_system_names(&header.names)))
}

pub fn is_our_export(sheet: &Sheet) -> bool {
    sheet.above.iter().flatten().any(|cell| cell.ends_with(EXPORT_MARK))
}

fn is_system_names(cells: &[String]) -> bool {
    cells.iter().map(|cell| key(cell)).take(4).eq(["os", "cpu", "gpu", "ram"])
}

#[inline]
fn goes_back(stamps: &[f64], next: f64) -> bool {
    stamps.last().is_some_and(|last| next < *last || (next.is_nan() && !last.is_nan()))
}

/// The rows of a log, or of a part of one.
struct Rows {
    /// Of 0.4.1, where they are the first row.
    system: Option<Vec<String>>,
    /// Of `fps` and `frametime`, which tells the latter's unit, in the first rows.
    products: Vec<f64>,
    times: Vec<f64>,
    stamps: Vec<f64>,
    readings: Readings,
    end: End,
}

impl Rows {
    fn read(mut sheet: Sheet) -> Result<Self, FileError> {
        let is_oldest = is_system_names(&sheet.header.names);
        if is_oldest {
            sheet.header = Header::new(OLDEST_COLUMNS.map(str::to_owned).to_vec());
        }
        let [fps, time, elapsed] = ["fps", "frametime", "elapsed"].map(|name| sheet.header.column(name));
        let (mut readings, mut system) = (Readings::new(&sheet.header, sensors::MANGOHUD), None);
        let (mut products, mut times, mut stamps) = (Vec::new(), Vec::new(), Vec::<f64>::new());
        let end = sheet.rows(|row| {
            if is_oldest && system.is_none() {
                system = Some(row.texts());
                return Ok(());
            }
            let frame_time = if time.is_some() { row.optional(time)? } else { 1000.0 / row.optional(fps)? };
            let stamp = row.optional(elapsed)?;
            if let Some(column) = elapsed.filter(|_| goes_back(&stamps, stamp)) {
                return Err(row.wrong(column, "a later time than in the row before"));
            }
            if products.len() < ROWS_FOR_UNIT {
                products.push(row.optional(fps)? * frame_time);
            }
            readings.add(row, times.len())?;
            times.push(frame_time);
            stamps.push(stamp);
            if let (Some(fps), Some(time), Some(elapsed), ROWS_FOR_UNIT) = (fps, time, elapsed, products.len()) {
                row.skim([fps, time, elapsed], |[_, frame_time, stamp]| {
                    (!goes_back(&stamps, stamp)).then(|| (times.push(frame_time), stamps.push(stamp))).is_some()
                });
            }
            Ok(())
        })?;
        Ok(Self { system, products, times, stamps, readings, end })
    }

    /// `None` if that fails, and then reading it in one part tells why.
    fn read_in_parts(sheet: Sheet) -> Option<Self> {
        let parts = sheet.into_parts(rayon::current_num_threads()).into_par_iter();
        let parts: Vec<_> = parts.map(|part| Self::read(part).ok()).collect::<Option<_>>()?;
        let mut parts = parts.into_iter();
        let mut all = parts.next()?;
        for mut part in parts {
            all.stamps.last().zip(part.stamps.first()).filter(|(last, next)| last.total_cmp(next).is_le())?;
            all.readings.append(part.readings, all.times.len());
            rayon::join(|| all.times.append(&mut part.times), || all.stamps.append(&mut part.stamps));
            all.end = part.end;
        }
        Some(all)
    }
}

pub fn read(path: &Path, sheet: Sheet) -> Result<Recording, FileError> {
    let (mut log, has_times) = (Log::new(path), sheet.header.has(&["frametime"]));
    let above = sheet.above.iter().skip_while(|cells| !is_system_names(cells)).nth(1).cloned();
    let in_parts = find(path).filter(|_| has_times).and_then(Rows::read_in_parts);
    let Rows { system, products, mut times, mut stamps, readings, end } =
        in_parts.map_or_else(|| Rows::read(sheet), Ok)?;
    log.ended(end);
    system.or(above).into_iter().for_each(|values| add_facts(&mut log, &values));

    let stamps_per_ms = if has_times { 1e6 } else { 1e3 };
    let first = stamps.iter().copied().find(|stamp| !stamp.is_nan()).unwrap_or_default();
    stamps.iter_mut().for_each(|stamp| *stamp = (*stamp - first) / stamps_per_ms);
    match usual(products.len(), |row| products[row]) {
        None | Some(30.0..30e3) => {}
        Some(30e3..30e6) => times.iter_mut().for_each(|time| *time /= 1000.0),
        Some(_) => {
            return Err(FileError::refused(
                path,
                "has frame times that do not fit its fps; a spreadsheet may have changed them",
            ));
        }
    }
    let sampled = !has_times || is_sampled(&times, &stamps);
    if !has_times {
        log.remarks
            .push("This version of MangoHud logs no frame times; they are worked out from its mean FPS".to_owned());
    }
    if stamps.iter().all(|stamp| stamp.is_nan()) {
        log.remarks.push("Without the column `elapsed` there is no telling whether every frame was logged".to_owned());
    }
    let stream = Stream { sampled, ..Stream::new(log.name(), 0) };
    let rows = log.add_frames(Frames { stream, times_ms: times, stamps_ms: stamps, columns: Vec::new() })?;
    let (spans, mut columns) = readings.finish(&rows);
    columns.retain(|(_, values)| values.iter().any(|value| *value > 0.0));
    let never_zero = columns.iter_mut().filter(|(id, _)| NEVER_ZERO.contains(id)).flat_map(|(_, values)| values);
    never_zero.filter(|value| **value == 0.0).for_each(|value| *value = f64::NAN);
    log.add_sensors(spans, columns);
    log.finish()
}

/// In a log of every frame, the clock steps by each frame's time.
fn is_sampled(times_ms: &[f64], stamps_ms: &[f64]) -> bool {
    let step = |row: usize| {
        stamps_ms.get(row).zip(stamps_ms.get(row.wrapping_sub(1))).map_or(f64::NAN, |(now, last)| now - last)
    };
    let usual = usual(times_ms.len(), |row| step(row) / times_ms[row]).zip(usual(times_ms.len(), step));
    let Some((frames_per_step, usual_step_ms)) = usual else { return false };
    // An interval as long as a usual frame shows only in that slow frames do not hold up the clock.
    let slow = (2..times_ms.len()).filter(|row| times_ms[*row] > 2.0 * usual_step_ms);
    let holds_up: Vec<_> = slow.map(|row| (row - 1..=row + 1).any(|near| step(near) > times_ms[row] / 2.0)).collect();
    (frames_per_step - 1.0).abs() > STEP_SLACK || 2 * holds_up.iter().filter(|holds| **holds).count() < holds_up.len()
}

/// Nothing is quoted, so a GPU's name runs up to the number that follows it.
fn add_facts(log: &mut Log<'_>, values: &[String]) {
    let ram = (3..values.len()).find(|index| values[*index].parse::<u64>().is_ok()).unwrap_or(3);
    let value = |index: usize| values.get(index).map_or("", |value| value.trim_end_matches(EXPORT_MARK));
    for (name, index) in [("os", 0), ("cpu", 1), ("kernel", ram + 1), ("driver", ram + 2), ("cpuscheduler", ram + 3)] {
        log.fact(name, value(index));
    }
    log.fact("gpu", &(2..ram).map(value).collect::<Vec<_>>().join(", "));
    value(ram).parse().into_iter().filter(|kib| *kib > 0).for_each(|kib| log.fact("System RAM", &details::ram(kib)));
}
