//! The folder where recordings go when they are given no name.

use std::path::PathBuf;
use std::time::SystemTime;

use super::{Destination, EXTENSION};
use crate::files::{self, Folders};

pub struct Listed {
    pub path: PathBuf,
    pub bytes: u64,
    modified: SystemTime,
}

/// The newest first.
pub fn list(folders: &Folders) -> Vec<Listed> {
    let listed = files::with_extension(&folders.library(), EXTENSION).into_iter().filter_map(|path| {
        let metadata = path.metadata().ok()?;
        Some(Listed { path, bytes: metadata.len(), modified: metadata.modified().ok()? })
    });
    let mut listed: Vec<_> = listed.collect();
    listed.sort_by_key(|entry| std::cmp::Reverse(entry.modified));
    listed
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
