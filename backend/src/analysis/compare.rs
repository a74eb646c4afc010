//! Whether a change helped. Frames are not independent, so the evidence is whole runs, or long parts of a single one.

use std::collections::BTreeSet;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::statistics::{Distribution, LowRule};
use crate::counter::Pick;
use crate::format::quantity;
use crate::store::{Focus, frame_columns};
use crate::time::Span;

const CONFIDENCE: f64 = 0.95;
/// Runs are taken to differ by at least this much, however alike a few of them happen to be.
const LEAST_RUN_DEVIATION: f64 = 0.002;
/// What a single run cannot show is assumed to be this.
const ASSUMED_RUN_DEVIATION: f64 = 0.005;
/// A single run is cut into this many parts, long enough to be nearly independent.
const PARTS: usize = 8;
const FEWEST_FRAMES: usize = 5 * PARTS;

#[derive(Debug, thiserror::Error)]
#[error("{name} has {frames} frames, and comparing needs at least {FEWEST_FRAMES}")]
pub struct TooShort {
    name: String,
    frames: usize,
}

/// What is kept of one recording.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub name: String,
    pub frames: usize,
    pub avg_fps: f64,
    pub low1_fps: f64,
    pub low01_fps: f64,
    pub sampled: bool,
    /// Percent and frame time.
    #[serde(skip)]
    pub curve: Vec<[f64; 2]>,
    #[serde(skip)]
    part_fps: Vec<f64>,
    #[serde(skip)]
    counters: Vec<Reading>,
    #[serde(skip)]
    setup: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
struct Reading {
    id: String,
    name: String,
    unit: String,
    value: f64,
}

impl Run {
    pub fn new(name: String, focus: Focus<'_>) -> Result<Self, TooShort> {
        let frames = focus.stream.into_iter().flat_map(|stream| stream.frames(Span::ALL));
        let times_ms: Vec<_> = frames.filter(|frame| frame.is_timed).filter_map(|frame| frame.milliseconds()).collect();
        let mut run = Self::of_frame_times(name, times_ms)?;
        let (catalogue, span) = (focus.catalogue(), focus.stream.and_then(|stream| stream.span()));
        let mut whole = focus.over(span.into_iter().collect());
        let read = |counter: &crate::counter::Counter| {
            let series = catalogue.plotted(&Pick::plain(&counter.id))?;
            let value = whole.values(&series).pop().filter(|value| value.is_finite())?;
            Some(Reading { id: counter.id.clone(), name: counter.name.clone(), unit: series.unit.0, value })
        };
        run.counters = catalogue
            .featured()
            .filter(|counter| !frame_columns::restates_time(&counter.id))
            .filter_map(read)
            .collect();
        run.sampled = focus.is_sampled();
        run.setup = super::setup::facts(focus);
        Ok(run)
    }

    fn of_frame_times(name: String, times_ms: Vec<f64>) -> Result<Self, TooShort> {
        let frames = times_ms.len();
        let fps = |times_ms: &[f64]| 1000.0 / times_ms.mean();
        let part_fps =
            (0..PARTS).map(|part| fps(&times_ms[part * frames / PARTS..(part + 1) * frames / PARTS])).collect();
        let avg_fps = fps(&times_ms);
        let Some(times_ms) = Distribution::new(times_ms).filter(|_| frames >= FEWEST_FRAMES) else {
            return Err(TooShort { name, frames });
        };
        let [low1_fps, low01_fps] = [100, 1000].map(|one_in| times_ms.low_fps(LowRule::Mean, one_in));
        let (curve, counters, setup) = (times_ms.curve(), Vec::new(), Vec::new());
        Ok(Self { name, frames, avg_fps, low1_fps, low01_fps, sampled: false, curve, part_fps, counters, setup })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Faster,
    Slower,
    Unclear,
}

/// One figure on both sides.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub id: String,
    pub name: String,
    pub unit: String,
    pub value: f64,
    pub baseline: f64,
    /// A baseline of zero has none.
    pub change_percent: Option<f64>,
    /// The change lies in here with 95 % confidence.
    pub interval_percent: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub name: String,
    pub value: String,
    pub baseline: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub verdict: Outcome,
    pub headline: String,
    /// What these runs cannot show.
    pub caveat: Option<&'static str>,
    pub avg_fps: Change,
    pub low1_fps: Change,
    pub low01_fps: Change,
    /// Those that every run has. Counts are per second.
    pub counters: Vec<Change>,
    pub setup_differences: Vec<Difference>,
    pub runs: Vec<Run>,
    pub baseline_runs: Vec<Run>,
}

impl Comparison {
    /// Each side has at least one run.
    pub fn new(runs: Vec<Run>, baseline_runs: Vec<Run>) -> Self {
        let sides = [&runs[..], &baseline_runs[..]];
        let figure = |id: &str, name: &str, of: fn(&Run) -> f64| {
            Change::new([id, name, "FPS"], sides.map(|runs| runs.iter().map(of).collect()))
        };
        let mut avg_fps = figure("avg_fps", "Average", |run| run.avg_fps);
        let sampled = runs.iter().chain(&baseline_runs).filter(|run| run.sampled).count();
        let caveat = match sides {
            _ if sampled > 0 && sampled < runs.len() + baseline_runs.len() => {
                avg_fps.interval_percent = None;
                Some("Some of these logs hold only samples of the frames, which do not compare with whole logs")
            }
            [[run], [baseline]] => {
                avg_fps.interval_percent = Some(single_runs_interval(run, baseline));
                Some("One run a side cannot show how much runs vary, as with heat or background work; record three")
            }
            _ => (sampled > 0).then_some("These logs hold only samples of the frames, so the figures are of those"),
        };
        let verdict = match avg_fps.interval_percent {
            Some([low, _]) if low > 0.0 => Outcome::Faster,
            Some([_, high]) if high < 0.0 => Outcome::Slower,
            _ => Outcome::Unclear,
        };
        Self {
            verdict,
            headline: headline(verdict, &avg_fps),
            caveat,
            avg_fps,
            low1_fps: figure("low1_fps", "1 % low", |run| run.low1_fps),
            low01_fps: figure("low01_fps", "0.1 % low", |run| run.low01_fps),
            counters: runs[0].counters.iter().filter_map(|reading| counter_change(reading, sides)).collect(),
            setup_differences: setup_differences(sides),
            runs,
            baseline_runs,
        }
    }

    /// Whether it is surely slower, and by its best estimate more than `percent`.
    pub fn is_slower_by(&self, percent: f64) -> bool {
        self.verdict == Outcome::Slower && self.avg_fps.change_percent.is_some_and(|change| -change > percent)
    }

    pub fn title(&self) -> String {
        let runs = |runs: &[Run]| crate::format::count(runs.len() as u64, "run");
        format!("{} against a baseline of {}", runs(&self.runs), runs(&self.baseline_runs))
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        [&self.avg_fps, &self.low1_fps, &self.low01_fps].into_iter().chain(&self.counters)
    }
}

impl Change {
    fn new([id, name, unit]: [&str; 3], sides: [Vec<f64>; 2]) -> Self {
        let [value, baseline] = sides.each_ref().map(|values| values.mean());
        let change_percent = Some(100.0 * (value / baseline - 1.0)).filter(|change| change.is_finite());
        let interval_percent = runs_interval(&sides, value / baseline);
        Self { id: id.into(), name: name.into(), unit: unit.into(), value, baseline, change_percent, interval_percent }
    }

    pub const HEADINGS: [&str; 5] = ["", "Baseline", "Now", "Change", "95 % interval"];

    pub fn cells(&self) -> [String; 5] {
        let [baseline, value] = [self.baseline, self.value].map(|value| quantity(value, &self.unit));
        let change = self.change_percent.map_or(crate::format::MISSING.to_owned(), |change| format!("{change:+.1} %"));
        [self.name.clone(), baseline, value, change, self.interval_percent.map(interval_text).unwrap_or_default()]
    }
}

fn interval_text([low, high]: [f64; 2]) -> String {
    if high < 1000.0 { format!("{low:+.1} to {high:+.1} %") } else { "too wide to state".to_owned() }
}

fn headline(verdict: Outcome, fps: &Change) -> String {
    let size = fps.change_percent.unwrap_or_default().abs();
    let start = match verdict {
        Outcome::Faster => format!("Faster by {size:.1} %"),
        Outcome::Slower => format!("Slower by {size:.1} %"),
        Outcome::Unclear if fps.interval_percent.is_none() => "Cannot tell".to_owned(),
        Outcome::Unclear => "No clear difference".to_owned(),
    };
    let interval = fps.interval_percent.map(|interval| format!(" (95 % interval {})", interval_text(interval)));
    format!(
        "{start}: {} against {}{}",
        quantity(fps.value, "FPS"),
        quantity(fps.baseline, "FPS"),
        interval.unwrap_or_default()
    )
}

/// Around a ratio, from the variance of its logarithm.
fn interval(ratio: f64, variance: f64, freedom: f64) -> Option<[f64; 2]> {
    let reach = StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.5 + CONFIDENCE / 2.0) * variance.sqrt();
    Some([-reach, reach].map(|reach| 100.0 * (ratio * reach.exp() - 1.0)))
        .filter(|ends| ends.iter().all(|end| end.is_finite()))
}

/// Welch's interval over the runs. A side with one run is taken to vary as the other does.
fn runs_interval(sides: &[Vec<f64>; 2], ratio: f64) -> Option<[f64; 2]> {
    sides.iter().flatten().all(|value| *value > 0.0).then_some(())?;
    let spread = |values: &Vec<f64>| {
        let variance = values.iter().map(|value| value.ln()).variance().max(LEAST_RUN_DEVIATION.powi(2));
        (values.len() > 1).then_some((variance, values.len() as f64))
    };
    match sides.each_ref().map(spread) {
        [Some((a, a_runs)), Some((b, b_runs))] => {
            let (a, b) = (a / a_runs, b / b_runs);
            interval(ratio, a + b, (a + b).powi(2) / (a * a / (a_runs - 1.0) + b * b / (b_runs - 1.0)))
        }
        [Some((variance, runs)), None] | [None, Some((variance, runs))] => {
            interval(ratio, variance * (1.0 + 1.0 / runs), runs - 1.0)
        }
        [None, None] => None,
    }
}

/// The parts are compared in pairs, so that the scenes of a benchmark that both runs went through cancel out.
fn single_runs_interval(run: &Run, baseline: &Run) -> [f64; 2] {
    let differences = run.part_fps.iter().zip(&baseline.part_fps).map(|(fps, baseline)| (fps / baseline).ln());
    let variance = differences.variance() / PARTS as f64 + 2.0 * ASSUMED_RUN_DEVIATION.powi(2);
    interval(run.avg_fps / baseline.avg_fps, variance, (PARTS - 1) as f64).expect("frame times are above zero")
}

fn counter_change(reading: &Reading, sides: [&[Run]; 2]) -> Option<Change> {
    let value =
        |run: &Run| Some(run.counters.iter().find(|it| (&it.id, &it.unit) == (&reading.id, &reading.unit))?.value);
    let [values, baseline] = sides.map(|runs| runs.iter().map(value).collect::<Option<Vec<_>>>());
    Some(Change::new([&reading.id, &reading.name, &reading.unit], [values?, baseline?]))
}

/// Only facts that both sides state can differ.
fn setup_differences(sides: [&[Run]; 2]) -> Vec<Difference> {
    let difference = |(name, _): &(String, String)| {
        let [value, baseline] = sides.map(|runs| {
            let stated = runs.iter().flat_map(|run| &run.setup).filter(|(other, _)| other == name);
            Vec::from_iter(stated.map(|(_, value)| value.as_str()).collect::<BTreeSet<_>>()).join(" / ")
        });
        (value != baseline && !baseline.is_empty()).then(|| Difference { name: name.clone(), value, baseline })
    };
    sides[0][0].setup.iter().filter_map(difference).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normal(random: &mut fastrand::Rng) -> f64 {
        (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
    }

    /// 30 s at 60 FPS. Frames scatter by 5 %, the pace wanders by 1 % over about five seconds, and runs differ by 0.3 %.
    fn run(random: &mut fastrand::Rng, speed: f64) -> Run {
        let (mean_ms, mut drift) = (16.7 / speed * (1.0 + 0.003 * normal(random)), 0.01 * normal(random));
        let keeps = 1.0 - 1.0 / 300.0;
        let frame_ms = |_| {
            drift = keeps * drift + 0.01 * f64::sqrt(1.0 - keeps * keeps) * (random.f64() - 0.5) * 12f64.sqrt();
            mean_ms * (1.0 + drift + 0.17 * (random.f64() - 0.5))
        };
        Run::of_frame_times(String::new(), (0..1800).map(frame_ms).collect()).unwrap()
    }

    /// The percentage of 400 trials that end with one of these verdicts.
    fn percent_called(verdicts: &[Outcome], speed: f64, counts: [usize; 2]) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let mut side = |count, speed| (0..count).map(|_| run(&mut random, speed)).collect();
        let trials = (0..400).map(|_| Comparison::new(side(counts[0], speed), side(counts[1], 1.0)).verdict);
        let percent = trials.filter(|verdict| verdicts.contains(verdict)).count() as f64 / 4.0;
        println!("{counts:?} runs at speed {speed}: {percent} % {verdicts:?}");
        percent
    }

    #[test]
    fn twins_are_seldom_called_different() {
        for counts in [[3, 3], [1, 1], [1, 3]] {
            assert!(percent_called(&[Outcome::Faster, Outcome::Slower], 1.0, counts) <= 5.0, "{counts:?}");
        }
    }

    #[test]
    fn a_change_of_three_percent_is_found() {
        assert!(percent_called(&[Outcome::Faster], 1.03, [3, 3]) >= 90.0);
        assert!(percent_called(&[Outcome::Slower], 0.97, [3, 3]) >= 90.0);
    }

    #[test]
    fn the_scenes_of_a_benchmark_do_not_hide_a_change_in_one_run_a_side() {
        let run = |factor: f64| {
            let times_ms = (0..800).map(|frame| factor * [8.0, 20.0, 12.0, 30.0][frame / 200]).collect();
            vec![Run::of_frame_times(String::new(), times_ms).unwrap()]
        };
        let comparison = Comparison::new(run(1.05), run(1.0));
        assert!(comparison.is_slower_by(3.0) && !comparison.is_slower_by(6.0), "{}", comparison.headline);
        assert_eq!(Comparison::new(run(1.0), run(1.0)).verdict, Outcome::Unclear);
    }
}
