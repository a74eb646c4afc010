//! Why one frame stuttered. A cause must account for at least half of the time that the frame lost.

use serde::Serialize;

use super::evidence::{Evidence, Input};
use super::{median, rank};
use crate::format::quantity;
use crate::time::{SECOND, Span};

/// Slow counters are compared with their own samples this far around the frame.
const SURROUNDINGS_NS: i64 = 2 * SECOND;
/// Other programs must take this many more percent of the GPU than they do around the frame.
const LEAST_OTHERS_RISE: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    ShaderCompile,
    GpuClock,
    Throttle,
    VramEviction,
    GpuWork,
    CpuWork,
    CpuContention,
    Io,
    OtherProcess,
    Unknown,
}

impl Cause {
    pub fn label(self) -> &'static str {
        match self {
            Self::ShaderCompile => "Shader compile",
            Self::GpuClock => "Low GPU clock",
            Self::Throttle => "GPU throttled",
            Self::VramEviction => "VRAM eviction",
            Self::GpuWork => "GPU work",
            Self::CpuWork => "CPU work",
            Self::CpuContention => "Waited for a core",
            Self::Io => "Waited for the disk",
            Self::OtherProcess => "Another program",
            Self::Unknown => "Cause unknown",
        }
    }

    /// The counters that show it.
    pub fn counters(self) -> &'static [&'static str] {
        match self {
            Self::ShaderCompile => &["frame.compile_time"],
            Self::GpuClock => &["gpu.clock", "frame.gpu_busy"],
            Self::Throttle => &["gpu.clock", "gpu.power_limited", "gpu.heat_limited"],
            Self::VramEviction => &["gpu.evictions", "gpu.vram_used"],
            Self::GpuWork => &["frame.gpu_busy", "gpu.busy"],
            Self::CpuWork => &["frame.cpu", "game.busiest_thread"],
            Self::CpuContention => &["game.run_queue", "cpu.busy"],
            Self::Io => &["pressure.io", "game.major_faults", "game.disk_read"],
            Self::OtherProcess => &["gpu.others_busy", "gpu.game_busy"],
            Self::Unknown => &[],
        }
    }
}

type Found = Option<(Cause, String)>;

/// `normal` are the ordinary frames around it, and `lost_ms` is how much longer it took than they did.
pub fn find(evidence: &Evidence<'_>, index: usize, normal: &[usize], lost_ms: f64) -> (Cause, String) {
    let case = Case { evidence, index, normal, lost_ms };
    let rules =
        [Case::compile, Case::eviction, Case::gpu, Case::own_thread, Case::contention, Case::io, Case::other_thread];
    rules.iter().find_map(|rule| rule(&case)).unwrap_or_else(|| (Cause::Unknown, case.what_is_known()))
}

fn ms(value: f64) -> String {
    quantity(value, "ms")
}

struct Case<'a, 'store> {
    evidence: &'a Evidence<'store>,
    index: usize,
    normal: &'a [usize],
    lost_ms: f64,
}

/// What a slow counter did in the samples that touch the frame.
struct Burst {
    value: f64,
    usual: f64,
    sampled_ms: f64,
}

impl Case<'_, '_> {
    fn explains(&self, extra_ms: f64) -> bool {
        extra_ms >= 0.5 * self.lost_ms
    }

    fn usual(&self, value: impl Fn(usize) -> Option<f64>) -> Option<f64> {
        median(self.normal.iter().filter_map(|index| value(*index)))
    }

    /// A time in this frame and in the normal ones, if it grew enough to explain the stutter.
    fn grown(&self, time_ms: impl Fn(usize) -> Option<f64>) -> Option<(f64, f64)> {
        time_ms(self.index).zip(self.usual(&time_ms)).filter(|(now, usual)| self.explains(now - usual))
    }

    /// The mean of a level, or of a count in each sample, beside the lower quartile of the samples around.
    fn burst(&self, input: Input) -> Option<Burst> {
        let (analyst, frame) = (self.evidence.analyst, self.evidence.frames[self.index].span);
        let samples = analyst.focus.samples(analyst.inputs.series(input)?, frame.widened(SURROUNDINGS_NS));
        let (during, around): (Vec<(Span, f64)>, Vec<_>) =
            samples.into_iter().partition(|(span, _)| span.overlap_ns(frame) > 0);
        let mut around: Vec<_> = around.into_iter().map(|(_, value)| value).collect();
        (!during.is_empty() && !around.is_empty()).then(|| Burst {
            value: during.iter().map(|(_, value)| value).sum::<f64>() / during.len() as f64,
            usual: rank(&mut around, 0.25),
            sampled_ms: during.iter().map(|(span, _)| span.milliseconds()).sum(),
        })
    }

    /// The extra time that a percentage stands for, if that explains the stutter.
    fn extra_ms(&self, input: Input) -> Option<f64> {
        let Burst { value, usual, sampled_ms } = self.burst(input)?;
        Some((value - usual) / 100.0 * sampled_ms).filter(|extra_ms| self.explains(*extra_ms))
    }

    /// Whether a count rose far above what is usual.
    fn has_risen(&self, input: Input) -> bool {
        self.burst(input).is_some_and(|burst| burst.value > 4.0 * burst.usual)
    }

    fn compile(&self) -> Found {
        let Self { evidence, index, .. } = *self;
        if let Some((compile_ms, _)) = self.grown(|index| evidence.value(Input::CompileTime, index)) {
            return Some((Cause::ShaderCompile, format!("The game compiled shaders for {}", ms(compile_ms))));
        }
        // Many drivers finish a shader when it is first drawn with, which may be inside the next present.
        let compiles = |index| evidence.value(Input::Compiles, index).is_some_and(|count| count > 0.0);
        let is_rare = 8 * self.normal.iter().filter(|index| compiles(**index)).count() <= self.normal.len();
        let worked_ms = |index| {
            let parts = [evidence.cpu_ms(index), evidence.gpu_busy_ms(index), evidence.blocked_ms(index)];
            parts.into_iter().chain([evidence.value(Input::CompileTime, index)]).flatten().reduce(|a, b| a + b)
        };
        (is_rare && (index.saturating_sub(1)..=index).any(compiles)).then(|| self.grown(worked_ms))??;
        Some((Cause::ShaderCompile, "The game used new shaders here, and hardly any in the frames around".to_owned()))
    }

    fn eviction(&self) -> Found {
        let words = || "The driver pushed buffers out of VRAM during this frame".to_owned();
        self.has_risen(Input::Evictions).then(|| (Cause::VramEviction, words()))
    }

    fn gpu(&self) -> Found {
        let Self { evidence, index, .. } = *self;
        let time_ms = |index| {
            let loaded_ms = || Some(evidence.share(Input::Load, index)? * evidence.frame_ms(index));
            evidence.gpu_busy_ms(index).or_else(loaded_ms).or_else(|| evidence.backlog_ms(index))
        };
        let (gpu_ms, usual_ms) = self.grown(time_ms)?;
        let worked = format!("The GPU worked for {} instead of {}", ms(gpu_ms), ms(usual_ms));
        // Throttling that lasts is how a card runs at full load, so only a drop counts then.
        let is_throttled = evidence.is_throttled(index);
        let full_mhz = match is_throttled {
            true => self.usual(|index| evidence.value(Input::Clock, index)),
            false => evidence.analyst.inputs.top_clock_mhz,
        };
        let clocks = evidence.value(Input::Clock, index).zip(full_mhz);
        if let Some((mhz, full_mhz)) = clocks.filter(|(mhz, full_mhz)| self.explains(gpu_ms * (1.0 - mhz / full_mhz))) {
            let clocks = format!("{} where it can run at {}", quantity(mhz, "MHz"), quantity(full_mhz, "MHz"));
            return Some(match is_throttled {
                true => (Cause::Throttle, format!("{worked}, held by a power or heat limit to {clocks}")),
                false => (Cause::GpuClock, format!("{worked}, at {clocks}")),
            });
        }
        Some(self.other_program(&worked).unwrap_or((Cause::GpuWork, worked)))
    }

    fn other_program(&self, what_happened: &str) -> Found {
        let Burst { value, usual, .. } = self.burst(Input::OthersLoad)?;
        (value - usual >= LEAST_OTHERS_RISE).then(|| self.extra_ms(Input::OthersLoad))??;
        let share = format!("{} of the GPU instead of {}", quantity(value, "%"), quantity(usual, "%"));
        Some((Cause::OtherProcess, format!("{what_happened}, while other programs took {share}")))
    }

    fn own_thread(&self) -> Found {
        let (cpu_ms, usual_ms) = self.grown(|index| self.evidence.cpu_ms(index))?;
        Some((Cause::CpuWork, format!("The presenting thread ran for {} instead of {}", ms(cpu_ms), ms(usual_ms))))
    }

    fn contention(&self) -> Found {
        let waited = ms(self.extra_ms(Input::RunQueue)?);
        Some((Cause::CpuContention, format!("The game was ready to run, but waited {waited} for a free core")))
    }

    /// Pressure is the whole machine's, so the game must have gone to the disk itself.
    fn io(&self) -> Found {
        let stalled_ms = self.extra_ms(Input::DiskPressure).or_else(|| self.extra_ms(Input::MemoryPressure));
        let has_pressure = self.evidence.analyst.inputs.series(Input::DiskPressure).is_some();
        let (has_faults, has_reads) = (self.has_risen(Input::MajorFaults), self.has_risen(Input::DiskReads));
        let did = if has_faults { "touched memory that had to come from the disk" } else { "read from the disk" };
        match stalled_ms {
            Some(stalled_ms) if has_faults || has_reads => {
                Some((Cause::Io, format!("The game {did}, and the system stalled for {}", ms(stalled_ms))))
            }
            None if has_faults && !has_pressure => Some((Cause::Io, format!("The game {did}"))),
            _ => None,
        }
    }

    fn other_thread(&self) -> Found {
        let words =
            |extra_ms| (Cause::CpuWork, format!("The game's busiest thread ran {} longer than usual", ms(extra_ms)));
        self.extra_ms(Input::BusiestThread).map(words).or_else(|| {
            let (blocked_ms, _) = self.grown(|index| self.evidence.blocked_ms(index))?;
            self.other_program(&format!("The game was blocked for {}", ms(blocked_ms)))
        })
    }

    fn what_is_known(&self) -> String {
        let Self { evidence, index, .. } = *self;
        let parts = [
            ("the GPU worked for", evidence.gpu_busy_ms(index)),
            ("the presenting thread ran for", evidence.cpu_ms(index)),
            ("it was blocked in present for", evidence.blocked_ms(index)),
        ];
        let parts: Vec<_> =
            parts.iter().filter_map(|(what, time_ms)| Some(format!("{what} {}", ms((*time_ms)?)))).collect();
        match (parts.is_empty(), evidence.cpu_ms(index)) {
            (true, _) => "No CPU or GPU time was recorded for this frame".to_owned(),
            (false, None) => format!("The game's CPU time was not recorded; {}", parts.join(", ")),
            (false, Some(_)) => format!("The game waited for something that was not measured; {}", parts.join(", ")),
        }
    }
}
