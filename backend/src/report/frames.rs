//! Frame rate, percentiles and lows. Pauses, and a first frame with no present before it, count in none.

use serde::Serialize;

use crate::store::Frame;
use crate::time::{MILLISECOND, SECOND, Span};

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
    pub fn new(frames: impl Iterator<Item = Frame>) -> Self {
        // No frame that counts is longer than a pause, so its nanoseconds fit half the room of a float.
        let (mut stats, mut times_ns, mut total_ms) = (Self::default(), Vec::<u32>::new(), 0.0);
        let mut sampled: Option<Span> = None;
        frames.for_each(|frame| {
            stats.frames += 1;
            if let Some(ms) = frame.milliseconds().filter(|_| frame.is_timed) {
                times_ns.push((ms * MILLISECOND as f64 + 0.5) as u32);
                total_ms += ms;
            }
            if frame.sampled_ms.is_some() {
                sampled = Some(Span::new(sampled.map_or(frame.span.end_ns, |span| span.start_ns), frame.span.end_ns));
            }
            stats.pauses.extend(frame.is_pause().then_some(frame.span));
        });
        let count = times_ns.len();
        if count > 0 {
            stats.duration_s = sampled.map_or(total_ms / 1000.0, Span::seconds);
            stats.avg_fps = Some(1000.0 * count as f64 / total_ms);
            (stats.p50_ms, stats.p99_ms) =
                (Some(percentile_ms(&mut times_ns, 50)), Some(percentile_ms(&mut times_ns, 99)));
            let first_slow = count - count.div_ceil(100);
            times_ns.select_nth_unstable(first_slow);
            let slow_ns: u64 = times_ns[first_slow..].iter().copied().map(u64::from).sum();
            stats.low1_fps = Some(SECOND as f64 * (count - first_slow) as f64 / slow_ns as f64);
        }
        stats
    }
}

/// Linear between the two nearest frames, as PresentMon, numpy and spreadsheets have it.
fn percentile_ms(times_ns: &mut [u32], percent: usize) -> f64 {
    let place = ((times_ns.len() - 1) * percent) as f64 / 100.0;
    let (_, &mut below, above) = times_ns.select_nth_unstable(place as usize);
    let step = above.iter().min().map_or(0, |next| next - below);
    (f64::from(below) + place.fract() * f64::from(step)) / MILLISECOND as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::PAUSE_NS;

    fn frames(times_ms: &[i64]) -> impl Iterator<Item = Frame> {
        times_ms.iter().enumerate().scan(0, |end_ns, (number, ms)| {
            let span = Span::new(*end_ns, *end_ns + ms * MILLISECOND);
            *end_ns = span.end_ns;
            Some(Frame {
                number,
                span,
                is_timed: span.length_ns() <= PAUSE_NS,
                sampled_ms: None,
                cpu_ms: None,
                gpu_busy_ms: None,
                gpu: None,
            })
        })
    }

    #[test]
    fn the_average_is_frames_over_time_without_pauses() {
        let stats = FrameStats::new(frames(&[[10, 30].repeat(100), vec![9000]].concat()));
        assert_eq!((stats.frames, stats.duration_s, stats.avg_fps, stats.pauses.len()), (201, 4.0, Some(50.0), 1));
    }

    #[test]
    fn the_low_is_the_mean_of_the_slowest_hundredth() {
        let stats = FrameStats::new(frames(&[vec![10; 197], vec![20, 40, 60]].concat()));
        assert_eq!((stats.p50_ms, stats.low1_fps), (Some(10.0), Some(20.0)));
        assert!((stats.p99_ms.unwrap() - 20.2).abs() < 1e-9);
    }

    #[test]
    fn no_frames_give_no_numbers() {
        assert_eq!(FrameStats::new(frames(&[])).avg_fps, None);
    }
}
