//! The text of a CSV export. Its cells are numbers, counter ids and our own words, none of which needs quoting.

use std::io::{self, Write};

use super::Column;
use super::cell::{Cell, Digits};
use crate::event::Gap;
use crate::time::Span;

const BUFFER_BYTES: usize = 1 << 18;

pub struct Lines<'a> {
    output: &'a mut dyn Write,
    buffer: Vec<u8>,
    columns: &'a [Column],
    cells: Vec<Cell>,
    has_gaps: bool,
    coming_gaps: &'a [Gap],
    current_gaps: Vec<&'a Gap>,
    rows: u64,
}

impl<'a> Lines<'a> {
    pub fn new(output: &'a mut dyn Write, leading: &[&str], columns: &'a [Column], gaps: &'a [Gap]) -> Self {
        let has_gaps = !gaps.is_empty();
        let mut lines = Self {
            output,
            buffer: Vec::new(),
            columns,
            cells: vec![Cell::MISSING; columns.len()],
            has_gaps,
            coming_gaps: gaps,
            current_gaps: Vec::new(),
            rows: 0,
        };
        let headers = leading.iter().copied().chain(columns.iter().map(|column| column.header.as_str()));
        headers.chain(has_gaps.then_some("missing")).for_each(|header| lines.text(header));
        lines.end_line();
        lines
    }

    pub fn text(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
        self.buffer.push(b',');
    }

    pub fn integer(&mut self, integer: i64) {
        self.text(itoa::Buffer::new().format(integer));
    }

    pub fn span(&mut self, span: Span) {
        self.integer(span.start_ns);
        self.integer(span.end_ns);
    }

    pub fn number(&mut self, number: f64, digits: Digits) {
        let mut cell = Cell::MISSING;
        cell.set(number, digits);
        cell.append_to(&mut self.buffer);
    }

    /// Adds the counters' cells and the reasons for any that are missing. Rows must come in order of their start.
    pub fn end_row(&mut self, span: Span, values: &[Option<Vec<f64>>], row: usize) -> io::Result<()> {
        let mut has_value = false;
        for ((column, values), cell) in self.columns.iter().zip(values).zip(&mut self.cells) {
            let value = values.as_ref().filter(|_| has_value || !column.is_note).map_or(f64::NAN, |values| values[row]);
            has_value = if column.is_note { has_value } else { !value.is_nan() };
            cell.set(value, column.digits);
            cell.append_to(&mut self.buffer);
        }
        if self.has_gaps {
            self.reasons(span);
        }
        self.end_line();
        self.rows += 1;
        if self.buffer.len() >= BUFFER_BYTES {
            self.output.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn reasons(&mut self, span: Span) {
        let (begun, coming) =
            self.coming_gaps.split_at(self.coming_gaps.partition_point(|gap| gap.span.start_ns < span.end_ns));
        self.coming_gaps = coming;
        self.current_gaps.extend(begun);
        self.current_gaps.retain(|gap| gap.span.end_ns > span.start_ns);
        let overlapping = self.current_gaps.iter().filter(|gap| gap.span.overlap_ns(span) > 0);
        let mut reasons: Vec<_> = overlapping.map(|gap| gap.reason.label()).collect();
        reasons.sort_unstable();
        reasons.dedup();
        self.text(&reasons.join(" + "));
    }

    fn end_line(&mut self) {
        self.buffer.pop();
        self.buffer.push(b'\n');
    }

    pub fn finish(self) -> io::Result<u64> {
        self.output.write_all(&self.buffer)?;
        self.output.flush().map(|()| self.rows)
    }
}
