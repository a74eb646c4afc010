//! What a user adds to a recording: a note, a trim and excluded ranges. They lie in a file beside it, so that the
//! recording itself is never changed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{self, FileError};
use crate::time::Span;

const SUFFIX: &str = ".notes.ron";
const LONGEST_TEXT: usize = 10_000;
const MOST_EXCLUDED: usize = 1000;

/// Times are on the recording's own clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notes {
    pub text: String,
    pub trim: Option<Span>,
    pub excluded: Vec<Span>,
}

impl Notes {
    pub fn path(recording: &Path) -> PathBuf {
        let mut path = recording.as_os_str().to_owned();
        path.push(SUFFIX);
        path.into()
    }

    pub fn load(recording: &Path) -> Result<Self, FileError> {
        let path = Self::path(recording);
        if path.is_file() { files::load_ron::<Self>(&path)?.checked(&path) } else { Ok(Self::default()) }
    }

    /// Returns where damaged notes were put aside, if they were.
    pub fn change(recording: &Path, change: impl FnOnce(&mut Self)) -> Result<Option<String>, FileError> {
        let path = Self::path(recording);
        let (mut notes, remark) = files::or_set_aside(&path, Self::load(recording))?;
        change(&mut notes);
        match notes.checked(&path)? {
            notes if notes == Self::default() => files::remove([path]).map(drop),
            notes => files::save_ron(&path, &notes),
        }?;
        Ok(remark)
    }

    /// For a file that has just been written, which the notes of an earlier one with its name must not trim.
    pub(crate) fn set_aside(recording: &Path) -> Result<(), FileError> {
        let path = Self::path(recording);
        if path.exists() { files::set_aside(&path, "old").map(drop) } else { Ok(()) }
    }

    fn checked(self, path: &Path) -> Result<Self, FileError> {
        let fault = if self.text.chars().count() > LONGEST_TEXT {
            format!("has a note longer than the limit of {LONGEST_TEXT} characters")
        } else if self.excluded.len() > MOST_EXCLUDED {
            format!("has more than the limit of {MOST_EXCLUDED} excluded ranges")
        } else if !self.trim.iter().chain(&self.excluded).all(|span| span.checked().is_some()) {
            "has a range that does not end after it starts".to_owned()
        } else {
            return Ok(self);
        };
        Err(FileError::refused(path, fault))
    }

    pub fn leaves_out_any(&self) -> bool {
        self.trim.is_some() || !self.excluded.is_empty()
    }

    pub(super) fn describe_cuts(&self, origin_ns: i64) -> String {
        let trim = self.trim.map(|span| format!("is trimmed to {}", describe(span, origin_ns)));
        let excluded = match self.excluded[..] {
            [] => None,
            [span] => Some(format!("excludes {}", describe(span, origin_ns))),
            _ => Some(format!("excludes {} ranges", self.excluded.len())),
        };
        format!(
            "The recording {}, as its notes say; the file itself is whole",
            trim.into_iter().chain(excluded).collect::<Vec<_>>().join(" and ")
        )
    }

    /// What remains, in order.
    pub fn kept(&self) -> Vec<Span> {
        let (mut rest, mut excluded, mut kept) = (self.trim.unwrap_or(Span::ALL), self.excluded.clone(), Vec::new());
        excluded.sort_by_key(|span| span.start_ns);
        for span in excluded {
            kept.extend(rest.clipped_to(Span::new(0, span.start_ns)));
            rest.start_ns = rest.start_ns.max(span.end_ns);
        }
        kept.extend(rest.clipped_to(Span::ALL));
        kept
    }
}

/// A range as the window's ruler has it.
pub fn describe(span: Span, origin_ns: i64) -> String {
    [span.start_ns, span.end_ns].map(|time_ns| crate::format::clock(time_ns - origin_ns, 2)).join("–")
}
