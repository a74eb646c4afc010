//! The sensors that a kernel driver puts in sysfs: hwmon and the PCIe link for any driver, and what AMD's and Intel's add.

use std::path::Path;

use super::gauge::{Gauge, SysFile, described};
use super::panel::{Panel, Survey};
use super::{Context, Problem, Source, amd};
use crate::counter::Counter;
use crate::gpu::Gpu;

mod hwmon;
mod intel;
#[cfg(test)]
mod tests;
pub(super) mod throttle;

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    let gpu = context.gpu.clone().filter(|gpu| gpu.folder.is_some() && gpu.can_render() && !gpu.has_nvidia_driver())?;
    Some(Panel::boxed("GPU sensors", context, gpu, survey))
}

fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("counters.ron"))
}

fn survey(context: &Context, gpu: &Gpu) -> Result<Survey, Problem> {
    let Some(folder) = &gpu.folder else { return Ok(Survey::default()) };
    let hwmon = hwmon::gauges(gpu, folder);
    let mut survey = if gpu.has_amd_driver() {
        amd::survey(context, gpu, folder, hwmon)?
    } else {
        let own = if gpu.has_intel_driver() { intel::gauges(gpu, folder) } else { Vec::new() };
        Survey { gauges: own.into_iter().chain(hwmon).collect(), ..Survey::default() }
    };
    let files = [("link.speed", "current_link_speed"), ("link.width", "current_link_width")];
    let link = |(id, file)| Gauge::of_file(described(&counters(), id), slot_side(gpu, folder)?.join(file), 1.0);
    survey.gauges.extend(files.into_iter().filter_map(link).map(Gauge::setting));
    Ok(survey)
}

/// The PCI device whose link is the one to the slot. Newer cards have a switch of their own between the slot and the
/// GPU, and the link behind it says nothing: Intel's always reads 2.5 GT/s on one lane.
fn slot_side<'a>(gpu: &Gpu, folder: &'a Path) -> Option<&'a Path> {
    let vendor = |folder: &Path| SysFile::new(folder.join("vendor")).text().ok().map(str::to_owned);
    let above: Vec<_> = folder.ancestors().map_while(|folder| Some((folder, vendor(folder)?))).collect();
    match &above[..] {
        _ if gpu.is_integrated() => None,
        [(_, own), (_, inner), (outer_folder, outer), _, ..] if own == inner && own == outer => Some(outer_folder),
        _ => (!gpu.has_intel_driver()).then_some(folder),
    }
}
