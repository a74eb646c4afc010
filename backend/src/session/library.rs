//! The folder where recordings go when they are given no name, and what is known of each without opening it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Destination, EXTENSION, Notes, details};
use crate::event::printable;
use crate::files::{self, FileError, Folders};
use crate::format;
use crate::import::{self, Purpose};
use crate::report::FrameStats;
use crate::time::Span;

/// Other tools' logs that are put into the folder belong to the library too.
const EXTENSIONS: [&str; 3] = [EXTENSION, "csv", "json"];
/// Only saves time: it is made again if it is missing or damaged.
const INDEX_NAME: &str = "library-index.json";

#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    #[serde(rename = "file", serialize_with = "lossy")]
    pub path: PathBuf,
    pub bytes: u64,
    pub note: String,
    /// Whether its figures are of a part only.
    pub trimmed: bool,
    /// None until `Library::describe` has read the file.
    #[serde(flatten)]
    pub figures: Option<Figures>,
    #[serde(skip)]
    version: Version,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub game: String,
    /// Seconds since 1970.
    pub recorded_at: Option<i64>,
    pub gpu: String,
    pub driver: String,
    pub duration_s: f64,
    pub avg_fps: Option<f64>,
    pub low1_fps: Option<f64>,
    pub sampled: bool,
    /// Why the file cannot be read.
    pub error: Option<String>,
}

/// Figures hold for as long as this is the same: the file's size and time, and what its notes keep.
type Version = (u64, SystemTime, Vec<Span>);

impl Listed {
    pub fn name(&self) -> String {
        printable(&self.path.file_stem().unwrap_or_default().to_string_lossy())
    }

    /// When it was recorded, or else last written, in seconds since 1970.
    pub fn time(&self) -> i64 {
        let written = || jiff::Timestamp::try_from(self.version.1).unwrap_or_default().as_second();
        self.figures.as_ref().and_then(|figures| figures.recorded_at).unwrap_or_else(written)
    }

    pub const HEADINGS: [&str; 8] = ["Game", "Date", "GPU", "Driver", "Length", "Average", "1 % low", "Note"];

    pub fn cells(&self) -> [String; 8] {
        let figures = self.figures.clone().unwrap_or_default();
        let fps = |fps| format::optional(fps, "FPS");
        let marks = [(figures.sampled, "(sampled)"), (self.trimmed, "(trimmed)")];
        let marks = marks.into_iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark);
        let note: Vec<_> = marks.chain(figures.error.as_deref()).chain(self.note.lines()).collect();
        [
            if figures.game.is_empty() { self.name() } else { figures.game },
            local_time(self.time()),
            figures.gpu,
            figures.driver,
            if figures.duration_s > 0.0 {
                format::clock((figures.duration_s * 1e9).round() as i64, 0)
            } else {
                format::MISSING.to_owned()
            },
            fps(figures.avg_fps),
            fps(figures.low1_fps),
            printable(&note.join(" ")),
        ]
    }

    /// Whether each word of `query` is in its name or one of its texts.
    pub fn matches(&self, query: &str) -> bool {
        let [game, date, gpu, driver, .., note] = self.cells();
        let text = [self.name(), game, date, gpu, driver, note].join(" ").to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }
}

fn local_time(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    time.to_zoned(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

#[derive(Clone)]
pub struct Library {
    folders: Folders,
    /// The newest first.
    pub entries: Vec<Listed>,
}

impl Library {
    /// Reads no recording, so it is quick.
    pub fn list(folders: &Folders) -> Self {
        let json = std::fs::read(folders.data.join(INDEX_NAME)).unwrap_or_default();
        let mut index: HashMap<String, (Version, Figures)> = serde_json::from_slice(&json).unwrap_or_default();
        let paths = EXTENSIONS.into_iter().flat_map(|extension| files::with_extension(&folders.library(), extension));
        let is_summary = |path: &PathBuf| path.to_string_lossy().to_lowercase().ends_with("_summary.csv");
        let entries = paths.filter(|path| !is_summary(path)).filter_map(|path| {
            let (metadata, notes) = (path.metadata().ok().filter(|found| found.is_file())?, Notes::load(&path));
            let notes = notes.unwrap_or_else(|error| Notes { text: error.to_string(), ..Notes::default() });
            let version = (metadata.len(), metadata.modified().ok()?, notes.kept());
            let figures = index.remove(&*path.to_string_lossy()).filter(|(known, _)| *known == version).map(|it| it.1);
            Some(Listed {
                path,
                bytes: metadata.len(),
                trimmed: notes.leaves_out_any(),
                note: notes.text,
                figures,
                version,
            })
        });
        let mut library = Self { folders: folders.clone(), entries: entries.collect() };
        library.sort();
        library
    }

    fn sort(&mut self) {
        self.entries.sort_by_key(|entry| std::cmp::Reverse((entry.time(), entry.version.1)));
    }

    pub fn is_described(&self) -> bool {
        self.entries.iter().all(|entry| entry.figures.is_some())
    }

    /// Takes the figures that a copy has read meanwhile.
    pub fn adopt(&mut self, described: &Self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.figures.is_none()) {
            let same = described.entries.iter().find(|other| other.path == entry.path);
            entry.figures = same.and_then(|same| same.figures.clone());
        }
        self.sort();
    }

    /// Reads the files whose figures are not known yet, for as long as `goes_on` says so after each.
    pub fn describe(&mut self, mut goes_on: impl FnMut() -> bool) {
        if self.is_described() {
            return;
        }
        for entry in self.entries.iter_mut().filter(|entry| entry.figures.is_none()) {
            let figures = figures(&entry.path, &self.folders);
            let name =
                |error: FileError| error.to_string().replace(&*self.folders.library().join("").to_string_lossy(), "");
            entry.figures =
                Some(figures.unwrap_or_else(|error| Figures { error: Some(name(error)), ..Figures::default() }));
            if !goes_on() {
                break;
            }
        }
        self.sort();
        let known = self.entries.iter().filter_map(|entry| {
            let figures = entry.figures.as_ref().filter(|figures| figures.error.is_none())?;
            Some((entry.path.to_string_lossy(), (&entry.version, figures)))
        });
        // Without an index, as on a full disk, the files are only read again next time.
        let json = serde_json::to_vec(&known.collect::<HashMap<_, _>>()).unwrap_or_default();
        let _ = files::save(&self.folders.data.join(INDEX_NAME), &json);
    }
}

fn figures(path: &Path, folders: &Folders) -> Result<Figures, FileError> {
    let store = import::open(path, folders, Purpose::Numbers)?.store;
    let (setup, table) = (&store.setup, store.streams().first().copied());
    let stats = FrameStats::new(table);
    let (stream, gpu) = (table.and_then(|table| table.spec.stream()), setup.gpu.clone().unwrap_or_default());
    Ok(Figures {
        game: stream.map(|stream| stream.name.clone()).unwrap_or_default(),
        recorded_at: setup.recorded_at,
        gpu: gpu.name,
        driver: setup.details.get(details::DRIVER).cloned().unwrap_or(gpu.driver),
        duration_s: store.span().map_or(0.0, Span::seconds),
        avg_fps: stats.avg_fps,
        low1_fps: stats.low1_fps,
        sampled: stream.is_some_and(|stream| stream.sampled),
        error: None,
    })
}

/// Moves a recording and its notes to the trash, from where a file manager can restore them.
pub fn delete(path: &Path, folders: &Folders) -> Result<(), FileError> {
    files::trash::put(path, folders)?;
    Some(Notes::path(path)).filter(|notes| notes.exists()).map_or(Ok(()), |notes| files::trash::put(&notes, folders))
}

/// A name made of the game's and the local time.
pub fn new_name(folders: &Folders, game: Option<&str>) -> Destination {
    let is_plain = |character: &char| character.is_alphanumeric() || matches!(character, '-' | '_');
    let game: String = game.unwrap_or_default().trim_end_matches(".exe").chars().filter(is_plain).take(40).collect();
    let game = if game.is_empty() { "session" } else { &game };
    Destination::Numbered {
        folder: folders.library(),
        name: format!("{game}_{}", jiff::Zoned::now().strftime("%Y-%m-%d_%H-%M-%S")),
    }
}
