//! What limits one frame.

use serde::Serialize;

use super::evidence::{Evidence, Input};

/// The GPU is the limit when it works for this share of a frame.
const GPU_FULL: f64 = 0.85;
/// Above this, not even an exact beat is taken for a cap, unless the clock or vsync speaks for one.
const GPU_SATURATED: f64 = 0.95;
/// A driver's load figure is vaguer, so it decides nothing between these two.
const LOAD_FULL: f64 = 0.9;
const LOAD_SPARE: f64 = 0.8;
const CPU_FULL: f64 = 0.8;
const CPU_SPARE: f64 = 0.7;
/// A shorter wait in each frame is threads handing work to each other.
const LEAST_CAP_WAIT_MS: f64 = 1.5;
/// A part of the GPU limits it from this share of its peak, which real work seldom passes by much.
const UNIT_FULL: f64 = 0.6;
/// Shader cores that hold work but issue less than this are waiting.
const ISSUE_STARVED: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    Gpu,
    Cpu,
    /// Vsync or a frame limiter.
    Cap,
    /// The CPU or a cap, and the data cannot part them.
    NotGpu,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GpuLimit {
    Shader,
    Memory,
    Geometry,
    PixelOutput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Verdict {
    pub limit: Limit,
    /// Only within `Limit::Gpu`, and only where counters tell.
    pub gpu_limit: Option<GpuLimit>,
}

impl Limit {
    pub const ALL: [Self; 5] = [Self::Gpu, Self::Cpu, Self::Cap, Self::NotGpu, Self::Unknown];

    /// As exports and reports spell it.
    pub fn id(self) -> &'static str {
        ["gpu", "cpu", "cap", "not-gpu", "unknown"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["GPU-bound", "CPU-bound", "Capped", "Not GPU-bound", "Cannot tell"][self as usize]
    }
}

impl GpuLimit {
    pub fn id(self) -> &'static str {
        ["shader", "memory", "geometry", "pixel-output"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["running shaders", "waiting on memory", "processing geometry", "writing pixels"][self as usize]
    }
}

/// How the GPU spent a frame.
enum Gpu {
    /// With its share of the frame, if that was measured.
    Full(Option<f64>),
    Spare,
    Unsure,
}

#[inline]
pub fn judge(evidence: &Evidence<'_>, index: usize) -> Verdict {
    let is_judged = evidence.frames[index].is_timed && !evidence.analyst.focus.is_sampled();
    let limit = if is_judged { Case { evidence, index }.limit() } else { Limit::Unknown };
    Verdict { limit, gpu_limit: (limit == Limit::Gpu).then(|| gpu_limit(evidence, index)).flatten() }
}

/// One frame. All shares are of its length.
struct Case<'a, 'store> {
    evidence: &'a Evidence<'store>,
    index: usize,
}

impl Case<'_, '_> {
    fn limit(&self) -> Limit {
        let Self { evidence, index } = *self;
        let is_held = evidence.paces[index].is_held(|| evidence.value(Input::Refresh, index));
        match self.gpu() {
            _ if is_held && self.gpu_misses_vsync() => Limit::Gpu,
            Gpu::Full(share) if self.has_headroom(share, is_held) => Limit::Cap,
            Gpu::Full(_) => Limit::Gpu,
            _ if is_held => Limit::Cap,
            Gpu::Spare => self.limit_beside_gpu(),
            Gpu::Unsure => self.larger_turn().unwrap_or(Limit::Unknown),
        }
    }

    fn share(&self, ms: Option<f64>) -> Option<f64> {
        Some(ms? / self.evidence.frame_ms(self.index))
    }

    fn blocked(&self) -> f64 {
        self.share(self.evidence.blocked_ms(self.index)).unwrap_or(0.0)
    }

    /// A thread that is ready but has no core is held up by the CPU too.
    fn run_queue(&self) -> f64 {
        self.evidence.share(Input::RunQueue, self.index).unwrap_or(0.0)
    }

    fn presenting_thread(&self) -> Option<f64> {
        let share = self.share(self.evidence.cpu_ms(self.index))?;
        // The run queue is that of the most demanding thread, which this one need not be.
        let is_busiest = self.evidence.share(Input::BusiestThread, self.index).is_some_and(|most| share >= 0.6 * most);
        Some((share + if is_busiest { self.run_queue() } else { 0.0 }).min(1.0 - self.blocked()))
    }

    fn busiest_thread(&self) -> Option<f64> {
        Some(self.evidence.share(Input::BusiestThread, self.index)? + self.run_queue())
    }

    fn gpu(&self) -> Gpu {
        let Self { evidence, index } = *self;
        if let Some(share) = self.share(evidence.gpu_busy_ms(index)) {
            return if share >= GPU_FULL { Gpu::Full(Some(share)) } else { Gpu::Spare };
        }
        if self.share(evidence.gpu_span_ms(index)).is_some_and(|span| span < LOAD_SPARE) {
            return Gpu::Spare;
        }
        match evidence.share(Input::Load, index) {
            Some(load @ LOAD_FULL..) => return Gpu::Full(Some(load)),
            Some(..LOAD_SPARE) => return Gpu::Spare,
            _ => {}
        }
        let (backlog, own) = (self.share(evidence.backlog_ms(index)), self.presenting_thread());
        // With no GPU, the driver draws on threads of the game, whose load is then the GPU's.
        let is_software = evidence.analyst.focus.store.setup.gpu.is_none() && own.is_some_and(|own| own < 0.5);
        match (backlog, self.busiest_thread().filter(|_| is_software)) {
            (Some(backlog), Some(drawing @ GPU_FULL..)) => Gpu::Full(Some(backlog.max(drawing))),
            (Some(LOAD_SPARE..), _) => Gpu::Full(None),
            (Some(..0.3), _) if own.is_some_and(|own| own >= CPU_FULL) => Gpu::Spare,
            (Some(_), Some(..CPU_SPARE)) => Gpu::Spare,
            _ => Gpu::Unsure,
        }
    }

    /// Whether a GPU that looks busy could deliver more. Under a cap it lowers its clock until it is nearly full.
    fn has_headroom(&self, share: Option<f64>, is_held: bool) -> bool {
        let Self { evidence, index } = *self;
        let is_saturated = share.is_some_and(|share| share >= GPU_SATURATED);
        if !is_held {
            return share.is_some()
                && !is_saturated
                && evidence.paces[index].is_steady
                && evidence.is_clocked_down(index);
        }
        let is_at_refresh =
            evidence.has_vsync(index) != Some(false) && self.refreshes().is_some_and(|count| count < 1.1);
        // A time stamp that was taken before the wait for vsync counts that wait as work. The load does not.
        let is_doubted = || evidence.share(Input::Load, index).is_some_and(|load| load < LOAD_SPARE);
        // With no share, the GPU only seemed to lag, as it also does when it waits for vsync.
        let has_room = if share.is_some() { !is_saturated } else { evidence.has_vsync(index) != Some(false) };
        has_room || is_at_refresh || evidence.is_clocked_down(index) || is_doubted()
    }

    /// The frame's length in refreshes of the display.
    fn refreshes(&self) -> Option<f64> {
        Some(self.evidence.frame_ms(self.index) * self.evidence.value(Input::Refresh, self.index)? / 1000.0)
    }

    /// Vsync holds a game at half the display's rate when its GPU just misses every refresh.
    fn gpu_misses_vsync(&self) -> bool {
        let Self { evidence, index } = *self;
        let misses = self
            .refreshes()
            .zip(self.share(evidence.gpu_busy_ms(index)))
            .is_some_and(|(count, share)| count > 1.5 && share * count > count.round() - 1.0);
        misses && evidence.has_vsync(index) == Some(true) && self.blocked() >= 0.3 && !evidence.is_clocked_down(index)
    }

    fn limit_beside_gpu(&self) -> Limit {
        let Self { evidence, index } = *self;
        let (own, busiest) = (self.presenting_thread(), self.busiest_thread());
        let waits_for_display = evidence.has_vsync(index) == Some(true) && self.blocked() >= 0.5;
        // A thread that spins beside a game that waits for vsync is no limit.
        if own.is_some_and(|own| own >= CPU_FULL) || (!waits_for_display && busiest.is_some_and(|it| it >= GPU_FULL)) {
            return Limit::Cpu;
        }
        let working = [own, busiest].into_iter().flatten().reduce(f64::max);

        let is_idle = working
            .is_some_and(|share| share < CPU_SPARE && (1.0 - share) * evidence.frame_ms(index) >= LEAST_CAP_WAIT_MS);
        match self.larger_turn() {
            Some(limit) => limit,
            None if evidence.paces[index].is_steady && (is_idle || waits_for_display) => Limit::Cap,
            None => Limit::NotGpu,
        }
    }

    /// In some games the CPU and the GPU wait for each other, so that neither is full but together they are.
    fn larger_turn(&self) -> Option<Limit> {
        let gpu_ms = self.evidence.gpu_busy_ms(self.index).or(self.evidence.backlog_ms(self.index));
        let (cpu, gpu) = (self.share(self.evidence.cpu_ms(self.index))?, self.share(gpu_ms)?);
        match cpu + gpu {
            ..0.9 | 1.05.. => None,
            _ if cpu >= 2.0 * gpu => Some(Limit::Cpu),
            _ if gpu >= 2.0 * cpu => Some(Limit::Gpu),
            _ => Some(Limit::Unknown),
        }
    }
}

fn gpu_limit(evidence: &Evidence<'_>, index: usize) -> Option<GpuLimit> {
    let share = |input| evidence.share(input, index);
    let units = [
        (Input::ShaderIssue, GpuLimit::Shader),
        (Input::MemoryBusy, GpuLimit::Memory),
        (Input::CacheBusy, GpuLimit::Memory),
        (Input::GeometryBusy, GpuLimit::Geometry),
        (Input::PixelsBusy, GpuLimit::PixelOutput),
    ];
    units.iter().find_map(|(input, _)| evidence.analyst.inputs.series(*input))?;
    let fullest = units.into_iter().filter_map(|(input, limit)| Some((share(input)?, limit)));
    if let Some((UNIT_FULL.., limit)) = fullest.max_by(|a, b| a.0.total_cmp(&b.0)) {
        return Some(limit);
    }
    // Latency limits long before bandwidth does: the cores are full of threads, and all of them wait.
    let is_starved = share(Input::ShaderIssue)? < ISSUE_STARVED;
    let traffic = [Input::MemoryBusy, Input::CacheBusy].into_iter().filter_map(share).fold(0.0, f64::max);
    let holds_work = share(Input::ShaderOccupancy).is_none_or(|occupancy| occupancy >= 0.5);
    let is_stalled = share(Input::ShaderStalled).is_some_and(|stalled| stalled >= UNIT_FULL);
    (is_stalled || (is_starved && holds_work && traffic >= ISSUE_STARVED)).then_some(GpuLimit::Memory)
}
