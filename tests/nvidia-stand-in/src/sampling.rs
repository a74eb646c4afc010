//! CUPTI's device half. Parameters are read as words, by their place in the header, after `structSize` and `pPriv`.
//!
//! Sample N of a run has the value N for every `.sum`, so a test can tell that none was lost or repeated.

use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::Ordering;
use std::sync::{LazyLock, Mutex};
use std::time::SystemTime;

use crate::{cuda, has_fault, host, refuse, setting};

const INVALID_PARAMETER: u32 = 1;
const INVALID_OPERATION: u32 = 7;
const OUT_OF_MEMORY: u32 = 8;
const NOT_INITIALISED: u32 = 15;
const HARDWARE_BUSY: u32 = 26;
const NOT_SUPPORTED: u32 = 27;
const INSUFFICIENT_PRIVILEGES: u32 = 35;
const UNKNOWN: u32 = 999;

const SAMPLER: usize = 0x2000;
const SYSTEM_CLOCK_GHZ: f64 = 1.2;
const FIRST_SAMPLE_LEAD_NS: usize = 470_000_000;
/// An image is four words: its state, its capacity, the number of its first sample, and how many it holds.
const IMAGE_BYTES: usize = 32;
const CLEARED: usize = 1;
const DECODED: usize = 2;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Loaded,
    Initialised,
    Enabled,
    Configured,
    Started,
}

struct Gpu {
    stage: Stage,
    /// Where the client's config is, and what it held.
    config: (usize, Vec<u8>),
    interval_ns: usize,
    capacity: usize,
    started_at_ns: usize,
    decoded: usize,
}

static GPU: Mutex<Gpu> = Mutex::new(Gpu {
    stage: Stage::Loaded,
    config: (0, Vec::new()),
    interval_ns: 0,
    capacity: 0,
    started_at_ns: 0,
    decoded: 0,
});
static CHIP: LazyLock<CString> = LazyLock::new(|| CString::new(setting("CHIP").unwrap_or("GH100".into())).unwrap());

fn wall_ns() -> usize {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as usize
}

fn require(condition: bool, code: u32, why: &str) -> Result<(), u32> {
    if condition { Ok(()) } else { Err(refuse(code, why)) }
}

fn memory<'a, T>(address: usize, count: usize) -> &'a mut [T] {
    // SAFETY: see the crate's comment.
    unsafe { std::slice::from_raw_parts_mut(address as *mut T, count) }
}

fn image<'a>(address: usize, size: usize) -> Result<&'a mut [usize], u32> {
    require(size == IMAGE_BYTES, INVALID_PARAMETER, "an image does not have the size that was asked for")
        .map(|()| memory(address, 4))
}

fn access(device: usize) -> Result<(), u32> {
    require(
        device == cuda::DEVICE || setting("ANY_DEVICE").is_some(),
        INVALID_PARAMETER,
        "the device is not the one at the address",
    )?;
    [("denied", INSUFFICIENT_PRIVILEGES), ("busy", HARDWARE_BUSY)]
        .iter()
        .find(|(fault, _)| has_fault(fault))
        .map_or(Ok(()), |(_, code)| Err(*code))
}

/// Each function has its structure's size in the header, and the stages in which it may be called.
macro_rules! functions {
    ($($name:ident($size:literal, $stages:pat) |$gpu:ident, $words:ident| $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(parameters: *mut usize) -> u32 {
            let (words, $gpu) = (memory::<usize>(parameters as usize, usize::div_ceil($size, 8)), &mut *GPU.lock().unwrap());
            let mut run = || -> Result<(), u32> {
                require(words[..2] == [$size, 0], INVALID_PARAMETER, concat!(stringify!($name), " got a wrong structSize or pPriv"))?;
                let code = if $gpu.stage == Stage::Loaded { NOT_INITIALISED } else { INVALID_OPERATION };
                require(matches!($gpu.stage, $stages), code, concat!(stringify!($name), " was called out of order"))?;
                let $words = &mut words[2..];
                $body
                Ok(())
            };
            run().err().unwrap_or(0)
        }
    )*};
}

use Stage::*;

functions! {
    cuptiProfilerInitialize(16, _) |gpu, _words| {
        require(cuda::IS_INITIALISED.load(Ordering::SeqCst), UNKNOWN, "the profiler was started before cuInit")?;
        gpu.stage = if gpu.stage == Loaded { Initialised } else { gpu.stage };
    }
    cuptiDeviceGetChipName(32, Initialised | Enabled | Configured | Started) |gpu, words| {
        words[1] = CHIP.as_ptr() as usize;
    }
    cuptiPmSamplingGetCounterAvailability(40, Initialised | Enabled | Configured | Started) |gpu, words| {
        access(words[0])?;
        (gpu.stage == Initialised).then_some(()).ok_or(HARDWARE_BUSY)?;
        require(words[2] == 0 || words[1] == 100, INVALID_PARAMETER, "the availability image has the wrong size")?;
        words[1] = 100;
    }
    cuptiPmSamplingEnable(32, Initialised) |gpu, words| {
        access(words[0])?;
        (gpu.stage, gpu.capacity, words[1]) = (Enabled, 0, SAMPLER);
    }
    cuptiPmSamplingSetConfig(64, Enabled) |gpu, words| {
        let mut passes = [40, 0, words[1], words[2], 0];
        // SAFETY: these five words are `CUpti_Profiler_Host_GetNumOfPasses_Params`.
        unsafe { host::call("cuptiProfilerHostGetNumOfPasses", passes.as_mut_ptr().cast()) };
        require(passes[4] == 1, NOT_SUPPORTED, "the config needs more than one pass")?;
        let (is_timed, keeps_latest) = (words[5] as u32 == 1, words[5] >> 32 == 1);
        let is_turing = CHIP.to_bytes().starts_with(b"TU");
        require(!(is_turing && (is_timed || keeps_latest)), NOT_SUPPORTED, "Turing has no time trigger and no keep-latest mode")?;
        gpu.interval_ns = if is_timed { words[4] } else { (words[4] as f64 / SYSTEM_CLOCK_GHZ) as usize };
        (gpu.stage, gpu.config) = (Configured, (words[2], memory(words[2], words[1]).to_vec()));
    }
    cuptiPmSamplingGetCounterDataSize(56, Configured) |gpu, words| {
        (gpu.capacity, words[4]) = (words[3] as u32 as usize, IMAGE_BYTES);
    }
    cuptiPmSamplingCounterDataImageInitialize(40, Configured | Started) |gpu, words| {
        require(gpu.capacity > 0, INVALID_OPERATION, "an image was initialised before its size was asked for")?;
        image(words[2], words[1])?.copy_from_slice(&[CLEARED, gpu.capacity, 0, 0]);
    }
    cuptiPmSamplingStart(24, Configured) |gpu, words| {
        require(words[0] == SAMPLER, INVALID_PARAMETER, "the sampler is not ours")?;
        (gpu.stage, gpu.started_at_ns, gpu.decoded) = (Started, wall_ns(), 0);
    }
    cuptiPmSamplingDecodeData(45, Started) |gpu, words| {
        require(*memory::<u8>(gpu.config.0, gpu.config.1.len()) == *gpu.config.1, UNKNOWN, "the config was freed while sampling")?;
        let image = image(words[1], words[2])?;
        require(image[0] == CLEARED, INVALID_OPERATION, "an image was decoded into without being initialised")?;
        if has_fault("overflow") {
            return Err(OUT_OF_MEMORY);
        }
        let waiting = (wall_ns() - gpu.started_at_ns) / gpu.interval_ns - gpu.decoded;
        (image[0], image[2], image[3]) = (DECODED, gpu.decoded, waiting.min(image[1]));
        gpu.decoded += image[3];
        words[3] = if waiting > image[1] { 1 } else { 2 };
    }
    cuptiPmSamplingGetCounterDataInfo(56, Started) |gpu, words| {
        let image = image(words[0], words[1])?;
        // One more is always under way.
        (words[2], words[3], words[4]) = (image[1], image[1].min(image[3] + 1), image[3]);
    }
    cuptiPmSamplingCounterDataGetSampleInfo(64, Started) |gpu, words| {
        let number = completed_sample(words[1], words[2], words[3])?;
        let start_ns = gpu.started_at_ns + number * gpu.interval_ns;
        let lead_ns = if number == 0 { FIRST_SAMPLE_LEAD_NS } else { usize::from(number.is_multiple_of(100)) * 400 };
        (words[4], words[5]) = (start_ns - lead_ns, start_ns + gpu.interval_ns);
    }
    cuptiProfilerHostEvaluateToGpuValues(72, Started) |gpu, words| {
        let number = completed_sample(words[1], words[2], words[3])?;
        for (name, value) in memory::<*const c_char>(words[4], words[5]).iter().zip(memory(words[6], words[5])) {
            // SAFETY: see the crate's comment.
            *value = made_up_value(unsafe { CStr::from_ptr(*name) }.to_bytes(), number);
        }
    }
    cuptiPmSamplingStop(24, Started) |gpu, _words| {
        gpu.stage = Configured;
    }
    cuptiPmSamplingDisable(24, Enabled | Configured) |gpu, _words| {
        gpu.stage = Initialised;
    }
}

fn completed_sample(address: usize, size: usize, index: usize) -> Result<usize, u32> {
    let image = image(address, size)?;
    require(image[0] == DECODED && index < image[3], INVALID_PARAMETER, "a sample was read that is not complete")
        .map(|()| image[2] + index)
}

fn made_up_value(name: &[u8], sample: usize) -> f64 {
    match name.rsplit(|byte| *byte == b'.').next().unwrap_or_default() {
        b"sum" => sample as f64,
        b"peak_sustained_elapsed" => 4.0 * sample as f64,
        b"per_second" => 1.8e9,
        // As on hardware, a share sometimes reads just over its whole.
        _ => ((sample + name.len()) % 101) as f64 * 1.001,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuptiGetTimestamp(time_ns: &mut usize) -> u32 {
    *time_ns = wall_ns();
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuptiGetResultString(_code: u32, text: &mut *const c_char) -> u32 {
    *text = c"stand-in".as_ptr();
    0
}
