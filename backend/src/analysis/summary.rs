//! What limits a range of frames, in a sentence.

use std::collections::BTreeMap;

use serde::Serialize;

use super::evidence::Input;
use super::{Analyst, Findings, GpuLimit, Limit};
use crate::time::Span;

/// A second limit is named from this share of the frames.
const LEAST_NAMED_PERCENT: f64 = 20.0;
/// Advice is given for a limit that holds this share of the frames.
const CLEAR_PERCENT: f64 = 60.0;
/// A card at full load touches its power limit now and then, which is normal. It should seldom touch its heat limit.
const POWER_LIMITED_PERCENT: f64 = 50.0;
const HEAT_LIMITED_PERCENT: f64 = 10.0;
/// The limits are looked up in this many of the GPU-bound stretches.
const MOST_STRETCHES: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The commonest limit.
    pub limited_by: Limit,
    /// Where most GPU-bound frames have the same one.
    pub gpu_limit: Option<GpuLimit>,
    pub percent_of_frames: BTreeMap<Limit, f64>,
    /// In the GPU-bound frames.
    pub power_limited: bool,
    pub heat_limited: bool,
    pub headline: String,
    /// What usually helps.
    pub advice: &'static str,
}

impl Analyst<'_> {
    /// `None` if there are no frames in the range.
    pub fn summary(&self, findings: &Findings, range: Span) -> Option<Summary> {
        let (mut frames, mut refined, mut gpu_bound) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for stretch in findings.stretches_in(range) {
            *frames.entry(stretch.verdict.limit).or_insert(0) += stretch.frames;
            stretch.verdict.gpu_limit.inspect(|limit| *refined.entry(*limit).or_insert(0) += stretch.frames);
            gpu_bound.extend((stretch.verdict.limit == Limit::Gpu).then_some(stretch.span));
        }
        let total: usize = frames.values().sum();
        let mut ranked: Vec<_> =
            frames.iter().map(|(limit, count)| (*limit, 100.0 * *count as f64 / total as f64)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let gpu_bound: Vec<_> =
            gpu_bound.iter().copied().step_by(gpu_bound.len().div_ceil(MOST_STRETCHES).max(1)).collect();
        let mean =
            |input| super::mean_over(self.focus.over_pixels(gpu_bound.clone()), self.inputs.series(input)?, &gpu_bound);
        let reaches = |input, percent| mean(input).is_some_and(|mean| mean >= percent);
        let mut summary = Summary {
            limited_by: ranked.first()?.0,
            gpu_limit: refined.into_iter().find(|(_, count)| 2 * count > frames[&Limit::Gpu]).map(|(limit, _)| limit),
            percent_of_frames: ranked.iter().copied().collect(),
            power_limited: reaches(Input::PowerLimited, POWER_LIMITED_PERCENT),
            heat_limited: reaches(Input::HeatLimited, HEAT_LIMITED_PERCENT),
            headline: String::new(),
            advice: "",
        };

        // Frames that are merely not GPU-bound do not contradict a limit beside the GPU.
        let advice = match ranked[..] {
            [(_, percent), ..] if percent >= CLEAR_PERCENT => summary.what_helps(),
            [(Limit::NotGpu, a), (Limit::Cpu | Limit::Cap, b), ..]
            | [(Limit::Cpu | Limit::Cap, a), (Limit::NotGpu, b), ..]
                if a + b >= CLEAR_PERCENT =>
            {
                NOT_GPU_ADVICE
            }
            _ => MIXED_ADVICE,
        };
        (summary.headline, summary.advice) = match self.focus.is_sampled() {
            true => ("Cannot tell what limits it: this log holds only some frames".to_owned(), SAMPLED_ADVICE),
            false => (summary.sentence(&ranked), advice),
        };
        Some(summary)
    }
}

const MIXED_ADVICE: &str = "The limit changes from scene to scene; look at the part that is too slow";
const NOT_GPU_ADVICE: &str = "The CPU or a cap is the limit, so a lower resolution will not help";
const SAMPLED_ADVICE: &str = "Log every frame: set MangoHud's log_interval to 0, or record with Frameglass";

impl Summary {
    fn sentence(&self, ranked: &[(Limit, f64)]) -> String {
        let part = |place: usize, &(limit, percent): &(Limit, f64)| {
            let names = match limit {
                Limit::Gpu => ["GPU-bound in"; 2],
                Limit::Cpu => ["CPU-bound in"; 2],
                Limit::Cap => ["Held by vsync or a frame limiter in", "capped in"],
                Limit::NotGpu => ["Not GPU-bound in", "not GPU-bound in"],
                Limit::Unknown => ["Cannot tell what limits", "unclear in"],
            };
            let mut part = format!("{} {percent:.0} %{}", names[place], [" of frames", ""][place]);
            if limit == Limit::Gpu {
                part.extend(self.gpu_limit.map(|limit| format!(", mostly {}", limit.label())));
                part.extend(self.power_limited.then_some(", at the power limit"));
                part.extend(self.heat_limited.then_some(", at the temperature limit"));
            }
            part
        };
        let named = ranked.iter().enumerate().take(2).filter(|(place, it)| *place == 0 || it.1 >= LEAST_NAMED_PERCENT);
        named.map(|(place, limit)| part(place, limit)).collect::<Vec<_>>().join("; ")
    }

    fn what_helps(&self) -> &'static str {
        match (self.limited_by, self.gpu_limit) {
            (Limit::Gpu, _) if self.heat_limited => "Better cooling lets the GPU keep its clock; check fans and dust",
            (Limit::Gpu, Some(GpuLimit::Shader)) => "Lower the resolution or use upscaling, then lighting and effects",
            (Limit::Gpu, Some(GpuLimit::Memory)) => "Lower the resolution, anti-aliasing or texture quality",
            (Limit::Gpu, Some(GpuLimit::Geometry)) => "Lower model detail, tessellation, shadows or draw distance",
            (Limit::Gpu, Some(GpuLimit::PixelOutput)) => "Lower the resolution, MSAA or particles",
            (Limit::Gpu, None) => "Lower the resolution or graphics settings, or use upscaling",
            (Limit::Cpu, _) => "Lower draw distance, crowds or physics; a lower resolution will not help",
            (Limit::Cap, _) => "The machine has room: raise the cap or turn off vsync for more frames",
            (Limit::NotGpu, _) => NOT_GPU_ADVICE,
            (Limit::Unknown, _) => "Telling needs the GPU's time for each frame, or its load",
        }
    }
}
