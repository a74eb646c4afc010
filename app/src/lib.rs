//! The `frameglass` program: a window, and a command line over the same backend. It is a library only so that tests
//! and benchmarks can drive the window without a display.

use frameglass_backend::format;
use frameglass_backend::launch::Probe;

pub mod cli;
mod desktop;
mod heap;
pub mod ui;

const PROBE: Probe = Probe {
    library: include_bytes!(concat!(env!("OUT_DIR"), "/probe.so")),
    library_32_bit: include_bytes!(concat!(env!("OUT_DIR"), "/probe-32.so")),
    build_id: env!("PROBE_BUILD_ID"),
};
