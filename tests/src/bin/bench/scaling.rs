//! Every command and view on six minutes and on an hour at 240 FPS, with the H100 recording's counters at 1 kHz.

use std::path::Path;

use egui::Key;
use frameglass_backend::counter::Counter;
use frameglass_tests::THIRTEEN_METRICS;
use frameglass_tests::player::Player;

use crate::made_up::Session;
use crate::window::Opened;
use crate::{quietly, race, session};

const COMMANDS: [&str; 12] = [
    "report RUN",
    "report RUN -o out.html",
    "report RUN -o out.html --formula x=pm.dram__bytes_read.sum/pm.sm__inst_executed_realtime.sum --counter my.x",
    "compare RUN --against RUN",
    "export RUN -o -",
    "export RUN -o - --by 1s",
    "export RUN -o - --format json",
    "export RUN -o - --format parquet",
    "export RUN -o - --format perfetto",
    "export RUN -o - --format mangohud",
    "export RUN -o - --format png",
    "edit RUN --note x",
];

fn print(work: &str, [short, long]: [f64; 2]) {
    println!("{work}: {:.0} ms, and {:.0} ms for ten times as much: {:.1}x", 1e3 * short, 1e3 * long, long / short);
}

/// The CPU seconds until the timeline has its answers, and then until the statistics are there.
fn view_seconds(path: &Path) -> anyhow::Result<[f64; 2]> {
    let mut opened = Opened::new(path)?;
    Ok([Key::Num1, Key::Num2].map(|key| opened.seconds_to_settle(key)))
}

pub fn run() -> anyhow::Result<()> {
    let (player, (_, samples)) = (Player::default(), session::real_counters()?);
    let demo = session::demo()?.store.catalogue();
    let counters: Vec<Counter> = THIRTEEN_METRICS.iter().filter_map(|id| Some(demo.get(id)?.into_owned())).collect();
    let value = |counter: usize, number: usize| samples[counter][number % samples[counter].len()];
    for (name, seconds) in [("short", 360), ("long", 3600)] {
        Session { fps: 240, ..Session::new(&counters, &value) }.write(&player.path(name), seconds)?;
    }
    println!("the hour's answer: {}", player.report("long")["streams"][0]["limit"]["headline"]);
    for command in COMMANDS {
        let [short, long] =
            ["short", "long"].map(|name| format!("frameglass {} 2>/dev/null", command.replace("RUN", name)));
        print(command, race(3, [&mut quietly(&player, &short), &mut quietly(&player, &long)]));
    }
    let (short, long) = (view_seconds(&player.path("short"))?, view_seconds(&player.path("long"))?);
    (0..2).for_each(|view| print(["the timeline and its answers", "the statistics"][view], [short[view], long[view]]));
    Ok(())
}
