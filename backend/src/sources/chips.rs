//! Chips that this machine does not have, by name.

use std::sync::Arc;

use super::{Context, Problem, all, intel_oa, nvidia_pm, nvml, perf_monitor, processes};
use crate::counter::{Catalogue, Offer};
use crate::gpu::Gpu;

/// The counters that this machine would have with another GPU, and what the user should know of them.
pub fn catalogue_of_chip(context: &Context, chip: &str) -> Result<(Catalogue, Option<Problem>), Problem> {
    let of_nouveau = perf_monitor::offer_of_chip(context, chip).map(Ok);
    let (gpu, notice) = match of_nouveau.or_else(|| intel_oa::offer_of_chip(&context.folders, chip)).transpose()? {
        Some((offer, notice)) => (vec![offer], notice),
        None => {
            let (sensors, users) = (Offer::cheap(nvml::counters()), processes::offer(&gpu_of_chip(chip)));
            (vec![nvidia_pm::offer_of_chip(&context.folders, chip)?, sensors, users], None)
        }
    };
    Ok((beside_the_rest(context, gpu.into_iter().map(Arc::new)), notice))
}

/// The counters of the OpenGL driver that a running game is on, with those that need no GPU.
pub fn catalogue_of_game(context: &Context) -> Result<Catalogue, Problem> {
    Ok(beside_the_rest(context, [perf_monitor::offer_of_running_game(context)?]))
}

fn beside_the_rest(context: &Context, gpu: impl IntoIterator<Item = Arc<Offer>>) -> Catalogue {
    let others = all(&Context { gpu: None, ..context.clone() }).into_iter();
    let others = others.filter(|it| it.name() != perf_monitor::NAME).filter_map(|mut source| source.offer().ok());
    Catalogue::new(gpu.into_iter().chain(others.map(Arc::new)).collect())
}

/// A GPU of the same maker as a chip, for choosing presets.
pub fn gpu_of_chip(chip: &str) -> Gpu {
    let is_intel = intel_oa::chip_names().any(|name| name.eq_ignore_ascii_case(chip));
    let driver = if is_intel { intel_oa::DRIVERS[0] } else { nvml::DRIVER }.to_owned();
    perf_monitor::gpu_of_chip(chip).unwrap_or(Gpu { driver, ..Gpu::default() })
}
