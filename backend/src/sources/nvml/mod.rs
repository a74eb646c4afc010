//! Sensors of NVIDIA's own driver, through NVML, which is part of the driver and needs no permission.
//!
//! Only calls that take microseconds are made. PCIe throughput, for one, blocks for 20 ms.

use std::sync::Arc;

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor, TemperatureThreshold};
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Counter, Formula, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::time::Span;

pub const DRIVER: &str = "nvidia";

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Sensors { address: context.nvidia_gpu()?.address, context: context.clone(), nvml: None }))
}

/// The GPUs that the driver knows. Without the driver there are none.
pub fn gpus() -> Vec<Gpu> {
    let Ok(nvml) = Nvml::init() else { return Vec::new() };
    let gpu = |index| -> Result<Gpu, NvmlError> {
        let device = nvml.device_by_index(index)?;
        let pci = device.pci_info()?;
        let address = format!("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
        Ok(Gpu { address, driver: DRIVER.to_owned(), name: device.name()?, folder: None })
    };
    (0..nvml.device_count().unwrap_or(0)).filter_map(|index| gpu(index).ok()).collect()
}

/// Each process on a GPU, with its video memory in bytes. `None` if the driver does not say.
pub fn processes(gpu: &Gpu) -> Option<Vec<(u32, Option<u64>)>> {
    let nvml = Nvml::init().ok()?;
    let device = nvml.device_by_pci_bus_id(gpu.address.as_str()).ok()?;
    let mut processes = [device.running_graphics_processes().ok()?, device.running_compute_processes().ok()?].concat();
    processes.sort_by_key(|process| process.pid);
    processes.dedup_by_key(|process| process.pid);
    let bytes = |memory| if let UsedGpuMemory::Used(bytes) = memory { Some(bytes) } else { None };
    Some(processes.into_iter().map(|process| (process.pid, bytes(process.used_gpu_memory))).collect())
}

/// Every sensor, without the limits of any one card.
pub fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("counters.ron"))
}

/// The value of a throttling counter, given the driver's mask of reasons for a lowered clock.
pub fn throttled_percent(id: &str, mask: u64) -> f64 {
    let reasons = match id {
        "nvml.power_limited" => ThrottleReasons::SW_POWER_CAP | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN,
        _ => ThrottleReasons::SW_THERMAL_SLOWDOWN | ThrottleReasons::HW_THERMAL_SLOWDOWN,
    };
    if mask & reasons.bits() == 0 { 0.0 } else { 100.0 }
}

fn read(device: &Device<'_>, id: &str) -> Result<f64, NvmlError> {
    Ok(match id {
        "nvml.gpu_busy" => device.utilization_rates()?.gpu.into(),
        "nvml.memory_busy" => device.utilization_rates()?.memory.into(),
        "nvml.gpu_clock" => device.clock_info(Clock::Graphics)?.into(),
        "nvml.memory_clock" => device.clock_info(Clock::Memory)?.into(),
        "nvml.power" => f64::from(device.power_usage()?) / 1000.0,
        "nvml.power_limit" => f64::from(device.enforced_power_limit()?) / 1000.0,
        "nvml.temp" => device.temperature(TemperatureSensor::Gpu)?.into(),
        "nvml.vram_used" => device.memory_info()?.used as f64,
        "nvml.fan" => device.fan_speed(0)?.into(),
        "nvml.power_limited" | "nvml.heat_limited" => throttled_percent(id, device.current_throttle_reasons()?.bits()),
        _ => return Err(NvmlError::NotSupported),
    })
}

fn fixed_limit(device: &Device<'_>, id: &str) -> Option<f64> {
    match id {
        "nvml.gpu_clock" => device.max_clock_info(Clock::Graphics).ok().map(f64::from),
        "nvml.memory_clock" => device.max_clock_info(Clock::Memory).ok().map(f64::from),
        "nvml.temp" => device.temperature_threshold(TemperatureThreshold::Slowdown).ok().map(f64::from),
        "nvml.vram_used" => device.memory_info().ok().map(|memory| memory.total as f64),
        _ => None,
    }
}

fn problem(error: NvmlError) -> Problem {
    match error {
        NvmlError::NotSupported
        | NvmlError::InvalidArg
        | NvmlError::FailedToLoadSymbol(_)
        | NvmlError::FunctionNotFound => Problem::new(Reason::Unsupported, "This card or driver does not report it"),
        NvmlError::NoPermission => Problem::new(
            Reason::NotPermitted,
            "NVIDIA's driver refuses this user; check the permissions of /dev/nvidia*",
        ),
        NvmlError::LibloadingError(_) => {
            Problem::new(Reason::NotInstalled, "libnvidia-ml.so.1 is missing; install the NVIDIA driver's utilities")
        }
        NvmlError::LibRmVersionMismatch => {
            Problem::failed("NVIDIA's driver was updated while running; restart the computer")
        }
        other => Problem::failed(format!("NVML failed: {other}")),
    }
}

struct Sensors {
    context: Context,
    address: String,
    nvml: Option<Arc<Nvml>>,
}

impl Sensors {
    fn library(&mut self) -> Result<Arc<Nvml>, Problem> {
        self.context.require_awake()?;
        let nvml = self.nvml.take().map_or_else(|| Nvml::init().map(Arc::new).map_err(problem), Ok)?;
        Ok(self.nvml.insert(nvml).clone())
    }
}

impl Source for Sensors {
    fn name(&self) -> &'static str {
        "NVIDIA sensors"
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 10.0, highest_hz: 50.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let nvml = self.library()?;
        let device = nvml.device_by_pci_bus_id(self.address.as_str()).map_err(problem)?;
        let mut counters = counters();
        for counter in &mut counters {
            let failure = read(&device, &counter.id).map_err(problem).err();
            counter.unavailable =
                failure.filter(|problem| problem.reason == Reason::Unsupported).map(|problem| problem.message);
            counter.max = counter.max.take().or(fixed_limit(&device, &counter.id).map(Formula::Number));
        }
        Ok(Offer::cheap(counters))
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let nvml = self.library()?;
        nvml.device_by_pci_bus_id(self.address.as_str()).map_err(problem)?;
        Ok(Box::new(SensorsReader {
            context: self.context.clone(),
            address: self.address.clone(),
            nvml,
            ids: request.counters.iter().map(|counter| counter.id.clone()).collect(),
            table: sink.open_table(Subject::Gpu(self.address.clone()), &request.counters),
            last_ns: now_ns,
        }))
    }
}

struct SensorsReader {
    context: Context,
    address: String,
    nvml: Arc<Nvml>,
    ids: Vec<String>,
    table: TableId,
    last_ns: i64,
}

impl Reader for SensorsReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.context.require_awake()?;
        let device = self.nvml.device_by_pci_bus_id(self.address.as_str()).map_err(problem)?;
        let span = Span::new(std::mem::replace(&mut self.last_ns, now_ns), now_ns);
        let value = |id: &String| {
            let value = read(&device, id).map_err(problem);
            sink.set_missing(self.table, Some(id), span.start_ns, value.as_ref().err());
            value.unwrap_or(f64::NAN)
        };
        let values: Vec<_> = self.ids.iter().map(value).collect();
        sink.push(self.table, span, values);
        Ok(())
    }
}
