//! The rows of an export, which every format writes in its own way.

use std::io;

use super::cell::Digits;
use super::{By, Export, Progress, by_sample};
use crate::analysis::{Analyst, Verdict};
use crate::event::Gap;
use crate::store::Frame;
use crate::store::block::BLOCK_ROWS;
use crate::time::Span;

/// Rows that are worked out at once.
const PIECE_ROWS: usize = 4096;

pub struct Row<'a> {
    pub span: Span,
    pub frame: Option<(&'a Frame, Verdict)>,
    /// One for each of the export's columns, NaN where it is missing.
    pub values: &'a [f64],
    /// The reasons for the gaps that touch it.
    pub missing: &'a str,
}

/// A cell of a table.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integer(i64),
    Number(f64, Digits),
    /// Our own words, none of which needs quoting. Empty where there is none.
    Text(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer,
    Number,
    Text,
}

pub type Take<'a> = &'a mut dyn FnMut(&Row<'_>) -> io::Result<()>;

/// Completes rows and hands them on. They must come in order of their start.
pub struct Outlet<'a> {
    export: &'a Export<'a>,
    progress: &'a Progress,
    take: Take<'a>,
    values: Vec<f64>,
    coming_gaps: &'a [Gap],
    current_gaps: Vec<&'a Gap>,
    count: u64,
}

impl Outlet<'_> {
    pub fn push(
        &mut self,
        span: Span,
        frame: Option<(&Frame, Verdict)>,
        (columns, row): (&[Option<Vec<f64>>], usize),
    ) -> io::Result<()> {
        if self.count.is_multiple_of(BLOCK_ROWS as u64) {
            self.progress.reach(span.start_ns, self.export.range)?;
        }
        let mut has_value = false;
        for ((column, values), value) in self.export.columns.iter().zip(columns).zip(&mut self.values) {
            *value = values.as_ref().filter(|_| has_value || !column.is_note()).map_or(f64::NAN, |values| values[row]);
            has_value = if column.is_note() { has_value } else { !value.is_nan() };
        }
        let missing = if self.export.gaps.is_empty() { String::new() } else { self.reasons(span) };
        self.count += 1;
        (self.take)(&Row { span, frame, values: &self.values, missing: &missing })
    }

    fn reasons(&mut self, span: Span) -> String {
        let (begun, coming) =
            self.coming_gaps.split_at(self.coming_gaps.partition_point(|gap| gap.span.start_ns < span.end_ns));
        self.coming_gaps = coming;
        self.current_gaps.extend(begun);
        self.current_gaps.retain(|gap| gap.span.end_ns > span.start_ns);
        let overlapping = self.current_gaps.iter().filter(|gap| gap.span.overlap_ns(span) > 0);
        let mut reasons: Vec<_> = overlapping.map(|gap| gap.reason.label()).collect();
        reasons.sort_unstable();
        reasons.dedup();
        reasons.join(" + ")
    }
}

impl Export<'_> {
    /// The columns of a table, in the order of `cells`.
    pub(super) fn headers(&self) -> Vec<(&str, Type)> {
        let times = [("start_ns", Type::Integer), ("end_ns", Type::Integer)];
        let mut headers = times.to_vec();
        if self.by == By::Frame {
            headers.insert(0, ("frame", Type::Integer));
            headers.extend(["frame_ms", "cpu_ms", "gpu_busy_ms"].map(|name| (name, Type::Number)));
            headers.extend(["limited_by", "gpu_limit"].map(|name| (name, Type::Text)));
        }
        headers.extend(self.columns.iter().map(|column| (column.header.as_str(), Type::Number)));
        headers.extend(self.is_sampled.then_some(("sampled", Type::Integer)));
        headers.extend((!self.gaps.is_empty()).then_some(("missing", Type::Text)));
        headers
    }

    #[inline]
    pub(super) fn cells(&self, row: &Row<'_>, mut cell: impl FnMut(Value<'_>)) {
        if let Some((frame, _)) = row.frame {
            cell(Value::Integer(frame.number as i64));
        }
        cell(Value::Integer(row.span.start_ns));
        cell(Value::Integer(row.span.end_ns));
        if let Some((frame, verdict)) = row.frame {
            cell(Value::Number(frame.milliseconds().unwrap_or(f64::NAN), Digits::All));
            for ms in [frame.cpu_ms, frame.gpu_busy_ms] {
                cell(Value::Number(ms.map_or(f64::NAN, f64::from), Digits::OfReading));
            }
            cell(Value::Text(verdict.limit.id()));
            cell(Value::Text(verdict.gpu_limit.map_or("", |limit| limit.id())));
        }
        for (column, value) in self.columns.iter().zip(row.values) {
            cell(Value::Number(*value, column.digits));
        }
        if self.is_sampled {
            cell(Value::Integer(1));
        }
        if !self.gaps.is_empty() {
            cell(Value::Text(row.missing));
        }
    }

    /// Returns their number.
    pub(super) fn rows(&self, progress: &Progress, take: Take<'_>) -> io::Result<u64> {
        let mut outlet = Outlet {
            export: self,
            progress,
            take,
            values: vec![f64::NAN; self.columns.len()],
            coming_gaps: &self.gaps,
            current_gaps: Vec::new(),
            count: 0,
        };
        match self.by {
            By::Frame => self.frame_rows(&mut outlet)?,
            By::Sample => by_sample::rows(self, &mut outlet)?,
            By::Period(period_ns) => self.period_rows(period_ns, &mut outlet)?,
        }
        Ok(outlet.count)
    }

    /// The range in parts of some thousand frames.
    pub(super) fn pieces_of_frames(&self) -> impl Iterator<Item = Span> {
        self.focus.stream.into_iter().flat_map(move |stream| stream.pieces(self.range, PIECE_ROWS / BLOCK_ROWS))
    }

    fn frame_rows(&self, outlet: &mut Outlet<'_>) -> io::Result<()> {
        let analyst = Analyst::new(self.focus);
        for span in self.pieces_of_frames() {
            let Some(mut binned) = self.focus.over_frames(span) else { continue };
            let values: Vec<_> = self.columns.iter().map(|column| Some(binned.values(&column.series))).collect();
            let frames = binned.frames().iter().zip(analyst.verdicts(span)).enumerate();
            for (row, (frame, verdict)) in frames.filter(|(_, (frame, _))| frame.span.ends_in(self.range)) {
                outlet.push(frame.span, Some((frame, verdict)), (&values, row))?;
            }
        }
        Ok(())
    }

    fn period_rows(&self, period_ns: i64, outlet: &mut Outlet<'_>) -> io::Result<()> {
        let range = self.range;
        let mut periods =
            range.steps(range.start_ns, period_ns).filter_map(|period| period.clipped_to(range)).peekable();
        while periods.peek().is_some() {
            let piece: Vec<Span> = periods.by_ref().take(PIECE_ROWS).collect();
            let mut binned = self.focus.over(piece.clone());
            let values: Vec<_> = self.columns.iter().map(|column| Some(binned.values(&column.series))).collect();
            for (row, period) in piece.into_iter().enumerate() {
                outlet.push(period, None, (&values, row))?;
            }
        }
        Ok(())
    }
}
