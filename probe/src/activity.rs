//! Running totals of what can hold a frame up, over all threads. A frame gets their growth since the one before.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use frameglass_wire::record::{Activity, Api};

use crate::{monitors, now_ns};

pub struct Total(AtomicU64);

pub static ACQUIRE_NS: Total = Total::new();
pub static PRESENT_NS: Total = Total::new();
pub static COMPILE_NS: Total = Total::new();
pub static COMPILES: Total = Total::new();
pub static SUBMITS: Total = Total::new();

impl Total {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    /// Adds the time that `call` takes, while anyone watches.
    #[inline]
    pub fn time<T>(&self, call: impl FnOnce() -> T) -> T {
        if !monitors::is_watched() {
            return call();
        }
        let start_ns = now_ns();
        let result = call();
        self.add((now_ns() - start_ns) as u64);
        result
    }
}

/// A call that compiles `count` shaders or pipelines. It belongs to the frame in which it returns.
pub fn compile<T>(count: u32, call: impl FnOnce() -> T) -> T {
    let result = COMPILE_NS.time(call);
    COMPILES.add(count.into());
    result
}

#[derive(Clone, Copy)]
pub struct Totals([u64; 5]);

impl Totals {
    pub fn now() -> Self {
        Self([&ACQUIRE_NS, &PRESENT_NS, &COMPILE_NS, &COMPILES, &SUBMITS].map(|total| total.0.load(Relaxed)))
    }

    pub fn since(self, earlier: Self, api: Api) -> Activity {
        // An OpenGL game that is linked to the compile calls goes past us.
        let sees_compiles = api != Api::OpenGl || self.0[3] > 0;
        let [acquire_ns, present_ns, compile_ns, compiles, submits] =
            std::array::from_fn(|index| self.0[index].wrapping_sub(earlier.0[index]));
        Activity {
            acquire_ns: acquire_ns.try_into().unwrap_or(u32::MAX),
            present_ns: present_ns.try_into().unwrap_or(u32::MAX),
            compile_us: (compile_ns / 1000).try_into().unwrap_or(u32::MAX),
            compiles: sees_compiles.then_some(compiles.min(u64::from(u16::MAX - 1)) as u16),
            submits: submits.try_into().unwrap_or(u16::MAX),
        }
    }
}
