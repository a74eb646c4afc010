//! A Vulkan game that logs its own presents and misbehaves on request.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use frameglass_wire::read_clock_ns;
use rustix::time::ClockId;

mod vulkan;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 100)]
    frames: u64,
    /// Ends the game early, once this file exists
    #[arg(long)]
    until: Option<PathBuf>,
    /// CPU time to burn in each frame
    #[arg(long, default_value_t = 0.0)]
    spin_ms: f64,
    /// Time to sleep in each frame
    #[arg(long, default_value_t = 0.0)]
    sleep_ms: f64,
    /// Gets the monotonic time of each present of the first window, in nanoseconds, one a line
    #[arg(long)]
    log: Option<PathBuf>,
    /// Window N presents in every Nth frame
    #[arg(long, default_value_t = 1)]
    windows: u64,
    /// Makes new swapchains this often
    #[arg(long)]
    recreate_every: Option<u64>,
    /// Ends with SIGKILL instead of an exit
    #[arg(long)]
    crash: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut log = arguments.log.map(std::fs::File::create).transpose()?;
    let gpu = vulkan::Gpu::new()?;
    let mut windows = (0..arguments.windows).map(|_| gpu.open_window()).collect::<Result<Vec<_>>>()?;
    for frame in (0..arguments.frames).take_while(|_| arguments.until.as_ref().is_none_or(|path| !path.exists())) {
        let spin_until_ns = read_clock_ns(ClockId::ThreadCPUTime) + (arguments.spin_ms * 1e6) as i64;
        while read_clock_ns(ClockId::ThreadCPUTime) < spin_until_ns {}
        std::thread::sleep(Duration::from_secs_f64(arguments.sleep_ms / 1000.0));
        for (number, window) in (1..).zip(&mut windows).filter(|(number, _)| frame % number == 0) {
            if arguments.recreate_every.is_some_and(|period| (frame + 1) % period == 0) {
                gpu.recreate_swapchain(window)?;
            }
            let present_ns = gpu.draw_and_present(window, (frame % 64) as f32 / 64.0)?;
            if let Some(log) = log.as_mut().filter(|_| number == 1) {
                log.write_all(format!("{present_ns}\n").as_bytes())?;
            }
        }
    }
    if arguments.crash {
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)?;
    }
    gpu.close(windows)
}
