//! Turns present calls into frames, one stream for each of the game's windows.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once};

use frameglass_wire::read_clock_ns;
use frameglass_wire::record::{Api, Counting, Present, PresentMode, Record, Serial, Timing};
use rustix::time::ClockId;

use crate::activity::Totals;
use crate::monitors::{self, Monitors};
use crate::{contained, if_free, now_ns};

/// A swapchain and its device, or an OpenGL drawable and its display.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub owner: usize,
    pub handle: u64,
}

/// What the caller of `Streams::presented` knows of a frame.
#[derive(Clone, Copy)]
pub struct Facts {
    pub api: Api,
    pub timing: Timing,
    pub counting: Counting,
}

struct Stream {
    surface: u64,
    target: Option<Target>,
    mode: PresentMode,
    /// The visit of monitors that the fields below belong to.
    visit: u32,
    has_presented: bool,
    frame_start_ns: i64,
    /// The thread that last presented, and its CPU clock then.
    cpu_mark: Option<(usize, i64)>,
    totals: Option<Totals>,
}

pub struct Streams {
    streams: Vec<Stream>,
    monitors: Option<Monitors>,
    /// The totals when monitors first came, and that visit. They make the compiles before a first frame count.
    first_totals: Option<(Totals, u32)>,
}

const NO_STREAMS: Streams = Streams { streams: Vec::new(), monitors: None, first_totals: None };

/// Never held across a call that can wait.
static STREAMS: Mutex<Streams> = Mutex::new(NO_STREAMS);
/// The process was forked while another thread held the lock, which nobody will release.
static IS_LOCK_ORPHANED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn with_streams<T>(change: impl FnOnce(&mut Streams) -> T) -> Option<T> {
    contained(|| {
        (!IS_LOCK_ORPHANED.load(Relaxed)).then(|| STREAMS.lock().ok())?.map(|mut streams| change(&mut streams))
    })
}

/// A child must not write into its parent's ring, nor keep its sockets open and so seem to be the game.
extern "C" fn start_afresh_in_child() {
    crate::gl::counters::start_afresh_in_child();
    match if_free(&STREAMS) {
        Some(mut streams) => *streams = NO_STREAMS,
        None => IS_LOCK_ORPHANED.store(true, Relaxed),
    }
}

impl Streams {
    /// Looks for monitors now. Call it when the game first shows an interest in graphics.
    #[allow(unsafe_code)]
    pub fn start(&mut self) {
        static FORK_HANDLER: Once = Once::new();
        // SAFETY: the handler stays valid, because this library is never unloaded.
        FORK_HANDLER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(start_afresh_in_child)) });
        self.monitors = self.monitors.take().or_else(Monitors::new);
        self.monitors.iter_mut().for_each(|monitors| monitors.search(now_ns()));
        self.first_totals = self.first_totals.or_else(|| monitors::is_watched().then(|| (Totals::now(), self.visit())));
    }

    fn visit(&self) -> u32 {
        self.monitors.as_ref().map_or(0, |monitors| monitors.visit)
    }

    /// A swapchain continues the stream of its surface, or else one whose swapchain is gone: games make a new
    /// swapchain, and some a new surface, at every change of size or mode.
    pub fn created(&mut self, target: Target, surface: u64, mode: PresentMode) {
        self.start();
        let same_surface = self.streams.iter().position(|stream| stream.surface == surface);
        match same_surface.or_else(|| self.streams.iter().position(|stream| stream.target.is_none())) {
            Some(index) => {
                let stream = &mut self.streams[index];
                (stream.surface, stream.target, stream.mode) = (surface, Some(target), mode);
            }
            None => self.streams.push(Stream {
                surface,
                target: Some(target),
                mode,
                visit: self.visit(),
                has_presented: false,
                frame_start_ns: now_ns(),
                cpu_mark: None,
                totals: self
                    .first_totals
                    .filter(|(_, visit)| self.streams.is_empty() && *visit == self.visit())
                    .map(|first| first.0),
            }),
        }
    }

    #[inline]
    fn index_of(&self, target: Target) -> Option<usize> {
        self.streams.iter().position(|stream| stream.target == Some(target))
    }

    /// OpenGL's drawables are met when they are first used.
    #[inline]
    pub fn meet(&mut self, target: Target) {
        if self.index_of(target).is_none() {
            self.created(target, target.handle, PresentMode::Unknown);
        }
    }

    pub fn set_mode(&mut self, target: Target, mode: PresentMode) {
        self.index_of(target).into_iter().for_each(|index| self.streams[index].mode = mode);
    }

    pub fn destroyed(&mut self, target: Target) {
        self.index_of(target).into_iter().for_each(|index| self.streams[index].target = None);
    }

    /// Returns the frame's number, if it was sent to anyone.
    #[inline]
    pub fn presented(&mut self, target: Target, present_ns: i64, facts: Facts) -> Option<Serial> {
        let index = self.index_of(target)?;
        let (stream, monitors) = (&mut self.streams[index], self.monitors.as_mut()?);
        monitors.keep_up(present_ns);
        if !monitors::is_watched() {
            return None;
        }
        if std::mem::replace(&mut stream.visit, monitors.visit) != monitors.visit {
            (stream.has_presented, stream.frame_start_ns, stream.cpu_mark, stream.totals) =
                (false, present_ns, None, None);
        }
        let is_first = !std::mem::replace(&mut stream.has_presented, true);
        // A first frame whose start went unseen still gets some length.
        let start_ns = std::mem::replace(&mut stream.frame_start_ns, present_ns).min(present_ns - i64::from(is_first));
        // The CPU clock costs a system call.
        let cpu_mark = (facts.api != Api::Translated).then(|| (thread_key(), read_clock_ns(ClockId::ThreadCPUTime)));
        let cpu_marks = std::mem::replace(&mut stream.cpu_mark, cpu_mark).zip(cpu_mark);
        let totals = Totals::now();
        Some(
            monitors.ring.present(Present {
                stream: index.try_into().ok()?,
                is_first,
                api: facts.api,
                mode: stream.mode,
                timing: facts.timing,
                counting: facts.counting,
                start_ns,
                present_ns,
                cpu_ns: cpu_marks
                    .filter(|(then, now)| then.0 == now.0)
                    .and_then(|(then, now)| (now.1 - then.1).try_into().ok()),
                activity: stream.totals.replace(totals).map(|earlier| totals.since(earlier, facts.api)),
            }),
        )
    }

    /// Call `flush` after the last.
    pub fn send(&mut self, serial: Serial, record: Record) {
        self.monitors.iter_mut().for_each(|monitors| monitors.ring.push_packed(serial, record));
    }

    pub fn flush(&mut self) {
        self.monitors.iter_mut().for_each(|monitors| monitors.ring.flush());
    }
}

/// Tells running threads apart without a system call.
fn thread_key() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}
