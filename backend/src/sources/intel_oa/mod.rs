//! Intel's observation architecture (OA): hundreds of counters, for the whole GPU, on i915 and xe.
//!
//! The GPU writes a report of its raw counters on a timer. A metric set says which signals those count and what can be
//! worked out from them. One set is active at a time, in the whole system.

use std::sync::Arc;
use std::time::SystemTime;

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::Offer;
use crate::event::Reason;
use crate::files::Folders;
use crate::gpu::Gpu;
use crate::monitor::Sink;
use device::{Device, Platform};
use kernel::Node;
use layout::Layout;
use set::Set;
use sets::Sets;

pub mod decoder;
pub mod definitions;
pub mod device;
mod equation;
pub mod install;
mod kernel;
pub mod layout;
pub mod recording;
pub mod records;
pub mod set;
pub mod sets;
mod stream;

pub const DRIVERS: [&str; 2] = ["i915", "xe"];
const INTEL: u16 = 0x8086;

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Counters {
        gpu: context.gpu.clone().filter(Gpu::has_intel_driver)?,
        context: context.clone(),
        offered: None,
    }))
}

pub fn chip_names<'a>() -> impl Iterator<Item = &'a str> {
    Platform::all().iter().map(|platform| platform.name.as_str())
}

/// The counters of a chip that this machine need not have. `None` if it is not one of Intel's.
pub fn offer_of_chip(folders: &Folders, name: &str) -> Option<Result<(Offer, Option<Problem>), Problem>> {
    let device =
        Device::fully_enabled(Platform::all().iter().find(|platform| platform.name.eq_ignore_ascii_case(name))?);
    let notice = definitions::installed(folders, device.platform).is_none().then(core_notice);
    Some(sets_of(folders, &device).map(|sets| (sets.offer(), notice)))
}

fn not_installed(message: &str) -> Problem {
    Problem::new(Reason::NotInstalled, message)
        .with_fix(install::PART.as_fix("This downloads Mesa's source (78 MB) and keeps Intel's definitions from it"))
}

fn core_notice() -> Problem {
    not_installed("Only the core counters are available; hundreds more come with Intel's metric definitions")
}

fn sets_of(folders: &Folders, device: &Device) -> Result<Arc<Sets>, Problem> {
    let mut sets = match definitions::installed(folders, device.platform) {
        Some(path) => definitions::load(&path, device, |_| true).map_err(|error| {
            Problem::failed(error.to_string()).with_fix(install::PART.as_fix("This installs the definitions afresh"))
        })?,
        None => vec![
            Set::core(device)
                .ok_or_else(|| not_installed("This GPU has no counters without Intel's metric definitions"))?,
        ],
    };
    // The media engines have an OA unit of their own, which is not opened.
    sets.retain(|set| set.layout != Layout::Media);
    Ok(Arc::new(Sets::new(sets)))
}

struct Offered {
    device: Device,
    sets: Arc<Sets>,
    /// When the definitions were installed. The core set has no such time.
    installed_at: Option<SystemTime>,
}

struct Counters {
    context: Context,
    gpu: Gpu,
    offered: Option<Offered>,
}

impl Counters {
    fn installed_at(&self, device: &Device) -> Option<SystemTime> {
        definitions::installed(&self.context.folders, device.platform)?.metadata().ok()?.modified().ok()
    }

    /// The node is held only while it is needed.
    fn node(&self) -> Result<Node, Problem> {
        self.context.require_awake()?;
        Node::open(&self.context.root, &self.gpu)
    }
}

impl Source for Counters {
    fn name(&self) -> &'static str {
        "Intel counters"
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 1000.0, highest_hz: 10_000.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        self.offered = None;
        let device = self.node()?.device()?;
        let (installed_at, sets) = (self.installed_at(&device), sets_of(&self.context.folders, &device)?);
        Ok(self.offered.insert(Offered { device, sets, installed_at }).sets.offer())
    }

    fn is_offer_stale(&self) -> bool {
        self.offered.as_ref().is_some_and(|offered| offered.installed_at != self.installed_at(&offered.device))
    }

    fn notice(&self) -> Option<Problem> {
        self.offered.as_ref().is_some_and(|offered| offered.installed_at.is_none()).then(core_notice)
    }

    fn open(&mut self, request: &Request, _: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let Offered { device, sets, .. } = self.offered.as_ref().expect("a source is opened only after its offer");
        Ok(self.context.while_in_use(stream::Stream::open(
            self.node()?,
            device,
            sets,
            request,
            &self.gpu.address,
            sink,
        )?))
    }
}
