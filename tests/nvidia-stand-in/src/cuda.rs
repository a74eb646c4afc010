//! The CUDA driver.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{ADDRESS, log_wake, refuse, setting};

/// Not zero, so that a client that assumes the first device is caught.
pub const DEVICE: usize = 1;

pub static IS_INITIALISED: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: &mut i32) -> u32 {
    *version = setting("CUDA").map_or(13_000, |version| version.parse().unwrap());
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: u32) -> u32 {
    log_wake("cuda");
    IS_INITIALISED.store(true, Ordering::SeqCst);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetByPCIBusId(device: &mut i32, address: *const c_char) -> u32 {
    // SAFETY: see the crate's comment.
    if !IS_INITIALISED.load(Ordering::SeqCst) || unsafe { CStr::from_ptr(address) }.to_str() != Ok(ADDRESS) {
        return refuse(101, "a device was looked up before cuInit, or by a wrong address");
    }
    *device = DEVICE as i32;
    0
}
