//! The CSV tables that Frameglass exports, by frame, sample or period.

use std::path::Path;

use super::known;
use super::log::Log;
use super::sheet::{Row, Sheet};
use crate::counter::formula::Measure;
use crate::counter::{Counter, Formula, Kind, Listing};
use crate::event::{Rows, Stream, Subject, TableId, TableSpec};
use crate::files::FileError;
use crate::session::Recording;
use crate::store::frame_columns;
use crate::time::Span;

/// Begins the name of an empty column that lists the counts which their ids do not show to be counts.
pub const COUNTS_PREFIX: &str = "counts:";
const MOST_COLUMNS: usize = 4096;
const ALIASES: [(&str, &str); 3] =
    [("frame_ms", frame_columns::TIME), ("cpu_ms", frame_columns::CPU), ("gpu_busy_ms", frame_columns::GPU_BUSY)];

pub fn find(path: &Path) -> Option<Sheet> {
    Sheet::open(path, |header| header.has(&["start_ns", "end_ns"]))
}

/// A counter's cells that are not empty.
struct Cells {
    counter: Counter,
    column: usize,
    is_estimate: bool,
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Cells {
    fn is_of_frames(&self) -> bool {
        self.counter.id.starts_with("frame.")
    }

    /// `rows` includes all of its own.
    fn spread_over(&self, rows: &[u32]) -> Vec<f64> {
        let mut own = self.rows.iter().zip(&self.values).peekable();
        rows.iter().map(|row| own.next_if(|(own, _)| *own == row).map_or(f64::NAN, |(_, value)| *value)).collect()
    }
}

/// The columns to read, and the formulas that can be worked out from them again.
fn counters(sheet: &Sheet) -> (Vec<Cells>, Vec<Counter>) {
    let names = &sheet.header.names;
    let listed: Vec<_> =
        names.iter().filter_map(|name| name.strip_prefix(COUNTS_PREFIX)).flat_map(str::split_whitespace).collect();
    let aliased = ALIASES.iter().filter_map(|(name, id)| Some((sheet.header.column(name)?, *id)));
    let named = names.iter().enumerate().filter(|(_, name)| name.contains('.') && !name.contains(':'));
    let ids: Vec<_> = aliased.chain(named.filter_map(|(column, name)| Some((column, known::id_of(name)?)))).collect();
    let note =
        |id: &str, kind| sheet.header.column(&format!("{id}:{kind}")).filter(|column| names[*column].contains(':'));
    let is_raw = |input: &&str| ids.iter().any(|(_, id)| id == input) && known::formula(input).is_none();

    let (mut all, mut formulas) = (Vec::<Cells>::new(), Vec::from_iter(known::formula("frame.fps")));
    for (index, &(column, id)) in ids.iter().enumerate() {
        if ids[..index].iter().any(|(_, earlier)| *earlier == id) || id == "frame.fps" {
            continue;
        }
        let is_fed = |counter: &Counter| matches!(&counter.kind, Kind::Formula(formula) if formula.inputs().iter().all(is_raw) && !is_rate(formula));
        if let Some(formula) = known::formula(id).filter(is_fed) {
            formulas.push(formula);
            continue;
        }
        let mut counter = known::column(id);
        if listed.contains(&id) {
            counter.kind = Kind::Count;
        }
        let is_estimate = note(id, "estimated").is_some();
        let cells = |counter, column| Cells { counter, column, is_estimate, rows: Vec::new(), values: Vec::new() };
        if let Some(column) = note(id, "max").filter(|_| !counter.is_share()) {
            let max = Counter {
                id: format!("{}.max", counter.id),
                role: None,
                max: None,
                listing: Listing::Internal,
                ..counter.clone()
            };
            counter.max = Some(Formula::value_of(&max.id));
            all.push(cells(max, column));
        }
        all.push(cells(counter, column));
    }
    (all, formulas)
}

/// A rate's mean by time is right as it is, and the time that a frame's share of the samples covered is not in the table.
fn is_rate(formula: &Formula) -> bool {
    match formula {
        Formula::Binary(_, left, right) => is_rate(left) || is_rate(right),
        other => matches!(other, Formula::Input(Measure::Seconds, _)),
    }
}

fn span_of(row: &Row<'_>, [start, end]: [usize; 2]) -> Result<Span, FileError> {
    let span = Span::new(row.integer(start)? as i64, row.integer(end)? as i64);
    span.checked().ok_or_else(|| row.wrong(end, "a time after the start"))
}

pub fn read(path: &Path, sheet: Sheet) -> Result<Recording, FileError> {
    if sheet.header.names.len() > MOST_COLUMNS {
        return Err(FileError::refused(path, format!("has more than the limit of {MOST_COLUMNS} columns")));
    }
    let (mut log, (mut all, formulas)) = (Log::new(path), counters(&sheet));
    let times = ["start_ns", "end_ns"].map(|name| sheet.header.column(name).unwrap_or_default());
    let (is_by_frame, sampled) = (sheet.header.has(&["frame_ms"]), sheet.header.has(&["sampled"]));
    let (mut spans, mut values) = (Vec::new(), vec![0.0; all.len()]);
    let end = sheet.rows(|row| {
        let span = span_of(row, times)?;
        for (cells, value) in all.iter().zip(&mut values) {
            *value = row.number(cells.column)?;
        }
        for (cells, value) in all.iter_mut().zip(&values).filter(|(_, value)| !value.is_nan()) {
            cells.rows.push(spans.len() as u32);
            cells.values.push(*value);
        }
        spans.push(span);
        Ok(())
    })?;
    log.ended(end);
    all.retain(|cells| !cells.rows.is_empty());

    // By period, a frame time is a mean and not the length of its row.
    let has_frames = is_by_frame
        || all.iter().filter(|cells| cells.counter.id == frame_columns::TIME).any(|cells| {
            let rows = cells.rows.iter().zip(&cells.values);
            2 * rows.filter(|(row, ms)| (spans[**row as usize].milliseconds() / **ms - 1.0).abs() < 1e-5).count()
                > cells.rows.len()
        });
    let mut add = |subject, mut group: Vec<Cells>, rows: Vec<u32>| {
        let spans: Vec<_> = rows.iter().map(|row| spans[*row as usize]).collect();
        if let Some(pair) = spans.windows(2).find(|pair| pair[1].start_ns < pair[0].end_ns) {
            return Err(FileError::refused(
                path,
                format!("has rows out of order at start_ns {}; sort it by that column", pair[1].start_ns),
            ));
        }
        for cells in group.iter_mut().filter(|cells| cells.counter.id == frame_columns::TIME) {
            super::log::blank_pauses(&mut cells.values);
        }
        let columns = group.iter().map(|cells| cells.spread_over(&rows)).collect();
        let takes_turns = group.iter().any(|cells| cells.is_estimate);
        let counters = group.into_iter().map(|cells| cells.counter).collect();
        let spec = TableSpec { takes_turns, ..TableSpec::new(TableId::unused(), subject, counters, &formulas) };
        log.add_table(spec, Rows { spans, columns });
        Ok(())
    };
    if has_frames {
        let group: Vec<_> = all.extract_if(.., |cells| cells.is_of_frames()).collect();
        let mut rows: Vec<_> = match is_by_frame {
            true => (0..spans.len() as u32).collect(),
            false => group.iter().flat_map(|cells| cells.rows.clone()).collect(),
        };
        rows.sort();
        rows.dedup();
        add(Subject::Stream(Stream { sampled, ..Stream::new(Log::new(path).name(), 0) }), group, rows)?;
    }
    // Counters that have values in the same rows were sampled together.
    while let Some((rows, is_estimate)) = all.first().map(|first| (first.rows.clone(), first.is_estimate)) {
        let group = all.extract_if(.., |cells| cells.rows == rows && cells.is_estimate == is_estimate).collect();
        add(Subject::Machine, group, rows)?;
    }
    log.finish()
}
