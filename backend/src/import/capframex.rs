//! CapFrameX's JSON: runs of PresentMon's columns as arrays, with sensors on a clock of their own.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use super::log::{Column, Frames, Log};
use super::placing::ORIGIN_NS;
use super::sheet::key;
use super::{presentmon, sensors};
use crate::event::{Stream, printable};
use crate::files::{self, FileError};
use crate::session::Recording;
use crate::time::{MILLISECOND, SECOND, Span};

const LARGEST_MIB: u64 = 256;
const MOST_RUNS: usize = 1000;
/// Runs are laid end to end, this far apart.
const BETWEEN_RUNS_MS: f64 = 1000.0;

pub fn is_capture(path: &Path) -> bool {
    let has_runs = |text: String| {
        text.to_ascii_lowercase().split("\"runs\"").skip(1).any(|rest| rest.trim_start().starts_with(':'))
    };
    super::sheet::first_piece(path).is_some_and(has_runs)
}

/// In any letter case.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(known, _)| known.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

fn text<'a>(object: &'a Value, name: &str) -> &'a str {
    field(object, name).as_str().unwrap_or_default().trim()
}

/// None for an array that is absent, null or empty.
fn numbers(path: &Path, name: &str, array: &Value) -> Result<Option<Vec<f64>>, FileError> {
    let number = |value: &Value| match value {
        Value::Null => Some(f64::NAN),
        Value::Bool(is_true) => Some(u8::from(*is_true).into()),
        Value::String(text) => {
            text.trim().parse().ok().map(|number: f64| if number.is_finite() { number } else { f64::NAN })
        }
        _ => value.as_f64(),
    };
    let checked = |(index, value): (usize, &Value)| {
        number(value).ok_or_else(|| FileError::refused(path, format!("has no number as value {} of {name}", index + 1)))
    };
    let values = array.as_array().filter(|values| !values.is_empty());
    values.map(|values| values.iter().enumerate().map(checked).collect()).transpose()
}

pub fn read(path: &Path) -> Result<Recording, FileError> {
    let json = files::read_text(path, File::open(path).map_err(FileError::io("open", path))?, LARGEST_MIB)?;
    let capture: Value = serde_json::from_str(&json).map_err(|error| {
        let fault = if error.is_eof() { "that is cut short" } else { "with broken JSON" };
        FileError::refused(path, format!("is a CapFrameX capture {fault}: {error}"))
    })?;
    let (mut log, info) = (Log::new(path), field(&capture, "Info"));
    info.as_object().into_iter().flatten().for_each(|(name, value)| log.fact(name, value.as_str().unwrap_or_default()));
    let created = text(info, "CreationDate").parse().ok().map(jiff::Timestamp::as_second);
    log.store.setup.recorded_at = created.or(log.store.setup.recorded_at);
    let name = [text(info, "ProcessName"), text(info, "GameName")].into_iter().find(|name| !name.is_empty());
    let name = name.map_or_else(|| log.name(), printable);

    let runs = field(&capture, "Runs").as_array().map_or(&[][..], Vec::as_slice);
    if runs.len() > MOST_RUNS {
        return Err(FileError::refused(path, format!("has more than the limit of {MOST_RUNS} runs")));
    }
    for (index, run) in runs.iter().enumerate() {
        let start_ms = log
            .store
            .span()
            .map_or(0.0, |span| (span.end_ns - ORIGIN_NS) as f64 / MILLISECOND as f64 + BETWEEN_RUNS_MS);
        let stream = Stream { part: format!("run{index}"), ..Stream::new(&name, 0) };
        let rows = log.add_frames(frames(path, stream, field(run, "CaptureData"), start_ms)?)?;
        if let Some(run_span) = rows.whole {
            add_sensors(&mut log, field(run, "SensorData2"), run_span)?;
        }
    }
    log.finish()
}

fn frames(path: &Path, stream: Stream, data: &Value, start_ms: f64) -> Result<Frames, FileError> {
    let array = |name: &str| numbers(path, name, field(data, name));
    let times_ms = array(presentmon::BETWEEN_PRESENTS)?.unwrap_or_default();
    let parallel = |name: &str| match array(name)? {
        Some(values) if values.len() != times_ms.len() => Err(FileError::refused(
            path,
            format!("has {} values of {name} for {} frames", values.len(), times_ms.len()),
        )),
        values => Ok(values),
    };
    let stamps_ms = match parallel("TimeInSeconds")? {
        Some(seconds) => seconds.iter().map(|stamp| start_ms + 1000.0 * (stamp - seconds[0])).collect(),
        None => vec![start_ms; times_ms.len()],
    };
    let mut columns = Vec::new();
    for (id, names) in presentmon::COLUMNS {
        let values = names.iter().find_map(|name| parallel(name).transpose()).transpose()?;
        columns.extend(values.map(|values| (id, values)));
    }
    presentmon::translate(&mut columns, true);
    Ok(Frames { stream, times_ms, stamps_ms, columns })
}

/// A reading covers the time since the one before.
fn add_sensors(log: &mut Log<'_>, logged: &Value, run: Span) -> Result<(), FileError> {
    let values = |name: &str, sensor: &Value| numbers(log.path, name, field(sensor, "Values"));
    let seconds = values("MeasureTime", field(logged, "MeasureTime"))?.unwrap_or_default();
    let (mut spans, mut kept) = (Vec::<Span>::new(), Vec::new());
    for (index, seconds) in seconds.iter().enumerate() {
        let start_ns = spans.last().map_or(run.start_ns, |last| last.end_ns);
        let end_ns = run.start_ns.saturating_add((seconds * SECOND as f64) as i64).min(run.end_ns);
        if start_ns < end_ns {
            spans.push(Span::new(start_ns, end_ns));
            kept.push(index);
        }
    }
    let mut columns = Vec::<Column>::new();
    for (name, id, factor) in sensors::CAPFRAMEX {
        let is_it = |sensor: &&Value| key(text(sensor, "Name")) + &key(text(sensor, "Type")) == key(name);
        let Some(sensor) = logged.as_object().into_iter().flat_map(|all| all.values()).find(is_it) else { continue };
        let all = values(name, sensor)?.unwrap_or_default();
        columns.push((id, kept.iter().map(|index| all.get(*index).map_or(f64::NAN, |value| value * factor)).collect()));
    }
    log.add_sensors(spans, columns);
    Ok(())
}
