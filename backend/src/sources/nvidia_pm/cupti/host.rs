//! The half of CUPTI that knows each chip's metrics and how they share its counters. It needs no GPU.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use parking_lot::Mutex;

use super::calls::{self, Object};
use super::{CallError, Cupti, c_string, owned, owned_list};

const PM_SAMPLING: u32 = 1;

/// The header promises nothing about threads, and the browser asks what fits while a sampler is setting up.
static SETTING_UP: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy)]
pub enum MetricType {
    Counter,
    Ratio,
    Throughput,
}

#[derive(Clone)]
pub struct BaseMetric {
    pub name: String,
    pub metric_type: MetricType,
    pub description: String,
    pub block: String,
    pub unit: String,
}

#[derive(Clone)]
pub struct Chip {
    pub(super) cupti: Cupti,
    pub(super) name: String,
    availability: Option<Arc<[u8]>>,
}

impl Chip {
    pub fn new(cupti: Cupti, name: &str, availability: Option<Vec<u8>>) -> Result<Self, CallError> {
        // This is also what loads the host library: without it, and with no profiler started, all else fails.
        cupti.supported_chips()?;
        Ok(Self { cupti, name: name.to_owned(), availability: availability.map(Arc::from) })
    }

    pub(super) fn with_availability(&self, availability: Vec<u8>) -> Self {
        Self { availability: Some(availability.into()), ..self.clone() }
    }

    pub fn base_metrics(&self) -> Result<Vec<BaseMetric>, CallError> {
        let (host, cupti) = (Host::new(self)?, self.cupti);
        let _alone = SETTING_UP.lock();
        let mut bases = Vec::new();
        for metric_type in [MetricType::Counter, MetricType::Ratio, MetricType::Throughput] {
            // SAFETY: the host object is alive, each name outlives its call, and the outputs are copied at once.
            unsafe {
                let list = cupti.call(calls::GetBaseMetrics {
                    host: host.object,
                    metric_type: metric_type as u32,
                    ..calls::GetBaseMetrics::new()
                })?;
                for name in owned_list(list.names, list.count) {
                    let c_name = c_string(&name);
                    let request = calls::GetMetricProperties {
                        host: host.object,
                        name: c_name.as_ptr(),
                        ..calls::GetMetricProperties::new()
                    };
                    // A metric that the library lists but cannot describe keeps its name.
                    let found = cupti.call(request).unwrap_or(request);
                    bases.push(BaseMetric {
                        name,
                        metric_type,
                        description: owned(found.description),
                        block: owned(found.block),
                        unit: owned(found.unit),
                    });
                }
            }
        }
        Ok(bases)
    }

    /// Metrics that the library cannot schedule at all do not fit either.
    pub fn fits_one_pass(&self, names: &[&str]) -> bool {
        let passes = |configured: Configured| {
            let request = calls::GetPasses {
                size: configured.config.len(),
                config: configured.config.as_ptr(),
                ..calls::GetPasses::new()
            };
            // SAFETY: the config outlives the call.
            unsafe { self.cupti.call(request) }
        };
        Configured::new(self, names).and_then(passes).is_ok_and(|counted| counted.passes <= 1)
    }
}

pub(super) struct Host {
    pub object: Object,
    /// The library may keep pointers to these.
    chip: (Chip, CString),
}

impl Host {
    fn new(chip: &Chip) -> Result<Self, CallError> {
        let (chip, name) = (chip.clone(), c_string(&chip.name));
        let availability = chip.availability.as_ref().map_or(std::ptr::null(), |image| image.as_ptr());
        let request = calls::HostInitialize {
            profiler_type: PM_SAMPLING,
            chip: name.as_ptr(),
            availability,
            ..calls::HostInitialize::new()
        };
        let _alone = SETTING_UP.lock();
        // SAFETY: the name and the image live as long as the object.
        let object = unsafe { chip.cupti.call(request) }?.host;
        Ok(Self { object, chip: (chip, name) })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _alone = SETTING_UP.lock();
        // SAFETY: the object is alive, and is not used again.
        let _ = unsafe {
            self.chip.0.cupti.call(calls::HostDeinitialize { host: self.object, ..calls::HostDeinitialize::new() })
        };
    }
}

/// A host object with metrics added, and the hardware configuration that counts them.
pub(super) struct Configured {
    pub host: Host,
    pub config: Vec<u8>,
    pub names: Vec<*const c_char>,
    _name_storage: Vec<CString>,
}

impl Configured {
    pub fn new(chip: &Chip, names: &[&str]) -> Result<Self, CallError> {
        let storage: Vec<_> = names.iter().map(|name| c_string(name)).collect();
        let names: Vec<_> = storage.iter().map(|name| name.as_ptr()).collect();
        let (host, cupti) = (Host::new(chip)?, chip.cupti);
        let _alone = SETTING_UP.lock();
        // SAFETY: the names live as long as the host object, and the config has the size that the library asked for.
        let config = unsafe {
            cupti.call(calls::AddMetrics {
                host: host.object,
                names: names.as_ptr(),
                count: names.len(),
                ..calls::AddMetrics::new()
            })?;
            let size = cupti.call(calls::GetConfigSize { host: host.object, ..calls::GetConfigSize::new() })?.size;
            let mut config = vec![0; size];
            cupti.call(calls::GetConfig {
                host: host.object,
                size,
                config: config.as_mut_ptr(),
                ..calls::GetConfig::new()
            })?;
            config
        };
        Ok(Self { host, config, names, _name_storage: storage })
    }
}
