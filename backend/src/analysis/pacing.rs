//! The rhythm of frames. It tells a cap from work that happens to be even: a limiter aims at a round rate, and its
//! errors cancel from one frame to the next, where the differences in real work add up.

use multiversion::multiversion;

use super::evidence::Timed;
use crate::time::{MILLISECOND, Span, to_ms};

/// Frames that are looked at together. Windows overlap by half and are placed by frame number.
pub const WINDOW: usize = 128;
const FEWEST_IN_WINDOW: usize = 24;
/// Frames in a sum. Independent errors would make its spread 5.7 times that of one frame.
const SUMMED: usize = 32;
/// In this unit, a sum fits where a frame does.
const SUM_UNIT_NS: i64 = SUMMED as i64;
/// A limiter that does not make up for late frames still gives the others the same length, to within this share.
const EXACT_SPREAD: f64 = 0.001;
const LOCKED_SPREAD_RATIO: f64 = 1.5;
const TIMER_SLACK_NS: f64 = 2000.0;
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
    /// Of steady frames, from their running sums, which are used up.
    #[inline(always)]
    fn of(sums: &mut [i32], summed: usize, usual_ns: i32, spread_ns: i32) -> Option<Self> {
        let usual_sum = rank(sums, 0.5);
        for sum in &mut *sums {
            *sum = (*sum - usual_sum).abs();
        }
        let locked_ns = f64::from(spread_ns) * LOCKED_SPREAD_RATIO + TIMER_SLACK_NS;
        if count_up_to(sums, (locked_ns / SUM_UNIT_NS as f64) as i32) > sums.len() / 2 {
            let period_ms = to_ms(i64::from(usual_sum) * SUM_UNIT_NS) / summed as f64;
            return Some(Self {
                period_ms,
                precision: f64::from(rank(sums, 0.5)) / f64::from(usual_sum),
                fps_step: 1.0,
            });
        }
        let exact = Self { period_ms: to_ms(usual_ns.into()), precision: 0.0, fps_step: 5.0 };
        (f64::from(spread_ns) <= f64::from(usual_ns) * EXACT_SPREAD).then_some(exact)
    }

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

/// One for each of these frames.
#[multiversion(targets("x86_64+avx2", "x86_64+sse4.2"))]
pub fn of(frames: &[Span], first_number: usize, timed: &Timed) -> Vec<Pace> {
    let (mut paces, mut window) = (vec![Pace::default(); frames.len()], Window::default());
    for end in (WINDOW / 2 - first_number % (WINDOW / 2)..frames.len() + WINDOW).step_by(WINDOW / 2) {
        let places = end.saturating_sub(WINDOW).min(frames.len())..end.min(frames.len());
        let [first, last] =
            [places.start, places.end].map(|place| timed.indices.partition_point(|index| *index < place));
        let (lengths_ns, paces) = (frames[places.clone()].iter().map(|frame| frame.length_ns()), &mut paces[places]);
        let Some(Rhythm { longest_ordinary_ns, spread_ns, is_steady, beat }) =
            window.rhythm(&timed.lengths_ns[first..last])
        else {
            continue;
        };
        for (length_ns, pace) in lengths_ns.clone().zip(&mut *paces) {
            if length_ns <= longest_ordinary_ns {
                (pace.is_ordinary, pace.is_steady) = (true, pace.is_steady | is_steady);
            }
        }
        let Some(beat) = beat.filter(|beat| beat.fps() < FASTEST_CAP_FPS) else { continue };
        let (is_round, period_ns) = (beat.is_round(), (beat.period_ms * MILLISECOND as f64) as i64);
        // A limiter makes up for a late frame with short ones.
        let (slack_ns, mut behind_ns) = (period_ns / 10 + 4 * spread_ns, 0);
        for (length_ns, pace) in lengths_ns.zip(paces) {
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
    distances_ns: Vec<i32>,
    /// In units of `SUM_UNIT_NS`.
    sums: Vec<i32>,
}

impl Window {
    /// Finding medians is most of the work, so those that seldom matter are found only when they do.
    #[inline(always)]
    fn rhythm(&mut self, times_ns: &[i32]) -> Option<Rhythm> {
        let Self { distances_ns, sums } = self;
        if times_ns.len() < FEWEST_IN_WINDOW {
            return None;
        }
        let summed = SUMMED.min(times_ns.len() / 3);
        let mut sum_ns: i64 = times_ns[..summed - 1].iter().copied().map(i64::from).sum();
        sums.resize(times_ns.len() + 1 - summed, 0);
        for ((sum, newest_ns), oldest_ns) in sums.iter_mut().zip(&times_ns[summed - 1..]).zip(times_ns) {
            sum_ns += i64::from(*newest_ns);
            *sum = sum_ns.div_euclid(SUM_UNIT_NS) as i32;
            sum_ns -= i64::from(*oldest_ns);
        }

        let (usual_ns, times) = (rank(times_ns, 0.5), |ns: i32, factor: f64| (f64::from(ns) * factor) as i32);
        let mut longest_ordinary_ns = times(usual_ns, ORDINARY_FACTOR);
        if count_up_to(times_ns, longest_ordinary_ns) < times_ns.len() {
            // The upper quartile, so that frames which alternate between short and long are all ordinary.
            longest_ordinary_ns = times(rank(times_ns, 0.75), ORDINARY_FACTOR);
        }
        distances_ns.resize(times_ns.len(), 0);
        for (distance_ns, ns) in distances_ns.iter_mut().zip(times_ns) {
            *distance_ns = (ns - usual_ns).abs();
        }
        let spread_ns = rank(distances_ns, 0.5);
        let is_steady = spread_ns <= times(usual_ns, STEADY_SPREAD);
        let beat = if is_steady { Beat::of(sums, summed, usual_ns, spread_ns) } else { None };
        Some(Rhythm { longest_ordinary_ns: longest_ordinary_ns.into(), spread_ns: spread_ns.into(), is_steady, beat })
    }
}

#[inline(always)]
fn count_up_to(values: &[i32], most: i32) -> usize {
    values.iter().map(|value| u32::from(*value <= most)).sum::<u32>() as usize
}

/// The value that a share of these lie below; none is negative. For so few, halving their range and counting with vector
/// instructions takes a fraction of the time of `select_nth_unstable`.
#[inline(always)]
fn rank(values: &[i32], share: f64) -> i32 {
    let wanted = super::place(values.len(), share) + 1;
    let (mut low, mut high) =
        values.iter().fold((i32::MAX, 0), |(low, high), value| (low.min(*value), high.max(*value)));
    while low < high {
        let middle = low + (high - low) / 2;
        let count = count_up_to(values, middle);
        if count == wanted {
            return values.iter().fold(0, |most, value| most.max(if *value <= middle { *value } else { 0 }));
        }
        (low, high) = std::hint::select_unpredictable(count < wanted, (middle + 1, high), (low, middle));
    }
    low
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn counting_finds_the_rank_that_sorting_does(mut values in prop::collection::vec(prop_oneof![0..9, 0..=i32::MAX], 1..130), share in 0.0..=1.0) {
            let found = super::rank(&values, share);
            values.sort_unstable();
            prop_assert_eq!(found, values[crate::analysis::place(values.len(), share)]);
        }
    }
}
