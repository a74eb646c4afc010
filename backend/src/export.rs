//! Writes a store as a CSV table. It works through the data a piece at a time, so memory stays flat.

use std::io::{self, Write};
use std::path::Path;

use crate::analysis::{Analyst, Verdict};
use crate::counter::{Formula, Series, UnknownCounter};
use crate::event::{Gap, TableId};
use crate::files::{self, FileError};
use crate::store::{Focus, Frame, Store};
use crate::time::Span;
use cell::Digits;
use lines::Lines;

mod by_sample;
mod cell;
mod lines;

/// Rows that are worked out at once.
const PIECE_ROWS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    Frame,
    Sample,
    /// Periods of this many nanoseconds.
    Period(i64),
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{0} (only the counters that were recorded can be exported)")]
    Counter(#[from] UnknownCounter),
    #[error("no counter that was recorded provides {0}")]
    RoleNotRecorded(String),
    #[error("there are no frames to export; export by sample instead")]
    NoFrames,
}

struct Column {
    header: String,
    series: Series,
    digits: Digits,
    /// It says more about the counter before it, and is empty wherever that is.
    is_note: bool,
}

impl Column {
    fn new(header: String, series: Series, digits: Digits, is_note: bool) -> Self {
        Self { header, series, digits, is_note }
    }
}

pub struct Export<'a> {
    focus: Focus<'a>,
    by: By,
    columns: Vec<Column>,
    /// In order of their start, and cut to the data.
    gaps: Vec<Gap>,
}

impl<'a> Export<'a> {
    /// With no `counters`, all are exported. With no `by`, it is by frame unless there are none.
    pub fn new(
        store: &'a Store,
        stream: Option<TableId>,
        by: Option<By>,
        counters: &[String],
    ) -> Result<Self, ExportError> {
        let (focus, catalogue) = (store.focus(stream), store.catalogue());
        let by = by.unwrap_or(if focus.stream.is_some() { By::Frame } else { By::Sample });
        if by == By::Frame && focus.stream.is_none() {
            return Err(ExportError::NoFrames);
        }
        let wanted = match counters {
            [] => catalogue.available().cloned().collect(),
            ids => ids
                .iter()
                .map(|id| catalogue.require(id).map(|counter| counter.into_owned()))
                .collect::<Result<Vec<_>, _>>()?,
        };
        let mut columns = Vec::<Column>::new();
        for counter in wanted {
            let id = &counter.id;
            let series = match catalogue.value(id) {
                Some(_) if columns.iter().any(|column| column.header == *id) => continue,
                Some(series) => series,
                None if counters.is_empty() => continue,
                None => return Err(ExportError::RoleNotRecorded(id.clone())),
            };
            let is_reading = focus.table_of(&series).is_some_and(|table| {
                series
                    .choices
                    .iter()
                    .any(|choice| matches!(choice, Formula::Input(_, id) if table.spec.column(id).is_some()))
            });
            let digits = match (counter.is_count(), is_reading) {
                (true, _) => Digits::All,
                (false, true) => Digits::OfReading,
                (false, false) => Digits::OfResult,
            };
            // A sample itself is never an estimate.
            let is_estimate = by != By::Sample && focus.is_estimate(&series);
            let mark = is_estimate.then(|| Series { choices: vec![Formula::Number(1.0)], ..series.clone() });
            columns.push(Column::new(id.clone(), series, digits, false));
            columns.extend(catalogue.max(id).map(|series| Column::new(format!("{id}:max"), series, digits, true)));
            columns.extend(mark.map(|series| Column::new(format!("{id}:estimated"), series, digits, true)));
        }
        let gaps = focus.gaps_in(columns.iter().map(|column| &column.series));
        Ok(Self { focus, by, columns, gaps })
    }

    /// Replaces the file in one step. Returns the number of rows.
    pub fn save(&self, path: &Path) -> Result<u64, FileError> {
        if crate::import::is_recording(path) {
            return Err(FileError::refused(path, "is a recording, and an export does not replace one"));
        }
        let mut rows = 0;
        files::replace(path, |file| self.write(file).map(|written| rows = written))?;
        Ok(rows)
    }

    /// Returns the number of rows.
    pub fn write(&self, output: &mut impl Write) -> io::Result<u64> {
        let leading: &[_] = match self.by {
            By::Frame => {
                &["frame", "start_ns", "end_ns", "frame_ms", "cpu_ms", "gpu_busy_ms", "limited_by", "gpu_limit"]
            }
            _ => &["start_ns", "end_ns"],
        };
        let mut lines = Lines::new(output, leading, &self.columns, &self.gaps);
        match self.by {
            By::Frame => self.write_frames(&mut lines)?,
            By::Sample => by_sample::write(self, &mut lines)?,
            By::Period(period_ns) => self.write_periods(period_ns, &mut lines)?,
        }
        lines.finish()
    }

    fn write_frames(&self, lines: &mut Lines<'_>) -> io::Result<()> {
        let blocks = self.focus.stream.map_or(&[][..], |stream| stream.blocks());
        let analyst = Analyst::new(self.focus);
        for piece in blocks.chunks(PIECE_ROWS / crate::store::block::BLOCK_ROWS) {
            let span = piece[0].span.union(piece[piece.len() - 1].span);
            let Some(mut binned) = self.focus.over_frames(span) else {
                continue;
            };
            let values: Vec<_> = self.columns.iter().map(|column| Some(binned.values(&column.series))).collect();
            for (row, (frame, verdict)) in binned.frames().iter().zip(analyst.verdicts(span)).enumerate() {
                write_frame(lines, frame, verdict);
                lines.end_row(frame.span, &values, row)?;
            }
        }
        Ok(())
    }

    fn write_periods(&self, period_ns: i64, lines: &mut Lines<'_>) -> io::Result<()> {
        let Some(whole) = self.focus.store.span() else { return Ok(()) };
        let mut periods =
            whole.steps(whole.start_ns, period_ns).filter_map(|period| period.clipped_to(whole)).peekable();
        while periods.peek().is_some() {
            let piece: Vec<Span> = periods.by_ref().take(PIECE_ROWS).collect();
            let mut binned = self.focus.over(piece.clone());
            let values: Vec<_> = self.columns.iter().map(|column| Some(binned.values(&column.series))).collect();
            for (row, period) in piece.into_iter().enumerate() {
                lines.span(period);
                lines.end_row(period, &values, row)?;
            }
        }
        Ok(())
    }
}

fn write_frame(lines: &mut Lines<'_>, frame: &Frame, verdict: Verdict) {
    lines.integer(frame.number as i64);
    lines.span(frame.span);
    lines.number(frame.milliseconds().unwrap_or(f64::NAN), Digits::All);
    [frame.cpu_ms, frame.gpu_busy_ms]
        .into_iter()
        .for_each(|ms| lines.number(ms.map_or(f64::NAN, f64::from), Digits::OfReading));
    lines.text(verdict.limit.id());
    lines.text(verdict.gpu_limit.map_or("", |limit| limit.id()));
}
