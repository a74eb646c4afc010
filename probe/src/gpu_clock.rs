//! Puts a GPU's time stamps on the monotonic clock, and says when to fetch them.

/// The clocks drift apart by some microseconds a second.
const CALIBRATION_PERIOD_NS: i64 = 1_000_000_000;
/// One fetch of many stamps costs the driver little more than a fetch of one, but each pair that waits for it holds two
/// command buffers. An even number packs best into the ring.
const STAMP_PAIRS_PER_FETCH: u32 = 8;
const LONGEST_FETCH_PERIOD_NS: i64 = 80_000_000;

/// One moment on both clocks.
#[derive(Clone, Copy)]
pub struct Calibration {
    pub ticks: u64,
    pub time_ns: i64,
    pub tick_ns: f64,
}

impl Calibration {
    /// Of a stamp only the low `valid_bits` count. It is taken to be the nearest in time that has those bits.
    pub fn time_ns_of(self, ticks: u64, valid_bits: u32) -> i64 {
        let unused_bits = 64 - valid_bits.clamp(1, 64);
        let ticks_later = (ticks.wrapping_sub(self.ticks) << unused_bits) as i64 >> unused_bits;
        self.time_ns.saturating_add((ticks_later as f64 * self.tick_ns) as i64)
    }
}

#[derive(Default)]
pub struct GpuClock {
    calibration: Option<Calibration>,
    fetched_at_ns: i64,
    new_pairs: u32,
}

impl GpuClock {
    /// Call once a frame, with the pairs of stamps that it added.
    pub fn is_fetch_due(&mut self, now_ns: i64, new_pairs: u32) -> bool {
        self.new_pairs += new_pairs;
        let is_due = self.new_pairs >= STAMP_PAIRS_PER_FETCH || now_ns - self.fetched_at_ns >= LONGEST_FETCH_PERIOD_NS;
        if is_due {
            (self.new_pairs, self.fetched_at_ns) = (0, now_ns);
        }
        is_due
    }

    pub fn calibration(&mut self, now_ns: i64, measure: impl FnOnce() -> Option<Calibration>) -> Option<Calibration> {
        if self.calibration.is_none_or(|last| now_ns - last.time_ns >= CALIBRATION_PERIOD_NS) {
            self.calibration = measure().or(self.calibration);
        }
        self.calibration
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_are_scaled_and_shifted_on_both_sides_of_the_calibration() {
        let calibration = Calibration { ticks: 1 << 60, time_ns: 5_000_000, tick_ns: 52.083 };
        assert_eq!(calibration.time_ns_of((1 << 60) + 10_000, 64), 5_520_830);
        assert_eq!(calibration.time_ns_of((1 << 60) - 10_000, 64), 4_479_170);
    }

    #[test]
    fn a_narrow_counter_may_wrap_either_way() {
        let before_wrap = Calibration { ticks: (7 << 36) - 10, time_ns: 1000, tick_ns: 10.0 };
        assert_eq!(before_wrap.time_ns_of(5, 36), 1150);
        let after_wrap = Calibration { ticks: 10, ..before_wrap };
        assert_eq!(after_wrap.time_ns_of((1 << 36) - 5, 36), 850);
    }

    #[test]
    fn the_clock_is_calibrated_each_second_and_survives_a_failure() {
        let mut clock = GpuClock::default();
        let mut ticks_at = |time_ns, ticks: Option<u64>| {
            let measure = || ticks.map(|ticks| Calibration { ticks, time_ns, tick_ns: 1.0 });
            clock.calibration(time_ns, measure).map(|calibration| calibration.ticks)
        };
        let seen = [(0, None), (1, Some(1)), (999, Some(2)), (2_000_000_000, None), (2_000_000_001, Some(3))];
        assert_eq!(seen.map(|(time_ns, ticks)| ticks_at(time_ns, ticks)), [None, Some(1), Some(1), Some(1), Some(3)]);
    }
}
