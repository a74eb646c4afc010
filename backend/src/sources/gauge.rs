//! A gauge is one read of a driver, which gives the values of one or more counters.

use std::io;
use std::path::PathBuf;

use rustix::io::Errno;

use super::proc_file::ProcFile;
use crate::counter::Counter;
use crate::event::Reason;

/// The most that a sysfs file holds. `gpu_metrics` must be taken in one read.
const PAGE_BYTES: usize = 4096;

/// Why there is no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Missing(pub Reason, pub &'static str);

impl Missing {
    pub const NOT_PROVIDED: Self = Self(Reason::Unsupported, "This card or driver does not report it");
    pub const RESETTING: Self = Self(Reason::Failed, "The driver is resetting or suspending the GPU");
    pub const GONE: Self = Self(Reason::Failed, "The driver's file for it is missing");
    pub const EMPTY: Self = Self(Reason::Failed, "The driver's file for it is empty");
    pub const STEPPED_BACK: Self = Self(Reason::Lost, "The driver's running total stepped back");
    /// Not a fault, so it makes no gap.
    pub const TOO_SOON: Self = Self(Reason::Lost, "It takes two readings that differ");
}

impl From<io::Error> for Missing {
    fn from(error: io::Error) -> Self {
        match Errno::from_io_error(&error) {
            Some(Errno::PERM | Errno::BUSY) => Self::RESETTING,
            Some(Errno::NOENT | Errno::NODEV) => Self::GONE,
            Some(Errno::OPNOTSUPP | Errno::NOTTY | Errno::NODATA) => Self::NOT_PROVIDED,
            Some(Errno::ACCESS) => Self(Reason::NotPermitted, "This user may not read it"),
            _ => Self(Reason::Failed, "The driver failed to read it"),
        }
    }
}

pub type Value = Result<f64, Missing>;

/// Is given the time, and writes a value for each counter.
type Read = dyn FnMut(i64, &mut [Value]) -> Result<(), Missing>;

pub struct Gauge {
    pub counters: Vec<Counter>,
    /// A limit or the like, which is read once a second and holds in between.
    pub is_setting: bool,
    /// The latest value of each counter.
    pub values: Vec<Value>,
    read: Box<Read>,
}

impl Gauge {
    pub fn new(counters: Vec<Counter>, read: impl FnMut(i64, &mut [Value]) -> Result<(), Missing> + 'static) -> Self {
        Self { values: vec![Err(Missing::TOO_SOON); counters.len()], counters, is_setting: false, read: Box::new(read) }
    }

    pub fn single(counter: Counter, mut read: impl FnMut(i64) -> Value + 'static) -> Self {
        Self::new(vec![counter], move |now_ns, values| read(now_ns).map(|value| values[0] = Ok(value)))
    }

    /// A file that holds one number, of which `per_unit` make the counter's unit. `None` if there is no such file.
    pub fn of_file(counter: Counter, path: PathBuf, per_unit: f64) -> Option<Self> {
        let mut file = SysFile::existing(path)?;
        Some(Self::single(counter, move |_| Ok(file.number()? / per_unit)))
    }

    pub fn setting(self) -> Self {
        Self { is_setting: true, ..self }
    }

    pub fn read(&mut self, now_ns: i64) {
        if let Err(missing) = (self.read)(now_ns, &mut self.values) {
            self.values.fill(Err(missing));
        }
        for (value, counter) in self.values.iter_mut().zip(&self.counters) {
            if value.is_ok_and(|value| !is_possible(counter, value)) {
                *value = Err(Missing(Reason::Failed, "The driver gave a value that cannot be true"));
            }
        }
    }
}

/// A card that has fallen off the bus reads as 511 °C, 65535 rpm and so on.
fn is_possible(counter: &Counter, value: f64) -> bool {
    match counter.unit.0.as_str() {
        _ if counter.is_share() => (0.0..=100.0).contains(&value),
        "°C" => (-200.0..200.0).contains(&value),
        "MHz" | "rpm" | "mV" | "W" => (0.0..f64::from(u16::MAX)).contains(&value),
        _ => value >= 0.0,
    }
}

/// Finds a counter in a list that is part of the program.
pub fn described(counters: &[Counter], id: &str) -> Counter {
    counters.iter().find(|counter| counter.id == id).unwrap_or_else(|| panic!("{id} is described")).clone()
}

/// A running total.
#[derive(Default)]
pub struct Total(Option<f64>);

impl Total {
    /// Since the last reading. One that failed breaks the chain, so that its growth is not put into a later sample.
    pub fn growth(&mut self, total: Value) -> Value {
        let before = std::mem::replace(&mut self.0, total.ok());
        let grown = total? - before.ok_or(Missing::TOO_SOON)?;
        if grown < 0.0 { Err(Missing::STEPPED_BACK) } else { Ok(grown) }
    }
}

/// A file of sysfs. It is opened at the first read, held from then on, and opened again after a failure.
pub struct SysFile {
    path: PathBuf,
    held: Option<ProcFile>,
}

impl SysFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, held: None }
    }

    pub fn existing(path: PathBuf) -> Option<Self> {
        path.exists().then(|| Self::new(path))
    }

    pub fn close(&mut self) {
        self.held = None;
    }

    pub fn bytes(&mut self) -> Result<&[u8], Missing> {
        let held = self.held.take().filter(|file| !file.is_deleted());
        let mut file = held.map_or_else(|| ProcFile::with_room(&self.path, PAGE_BYTES + 1), Ok)?;
        file.fill()?;
        Some(self.held.insert(file).bytes()).filter(|bytes| !bytes.is_empty()).ok_or(Missing::EMPTY)
    }

    pub fn text(&mut self) -> Result<&str, Missing> {
        let text = str::from_utf8(self.bytes()?).unwrap_or_default().trim();
        if text.is_empty() { Err(Missing::EMPTY) } else { Ok(text) }
    }

    /// The first word. One that is all ones stands for no value.
    pub fn number(&mut self) -> Value {
        let word = self.text()?.split(' ').next().unwrap_or_default();
        match word.parse::<f64>() {
            Ok(number) if number == f64::from(u32::MAX) || number >= u64::MAX as f64 => Err(Missing::NOT_PROVIDED),
            Ok(number) if number.is_finite() => Ok(number),
            _ => Err(Missing(Reason::Failed, "The driver's file for it holds no number")),
        }
    }
}

/// A fixed limit, which is read once. Drivers write 0 where there is none.
pub fn limit(path: PathBuf) -> Option<f64> {
    SysFile::new(path).number().ok().filter(|limit| *limit > 0.0)
}
