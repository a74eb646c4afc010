//! Writes a store for other tools. It works through the data a piece at a time, so memory stays flat.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use progress::Progress;

use crate::counter::{Counter, Formula, Series, UnknownCounter};
use crate::event::{Gap, TableId};
use crate::files::{self, FileError};
use crate::store::{Focus, Store};
use crate::time::Span;
use cell::Digits;

mod by_sample;
mod cell;
mod mangohud;
mod parquet;
mod perfetto;
mod progress;
mod rows;
mod text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    Frame,
    Sample,
    /// Periods of this many nanoseconds.
    Period(i64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Csv,
    Json,
    Parquet,
    Perfetto,
    MangoHud,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Csv, Self::Json, Self::Parquet, Self::Perfetto, Self::MangoHud];

    /// In lower case, this is its name on the command line.
    pub fn name(self) -> &'static str {
        ["CSV", "JSON", "Parquet", "Perfetto", "MangoHud"][self as usize]
    }

    /// Whether it can hold a counter.
    pub fn takes(self, id: &str) -> bool {
        self != Self::MangoHud || mangohud::has_column_for(id)
    }

    /// The usual one first.
    pub fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Csv | Self::MangoHud => &["csv"],
            Self::Json => &["json"],
            Self::Parquet => &["parquet", "pq"],
            Self::Perfetto => &["pftrace", "perfetto", "perfetto-trace", "perfetto_trace", "trace", "pb"],
        }
    }
}

/// What to export. The default is everything, as CSV.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub format: Format,
    /// Without one, it is by frame, unless there are none or the format is Perfetto's.
    pub by: Option<By>,
    /// With none, all are exported.
    pub counters: Vec<String>,
    /// Frames and samples that end in it are exported whole, and periods are cut to it.
    pub range: Option<Span>,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{0} (only the counters that were recorded can be exported)")]
    Counter(UnknownCounter),
    #[error("no counter that was recorded provides {0}")]
    RoleNotRecorded(String),
    #[error("there are no frames to export; export by sample instead")]
    NoFrames,
    #[error("a MangoHud log has a row for each frame, so it needs frames and cannot be by sample or period")]
    MangoHudNeedsFrames,
    #[error("a MangoHud log has no column for {0}")]
    NotInMangoHud(String),
    #[error("nothing was recorded in that range")]
    EmptyRange,
}

struct Column {
    header: String,
    series: Series,
    digits: Digits,
    /// Without one it is a note, which says more about the counter before it and is empty wherever that is.
    counter: Option<Counter>,
}

impl Column {
    fn is_note(&self) -> bool {
        self.counter.is_none()
    }
}

pub struct Export<'a> {
    focus: Focus<'a>,
    format: Format,
    by: By,
    range: Span,
    is_sampled: bool,
    columns: Vec<Column>,
    /// In order of their start, and cut to the range.
    gaps: Vec<Gap>,
}

impl<'a> Export<'a> {
    pub fn new(store: &'a Store, stream: Option<TableId>, choice: &Choice) -> Result<Self, ExportError> {
        let (focus, format, whole) = (store.focus(stream), choice.format, store.span().unwrap_or_default());
        let by = choice.by.unwrap_or(if focus.stream.is_some() && format != Format::Perfetto {
            By::Frame
        } else {
            By::Sample
        });
        if format == Format::MangoHud && (by != By::Frame || focus.stream.is_none()) {
            return Err(ExportError::MangoHudNeedsFrames);
        }
        if by == By::Frame && focus.stream.is_none() {
            return Err(ExportError::NoFrames);
        }
        let range = choice.range.map_or(Some(whole), |range| range.clipped_to(whole)).ok_or(ExportError::EmptyRange)?;
        let columns = columns(focus, by, choice)?;
        let gaps = focus.gaps_in(columns.iter().map(|column| &column.series)).into_iter();
        let cut = |gap: Gap| Some(Gap { span: gap.span.clipped_to(choice.range.unwrap_or(gap.span))?, ..gap });
        Ok(Self {
            focus,
            format,
            by,
            range,
            is_sampled: focus.is_sampled(),
            columns,
            gaps: gaps.filter_map(cut).collect(),
        })
    }

    fn counters(&self) -> impl Iterator<Item = (&Column, &Counter)> {
        self.columns.iter().filter_map(|column| Some((column, column.counter.as_ref()?)))
    }

    /// Replaces the file in one step, unless it is a recording or the `source` of the store. Returns what to tell.
    pub fn save(&self, path: &Path, source: Option<&Path>, progress: &Progress) -> Result<String, FileError> {
        let mut rows = 0;
        save(path, source, |file| self.write(file, progress).map(|written| rows = written))?;
        let is_too_long = self.format == Format::MangoHud && rows > mangohud::MOST_UPLOADED_ROWS;
        let limit = format!(
            "; FlightlessSomething takes at most {}, so export a shorter range for it",
            mangohud::MOST_UPLOADED_ROWS
        );
        Ok(format!("Wrote {rows} rows to {}{}", path.display(), if is_too_long { &limit } else { "" }))
    }

    /// Returns the number of rows.
    pub fn write(&self, output: &mut (dyn Write + Send), progress: &Progress) -> io::Result<u64> {
        let rows = match self.format {
            Format::Csv => text::csv(self, output, progress),
            Format::Json => text::json(self, output, progress),
            Format::Parquet => parquet::write(self, output, progress),
            Format::Perfetto => perfetto::write(self, output, progress),
            Format::MangoHud => mangohud::write(self, output, progress),
        }?;
        output.flush().map(|()| rows)
    }
}

/// Like `files::replace`, for anything that is made from the file at `source`.
pub fn save(
    path: &Path,
    source: Option<&Path>,
    write: impl FnOnce(&mut std::fs::File) -> io::Result<()>,
) -> Result<(), FileError> {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    if crate::import::is_recording(path) || source.and_then(identity).is_some_and(|it| Some(it) == identity(path)) {
        return Err(FileError::refused(path, "is a recording, and an export does not replace one"));
    }
    files::replace(path, write).and_then(|()| crate::session::Notes::set_aside(path))
}

fn columns(focus: Focus<'_>, by: By, choice: &Choice) -> Result<Vec<Column>, ExportError> {
    let catalogue = focus.catalogue();
    let required = |id: &String| match catalogue.require(id).map_err(ExportError::Counter)? {
        _ if !choice.format.takes(id) => Err(ExportError::NotInMangoHud(id.clone())),
        _ if catalogue.value(id).is_none() => Err(ExportError::RoleNotRecorded(id.clone())),
        counter => Ok(counter.into_owned()),
    };
    let wanted: Vec<_> = match &choice.counters[..] {
        [] => catalogue.available().filter(|counter| choice.format.takes(&counter.id)).cloned().collect(),
        ids => ids.iter().map(required).collect::<Result<_, _>>()?,
    };
    let mut columns = Vec::<Column>::new();
    for counter in wanted {
        let id = counter.id.clone();
        let Some(series) = catalogue.value(&id).filter(|_| columns.iter().all(|column| column.header != id)) else {
            continue;
        };
        let is_reading = focus.table_of(&series).is_some_and(|table| {
            series
                .choices
                .iter()
                .any(|choice| matches!(choice, Formula::Input(_, id) if table.spec.column(id).is_some()))
        });
        let digits = match (counter.is_count(), is_reading) {
            (true, _) => Digits::All,
            (false, true) => Digits::OfReading,
            (false, false) => Digits::OfResult,
        };
        // A sample itself is never an estimate.
        let is_estimate = by != By::Sample && focus.is_estimate(&series);
        let mark = is_estimate.then(|| Series { choices: vec![Formula::Number(1.0)], ..series.clone() });
        // A track that is 100 throughout would only be in the way.
        let max = catalogue.max(&id).filter(|_| choice.format != Format::Perfetto || !counter.is_share());
        let note = |kind, series| Column { header: format!("{id}:{kind}"), series, digits, counter: None };
        columns.push(Column { header: id.clone(), series, digits, counter: Some(counter) });
        columns.extend(
            max.map(|series| note("max", series)).into_iter().chain(mark.map(|series| note("estimated", series))),
        );
    }
    Ok(columns)
}
