//! What the probe costs a game, beside MangoHud's hidden per-frame logging. It needs valgrind and mangohud.
//!
//! Prints a table of `docs/performance.md`, which explains the method.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result};
use frameglass_tests::player::{Player, Running};
use frameglass_tests::screen::Screen;
use frameglass_tests::{median, wait_until};

const GAMES: [(&str, &str); 2] = [("Vulkan", "test-game"), ("GLX", "test-gl-game")];
const MANGOHUD: &str = "env MANGOHUD_CONFIG=no_display,autostart_log=1,log_interval=0,output_folder=. mangohud";
/// The name, what goes before the game, and whether a monitor runs.
const CASES: [(&str, &str, bool); 4] = [
    ("alone", "", false),
    ("probe, no monitor", "frameglass run --", false),
    ("probe, recording", "frameglass run --", true),
    ("MangoHud, logging", MANGOHUD, false),
];
/// The game sleeps in each, so that the shorter run outlasts the second that MangoHud waits before it logs.
const FRAMES: [u32; 2] = [400, 1400];
/// Enough to touch every page of the ring.
const FRAMES_BEFORE_MEMORY: usize = 5000;
const STARTS: usize = 21;
const LIBRARY: &str = "libframeglass_probe.so";

/// The hexadecimal number at the start of a text.
fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?.split([' ', ',']).next()?, 16).ok()
}

/// Where the probe was loaded, from valgrind's log: after a library's path comes `svma 0x…, avma 0x…`.
fn probe_addresses(log: &str) -> Option<Range<u64>> {
    let mut lines = log.lines();
    let path = lines.find_map(|line| line.split_once("Reading syms from ").filter(|it| it.1.ends_with(LIBRARY)))?.1;
    let line = lines.next()?;
    let base = address(line.split_once("avma ")?.1)? - address(line.split_once("svma ")?.1)?;
    Some(base..base + std::fs::metadata(path).ok()?.len())
}

/// Of the presenting thread.
#[derive(Default)]
struct Profile {
    instructions: f64,
    in_probe: f64,
    allocations_by_probe: f64,
}

impl Profile {
    /// Reads callgrind's format: costs belong to the last `ob=`, except for the line after `calls=`. It knows no object
    /// for code outside `.text`, so the probe's other sections are told by `addresses`.
    fn parse(text: &str, addresses: &Range<u64>) -> Self {
        let (mut profile, mut object, mut callee) = (Self::default(), "", "");
        let number = |line: &str, field| line.split(' ').nth(field).and_then(|it| it.parse().ok()).unwrap_or(0.0);
        let is_probe = |object: &str, line: &str| {
            object.ends_with(LIBRARY) || (object == "???" && address(line).is_some_and(|at| addresses.contains(&at)))
        };
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            match line.split_once('=') {
                Some(("ob", name)) => object = name,
                Some(("cfn", name)) => callee = name,
                Some(("calls", counts)) => {
                    let is_ours = lines.next().is_some_and(|caller| is_probe(object, caller));
                    if is_ours && ["malloc", "calloc", "realloc", "posix_memalign"].contains(&callee) {
                        profile.allocations_by_probe += number(counts, 0);
                    }
                }
                None if line.starts_with("0x") => {
                    profile.instructions += number(line, 2);
                    profile.in_probe += if is_probe(object, line) { number(line, 2) } else { 0.0 };
                }
                _ => {}
            }
        }
        profile
    }

    fn per_frame(player: &Player, before: &str, game: &str) -> Self {
        let [short, long] = FRAMES.map(|frames| {
            let options = "--separate-threads=yes --compress-strings=no --compress-pos=no --callgrind-out-file=profile";
            let options = format!("{options} --dump-instr=yes -v -v --log-file=valgrind");
            player
                .run(&format!("{before} valgrind --tool=callgrind {options} {game} --frames {frames} --sleep-ms 3"))
                .succeeded();
            Self::parse(&player.read("profile-01"), &probe_addresses(&player.read("valgrind")).unwrap_or_default())
        });
        let growth = |part: fn(&Self) -> f64| (part(&long) - part(&short)) / f64::from(FRAMES[1] - FRAMES[0]);
        Self {
            instructions: growth(|profile| profile.instructions),
            in_probe: growth(|profile| profile.in_probe),
            allocations_by_probe: growth(|profile| profile.allocations_by_probe),
        }
    }
}

/// Resident MiB and threads, in the steady state.
fn footprint(player: &Player, before: &str, game: &str) -> Result<[f64; 2]> {
    player.write("log", "");
    let running = player.start(&format!("{before} {game} --frames 100000000 --log log"));
    wait_until("the steady state", || player.read("log").lines().count() > FRAMES_BEFORE_MEMORY);
    let field = |file: &str, name: &str| -> Result<f64> {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", running.pid()))?;
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        Ok(value.with_context(|| format!("{file} has no {name}"))?.parse()?)
    };
    Ok([field("smaps_rollup", "Rss:")? / 1024.0, field("status", "Threads:")?])
}

/// From launch to exit, for a game of three frames.
fn start_ms(player: &Player, before: &str, game: &str) -> Result<f64> {
    let start = Instant::now();
    anyhow::ensure!(player.command(&format!("{before} {game} --frames 3")).output()?.status.success());
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

pub fn run() -> Result<()> {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    player.set("FRAMEGLASS_CHANNEL", format!("watched-{}", std::process::id()));
    let _monitor: Running = player.start("frameglass record --counter frame.time").recording();
    println!(
        "| Case | Instructions | in the probe | in the driver and libc | Allocations | MiB | Threads | Start, ms |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for (api, game) in GAMES {
        let befores = CASES.map(|(_, before, is_watched)| {
            format!("env {} {before}", if is_watched { "" } else { "FRAMEGLASS_CHANNEL=nobody" })
        });
        // Interleaved, so that a change in the machine's load meets every case. The first round fills the caches.
        let round = || befores.iter().map(|before| start_ms(&player, before, game)).collect::<Result<Vec<_>>>();
        let starts = (0..=STARTS).map(|_| round()).collect::<Result<Vec<_>>>()?;
        // valgrind shows the driver another CPU, for which it compiles its shaders anew.
        player.run(&format!("valgrind --tool=callgrind {game} --frames 3")).succeeded();
        let mut alone: Option<[f64; 3]> = None;
        for (index, before) in befores.iter().enumerate() {
            let profile = Profile::per_frame(&player, before, game);
            let footprints = (0..5).map(|_| footprint(&player, before, game)).collect::<Result<Vec<_>>>()?;
            let [mib, threads] = [0, 1].map(|part| median(footprints.iter().map(|footprint| footprint[part])));
            let start = median(starts[1..].iter().map(|round| round[index] - if index > 0 { round[0] } else { 0.0 }));
            let Some([base_instructions, base_mib, base_threads]) = alone else {
                println!("| {api} alone | {:.0} | | | | {mib:.1} | {threads} | {start:.0} |", profile.instructions);
                alone = Some([profile.instructions, mib, threads]);
                continue;
            };
            let added = profile.instructions - base_instructions;
            let shares = match profile.in_probe {
                0.0 => "| |".to_owned(),
                own => format!("{own:.0} | {:.0} | {}", added - own, profile.allocations_by_probe),
            };
            let (name, mib, threads) = (CASES[index].0, mib - base_mib, threads - base_threads);
            println!("| + {name} | {added:+.0} | {shares} | {mib:+.2} | {threads:+} | {start:+.0} |");
        }
    }
    Ok(())
}
