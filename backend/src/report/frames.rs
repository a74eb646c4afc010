//! Frame rate, percentiles, lows and stutters. Pauses, and a first frame with no present before it, count in none.

use serde::Serialize;

use crate::store::Frame;
use crate::time::Span;

/// Frames on each side that a frame is compared with.
const NEIGHBOURS: usize = 16;
const STUTTER_FACTOR: f64 = 2.0;
/// Twice a very short frame is not something that anybody sees.
const LEAST_STUTTER_EXCESS_MS: f64 = 8.0;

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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stutter {
    pub frame: usize,
    pub end_ns: i64,
    pub frame_ms: f64,
    pub cause: &'static str,
}

/// Frames that took much longer than those on both sides of them. A change of scene is slow on one side only, and
/// comparing with the upper quartile keeps frames that alternate between short and long from counting.
pub fn stutters(frames: impl Iterator<Item = Frame>) -> Vec<Stutter> {
    let timed = frames.filter(|frame| frame.is_timed);
    let (places, times_ms): (Vec<_>, Vec<_>) =
        timed.map(|frame| ((frame.number, frame.span.end_ns), frame.span.milliseconds())).unzip();
    let is_stutter = |&index: &usize| {
        let stands_out =
            |usual_ms: f64| times_ms[index] >= (usual_ms * STUTTER_FACTOR).max(usual_ms + LEAST_STUTTER_EXCESS_MS);
        let stands_out_from =
            |side: &[f64]| 4 * side.iter().filter(|usual_ms| stands_out(**usual_ms)).count() >= 3 * side.len();
        let (before, after) = (
            &times_ms[index.saturating_sub(NEIGHBOURS)..index],
            &times_ms[index + 1..times_ms.len().min(index + 1 + NEIGHBOURS)],
        );
        before.len() + after.len() >= NEIGHBOURS && stands_out_from(before) && stands_out_from(after)
    };
    let stutter = |index: usize| Stutter {
        frame: places[index].0,
        end_ns: places[index].1,
        frame_ms: times_ms[index],
        cause: "unknown",
    };
    (0..times_ms.len()).filter(is_stutter).map(stutter).collect()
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

    #[test]
    fn a_hitch_is_a_stutter_but_a_new_scene_or_uneven_pacing_is_not() {
        let times_ms = [vec![10; 50], vec![45], vec![10; 50], vec![40; 50], [1, 17].repeat(50)].concat();
        assert_eq!(stutters(frames(&times_ms)).iter().map(|stutter| stutter.frame).collect::<Vec<_>>(), [50]);
    }
}
