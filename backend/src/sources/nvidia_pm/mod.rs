//! NVIDIA's multiprocessor counters on the vendor's driver, through CUPTI's PM sampling.
//!
//! The GPU samples itself into a buffer, for all processes and for graphics as well as compute, and a few times a
//! second this source decodes what has gathered.

use std::time::Duration;

pub use metrics::featured;
pub use timeline::Timeline;

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Offer, search};
use crate::event::{Reason, Subject, TableId};
use crate::files::Folders;
use crate::monitor::Sink;
use cupti::{Chip, Driver, Sampling};

mod cupti;
pub mod install;
mod metrics;
mod timeline;

/// A decode costs 1.2 ms before the first sample, so polls are as rare as a live plot allows.
const LONGEST_POLL: Duration = Duration::from_millis(250);
/// Each sample takes 33 kB of the image that it is decoded into.
const MOST_SAMPLES_IN_POLL: u32 = 500;

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Counters { address: context.nvidia_gpu()?.address, context: context.clone(), device: None }))
}

/// The counters of a chip that this machine need not have.
pub fn offer_of_chip(folders: &Folders, name: &str) -> Result<Offer, Problem> {
    let cupti = install::load(&folders.data, None, |_| true)?;
    let chips = cupti.supported_chips()?;
    let Some(name) = chips.iter().find(|chip| chip.eq_ignore_ascii_case(name)) else {
        let nearest = search::nearest(name, chips.iter().map(String::as_str).chain(super::intel_oa::chip_names()));
        return Err(Problem::new(
            Reason::Unsupported,
            format!("there is no chip \"{}\"{}", name.escape_debug(), search::suggestion(&nearest)),
        ));
    };
    metrics::offer(Chip::new(cupti, name, None)?)
}

struct Counters {
    context: Context,
    address: String,
    /// CUDA's number for the GPU, and its chip.
    device: Option<(usize, Chip)>,
}

impl Source for Counters {
    fn name(&self) -> &'static str {
        "NVIDIA counters"
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 1000.0, highest_hz: 10_000.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        self.context.require_awake()?;
        let driver = Driver::load()?;
        let cupti = match &self.context.root_only_data {
            Some(data) => install::load_as_root(data, driver.cuda_major()?)?,
            None => install::load(&self.context.folders.data, Some(driver.cuda_major()?), |_| true)?,
        };
        let device = driver.start(&self.address)?;
        let name = cupti.start(device)?;
        // The catalogue is still worth having when the GPU is denied or busy, which opening it will then report.
        let chip = Chip::new(cupti, &name, cupti.availability(device).ok())?;
        self.device = Some((device, chip.clone()));
        metrics::offer(chip)
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        self.context.require_awake()?;
        let (device, chip) = self.device.as_ref().expect("a source is opened only after its offer");
        let names: Vec<_> = request.counters.iter().map(|counter| metrics::native_name(&counter.id)).collect();
        let poll_period = (request.period * MOST_SAMPLES_IN_POLL).min(LONGEST_POLL).max(request.period);
        // A tenth to spare: the image is cleared at every poll, at a cost that follows its size.
        let image_samples = (poll_period.div_duration_f64(request.period) * 1.1) as u32 + 16;
        let sampling = Sampling::start(chip, *device, &names, request.period, image_samples)?;
        let table = sink.open_table(Subject::GpuWork(self.address.clone()), &request.counters);
        Ok(self.context.while_in_use(CountersReader { sampling, table, poll_period, timeline: Timeline::new(now_ns) }))
    }
}

struct CountersReader {
    sampling: Sampling,
    table: TableId,
    poll_period: Duration,
    timeline: Timeline,
}

impl Reader for CountersReader {
    fn poll(&mut self, _: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.timeline.set_wall_lead(timeline::wall_lead_ns());
        self.sampling.drain(|wall, values| self.timeline.push(sink, self.table, wall, values))
    }

    fn poll_period(&self, _: Duration) -> Duration {
        self.poll_period
    }
}
