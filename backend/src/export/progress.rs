//! How far an export has come, and the wish to stop it, shared between threads.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::time::Span;

#[derive(Clone, Default)]
pub struct Progress {
    /// The bits of a share from 0 to 1.
    share: Arc<AtomicU32>,
    /// Setting this makes the export fail soon, which leaves the file that it would have replaced as it was.
    pub cancelled: Arc<AtomicBool>,
}

impl Progress {
    pub fn share(&self) -> f32 {
        f32::from_bits(self.share.load(Ordering::Relaxed))
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub(super) fn check(&self) -> io::Result<()> {
        if self.is_cancelled() { Err(io::Error::other("the export was cancelled")) } else { Ok(()) }
    }

    pub(super) fn reach(&self, time_ns: i64, range: Span) -> io::Result<()> {
        let share = (time_ns - range.start_ns) as f32 / range.length_ns().max(1) as f32;
        self.share.store(share.clamp(0.0, 1.0).to_bits(), Ordering::Relaxed);
        self.check()
    }
}
