//! Slow work, off the window's thread. A job returns what to do to the app once it is done.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use eframe::egui;

use super::App;

type Finish = Box<dyn FnOnce(&mut App) + Send>;

/// Lets any thread change the app, also while its window is hidden.
#[derive(Clone)]
pub struct Messenger(egui::Context, Sender<Finish>);

impl Messenger {
    pub fn send(&self, change: impl FnOnce(&mut App) + Send + 'static) {
        // This fails only once the window has closed.
        let _ = self.1.send(Box::new(change));
        self.0.request_repaint();
    }
}

pub struct Jobs {
    pub messenger: Messenger,
    results: Receiver<Finish>,
    running: Vec<(&'static str, JoinHandle<()>)>,
    /// Closes when the latest saving is done.
    saved: Receiver<()>,
}

impl Jobs {
    pub fn new(ctx: &egui::Context) -> Self {
        let (sender, results) = unbounded();
        Self { messenger: Messenger(ctx.clone(), sender), results, running: Vec::new(), saved: bounded(0).1 }
    }

    /// Closing the window waits for this job, so that no file is left half written. `label` is shown while it runs.
    pub fn start<T: Send + 'static>(
        &mut self,
        label: &'static str,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.running.push((label, self.start_unwatched(work, finish)));
    }

    /// Like `start`, for work that may fail. A failure is shown as a toast.
    pub fn attempt<T: Send + 'static, E: std::fmt::Display + Send + 'static>(
        &mut self,
        label: &'static str,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.start(label, work, move |app, result| match result {
            Ok(made) => finish(app, made),
            Err(error) => app.toasts.error(error),
        });
    }

    /// For changes to the user's files, which are made in the order of these calls.
    pub fn start_saving<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let (saving, saved) = bounded(0);
        let earlier = std::mem::replace(&mut self.saved, saved);
        let in_turn = move || {
            let _ = earlier.recv();
            let _saving = saving;
            work()
        };
        self.start("Saving", in_turn, finish);
    }

    /// For work that returns the file that it wrote.
    pub fn start_writing(&mut self, write: impl FnOnce() -> anyhow::Result<std::path::PathBuf> + Send + 'static) {
        self.attempt("Exporting", write, |app, path| app.toasts.confirm(format!("Wrote {}", path.display())));
    }

    /// For a job that waits for the user, and may be abandoned.
    pub fn start_unwatched<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) -> JoinHandle<()> {
        let messenger = self.messenger.clone();
        std::thread::spawn(move || {
            let result = work();
            messenger.send(move |app| finish(app, result));
        })
    }

    pub fn next_finished(&mut self) -> Option<Finish> {
        self.running.retain(|(_, thread)| !thread.is_finished());
        self.results.try_recv().ok()
    }

    pub fn current_label(&self) -> Option<&'static str> {
        self.running.last().map(|(label, _)| *label)
    }

    pub fn wait_for_all(&mut self) {
        self.running.drain(..).for_each(|(_, thread)| drop(thread.join()));
    }
}
