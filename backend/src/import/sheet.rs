//! Reads a table of text as tools write it and as spreadsheets save it again, a piece at a time.
//!
//! It takes commas, semicolons or tabs, decimal commas, a byte-order mark, UTF-16, any line ends, empty rows, lines
//! above the header, and names in any letter case. The `csv` crate is not used because it cannot tell whether the last
//! row was cut, takes a space before a quote for text, and copies every cell.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use crate::files::FileError;

pub(crate) const LARGEST_GIB: u64 = 4;
const LONGEST_ROW_MIB: usize = 1;
const MOST_LINES_ABOVE_HEADER: usize = 100;
/// The header must lie in the first piece.
const PIECE_BYTES: u64 = 256 << 10;
const SMALLEST_PART_BYTES: u64 = 4 << 20;
const WORD_BYTES: usize = 8;
const SEPARATORS: [u8; 3] = *b",;\t";
const NO_VALUE: [&str; 6] = ["", "-", "na", "n/a", "#n/a", "null"];
const LONGEST_QUOTED_CELL: usize = 40;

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
        let (text, mut cells) = (&input.text, Vec::new());
        let lines = || text.split_inclusive(['\n', '\r']);
        let mut cells_of = |line: &str, separator| {
            split(line.as_bytes(), 0, separator, &mut cells);
            cells.iter().map(|cell| unquoted(&line[cell.clone()])).collect::<Vec<_>>()
        };
        let (count, separator, header) =
            lines().take(2 * MOST_LINES_ABOVE_HEADER).zip(0..).find_map(|(line, count)| {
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

    /// Parts of a large table, in order, for a thread each. They are cut at line ends, so no cell may hold one, and only
    /// the first knows its lines' numbers.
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
        }
        [self].into_iter().chain(later).collect()
    }

    /// Calls `take` for each row that is not empty. If it fails on a last row that has no line end, that row counts as
    /// cut, so it should read all its cells before it keeps any.
    pub fn rows(mut self, mut take: impl FnMut(&Row<'_>) -> Result<(), FileError>) -> Result<End, FileError> {
        let path = &self.path;
        refuse_if_too_large(path, self.input.size)?;
        let (mut start, mut cells, width) = (self.body, Vec::new(), self.header.names.len());
        let (mut previous_width, has_decimal_commas) = (self.previous_width, self.has_decimal_commas);
        loop {
            let Input { text, is_done, lines_before, .. } = &self.input;
            let next = split(text.as_bytes(), start, self.separator, &mut cells);
            let row = Row {
                path,
                header: &self.header,
                text,
                cells: &cells,
                lines_before: *lines_before,
                has_decimal_commas,
            };
            if next.is_none() && !is_done {
                if text.len() - start > LONGEST_ROW_MIB << 20 {
                    return Err(row.refused(format!("a row longer than the limit of {LONGEST_ROW_MIB} MiB")));
                }
                self.input.refill(std::mem::take(&mut start)).map_err(FileError::io("read", path))?;
                continue;
            }
            let used = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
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
            start = next;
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

/// A window onto a file's text.
struct Input {
    file: Take<File>,
    size: u64,
    decoder: encoding_rs::Decoder,
    bytes: Vec<u8>,
    text: String,
    lines_before: usize,
    is_done: bool,
}

impl Input {
    fn open(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for its writer.
        let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        Self::new(File::open(path).ok()?.take(u64::MAX), size)
    }

    /// From the first line that starts in `bytes` to their end, and where that line starts.
    fn from_next_line(path: &Path, bytes: Range<u64>) -> Option<(Self, u64)> {
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(bytes.start)).ok()?;
        let skipped = BufReader::new(&file).take(PIECE_BYTES).skip_until(b'\n').ok()? as u64;
        let start = file.seek(SeekFrom::Start(bytes.start + skipped)).ok().filter(|_| skipped < PIECE_BYTES)?;
        Some((Self::new(file.take(bytes.end - start), bytes.end - start)?, start))
    }

    fn new(file: Take<File>, size: u64) -> Option<Self> {
        let (decoder, bytes, text) = (encoding_rs::UTF_8.new_decoder(), Vec::new(), String::new());
        let mut input = Self { file, size, decoder, bytes, text, lines_before: 0, is_done: false };
        input.refill(0).ok().map(|()| input)
    }

    /// Drops the text before `keep_from`, and adds a piece.
    fn refill(&mut self, keep_from: usize) -> std::io::Result<()> {
        self.lines_before += count_lines(&self.text[..keep_from]);
        self.text.drain(..keep_from);
        self.bytes.clear();
        self.bytes.reserve(PIECE_BYTES as usize);
        self.is_done = (&mut self.file).take(PIECE_BYTES).read_to_end(&mut self.bytes)? == 0;
        self.text.reserve(self.decoder.max_utf8_buffer_length(self.bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(&self.bytes, &mut self.text, self.is_done);
        Ok(())
    }
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// Finds the cells of the row at `start`, without the spaces and quotes around them. Returns where the next row starts,
/// unless the text ends first.
#[inline]
fn split(text: &[u8], start: usize, separator: u8, cells: &mut Vec<Range<usize>>) -> Option<usize> {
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

fn unquoted(cell: &str) -> String {
    cell.trim().replace("\"\"", "\"")
}

/// One mark holds for the whole file, so that a thousands separator is refused and never taken for the decimal one.
fn has_decimal_commas(text: &str, separator: u8) -> bool {
    let (mut start, mut cells, mut lead) = (0, Vec::new(), 0);
    while let Some(next) = split(text.as_bytes(), start, separator, &mut cells).filter(|_| start < 16 << 10) {
        for cell in cells.iter().map(|cell| text[cell.clone()].trim().trim_start_matches('-')) {
            let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
            let has = |mark| cell.split_once(mark).is_some_and(|(whole, rest)| is_digits(whole) && is_digits(rest));
            lead += i32::from(has(',')) - i32::from(has('.'));
        }
        start = next;
    }
    lead > 0
}

pub(crate) struct Row<'a> {
    path: &'a Path,
    header: &'a Header,
    text: &'a str,
    cells: &'a [Range<usize>],
    lines_before: usize,
    has_decimal_commas: bool,
}

impl Row<'_> {
    /// The cell as it is written, which is enough to compare cells. Empty past the row's end.
    #[inline]
    pub fn raw(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &self.text[cell.clone()])
    }

    /// The same for neighbouring cells, with what lies between them.
    #[inline]
    pub fn raw_run(&self, columns: &RangeInclusive<usize>) -> &str {
        let last = &self.cells[(*columns.end()).min(self.cells.len() - 1)];
        self.cells.get(*columns.start()).map_or("", |first| &self.text[first.start..last.end])
    }

    pub fn text(&self, column: usize) -> String {
        unquoted(self.raw(column))
    }

    pub fn texts(&self) -> Vec<String> {
        (0..self.cells.len()).map(|column| self.text(column)).collect()
    }

    /// NaN for a cell that says there is no value, such as an empty one or `NA`.
    #[inline(always)]
    pub fn number(&self, column: usize) -> Result<f64, FileError> {
        let cell = self.cells.get(column).map_or(&[][..], |cell| &self.text.as_bytes()[cell.clone()]);
        match fast_float2::parse::<f64, _>(cell) {
            Ok(number) if number.is_finite() && !self.has_decimal_commas => Ok(number),
            _ if matches!(cell, b"" | b"NA") => Ok(f64::NAN),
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
        let line = self.lines_before + count_lines(&self.text[..self.cells[0].start]) + 1;
        FileError::refused(self.path, format!("has, in line {line}, {has}"))
    }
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

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn both_ways_of_splitting_agree(row in "[ ,,a1é-]{0,40}") {
            let (text, mut fast, mut plain) = (format!("{row}\n,,,,,,,,"), Vec::new(), Vec::new());
            assert_eq!(split(text.as_bytes(), 0, b',', &mut fast), split_any(text.as_bytes(), 0, b',', &mut plain));
            assert_eq!(fast, plain);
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
