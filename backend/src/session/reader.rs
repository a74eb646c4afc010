//! Opens a session from its summaries, leaving the rows in the file. The file is not trusted.
//!
//! It steps from one record's header to the next and needs no index, so a file that was cut opens like a whole one.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use mcap::records::{Record, op};

use super::codec::Summary;
use super::shelf::{Extent, Medium, Shelf, ShelvedBlock};
use super::*;
use crate::counter::formula::is_id;
use crate::event::{Derived, Event, Rows, Subject, TableId, printable};
use crate::files::FileError;
use crate::store::Store;
use crate::time::Span;

const RECORD_HEADER_BYTES: usize = 9;
const MESSAGE_HEADER_BYTES: usize = 22;
const LONGEST_RECORD_BYTES: usize = 32 << 20;
const MOST_SERIES_IN_TABLE: usize = 4096;

pub(crate) const CUT_SHORT: &str = "The recording is still running or was cut short; it is read up to where it stops";

pub struct Recording {
    pub store: Store,
    shelf: Arc<Shelf>,
    remarks: Vec<String>,
}

/// Whether a file is a recording, of any version.
pub fn is_session(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(|file| format_version(&Shelf::new(Medium::File(file))).is_some())
}

impl Recording {
    /// `remarks` are warnings that opening the file gave.
    pub(crate) fn new(store: Store, shelf: Arc<Shelf>, remarks: Vec<String>) -> Self {
        Self { store, shelf, remarks }
    }

    pub(crate) fn in_memory(store: Store, remarks: Vec<String>) -> Self {
        Self::new(store, Arc::new(Shelf::new(Medium::Embedded(&[]))), remarks)
    }

    pub fn open(path: &Path) -> Result<Self, FileError> {
        // Opening a pipe would wait for its writer.
        let metadata = path.metadata().map_err(FileError::io("open", path))?;
        if !metadata.is_file() {
            return Err(FileError::refused(path, "is not a Frameglass session: it is not a regular file"));
        }
        Self::read(path, Medium::File(File::open(path).map_err(FileError::io("open", path))?), metadata.len())
    }

    pub fn from_bytes(bytes: &'static [u8]) -> Result<Self, FileError> {
        Self::read(Path::new("the bundled recording"), Medium::Embedded(bytes), bytes.len() as u64)
    }

    fn read(path: &Path, medium: Medium, size: u64) -> Result<Self, FileError> {
        let shelf = Arc::new(Shelf::new(medium));
        match format_version(&shelf) {
            Some(FORMAT_VERSION) => {}
            Some(version) => {
                let what = format!(
                    "has session format {version}, and this Frameglass reads format {FORMAT_VERSION}; upgrade to open it"
                );
                return Err(FileError::refused(path, what));
            }
            None => return Err(FileError::refused(path, "is not a Frameglass session")),
        }
        let mut scan = Scan {
            shelf: shelf.clone(),
            store: Store::default(),
            channels: HashMap::new(),
            unsummarised: HashMap::new(),
        };
        let mut offset = mcap::MAGIC.len() as u64;
        let mut is_whole = false;
        while let Some((opcode, channel, body)) =
            record_at(&shelf, offset).filter(|(.., body)| body.offset + body.length as u64 <= size)
        {
            offset = body.offset + body.length as u64;
            let understood = match opcode {
                op::CHANNEL => scan.channel(body),
                op::MESSAGE => scan.message(channel, body),
                op::DATA_END => {
                    is_whole = true;
                    break;
                }
                op::HEADER => Some(()),
                _ => None,
            };
            understood.unwrap_or_else(|| shelf.mark_damaged(body.offset));
        }
        for table in scan.unsummarised.keys().copied().collect::<Vec<_>>() {
            scan.read_unsummarised(table);
        }
        Ok(Self::new(scan.store, shelf, (!is_whole).then(|| CUT_SHORT.to_owned()).into_iter().collect()))
    }

    /// What is wrong with the file. Damage is found when rows are read, so ask after using them.
    pub fn warnings(&self) -> Vec<String> {
        let damaged = Some(self.shelf.damaged_count()).filter(|count| *count > 0);
        self.remarks
            .iter()
            .cloned()
            .chain(damaged.map(|count| format!("Damaged blocks were left out of the recording: {count}")))
            .collect()
    }
}

/// A record's opcode, the first two bytes of its body (for a message, its channel), and its body.
fn record_at(shelf: &Shelf, offset: u64) -> Option<(u8, u16, Extent)> {
    let header = shelf.read(Extent { offset, length: RECORD_HEADER_BYTES + 2 })?;
    let (opcode, rest) = header.split_first().filter(|(opcode, _)| **opcode != 0)?;
    let (length, channel) = rest.split_first_chunk()?;
    let length = usize::try_from(u64::from_le_bytes(*length)).ok().filter(|length| *length <= LONGEST_RECORD_BYTES)?;
    Some((
        *opcode,
        u16::from_le_bytes(*channel.first_chunk()?),
        Extent { offset: offset + RECORD_HEADER_BYTES as u64, length },
    ))
}

fn format_version(shelf: &Shelf) -> Option<u32> {
    shelf.read(Extent { offset: 0, length: mcap::MAGIC.len() }).filter(|magic| magic == mcap::MAGIC)?;
    let (opcode, _, body) = record_at(shelf, mcap::MAGIC.len() as u64)?;
    match mcap::parse_record(opcode, &shelf.read(body)?).ok()? {
        Record::Header(header) => header.profile.strip_prefix(PROFILE_PREFIX)?.parse().ok(),
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum Channel {
    Notes,
    Rows(TableId),
    Summaries(TableId),
}

/// Each method gives `None` for a damaged record.
struct Scan {
    shelf: Arc<Shelf>,
    store: Store,
    channels: HashMap<u16, Channel>,
    unsummarised: HashMap<TableId, Vec<Extent>>,
}

impl Scan {
    fn channel(&mut self, body: Extent) -> Option<()> {
        let bytes = self.shelf.read(body)?;
        let Record::Channel(channel) = mcap::parse_record(op::CHANNEL, &bytes).ok()? else { return None };
        let table = |prefix| {
            channel.topic.strip_prefix(prefix)?.parse().ok().map(TableId).filter(|id| self.store.table(*id).is_some())
        };
        let notes = (channel.topic == NOTES_TOPIC).then_some(Channel::Notes);
        let role = notes
            .or(table(ROWS_TOPIC_PREFIX).map(Channel::Rows))
            .or(table(SUMMARIES_TOPIC_PREFIX).map(Channel::Summaries))?;
        self.channels.insert(channel.id, role);
        Some(())
    }

    fn message(&mut self, channel: u16, body: Extent) -> Option<()> {
        let message = Extent {
            offset: body.offset + MESSAGE_HEADER_BYTES as u64,
            length: body.length.checked_sub(MESSAGE_HEADER_BYTES)?,
        };
        match *self.channels.get(&channel)? {
            Channel::Notes => return self.note(message),
            Channel::Rows(table) => self.unsummarised.entry(table).or_default().push(message),
            // The rows can stand in for a damaged summary, so nothing is lost with it.
            Channel::Summaries(table) => self.summary(table, message).unwrap_or_else(|| self.read_unsummarised(table)),
        }
        Some(())
    }

    fn note(&mut self, message: Extent) -> Option<()> {
        let json = self.shelf.decode(message, |decoder, bytes| decoder.bytes(bytes, LONGEST_RECORD_BYTES))?;
        match serde_json::from_slice(&json).ok()? {
            Note::Setup(mut setup) => {
                setup
                    .gpu
                    .iter_mut()
                    .flat_map(|gpu| [&mut gpu.name, &mut gpu.driver, &mut gpu.address])
                    .for_each(make_printable);
                setup.details = setup.details.iter().map(|(name, value)| (printable(name), printable(value))).collect();
                self.store.setup = setup;
            }
            Note::Table(spec) => {
                let spec = checked(Arc::unwrap_or_clone(spec)).filter(|spec| self.store.table(spec.id).is_none())?;
                self.store.apply(&Event::Table(Arc::new(spec)));
            }
            Note::Marker(mut marker) => {
                (0..Span::ALL.end_ns).contains(&marker.time_ns).then_some(())?;
                make_printable(&mut marker.label);
                self.store.apply(&Event::Marker(marker));
            }
            Note::Gap(mut gap) => {
                Span::ALL.contains(gap.span).then_some(())?;
                gap.counter.iter_mut().chain([&mut gap.detail]).for_each(make_printable);
                self.store.apply(&Event::Gap(gap));
            }
        }
        Some(())
    }

    fn summary(&mut self, id: TableId, message: Extent) -> Option<()> {
        let table = self.store.table_mut(id)?;
        let summary = self.shelf.decode(message, |decoder, bytes| decoder.summary(bytes, table.spec.series_count()))?;
        table.span().is_none_or(|span| span.end_ns <= summary.span.start_ns).then_some(())?;
        let (messages, Summary { span, row_count, stats }) = (self.unsummarised.remove(&id)?, summary);
        let (offset, column_count) = (messages[0].offset, table.spec.columns.len());
        let read = move |shelf: &Shelf| {
            read_rows(shelf, &messages, column_count, row_count).filter(|rows| rows.span() == Some(span))
        };
        table.push_block(span, row_count, &stats, ShelvedBlock::place(&self.shelf, &table.spec, offset, read));
        Some(())
    }

    fn read_unsummarised(&mut self, id: TableId) {
        for message in self.unsummarised.remove(&id).unwrap_or_default() {
            let rows = self.store.table(id).and_then(|table| {
                let rows =
                    self.shelf.decode(message, |decoder, bytes| decoder.rows(bytes, table.spec.columns.len()))?;
                table.span().is_none_or(|span| span.end_ns <= rows.spans[0].start_ns).then_some(rows)
            });
            match rows {
                Some(rows) => self.store.apply(&Event::Rows(id, rows)),
                None => self.shelf.mark_damaged(message.offset),
            }
        }
    }
}

/// The messages that one summary covers, as one block.
fn read_rows(shelf: &Shelf, messages: &[Extent], column_count: usize, row_count: usize) -> Option<Rows> {
    let mut messages =
        messages.iter().map(|message| shelf.decode(*message, |decoder, bytes| decoder.rows(bytes, column_count)));
    let mut rows = messages.next()??;
    for more in messages {
        let more =
            more.filter(|more| rows.len() < row_count && more.spans[0].start_ns >= rows.spans[rows.len() - 1].end_ns)?;
        rows.extend_from(&more, 0..more.len());
    }
    (rows.len() == row_count).then_some(rows)
}

fn make_printable(text: &mut String) {
    *text = printable(text);
}

fn checked(mut spec: TableSpec) -> Option<TableSpec> {
    if let Subject::Stream(stream) = &mut spec.subject {
        [&mut stream.name, &mut stream.part].into_iter().for_each(make_printable);
    }
    // Reading only columns, a derived counter cannot lead back to itself.
    let reads_columns = |derived: &Derived| derived.formula.inputs().iter().all(|id| spec.column(id).is_some());
    (spec.derived.iter().all(|derived| derived.counter.is_raw() && reads_columns(derived) && !spec.columns.is_empty()))
        .then_some(())?;
    let derived = spec.derived.iter_mut().map(|derived| &mut derived.counter);
    for counter in spec.columns.iter_mut().chain(derived).chain(&mut spec.formulas) {
        is_id(&counter.id).then_some(())?;
        [&mut counter.name, &mut counter.unit.0].into_iter().for_each(make_printable);
    }
    (spec.series_count() <= MOST_SERIES_IN_TABLE && spec.columns.iter().all(|column| column.is_raw())).then_some(spec)
}
