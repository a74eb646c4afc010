//! The `frameglass` program: a window, and a command line over the same backend.

use std::process::ExitCode;

use clap::Parser;
use frameglass_backend::format;
use frameglass_backend::launch::Probe;

mod cli;
mod desktop;

mod ui;

const PROBE: Probe = Probe {
    library: include_bytes!(concat!(env!("OUT_DIR"), "/probe.so")),
    library_32_bit: include_bytes!(concat!(env!("OUT_DIR"), "/probe-32.so")),
    build_id: env!("PROBE_BUILD_ID"),
};

fn main() -> ExitCode {
    cli::Arguments::parse().execute().unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough is not a failure.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        cli::tell(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
