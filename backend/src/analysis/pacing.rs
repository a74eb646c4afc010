//! The rhythm of frames. It tells a cap from work that happens to be even: a limiter aims at a round rate, and its
//! errors cancel from one frame to the next, where the differences in real work add up.

use super::rank_of_whole as rank;
use crate::store::{Frame, PAUSE_NS};
use crate::time::{MILLISECOND, to_ms};

/// Frames that are looked at together. Windows overlap by half and are placed by frame number.
pub const WINDOW: usize = 128;
const FEWEST_IN_WINDOW: usize = 24;
/// Frames in a sum. Independent errors would make its spread 5.7 times that of one frame.
const SUMMED: usize = 32;
/// A limiter that does not make up for late frames still gives the others the same length, to within this share.
const EXACT_SPREAD: f64 = 0.001;
const LOCKED_SPREAD_RATIO: f64 = 1.5;
const TIMER_SLACK_NS: i64 = 2000;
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
    /// It keeps a beat that is round on any display.
    is_round: bool,
    /// The rate of the beat that it keeps in each of its two windows.
    beats_fps: [Option<f32>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Beat {
    period_ms: f64,
    /// How well the period is known, as a share of it.
    precision: f64,
    /// Its rate must be a multiple of this. Frames that are merely alike prove less than errors that cancel.
    fps_step: f64,
}

fn is_near(value: f64, aim: f64, tolerance: f64) -> bool {
    (value - aim).abs() <= tolerance * aim
}

impl Beat {
    fn fps(self) -> f64 {
        1000.0 / self.period_ms
    }

    fn is_round(self) -> bool {
        let tolerance = self.precision.clamp(LIMITER_TOLERANCES[0], LIMITER_TOLERANCES[1]);
        [self.fps() / self.fps_step, self.period_ms].into_iter().any(|value| is_near(value, value.round(), tolerance))
            || DISPLAY_RATES_HZ.into_iter().any(|hz| is_near(self.fps(), hz, DISPLAY_TOLERANCE))
    }
}

impl Pace {
    /// Whether the frame keeps to a display's rate, or to a whole number of frames per second or of milliseconds.
    pub fn is_held(self, refresh_hz: impl Fn() -> Option<f64>) -> bool {
        let mut refreshes = self.beats_fps.into_iter().flatten().filter_map(|fps| Some(refresh_hz()? / f64::from(fps)));
        self.is_round || refreshes.any(|count| is_near(count, count.round(), DISPLAY_TOLERANCE))
    }
}

/// One for each frame.
pub fn of(frames: &[Frame]) -> Vec<Pace> {
    let (mut paces, mut window) = (vec![Pace::default(); frames.len()], Window::default());
    let lengths_ns: Vec<_> = frames.iter().map(|frame| (frame.span.length_ns(), frame.is_timed)).collect();
    let first_number = frames.first().map_or(0, |first| first.number);
    for end in (WINDOW / 2 - first_number % (WINDOW / 2)..frames.len() + WINDOW).step_by(WINDOW / 2) {
        let places = end.saturating_sub(WINDOW).min(frames.len())..end.min(frames.len());
        let (lengths_ns, paces) = (&lengths_ns[places.clone()], &mut paces[places]);
        let Some(Rhythm { longest_ordinary_ns, spread_ns, is_steady, beat }) = window.rhythm(lengths_ns) else {
            continue;
        };
        for (&(length_ns, _), pace) in lengths_ns.iter().zip(&mut *paces) {
            pace.is_ordinary |= length_ns <= longest_ordinary_ns;
            pace.is_steady |= length_ns <= longest_ordinary_ns && is_steady;
        }
        let Some(beat) = beat.filter(|beat| is_steady && beat.fps() < FASTEST_CAP_FPS) else { continue };
        let (is_round, period_ns) = (beat.is_round(), (beat.period_ms * MILLISECOND as f64) as i64);
        // A limiter makes up for a late frame with short ones.
        let (slack_ns, mut behind_ns) = (period_ns / 10 + 4 * spread_ns, 0);
        for (&(length_ns, _), pace) in lengths_ns.iter().zip(paces) {
            let late_ns = length_ns - period_ns;
            if (-slack_ns - behind_ns..=slack_ns).contains(&late_ns) {
                pace.is_round |= is_round;
                pace.beats_fps[(end + first_number) / (WINDOW / 2) % 2] = Some(beat.fps() as f32);
            }
            behind_ns = (behind_ns + late_ns).clamp(0, period_ns);
        }
    }
    paces
}

struct Rhythm {
    longest_ordinary_ns: i64,
    /// The median distance from the median frame.
    spread_ns: i64,
    is_steady: bool,
    beat: Option<Beat>,
}

/// Room to work in.
#[derive(Default)]
struct Window {
    times_ns: Vec<i64>,
    sums_ns: Vec<i64>,
}

impl Window {
    /// Finding medians is most of the work, so those that seldom matter are found only when they do.
    fn rhythm(&mut self, lengths_ns: &[(i64, bool)]) -> Option<Rhythm> {
        let Self { times_ns, sums_ns } = self;
        times_ns.clear();
        times_ns.extend(lengths_ns.iter().filter(|(_, is_timed)| *is_timed).map(|(ns, _)| (*ns).min(PAUSE_NS)));
        if times_ns.len() < FEWEST_IN_WINDOW {
            return None;
        }
        let summed = SUMMED.min(times_ns.len() / 3);
        let mut sum_ns: i64 = times_ns[..summed - 1].iter().sum();
        sums_ns.clear();
        sums_ns.extend(times_ns[summed - 1..].iter().zip(&*times_ns).map(|(newest_ns, oldest_ns)| {
            sum_ns += newest_ns - oldest_ns;
            sum_ns + oldest_ns
        }));

        let (usual_ns, times) = (rank(times_ns, 0.5), |ns: i64, factor: f64| (ns as f64 * factor) as i64);
        let mut longest_ordinary_ns = times(usual_ns, ORDINARY_FACTOR);
        if lengths_ns.iter().any(|(ns, _)| *ns > longest_ordinary_ns) {
            // The upper quartile, so that frames which alternate between short and long are all ordinary.
            longest_ordinary_ns = times(rank(times_ns, 0.75), ORDINARY_FACTOR);
        }
        times_ns.iter_mut().for_each(|ns| *ns = (*ns - usual_ns).abs());
        let (spread_ns, sum_ns) = (rank(times_ns, 0.5), rank(sums_ns, 0.5));
        sums_ns.iter_mut().for_each(|ns| *ns = (*ns - sum_ns).abs());
        let locked_ns = times(spread_ns, LOCKED_SPREAD_RATIO) + TIMER_SLACK_NS;

        let beat = if sums_ns.iter().filter(|ns| **ns <= locked_ns).count() > sums_ns.len() / 2 {
            let precision = rank(sums_ns, 0.5) as f64 / sum_ns as f64;
            Some(Beat { period_ms: to_ms(sum_ns) / summed as f64, precision, fps_step: 1.0 })
        } else {
            let exact = Beat { period_ms: to_ms(usual_ns), precision: 0.0, fps_step: 5.0 };
            (spread_ns <= times(usual_ns, EXACT_SPREAD)).then_some(exact)
        };
        Some(Rhythm { longest_ordinary_ns, spread_ns, is_steady: spread_ns <= times(usual_ns, STEADY_SPREAD), beat })
    }
}
