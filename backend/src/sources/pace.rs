//! Times a read that is made again and again, and says how rarely it must be made to stay cheap.

use std::time::{Duration, Instant};

const LONGEST_INTERVAL: Duration = Duration::from_secs(60);

/// How long the last two reads took.
#[derive(Default)]
pub struct Pace([Duration; 2]);

impl Pace {
    pub fn time<T>(&mut self, read: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = read();
        self.0 = [self.0[1], start.elapsed()];
        result
    }

    /// The shorter of the two, since one slow read may only mean that the thread lost its core.
    fn cost(&self) -> Duration {
        self.0[0].min(self.0[1])
    }

    /// The time between reads at which they take one part in `parts` of it.
    pub fn interval_ns(&self, parts: u32) -> i64 {
        LONGEST_INTERVAL.min(self.cost() * parts).as_nanos() as i64
    }
}
