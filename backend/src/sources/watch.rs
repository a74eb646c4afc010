//! Decides whether a GPU may be read. Reading wakes a GPU that sleeps, and stops an idle one from falling asleep.
//!
//! A GPU that can sleep, drives no display and has done no work for a while is left alone. Reading resumes when work is
//! seen without touching it, when a game connects, or when something else has woken it or kept it awake.

use std::time::Duration;

use parking_lot::Mutex;

use super::gauge::SysFile;
use super::{Context, Problem, Reader};
use crate::event::Reason;
use crate::gpu::{self, Gpu};
use crate::monitor::Sink;
use crate::time::{SECOND, now_ns};

const IDLE_NS: i64 = 5 * SECOND;

/// The sources of one GPU share one.
#[derive(Default)]
pub struct Watch(Mutex<State>);

#[derive(Default)]
struct State {
    status: Option<SysFile>,
    /// When it last worked, or was first seen awake.
    worked_ns: Option<i64>,
    games: Vec<u32>,
}

impl Watch {
    fn note_work(&self, now_ns: i64) {
        self.0.lock().worked_ns = Some(now_ns);
    }

    /// Enough for a read that cannot keep the GPU awake.
    pub fn require_present_and_awake(&self, gpu: &Gpu) -> Result<(), Problem> {
        let (Some(folder), state) = (&gpu.folder, &mut *self.0.lock()) else { return Ok(()) };
        let problem = match state.status.get_or_insert_with(|| SysFile::new(folder.join(gpu::SLEEP_STATUS))).text() {
            Ok(status) if gpu::means_asleep(status) => {
                Problem::new(Reason::Asleep, "The GPU is asleep, and is read once a game wakes it")
            }
            Err(_) if !folder.exists() => Problem::failed("The GPU has been removed"),
            _ => return Ok(()),
        };
        state.worked_ns = None;
        Err(problem)
    }

    fn require_in_use(&self, gpu: &Gpu, games: &[u32], now_ns: i64) -> Result<(), Problem> {
        self.require_present_and_awake(gpu)?;
        let state = &mut *self.0.lock();
        if state.games != games {
            (state.games, state.worked_ns) = (games.to_vec(), None);
        }
        let unused_ns = now_ns - *state.worked_ns.get_or_insert(now_ns) - IDLE_NS;
        if unused_ns < 0 {
            return Ok(());
        }
        if gpu.falls_asleep_within().is_some_and(|limit| unused_ns < limit.as_nanos() as i64) {
            return Err(Problem::new(Reason::Asleep, "The GPU is idle, and is left alone so that it can fall asleep"));
        }
        state.worked_ns = Some(now_ns);
        Ok(())
    }
}

impl Context {
    /// Call before touching a GPU's driver, which would wake it or keep it awake.
    pub(super) fn require_awake(&self) -> Result<(), Problem> {
        let games = self.games.lock().clone();
        self.gpu.as_ref().map_or(Ok(()), |gpu| self.watch.require_in_use(gpu, &games, now_ns()))
    }

    pub(super) fn note_work(&self) {
        self.watch.note_work(now_ns());
    }

    /// The reader fails, and so lets go of the driver, when the GPU is to be left alone.
    pub(super) fn while_in_use(&self, reader: impl Reader + 'static) -> Box<dyn Reader> {
        Box::new(WhileInUse(self.clone(), reader))
    }
}

struct WhileInUse<R>(Context, R);

impl<R: Reader> Reader for WhileInUse<R> {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.0.require_awake().and_then(|()| self.1.poll(now_ns, sink))
    }

    fn poll_period(&self, sample_period: Duration) -> Duration {
        self.1.poll_period(sample_period)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::testing::Bench;

    fn laptop() -> (Bench, Gpu) {
        let mut bench = Bench::new();
        let gpu = bench.plug_in("amdgpu", "1002:7480");
        bench.write_gpu(&[("power/control", "auto"), ("power/autosuspend_delay_ms", "5000")]);
        (bench, gpu)
    }

    #[test]
    fn an_idle_gpu_is_left_alone_until_something_else_wants_it() {
        let ((bench, gpu), watch) = (laptop(), Watch::default());
        let is_read = |second: i64, games: &[u32]| watch.require_in_use(&gpu, games, second * SECOND).is_ok();
        assert_eq!([0, 4, 6, 19].map(|second| is_read(second, &[])), [true, true, false, false]);
        // It should be asleep by now, so it is kept awake by work that cannot be seen.
        assert_eq!([21, 25, 27].map(|second| is_read(second, &[])), [true, true, false]);
        watch.note_work(28 * SECOND);
        assert_eq!([29, 34].map(|second| is_read(second, &[])), [true, false]);
        assert_eq!([35, 41].map(|second| is_read(second, &[7])), [true, false]);
        for (status, second, expected) in [("suspended", 42, false), ("suspended", 99, false), ("active", 100, true)] {
            bench.write_gpu(&[("power/runtime_status", status)]);
            assert_eq!(is_read(second, &[7]), expected);
        }
    }

    #[test]
    fn a_gpu_that_cannot_sleep_is_always_read() {
        for file in [("power/control", "on"), ("drm/card1/card1-DP-1/status", "connected"), ("boot_vga", "1")] {
            let ((bench, gpu), watch) = (laptop(), Watch::default());
            bench.write_gpu(&[file]);
            assert!((0..40).all(|second| watch.require_in_use(&gpu, &[], second * SECOND).is_ok()), "{file:?}");
        }
    }
}
