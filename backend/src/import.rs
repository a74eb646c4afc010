//! Opens a file of any kind that Frameglass reads, which it tells by the contents.

use std::path::Path;

use crate::files::{FileError, Folders};
use crate::session::{Notes, Recording};
use crate::sources::intel_oa;

use sheet::Sheet;

mod capframex;
pub(crate) mod known;
mod log;
pub(crate) mod mangohud;
pub(crate) mod own_table;
mod placing;
mod presentmon;
pub(crate) mod sensors;
pub(crate) mod sheet;
#[cfg(test)]
mod tests;

/// The tools that write a summary beside their logs, each with some of its columns.
const SUMMARIES: [(&str, &[&str]); 3] = [
    ("MangoHud", &["1% Min FPS", "Average FPS"]),
    ("FrameView", &["Log Name", "Avg FPS"]),
    ("OCAT", &["File", "Average FPS (Application)"]),
];

/// What a file is opened for. Another tool's file has no summaries, and the extremes that plots need take longest to find.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Numbers,
    Plots,
}

/// Without what its notes trim away or exclude.
pub fn open(path: &Path, folders: &Folders, purpose: Purpose) -> Result<Recording, FileError> {
    open_whole(path, folders, purpose).map(|recording| recording.with_notes(Notes::load(path)))
}

pub fn open_whole(path: &Path, folders: &Folders, purpose: Purpose) -> Result<Recording, FileError> {
    if intel_oa::recording::is_recording(path) {
        intel_oa::recording::open(path, folders, purpose)
    } else if crate::session::is_session(path) {
        Recording::open(path)
    } else {
        crate::pc_samples::open(path).or_else(|| open_log(path)).unwrap_or_else(|| Err(why_not(path)))
    }
}

fn open_log(path: &Path) -> Option<Result<Recording, FileError>> {
    (capframex::is_capture(path).then(|| capframex::read(path)))
        .or_else(|| Some(own_table::read(path, own_table::find(path)?)))
        .or_else(|| Some(presentmon::read(path, presentmon::find(path)?)))
        .or_else(|| Some(mangohud::read(path, mangohud::find(path)?)))
}

fn why_not(path: &Path) -> FileError {
    // Opening a pipe would wait for its writer.
    if let Err(error) = path.metadata().and_then(|found| found.is_file().then(|| std::fs::File::open(path)).transpose())
    {
        return FileError::io("open", path)(error);
    }
    let what = match SUMMARIES.iter().find(|(_, names)| Sheet::open(path, |header| header.has(names)).is_some()) {
        Some((tool, _)) => format!("is a summary by {tool}, which holds no frames; open the log that it sums up"),
        None => "is not a Frameglass session or CSV export, nor a log of MangoHud, PresentMon, OCAT, FrameView or \
                 CapFrameX, nor a recording of Intel's or AMD's tools"
            .to_owned(),
    };
    FileError::refused(path, what)
}

/// Whether a file holds a recording, which nothing may replace unasked.
pub fn is_recording(path: &Path) -> bool {
    crate::session::is_session(path)
        || intel_oa::recording::is_recording(path)
        || crate::pc_samples::is_recording(path)
        || capframex::is_capture(path)
        || presentmon::find(path).is_some()
        || mangohud::find(path).is_some_and(|sheet| !mangohud::is_our_export(&sheet))
}
