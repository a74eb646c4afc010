//! What is known of each frame in a range. A counter is split over the frames only once a rule asks for it.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use super::Analyst;
use super::pacing::{self, Pace};
use crate::counter::{Catalogue, Series};
use crate::store::{Binned, Focus, Frame, PAUSE_NS, frame_columns};
use crate::time::{SECOND, Span};

/// Drivers and logs refresh a coarse reading this seldom, however often it is read.
const COARSE_PERIOD_NS: i64 = SECOND;
/// A clock below this share of the top one has been lowered. Boost clocks that are seldom reached stay above it.
const LOW_CLOCK: f64 = 0.7;
/// The top clock is the highest mean of this many parts of the recording, so that no single sample decides it.
const CLOCK_PARTS: i64 = 1000;

macro_rules! inputs {
    ($($name:ident = $id:expr,)*) => {
        #[derive(Clone, Copy)]
        pub enum Input { $($name,)* }

        const IDS: &[&str] = &[$($id,)*];
    };
}

inputs! {
    AcquireWait = frame_columns::ACQUIRE_WAIT,
    PresentWait = frame_columns::PRESENT_WAIT,
    PresentMode = frame_columns::PRESENT_MODE,
    Compiles = frame_columns::COMPILES,
    CompileTime = frame_columns::COMPILE_TIME,
    Load = "gpu.busy",
    OthersLoad = "gpu.others_busy",
    Clock = "gpu.clock",
    PowerLimited = "gpu.power_limited",
    HeatLimited = "gpu.heat_limited",
    Evictions = "gpu.evictions",
    ShaderIssue = "shader.issue",
    ShaderOccupancy = "shader.occupancy",
    ShaderStalled = "shader.stalled",
    MemoryBusy = "memory.busy",
    CacheBusy = "memory.cache_busy",
    GeometryBusy = "geometry.busy",
    PixelsBusy = "pixels.busy",
    BusiestThread = "game.busiest_thread",
    RunQueue = "game.run_queue",
    MajorFaults = "game.major_faults",
    DiskReads = "game.disk_read",
    DiskPressure = "pressure.io",
    MemoryPressure = "pressure.memory",
    Refresh = "display.refresh",
}

/// The inputs that a store has, each with the time that one of its readings stands for.
pub struct Inputs {
    series: [Option<(Series, i64)>; IDS.len()],
    pub top_clock_mhz: Option<f64>,
}

impl Inputs {
    pub fn new(focus: Focus<'_>, catalogue: &Catalogue) -> Self {
        let find = |id: &str| {
            let series = catalogue.value(id)?;
            let (table, choice) = focus.best_choice(&series)?;
            let is_coarse = choice.inputs().iter().any(|id| catalogue.get(id).is_some_and(|counter| counter.coarse));
            let period_ns = (SECOND as f64 / table.rate_hz()?) as i64;
            Some((series, if is_coarse { period_ns.max(COARSE_PERIOD_NS) } else { period_ns }))
        };
        let highest = |series: Series| {
            let whole = focus.store.span()?;
            let parts = whole.steps(whole.start_ns, (whole.length_ns() / CLOCK_PARTS).max(1)).collect();
            focus.over_pixels(parts).values(&series).into_iter().filter(|mhz| *mhz > 0.0).reduce(f64::max)
        };
        let clock = IDS[Input::Clock as usize];
        let clocks = [catalogue.value(clock), catalogue.max(clock)].into_iter().flatten();
        Self {
            series: std::array::from_fn(|input| find(IDS[input])),
            top_clock_mhz: clocks.filter_map(highest).reduce(f64::max),
        }
    }

    #[inline(always)]
    pub fn series(&self, input: Input) -> Option<&Series> {
        self.series[input as usize].as_ref().map(|(series, _)| series)
    }
}

/// The frames that count.
pub struct Timed {
    pub indices: Vec<usize>,
    /// None is longer than a pause, and narrow numbers are compared twice as fast.
    pub lengths_ns: Vec<i32>,
}

impl Timed {
    fn new(frames: &[Frame]) -> Self {
        let (mut indices, mut lengths_ns, mut count) = (vec![0; frames.len()], vec![0; frames.len()], 0);
        for (index, frame) in frames.iter().enumerate() {
            (indices[count], lengths_ns[count]) = (index, frame.span.length_ns().min(PAUSE_NS) as i32);
            count += usize::from(frame.is_timed);
        }
        indices.truncate(count);
        lengths_ns.truncate(count);
        Self { indices, lengths_ns }
    }
}

pub struct Evidence<'a> {
    pub analyst: &'a Analyst<'a>,
    /// Those that were asked about, and their neighbours.
    pub frames: &'a [Frame],
    asked: Range<usize>,
    pub timed: Timed,
    pub paces: Vec<Pace>,
    gpu_ms: OnceCell<Vec<f64>>,
    binned: RefCell<Binned<'a>>,
    columns: [OnceCell<Vec<f64>>; IDS.len()],
}

impl Evidence<'_> {
    /// `None` if there are no frames in `span`.
    pub fn with<Answer>(
        analyst: &Analyst<'_>,
        span: Span,
        judge: impl FnOnce(&Evidence<'_>) -> Answer,
    ) -> Option<Answer> {
        let binned = analyst.focus.over_frames(analyst.focus.stream?.span_around(span, pacing::WINDOW)?)?;
        let bins = binned.frame_bins()?;
        let (frames, timed) = (bins.frames(), Timed::new(bins.frames()));
        let first = frames.partition_point(|frame| frame.span.end_ns <= span.start_ns);
        Some(judge(&Evidence {
            analyst,
            asked: first..frames.partition_point(|frame| frame.span.start_ns < span.end_ns),
            paces: pacing::of(bins.spans(), frames.first().map_or(0, |first| first.number), &timed),
            timed,
            gpu_ms: OnceCell::new(),
            frames,
            binned: RefCell::new(binned),
            columns: Default::default(),
        }))
    }

    pub fn asked(&self) -> Range<usize> {
        self.asked.clone()
    }

    #[inline(always)]
    pub fn value(&self, input: Input, index: usize) -> Option<f64> {
        let series = self.analyst.inputs.series(input)?;
        let column = self.columns[input as usize].get_or_init(|| self.binned.borrow_mut().values(series));
        Some(column[index]).filter(|value| !value.is_nan())
    }

    /// A percentage as a share of 1. A slow reading speaks for ordinary frames, but not for one that stands out.
    #[inline(always)]
    pub fn share(&self, input: Input, index: usize) -> Option<f64> {
        let (_, period_ns) = self.analyst.inputs.series[input as usize].as_ref()?;
        let (span, is_ordinary) = (self.frames[index].span, self.paces[index].is_ordinary);
        (is_ordinary || 2 * period_ns <= span.length_ns()).then_some(())?;
        let nearby = || is_ordinary.then(|| self.value_nearby(input, index, *period_ns))?;
        Some(self.value(input, index).or_else(nearby)? / 100.0)
    }

    /// A game's first and last frames lie outside the readings of its process.
    #[cold]
    fn value_nearby(&self, input: Input, index: usize, period_ns: i64) -> Option<f64> {
        let around = self.frames[index].span.widened(3 * period_ns);
        let is_near = |other: &usize| self.frames[*other].span.overlap_ns(around) > 0;
        let near = (index + 1..self.frames.len()).take_while(is_near).chain((0..index).rev().take_while(is_near));
        near.take(pacing::WINDOW).find_map(|index| self.value(input, index))
    }

    #[inline]
    pub fn frame_ms(&self, index: usize) -> f64 {
        self.frames[index].span.milliseconds()
    }

    fn gpu_ms(&self, index: usize) -> f64 {
        self.gpu_ms.get_or_init(|| gpu_ms_during(self.frames))[index]
    }

    /// How long the GPU worked for the game while this frame lasted, on it or on the ones before.
    #[inline]
    pub fn gpu_busy_ms(&self, index: usize) -> Option<f64> {
        self.frames[index].gpu_busy_ms.map(|_| self.gpu_ms(index))
    }

    /// OpenGL's bound on the same: the time inside any frame's span on the GPU, idle time included.
    #[inline]
    pub fn gpu_span_ms(&self, index: usize) -> Option<f64> {
        self.frames[index].gpu.map(|_| self.gpu_ms(index))
    }

    /// How far into this frame the GPU was still at the one before.
    #[inline]
    pub fn backlog_ms(&self, index: usize) -> Option<f64> {
        let (frame, earlier) = (self.frames[index].span, self.frames[index.checked_sub(1)?].gpu?);
        Some(Span::new(frame.start_ns, earlier.end_ns.clamp(frame.start_ns, frame.end_ns)).milliseconds())
    }

    /// Time in acquire and present.
    pub fn blocked_ms(&self, index: usize) -> Option<f64> {
        let waits = [Input::AcquireWait, Input::PresentWait].into_iter().filter_map(|input| self.value(input, index));
        waits.reduce(|a, b| a + b)
    }

    /// CPU time of the presenting thread, without what it may have spent spinning in the driver's waits.
    #[inline]
    pub fn cpu_ms(&self, index: usize) -> Option<f64> {
        let unblocked_ms = || (self.frame_ms(index) - self.blocked_ms(index).unwrap_or(0.0)).max(0.0);
        Some(f64::from(self.frames[index].cpu_ms?).min(unblocked_ms()))
    }

    /// `None` if the game never said, and got the driver's default.
    pub fn has_vsync(&self, index: usize) -> Option<bool> {
        self.value(Input::PresentMode, index).map(|mode| mode >= 2.0)
    }

    pub fn is_throttled(&self, index: usize) -> bool {
        let limits = [Input::PowerLimited, Input::HeatLimited].into_iter();
        limits.filter_map(|input| self.value(input, index)).any(|percent| percent >= 50.0)
    }

    /// The GPU chose a low clock, which it does when it has time to spare.
    pub fn is_clocked_down(&self, index: usize) -> bool {
        let clocks = self.analyst.inputs.top_clock_mhz.and_then(|top| Some((self.value(Input::Clock, index)?, top)));
        clocks.is_some_and(|(clock, top)| clock < LOW_CLOCK * top) && !self.is_throttled(index)
    }
}

/// The GPU lags the game by a frame or more, so a heavy frame slows a later present. Its work is therefore booked
/// where it fell in time. Where that is not known, it is queued from the frame's start.
fn gpu_ms_during(frames: &[Frame]) -> Vec<f64> {
    let (mut during_ms, mut queued_ms) = (vec![0.0; frames.len()], 0.0);
    for (index, frame) in frames.iter().enumerate() {
        let busy_ms = frame.gpu_busy_ms.map(f64::from);
        if let Some(gpu) = frame.gpu {
            let density = busy_ms.map_or(1.0, |ms| ms / gpu.milliseconds());
            let earlier = frames[..index].iter().rev().take_while(|other| other.span.end_ns > gpu.start_ns).count();
            let reached = frames.iter().zip(&mut during_ms).skip(index - earlier);
            for (other, ms) in reached.take_while(|(other, _)| other.span.start_ns < gpu.end_ns) {
                *ms += density * other.span.clipped_to(gpu).map_or(0.0, Span::milliseconds);
            }
        } else {
            // No game runs far ahead of its GPU, so a queue that grows only shows that a log rounds.
            let work_ms: f64 = queued_ms + busy_ms.unwrap_or(0.0);
            let done_ms = work_ms.min(frame.span.milliseconds());
            queued_ms = (work_ms - done_ms).min(busy_ms.unwrap_or(0.0).max(queued_ms));
            during_ms[index] += done_ms;
        }
    }
    during_ms
}
