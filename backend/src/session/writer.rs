//! Appends events to a session file. Whatever has been flushed can be read, however the program ends.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mcap::records::MessageHeader;
use mcap::write::NoSeek;

use super::codec::{Encoder, Summary};
use super::*;
use crate::event::{Event, Rows, TableId};
use crate::files::{self, FileError};
use crate::store::block::{BLOCK_ROWS, summarise};
use crate::time::Span;

#[derive(Clone, Debug)]
pub enum Destination {
    /// Fails if the file exists.
    New(PathBuf),
    Overwrite(PathBuf),
    /// In a folder, under this name, with a number added if it is taken.
    Numbered {
        folder: PathBuf,
        name: String,
    },
}

impl Destination {
    fn create(&self) -> Result<(PathBuf, File), FileError> {
        let mut options = File::options();
        options.write(true).mode(0o600);
        let create_new = |path: &Path| options.clone().create_new(true).open(path);
        let (path, file) = match self {
            Self::New(path) => (path.clone(), create_new(path)),
            Self::Overwrite(path) => (path.clone(), options.clone().create(true).truncate(true).open(path)),
            Self::Numbered { folder, name } => {
                files::create_folder(folder)?;
                let mut number = 1;
                loop {
                    let suffix = if number == 1 { String::new() } else { format!("-{number}") };
                    let path = folder.join(format!("{name}{suffix}.{EXTENSION}"));
                    match create_new(&path) {
                        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                        file => break (path, file),
                    }
                }
            }
        };
        match file {
            Ok(file) => Ok((path, file)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Err(FileError::refused(&path, "exists already; choose another name, or pass --force to replace it"))
            }
            Err(error) => Err(FileError::io("create", &path)(error)),
        }
    }
}

struct TableState {
    spec: Arc<TableSpec>,
    /// Of rows and summaries. A table enters the file only once something is said about it.
    channels: Option<(u16, u16)>,
    unwritten: Rows,
    summary: Option<Summary>,
}

pub struct Writer {
    path: PathBuf,
    file: File,
    output: Output,
    tables: BTreeMap<TableId, TableState>,
}

impl Writer {
    pub fn create(destination: &Destination, setup: &Setup) -> Result<Self, FileError> {
        let (path, file) = destination.create()?;
        Notes::set_aside(&path)?;
        let output =
            file.try_clone().and_then(|file| Output::new(file, setup)).map_err(FileError::io("write", &path))?;
        Ok(Self { path, file, output, tables: BTreeMap::new() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes_written(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Rows wait for the next `flush`, since longer messages compress better.
    pub fn write(&mut self, event: &Event) -> Result<(), FileError> {
        match event {
            Event::Table(spec) => {
                let unwritten = Rows::with_columns(spec.columns.len());
                self.tables
                    .insert(spec.id, TableState { spec: spec.clone(), channels: None, unwritten, summary: None });
            }
            Event::Rows(id, rows) => {
                self.tables.get_mut(id).into_iter().for_each(|table| table.unwritten.extend_from(rows, 0..rows.len()))
            }
            Event::Marker(marker) => {
                self.output.note(&Note::Marker(marker.clone())).map_err(FileError::io("write", &self.path))?;
            }
            Event::Gap(gap) => {
                if let Some(table) = self.tables.get_mut(&gap.table) {
                    let written = self.output.declare(table).and_then(|_| self.output.note(&Note::Gap(gap.clone())));
                    written.map_err(FileError::io("write", &self.path))?;
                }
            }
        }
        Ok(())
    }

    /// Takes the place of the one that the file began with.
    pub fn write_setup(&mut self, setup: &Setup) -> Result<(), FileError> {
        self.output.note(&Note::Setup(setup.clone())).map_err(FileError::io("write", &self.path))
    }

    pub fn flush(&mut self) -> Result<(), FileError> {
        let written = self.tables.values_mut().try_for_each(|table| self.output.rows(table));
        written.and_then(|()| self.output.mcap.flush().map_err(cause)).map_err(FileError::io("write", &self.path))
    }

    /// Makes what has been flushed survive a loss of power.
    pub fn sync(&self) -> Result<(), FileError> {
        match self.file.sync_data() {
            // Pipes and devices have nothing to sync.
            Err(error) if error.kind() != io::ErrorKind::InvalidInput => Err(FileError::io("write", &self.path)(error)),
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<PathBuf, FileError> {
        self.flush()?;
        // Damage to a table's only description would cost all its rows.
        let mut declared = self.tables.values().filter(|table| table.channels.is_some());
        let repeated = declared.try_for_each(|table| self.output.note(&Note::Table(table.spec.clone())));
        repeated.and_then(|()| self.output.mcap.finish().map_err(cause)).map_err(FileError::io("write", &self.path))?;
        self.sync()?;
        Ok(self.path)
    }
}

struct Output {
    mcap: mcap::Writer<NoSeek<BufWriter<File>>>,
    encoder: Encoder,
    notes_channel: u16,
}

impl Output {
    fn new(file: File, setup: &Setup) -> io::Result<Self> {
        // MCAP's own chunks would mix the tables, so that reading one meant unpacking all, and their index would grow
        // in memory for as long as the recording lasts.
        let options = mcap::WriteOptions::new()
            .profile(format!("{PROFILE_PREFIX}{FORMAT_VERSION}"))
            .library(concat!("frameglass ", env!("CARGO_PKG_VERSION")))
            .use_chunks(false)
            .disable_seeking(true);
        let mut mcap = options.create(NoSeek::new(BufWriter::with_capacity(1 << 16, file))).map_err(cause)?;
        let notes_channel = mcap.add_channel(0, NOTES_TOPIC, "json+zstd", &BTreeMap::new()).map_err(cause)?;
        let mut output = Self { mcap, encoder: Encoder::new()?, notes_channel };
        output.note(&Note::Setup(setup.clone()))?;
        output.mcap.flush().map_err(cause)?;
        Ok(output)
    }

    fn message(&mut self, channel_id: u16, span: Span, bytes: &[u8]) -> io::Result<()> {
        let header =
            MessageHeader { channel_id, sequence: 0, log_time: span.start_ns as u64, publish_time: span.end_ns as u64 };
        self.mcap.write_to_known_channel(&header, bytes).map_err(cause)
    }

    fn note(&mut self, note: &Note) -> io::Result<()> {
        let bytes = self.encoder.bytes(&serde_json::to_vec(note)?)?;
        self.message(self.notes_channel, Span::default(), &bytes)
    }

    fn declare(&mut self, table: &mut TableState) -> io::Result<(u16, u16)> {
        if let Some(channels) = table.channels {
            return Ok(channels);
        }
        self.note(&Note::Table(table.spec.clone()))?;
        let mut add = |prefix, encoding| {
            self.mcap.add_channel(0, &format!("{prefix}{}", table.spec.id.0), encoding, &BTreeMap::new()).map_err(cause)
        };
        let channels =
            (add(ROWS_TOPIC_PREFIX, "frameglass-rows+zstd")?, add(SUMMARIES_TOPIC_PREFIX, "frameglass-summary+zstd")?);
        Ok(*table.channels.insert(channels))
    }

    fn rows(&mut self, table: &mut TableState) -> io::Result<()> {
        let column_count = table.spec.columns.len();
        let unwritten = std::mem::replace(&mut table.unwritten, Rows::with_columns(column_count));
        for first in (0..unwritten.len()).step_by(MOST_ROWS_IN_MESSAGE) {
            let rows = unwritten.part(first..unwritten.len().min(first + MOST_ROWS_IN_MESSAGE));
            let (span, stats) = (rows.span().unwrap_or_default(), summarise(&table.spec, &rows));
            let (rows_channel, summaries_channel) = self.declare(table)?;
            let bytes = self.encoder.rows(&rows)?;
            self.message(rows_channel, span, &bytes)?;

            let mut summary = Summary { span, row_count: rows.len(), stats };
            if let Some(earlier) = table.summary.take() {
                summary.span = earlier.span.union(span);
                summary.row_count += earlier.row_count;
                summary.stats.iter_mut().zip(&earlier.stats).for_each(|(stat, earlier)| stat.add(earlier));
            }
            if summary.row_count < BLOCK_ROWS {
                table.summary = Some(summary);
            } else {
                let bytes = self.encoder.summary(&summary)?;
                self.message(summaries_channel, summary.span, &bytes)?;
            }
        }
        Ok(())
    }
}

/// The library's own message hides what the system said, such as that the disk is full.
fn cause(error: mcap::McapError) -> io::Error {
    match error {
        mcap::McapError::Io(error) => error,
        other => io::Error::other(std::error::Error::source(&other).unwrap_or(&other).to_string()),
    }
}
