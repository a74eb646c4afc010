//! The text of a CSV export. Its cells are numbers, counter ids and our own words, none of which needs quoting.

use std::io::{self, Write};

use super::Column;
use crate::event::Gap;
use crate::time::Span;

const BUFFER_BYTES: usize = 1 << 18;
/// From here on, seven digits no longer reach the decimal point.
const LARGE: f64 = 1e7;
const RESULT_DECIMALS: usize = 7;

#[derive(Clone, Copy)]
pub enum Digits {
    /// Counts keep every digit, so that they add up.
    All,
    /// The seven that a reading is stored with.
    OfReading,
    /// Seven decimals, for what a formula gives.
    OfResult,
}

pub struct Lines<'a> {
    output: &'a mut dyn Write,
    buffer: Vec<u8>,
    columns: &'a [Column],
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
        let whole = number as i64;
        match digits {
            _ if whole as f64 == number => self.integer(whole),
            _ if !number.is_finite() => self.buffer.push(b','),
            Digits::OfResult if (0.1..LARGE).contains(&number) => self.decimals(number),
            Digits::OfReading | Digits::OfResult if number.abs() < LARGE => match number as f32 {
                rounded if rounded.fract() == 0.0 => self.integer(rounded as i64),
                rounded => self.text(zmij::Buffer::new().format_finite(rounded)),
            },
            Digits::OfReading => self.number(number.round(), Digits::All),
            Digits::All | Digits::OfResult => self.text(zmij::Buffer::new().format_finite(number)),
        }
    }

    /// `number` is at least 0.1, so it has a digit for every decimal.
    fn decimals(&mut self, number: f64) {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format((number * 10f64.powi(RESULT_DECIMALS as i32) + 0.5) as u64);
        let (whole, decimals) = digits.split_at(digits.len() - RESULT_DECIMALS);
        self.buffer.extend_from_slice(if whole.is_empty() { b"0" } else { whole.as_bytes() });
        let decimals = decimals.trim_end_matches('0');
        self.buffer.extend((!decimals.is_empty()).then_some(b'.'));
        self.text(decimals);
    }

    /// Adds the counters' cells and the reasons for any that are missing. Rows must come in order of their start.
    pub fn end_row(&mut self, span: Span, values: &[Option<Vec<f64>>], row: usize) -> io::Result<()> {
        let mut has_value = false;
        for (column, values) in self.columns.iter().zip(values) {
            let value = values.as_ref().filter(|_| has_value || !column.is_note).map_or(f64::NAN, |values| values[row]);
            has_value = if column.is_note { has_value } else { !value.is_nan() };
            self.number(value, column.digits);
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
