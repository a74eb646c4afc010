//! Measures Frameglass beside its peers, in one run. Build the workspace with `--release` first.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use clap::Parser;
use frameglass_tests::median;
use frameglass_tests::player::Player;

mod answers;
mod igt;
mod intel;
mod logs;
mod made_up;
mod nvidia;
mod sensors;
mod session;
mod window;

#[derive(Parser)]
enum Benchmark {
    /// Sessions of a minute and of an hour: size, opening, drawing, report and export
    Session,
    /// The window: drawing beside plain egui_plot, searching, and its cost beside a game
    Window,
    /// Analysing an hour at 240 FPS
    Answers,
    /// A million OA reports beside intel-gpu-tools, and live sampling on the simulated kernel
    Intel {
        /// A folder with Mesa's oa-sklgt2.xml, plain or compressed
        metrics: std::path::PathBuf,
    },
    /// Other tools' logs and exports, beside pandas
    Logs(logs::Arguments),
    /// Sensors and processes beside a plain loop, and opening PC samples
    Sensors(sensors::Arguments),
    /// Needs an NVIDIA GPU: checks live counts against a game's, and the cost against NVIDIA's plain sampling loop
    Nvidia {
        /// A folder with the built programs `phases` and `pm`
        baseline: std::path::PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Session => session::run(),
        Benchmark::Window => window::run(),
        Benchmark::Answers => answers::run(),
        Benchmark::Logs(arguments) => logs::run(arguments),
        Benchmark::Sensors(arguments) => sensors::run(arguments),
        Benchmark::Intel { metrics } => intel::run(&metrics.canonicalize()?),
        Benchmark::Nvidia { baseline } => nvidia::run(&baseline.canonicalize()?),
    }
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

/// The share of one core that a process uses over ten seconds, once it has settled.
fn load_percent(pid: &str) -> f64 {
    thread_loads(pid).values().sum()
}

/// The same for each of its threads, by name.
fn thread_loads(pid: &str) -> BTreeMap<String, f64> {
    let mut cpu_ns = BTreeMap::<String, f64>::new();
    let mut add = |sign: f64| {
        for thread in std::fs::read_dir(format!("/proc/{pid}/task")).expect("the process runs").flatten() {
            let read = |file| std::fs::read_to_string(thread.path().join(file)).expect("the thread runs");
            let used_ns = read("schedstat").split(' ').next().and_then(|ns| ns.parse::<f64>().ok());
            *cpu_ns.entry(read("comm").trim().to_owned()).or_default() += sign * used_ns.expect("a number comes first");
        }
    };
    std::thread::sleep(Duration::from_secs(2));
    add(-1.0);
    let seconds = seconds_of(|| std::thread::sleep(Duration::from_secs(10)));
    add(1.0);
    cpu_ns.into_iter().map(|(name, ns)| (name, ns / 1e7 / seconds)).collect()
}
