//! What the probe in a game and a monitor agree on.
//!
//! A monitor listens on an abstract Unix socket. The probe connects without blocking and sends one greeting with the
//! descriptor of its frame ring. After that the socket only tells each side that the other is still there.
//!
//! A monitor asks for a costly measurement by listening on a second channel: the probe takes it while anyone is there.
//! On a third, the two talk about the OpenGL driver's counters.

pub mod attach;
pub mod counters;
pub mod link;
pub mod nouveau;
pub mod record;
pub mod ring;

use rustix::time::ClockId;

/// Changes whenever the greeting or the ring's layout does.
pub const VERSION: u32 = 3;

/// Reads a clock, in nanoseconds.
///
/// rustix finds the kernel's fast clock by a route that crashes in programs that are emulated, as under valgrind.
#[inline]
#[allow(unsafe_code, clippy::useless_conversion)]
pub fn read_clock_ns(clock: ClockId) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock as libc::clockid_t, &mut time) };
    i64::from(time.tv_sec) * 1_000_000_000 + i64::from(time.tv_nsec)
}
