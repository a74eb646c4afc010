//! NVIDIA's CUPTI and the few CUDA driver calls that it needs, loaded at run time (headers of 12.9 and 13.0).
//!
//! Libraries are never unloaded and the profiler is never shut down: they keep threads and exit handlers, and a second
//! `cuptiProfilerDeInitialize` crashes. That is also what makes their function pointers and strings live for ever.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;

use libloading::Library;

pub use host::{BaseMetric, Chip, MetricType};
pub use sampling::Sampling;

use crate::event::Reason;
use crate::sources::{Fix, Problem};
use calls::{Call, Functions};

mod calls;
mod host;
mod sampling;

/// CUPTI loads these by their bare names, so they must be in the process before it looks.
pub const COMPANIONS: [&str; 2] = ["libnvperf_host.so", "libnvperf_target.so"];

const OUT_OF_MEMORY: u32 = 8;
const HARDWARE_BUSY: u32 = 26;
const NOT_SUPPORTED: u32 = 27;
const VIRTUAL_DEVICE: u32 = 33;
const INSUFFICIENT_PRIVILEGES: u32 = 35;
const VIRTUAL_DEVICE_PRIVILEGES: u32 = 40;
/// Confidential computing, mining cards, MIG, SLI and WSL.
const UNSUPPORTED_DEVICES: std::ops::RangeInclusive<u32> = 41..=45;
const INVALID_CHIP_NAME: u32 = 46;

#[derive(Debug)]
pub struct CallError {
    function: &'static str,
    code: u32,
}

impl From<CallError> for Problem {
    fn from(CallError { function, code }: CallError) -> Self {
        match code {
            INSUFFICIENT_PRIVILEGES | VIRTUAL_DEVICE_PRIVILEGES => {
                Self::new(Reason::NotPermitted, "NVIDIA's driver allows only administrators to read hardware counters").with_fix(Fix::by_hand(
                    "Run this, rebuild the initramfs if it holds the driver, and restart. Every local user can then see how busy the GPU is, in detail",
                    "echo options nvidia NVreg_RestrictProfilingToAdminUsers=0 | sudo tee /etc/modprobe.d/frameglass.conf"),
                )
            }
            HARDWARE_BUSY => Self::new(Reason::Busy, "Another program, perhaps another Frameglass, is reading the GPU's counters"),
            _ if matches!(code, NOT_SUPPORTED | VIRTUAL_DEVICE | INVALID_CHIP_NAME) || UNSUPPORTED_DEVICES.contains(&code) => {
                let message = format!("NVIDIA's library cannot sample this GPU; it needs a GeForce 16 or 20 series or newer ({function} gave {code})");
                Self::new(Reason::Unsupported, message)
            }
            _ => Self::failed(format!("{function} failed with CUPTI error {code}")),
        }
    }
}

fn load_for_ever(path: &Path) -> Result<&'static Library, libloading::Error> {
    // SAFETY: these are NVIDIA's libraries, whose initialisers are meant to run in any process.
    Ok(Box::leak(Box::new(unsafe { Library::new(path) }?)))
}

/// # Safety
/// `text` is null or a C string that the library returned.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `list` holds `count` C strings that the library returned.
unsafe fn owned_list(list: *const *const c_char, count: usize) -> Vec<String> {
    // SAFETY: as the caller promises.
    (0..count).map(|index| unsafe { owned(*list.add(index)) }).collect()
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// `libcuda.so.1`, which is part of the driver.
pub struct Driver(&'static Library);

impl Driver {
    pub fn load() -> Result<Self, Problem> {
        let missing =
            |_| Problem::new(Reason::NotInstalled, "libcuda.so.1 is missing; install the CUDA part of NVIDIA's driver");
        load_for_ever(Path::new("libcuda.so.1")).map(Self).map_err(missing)
    }

    /// # Safety
    /// `F` is the function's type in `cuda.h`.
    unsafe fn call<F: Copy>(&self, name: &str, call: impl FnOnce(F) -> c_int) -> Result<(), Problem> {
        // SAFETY: as the caller promises.
        let function =
            unsafe { self.0.get::<F>(name.as_bytes()) }.map_err(|error| Problem::failed(error.to_string()))?;
        match call(*function) {
            0 => Ok(()),
            code => Err(Problem::failed(format!("{name} failed with CUDA error {code}"))),
        }
    }

    /// The newest CUDA generation that the driver supports. Asking does not wake the GPU.
    pub fn cuda_major(&self) -> Result<u32, Problem> {
        let mut version = 0;
        // SAFETY: the type is that of `cuda.h`.
        unsafe { self.call("cuDriverGetVersion", |get: extern "C" fn(&mut c_int) -> c_int| get(&mut version)) }?;
        Ok(version as u32 / 1000)
    }

    /// Returns CUDA's number for the GPU at a PCI address. No context is made, so no video memory is taken.
    pub fn start(&self, address: &str) -> Result<usize, Problem> {
        let (mut device, address) = (0, c_string(address));
        // SAFETY: the types are those of `cuda.h`, and the address outlives the call.
        unsafe {
            self.call("cuInit", |init: extern "C" fn(u32) -> c_int| init(0))?;
            self.call("cuDeviceGetByPCIBusId", |get: extern "C" fn(&mut c_int, *const c_char) -> c_int| {
                get(&mut device, address.as_ptr())
            })?;
        }
        Ok(device as usize)
    }
}

#[derive(Clone, Copy)]
pub struct Cupti(&'static Functions);

impl Cupti {
    /// An empty `folder` leaves the search to the system's loader.
    pub fn load(folder: &Path, file_name: &str) -> Result<Self, libloading::Error> {
        COMPANIONS.iter().try_for_each(|name| load_for_ever(&folder.join(name)).map(drop))?;
        Ok(Self(Box::leak(Box::new(Functions::find(load_for_ever(&folder.join(file_name))?)?))))
    }

    /// Returns the parameters with their outputs filled in.
    ///
    /// # Safety
    /// The pointers in `parameters` are valid for what the header says that the function does with them.
    unsafe fn call<C: Call>(self, mut parameters: C) -> Result<C, CallError> {
        // SAFETY: as the caller promises. `Call` pairs each function with its own structure, which states its size.
        match unsafe { C::function(self.0)(&mut parameters) } {
            0 => Ok(parameters),
            code => Err(CallError { function: C::NAME, code }),
        }
    }

    /// Needs neither a GPU nor a driver.
    pub fn supported_chips(self) -> Result<Vec<String>, CallError> {
        // SAFETY: there are only outputs, which are a list of strings.
        unsafe { self.call(calls::GetSupportedChips::new()).map(|chips| owned_list(chips.names, chips.count)) }
    }

    /// Starts the profiler, after `Driver::start`, and returns the name of the GPU's chip.
    pub fn start(self, device: usize) -> Result<String, CallError> {
        // SAFETY: there are no input pointers, and the output is a string.
        unsafe {
            self.call(calls::ProfilerInitialize::new())?;
            self.call(calls::GetChipName { device, ..calls::GetChipName::new() }).map(|chip| owned(chip.name))
        }
    }

    /// Which counters this very GPU has. It fails while the GPU is being sampled, or without permission.
    pub fn availability(self, device: usize) -> Result<Vec<u8>, CallError> {
        let request = calls::GetCounterAvailability { device, ..calls::GetCounterAvailability::new() };
        // SAFETY: a null image asks for the size, and the second call gets a buffer of that size.
        unsafe {
            let sized = self.call(request)?;
            let mut image = vec![0; sized.size];
            self.call(calls::GetCounterAvailability { image: image.as_mut_ptr(), ..sized })?;
            Ok(image)
        }
    }
}
