//! Chips that this machine does not have, by name.

use std::sync::Arc;

use super::{Context, Problem, all, intel_oa, nvidia_pm, nvml};
use crate::counter::{Catalogue, Offer};
use crate::gpu::Gpu;

/// The counters that this machine would have with another GPU, and what the user should know of them.
pub fn catalogue_of_chip(context: &Context, chip: &str) -> Result<(Catalogue, Option<Problem>), Problem> {
    let (gpu, notice) = match intel_oa::offer_of_chip(&context.folders, chip).transpose()? {
        Some((offer, notice)) => (vec![offer], notice),
        None => (vec![nvidia_pm::offer_of_chip(&context.folders, chip)?, Offer::cheap(nvml::counters())], None),
    };
    let others =
        all(&Context { gpu: None, ..context.clone() }).into_iter().filter_map(|mut source| source.offer().ok());
    Ok((Catalogue::new(gpu.into_iter().chain(others).map(Arc::new).collect()), notice))
}

/// A GPU of the same maker as a chip, for choosing presets.
pub fn gpu_of_chip(chip: &str) -> Gpu {
    let is_intel = intel_oa::chip_names().any(|name| name.eq_ignore_ascii_case(chip));
    Gpu { driver: if is_intel { intel_oa::DRIVERS[0] } else { nvml::DRIVER }.to_owned(), ..Gpu::default() }
}
