//! The checks that need a real NVIDIA GPU. It runs as the user who starts it, with their CUPTI and permissions.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use frameglass_tests::table::Table;
use frameglass_tests::{THIRTEEN_METRICS, programs};

use crate::load_percent;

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

pub fn run(baseline: &Path) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name| folder.path().join(name);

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
    let export = Command::new(programs().join("frameglass"))
        .arg("export")
        .arg(path("game"))
        .args(["--by", "sample", "-o", "-"])
        .output()?;
    let (counted, launched) = (
        Table::parse(&String::from_utf8(export.stdout)?),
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
