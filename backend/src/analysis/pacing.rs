//! The rhythm of frames. It tells a cap from work that happens to be even: a limiter aims at a round rate, and its
//! errors cancel from one frame to the next, where the differences in real work add up.

use super::{centre_and_spread, rank};
use crate::store::Frame;

/// Frames that are looked at together. Windows overlap by half and are placed by frame number.
pub const WINDOW: usize = 128;
const FEWEST_IN_WINDOW: usize = 24;
/// Frames in a sum. Independent errors would make its spread 5.7 times that of one frame.
const SUMMED: usize = 32;
/// A limiter that does not make up for late frames still gives the others the same length, to within this share.
const EXACT_SPREAD: f64 = 0.001;
const LOCKED_SPREAD_RATIO: f64 = 1.5;
const TIMER_SLACK_MS: f64 = 0.002;
const STEADY_SPREAD: f64 = 0.15;
const ORDINARY_FACTOR: f64 = 1.5;
/// Displays miss their nominal rate, as in 59.94 Hz, by up to this.
const DISPLAY_TOLERANCE: f64 = 0.003;
const LIMITER_TOLERANCES: [f64; 2] = [0.0003, 0.001];
/// Beyond this, every rate is near a whole one.
const FASTEST_CAP_FPS: f64 = 501.0;
const DISPLAY_RATES_HZ: [f64; 9] = [30.0, 60.0, 75.0, 90.0, 120.0, 144.0, 165.0, 240.0, 360.0];

#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// The frame is not much longer than its neighbours.
    pub is_ordinary: bool,
    /// It is ordinary, among frames of much the same length.
    pub is_steady: bool,
    /// The beat that it keeps in each of its two windows.
    beats: [Option<Beat>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Beat {
    period_ms: f64,
    /// How well the period is known, as a share of it.
    precision: f64,
    /// Its rate must be a multiple of this. Frames that are merely alike prove less than errors that cancel.
    fps_step: f64,
}

impl Pace {
    /// Whether the frame keeps to a display's rate, or to a whole number of frames per second or of milliseconds.
    pub fn is_held(self, refresh_hz: impl Fn() -> Option<f64>) -> bool {
        let is_near = |value: f64, aim: f64, tolerance: f64| (value - aim).abs() <= tolerance * aim;
        let is_round = |Beat { period_ms, precision, fps_step }| {
            let (fps, tolerance) = (1000.0 / period_ms, precision.clamp(LIMITER_TOLERANCES[0], LIMITER_TOLERANCES[1]));
            [fps / fps_step, period_ms].into_iter().any(|value| is_near(value, value.round(), tolerance))
                || DISPLAY_RATES_HZ.into_iter().any(|hz| is_near(fps, hz, DISPLAY_TOLERANCE))
                || refresh_hz().is_some_and(|hz| is_near(hz / fps, (hz / fps).round(), DISPLAY_TOLERANCE))
        };
        self.beats.into_iter().flatten().filter(|beat| beat.period_ms > 1000.0 / FASTEST_CAP_FPS).any(is_round)
    }
}

/// One for each frame.
pub fn of(frames: &[Frame]) -> Vec<Pace> {
    let mut paces = vec![Pace::default(); frames.len()];
    let (mut times_ms, mut sums_ms) = (Vec::new(), Vec::new());
    let first_number = frames.first().map_or(0, |first| first.number);
    for end in (WINDOW / 2 - first_number % (WINDOW / 2)..frames.len() + WINDOW).step_by(WINDOW / 2) {
        let window = end.saturating_sub(WINDOW).min(frames.len())..end.min(frames.len());
        let (frames, paces) = (&frames[window.clone()], &mut paces[window]);
        times_ms.clear();
        times_ms.extend(frames.iter().filter(|frame| frame.is_timed).map(|frame| frame.span.milliseconds()));
        if times_ms.len() < FEWEST_IN_WINDOW {
            continue;
        }
        sums_ms.clear();
        let summed = SUMMED.min(times_ms.len() / 3);
        sums_ms.push(times_ms[..summed].iter().sum());
        (summed..times_ms.len())
            .for_each(|end| sums_ms.push(sums_ms[end - summed] + times_ms[end] - times_ms[end - summed]));
        // The upper quartile, so that frames which alternate between short and long are all ordinary.
        let longest_ordinary_ms = ORDINARY_FACTOR * rank(&mut times_ms, 0.75);
        let ((usual_ms, spread_ms), (sum_ms, sum_spread_ms)) =
            (centre_and_spread(&mut times_ms), centre_and_spread(&mut sums_ms));
        let is_steady = spread_ms <= STEADY_SPREAD * usual_ms;
        let beat = if sum_spread_ms <= LOCKED_SPREAD_RATIO * spread_ms + TIMER_SLACK_MS {
            Some(Beat { period_ms: sum_ms / summed as f64, precision: sum_spread_ms / sum_ms, fps_step: 1.0 })
        } else {
            (spread_ms <= EXACT_SPREAD * usual_ms).then_some(Beat {
                period_ms: usual_ms,
                precision: 0.0,
                fps_step: 5.0,
            })
        };
        // A limiter makes up for a late frame with short ones.
        let mut behind_ms = 0.0;
        for (frame, pace) in frames.iter().zip(paces) {
            let frame_ms = frame.span.milliseconds();
            pace.is_ordinary |= frame_ms <= longest_ordinary_ms;
            pace.is_steady |= frame_ms <= longest_ordinary_ms && is_steady;
            let Some(beat) = beat.filter(|_| is_steady) else { continue };
            let (late_ms, slack_ms) = (frame_ms - beat.period_ms, 0.1 * beat.period_ms + 4.0 * spread_ms);
            if (-slack_ms - behind_ms..=slack_ms).contains(&late_ms) {
                pace.beats[(end + first_number) / (WINDOW / 2) % 2] = Some(beat);
            }
            behind_ms = (behind_ms + late_ms).clamp(0.0, beat.period_ms);
        }
    }
    paces
}
