//! Puts the frames, sensors and facts of another tool's log into a store.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use super::known;
use super::placing::{LONGEST_LOG_DAYS, Placed, spans_of};
use super::sheet::{End, key};
use crate::counter::{Counter, Pick};
use crate::event::{Event, Gap, Reason, Rows, Stream, Subject, TableId, TableSpec, printable};
use crate::files::FileError;
use crate::gpu::Gpu;
use crate::session::{Recording, details};
use crate::store::block::Block;
use crate::store::{PAUSE_NS, Store, frame_columns};
use crate::time::{MILLISECOND, Span};

const LONGEST_FACT: usize = 200;

const SAMPLED: &str = "This log is sampled: it holds only the latest frame of each interval, so its figures describe \
                       those samples and not all frames. MangoHud logs every frame with log_interval=0";

/// What the window shows at first, as far as the log has it.
const FIRST_TRACKS: [&str; 10] = [
    frame_columns::GPU_BUSY,
    "gpu.busy",
    "gpu.clock",
    "gpu.power",
    "gpu.temp",
    "gpu.vram_used",
    frame_columns::CPU,
    "cpu.busy",
    "ram.used",
    "frame.until_displayed",
];

/// Each fact about the set-up, with what other tools call it.
const FACTS: [(&str, &[&str]); 10] = [
    (details::CPU, &["CPU", "Processor"]),
    (details::DRIVER, &["driver", "GPUDriverVersion", "Base Driver Version"]),
    (details::KERNEL, &["kernel"]),
    (details::OS, &["OS"]),
    (details::RAM, &["System RAM"]),
    (details::GOVERNOR, &["cpuscheduler"]),
    ("Resolution", &["Resolution", "ResolutionInfo"]),
    ("API", &["Runtime", "PresentRuntime", "ApiInfo"]),
    ("Motherboard", &["Motherboard"]),
    ("Comment", &["Comment"]),
];

/// A counter's id, and a value for each row.
pub type Column = (&'static str, Vec<f64>);

/// One stream's rows, as a log has them.
#[derive(Default)]
pub struct Frames {
    pub stream: Stream,
    pub times_ms: Vec<f64>,
    /// When each frame ended, counted from the log's first. NaN where that is not known.
    pub stamps_ms: Vec<f64>,
    pub columns: Vec<Column>,
}

pub struct Log<'a> {
    pub path: &'a Path,
    pub store: Store,
    pub remarks: Vec<String>,
    rows_without_time: usize,
}

impl<'a> Log<'a> {
    pub fn new(path: &'a Path) -> Self {
        let mut store = Store::default();
        store.setup.tracks = FIRST_TRACKS.map(Pick::plain).to_vec();
        store.setup.recorded_at = name_and_time(path).1;
        Self { path, store, remarks: Vec::new(), rows_without_time: 0 }
    }

    /// For a log that does not name its game.
    pub fn name(&self) -> String {
        name_and_time(self.path).0
    }

    /// Keeps what it knows to be a fact about the set-up, and ignores the rest.
    pub fn fact(&mut self, name: &str, value: &str) {
        let (name, value) = (key(name), printable(&value.trim().chars().take(LONGEST_FACT).collect::<String>()));
        if matches!(value.as_str(), "" | "-" | "NA") {
            return;
        }
        if name == "gpu" {
            self.store.setup.gpu = Some(Gpu { address: "unknown".to_owned(), name: value, ..Gpu::default() });
        } else if let Some((fact, _)) = FACTS.iter().find(|(_, names)| names.iter().any(|known| key(known) == name)) {
            self.store.setup.details.entry((*fact).to_owned()).or_insert(value);
        }
    }

    pub fn ended(&mut self, end: End) {
        self.remarks.extend((end == End::Cut).then(|| "The log is cut short; its last row is left out".to_owned()));
    }

    pub fn add_frames(&mut self, frames: Frames) -> Result<Placed, FileError> {
        let Frames { stream, times_ms, stamps_ms, columns } = frames;
        let too_long = || FileError::refused(self.path, format!("is longer than the limit of {LONGEST_LOG_DAYS} days"));
        let placed = Placed::new(&times_ms, stamps_ms, stream.sampled).ok_or_else(too_long)?;
        let columns = columns.into_iter().filter(|(_, values)| values.iter().any(|value| !value.is_nan()));
        let (counters, mut columns): (Vec<_>, Vec<_>) = [(frame_columns::TIME, times_ms)]
            .into_iter()
            .chain(columns)
            .map(|(id, values)| (known::column(id), values))
            .unzip();
        let mut ends_ns = Cow::from(&placed.ends_ns);
        if !placed.rows_without_frame.is_empty() {
            self.rows_without_time += placed.rows_without_frame.len();
            placed.keep_frames(ends_ns.to_mut());
            columns.iter_mut().for_each(|column| placed.keep_frames(column));
        }
        let part = |frames: Range<usize>| {
            let spans = spans_of(&ends_ns, &columns[0], frames.clone());
            let mut columns: Vec<_> = columns.iter().map(|column| column[frames.clone()].to_vec()).collect();
            blank_pauses(&mut columns[0]);
            Rows { spans, columns }
        };
        let formulas = Vec::from_iter(known::formula("frame.fps"));
        let spec = TableSpec::new(TableId::unused(), Subject::Stream(stream), counters, &formulas);
        self.add_in_parts(spec, ends_ns.len(), part);
        Ok(placed)
    }

    /// In a log of every frame, time between two rows is a gap.
    fn add_in_parts(&mut self, spec: TableSpec, count: usize, part: impl Fn(Range<usize>) -> Rows + Sync) {
        let (id, has_every_frame) = (spec.id, spec.stream().is_some_and(|stream| !stream.sampled));
        let blocks = self.store.add_table(spec, count, part).blocks().iter().filter(|_| has_every_frame);
        let (mut holes, mut end_ns) = (Vec::new(), i64::MAX);
        for detail in blocks.filter_map(Block::detail) {
            for row in &detail.rows.spans {
                (row.start_ns > end_ns).then(|| holes.push(Span::new(end_ns, row.start_ns)));
                end_ns = row.end_ns;
            }
        }
        for hole in holes {
            self.store.apply(&Event::Gap(Gap::new(id, hole, Reason::Lost, "The log has no frames for this time")));
        }
    }

    /// Leaves out the columns that have no value, and of those with one id all but the first.
    pub fn add_sensors(&mut self, spans: Vec<Span>, sensors: Vec<Column>) {
        let (mut counters, mut columns) = (Vec::<Counter>::new(), Vec::new());
        for (id, values) in sensors.into_iter().filter(|(_, values)| values.iter().any(|value| !value.is_nan())) {
            let counter = known::column(id);
            if counters.iter().all(|known| known.id != counter.id) {
                counters.push(counter);
                columns.push(values);
            }
        }
        if !columns.is_empty() {
            self.add_table(TableSpec::new(TableId::unused(), Subject::Machine, counters, &[]), Rows { spans, columns });
        }
    }

    pub fn add_table(&mut self, spec: TableSpec, rows: Rows) {
        self.add_in_parts(spec, rows.len(), |range| rows.part(range));
    }

    pub fn finish(mut self) -> Result<Recording, FileError> {
        if self.store.span().is_none() {
            return Err(FileError::refused(self.path, "has the names of a log's columns, but no rows with values"));
        }
        if self.store.streams().iter().filter_map(|table| table.spec.stream()).any(|stream| stream.sampled) {
            self.remarks.push(SAMPLED.to_owned());
        }
        if self.rows_without_time > 0 {
            self.remarks.push(format!("Rows without a possible frame time are left out: {}", self.rows_without_time));
        }
        Ok(Recording::in_memory(self.store, self.remarks))
    }
}

/// A pause has no frame time.
pub fn blank_pauses(times_ms: &mut [f64]) {
    times_ms.iter_mut().filter(|ms| **ms > (PAUSE_NS / MILLISECOND) as f64).for_each(|ms| *ms = f64::NAN);
}

/// The median of the ratios that are numbers, among some thousand spread over `0..count`.
pub fn usual(count: usize, ratio: impl Fn(usize) -> f64) -> Option<f64> {
    let ratios = (0..count).step_by((count / 2000) | 1).map(ratio);
    let mut ratios: Vec<_> = ratios.filter(|ratio| ratio.is_finite() && *ratio > 0.0).collect();
    let middle = ratios.len() / 2;
    (!ratios.is_empty()).then(|| *ratios.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// From a file's name, which loggers end with the local time.
fn name_and_time(path: &Path) -> (String, Option<i64>) {
    let stem = printable(&path.file_stem().unwrap_or_default().to_string_lossy());
    let stem = stem.trim_end_matches("_Log");
    let dated = ["%Y-%m-%d_%H-%M-%S", "%Y-%m-%dT%H%M%S", "%Y_%m_%dT%H%M%S"].into_iter().find_map(|format| {
        stem.match_indices(['_', '-']).find_map(|(at, _)| {
            let time = jiff::civil::DateTime::strptime(format, &stem[at + 1..]).ok()?;
            Some((
                stem[..at].to_owned(),
                Some(time.to_zoned(jiff::tz::TimeZone::system()).ok()?.timestamp().as_second()),
            ))
        })
    });
    dated.unwrap_or_else(|| (stem.to_owned(), None))
}
