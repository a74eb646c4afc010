//! The library that is loaded into a game: as a Vulkan layer, and by `LD_PRELOAD` for OpenGL.
//!
//! It forwards every call whatever else fails. It starts no thread and never waits for the GPU or a monitor.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard};

use rustix::time::ClockId;

mod activity;
mod gl;
mod gpu_clock;
mod monitors;
#[cfg(all(any(target_arch = "x86_64", target_arch = "x86"), not(test)))]
mod old_glibc;
mod program;
mod streams;
mod vulkan;

#[inline]
fn now_ns() -> i64 {
    frameglass_wire::read_clock_ns(ClockId::Monotonic)
}

/// Runs our own part of a hook. A panic in it poisons the locks that it holds, which switches off what they guard and
/// leaves the game running.
#[inline]
fn contained<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()?
}

/// For locks that are held across calls into the driver: a measurement is dropped rather than a thread held up.
#[inline]
fn if_free<T>(lock: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    lock.try_lock().ok()
}
