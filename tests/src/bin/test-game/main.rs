//! A Vulkan game that logs its own presents and misbehaves on request.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use frameglass_wire::read_clock_ns;
use rustix::time::ClockId;

mod pace;
mod shader;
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
    /// Exits without destroying anything
    #[arg(long)]
    abandon: bool,
    /// Sleeps for --hitch-ms this often
    #[arg(long)]
    hitch_every: Option<u64>,
    #[arg(long, default_value_t = 50)]
    hitch_ms: u64,
    /// Spins through a hitch instead
    #[arg(long)]
    hitch_spins: bool,
    /// Limits the frame rate
    #[arg(long)]
    cap_fps: Option<u64>,
    /// The limiter spins instead of sleeping
    #[arg(long)]
    cap_spins: bool,
    /// Waits this often for another thread to compile a pipeline
    #[arg(long)]
    compile_every: Option<u64>,
    /// Pipelines to compile each time
    #[arg(long, default_value_t = 1)]
    compiles: u32,
    /// Each has all the windows
    #[arg(long, default_value_t = 1)]
    devices: u64,
    #[command(flatten)]
    style: vulkan::Style,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut log = arguments.log.map(std::fs::File::create).transpose()?;
    let open = |_| {
        let gpu = vulkan::Gpu::new(arguments.style.clone())?;
        Ok(((0..arguments.windows).map(|_| gpu.open_window()).collect::<Result<Vec<_>>>()?, gpu))
    };
    let mut devices = (0..arguments.devices).map(open).collect::<Result<Vec<_>>>()?;
    let mut limiter = arguments.cap_fps.map(|fps| pace::Limiter::new(fps, arguments.cap_spins));
    for frame in (0..arguments.frames).take_while(|_| arguments.until.as_ref().is_none_or(|path| !path.exists())) {
        limiter.iter_mut().for_each(pace::Limiter::wait);
        let spin_until_ns = read_clock_ns(ClockId::ThreadCPUTime) + (arguments.spin_ms * 1e6) as i64;
        while read_clock_ns(ClockId::ThreadCPUTime) < spin_until_ns {}
        std::thread::sleep(Duration::from_secs_f64(arguments.sleep_ms / 1000.0));
        let is_due = |period: Option<u64>| period.is_some_and(|period| (frame + 1) % period == 0);
        if is_due(arguments.hitch_every) {
            let hitch = Duration::from_millis(arguments.hitch_ms);
            if arguments.hitch_spins { pace::spin_until(Instant::now() + hitch) } else { std::thread::sleep(hitch) }
        }
        for (device, (windows, gpu)) in devices.iter_mut().enumerate() {
            if is_due(arguments.compile_every) {
                let first = frame as u32 * arguments.compiles + 1;
                gpu.compile_on_another_thread(first..first + arguments.compiles)?;
            }
            for (number, window) in (1..).zip(windows).filter(|(number, _)| frame % number == 0) {
                if is_due(arguments.recreate_every) {
                    gpu.recreate_swapchain(window)?;
                }
                let present_ns = gpu.draw_and_present(window, (frame % 64) as f32 / 64.0)?;
                if let Some(log) = log.as_mut().filter(|_| device == 0 && number == 1) {
                    log.write_all(format!("{present_ns}\n").as_bytes())?;
                }
            }
        }
    }
    if arguments.crash {
        rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)?;
    }
    if arguments.abandon {
        std::process::exit(0);
    }
    devices.into_iter().try_for_each(|(windows, gpu)| gpu.close(windows))
}
