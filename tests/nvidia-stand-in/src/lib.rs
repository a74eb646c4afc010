//! Stands in for `libcuda.so.1`, `libnvidia-ml.so.1` and the device half of `libcupti`, where there is no GPU.
//!
//! It is written from NVIDIA's headers and from behaviour measured on an H100, and it is strict: a call out of order
//! or a structure of the wrong size fails as it does there, and says "stand-in refused" on standard error. CUPTI's
//! host half, which knows the metrics and what fits, is forwarded to the real library. All values are made up.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STAND_IN_REAL_CUPTI` | the path of the real library |
//! | `STAND_IN_CHIP` | the chip's name, GH100 by default |
//! | `STAND_IN_CUDA` | the driver's CUDA version, 13000 by default |
//! | `STAND_IN_FAULT` | a file that may say `denied`, `busy`, `overflow`, `sensor` or `idle`, and is read at every use |
//! | `STAND_IN_ANY_DEVICE` | accepts any device number, for a client that assumes the first |
//! | `STAND_IN_LOG` | a file that gets a line for each start of NVML or CUDA, and for each end of NVML |
//!
//! Callers pass pointers that are valid by the headers. That is the safety argument for every block.
#![allow(unsafe_code)]

use std::io::Write;

mod cuda;
mod host;
mod nvml;
mod sampling;

const ADDRESS: &str = "0000:01:00.0";

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("STAND_IN_{name}")).ok()
}

fn has_fault(fault: &str) -> bool {
    setting("FAULT").and_then(|path| std::fs::read_to_string(path).ok()).is_some_and(|text| text.trim() == fault)
}

fn log_wake(library: &str) {
    if let Some(path) = setting("LOG") {
        writeln!(std::fs::File::options().create(true).append(true).open(path).unwrap(), "{library}").unwrap();
    }
}

fn refuse(code: u32, why: &str) -> u32 {
    eprintln!("stand-in refused: {why}");
    code
}
