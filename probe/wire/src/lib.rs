//! What the probe in a game and a monitor agree on.
//!
//! A monitor listens on an abstract Unix socket. The probe connects without blocking and sends one greeting with the
//! descriptor of its frame ring. After that the socket only tells each side that the other is still there.
//!
//! A monitor asks for a costly measurement by listening on a second channel: the probe takes it while anyone is there.

pub mod attach;
pub mod link;
pub mod record;
pub mod ring;

use rustix::time::{ClockId, clock_gettime};

/// Changes whenever the greeting or the ring's layout does.
pub const VERSION: u32 = 2;

/// Reads a clock, in nanoseconds.
#[inline]
pub fn read_clock_ns(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
