//! Writes a recording on a thread of its own, so that a slow disk holds up neither the live view nor the alerts.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Select, Sender, bounded};

use super::{Shared, thread, thread_cpu_seconds};
use crate::event::{Event, Setup};
use crate::files::FileError;
use crate::session::Writer;
use crate::time::now_ns;

/// Half a minute. After that the collector waits, and once its own queue is full, samples become counted gaps.
const QUEUED_FLUSHES: usize = 60;
const FLUSHES_PER_SYNC: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum RecordingState {
    #[default]
    Idle,
    Recording {
        path: PathBuf,
        since_ns: i64,
        bytes: u64,
    },
    /// Writing failed. The file holds what came before, and `stop_recording` tells the cause.
    Failed,
}

#[derive(Default)]
pub struct Batch {
    /// Takes the place of the one that the file began with.
    pub setup: Option<Setup>,
    pub events: Vec<Event>,
}

pub struct Recorder {
    pub setup: Setup,
    pub unflushed: Batch,
    batches: Sender<Batch>,
    writing: JoinHandle<Result<PathBuf, FileError>>,
}

impl Recorder {
    pub(super) fn start(writer: Writer, setup: Setup, shared: Arc<Shared>) -> Result<Self, FileError> {
        let (path, (batches, queued)) = (writer.path().to_owned(), bounded(QUEUED_FLUSHES));
        let state = shared.clone();
        let work =
            move || write(writer, &queued, &state).inspect_err(|_| *state.recording.lock() = RecordingState::Failed);
        let writing = thread("recorder").spawn(work).map_err(FileError::io("write", &path))?;
        *shared.recording.lock() = RecordingState::Recording { path, since_ns: now_ns(), bytes: 0 };
        Ok(Self { setup, unflushed: Batch::default(), batches, writing })
    }

    pub fn flush(&mut self) {
        // After a failure nobody listens, and `finish` tells why.
        let _ = self.batches.send(std::mem::take(&mut self.unflushed));
    }

    /// Waits for the disk.
    pub fn finish(mut self) -> Result<PathBuf, FileError> {
        self.flush();
        drop(self.batches);
        self.writing.join().expect("writing does not panic")
    }
}

fn write(mut writer: Writer, queued: &Receiver<Batch>, shared: &Shared) -> Result<PathBuf, FileError> {
    let (mut select, earlier_cpu_seconds) = (Select::new(), *shared.recorder_cpu_seconds.lock());
    // Unlike `recv`, this does not spin before it sleeps.
    select.recv(queued);
    for (flushes, batch) in (1..).zip(std::iter::from_fn(|| select.select().recv(queued).ok())) {
        batch.setup.iter().try_for_each(|setup| writer.write_setup(setup))?;
        batch.events.iter().try_for_each(|event| writer.write(event))?;
        writer.flush()?;
        if flushes % FLUSHES_PER_SYNC == 0 {
            writer.sync()?;
        }
        let written = writer.bytes_written();
        if let RecordingState::Recording { bytes, .. } = &mut *shared.recording.lock() {
            *bytes = written;
        }
        *shared.recorder_cpu_seconds.lock() = earlier_cpu_seconds + thread_cpu_seconds();
    }
    writer.finish()
}
