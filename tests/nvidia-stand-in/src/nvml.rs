//! NVML, for one fanless card under a steady load.

use std::ffi::{CStr, c_char};

use crate::{ADDRESS, has_fault, log_wake};

const NOT_SUPPORTED: u32 = 3;
const NOT_FOUND: u32 = 6;
const INSUFFICIENT_SIZE: u32 = 7;
const UNKNOWN: u32 = 999;
const HANDLE: usize = 0x1000;

/// Functions that take a device and perhaps a selector, and write one value.
macro_rules! readings {
    ($($name:ident($($selector:ident)?) -> $type:ty = $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(_device: usize, $($selector: u32,)? output: &mut $type) -> u32 {
            let value: Result<$type, u32> = $value;
            value.map(|value| *output = value).err().unwrap_or(0)
        }
    )*};
}

#[repr(C)]
struct PciInfo {
    legacy_address: [u8; 16],
    domain_bus_device_ids: [u32; 5],
    address: [u8; 32],
}

#[repr(C)]
struct Process {
    pid: u32,
    memory_bytes: u64,
    instances: [u32; 2],
}

#[repr(C)]
struct ProcessSample {
    pid: u32,
    time_us: u64,
    sm_memory_encoder_decoder: [u32; 4],
}

readings! {
    nvmlDeviceGetUtilizationRates() -> [u32; 2] = Ok(if has_fault("idle") { [0, 0] } else { [63, 21] });
    nvmlDeviceGetClockInfo(clock) -> u32 = Ok(if clock == 2 { 2619 } else { 1755 });
    nvmlDeviceGetMaxClockInfo(clock) -> u32 = Ok(if clock == 2 { 2619 } else { 1980 });
    nvmlDeviceGetPowerUsage() -> u32 = Ok(175_000);
    nvmlDeviceGetEnforcedPowerLimit() -> u32 = Ok(700_000);
    nvmlDeviceGetTemperature(_sensor) -> u32 = if has_fault("sensor") { Err(UNKNOWN) } else { Ok(54) };
    nvmlDeviceGetTemperatureThreshold(_threshold) -> u32 = Ok(89);
    nvmlDeviceGetFanSpeed_v2(_fan) -> u32 = Err(NOT_SUPPORTED);
    nvmlDeviceGetCurrentClocksThrottleReasons() -> u64 = Ok(0x4);
    // Version, total, reserved, free, used.
    nvmlDeviceGetMemoryInfo_v2() -> [u64; 5] = Ok([0, 8 << 30, 0, 6 << 30, 2 << 30]);
    nvmlDeviceGetPciInfo_v3() -> PciInfo = Ok(PciInfo { legacy_address: [0; 16], domain_bus_device_ids: [0, 1, 0, 0, 0], address: [0; 32] });
}

#[unsafe(no_mangle)]
extern "C" fn nvmlInit_v2() -> u32 {
    log_wake("nvml");
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlShutdown() -> u32 {
    log_wake("nvml shut down");
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetCount_v2(count: &mut u32) -> u32 {
    *count = 1;
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetHandleByIndex_v2(_index: u32, device: &mut usize) -> u32 {
    *device = HANDLE;
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetHandleByPciBusId_v2(address: *const c_char, device: &mut usize) -> u32 {
    *device = HANDLE;
    // SAFETY: see the crate's comment.
    if unsafe { CStr::from_ptr(address) }.to_str() == Ok(ADDRESS) { 0 } else { NOT_FOUND }
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetName(_device: usize, name: &mut [u8; 14], _length: u32) -> u32 {
    *name = *b"Simulated GPU\0";
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetGraphicsRunningProcesses_v3(
    _device: usize,
    count: &mut u32,
    first: Option<&mut Process>,
) -> u32 {
    let has_room = std::mem::replace(count, 1) > 0;
    let written = first
        .filter(|_| has_room)
        .map(|first| *first = Process { pid: std::process::id(), memory_bytes: 1 << 30, instances: [u32::MAX; 2] });
    if written.is_some() { 0 } else { INSUFFICIENT_SIZE }
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetProcessUtilization(
    _device: usize,
    first: Option<&mut ProcessSample>,
    count: &mut u32,
    seen_us: u64,
) -> u32 {
    if has_fault("idle") {
        return NOT_FOUND;
    }
    *count = 1;
    let sample =
        ProcessSample { pid: std::process::id(), time_us: seen_us + 1, sm_memory_encoder_decoder: [58, 20, 9, 0] };
    first.map_or(INSUFFICIENT_SIZE, |first| {
        *first = sample;
        0
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetComputeRunningProcesses_v3(
    device: usize,
    count: &mut u32,
    first: Option<&mut Process>,
) -> u32 {
    nvmlDeviceGetGraphicsRunningProcesses_v3(device, count, first)
}
