//! Puts a recording's reports on the CPU's clock, by straight lines between its correlation points, which follow drift.

use crate::time::{SECOND, Span};

/// i915 gives only this many bits of the command streamer's time.
const VALID_BITS: u32 = 36;

pub struct Clock {
    /// Ticks from the first report, and CPU time. Never empty, and rising in both.
    points: Vec<(i64, i64)>,
    ns_per_tick: f64,
}

impl Clock {
    /// `usual_ratio` is how many times faster reports count than the command streamer, for when the points cannot tell.
    pub fn new(correlations: &[(u64, u64)], first_timestamp: u32, hz: u64, usual_ratio: u64) -> Self {
        let ns_per_tick = SECOND as f64 / hz as f64;
        let between = |earlier: u64, later: u64| later.wrapping_sub(earlier) & ((1 << VALID_BITS) - 1);
        let correlations: Vec<_> =
            correlations.iter().filter(|(cpu_ns, _)| *cpu_ns < Span::ALL.end_ns as u64 / 2).collect();
        let measured = correlations
            .first_chunk()
            .map(|[a, b]| b.0.saturating_sub(a.0) as f64 / ns_per_tick / between(a.1, b.1) as f64);
        let ratio = [1, 2, 4, 8]
            .into_iter()
            .find(|ratio| measured.is_some_and(|measured| (measured / *ratio as f64 - 1.0).abs() < 0.1));
        let ratio = ratio.unwrap_or(usual_ratio);

        let (mut points, mut last_streamer_ticks) = (Vec::<(i64, i64)>::new(), 0);
        for &(cpu_ns, streamer_ticks) in correlations {
            let ticks = match points.last() {
                Some((_, last_ns))
                    if cpu_ns as i64 <= *last_ns || between(last_streamer_ticks, streamer_ticks) == 0 =>
                {
                    continue;
                }
                Some((last_ticks, _)) => last_ticks + (between(last_streamer_ticks, streamer_ticks) * ratio) as i64,
                None => ((streamer_ticks.wrapping_mul(ratio) as u32).wrapping_sub(first_timestamp) as i32).into(),
            };
            points.push((ticks, cpu_ns as i64));
            last_streamer_ticks = streamer_ticks;
        }
        Self { points: if points.is_empty() { vec![(0, 0)] } else { points }, ns_per_tick }
    }

    pub fn time_ns(&self, ticks: i64) -> i64 {
        let next = self.points.partition_point(|point| point.0 <= ticks);
        let (from_ticks, from_ns) = self.points[next.saturating_sub(1)];
        let ns_per_tick = match self.points.get(next).filter(|_| next > 0) {
            Some((to_ticks, to_ns)) => (to_ns - from_ns) as f64 / (to_ticks - from_ticks) as f64,
            None => self.ns_per_tick,
        };
        from_ns.saturating_add(((ticks - from_ticks) as f64 * ns_per_tick) as i64).clamp(0, Span::ALL.end_ns / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_a_wrap_and_a_faster_report_clock_are_followed() {
        // Reports count at 2 MHz and the streamer at 1 MHz, which wraps. The second second is 100 µs long by the CPU.
        let start = (1 << VALID_BITS) - 500_000;
        let points = [(5_000_000_000, start), (6_000_000_000, 500_000), (7_000_100_000, 1_500_000)];
        let clock = Clock::new(&points, (2 * start) as u32 + 2000, 2_000_000, 1);
        assert_eq!(
            [0, 2_998_000, 5_998_000].map(|ticks| clock.time_ns(ticks)),
            [5_001_000_000, 6_500_050_000, 8_000_100_000]
        );
    }
}
