//! The driver's own counters, through `GL_AMD_performance_monitor`: one monitor from each swap to the next.
//!
//! nouveau's slots belong to the whole process, and a selection that finds too few, or a context that is destroyed with
//! a monitor running, leaves the driver with pointers to freed memory. So one context counts at a time, only while it
//! is current, only what is known to fit, and only while nobody else in the process may.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use frameglass_wire::link::Link;

use super::platform::Platform;
use crate::streams::Target;
use crate::{contained, if_free, now_ns};
use clients::Clients;
use driver::Driver;
use session::Session;

mod clients;
mod driver;
mod session;

/// A window that has not swapped for this long gives the counters up to one that does.
const LONGEST_SILENCE_NS: i64 = 1_000_000_000;
/// How long a game that wants the counters waits for another of its threads to end our monitor.
const HANDOVER_MS: u32 = 250;

struct Counters {
    clients: Clients,
    /// Of the session's context, or before there is one, of the first that was seen.
    driver: Option<Driver>,
    session: Option<Session>,
}

const NO_COUNTERS: Counters = Counters { clients: Clients::NONE, driver: None, session: None };

/// Held across calls into the driver, none of which waits. Skipping one that ends a monitor is not safe.
static COUNTERS: Mutex<Counters> = Mutex::new(NO_COUNTERS);
/// There is something to do at a swap.
static IS_AWAKE: AtomicBool = AtomicBool::new(false);
/// Once the game has shown an interest in the counters, they stay its own.
static DOES_GAME_COUNT: AtomicBool = AtomicBool::new(false);
/// The driver may be damaged, or the lock be held by a thread that a fork left behind.
static IS_RETIRED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_awake() -> bool {
    IS_AWAKE.load(Relaxed)
}

fn with_counters<T>(work: impl FnOnce(&mut Counters) -> Option<T>) -> Option<T> {
    contained(|| work(&mut *(!IS_RETIRED.load(Relaxed)).then(|| COUNTERS.lock().ok())??))
}

/// Lets in the monitors that `greet` finds on the free seats, and reads new orders.
pub fn search(greet: impl FnMut(usize) -> Option<Link>) {
    if let Some(mut counters) = if_free(&COUNTERS).filter(|_| !IS_RETIRED.load(Relaxed)) {
        let has_news = counters.clients.search(greet);
        IS_AWAKE.fetch_or(has_news, Relaxed);
        if counters.driver.is_none() && crate::vulkan::has_swapchain() {
            counters.clients.tell_of_vulkan();
        }
    }
}

pub fn start_afresh_in_child() {
    IS_AWAKE.store(false, Relaxed);
    match if_free(&COUNTERS).map(|mut counters| std::mem::replace(&mut *counters, NO_COUNTERS)) {
        Some(Counters { session: None, .. }) => {}
        _ => IS_RETIRED.store(true, Relaxed),
    }
}

/// Call when the game's first context has become current, so that an order can arrive before the first frame.
#[cold]
pub fn introduce(platform: Platform) {
    with_counters(|counters| counters.describe(platform));
}

/// Call before the swap of the current context. If this returns true, call `begin_frame` after it.
#[cold]
pub fn end_frame(platform: Platform, target: Target, present_ns: i64) -> bool {
    with_counters(|counters| counters.end_frame(platform, target, present_ns)).is_some()
}

#[cold]
pub fn begin_frame(present_ns: i64) {
    with_counters(|counters| {
        let Counters { clients, driver, session } = counters;
        let (driver, session) = driver.as_ref().zip(session.as_mut())?;
        session.fetch(driver, clients);
        let obstacle = match DOES_GAME_COUNT.load(Relaxed) {
            true => session.stand_back(driver),
            false => session.begin(driver, clients, present_ns),
        };
        clients.tell_of(obstacle);
        // nouveau cannot end any monitor after it has refused one.
        IS_RETIRED.fetch_or(session.was_refused && driver.is_nouveau(), Relaxed);
        IS_AWAKE.store(!IS_RETIRED.load(Relaxed) && counters.has_work(), Relaxed);
        Some(())
    });
}

/// Call before another context, or none, becomes current.
#[cold]
pub fn switch(new: usize) {
    with_counters(|counters| {
        counters.session.as_ref().filter(|it| it.context != new).is_some().then(|| counters.pause())
    });
}

/// Call before contexts are destroyed.
pub fn forget(platform: Platform, is_gone: impl Fn(usize, Target) -> bool) {
    with_counters(|counters| {
        counters.session.as_ref().filter(|it| it.platform == platform && is_gone(it.context, it.target))?;
        let is_stopped = counters.pause();
        IS_RETIRED.fetch_or(!is_stopped, Relaxed);
        counters.session.take().map(drop)
    });
}

/// Call when the game makes or begins a monitor of its own. Returns whether the counters are free for it.
pub fn make_way() -> bool {
    DOES_GAME_COUNT.store(true, Relaxed);
    !is_awake() || with_counters(|counters| Some(counters.pause())).unwrap_or(true)
}

/// Like `make_way`, but gives a monitor on another thread the time to end at its swap.
pub fn wait_for_way() -> bool {
    (0..HANDOVER_MS).any(|_| {
        let is_free = make_way();
        (!is_free).then(|| std::thread::sleep(Duration::from_millis(1)));
        is_free
    })
}

impl Counters {
    fn has_work(&self) -> bool {
        self.clients.have_work() || self.session.as_ref().is_some_and(Session::has_work)
    }

    /// Ends the running monitor if its context is this thread's. Returns whether none runs now.
    fn pause(&mut self) -> bool {
        let Some((driver, session)) = self.driver.as_ref().zip(self.session.as_mut()) else { return true };
        if session.is_current() {
            session.end(driver, None);
            session.fetch(driver, &mut self.clients);
        }
        !session.is_running()
    }

    fn describe(&mut self, platform: Platform) -> Option<()> {
        if self.driver.is_none() {
            self.driver = Driver::of_current_context(platform);
        }
        IS_AWAKE.fetch_and(self.driver.is_some(), Relaxed);
        self.clients.describe(self.driver.as_ref()?);
        Some(())
    }

    fn end_frame(&mut self, platform: Platform, target: Target, present_ns: i64) -> Option<()> {
        let context = platform.current_context()?;
        let is_counted = self.session.as_ref().is_some_and(|it| (it.context, it.target) == (context, target));
        if !is_counted {
            let is_silent = |session: &Session| now_ns() - session.last_swap_ns > LONGEST_SILENCE_NS;
            (self.session.as_ref().is_none_or(is_silent) && self.pause()).then_some(())?;
            if let Some((driver, mut old)) = self.driver.as_ref().zip(self.session.take()) {
                old.is_current().then(|| old.stand_back(driver));
            }
            // This context may be on another GPU than the one that was described.
            let driver = Driver::of_current_context(platform);
            if self.driver.as_ref().map(|it| &it.renderer) != driver.as_ref().map(|it| &it.renderer) {
                self.clients.forget_driver();
            }
            (self.driver, self.session) = (driver, Some(Session::new(platform, context, target)));
        }
        self.session.as_mut()?.last_swap_ns = present_ns;
        self.describe(platform)?;
        self.session.as_mut()?.end(self.driver.as_ref()?, Some(present_ns));
        Some(())
    }
}
