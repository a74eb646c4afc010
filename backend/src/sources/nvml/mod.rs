//! Sensors of NVIDIA's own driver, through NVML, which is part of the driver and needs no permission.
//!
//! Only calls that take microseconds are made. PCIe throughput, for one, blocks for 20 ms.

use std::rc::Rc;

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor, TemperatureThreshold};
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

pub(super) use users::Users;

use super::gauge::{Gauge, Missing};
use super::panel::{Panel, Survey};
use super::{Context, Problem, Source};
use crate::counter::{Counter, Formula};
use crate::event::Reason;
use crate::gpu::Gpu;

mod users;

pub const DRIVER: &str = "nvidia";

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Panel::boxed("NVIDIA sensors", context, context.nvidia_gpu()?, survey))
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

/// Every sensor, without the limits of any one card.
pub fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("counters.ron"))
}

/// The value of a throttling counter, given the driver's mask of reasons for a lowered clock.
pub fn throttled_percent(id: &str, mask: u64) -> f64 {
    let power = ThrottleReasons::SW_POWER_CAP | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN;
    let heat = ThrottleReasons::SW_THERMAL_SLOWDOWN | ThrottleReasons::HW_THERMAL_SLOWDOWN;
    let reasons = match id {
        "nvml.power_limited" => power,
        "nvml.heat_limited" => heat,
        _ => power | heat | ThrottleReasons::HW_SLOWDOWN,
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
        "nvml.power_limited" | "nvml.heat_limited" | "nvml.throttled" => {
            throttled_percent(id, device.current_throttle_reasons()?.bits())
        }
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
        | NvmlError::FunctionNotFound => Missing::NOT_PROVIDED.into(),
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

/// The library is shut down with the last gauge, since an open one keeps the GPU awake.
fn survey(_: &Context, gpu: &Gpu) -> Result<Survey, Problem> {
    let nvml = Rc::new(Nvml::init().map_err(problem)?);
    let device = nvml.device_by_pci_bus_id(gpu.address.as_str()).map_err(problem)?;
    let gauge = |counter: Counter| {
        let max = counter.max.clone().or(fixed_limit(&device, &counter.id).map(Formula::Number));
        let (nvml, address, id) = (nvml.clone(), gpu.address.clone(), counter.id.clone());
        Gauge::single(Counter { max, ..counter }, move |_| {
            let value = nvml.device_by_pci_bus_id(address.as_str()).and_then(|device| read(&device, &id));
            value.map_err(|error| match problem(error).reason {
                Reason::Unsupported => Missing::NOT_PROVIDED,
                reason => Missing(reason, "NVML failed to read it"),
            })
        })
    };
    let always = counters().into_iter().map(|counter| counter.id).collect();
    Ok(Survey { gauges: counters().into_iter().map(gauge).collect(), always, notice: None })
}
