//! The queries of one OpenGL context: a time stamp after each swap and one before the next, with statistics between.
//!
//! Every `unsafe` block here calls OpenGL on the thread to which the context is current, with queries of our own.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use frameglass_wire::record::{Counting, GpuTime, Record, Serial, Timing};

use super::functions::{self, Abilities, STATISTICS};
use super::platform::Platform;
use crate::gpu_clock::{Calibration, GpuClock};
use crate::streams::{Streams, Target, with_streams};
use crate::{if_free, monitors, now_ns};

/// When this many frames wait for the GPU, the next goes untimed.
const MOST_FRAMES_IN_FLIGHT: usize = 32;
/// Old games number their queries themselves, from 1 up, without asking for free names.
const NAMES_LEFT_TO_GAME: usize = 1024;

struct Known {
    platform: Platform,
    handle: usize,
    /// What it last swapped.
    target: Target,
    context: Arc<Mutex<Context>>,
}

/// Never held across a call into the driver.
static CONTEXTS: Mutex<Vec<Known>> = Mutex::new(Vec::new());
static OPEN_FRAMES: AtomicUsize = AtomicUsize::new(0);
static DOES_GAME_COUNT: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_any_frame_open() -> bool {
    OPEN_FRAMES.load(Relaxed) > 0
}

fn current(platform: Platform) -> Option<(usize, Arc<Mutex<Context>>)> {
    let is_used = CONTEXTS.lock().ok()?.iter().any(|known| known.platform == platform);
    let handle = is_used.then(|| platform.current_context())??;
    let contexts = CONTEXTS.lock().ok()?;
    contexts.iter().find(|known| known.handle == handle).map(|known| (handle, known.context.clone()))
}

/// The current context, if it draws to `target`.
pub fn drawing_to(platform: Platform, target: Target) -> Option<Arc<Mutex<Context>>> {
    let handle = platform.current_context().filter(|_| platform.current_surface() == Some(target.handle))?;
    if let Some(known) = CONTEXTS.lock().ok()?.iter_mut().find(|known| known.handle == handle) {
        known.target = target;
        return Some(known.context.clone());
    }
    let context = Arc::new(Mutex::new(Context::new(platform, target)));
    CONTEXTS.lock().ok()?.push(Known { platform, handle, target, context: context.clone() });
    Some(context)
}

/// Call before another context, or none, becomes current. No query is left active in one that may be destroyed.
pub fn switch(platform: Platform, new: usize) -> Option<()> {
    let (_, context) = is_any_frame_open().then(|| current(platform))?.filter(|(handle, _)| *handle != new)?;
    let mut context = if_free(&context)?;
    context.interrupt_statistics();
    (new == 0).then(|| context.fetch())?
}

/// Call before contexts are destroyed: a new one may get the same address. A game that does this is closing a window,
/// and the next one that it opens continues the stream.
pub fn forget(platform: Platform, is_gone: impl Fn(usize, Target) -> bool) -> Option<()> {
    let gone = |known: &mut Known| known.platform == platform && is_gone(known.handle, known.target);
    let gone: Vec<_> = CONTEXTS.lock().ok()?.extract_if(.., gone).collect();
    for known in gone {
        if platform.current_context() == Some(known.handle)
            && let Some(mut context) = if_free(&known.context)
        {
            context.interrupt_statistics();
            context.fetch();
        }
        with_streams(|streams| streams.destroyed(known.target));
    }
    Some(())
}

/// Call before the game begins a query. Two of one kind cannot be active at once.
pub fn make_way(kind: u32) -> Option<()> {
    STATISTICS.contains(&kind).then(|| DOES_GAME_COUNT.store(true, Relaxed))?;
    let (_, context) = [Platform::Glx, Platform::Egl].into_iter().find_map(current)?;
    if_free(&context).map(|mut context| context.interrupt_statistics())
}

#[derive(Clone, Copy)]
struct Queries {
    stamps: [u32; 2],
    statistics: [u32; STATISTICS.len()],
    /// Stands in for the first stamp, on a driver that defers them.
    begun_ns: Option<i64>,
}

struct OpenFrame {
    queries: Queries,
    is_counting: bool,
}

impl Drop for OpenFrame {
    fn drop(&mut self) {
        OPEN_FRAMES.fetch_sub(1, Relaxed);
    }
}

pub struct Context {
    abilities: Option<Abilities>,
    is_headless: bool,
    clock: GpuClock,
    free: Vec<Queries>,
    open: Option<OpenFrame>,
    was_interrupted: bool,
    last_end_ns: i64,
    /// With whether the statistics were counted.
    in_flight: VecDeque<(Serial, Queries, bool)>,
}

impl Context {
    #[cold]
    fn new(platform: Platform, target: Target) -> Self {
        // Calls that the game is linked to go past us, so we could not make way for them.
        let is_linked =
            [c"glBeginQuery", c"glBeginQueryARB", c"glBeginQueryIndexed"].into_iter().any(super::imports::is_imported);
        DOES_GAME_COUNT.fetch_or(is_linked, Relaxed);
        // SAFETY: see the module comment.
        let abilities = unsafe { Abilities::of_current_context(platform) };
        let mut names = vec![0; NAMES_LEFT_TO_GAME + MOST_FRAMES_IN_FLIGHT * 8];
        if let Some(Abilities { gl, .. }) = &abilities {
            // SAFETY: see the module comment; `names` has room.
            unsafe {
                (gl.make_queries)(names.len() as i32, names.as_mut_ptr());
                (gl.delete_queries)(NAMES_LEFT_TO_GAME as i32, names.as_ptr());
            }
        }
        let sets = names[NAMES_LEFT_TO_GAME..].as_chunks::<8>().0.iter().filter(|set| !set.contains(&0));
        Self {
            free: sets
                .map(|&[start, end, statistics @ ..]| Queries { stamps: [start, end], statistics, begun_ns: None })
                .collect(),
            abilities,
            is_headless: platform.is_headless(target),
            clock: GpuClock::default(),
            open: None,
            was_interrupted: false,
            last_end_ns: 0,
            in_flight: VecDeque::with_capacity(MOST_FRAMES_IN_FLIGHT),
        }
    }

    pub fn timing(&self) -> Timing {
        match (&self.abilities, &self.open) {
            (None, _) => Timing::Unsupported,
            (_, None) => Timing::Skipped,
            (_, Some(_)) => Timing::Follows,
        }
    }

    pub fn counting(&self) -> Counting {
        match &self.abilities {
            Some(Abilities { has_statistics: true, .. }) if self.was_interrupted || DOES_GAME_COUNT.load(Relaxed) => {
                Counting::InGamesWay
            }
            Some(Abilities { has_statistics: true, .. }) => Counting::Possible,
            _ => Counting::Unsupported,
        }
    }

    /// Returns whether they were being counted.
    fn end_statistics(&mut self) -> bool {
        let was_counting = self.open.as_mut().is_some_and(|open| std::mem::take(&mut open.is_counting));
        if let Some(Abilities { gl, .. }) = self.abilities.as_ref().filter(|_| was_counting) {
            // SAFETY: see the module comment.
            STATISTICS.into_iter().for_each(|kind| unsafe { (gl.end_query)(kind) });
        }
        was_counting
    }

    fn interrupt_statistics(&mut self) {
        self.was_interrupted |= self.end_statistics();
    }

    /// Call before the swap. Without a serial, nobody is watching any more.
    pub fn end_frame(&mut self, serial: Option<Serial>) -> Option<()> {
        let is_counted = self.end_statistics();
        let (queries, gl) = (self.open.take()?.queries, &self.abilities.as_ref()?.gl);
        let Some(serial) = serial else {
            self.free.push(queries);
            return None;
        };
        // SAFETY: see the module comment.
        unsafe {
            (gl.stamp)(queries.stamps[1], functions::TIMESTAMP);
            self.is_headless.then(|| (gl.flush)());
        }
        self.in_flight.push_back((serial, queries, is_counted));
        Some(())
    }

    /// Call after the swap, when a driver with a thread of its own has caught up and answers questions at once.
    pub fn begin_frame(&mut self, present_ns: i64) -> Option<()> {
        if self.clock.is_fetch_due(present_ns, 1) {
            self.fetch();
        }
        self.was_interrupted = false;
        let may_count = monitors::want_statistics() && self.counting() == Counting::Possible;
        let (Abilities { gl, defers_stamps, .. }, queries) = (self.abilities.as_ref()?, self.free.pop()?);
        // SAFETY: see the module comment.
        let is_counting = unsafe {
            (!defers_stamps).then(|| (gl.stamp)(queries.stamps[0], functions::TIMESTAMP));
            let is_free = |kind: &u32| {
                let mut active = 0;
                (gl.get_query_kind)(*kind, functions::CURRENT_QUERY, &mut active);
                active == 0
            };
            let is_counting = may_count && STATISTICS.iter().all(is_free);
            for (kind, query) in STATISTICS.into_iter().zip(queries.statistics).filter(|_| is_counting) {
                (gl.begin_query)(kind, query);
            }
            is_counting
        };
        let queries = Queries { begun_ns: defers_stamps.then(now_ns), ..queries };
        OPEN_FRAMES.fetch_add(1, Relaxed);
        self.open = Some(OpenFrame { queries, is_counting });
        Some(())
    }

    /// Sends the frames that the GPU has finished.
    fn fetch(&mut self) -> Option<()> {
        let Abilities { gl, stamp_bits, has_query_buffers, .. } = self.abilities.as_ref()?;
        self.in_flight.front()?;
        let calibration = self.clock.calibration(now_ns(), || {
            let mut ticks = 0;
            // SAFETY: see the module comment.
            unsafe { (gl.get_long_integer)(functions::TIMESTAMP, &mut ticks) };
            // The call may first wait for the driver's thread, so the reading is from its end.
            Some(Calibration { ticks, time_ns: now_ns(), tick_ns: 1.0 })
        })?;
        // SAFETY: see the module comment. A result is asked for only when it is available, and with no query buffer
        // bound, which would turn our pointer into an offset.
        unsafe {
            let mut games_buffer = 0;
            has_query_buffers.then(|| (gl.get_integer)(functions::QUERY_BUFFER_BINDING, &mut games_buffer));
            (games_buffer != 0).then(|| (gl.bind_buffer)(functions::QUERY_BUFFER, 0));
            let ask = |query, what| {
                let mut answer = 0;
                (gl.get_query)(query, what, &mut answer);
                answer
            };
            let is_available = |query: &u32| ask(*query, functions::QUERY_RESULT_AVAILABLE) != 0;
            // Queries of one kind become available in order.
            let is_done = |(_, queries, is_counted): &mut (Serial, Queries, bool)| {
                is_available(&queries.stamps[1]) && (!*is_counted || queries.statistics.iter().all(is_available))
            };
            while let Some((serial, queries, is_counted)) = self.in_flight.pop_front_if(is_done) {
                let result = |query| ask(query, functions::QUERY_RESULT);
                let time_ns = |stamp: usize| calibration.time_ns_of(result(queries.stamps[stamp]), *stamp_bits);
                let start_ns = queries.begun_ns.map_or_else(|| time_ns(0), |begun_ns| begun_ns.max(self.last_end_ns));
                let end_ns = time_ns(1);
                self.last_end_ns = end_ns;
                let counts = is_counted.then(|| queries.statistics.map(result));
                with_streams(|streams| {
                    counts.into_iter().for_each(|counts| streams.send(serial, Record::Statistics(counts)));
                    streams.send(serial, Record::GpuTime(Some(GpuTime { start_ns, end_ns, busy_ns: None })));
                });
                self.free.push(queries);
            }
            (games_buffer != 0).then(|| (gl.bind_buffer)(functions::QUERY_BUFFER, games_buffer));
        }
        with_streams(Streams::flush)
    }
}
