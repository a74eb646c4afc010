//! Frame rate, percentiles and lows. Pauses, and a first frame with no present before it, count in none.

use serde::Serialize;

use crate::analysis::statistics::percentile_of;
use crate::store::{FrameTimes, Table};
use crate::time::{SECOND, Span, to_ms};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FrameStats {
    pub frames: usize,
    /// The time of the frames that count, or in a sampled log from the first sample to the last.
    pub duration_s: f64,
    pub avg_fps: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    /// From the mean time of the slowest 1 % of frames.
    pub low1_fps: Option<f64>,
    pub pauses: Vec<Span>,
}

impl FrameStats {
    /// Of all of a stream's frames.
    pub fn new(stream: Option<&Table>) -> Self {
        Self::of(FrameTimes::new(stream, Span::ALL, |_| {}))
    }

    pub fn of(FrameTimes { frames, mut times_ns, sampled, pauses, .. }: FrameTimes) -> Self {
        let mut stats = Self { frames, pauses, ..Self::default() };
        let count = times_ns.len();
        if count > 0 {
            let total_s = seconds(&times_ns);
            (stats.duration_s, stats.avg_fps) = (sampled.map_or(total_s, Span::seconds), Some(count as f64 / total_s));
            // Sorting would take as much memory again. Each step leaves the slower frames at the end, for the next one.
            let mut settled = 0;
            let mut nth_ms = |place: usize| {
                if place >= settled {
                    times_ns[settled..].select_nth_unstable(place - settled);
                    settled = place + 1;
                }
                to_ms(times_ns[place].into())
            };
            [stats.p50_ms, stats.p99_ms] = [50.0, 99.0].map(|percent| Some(percentile_of(count, percent, &mut nth_ms)));
            let slow = count.div_ceil(100);
            nth_ms(count - slow);
            stats.low1_fps = Some(slow as f64 / seconds(&times_ns[count - slow..]));
        }
        stats
    }
}

fn seconds(times_ns: &[u32]) -> f64 {
    times_ns.iter().copied().map(u64::from).sum::<u64>() as f64 / SECOND as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::statistics::{Distribution, LowRule};
    use crate::store::{Frame, PAUSE_NS};
    use crate::time::MILLISECOND;

    fn frames(times_ms: &[i64]) -> FrameTimes {
        let (mut times, mut span) = (FrameTimes::default(), Span::default());
        for ms in times_ms {
            span = Span::new(span.end_ns, span.end_ns + ms * MILLISECOND);
            times.add(&Frame { span, is_timed: span.length_ns() <= PAUSE_NS, ..Frame::default() });
        }
        times
    }

    #[test]
    fn the_average_is_frames_over_time_without_pauses() {
        let stats = FrameStats::of(frames(&[[10, 30].repeat(100), vec![9000]].concat()));
        assert_eq!((stats.frames, stats.duration_s, stats.avg_fps, stats.pauses.len()), (201, 4.0, Some(50.0), 1));
    }

    #[test]
    fn the_low_is_the_mean_of_the_slowest_hundredth() {
        let stats = FrameStats::of(frames(&[vec![10; 197], vec![20, 40, 60]].concat()));
        assert_eq!((stats.p50_ms, stats.low1_fps), (Some(10.0), Some(20.0)));
        assert!((stats.p99_ms.unwrap() - 20.2).abs() < 1e-9);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn selecting_agrees_with_sorting(times_ms in proptest::collection::vec(1..500i64, 1..450)) {
            let stats = FrameStats::of(frames(&times_ms));
            let sorted = Distribution::new(times_ms.iter().map(|ms| *ms as f64).collect()).unwrap();
            assert_eq!([stats.p50_ms, stats.p99_ms], [50.0, 99.0].map(|percent| Some(sorted.percentile(percent))));
            assert!((stats.low1_fps.unwrap() - sorted.low_fps(LowRule::Mean, 100)).abs() < 1e-9);
        }
    }

    #[test]
    fn no_frames_give_no_numbers() {
        assert_eq!(FrameStats::of(frames(&[])).avg_fps, None);
    }
}
