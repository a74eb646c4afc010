//! Warns before a recording fills its disk.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::format;
use crate::monitor::RecordingState;

/// Hours of a usual recording, and room for whatever else the player needs to save.
const LOW_BYTES: u64 = 1 << 30;
const CHECK_PERIOD: Duration = Duration::from_secs(2);

/// What to say if the disk that holds `path`, or would hold it, is nearly full.
pub fn space_warning(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    let folder = path.ancestors().find(|path| path.is_dir())?;
    // File systems that keep no count say that they have no blocks.
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    let free_bytes = Some(disk.f_bavail.saturating_mul(disk.f_frsize)).filter(|free| *free < LOW_BYTES)?;
    Some(format!(
        "The disk of {} has only {} free, and recording stops when it is full. Delete old recordings and empty the trash",
        folder.display(),
        format::quantity(free_bytes as f64, "bytes")
    ))
}

/// Gives that warning once in each recording.
#[derive(Default)]
pub struct SpaceWatch {
    checked_at: Option<Instant>,
    has_warned: bool,
}

impl SpaceWatch {
    pub fn check(&mut self, state: &RecordingState) -> Option<String> {
        let RecordingState::Recording { path, .. } = state else {
            *self = Self::default();
            return None;
        };
        if self.has_warned || self.checked_at.is_some_and(|time| time.elapsed() < CHECK_PERIOD) {
            return None;
        }
        self.checked_at = Some(Instant::now());
        space_warning(path).inspect(|_| self.has_warned = true)
    }
}
