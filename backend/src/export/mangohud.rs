//! A log in MangoHud's plain layout, which FlightlessSomething and CapFrameX read.

use std::io::{self, Write};

use super::cell::{Cell, Digits};
use super::text::Buffer;
use super::{Export, Progress};
use crate::import::mangohud::EXPORT_MARK;
use crate::import::sensors::MANGOHUD;
use crate::session::details;

/// FlightlessSomething's limit for one run.
pub const MOST_UPLOADED_ROWS: u64 = 500_000;
/// A sensor's first reading is looked for in this many parts of the range.
const SEARCHED_PARTS: i64 = 1000;

pub fn has_column_for(id: &str) -> bool {
    MANGOHUD.iter().any(|(_, known, _)| *known == id)
}

/// Nothing can be quoted, so this drops what would split a field or make a spreadsheet take it for a formula.
fn field(text: &str) -> String {
    let is_formula_start = |character: char| "=+-@".contains(character) || character.is_whitespace();
    text.replace([',', ';', '"'], "").trim_start_matches(is_formula_start).to_owned()
}

fn system_lines(export: &Export<'_>) -> String {
    let setup = &export.focus.store.setup;
    let fact = |name: &str| field(setup.details.get(name).map_or("", String::as_str));
    let gib = fact(details::RAM).split([' ', 'G']).next().and_then(|gib| gib.parse::<f64>().ok());
    let values = [
        fact(details::OS),
        fact(details::CPU),
        field(setup.gpu.as_ref().map_or("", |gpu| &gpu.name)),
        format!("{:.0}", gib.unwrap_or_default() * f64::from(1 << 20)),
        fact(details::KERNEL),
        format!("{} {EXPORT_MARK}", fact(details::DRIVER)).trim_start().to_owned(),
        fact(details::GOVERNOR),
    ];
    format!("os,cpu,gpu,ram,kernel,driver,cpuscheduler\n{}\nfps,frametime,", values.join(","))
}

/// An empty cell would shift its column in FlightlessSomething, so a sensor repeats its last reading, as in MangoHud.
pub fn write(export: &Export<'_>, output: &mut dyn Write, progress: &Progress) -> io::Result<u64> {
    let (mut buffer, range) = (Buffer::new(output, &system_lines(export)), export.range);
    let mut parts = export.focus.over(range.steps(range.start_ns, range.length_ns() / SEARCHED_PARTS + 1).collect());
    let mut sensors = Vec::new();
    for (name, id, factor) in MANGOHUD {
        let Some(index) = export.columns.iter().position(|column| column.header == *id) else { continue };
        if let Some(first) = parts.values(&export.columns[index].series).into_iter().find(|value| value.is_finite()) {
            buffer.cell(name);
            let mut cell = Cell::MISSING;
            cell.set(first / factor, Digits::OfReading);
            sensors.push((index, factor, cell));
        }
    }
    buffer.bytes.extend_from_slice(b"elapsed\n");
    let (mut rows, mut fps, mut time) = (0, Cell::MISSING, Cell::MISSING);
    export.rows(progress, &mut |row| {
        let Some(ms) = row.frame.and_then(|(frame, _)| frame.milliseconds()) else { return Ok(()) };
        fps.set(1000.0 / ms, Digits::OfReading).append_to(&mut buffer.bytes);
        time.set(ms, Digits::All).append_to(&mut buffer.bytes);
        for (index, factor, cell) in &mut sensors {
            if row.values[*index].is_finite() {
                cell.set(row.values[*index] / **factor, Digits::OfReading);
            }
            cell.append_to(&mut buffer.bytes);
        }
        buffer.cell(itoa::Buffer::new().format(row.span.end_ns - range.start_ns));
        rows += 1;
        buffer.end_row(b"\n")
    })?;
    buffer.finish().map(|()| rows)
}
