//! Reads a row's cells as text or numbers, and says where one is wrong.

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;

use super::Header;
use super::cells::Cells;
use super::input::count_lines;
use super::skim::plain_number;
use crate::files::FileError;

const NO_VALUE: [&str; 6] = ["", "-", "na", "n/a", "#n/a", "null"];
const LONGEST_QUOTED_CELL: usize = 40;

pub(crate) struct Row<'a> {
    pub(super) path: &'a Path,
    pub(super) header: &'a Header,
    pub(super) text: &'a str,
    pub(super) cells: &'a Cells,
    pub(super) lines_before: usize,
    pub(super) has_decimal_commas: bool,
    /// Where the rows end that were taken along with this one.
    pub(super) skimmed_to: Cell<usize>,
}

impl Row<'_> {
    /// The cell as it is written, which is enough to compare cells. Empty past the row's end.
    #[inline]
    pub fn raw(&self, column: usize) -> &str {
        self.cells.get(self.text, column)
    }

    /// The same for neighbouring cells, with what lies between them.
    #[inline]
    pub fn raw_run(&self, columns: Range<usize>) -> &str {
        &self.text[self.cells.place(columns)]
    }

    pub fn text(&self, column: usize) -> String {
        self.cells.text(self.text, column)
    }

    pub fn texts(&self) -> Vec<String> {
        self.cells.texts(self.text)
    }

    /// NaN for a cell that says there is no value, such as an empty one or `NA`.
    #[inline(always)]
    pub fn number(&self, column: usize) -> Result<f64, FileError> {
        let place = self.cells.place(column..column.saturating_add(1));
        let plain = self.text.as_bytes()[place.start..].first_chunk().and_then(plain_number);
        if let Some((number, _)) = plain.filter(|(_, length)| *length == place.len() && !self.has_decimal_commas) {
            return Ok(number);
        }
        let cell = self.raw(column);
        match fast_float2::parse::<f64, _>(cell) {
            Ok(number) if number.is_finite() && !self.has_decimal_commas => Ok(number),
            _ if matches!(cell, "" | "NA") => Ok(f64::NAN),
            _ => self.unusual_number(column),
        }
    }

    /// The same, for a column that the table may lack.
    #[inline]
    pub fn optional(&self, column: Option<usize>) -> Result<f64, FileError> {
        column.map_or(Ok(f64::NAN), |column| self.number(column))
    }

    #[inline(never)]
    fn unusual_number(&self, column: usize) -> Result<f64, FileError> {
        let cell = self.raw(column).trim();
        let (own_mark, other_mark) = if self.has_decimal_commas { (',', '.') } else { ('.', ',') };
        match fast_float2::parse::<f64, _>(cell.replace(own_mark, ".")) {
            Ok(number) if !cell.contains(other_mark) => Ok(if number.is_finite() { number } else { f64::NAN }),
            _ if NO_VALUE.iter().any(|word| cell.eq_ignore_ascii_case(word)) => Ok(f64::NAN),
            _ if cell.contains(other_mark) => Err(self.wrong(
                column,
                &format!("a number like the others, with \"{own_mark}\" for decimals and no thousands separator"),
            )),
            _ => Err(self.wrong(column, "a number")),
        }
    }

    /// A whole number with all its 64 bits. One that a spreadsheet rounded, such as `1.2E+15`, is refused.
    #[inline]
    pub fn integer(&self, column: usize) -> Result<u64, FileError> {
        let cell = self.raw(column);
        cell.parse().or_else(|_| {
            let (whole, decimals) = cell.trim().split_once(['.', ',']).unwrap_or((cell.trim(), ""));
            let is_whole = matches!(decimals, "" | "0" | "00");
            whole.parse().ok().filter(|_| is_whole).ok_or_else(|| self.wrong(column, "a whole number with every digit"))
        })
    }

    /// Names the line, the cell and its column, and what `should_be` there.
    #[cold]
    pub fn wrong(&self, column: usize, should_be: &str) -> FileError {
        let shown = |text: &str| crate::event::printable(&text.chars().take(LONGEST_QUOTED_CELL).collect::<String>());
        let name = self.header.names.get(column).map_or("", String::as_str);
        self.refused(format!(
            "\"{}\" under {}, where there should be {should_be}",
            shown(self.raw(column)),
            shown(name)
        ))
    }

    #[cold]
    pub fn refused(&self, has: impl std::fmt::Display) -> FileError {
        let line = self.lines_before + count_lines(&self.text[..self.cells.place(0..1).start]) + 1;
        FileError::refused(self.path, format!("has, in line {line}, {has}"))
    }
}
