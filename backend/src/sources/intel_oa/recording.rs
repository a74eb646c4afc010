//! Opens the `.record` files of `i915-perf-recorder` and `xe-perf-recorder`. The reports stay in the file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use super::decoder::Decoder;
use super::device::{Device, Extras, Topology, XE_HP, XE2};
use super::layout::{LANES, Layout, word};
use super::records::{BUFFER_LOST, HEADER_BYTES, Record, SAMPLE, records};
use super::sets::Sets;
use super::{INTEL, definitions, install};
use crate::counter::{Pick, search};
use crate::event::{Event, Gap, Reason, Rows, Setup, TableSpec, printable};
use crate::files::{FileError, Folders};
use crate::gpu::Gpu;
use crate::import::Purpose;
use crate::session::shelf::{Extent, Medium, Shelf, ShelvedBlock};
use crate::session::{CUT_SHORT, Recording};
use crate::store::Store;
use crate::store::block::summarise;
use crate::store::stat::Stat;
use crate::time::Span;
use clock::Clock;

mod clock;

/// The first record's type, which tells the recorders apart. The device, topology and correlation records follow it.
const I915_VERSION: u32 = 0x1_0000;
const XE_VERSION: u32 = 4;
const DEVICE: u32 = 1;
const TOPOLOGY: u32 = 2;
const CORRELATION: u32 = 3;
const DEVICE_BYTES: usize = 336;

/// What is read at once, and becomes one block. It holds any two records, and stays in the CPU's cache.
const PIECE_BYTES: usize = 132 << 10;

/// What the window shows at first, as far as the set has it.
const FIRST_TRACKS: [&str; 9] = [
    "gpu.busy",
    "shader.issue",
    "shader.stalled",
    "shader.occupancy",
    "memory.bandwidth",
    "gpu.clock",
    "oa.BusiestContext",
    "shader.pixel_threads",
    "shader.compute_threads",
];

fn version_record(file: &File) -> Option<(u32, u32)> {
    let mut bytes = [0; 16];
    file.read_exact_at(&mut bytes, 0).ok()?;
    let record = records(&bytes).next()?.ok()?;
    (matches!(record.kind, I915_VERSION | XE_VERSION) && record.end() == bytes.len())
        .then(|| (record.kind, word(record.body, 0)))
}

pub fn is_recording(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(|file| version_record(&file).is_some())
}

/// What the records before the first report say.
struct Header {
    driver: &'static str,
    pci_id: u16,
    device: Device,
    layout: Layout,
    set: String,
    guid: String,
    /// Of the device record.
    offset: usize,
}

struct Reader<'a> {
    path: &'a Path,
    file: File,
    size: u64,
    first_kind: u32,
    buffer: Vec<u8>,
}

/// Reports with no loss between them. The first is also the last of the piece before, unless a loss lies between.
struct Piece {
    extent: Extent,
    decoder: Decoder,
    /// Counted from the file's first report.
    start_ticks: i64,
    end_ticks: i64,
    rows: usize,
    totals: [u64; LANES],
}

#[derive(Default)]
struct Scan {
    pieces: Vec<Piece>,
    /// CPU time and command streamer time.
    correlations: Vec<(u64, u64)>,
    first_timestamp: u32,
    is_cut: bool,
}

pub fn open(path: &Path, folders: &Folders, purpose: Purpose) -> Result<Recording, FileError> {
    let mut reader = Reader::new(path)?;
    let header = reader.header()?;
    let sets = load_set(path, folders, &header)?;
    let (set, scan) = (&sets.sets[0], reader.scan(&header)?);
    // On these GPUs reports count twice as fast as the command streamer.
    let usual_ratio = if (XE_HP..XE2).contains(&header.device.platform.version) { 2 } else { 1 };
    let clock = Clock::new(&scan.correlations, scan.first_timestamp, header.device.timestamp_hz, usual_ratio);

    let gpu = Gpu {
        address: "unknown".to_owned(),
        driver: header.driver.to_owned(),
        name: Gpu::name_of(INTEL, header.pci_id),
        folder: None,
    };
    let (spec, shelf) = (Arc::new(sets.table(set, &gpu.address)), Arc::new(Shelf::new(Medium::File(reader.file))));
    let mut store =
        Store::new(Setup { gpu: Some(gpu), tracks: FIRST_TRACKS.map(Pick::plain).to_vec(), ..Setup::default() });
    store.apply(&Event::Table(spec.clone()));
    let rows = Arc::new(RowMaker { clock, lanes: set.lanes() });
    let mut last_end = None;
    for piece in scan.pieces {
        let start_ns = rows.clock.time_ns(piece.start_ticks).max(last_end.map_or(0, |(_, end_ns)| end_ns));
        let span = Span::new(start_ns, rows.clock.time_ns(piece.end_ticks).max(start_ns + piece.rows as i64));
        if let Some((_, end_ns)) =
            last_end.replace((piece.end_ticks, span.end_ns)).filter(|(ticks, _)| *ticks != piece.start_ticks)
        {
            let detail = "The kernel's buffer overflowed while this was recorded";
            store.apply(&Event::Gap(Gap::new(spec.id, Span::new(end_ns, start_ns), Reason::Lost, detail)));
        }
        let totals = totals_alone(&spec, &rows.lanes, &piece, span);
        let (offset, row_count, rows) = (piece.extent.offset, piece.rows, rows.clone());
        let read = move |shelf: &Shelf| rows.of(&piece, span, &shelf.read(piece.extent)?);
        let summary =
            (purpose == Purpose::Plots).then(|| read(&shelf)).flatten().map_or(totals, |rows| summarise(&spec, &rows));
        let table = store.table_mut(spec.id).expect("the table was added above");
        table.push_block(span, row_count, &summary, ShelvedBlock::place(&shelf, &spec, offset, read));
    }
    let other_guid = (set.guid != header.guid).then(|| {
        format!("It was recorded with another version of the set {}, so some values may be wrong", header.set)
    });
    Ok(Recording::new(store, shelf, scan.is_cut.then(|| CUT_SHORT.to_owned()).into_iter().chain(other_guid).collect()))
}

fn load_set(path: &Path, folders: &Folders, header: &Header) -> Result<Sets, FileError> {
    let Some(file) = definitions::installed(folders, header.device.platform) else {
        let command = install::PART.as_fix("").command;
        return Err(FileError::refused(
            path,
            format!(
                "needs Intel's metric definitions for {}; this installs them: {command}",
                header.device.platform.name
            ),
        ));
    };
    let mut symbols = Vec::new();
    let is_wanted = |symbol: &str| {
        symbols.push(symbol.to_owned());
        symbol == header.set
    };
    let sets = definitions::load(&file, &header.device, is_wanted)?;
    let fault = match sets.first() {
        Some(set) if set.layout == header.layout => return Ok(Sets::new(sets)),
        Some(_) => format!("a report format that the set {} does not have", header.set),
        None => {
            let nearest = search::suggestion(&search::nearest(&header.set, symbols.iter().map(String::as_str)));
            format!("the set \"{}\", which {} does not define{nearest}", header.set, file.display())
        }
    };
    Err(FileError::refused(path, format!("names, in the record at byte {}, {fault}", header.offset)))
}

/// A summary that has each column's total, and no extremes.
fn totals_alone(spec: &TableSpec, lanes: &[usize], piece: &Piece, span: Span) -> Vec<Stat> {
    let columns = lanes.iter().map(|lane| Stat {
        amount: piece.totals[*lane] as f64,
        weight: span.length_ns() as f64,
        ..Stat::EMPTY
    });
    columns.chain(std::iter::repeat(Stat::EMPTY)).take(spec.series_count()).collect()
}

struct RowMaker {
    clock: Clock,
    lanes: Vec<usize>,
}

impl RowMaker {
    /// `None` if the file has changed since it was opened.
    fn of(&self, piece: &Piece, span: Span, bytes: &[u8]) -> Option<Rows> {
        let reports: Vec<_> =
            records(bytes).flatten().filter(|record| record.kind == SAMPLE).map(|record| record.body).collect();
        (reports.len() == piece.rows + 1 && reports.iter().all(|report| report.len() == piece.decoder.report_bytes()))
            .then_some(())?;
        let columns = piece.decoder.clone().deltas(&reports, &self.lanes);
        let (mut ticks, mut end_ns) = (piece.start_ticks, span.start_ns);
        let spans = columns[0].iter().zip((0..piece.rows as i64).rev()).map(|(length, rows_left)| {
            ticks += length.min(u32::MAX.into()) as i64;
            let wanted_ns = if rows_left == 0 { span.end_ns } else { self.clock.time_ns(ticks) };
            let start_ns = end_ns;
            end_ns = wanted_ns.clamp(start_ns + 1, span.end_ns - rows_left);
            Span::new(start_ns, end_ns)
        });
        Some(Rows { spans: spans.collect(), columns })
    }
}

impl<'a> Reader<'a> {
    fn new(path: &'a Path) -> Result<Self, FileError> {
        let file = File::open(path).map_err(FileError::io("open", path))?;
        let size = file.metadata().map_err(FileError::io("open", path))?.len();
        match version_record(&file) {
            Some((first_kind, 1)) => Ok(Self { path, file, size, first_kind, buffer: vec![0; PIECE_BYTES] }),
            _ => {
                Err(FileError::refused(path, "is not a recording of version 1, which is the one that Frameglass reads"))
            }
        }
    }

    fn read(&mut self, offset: u64) -> Result<usize, FileError> {
        let length = (self.size - offset).min(PIECE_BYTES as u64) as usize;
        self.file
            .read_exact_at(&mut self.buffer[..length], offset)
            .map(|()| length)
            .map_err(FileError::io("read", self.path))
    }

    fn impossible(&self, offset: u64, what: &str) -> FileError {
        FileError::refused(self.path, format!("has an impossible record at byte {offset}: {what}"))
    }

    fn too_short(&self, offset: u64) -> FileError {
        self.impossible(offset, &format!("its size is less than the {HEADER_BYTES} bytes of a header"))
    }

    fn header(&mut self) -> Result<Header, FileError> {
        let length = self.read(0)?;
        let before_reports =
            records(&self.buffer[..length]).take_while(|record| !matches!(record, Ok(Record { kind: SAMPLE, .. })));
        let before_reports: Vec<_> =
            before_reports.collect::<Result<_, _>>().map_err(|offset| self.too_short(offset as u64))?;
        let find = |kind, name| {
            let found = before_reports.iter().find(|record| record.kind == self.first_kind + kind);
            found.ok_or_else(|| {
                FileError::refused(
                    self.path,
                    format!("has no {name} record before its reports; it may have been cut short"),
                )
            })
        };
        let (record, topology) = (find(DEVICE, "device")?, find(TOPOLOGY, "topology")?);
        let impossible = |record: &Record<'_>, what| self.impossible(record.offset as u64, what);
        let body = record
            .body
            .first_chunk::<DEVICE_BYTES>()
            .ok_or_else(|| impossible(record, "a device record has 336 bytes"))?;
        let topology = Topology::from_i915(topology.body)
            .ok_or_else(|| impossible(topology, "the topology's masks lie outside it"))?;
        let timestamp_hz = Some(word(body, 0))
            .filter(|hz| *hz >= 1000 && word(body, 4) == 0)
            .ok_or_else(|| impossible(record, "no GPU has that time stamp rate"))?;
        let layout = match (self.first_kind, word(body, 32)) {
            (I915_VERSION, 5) => Layout::A45,
            (I915_VERSION, 10) | (XE_VERSION, 4) => Layout::A32u40,
            (I915_VERSION, 12) | (XE_VERSION, 6) => Layout::A24u40,
            (I915_VERSION, 14) | (XE_VERSION, 10) => Layout::Media,
            (XE_VERSION, 11) => Layout::Pec64,
            _ => return Err(impossible(record, "Frameglass does not know its report format")),
        };
        let pci_id = word(body, 8) as u16;
        // Unless it is told otherwise, the kernel offers one engine of each of these classes.
        let extras = Extras { compute_engines: Some(1), copy_engines: Some(1), ..Extras::default() };
        let device = Device::new(pci_id, word(body, 12), timestamp_hz.into(), topology, extras);
        let mut device = device.ok_or_else(|| {
            FileError::refused(self.path, format!("is from the GPU {pci_id:04x}, for which there are no metric sets"))
        })?;
        device.max_clock_hz = Some(word(body, 20).into()).filter(|hz| *hz > 0);
        let text = |bytes: &[u8]| {
            printable(&String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()))
        };
        let driver = if self.first_kind == XE_VERSION { "xe" } else { "i915" };
        Ok(Header {
            driver,
            pci_id,
            device,
            layout,
            set: text(&body[36..292]),
            guid: text(&body[292..332]),
            offset: record.offset,
        })
    }

    fn scan(&mut self, header: &Header) -> Result<Scan, FileError> {
        let (layout, mut scan) = (header.layout, Scan::default());
        let mut decoder = Decoder::new(layout, header.device.platform.version);
        // Reading starts again at the last report, and `seen` is where the records that were not looked at yet begin.
        let (mut offset, mut seen, mut last) = (0, 0, None::<(u32, i64)>);
        loop {
            let length = self.read(offset)?;
            let (mut reports, mut extent, seen_before) =
                (Vec::with_capacity(length / layout.report_bytes()), 0..0, seen);
            let (mut restart, mut has_loss) = (None, false);
            for record in records(&self.buffer[..length]) {
                let record = record.map_err(|at| self.too_short(offset + at as u64))?;
                let at = offset + record.offset as u64;
                match record.kind {
                    SAMPLE if record.body.len() != layout.report_bytes() => {
                        return Err(self.impossible(
                            at,
                            &format!(
                                "it holds {} bytes, and a report has {}",
                                record.body.len(),
                                layout.report_bytes()
                            ),
                        ));
                    }
                    SAMPLE => {
                        extent = if reports.is_empty() { record.offset } else { extent.start }..record.end();
                        reports.push(record.body);
                        restart = Some(at);
                    }
                    BUFFER_LOST => has_loss = true,
                    kind if kind == self.first_kind + CORRELATION && at >= seen => match record.body.as_chunks().0 {
                        [cpu_ns, ticks] => {
                            scan.correlations.push((u64::from_le_bytes(*cpu_ns), u64::from_le_bytes(*ticks)))
                        }
                        _ => return Err(self.impossible(at, "a correlation record has 16 bytes")),
                    },
                    _ => {}
                }
                seen = seen.max(offset + record.end() as u64);
                if has_loss {
                    break;
                }
            }
            if let Some((first, final_report)) = reports.first().zip(reports.last()) {
                let timestamp = layout.time_of(first);
                let start_ticks =
                    last.map_or(0, |(last_timestamp, ticks)| ticks + i64::from(timestamp.wrapping_sub(last_timestamp)));
                scan.first_timestamp = if last.is_none() { timestamp } else { scan.first_timestamp };
                let (before, totals) = (decoder.clone(), decoder.totals(&reports));
                let rows = reports.len() - 1;
                let end_ticks = start_ticks + totals[layout.time_lane()].min(u64::from(u32::MAX) * rows as u64) as i64;
                last = Some((layout.time_of(final_report), end_ticks));
                let extent = Extent { offset: offset + extent.start as u64, length: extent.len() };
                scan.pieces.extend((rows > 0).then_some(Piece {
                    extent,
                    decoder: before,
                    start_ticks,
                    end_ticks,
                    rows,
                    totals,
                }));
            }
            if has_loss {
                decoder.forget();
            } else if offset + length as u64 == self.size {
                // A finished recording ends with a correlation, and has one before its reports too.
                scan.is_cut = seen < self.size || scan.correlations.len() < 2 || last_is_report(restart, seen, layout);
                return Ok(scan);
            }
            offset = restart.filter(|_| !has_loss && seen > seen_before).unwrap_or(seen);
        }
    }
}

fn last_is_report(last_report: Option<u64>, end: u64, layout: Layout) -> bool {
    last_report.is_some_and(|offset| offset + (HEADER_BYTES + layout.report_bytes()) as u64 == end)
}
