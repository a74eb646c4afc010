//! Splits a row of text into its cells.

use std::ops::Range;

use wide::u8x32;

/// Where each cell of a row starts, and where one more would. Few cells of a log are read, so none is tidied before.
#[derive(Debug, Default, PartialEq)]
pub struct Cells(Vec<usize>);

impl Cells {
    /// Takes the row at `start`. Returns where the next one starts, unless the text ends first.
    #[inline]
    pub fn split(&mut self, text: &str, start: usize, separator: u8) -> Option<usize> {
        self.split_plain(text.as_bytes(), start, separator)
            .or_else(|| self.split_any(text.as_bytes(), start, separator))
    }

    /// Many bytes at a time. `None` for a row with a quote, or near the end of the text.
    #[inline]
    fn split_plain(&mut self, text: &[u8], start: usize, separator: u8) -> Option<usize> {
        self.0.clear();
        self.0.push(start);
        for (index, bytes) in text[start..].as_chunks().0.iter().enumerate() {
            let (after, is) =
                (start + index * bytes.len() + 1, |byte| u8x32::from_array(*bytes).simd_eq(u8x32::splat(byte)));
            let stops = (is(b'\n') | is(b'\r') | is(b'"')).to_bitmask();
            let mut separators = is(separator).to_bitmask() & stops.wrapping_sub(1) & !stops;
            while separators != 0 {
                self.0.push(after + separators.trailing_zeros() as usize);
                separators &= separators - 1;
            }
            if stops != 0 {
                let next = after + stops.trailing_zeros() as usize;
                self.0.push(next);
                return (text[next - 1] != b'"').then_some(next);
            }
        }
        None
    }

    fn split_any(&mut self, text: &[u8], start: usize, separator: u8) -> Option<usize> {
        let ends_cell = |byte: &u8| matches!(*byte, b'\n' | b'\r') || *byte == separator;
        let mut at = start;
        self.0.clear();
        self.0.push(start);
        loop {
            at += text[at..].iter().take_while(|byte| **byte == b' ').count();
            if text.get(at) == Some(&b'"') {
                at = closing_quote(text, at + 1);
            }
            at += text[at..].iter().take_while(|byte| !ends_cell(byte)).count() + 1;
            self.0.push(at);
            if *text.get(at - 1)? != separator {
                return Some(at);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.0.len() - 1
    }

    /// Where these neighbouring cells lie in the text, as far as the row has them.
    #[inline]
    pub fn place(&self, columns: Range<usize>) -> Range<usize> {
        if columns.start < self.len() { self.0[columns.start]..self.0[columns.end.min(self.len())] - 1 } else { 0..0 }
    }

    /// Without the spaces before it and the quotes around it.
    #[inline]
    pub fn get<'a>(&self, text: &'a str, column: usize) -> &'a str {
        let cell = &text[self.place(column..column.saturating_add(1))];
        if matches!(cell.as_bytes(), [b' ' | b'"', ..]) { unwrapped(cell) } else { cell }
    }

    pub fn text(&self, text: &str, column: usize) -> String {
        self.get(text, column).trim().replace("\"\"", "\"")
    }

    pub fn texts(&self, text: &str) -> Vec<String> {
        (0..self.len()).map(|column| self.text(text, column)).collect()
    }
}

fn unwrapped(cell: &str) -> &str {
    let cell = cell.trim_start_matches(' ');
    if cell.starts_with('"') { &cell[1..closing_quote(cell.as_bytes(), 1)] } else { cell }
}

fn closing_quote(text: &[u8], mut from: usize) -> usize {
    while let Some(length) = memchr::memchr(b'"', &text[from..]) {
        if text.get(from + length + 1) != Some(&b'"') {
            return from + length;
        }
        from += length + 2;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn both_ways_of_splitting_agree(row in "[ ,,a1é-]{0,80}") {
            let (text, mut fast, mut slow) = (format!("{row}\n{}", ",".repeat(32)), Cells::default(), Cells::default());
            assert_eq!(fast.split_plain(text.as_bytes(), 0, b','), slow.split_any(text.as_bytes(), 0, b','));
            assert_eq!(fast, slow);
        }
    }
}
