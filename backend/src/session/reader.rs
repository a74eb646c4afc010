//! Opens a session from its summaries, leaving the rows in the file. The file is not trusted.
//!
//! It needs no index, so a file that was cut opens like a whole one, and a damaged message costs only itself.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::codec::Summary;
use super::records::{self, Found, Records};
use super::shelf::{Extent, Medium, Shelf, ShelvedBlock};
use super::*;
use crate::event::{Event, Rows, TableId};
use crate::files::FileError;
use crate::store::Store;
use crate::time::Span;
use crate::untrusted::make_printable;

pub(crate) const CUT_SHORT: &str = "The recording is still running or was cut short; it is read up to where it stops";

pub struct Recording {
    pub store: Store,
    /// Those that have been applied to the store.
    pub notes: Notes,
    shelf: Arc<Shelf>,
    remarks: Vec<String>,
}

/// Whether a file is a recording, of any version.
pub fn is_session(path: &Path) -> bool {
    path.is_file()
        && File::open(path).is_ok_and(|file| {
            Records { shelf: &Shelf::new(Medium::File(file)), size: u64::MAX }.format_version().is_some()
        })
}

impl Recording {
    /// `remarks` are warnings that opening the file gave.
    pub(crate) fn new(store: Store, shelf: Arc<Shelf>, remarks: Vec<String>) -> Self {
        Self { store, notes: Notes::default(), shelf, remarks }
    }

    pub(crate) fn in_memory(store: Store, remarks: Vec<String>) -> Self {
        Self::new(store, Arc::new(Shelf::new(Medium::Embedded(&[]))), remarks)
    }

    pub(crate) fn with_notes(mut self, notes: Result<Notes, FileError>) -> Self {
        match notes {
            Ok(notes) => self.notes = notes,
            Err(error) => self.remarks.push(format!("Its notes are damaged, so all of it is shown: {error}")),
        }
        if self.notes.leaves_out_any() {
            self.store = self.store.only(&self.notes.kept());
            self.remarks.push(self.notes.describe_cuts(self.store.origin_ns()));
        }
        self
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
        let records = Records { shelf: &shelf, size };
        match records.format_version() {
            Some(FORMAT_VERSION) => {}
            Some(version) => {
                let what = format!(
                    "has session format {version}, and this Frameglass reads format {FORMAT_VERSION}; upgrade to open it"
                );
                return Err(FileError::refused(path, what));
            }
            None => return Err(FileError::refused(path, "is not a Frameglass session")),
        }
        let mut scan = Scan::new(&shelf).through(&records);
        // A finished file repeats its channels and tables at its end, in case the first are damaged.
        if !scan.orphans.is_empty() && records.summary_start().is_some() {
            let mut again = Scan::new(&shelf);
            scan.store.tables().iter().for_each(|table| again.store.apply(&Event::Table(table.spec.clone())));
            records.repeated_channels().for_each(|body| again.channel(body).unwrap_or_default());
            scan = again.through(&records);
        }
        scan.orphans.iter().for_each(|offset| shelf.mark_damaged(*offset));
        let cut = records.summary_start().is_none().then(|| CUT_SHORT.to_owned());
        Ok(Self::new(scan.store, shelf, cut.into_iter().collect()))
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

#[derive(Clone, Copy, PartialEq)]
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
    /// Each table's rows since its last summary, and when they start.
    unsummarised: HashMap<TableId, (i64, Vec<Extent>)>,
    /// The offsets of messages whose channel or table is not known.
    orphans: Vec<u64>,
}

impl Scan {
    fn new(shelf: &Arc<Shelf>) -> Self {
        let (store, channels, unsummarised, orphans) = Default::default();
        Self { shelf: shelf.clone(), store, channels, unsummarised, orphans }
    }

    fn through(mut self, records: &Records<'_>) -> Self {
        records.for_each(|found| match found {
            // The messages of a damaged one become orphans.
            Found::Channel(body) => self.channel(body).unwrap_or_default(),
            Found::Message { channel, start_ns, payload } => self.message(channel, start_ns, payload),
            Found::Header(_) | Found::DataEnd => {}
        });
        for table in self.unsummarised.keys().copied().collect::<Vec<_>>() {
            self.read_unsummarised(table);
        }
        self
    }

    fn channel(&mut self, body: Extent) -> Option<()> {
        let bytes = self.shelf.read(body)?;
        let (id, topic) = records::channel(&bytes)?;
        let table = |prefix| topic.strip_prefix(prefix)?.parse().ok().map(TableId);
        let notes = (topic == NOTES_TOPIC).then_some(Channel::Notes);
        let role = notes
            .or(table(ROWS_TOPIC_PREFIX).map(Channel::Rows))
            .or(table(SUMMARIES_TOPIC_PREFIX).map(Channel::Summaries))
            .filter(|role| self.channels.values().all(|known| known != role))?;
        self.channels.entry(id).or_insert(role);
        Some(())
    }

    fn message(&mut self, channel: u16, start_ns: i64, message: Extent) {
        match self.channels.get(&channel).copied() {
            Some(Channel::Notes) => self.note(message).unwrap_or_else(|| self.shelf.mark_damaged(message.offset)),
            Some(Channel::Rows(table)) if self.store.table(table).is_some() => {
                self.unsummarised.entry(table).or_insert((start_ns, Vec::new())).1.push(message);
            }
            // The rows can stand in for a damaged summary.
            Some(Channel::Summaries(table)) if self.store.table(table).is_some() => {
                if self.summary(table, message).is_none() {
                    self.shelf.mark_damaged(message.offset);
                    self.read_unsummarised(table);
                }
            }
            _ => self.orphans.push(message.offset),
        }
    }

    fn note(&mut self, message: Extent) -> Option<()> {
        let json = self.shelf.decode(message, |decoder, bytes| decoder.bytes(bytes, records::LONGEST_BYTES))?;
        match serde_json::from_slice(&json).ok()? {
            Note::Setup(setup) => self.store.setup = setup.made_printable(),
            Note::Table(spec) if self.store.table(spec.id).is_some() => {}
            Note::Table(spec) => {
                let spec = Arc::unwrap_or_clone(spec).checked()?;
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
        // Otherwise a message in between was lost, and this is not the summary of these rows.
        (self.unsummarised.get(&id)?.0 == summary.span.start_ns).then_some(())?;
        let (messages, Summary { span, row_count, stats }) =
            (self.unsummarised.remove(&id)?.1.into_boxed_slice(), summary);
        let (offset, column_count) = (messages[0].offset, table.spec.columns.len());
        let read = move |shelf: &Shelf| read_rows(shelf, &messages, column_count, (span, row_count));
        table.push_block(span, row_count, &stats, ShelvedBlock::place(&self.shelf, &table.spec, offset, read));
        Some(())
    }

    fn read_unsummarised(&mut self, id: TableId) {
        for message in self.unsummarised.remove(&id).unwrap_or_default().1 {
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

/// The messages that one summary covers, as one block, without those that are damaged.
fn read_rows(
    shelf: &Shelf,
    messages: &[Extent],
    column_count: usize,
    (span, row_count): (Span, usize),
) -> Option<Rows> {
    let mut rows = Rows::default();
    for message in messages {
        let rest = Span::new(rows.span().map_or(span.start_ns, |read| read.end_ns), span.end_ns);
        let fits =
            |more: &Rows| rows.len() + more.len() <= row_count && more.span().is_some_and(|more| rest.contains(more));
        match shelf.decode(*message, |decoder, bytes| decoder.rows(bytes, column_count)).filter(fits) {
            Some(more) if rows.is_empty() => rows = more,
            Some(more) => rows.extend_from(&more, 0..more.len()),
            None => shelf.mark_damaged(message.offset),
        }
    }
    (!rows.is_empty()).then_some(rows)
}
