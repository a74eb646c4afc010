//! CSV and JSON. Their cells are numbers, counter ids and our own words, none of which needs quoting.

use std::io::{self, Write};

use super::cell::Cell;
use super::rows::Value;
use super::{Export, Progress};
use crate::import::{known, own_table};

const BUFFER_BYTES: usize = 1 << 18;

/// Gathers text, to write it in large pieces.
pub struct Buffer<'a> {
    pub bytes: Vec<u8>,
    output: &'a mut dyn Write,
}

impl<'a> Buffer<'a> {
    pub fn new(output: &'a mut dyn Write, start: &str) -> Self {
        Self { bytes: start.into(), output }
    }

    /// With a comma after it, like a `Cell`.
    #[inline]
    pub fn cell(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
        self.bytes.push(b',');
    }

    /// Puts `end` in the place of the last comma.
    #[inline]
    pub fn end_row(&mut self, end: &[u8]) -> io::Result<()> {
        self.bytes.pop();
        self.bytes.extend_from_slice(end);
        self.write_if_full()
    }

    #[inline]
    pub fn write_if_full(&mut self) -> io::Result<()> {
        if self.bytes.len() >= BUFFER_BYTES {
            self.output.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        self.output.write_all(&self.bytes)
    }
}

pub fn csv(export: &Export<'_>, output: &mut dyn Write, progress: &Progress) -> io::Result<u64> {
    let (headers, mut buffer) = (export.headers(), Buffer::new(output, ""));
    let counts = export.counters().filter(|(column, counter)| counter.is_count() && !known::is_count(&column.header));
    let counts: Vec<_> = counts.map(|(column, _)| column.header.as_str()).collect();
    headers.iter().for_each(|(name, _)| buffer.cell(name));
    if !counts.is_empty() {
        buffer.cell(&format!("{}{}", own_table::COUNTS_PREFIX, counts.join(" ")));
    }
    buffer.end_row(b"\n")?;
    let (mut cells, end) = (vec![Cell::MISSING; headers.len()], if counts.is_empty() { "\n" } else { ",\n" });
    let rows = export.rows(progress, &mut |row| {
        let mut index = 0;
        export.cells(row, |value| {
            match value {
                Value::Number(number, digits) => cells[index].set(number, digits).append_to(&mut buffer.bytes),
                Value::Integer(integer) => buffer.cell(itoa::Buffer::new().format(integer)),
                Value::Text(text) => buffer.cell(text),
            }
            index += 1;
        });
        buffer.end_row(end.as_bytes())
    })?;
    buffer.finish().map(|()| rows)
}

/// A list with an object for each row.
pub fn json(export: &Export<'_>, output: &mut dyn Write, progress: &Progress) -> io::Result<u64> {
    let keys: Vec<_> = export.headers().into_iter().map(|(name, _)| format!("\"{name}\":")).collect();
    let (mut buffer, mut cells, mut start) = (Buffer::new(output, "["), vec![Cell::MISSING; keys.len()], "\n{");
    let rows = export.rows(progress, &mut |row| {
        buffer.bytes.extend_from_slice(std::mem::replace(&mut start, ",\n{").as_bytes());
        let mut index = 0;
        export.cells(row, |value| {
            buffer.bytes.extend_from_slice(keys[index].as_bytes());
            match value {
                Value::Number(number, digits) if number.is_finite() => {
                    cells[index].set(number, digits).append_to(&mut buffer.bytes);
                }
                Value::Integer(integer) => buffer.cell(itoa::Buffer::new().format(integer)),
                Value::Number(..) | Value::Text("") => buffer.cell("null"),
                Value::Text(text) => buffer.bytes.extend([b"\"", text.as_bytes(), b"\","].into_iter().flatten()),
            }
            index += 1;
        });
        buffer.end_row(b"}")
    })?;
    buffer.bytes.extend_from_slice(b"\n]\n");
    buffer.finish().map(|()| rows)
}
