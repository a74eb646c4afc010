//! Samples of the shader program counter, as AMD's rocprofv3 records them.
//!
//! A stochastic sample also says whether its wave issued an instruction, and if not, why. A host-trap sample does not.
//! Both come from compute programs: the hardware cannot be asked for them on behalf of a game.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

pub use summary::{Hot, Summary};

use crate::event::printable;
use crate::files::FileError;
use crate::import::sheet::{self, LARGEST_GIB};
use crate::session::Recording;
use crate::time::Span;

mod counters;
mod csv;
mod json;
mod summary;
#[cfg(test)]
mod tests;

pub const HOST_TRAP: &str =
    "Host-trap samples have no stall reasons, and may land up to two instructions after the cause";
const REASON_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";
const TYPE_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_";
const XZ_MAGIC: [u8; 6] = *b"\xfd7zXZ\0";
const SNIFFED_BYTES: u64 = 16 << 10;

/// rocprofv3's name for each reason, and the same in a few words and in full.
const REASONS: [(&str, &str, &str); 9] = [
    ("WAITCNT", "Waiting for memory", "Waiting for a result from memory or from the local data share."),
    ("ALU_DEPENDENCY", "Waiting for a result", "Waiting for an earlier calculation to finish."),
    ("BARRIER_WAIT", "Waiting at a barrier", "Waiting for the rest of the workgroup."),
    ("ARBITER_NOT_WIN", "Another wave's turn", "Ready to run, but another wave was picked."),
    ("ARBITER_WIN_EX_STALL", "Execution unit full", "Picked to run, but the execution unit had no room."),
    ("NO_INSTRUCTION_AVAILABLE", "Fetching instructions", "Waiting for its next instruction to be fetched."),
    ("INTERNAL_INSTRUCTION", "Internal instruction", "Running an instruction that needs no execution unit."),
    ("SLEEP_WAIT", "Sleeping", "Sleeping, as the program asked."),
    ("OTHER_WAIT", "Other waiting", "Waiting for anything else."),
];

/// A stall reason in a few words, and in full. One that is not known keeps its name, and `None` is a wave that issued.
pub fn in_words(reason: Option<&str>) -> (&str, &str) {
    let Some(reason) = reason else { return ("Issuing", "Running an instruction.") };
    let known = place_of(reason).map(|place| REASONS[place]);
    known.map_or((reason, "A reason that Frameglass has no words for."), |(_, words, meaning)| (words, meaning))
}

/// Where a known reason comes in a stack or a key.
pub fn place_of(reason: &str) -> Option<usize> {
    REASONS.iter().position(|(name, ..)| *name == reason)
}

/// What a wave was doing.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// A host-trap sample does not say.
    Unknown,
    /// With the type of the instruction.
    Issued(String),
    /// With the reason.
    Stalled(String),
}

/// A place in a program. CSV has no addresses, so the same text on the same line of a kernel counts as one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct Site {
    pub kernel: Option<Arc<str>>,
    /// `None` if rocprofv3 could not decode it.
    pub instruction: Option<Arc<str>>,
    /// As `file:line`.
    pub line: Option<Arc<str>>,
}

#[derive(Clone, Copy)]
struct Sample {
    time_ns: i64,
    dispatch: u32,
    site: u32,
    state: u8,
    lanes: u8,
    waves: u16,
}

pub struct PcSamples {
    /// In order of time.
    samples: Vec<Sample>,
    sites: Vec<Site>,
    pub states: Vec<State>,
}

impl PcSamples {
    fn within(&self, span: Span) -> &[Sample] {
        let from = |time_ns| self.samples.partition_point(|sample| sample.time_ns < time_ns);
        &self.samples[from(span.start_ns)..from(span.end_ns.max(span.start_ns))]
    }

    pub fn count(&self, span: Span) -> usize {
        self.within(span).len()
    }

    /// The number of samples in each of `states`.
    pub fn count_states(&self, span: Span) -> Vec<u64> {
        let mut counts = vec![0; self.states.len()];
        self.within(span).iter().for_each(|sample| counts[usize::from(sample.state)] += 1);
        counts
    }

    pub fn has_reasons(&self) -> bool {
        self.states.iter().any(|state| *state != State::Unknown)
    }
}

/// One sample, as either format gives it.
struct Record<'a> {
    time_ns: u64,
    exec_mask: u64,
    /// The process, and its number for the dispatch.
    dispatch: (usize, u64),
    /// From `Builder::code`.
    code: u32,
    /// Whether it issued, and then the instruction's type, or else the reason. The other of the two means nothing.
    state: Option<(bool, &'a str)>,
    waves: u64,
}

#[derive(Default)]
struct Builder {
    /// Until `finish`, a sample's site has no kernel.
    samples: Vec<Sample>,
    codes: Vec<Site>,
    states: Vec<(Option<(bool, String)>, State)>,
    dispatches: HashMap<(usize, u64), u32>,
    kernels: HashMap<(usize, u64), Arc<str>>,
    remarks: Vec<String>,
}

impl Builder {
    fn code(&mut self, instruction: &str, comment: &str) -> u32 {
        let instruction = instruction.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = |text: &str| (!text.is_empty() && !instruction.is_empty()).then(|| printable(text).into());
        self.codes.push(Site { kernel: None, instruction: text(&instruction), line: text(comment) });
        self.codes.len() as u32 - 1
    }

    fn state(&mut self, written: Option<(bool, &str)>) -> Option<u8> {
        let is_same =
            |(known, _): &(Option<(bool, String)>, _)| known.as_ref().map(|(is, text)| (*is, &**text)) == written;
        let index = self.states.iter().position(is_same).unwrap_or_else(|| {
            let name = |text: &str, prefix| printable(text.trim().to_uppercase().trim_start_matches(prefix));
            let state = match written {
                None => State::Unknown,
                Some((true, text)) => State::Issued(name(text, TYPE_PREFIX)),
                Some((false, text)) => State::Stalled(name(text, REASON_PREFIX)),
            };
            self.states.push((written.map(|(is, text)| (is, text.to_owned())), state));
            self.states.len() - 1
        });
        index.try_into().ok()
    }

    /// Fails with what the file has that it should not.
    fn add(&mut self, record: Record<'_>) -> Result<(), &'static str> {
        let time_ns = i64::try_from(record.time_ns).ok().filter(|time_ns| *time_ns < Span::ALL.end_ns / 2);
        let next = self.dispatches.len() as u32;
        let sample = Sample {
            time_ns: time_ns.ok_or("a timestamp that is too large to be one")?,
            state: self.state(record.state).ok_or("more than 256 stall reasons and instruction types")?,
            waves: record.waves.try_into().map_err(|_| "a wave count that is too large to be one")?,
            lanes: record.exec_mask.count_ones() as u8,
            site: record.code,
            dispatch: *self.dispatches.entry(record.dispatch).or_insert(next),
        };
        self.samples.push(sample);
        Ok(())
    }

    fn finish(mut self, path: &Path) -> Result<Recording, FileError> {
        if self.samples.is_empty() {
            let advice = "record with rocprofv3 --pc-sampling-beta-enabled, and a shorter --pc-sampling-interval";
            return Err(FileError::refused(path, format!("holds no PC samples; {advice}")));
        }
        let mut names: Vec<_> = self.kernels.values().cloned().collect();
        names.sort_unstable();
        names.dedup();
        let mut kernel_of = vec![None; self.dispatches.len()];
        for (dispatch, index) in &self.dispatches {
            kernel_of[*index as usize] = self.kernels.get(dispatch).and_then(|name| names.binary_search(name).ok());
        }
        // Few kernels share one piece of code, so each code has a short list of its sites.
        let (mut sites, mut sites_of) = (Vec::new(), vec![Vec::<(Option<usize>, u32)>::new(); self.codes.len()]);
        for sample in &mut self.samples {
            let (kernel, code) = (kernel_of[sample.dispatch as usize], sample.site as usize);
            let known = &mut sites_of[code];
            let place = known.binary_search_by_key(&kernel, |(kernel, _)| *kernel).unwrap_or_else(|place| {
                known.insert(place, (kernel, sites.len() as u32));
                sites.push(Site { kernel: kernel.map(|kernel| names[kernel].clone()), ..self.codes[code].clone() });
                place
            });
            sample.site = known[place].1;
        }
        self.samples.sort_unstable_by_key(|sample| sample.time_ns);
        let states = self.states.into_iter().map(|(_, state)| state).collect();
        let samples = PcSamples { samples: self.samples, sites, states };
        Ok(Recording::in_memory(counters::store_of(samples), self.remarks))
    }
}

/// At most `most_bytes` of what an xz file holds, in a temporary file. `None` if it is not one.
fn unpacked(path: &Path, most_bytes: u64) -> Option<io::Result<tempfile::NamedTempFile>> {
    let mut magic = [0; XZ_MAGIC.len()];
    path.is_file().then(|| File::open(path).ok())??.read_exact(&mut magic).ok().filter(|()| magic == XZ_MAGIC)?;
    let unpack = || {
        let mut packed = lzma_rust2::XzReader::new(io::BufReader::new(File::open(path)?), true).take(most_bytes);
        let mut file = tempfile::NamedTempFile::new()?;
        io::copy(&mut packed, &mut file).map(|_| file)
    };
    Some(unpack())
}

fn is_plain_recording(path: &Path) -> bool {
    json::is_results(path) || csv::find(path).is_some()
}

/// Whether a file is rocprofv3's samples, plain or packed with xz.
pub fn is_recording(path: &Path) -> bool {
    match unpacked(path, SNIFFED_BYTES) {
        Some(start) => start.is_ok_and(|start| is_plain_recording(start.path())),
        None => is_plain_recording(path),
    }
}

/// `None` if the file is of another kind.
pub fn open(path: &Path) -> Option<Result<Recording, FileError>> {
    if !is_recording(path) {
        let what = "is rocprofv3's kernel trace, which holds no samples; open the pc_sampling file beside it";
        return csv::find_trace(path).map(|_| Err(FileError::refused(path, what)));
    }
    let read = || {
        let plain = unpacked(path, (LARGEST_GIB << 30) + 1).transpose().map_err(FileError::io("unpack", path))?;
        let (text, mut builder) = (plain.as_ref().map_or(path, |plain| plain.path()), Builder::default());
        sheet::refuse_if_too_large(path, text.metadata().map_err(FileError::io("read", path))?.len())?;
        let outcome = match csv::find(text).filter(|_| !json::is_results(text)) {
            Some(sheet) => csv::read(sheet, &mut builder).map(|()| csv::join_kernel_trace(path, &mut builder)),
            None => json::read(text, &mut builder),
        };
        match outcome {
            Err(FileError::Refused { what, .. }) => Err(FileError::refused(path, what)),
            outcome => outcome.and_then(|()| builder.finish(path)),
        }
    };
    Some(read())
}
