//! A kernel text file that is held open and read again into the same buffer, which costs a fraction of reopening it.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

pub struct ProcFile {
    file: File,
    buffer: Vec<u8>,
}

impl ProcFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, buffer: vec![0; 128] })
    }

    pub fn read(&mut self) -> io::Result<std::borrow::Cow<'_, str>> {
        loop {
            // One call gives one consistent snapshot, so a full buffer means starting over with a larger one.
            match self.file.read_at(&mut self.buffer, 0)? {
                length if length < self.buffer.len() => return Ok(String::from_utf8_lossy(&self.buffer[..length])),
                length => self.buffer.resize(length * 2, 0),
            }
        }
    }
}

/// How much a running total grew. One that steps back, or was not read, gives no value.
pub fn growth(before: Option<u64>, after: Option<u64>) -> f64 {
    before.zip(after).and_then(|(before, after)| after.checked_sub(before)).map_or(f64::NAN, |grown| grown as f64)
}

/// Milliseconds in one of the ticks that `/proc` counts CPU time in.
pub fn tick_ms() -> f64 {
    1000.0 / rustix::param::clock_ticks_per_second() as f64
}
