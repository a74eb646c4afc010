//! Measures Frameglass beside its peers, in one run. Build the workspace with `--release` first.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use frameglass_tests::median;
use frameglass_tests::player::Player;

mod igt;
mod intel;
mod logs;
mod made_up;
mod nvidia;
mod probe;
mod scaling;
mod sensors;
mod session;
mod soak;
mod window;

#[derive(clap::Args)]
struct Mesa {
    /// A folder with Mesa's oa-*.xml files, plain or compressed
    metrics: PathBuf,
}

#[derive(Parser)]
enum Benchmark {
    /// Every one that needs no GPU
    All(Mesa),
    /// What the probe costs a game, beside MangoHud
    Probe,
    /// The window: drawing beside plain egui_plot, searching, and its cost beside a game
    Window,
    /// Sensors and processes beside a plain loop, and opening PC samples
    Sensors(sensors::Arguments),
    /// Sessions of a minute, an hour and ten hours: size, opening, drawing, report and export
    Session,
    /// Other tools' logs and exports, beside pandas
    Logs(logs::Arguments),
    /// Every command and view at one size and at ten times it
    Scaling,
    /// A million OA reports beside intel-gpu-tools, and live sampling on the simulated kernel
    Intel(Mesa),
    /// Memory and descriptors at the highest rates, and over a hundred games
    Soak(Mesa),
    /// Needs an NVIDIA GPU: checks live counts against a game's, and the cost against NVIDIA's plain sampling loop
    Nvidia {
        /// A folder with the built programs `phases` and `pm`
        baseline: PathBuf,
    },
}

impl Benchmark {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::All(Mesa { metrics }) => {
                for name in ["probe", "window", "sensors", "session", "logs", "scaling", "intel", "soak"] {
                    println!("\n# {name}");
                    let folder = ["intel", "soak"].contains(&name).then_some(metrics.as_os_str());
                    Self::parse_from(["bench", name].map(OsStr::new).into_iter().chain(folder)).run()?;
                }
                Ok(())
            }
            Self::Probe => probe::run(),
            Self::Window => window::run(),
            Self::Sensors(arguments) => sensors::run(arguments),
            Self::Session => session::run(),
            Self::Logs(arguments) => logs::run(arguments),
            Self::Scaling => scaling::run(),
            Self::Intel(Mesa { metrics }) => intel::run(&metrics.canonicalize()?),
            Self::Soak(Mesa { metrics }) => soak::run(&metrics.canonicalize()?),
            Self::Nvidia { baseline } => nvidia::run(&baseline.canonicalize()?),
        }
    }
}

fn main() -> anyhow::Result<()> {
    Benchmark::parse().run()
}

/// A size in a process's status, such as `VmHWM`.
fn megabytes(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).expect("the process runs");
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kib.expect("the kernel tells it") * 1024.0 / 1e6
}

fn seconds_of(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The median time of each piece of work. They take turns, so that a busy moment hits them alike.
fn race<const COUNT: usize>(rounds: usize, mut works: [&mut dyn FnMut(); COUNT]) -> [f64; COUNT] {
    let rounds: Vec<_> = (0..rounds).map(|_| works.each_mut().map(seconds_of)).collect();
    std::array::from_fn(|index| median(rounds.iter().map(|round| round[index])))
}

/// Runs a command with its output thrown away.
fn quietly<'a>(player: &'a Player, line: &'a str) -> impl FnMut() + 'a {
    move || {
        assert!(
            player.command(&format!("{line} >/dev/null")).status().is_ok_and(|status| status.success()),
            "{line} failed"
        )
    }
}

#[allow(unsafe_code)]
fn process_cpu_ns(pid: i32) -> f64 {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call only writes to the variable that it is given.
    let failure = unsafe { libc::clock_getcpuclockid(pid, &mut clock) | libc::clock_gettime(clock, &mut time) };
    assert_eq!(failure, 0, "the process runs");
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// The share of one core that a process uses over ten seconds, once it has settled.
fn load_percent(pid: &str) -> f64 {
    thread_loads(pid).values().sum()
}

/// The same for each of its threads, by name. Those that came and went meanwhile have one entry.
fn thread_loads(pid: &str) -> BTreeMap<String, f64> {
    let mut cpu_ns = BTreeMap::<String, f64>::new();
    let mut add = |sign: f64| {
        let mut others_ns = process_cpu_ns(pid.parse().expect("it is a process id"));
        for thread in std::fs::read_dir(format!("/proc/{pid}/task")).expect("the process runs").flatten() {
            let read = |file| std::fs::read_to_string(thread.path().join(file)).unwrap_or_default();
            let used_ns = read("schedstat").split(' ').next().and_then(|ns| ns.parse().ok()).unwrap_or(0.0);
            *cpu_ns.entry(read("comm").trim().to_owned()).or_default() += sign * used_ns;
            others_ns -= used_ns;
        }
        *cpu_ns.entry("short-lived threads".to_owned()).or_default() += sign * others_ns;
    };
    std::thread::sleep(Duration::from_secs(2));
    add(-1.0);
    let seconds = seconds_of(|| std::thread::sleep(Duration::from_secs(10)));
    add(1.0);
    cpu_ns.into_iter().map(|(name, ns)| (name, ns / 1e7 / seconds)).collect()
}
