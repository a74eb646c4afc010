//! A kernel text file that is held open and read again into the same buffer, which costs a fraction of reopening it.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{FsWord, PROC_SUPER_MAGIC, fstatfs};

const MOST_BYTES: usize = 16 << 20;
/// procfs and sysfs.
const KERNEL_FILE_SYSTEMS: [FsWord; 2] = [PROC_SUPER_MAGIC, 0x6265_6572];

pub struct ProcFile {
    file: File,
    buffer: Vec<u8>,
    length: usize,
    /// It is an ordinary file under `--root`.
    is_copy: bool,
}

impl ProcFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::with_room(path, 128)
    }

    /// A file that is shorter than `bytes` is read only once each time.
    pub fn with_room(path: &Path, bytes: usize) -> io::Result<Self> {
        let file = File::open(path)?;
        let is_copy = !KERNEL_FILE_SYSTEMS.contains(&fstatfs(&file)?.f_type);
        Ok(Self { file, buffer: vec![0; bytes], length: 0, is_copy })
    }

    pub fn fill(&mut self) -> io::Result<()> {
        loop {
            // One call gives one consistent snapshot, so a full buffer means starting over with a larger one.
            self.length = self.file.read_at(&mut self.buffer, 0)?;
            if self.length < self.buffer.len() {
                return Ok(());
            }
            if self.length >= MOST_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            self.buffer.resize(self.length * 2, 0);
        }
    }

    /// What the last `fill` read.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn read(&mut self) -> io::Result<std::borrow::Cow<'_, str>> {
        self.fill().map(|()| String::from_utf8_lossy(self.bytes()))
    }

    /// The kernel's own files fail to read once they are gone, but a copy would go on giving its old contents.
    pub fn is_deleted(&self) -> bool {
        self.is_copy && self.file.metadata().is_ok_and(|file| file.nlink() == 0)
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
