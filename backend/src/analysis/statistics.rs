//! How frame times and counters are spread: percentiles, lows by each tool's rule, histograms and pacing.

use serde::Serialize;

use crate::counter::Catalogue;
use crate::store::{Focus, FrameTimes};
use crate::time::{Span, to_ms};

const HISTOGRAM_BINS: usize = 48;
const LISTED_PERCENTILES: [f64; 7] = [1.0, 10.0, 50.0, 90.0, 95.0, 99.0, 99.9];
/// Pacing is uneven when the usual step from one frame time to the next is this share of a frame.
const UNEVEN_STEP: f64 = 0.25;
const MOST_SCATTER_POINTS: usize = 1500;

/// Stretches an axis of percentiles towards the slowest frames: 90 % is 1, 99 % is 2 and 99.9 % is 3.
pub fn nines(percent: f64) -> f64 {
    -(1.0 - percent / 100.0).log10()
}

/// Linear between the two nearest values, as PresentMon, numpy and spreadsheets have it. `nth` gives the value at a place
/// in ascending order, and is asked for the lower place first.
pub(crate) fn percentile_of(count: usize, percent: f64, mut nth: impl FnMut(usize) -> f64) -> f64 {
    let place = (count - 1) as f64 * percent / 100.0;
    let (below, above) = (nth(place as usize), nth(place.ceil() as usize));
    below + place.fract() * (above - below)
}

/// Values in ascending order. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution(Vec<f64>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Percentile {
    pub percent: f64,
    pub value: f64,
}

/// Tools mean different things by "1 % low".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LowRule {
    Mean,
    Rank,
    Time,
    Percentile,
}

impl LowRule {
    pub const ALL: [Self; 4] = [Self::Mean, Self::Rank, Self::Time, Self::Percentile];

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Mean => "mean of the slowest frames",
            Self::Rank => "the one frame at that rank",
            Self::Time => "slowest frames by their share of time",
            Self::Percentile => "percentile of frame time",
        }
    }

    pub fn used_by(self) -> &'static str {
        match self {
            Self::Mean => "Frameglass, MangoHud 0.7, FrameView",
            Self::Rank => "MangoHud 0.8",
            Self::Time => "CapFrameX integral",
            Self::Percentile => "PresentMon, FlightlessSomething",
        }
    }
}

impl Distribution {
    /// Missing values are left out.
    pub fn new(mut values: Vec<f64>) -> Option<Self> {
        values.retain(|value| !value.is_nan());
        radsort::sort(&mut values);
        (!values.is_empty()).then_some(Self(values))
    }

    /// In milliseconds. Whole numbers sort three times as fast.
    fn of_times(times_ns: &mut [u32]) -> Option<Self> {
        radsort::sort(times_ns);
        (!times_ns.is_empty()).then(|| Self(times_ns.iter().map(|ns| to_ms((*ns).into())).collect()))
    }

    pub fn values(&self) -> &[f64] {
        &self.0
    }

    pub fn percentile(&self, percent: f64) -> f64 {
        percentile_of(self.0.len(), percent, |place| self.0[place])
    }

    pub fn percentiles(&self) -> Vec<Percentile> {
        LISTED_PERCENTILES.map(|percent| Percentile { percent, value: self.percentile(percent) }).to_vec()
    }

    /// Points of percent and value, close together where the slowest frames are.
    pub fn curve(&self) -> Vec<[f64; 2]> {
        let tenths = (0..990).step_by(10).chain(990..=999);
        tenths.map(|tenths| f64::from(tenths) / 10.0).map(|percent| [percent, self.percentile(percent)]).collect()
    }

    /// For frame times: the frame rate of the slowest one in `one_in`.
    pub fn low_fps(&self, rule: LowRule, one_in: usize) -> f64 {
        let (count, mut slowest) = (self.0.len(), self.0.iter().rev().copied());
        let frame_ms = match rule {
            LowRule::Mean => slowest.take(count.div_ceil(one_in)).sum::<f64>() / count.div_ceil(one_in) as f64,
            LowRule::Rank => self.0[count - (count / one_in).max(1)],
            LowRule::Time => {
                let mut left_ms = self.0.iter().sum::<f64>() / one_in as f64;
                let ends_share = |frame_ms: &f64| {
                    left_ms -= frame_ms;
                    left_ms <= 0.0
                };
                slowest.find(ends_share).unwrap_or(self.0[0])
            }
            LowRule::Percentile => self.percentile(100.0 - 100.0 / one_in as f64),
        };
        1000.0 / frame_ms
    }

    /// Bins of one width. Where a few values lie far out, the last bin reaches to them.
    pub fn histogram(&self) -> Vec<Bin> {
        let (lowest, highest) = (self.0[0], self.0[self.0.len() - 1]);
        let width = ((highest - lowest).min(1.5 * (self.percentile(99.0) - lowest))) / HISTOGRAM_BINS as f64;
        let count = if width > 0.0 { HISTOGRAM_BINS } else { 1 };
        let bin = |index: usize| {
            let (from, to) = (lowest + index as f64 * width, lowest + (index + 1) as f64 * width);
            let below = |edge: f64| self.0.partition_point(|value| *value < edge);
            match index + 1 == count {
                true => Bin { from, to: highest, count: self.0.len() - below(from) },
                false => Bin { from, to, count: below(to) - below(from) },
            }
        };
        (0..count).map(bin).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Low {
    pub rule: LowRule,
    pub low1_fps: f64,
    pub low01_fps: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pacing {
    /// The median difference between one frame's time and the next one's.
    pub step_ms: f64,
    pub uneven: bool,
}

impl Pacing {
    pub fn label(self) -> String {
        let step = crate::format::quantity(self.step_ms, "ms");
        format!("{}: neighbouring frames differ by {step}", if self.uneven { "Uneven" } else { "Even" })
    }
}

/// The frames of a range, in more depth than their average.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FrameSpread {
    #[serde(skip)]
    pub times_ms: Distribution,
    pub percentiles_ms: Vec<Percentile>,
    pub lows: Vec<Low>,
    pub histogram_ms: Vec<Bin>,
    /// A sampled log has none.
    pub pacing: Option<Pacing>,
    pub gpu_energy_per_frame_j: Option<f64>,
}

impl FrameSpread {
    /// `None` without frames.
    pub fn new(focus: Focus<'_>, catalogue: &Catalogue, range: Span) -> Option<Self> {
        Self::of(focus, catalogue, &mut FrameTimes::new(focus.stream, range, |_| {}))
    }

    /// Leaves the times sorted.
    pub fn of(
        focus: Focus<'_>,
        catalogue: &Catalogue,
        FrameTimes { times_ns, timed, .. }: &mut FrameTimes,
    ) -> Option<Self> {
        let is_whole = !focus.is_sampled();
        let (step_ms, times_ms) = (usual_step_ms(times_ns).filter(|_| is_whole), Distribution::of_times(times_ns)?);
        let mean_ms = times_ms.0.iter().sum::<f64>() / times_ms.0.len() as f64;
        let watts =
            catalogue.value("gpu.power").and_then(|power| super::mean_over(focus.over(timed.clone()), &power, timed));

        let low = |rule| Low { rule, low1_fps: times_ms.low_fps(rule, 100), low01_fps: times_ms.low_fps(rule, 1000) };
        Some(Self {
            percentiles_ms: times_ms.percentiles(),
            lows: LowRule::ALL.map(low).to_vec(),
            histogram_ms: times_ms.histogram(),
            pacing: step_ms.map(|step_ms| Pacing { step_ms, uneven: step_ms > UNEVEN_STEP * mean_ms }),
            gpu_energy_per_frame_j: watts.filter(|_| is_whole).map(|watts| watts * mean_ms / 1000.0),
            times_ms,
        })
    }
}

fn usual_step_ms(times_ns: &[u32]) -> Option<f64> {
    let mut steps_ns: Vec<_> = times_ns.windows(2).map(|pair| pair[0].abs_diff(pair[1])).collect();
    let middle = Some(steps_ns.len()).filter(|count| *count > 0).map(|count| super::place(count, 0.5))?;
    Some(to_ms((*steps_ns.select_nth_unstable(middle).1).into()))
}

/// A counter in each frame of a range, or in each of its own samples where there are no frames.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CounterSpread {
    pub id: String,
    pub name: String,
    pub unit: String,
    pub per_frame: bool,
    pub percentiles: Vec<Percentile>,
    pub histogram: Vec<Bin>,
    /// Pearson's, with the frame time. A counter that never moves has none.
    pub correlation: Option<f64>,
    /// The value and the frame time of evenly spaced frames, each the slowest of those that it stands for.
    #[serde(skip)]
    pub scatter: Vec<[f64; 2]>,
}

impl CounterSpread {
    /// `None` if the counter has no values there.
    pub fn new(focus: Focus<'_>, catalogue: &Catalogue, id: &str, range: Span) -> Option<Self> {
        let (counter, series) = (catalogue.get(id)?, catalogue.value(id)?);
        let mut points = Vec::new();
        for piece in focus.stream.map(|stream| super::pieces(stream, range)).unwrap_or_default() {
            let mut binned = focus.over_frames(piece)?;
            let pairs = binned.values(&series).into_iter().zip(binned.frames());
            let known = pairs.filter(|(value, frame)| frame.is_timed && !value.is_nan());
            points.extend(known.filter_map(|(value, frame)| Some([value, frame.milliseconds()?])));
        }
        let values = match focus.stream {
            Some(_) => points.iter().map(|[value, _]| *value).collect(),
            None => focus.samples(&series, range).into_iter().map(|(_, value)| value).collect(),
        };
        let values = Distribution::new(values)?;
        let groups = points.chunks(points.len().div_ceil(MOST_SCATTER_POINTS).max(1));
        Some(Self {
            id: id.to_owned(),
            name: counter.name.clone(),
            unit: series.unit.0,
            per_frame: focus.stream.is_some(),
            percentiles: values.percentiles(),
            histogram: values.histogram(),
            correlation: correlation(&points).filter(|_| values.0[0] < values.0[values.0.len() - 1]),
            scatter: groups.filter_map(|group| group.iter().copied().max_by(|a, b| a[1].total_cmp(&b[1]))).collect(),
        })
    }
}

fn correlation(points: &[[f64; 2]]) -> Option<f64> {
    use statrs::statistics::Statistics;
    let axis = |axis: usize| points.iter().map(move |point| point[axis]);
    Some(axis(0).covariance(axis(1)) / (axis(0).std_dev() * axis(1).std_dev())).filter(|value| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_low_follows_its_own_rule() {
        let times = Distribution::new([vec![10.0; 297], vec![20.0, 25.0, 80.0]].concat()).unwrap();
        let lows = LowRule::ALL.map(|rule| times.low_fps(rule, 100));
        assert_eq!(lows[..3], [24.0, 50.0, 12.5]);
        assert!((lows[3] - 1000.0 / 10.1).abs() < 1e-9);
    }

    #[test]
    fn a_histogram_holds_every_value_and_is_not_flattened_by_one_hitch() {
        let values = (0..1000).map(|index| 10.0 + f64::from(index) / 500.0).chain([900.0]).collect();
        let bins = Distribution::new(values).unwrap().histogram();
        assert_eq!(bins.iter().map(|bin| bin.count).sum::<usize>(), 1001);
        assert!(bins.iter().all(|bin| bin.count < 40) && bins[47].to == 900.0);
        assert_eq!(Distribution::new(vec![5.0; 3]).unwrap().histogram(), [Bin { from: 5.0, to: 5.0, count: 3 }]);
    }
}
