//! Puts the frames, sensors and facts of another tool's log into a store.

use std::path::Path;
use std::sync::Arc;

use super::known;
use super::sheet::{End, key};
use crate::counter::{Counter, Pick};
use crate::event::{Event, Gap, Reason, Rows, Stream, Subject, TableId, TableSpec, printable};
use crate::files::FileError;
use crate::gpu::Gpu;
use crate::session::{Recording, details};
use crate::store::{PAUSE_NS, Store, frame_columns};
use crate::time::{MILLISECOND, SECOND, Span};

/// Where a log's first frame ends. Its own clock may start anywhere, and times must not be negative.
pub const ORIGIN_NS: i64 = 1000 * SECOND;
/// A longer frame time is believed only if the log's clock agrees. MangoHud can begin with the machine's uptime.
const LONGEST_FRAME_MS: f64 = 100_000.0;
/// Rows are missing where the log's clock moves this much further than the frames on both sides explain.
const SHORTEST_HOLE_MS: f64 = 250.0;
const LONGEST_LOG_DAYS: f64 = 365.0;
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

    /// Returns the time that each row covers, which for a row that holds no frame is none.
    pub fn add_frames(&mut self, frames: Frames) -> Result<Vec<Span>, FileError> {
        let Frames { stream, mut times_ms, stamps_ms, columns } = frames;
        let total_ms: f64 = times_ms.iter().filter(|ms| (0.0..=LONGEST_FRAME_MS).contains(*ms)).sum();
        let longest_ms = LONGEST_LOG_DAYS * 86_400_000.0;
        if total_ms > longest_ms || stamps_ms.iter().any(|ms| ms.abs() > longest_ms) {
            return Err(FileError::refused(self.path, format!("is longer than the limit of {LONGEST_LOG_DAYS} days")));
        }
        let spans = place(&times_ms, &stamps_ms, stream.sampled);
        drop(stamps_ms);
        times_ms.iter_mut().filter(|ms| **ms > (PAUSE_NS / MILLISECOND) as f64).for_each(|ms| *ms = f64::NAN);
        let columns = columns.into_iter().filter(|(_, values)| values.iter().any(|value| !value.is_nan()));
        let (counters, mut columns): (Vec<_>, Vec<_>) = [(frame_columns::TIME, times_ms)]
            .into_iter()
            .chain(columns)
            .map(|(id, values)| (known::column(id), values))
            .unzip();
        let is_frame = |span: &Span| span.length_ns() > 0;
        let mut kept = spans.clone();
        kept.retain(is_frame);
        self.rows_without_time += spans.len() - kept.len();
        for column in columns.iter_mut().filter(|column| column.len() > kept.len()) {
            let mut rows = spans.iter();
            column.retain(|_| rows.next().is_some_and(is_frame));
        }
        let formulas = Vec::from_iter(known::formula("frame.fps"));
        self.add_table(
            TableSpec::new(TableId::unused(), Subject::Stream(stream), counters, &formulas),
            Rows { spans: kept, columns },
        );
        Ok(spans)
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
        let (table, has_every_frame) = (spec.id, spec.stream().is_some_and(|stream| !stream.sampled));
        self.store.apply(&Event::Table(Arc::new(spec)));
        let holes = rows.spans.windows(2).map(|pair| Span::new(pair[0].end_ns, pair[1].start_ns));
        for span in holes.filter(|hole| has_every_frame && hole.length_ns() > 0) {
            let detail = "The log has no frames for this time";
            self.store.apply(&Event::Gap(Gap::new(table, span, Reason::Lost, detail)));
        }
        self.store.apply(&Event::Rows(table, rows));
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

/// Frames follow each other without a break, so that each keeps its exact length; the log's clock only places the first
/// and shows holes. Samples lie where the clock says.
fn place(times_ms: &[f64], stamps_ms: &[f64], is_sampled: bool) -> Vec<Span> {
    let ns = |ms: f64| (ms * MILLISECOND as f64 + 0.5) as i64;
    let (mut end_ns, mut previous) = (0, None::<(f64, f64)>);
    let span = |(&time_ms, &stamp_ms): (&f64, &f64)| {
        let step_ms = previous.map_or(f64::NAN, |(_, previous_ms)| stamp_ms - previous_ms);
        if !(time_ms > 0.0 && (time_ms <= LONGEST_FRAME_MS || (step_ms - time_ms).abs() < SHORTEST_HOLE_MS)) {
            return Span::new(end_ns, end_ns);
        }
        let length_ns = ns(time_ms).max(1);
        let follows_clock =
            is_sampled || previous.is_none_or(|(previous_ms, _)| step_ms > previous_ms + time_ms + SHORTEST_HOLE_MS);
        let by_clock_ns = ORIGIN_NS + ns(stamp_ms);
        let start_ns = if follows_clock { end_ns.max(by_clock_ns - length_ns) } else { end_ns };
        end_ns = if is_sampled && by_clock_ns > start_ns { by_clock_ns } else { start_ns + length_ns };
        previous = Some((time_ms, stamp_ms));
        Span::new(start_ns, end_ns)
    };
    times_ms.iter().zip(stamps_ms).map(span).collect()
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
