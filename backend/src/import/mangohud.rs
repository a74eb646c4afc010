//! MangoHud's logs, from 0.4.1 on. They do not say what unit they use or whether they hold every frame; the numbers do.

use std::path::Path;

use super::log::{Frames, Log, usual};
use super::sensors::{self, Readings};
use super::sheet::{Header, Sheet, key};
use crate::event::Stream;
use crate::files::FileError;
use crate::session::{Recording, details};

/// Ends the `driver` field of the logs that Frameglass exports.
pub const EXPORT_MARK: &str = "via Frameglass";

/// Version 0.4.1 names none of its columns.
const OLDEST_COLUMNS: [&str; 4] = ["fps", "cpu_load", "gpu_load", "elapsed"];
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

pub fn read(path: &Path, mut sheet: Sheet) -> Result<Recording, FileError> {
    let mut log = Log::new(path);
    let mut system = sheet.above.iter().skip_while(|cells| !is_system_names(cells)).nth(1).cloned();
    let is_oldest = is_system_names(&sheet.header.names);
    if is_oldest {
        sheet.header = Header::new(OLDEST_COLUMNS.map(str::to_owned).to_vec());
    }
    let [fps, time, elapsed] = ["fps", "frametime", "elapsed"].map(|name| sheet.header.column(name));
    let mut readings = Readings::new(&sheet.header, sensors::MANGOHUD);
    let (mut rates, mut times, mut stamps) = (Vec::new(), Vec::new(), Vec::<f64>::new());
    let end = sheet.rows(|row| {
        if is_oldest && system.is_none() {
            system = Some(row.texts());
            return Ok(());
        }
        let (rate, time, stamp) = (row.optional(fps)?, row.optional(time)?, row.optional(elapsed)?);
        if let Some(column) =
            elapsed.filter(|_| stamps.last().is_some_and(|last| stamp < *last || (stamp.is_nan() && !last.is_nan())))
        {
            return Err(row.wrong(column, "a later time than in the row before"));
        }
        readings.add(row, times.len())?;
        rates.push(rate);
        times.push(time);
        stamps.push(stamp);
        Ok(())
    })?;
    log.ended(end);
    system.into_iter().for_each(|values| add_facts(&mut log, &values));

    let stamps_per_ms = if time.is_some() { 1e6 } else { 1e3 };
    let first = stamps.iter().copied().find(|stamp| !stamp.is_nan()).unwrap_or_default();
    stamps.iter_mut().for_each(|stamp| *stamp = (*stamp - first) / stamps_per_ms);
    match usual(times.len(), |row| rates[row] * times[row]) {
        None if time.is_none() => times = rates.iter().map(|fps| 1000.0 / fps).collect(),
        None | Some(30.0..30e3) => {}
        Some(30e3..30e6) => times.iter_mut().for_each(|time| *time /= 1000.0),
        Some(_) => {
            return Err(FileError::refused(
                path,
                "has frame times that do not fit its fps; a spreadsheet may have changed them",
            ));
        }
    }
    let steps = usual(times.len().saturating_sub(1), |row| (stamps[row + 1] - stamps[row]) / times[row + 1]);
    let sampled = time.is_none() || steps.is_some_and(|frames| (frames - 1.0).abs() > STEP_SLACK);
    if time.is_none() {
        log.remarks
            .push("This version of MangoHud logs no frame times; they are worked out from its mean FPS".to_owned());
    }
    if elapsed.is_none() {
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
