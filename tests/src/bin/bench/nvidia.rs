//! The checks that need a real NVIDIA GPU. It runs as the user who starts it, with their CUPTI and permissions.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use frameglass_tests::table::Table;
use frameglass_tests::{THIRTEEN_METRICS, median, programs};

use crate::{load_percent, seconds_of};

fn record(file: &Path, seconds: u32) -> Command {
    let mut command = Command::new(programs().join("frameglass"));
    command.args(["record", "--rate", "1000", "--duration", &format!("{seconds}s"), "-o"]).arg(file);
    command.args(THIRTEEN_METRICS.iter().flat_map(|id| ["--counter", id]));
    command
}

fn load_of(mut command: Command) -> anyhow::Result<f64> {
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let percent = load_percent(&child.id().to_string());
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(percent)
}

fn export(file: &Path, by: &str) -> anyhow::Result<Table> {
    let output =
        Command::new(programs().join("frameglass")).arg("export").arg(file).args(["--by", by, "-o", "-"]).output()?;
    Ok(Table::parse(&String::from_utf8(output.stdout)?))
}

/// The probe and the counters together: each frame's warps, and the frame rate that is lost.
fn headless_game(folder: &Path) -> anyhow::Result<()> {
    const DRAWS: [f64; 2] = [20.0, 60.0];
    // Each draw covers 64 by 64 pixels.
    const WARPS_IN_DRAW: f64 = 64.0 * 64.0 / 32.0;
    let (program, file) = (programs().join("test-gl-game"), folder.join("headless"));
    let game = |frames| format!("--api headless --load 2000 --draws {},{} --frames {frames}", DRAWS[0], DRAWS[1]);
    let seconds = |is_recorded: bool, frames: u32| {
        let mut command = if is_recorded { record(&file, 600) } else { Command::new(&program) };
        is_recorded.then(|| command.args(["--force", "--"]).arg(&program));
        command.args(game(frames).split(' ')).stderr(Stdio::null());
        seconds_of(|| assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed"))
    };
    let plain_s = -seconds(false, 100) + seconds(false, 1100);
    seconds(true, 1100);
    let frames = export(&file, "frame")?;
    let recorded_s = frames.numbers("frame_ms").iter().rev().take(1000).sum::<f64>() / 1000.0;
    let warps = frames.cells("pm.tpc__warps_launched_shader_ps.sum").into_iter().enumerate();
    let errors = warps
        .filter_map(|(frame, cell)| Some((cell.parse::<f64>().ok()? / (WARPS_IN_DRAW * DRAWS[frame % 2]) - 1.0).abs()));
    println!("a headless OpenGL game: the median frame's warps are off by {:.2} %", 100.0 * median(errors));
    println!("  {:.2} % of the frame rate is lost", 100.0 * (1.0 - plain_s / recorded_s));
    Ok(())
}

pub fn run(baseline: &Path) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);
    headless_game(folder.path())?;

    let mut plain = Command::new(baseline.join("pm"));
    plain
        .args(["sample", "1000000", "13", "100"])
        .arg(path("plain.csv"))
        .args(THIRTEEN_METRICS.map(|id| &id["pm.".len()..]));
    let (theirs, ours) = (load_of(plain)?, load_of(record(&path("idle"), 13))?);
    println!("13 counters at 1 kHz: {ours:.2} % of a core, the plain loop {theirs:.2} %, {:.1}x", theirs / ours);

    // The game starts once recording has, and the pause lets its last samples arrive.
    let game = record(&path("game"), 60)
        .args(["--", "sh", "-c", "\"$0\" 2 1 \"$1\" && sleep 1"])
        .arg(baseline.join("phases"))
        .arg(path("frames.csv"))
        .status()?;
    ensure!(game.success(), "the game failed");

    let (counted, launched) = (
        export(&path("game"), "sample")?,
        Table::parse(&std::fs::read_to_string(path("frames.csv")).context("no log")?),
    );
    for (stage, column) in [("ps", "pixel_warps"), ("cs", "compute_warps")] {
        let [counted, launched]: [f64; 2] =
            [counted.numbers(&format!("pm.tpc__warps_launched_shader_{stage}.sum")), launched.numbers(column)]
                .map(|warps| warps.iter().sum());
        println!(
            "{column}: {counted} counted, {launched} launched: {}",
            if counted == launched { "equal" } else { "NOT equal" }
        );
    }
    Ok(())
}
