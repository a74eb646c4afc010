//! A figure that is worked out on another thread when its inputs change. The last one is shown meanwhile, and it
//! changes at most four times a second, so that it can be read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, TryRecvError, bounded};
use eframe::egui;

const SHARED_WORK_NICENESS: i32 = 10;
const PERIOD: Duration = Duration::from_millis(250);
/// The window is unfocused whenever the game is played.
const UNFOCUSED_PERIOD: Duration = Duration::from_secs(1);

/// Reading and judging a long file takes every core, and must give way to the game and to the window's own thread.
pub fn lower_priority_of_shared_work() {
    let give_way = |_| _ = rustix::process::nice(SHARED_WORK_NICENESS);
    let _ = rayon::ThreadPoolBuilder::new().start_handler(give_way).build_global();
}

pub fn period(ctx: &egui::Context) -> Duration {
    if ctx.input(|input| input.focused) { PERIOD } else { UNFOCUSED_PERIOD }
}

pub struct Background<Key, Value> {
    started: Option<(Key, Instant)>,
    running: Option<Receiver<Value>>,
    value: Option<Arc<Value>>,
}

impl<Key, Value> Default for Background<Key, Value> {
    fn default() -> Self {
        Self { started: None, running: None, value: None }
    }
}

impl<Key: PartialEq, Value: Send + 'static> Background<Key, Value> {
    /// `prepare` gets the last value, and returns the work.
    pub fn get<Work: FnOnce() -> Value + Send + 'static>(
        &mut self,
        ctx: &egui::Context,
        key: Key,
        prepare: impl FnOnce(Option<Arc<Value>>) -> Work,
    ) -> Option<Arc<Value>> {
        match self.running.as_ref().map(Receiver::try_recv) {
            Some(Ok(value)) => (self.value, self.running) = (Some(Arc::new(value)), None),
            Some(Err(TryRecvError::Disconnected)) => self.running = None,
            Some(Err(TryRecvError::Empty)) | None => {}
        }
        if self.running.is_none() && self.started.as_ref().is_none_or(|(known, _)| *known != key) {
            let period = period(ctx);
            if self.started.as_ref().is_some_and(|(_, time)| time.elapsed() < period) {
                ctx.request_repaint_after(period);
            } else {
                let ((result, running), work, ctx) = (bounded(1), prepare(self.value.clone()), ctx.clone());
                (self.started, self.running) = (Some((key, Instant::now())), Some(running));
                // While the view moves, the next frame comes before this one would.
                let delay = if period == PERIOD { period / 5 } else { period };
                std::thread::spawn(move || result.send(work()).map(|()| ctx.request_repaint_after(delay)));
            }
        }
        self.value.clone()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }
}
