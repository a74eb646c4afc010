//! Splits a row of text into its cells.

use std::ops::Range;

const WORD_BYTES: usize = 8;

/// Finds the cells of the row at `start`, without the spaces and quotes around them. Returns where the next row starts,
/// unless the text ends first.
#[inline]
pub fn split(text: &[u8], start: usize, separator: u8, cells: &mut Vec<Range<usize>>) -> Option<usize> {
    cells.clear();
    match memchr::memchr3(b'\n', b'\r', b'"', &text[start..]).map(|length| start + length) {
        Some(end) if text[end] != b'"' && end + WORD_BYTES <= text.len() => {
            split_plain(text, start..end, separator, cells);
            Some(end + 1)
        }
        _ => split_any(text, start, separator, cells),
    }
}

/// For a row without quotes, a word at a time. A whole word follows it in the text.
#[inline]
fn split_plain(text: &[u8], row: Range<usize>, separator: u8, cells: &mut Vec<Range<usize>>) {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7F; WORD_BYTES]);
    let mut from = row.start;
    let mut push = |end: usize| {
        while text[from] == b' ' {
            from += 1;
        }
        cells.push(std::mem::replace(&mut from, end + 1)..end);
    };
    for (index, word) in text[row.start..row.end + WORD_BYTES - 1].as_chunks::<WORD_BYTES>().0.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([separator; WORD_BYTES]);
        // The top bit of each byte that is zero.
        let mut found = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        while found != 0 {
            let at = row.start + WORD_BYTES * index + found.trailing_zeros() as usize / 8;
            if at < row.end {
                push(at);
            }
            found &= found - 1;
        }
    }
    push(row.end);
}

fn split_any(text: &[u8], start: usize, separator: u8, cells: &mut Vec<Range<usize>>) -> Option<usize> {
    let ends_cell = |byte: &u8| matches!(*byte, b'\n' | b'\r') || *byte == separator;
    let end_from = |from: usize| text[from..].iter().position(ends_cell).map_or(text.len(), |length| from + length);
    let mut at = start;
    loop {
        while text.get(at) == Some(&b' ') {
            at += 1;
        }
        let (cell, end) = if text.get(at) == Some(&b'"') {
            let close = closing_quote(text, at + 1);
            (at + 1..close, end_from(close))
        } else {
            let end = end_from(at);
            (at..end, end)
        };
        cells.push(cell);
        if *text.get(end)? != separator {
            return Some(end + 1);
        }
        at = end + 1;
    }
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

pub fn unquoted(cell: &str) -> String {
    cell.trim().replace("\"\"", "\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn both_ways_of_splitting_agree(row in "[ ,,a1é-]{0,40}") {
            let (text, mut fast, mut plain) = (format!("{row}\n,,,,,,,,"), Vec::new(), Vec::new());
            assert_eq!(split(text.as_bytes(), 0, b',', &mut fast), split_any(text.as_bytes(), 0, b',', &mut plain));
            assert_eq!(fast, plain);
        }
    }
}
