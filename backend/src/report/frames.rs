//! Frame rate, percentiles and lows. Pauses, and a first frame with no present before it, count in none.

use serde::Serialize;

use crate::store::Frame;
use crate::time::Span;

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
        let (mut stats, mut times_ms) = (Self::default(), Vec::new());
        let mut sampled: Option<Span> = None;
        for frame in frames {
            stats.frames += 1;
            times_ms.extend(frame.milliseconds().filter(|_| frame.is_timed));
            if frame.sampled_ms.is_some() {
                sampled = Some(Span::new(sampled.map_or(frame.span.end_ns, |span| span.start_ns), frame.span.end_ns));
            }
            stats.pauses.extend(frame.is_pause().then_some(frame.span));
        }
        if !times_ms.is_empty() {
            let fps = |times_ms: &[f64]| 1000.0 * times_ms.len() as f64 / times_ms.iter().sum::<f64>();
            stats.duration_s = sampled.map_or_else(|| times_ms.iter().sum::<f64>() / 1000.0, Span::seconds);
            stats.avg_fps = Some(fps(&times_ms));
            (stats.p50_ms, stats.p99_ms) = (Some(percentile(&mut times_ms, 50)), Some(percentile(&mut times_ms, 99)));
            let first_slow = times_ms.len() - times_ms.len().div_ceil(100);
            times_ms.select_nth_unstable_by(first_slow, f64::total_cmp);
            stats.low1_fps = Some(fps(&times_ms[first_slow..]));
        }
        stats
    }
}

/// Linear between the two nearest frames, as PresentMon, numpy and spreadsheets have it.
fn percentile(values: &mut [f64], percent: usize) -> f64 {
    let place = ((values.len() - 1) * percent) as f64 / 100.0;
    let (_, below, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    *below + place.fract() * (above.iter().copied().reduce(f64::min).unwrap_or(*below) - *below)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::PAUSE_NS;
    use crate::time::MILLISECOND;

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
