//! Slow work, off the window's thread. A job returns what to do to the app once it is done.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};
use eframe::egui;

use super::App;

type Finish = Box<dyn FnOnce(&mut App) + Send>;

const QUEUED_RESULTS: usize = 64;

pub struct Jobs {
    ctx: egui::Context,
    results: (Sender<Finish>, Receiver<Finish>),
    running: Vec<(&'static str, JoinHandle<()>)>,
}

impl Jobs {
    pub fn new(ctx: &egui::Context) -> Self {
        Self { ctx: ctx.clone(), results: bounded(QUEUED_RESULTS), running: Vec::new() }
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

    /// For a job that waits for the user, and may be abandoned.
    pub fn start_unwatched<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) + Send + 'static,
    ) -> JoinHandle<()> {
        let (ctx, results) = (self.ctx.clone(), self.results.0.clone());
        std::thread::spawn(move || {
            let result = work();
            // This fails only once the window has closed.
            let _ = results.send(Box::new(move |app| finish(app, result)));
            ctx.request_repaint();
        })
    }

    pub fn next_finished(&mut self) -> Option<Finish> {
        self.running.retain(|(_, thread)| !thread.is_finished());
        self.results.1.try_recv().ok()
    }

    pub fn current_label(&self) -> Option<&'static str> {
        self.running.last().map(|(label, _)| *label)
    }

    pub fn wait_for_all(&mut self) {
        self.running.drain(..).for_each(|(_, thread)| drop(thread.join()));
    }
}
