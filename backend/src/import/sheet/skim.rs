//! Most rows of a log repeat the row before but for a few numbers. Those are read without being split into cells.

use super::Row;

/// With no more, a float holds the digits exactly, and one division rounds as a full parser would.
const MOST_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; MOST_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

impl Row<'_> {
    /// Offers `take` the rows that follow, for as long as they differ from this one only by plain numbers in `columns`
    /// and it accepts them. The sheet goes on after those.
    #[inline]
    pub fn skim<const N: usize>(&self, columns: [usize; N], mut take: impl FnMut([f64; N]) -> bool) {
        let (text, whole) = (self.text.as_bytes(), self.cells.place(0..usize::MAX));
        let has_columns = columns.is_sorted_by(|a, b| a < b) && columns.iter().all(|column| *column < self.cells.len());
        if self.has_decimal_commas || !has_columns || whole.end == text.len() {
            return;
        }
        let end = whole.end + if text[whole.end..].starts_with(b"\r\n") { 2 } else { 1 };
        let places = columns.map(|column| self.cells.place(column..column + 1));
        let before = &text[whole.start..places[0].start];
        let afters: [_; N] =
            std::array::from_fn(|index| &text[places[index].end..places.get(index + 1).map_or(end, |next| next.start)]);
        let mut rest = &text[end..];
        while let Some((_, later)) = repeat(rest, before, afters).filter(|(numbers, _)| take(*numbers)) {
            rest = later;
        }
        self.skimmed_to.set(text.len() - rest.len());
    }
}

/// The numbers between these texts, and what follows the last.
#[inline(always)]
fn repeat<'a, const N: usize>(text: &'a [u8], before: &[u8], afters: [&[u8]; N]) -> Option<([f64; N], &'a [u8])> {
    let (mut numbers, mut rest) = ([0.0; N], after(text, before)?);
    for (number, known) in numbers.iter_mut().zip(afters) {
        let length;
        (*number, length) = plain_number(rest.first_chunk()?)?;
        rest = after(&rest[length..], known)?;
    }
    Some((numbers, rest))
}

/// Most of what is known is one separator, which is not worth a call to `memcmp`.
#[inline(always)]
fn after<'a>(text: &'a [u8], known: &[u8]) -> Option<&'a [u8]> {
    match known {
        [] => Some(text),
        [byte] => text.split_first().filter(|(first, _)| *first == byte).map(|(_, rest)| rest),
        _ => text.strip_prefix(known),
    }
}

/// Digits, perhaps with a point among them, and how many bytes they are. `fast_float2` was slower.
#[inline(always)]
pub(super) fn plain_number(bytes: &[u8; MOST_DIGITS + 2]) -> Option<(f64, usize)> {
    let (mut digits, mut point) = (0u64, None);
    for (at, byte) in bytes.iter().enumerate() {
        match (byte.wrapping_sub(b'0'), point) {
            (digit @ ..10, _) => digits = 10 * digits + u64::from(digit),
            (_, None) if *byte == b'.' && at > 0 => point = Some(at),
            (_, None) => return (1..=MOST_DIGITS).contains(&at).then_some((digits as i64 as f64, at)),
            (_, Some(point)) => return Some((digits as i64 as f64 / POWERS_OF_TEN[at - 1 - point], at)),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::import::sheet::Sheet;

    /// With how many rows were skimmed.
    fn read(text: &str, skims: bool) -> (Result<Vec<[u64; 3]>, String>, usize) {
        let (file, mut rows, mut skimmed) = (tempfile::NamedTempFile::new().unwrap(), Vec::new(), 0);
        std::fs::write(&file, text).unwrap();
        let end = Sheet::open(file.path(), |header| header.has(&["a", "b", "c"])).unwrap().rows(|row| {
            let [a, b, c] = [row.number(0)?, row.number(1)?, row.number(2)?];
            rows.push([a, b, c].map(f64::to_bits));
            if skims {
                row.skim([0, 2], |[a, c]| {
                    rows.push([a, b, c].map(f64::to_bits));
                    skimmed += 1;
                    true
                });
            }
            Ok(())
        });
        (end.map(|_| rows).map_err(|error| error.to_string().replace(file.path().to_str().unwrap(), "")), skimmed)
    }

    #[test]
    fn rows_that_repeat_are_skimmed_with_any_separator_and_line_end() {
        let text = "a,b,c\n1,7,2\n3.5,7,4\n5,7,6.25\n1,8,1234567890.123456789\n";
        for text in [text.to_owned(), text.replace(',', ";"), text.replace('\n', "\r\n")] {
            assert_eq!(read(&text, true), (read(&text, false).0, 2));
        }
    }

    fn cell() -> impl Strategy<Value = String> {
        prop_oneof![60 => "[0-9]{1,18}", 60 => r"[0-9]{0,9}\.[0-9]{1,9}", 3 => "[-0-9.,e \"]{0,4}"]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_plain_number_is_rounded_as_any_other(cell in cell()) {
            if let Some((number, length)) = super::plain_number(format!("{cell:x<17}").as_bytes().first_chunk().unwrap()) {
                prop_assert_eq!(Ok(number), cell[..length].parse());
            }
        }

        #[test]
        fn skimming_reads_what_splitting_does(rows in prop::collection::vec((cell(), "7|7|7| 8", cell(), "\n|\n|\n|\r\n|\r"), 1..20), cut in 0..4usize) {
            let text: String = rows.iter().map(|(a, b, c, end)| format!("{a},{b},{c}{end}")).collect();
            let text = format!("a,b,c\n{}", &text[..text.len().saturating_sub(cut)]);
            prop_assert_eq!(read(&text, true).0, read(&text, false).0);
        }
    }
}
