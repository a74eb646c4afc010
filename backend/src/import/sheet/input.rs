//! A window onto a file's text, in any of its encodings.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::ops::Range;
use std::path::Path;

use super::PIECE_BYTES;

pub struct Input {
    pub file: Take<File>,
    pub size: u64,
    pub decoder: encoding_rs::Decoder,
    bytes: Vec<u8>,
    pub text: String,
    /// `None` where no error will name a line, since counting them takes time.
    pub lines_before: Option<usize>,
    pub is_done: bool,
}

impl Input {
    pub fn open(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for its writer.
        let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        Some(Self { lines_before: Some(0), ..Self::new(File::open(path).ok()?.take(u64::MAX), size)? })
    }

    /// From the first line that starts in `bytes` to their end, and where that line starts.
    pub fn from_next_line(path: &Path, bytes: Range<u64>) -> Option<(Self, u64)> {
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(bytes.start)).ok()?;
        let skipped = BufReader::new(&file).take(PIECE_BYTES).skip_until(b'\n').ok()? as u64;
        let start = file.seek(SeekFrom::Start(bytes.start + skipped)).ok().filter(|_| skipped < PIECE_BYTES)?;
        Some((Self::new(file.take(bytes.end - start), bytes.end - start)?, start))
    }

    fn new(file: Take<File>, size: u64) -> Option<Self> {
        let (decoder, bytes, text) = (encoding_rs::UTF_8.new_decoder(), Vec::new(), String::new());
        let mut input = Self { file, size, decoder, bytes, text, lines_before: None, is_done: false };
        input.refill(0).ok().map(|()| input)
    }

    /// Drops the text before `keep_from`, and adds a piece.
    pub fn refill(&mut self, keep_from: usize) -> std::io::Result<()> {
        self.lines_before = self.lines_before.map(|lines| lines + count_lines(&self.text[..keep_from]));
        self.text.drain(..keep_from);
        self.bytes.clear();
        self.bytes.reserve(PIECE_BYTES as usize);
        self.is_done = (&mut self.file).take(PIECE_BYTES).read_to_end(&mut self.bytes)? == 0;
        self.text.reserve(self.decoder.max_utf8_buffer_length(self.bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(&self.bytes, &mut self.text, self.is_done);
        Ok(())
    }
}

pub fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
