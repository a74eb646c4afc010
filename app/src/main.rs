//! Runs the command line, and says why it failed.

use std::process::ExitCode;

use clap::Parser;
use frameglass::cli;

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
