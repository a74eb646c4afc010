//! Reads a table of text as tools write it and as spreadsheets save it again, a piece at a time.
//!
//! It takes commas, semicolons or tabs, decimal commas, a byte-order mark, UTF-16, any line ends, empty rows, lines
//! above the header, and names in any letter case. The `csv` crate is not used because it cannot tell whether the last
//! row was cut, takes a space before a quote for text, and copies every cell.

use std::path::{Path, PathBuf};

pub(crate) use row::Row;

use crate::files::FileError;
use cells::Cells;
use input::Input;

mod cells;
mod input;
mod row;
mod skim;

pub(crate) const LARGEST_GIB: u64 = 4;
const LONGEST_ROW_MIB: usize = 1;
const MOST_LINES_ABOVE_HEADER: usize = 100;
/// The header must lie in the first piece.
const PIECE_BYTES: u64 = 256 << 10;
const SMALLEST_PART_BYTES: u64 = 4 << 20;
const SEPARATORS: [u8; 3] = *b",;\t";

/// What is left of a name without letter case, spaces and punctuation. OCAT has both `GPU` and `GPU #`.
pub(crate) fn key(name: &str) -> String {
    name.chars()
        .filter(|character| character.is_alphanumeric() || *character == '#')
        .flat_map(char::to_lowercase)
        .collect()
}

/// The names of the columns.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub names: Vec<String>,
    keys: Vec<String>,
}

impl Header {
    pub fn new(names: Vec<String>) -> Self {
        Self { keys: names.iter().map(|name| key(name)).collect(), names }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        let wanted = key(name);
        self.keys.iter().position(|key| *key == wanted)
    }

    pub fn has(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.column(name).is_some())
    }
}

pub(crate) struct Sheet {
    pub header: Header,
    /// The cells of the lines above the header.
    pub above: Vec<Vec<String>>,
    path: PathBuf,
    input: Input,
    separator: u8,
    /// Where the header ends in the first piece.
    body: usize,
    has_decimal_commas: bool,
    /// The cells of the row before, once there is one.
    previous_width: Option<usize>,
}

/// How the rows ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Whole,
    /// The last row is unfinished, and was left out.
    Cut,
}

impl Sheet {
    /// Looks at the start of a file for a line that `is_header` accepts. `None` if there is none.
    pub fn open(path: &Path, is_header: impl Fn(&Header) -> bool) -> Option<Self> {
        let input = Input::open(path)?;
        let (text, mut cells) = (&input.text, Cells::default());
        let lines = || text.split_inclusive(['\n', '\r']);
        let mut cells_of = |line: &str, separator| {
            cells.split(line, 0, separator);
            cells.texts(line)
        };
        let first_lines = lines().take(2 * MOST_LINES_ABOVE_HEADER).zip(0..);
        let (count, separator, header) = first_lines
            .filter(|(line, _)| line.bytes().any(|byte| byte.is_ascii_alphabetic()))
            .find_map(|(line, count)| {
                let mut readings = SEPARATORS.into_iter().map(|separator| (separator, cells_of(line, separator)));
                readings.find_map(|(separator, names)| {
                    Some((count, separator, Some(Header::new(names)).filter(&is_header)?))
                })
            })?;
        let above = lines().take(count).map(|line| cells_of(line, separator));
        let above = above.filter(|cells| cells.iter().any(|cell| !cell.is_empty())).collect();
        let body = lines().take(count + 1).map(str::len).sum();
        let has_decimal_commas = has_decimal_commas(&text[body..], separator);
        Some(Self {
            header,
            above,
            path: path.to_owned(),
            input,
            separator,
            body,
            has_decimal_commas,
            previous_width: None,
        })
    }

    /// Parts of a large table, in order, for a thread each. They are cut at line ends, so no cell may hold one, and the
    /// lines that their errors name are not the file's.
    pub fn into_parts(mut self, most: usize) -> Vec<Self> {
        let (size, mut later) = (self.input.size, Vec::new());
        let count = (size / SMALLEST_PART_BYTES).min(most as u64)
            * u64::from(self.input.decoder.encoding() == encoding_rs::UTF_8);
        let mut end = size;
        for index in (1..count).rev() {
            let Some((input, start)) = Input::from_next_line(&self.path, size / count * index..end) else { break };
            let (header, path, previous_width) =
                (self.header.clone(), self.path.clone(), Some(self.header.names.len()));
            later.insert(0, Self { header, above: Vec::new(), path, input, body: 0, previous_width, ..self });
            end = start;
        }
        if !later.is_empty() {
            self.input.file.set_limit(end - PIECE_BYTES);
            self.input.lines_before = None;
        }
        [self].into_iter().chain(later).collect()
    }

    /// Calls `take` for each row that is not empty. If it fails on a last row that has no line end, that row counts as
    /// cut, so it should read all its cells before it keeps any.
    pub fn rows(mut self, mut take: impl FnMut(&Row<'_>) -> Result<(), FileError>) -> Result<End, FileError> {
        let path = &self.path;
        refuse_if_too_large(path, self.input.size)?;
        let (mut start, mut cells, width) = (self.body, Cells::default(), self.header.names.len());
        let (mut previous_width, has_decimal_commas) = (self.previous_width, self.has_decimal_commas);
        loop {
            let Input { text, is_done, lines_before, .. } = &self.input;
            let next = cells.split(text, start, self.separator);
            let row = Row {
                path,
                header: &self.header,
                text,
                cells: &cells,
                lines_before: lines_before.unwrap_or_default(),
                has_decimal_commas,
                skimmed_to: 0.into(),
            };
            if next.is_none() && !is_done {
                if text.len() - start > LONGEST_ROW_MIB << 20 {
                    return Err(row.refused(format!("a row longer than the limit of {LONGEST_ROW_MIB} MiB")));
                }
                self.input.refill(std::mem::take(&mut start)).map_err(FileError::io("read", path))?;
                continue;
            }
            let used = (0..cells.len()).rfind(|column| !row.raw(*column).is_empty()).map_or(0, |last| last + 1);
            let Some(next) = next else {
                if text[start..].contains(['\n', '\r']) {
                    return Err(row.refused("a quote that is never closed"));
                }
                let is_short = cells.len() < previous_width.unwrap_or(width).min(width);
                let is_cut =
                    used > 0 && (is_short || text[start..].matches('"').count() % 2 == 1 || take(&row).is_err());
                return Ok(if is_cut { End::Cut } else { End::Whole });
            };
            // OCAT ends its first row with the user's comment, and does not quote it.
            if used > width && previous_width.is_some() {
                return Err(row.refused(format!("{used} cells under {width} names")));
            }
            if used > 0 {
                take(&row)?;
                previous_width = Some(cells.len());
            }
            start = next.max(row.skimmed_to.get());
        }
    }
}

/// The start of a file's text, by which its kind can be told.
pub(crate) fn first_piece(path: &Path) -> Option<String> {
    Some(Input::open(path)?.text)
}

pub(crate) fn refuse_if_too_large(path: &Path, bytes: u64) -> Result<(), FileError> {
    match bytes > LARGEST_GIB << 30 {
        true => Err(FileError::refused(path, format!("is larger than the limit of {LARGEST_GIB} GiB"))),
        false => Ok(()),
    }
}

/// One mark holds for the whole file, so that a thousands separator is refused and never taken for the decimal one.
fn has_decimal_commas(text: &str, separator: u8) -> bool {
    let (mut start, mut cells, mut lead) = (0, Cells::default(), 0);
    while let Some(next) = cells.split(text, start, separator).filter(|_| start < 16 << 10) {
        for cell in (0..cells.len()).map(|column| cells.get(text, column).trim().trim_start_matches('-')) {
            let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
            let has = |mark| cell.split_once(mark).is_some_and(|(whole, rest)| is_digits(whole) && is_digits(rest));
            lead += i32::from(has(',')) - i32::from(has('.'));
        }
        start = next;
    }
    lead > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "Name,Time_ms,Mask\n\"a, \"\"b\"\"\",1.5,18446744073709551615\nc,0.125,7\n";

    type Read = (Vec<(String, f64, u64)>, End);

    fn read(bytes: impl AsRef<[u8]>) -> Result<Read, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let sheet = Sheet::open(file.path(), |header| header.has(&["name", "time_ms"])).ok_or("no header")?;
        let [name, time, mask] = ["name", "time_ms", "mask"].map(|name| sheet.header.column(name).unwrap());
        let mut rows = Vec::new();
        let end = sheet.rows(|row| {
            rows.push((row.text(name), row.number(time)?, row.integer(mask)?));
            Ok(())
        });
        end.map(|end| (rows, end)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_table_saved_another_way_reads_like_the_clean_one() {
        let clean = (vec![("a, \"b\"".to_owned(), 1.5, u64::MAX), ("c".to_owned(), 0.125, 7)], End::Whole);
        let german = "Name;Time_ms;Mask\n\"a, \"\"b\"\"\";1,5;18446744073709551615\nc;0,125;7\n";
        let texts = [
            CLEAN.to_owned(),
            german.to_owned(),
            german.replace(';', "\t"),
            german.replace(';', " ; "),
            format!("\u{feff}{CLEAN}"),
            CLEAN.replace('\n', "\r\n"),
            CLEAN.replace('\n', "\r"),
            CLEAN.replace('\n', ",\n,,,\n  \n"),
            CLEAN.replace("Name,Time_ms", "NAME,Time Ms "),
            CLEAN.trim_end().to_owned(),
            format!("My 27\" screen\n\n{CLEAN}"),
        ];
        let utf16 = format!("\u{feff}{german}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(read(&bytes), Ok(clean.clone()), "{}", String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn a_cut_row_is_left_out() {
        for rest in ["d", "\"d, e", "d,2.", "d,2.5,"] {
            assert_eq!(read(format!("{CLEAN}{rest}")).map(|(rows, end)| (rows.len(), end)), Ok((2, End::Cut)));
        }
    }

    #[test]
    fn what_is_ambiguous_is_refused_with_its_line() {
        let long = CLEAN.to_owned() + &"c,0.125,7\n".repeat(99_996);
        assert_eq!(read(&long).unwrap().0.len(), 99_998);
        for (row, cause) in [
            ("d,\"1,234\",1\n", "\"1,234\" under Time_ms"),
            ("d,1,5,1\n", "4 cells under 3 names"),
            ("d,fast,1\n", "\"fast\" under Time_ms"),
            ("d,1,1.2E+15\n", "\"1.2E+15\" under Mask"),
            ("\"d,1,1\ne,1,1\n", "a quote that is never closed"),
            (&"x".repeat(2 << 20), "a row longer than the limit of 1 MiB"),
        ] {
            let error = read(long.clone() + row).unwrap_err();
            assert!(error.contains(&format!("in line 100000, {cause}")), "{error}");
        }
    }
}
