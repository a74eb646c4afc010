//! Opens a file of any kind that Frameglass reads, which it tells by the contents.

use std::path::Path;

use crate::files::{FileError, Folders};
use crate::session::Recording;
use crate::sources::intel_oa;

pub(crate) mod sheet;

/// What a file is opened for. Another tool's file has no summaries, and the extremes that plots need take longest to find.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Numbers,
    Plots,
}

pub fn open(path: &Path, folders: &Folders, purpose: Purpose) -> Result<Recording, FileError> {
    if intel_oa::recording::is_recording(path) {
        intel_oa::recording::open(path, folders, purpose)
    } else {
        crate::pc_samples::open(path).unwrap_or_else(|| Recording::open(path))
    }
}

/// Whether a file holds a recording, which nothing may replace unasked.
pub fn is_recording(path: &Path) -> bool {
    crate::session::is_session(path) || intel_oa::recording::is_recording(path)
}
