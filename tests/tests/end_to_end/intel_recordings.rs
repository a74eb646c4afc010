//! `.record` files, against IGT's own reader and against what was simulated.

use std::collections::HashMap;

use frameglass_tests::intel_gpu::{BEAT_NS, Chip, write_recording};
use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::shared;
use frameglass_tests::table::Table;
use serde_json::Value;

use crate::intel_definitions::{install_small, player_with_mesa};

const RECORDINGS: [&str; 8] = [
    "hsw-RenderBasic",
    "icl-RenderBasic",
    "icl-ComputeBasic",
    "tglgt2-RenderBasic",
    "tglgt2-ComputeBasic",
    "acmgt3-RenderBasic",
    "acmgt3-ComputeBasic",
    "bmg-RenderBasic",
];

/// The reader's values for each pair of neighbouring reports.
fn reader_s_pairs(text: &str) -> Vec<HashMap<&str, &str>> {
    let blocks = text.split("\n report").skip(1);
    blocks
        .map(|block| block.lines().skip(1).map_while(|line| line.strip_prefix("   ")?.split_once(": ")).collect())
        .collect()
}

/// Where the reader is wrong, the factor from its value to the truth. Haswell to Gen12 have none.
fn correction(symbol: &str) -> f64 {
    match symbol {
        "GpuTime" => 2.0,
        "AvgGpuCoreFrequency" => 0.5,
        // It assumes 7 threads in an EU where there are 8, and takes the 160 EUs for the number of compute engines.
        "XVE_THREADS_OCCUPANCY_ALL" => 7.0 / 8.0,
        "COMMAND_PARSER_COMPUTE_ENGINE_BUSY" => 160.0,
        other => panic!("{other} is not a known fault of the reader"),
    }
}

#[test]
fn every_sample_matches_igt_s_reader_or_the_simulated_truth() {
    let Some((folder, player)) =
        shared("intel/recordings").zip(player_with_mesa(&["hsw", "icl", "tglgt2", "acmgt3", "bmg"]))
    else {
        return;
    };
    let mut compared = 0;
    for name in RECORDINGS {
        let read = |extension| std::fs::read_to_string(folder.join(format!("{name}.{extension}"))).unwrap();
        let (truth, text): (Value, _) = (serde_json::from_str(&read("json")).unwrap(), read("expected.txt"));
        let file = format!("'{}/{name}.record'", folder.display());
        let (table, pairs) = (player.export(&format!("{file} --by sample")), reader_s_pairs(&text));
        assert_eq!(table.row_count(), pairs.len(), "{name}");
        let lost = truth["buffer_lost_before_report"][0].as_u64().map(|report| report as usize - 1);
        for symbol in pairs[0].keys() {
            let is_comparable = !truth["not_comparable"].as_array().unwrap().contains(&(*symbol).into());
            for (row, (ours, pair)) in table.cells(&format!("oa.{symbol}")).into_iter().zip(&pairs).enumerate() {
                let (theirs, place) = (pair[symbol], format!("{symbol} in row {row} of {name}"));
                let difference =
                    |factor: f64| (ours.parse::<f64>().unwrap() - theirs.parse::<f64>().unwrap() * factor).abs();
                match (lost == Some(row), is_comparable, theirs.contains('.')) {
                    (true, ..) => assert_eq!((ours, table.cells("missing")[row]), ("", "lost"), "{place}"),
                    (_, true, false) => assert_eq!(ours, theirs, "{place}"),
                    (_, true, true) => assert!(difference(1.0) < 1e-6, "{place}: {ours} and {theirs}"),
                    // The reader rounds before it goes wrong, so the factor also enlarges its rounding.
                    (_, false, _) => assert!(
                        difference(correction(symbol))
                            <= 1e-4 * correction(symbol) + 2e-4 * ours.parse::<f64>().unwrap(),
                        "{place}: {ours} and {theirs}"
                    ),
                }
                compared += 1;
            }
        }
        let ends = [table.numbers("start_ns")[0], *table.numbers("end_ns").last().unwrap()];
        let true_ends = ["first_report_cpu_ns", "last_report_cpu_ns"].map(|key| truth[key].as_f64().unwrap());
        assert!(
            ends.iter().zip(true_ends).all(|(ours, truth)| (ours - truth).abs() < 1000.0),
            "{name}: {ends:?} and {true_ends:?}"
        );
        let (ticks, hz) = (
            truth["raw_totals"]["GPU_TIME 0"].as_u64().unwrap(),
            truth["variables"]["GpuTimestampFrequency"].as_u64().unwrap(),
        );
        assert!(
            lost.is_some() || value(&player.report(&file), "oa.GpuTime") == (ticks * 1_000_000_000 / hz) as f64,
            "{name}"
        );
    }
    println!("{compared} values compared");
}

pub fn value(report: &Value, id: &str) -> f64 {
    let counter = report["counters"].as_array().unwrap().iter().find(|counter| counter["id"] == id);
    counter.and_then(|counter| counter["value"].as_f64()).unwrap_or(f64::NAN)
}

/// The simulated GPU starts compute threads at each beat of the CPU's clock, which shows whether samples are in place.
#[track_caller]
pub fn assert_on_the_beat(table: &Table) {
    const SLACK_NS: f64 = 300_000.0;
    let rows = table.numbers("start_ns").into_iter().zip(table.numbers("end_ns")).zip(table.cells("oa.CsThreads"));
    let beats: Vec<_> = rows.filter(|(_, threads)| *threads == "1000").map(|(span, _)| span).collect();
    let is_on_beat =
        |(start, end): &&(f64, f64)| ((end + SLACK_NS) / BEAT_NS as f64).floor() * BEAT_NS as f64 >= start - SLACK_NS;
    // A busy machine can hold up the simulated kernel between its two clocks.
    assert!(beats.len() > 5 && 10 * beats.iter().filter(is_on_beat).count() >= 8 * beats.len(), "{beats:?}");
}

fn recording(set: &str, reports: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_recording(&mut bytes, Chip::named("icl"), (set, &format!("guid-of-{set}")), reports).unwrap();
    bytes
}

fn player_with_recording() -> Player {
    let player = Player::default();
    install_small(&player, "icl");
    player.write("long.record", recording("First", 3001));
    player
}

#[test]
fn a_long_recording_has_every_sample_in_place_and_its_contexts_apart() {
    let player = player_with_recording();
    let table = player.export("long.record");
    assert_eq!(table.numbers("oa.Threes"), vec![3.0 * 16_384.0; 3000]);
    assert_eq!(table.numbers("oa.Threes:max"), vec![48.0 * 16_384.0 * 64.0; 3000]);
    assert!(!table.headers.contains(&"oa.OnFusedCore".to_owned()));
    assert_on_the_beat(&table);
    let report = player.report("long.record");
    assert_eq!(value(&report, "oa.Threes"), 3.0 * 16_384.0 * 3000.0);
    assert_eq!(
        ["oa.BusiestContext", "oa.OtherContexts", "oa.NoContext"].map(|id| value(&report, id).round()),
        [50.0, 20.0, 30.0]
    );
    assert_eq!(player.run("frameglass report long.record").succeeded().messages, "");
    player.run("frameglass export long.record -o long.record").failed_with(1, "is a recording");
}

#[test]
fn a_cut_recording_opens_up_to_the_cut_and_says_so() {
    let (player, whole) = (player_with_recording(), recording("First", 1000));
    // Without the closing correlation, then also without part of a report, and without a whole one.
    for (cut_bytes, rows) in [(24, 999), (24 + 100, 998), (24 + 264, 998), (24 + 264 + 260, 997)] {
        player.write("cut.record", &whole[..whole.len() - cut_bytes]);
        let outcome = player.run("frameglass export cut.record -o -").succeeded();
        assert!(outcome.messages.contains("cut short"));
        assert_eq!(Table::parse(&outcome.output).row_count(), rows);
    }
    player.write("cut.record", &whole[..100]);
    player.run("frameglass report cut.record").failed_with(1, "no device record");
}

#[test]
fn what_cannot_be_read_gives_the_place_or_the_command() {
    let (player, whole) = (player_with_recording(), recording("First", 100));
    let last_report = whole.len() - 24 - 264;
    for size in [0u16, 7, 200] {
        let mut bytes = whole.clone();
        bytes[last_report + 6..][..2].copy_from_slice(&size.to_le_bytes());
        player.write("bad.record", bytes);
        player.run("frameglass report bad.record").failed_with(1, &format!("impossible record at byte {last_report}"));
    }
    player.write("bad.record", recording("Frist", 10));
    player.run("frameglass report bad.record").failed_with(1, "record at byte 16, the set \"Frist\"");
    player.run("frameglass setup intel-metrics --remove").succeeded();
    player.run("frameglass report long.record").failed_with(1, "frameglass setup intel-metrics");
}

#[test]
fn no_changed_byte_of_the_header_crashes_the_reader() {
    let (player, whole) = (player_with_recording(), recording("First", 20));
    for (place, flip) in (0..60).chain(360..450).step_by(2).zip([0xff, 0x80, 0x01].into_iter().cycle()) {
        let mut bytes = whole.clone();
        bytes[place + usize::from(flip == 0x80)] ^= flip;
        player.write("bad.record", bytes);
        let outcome = player.run("frameglass export bad.record -o -");
        assert!(matches!(outcome.code, Some(0 | 1)), "byte {place}: {}", outcome.messages);
    }
}

#[test]
fn the_window_opens_a_recording() {
    let mut player = player_with_recording();
    let _screen = Screen::new(&mut player);
    let window = Window::open(&player, "long.record");
    window.wait_for_title("long - As recorded");
    assert_eq!(crate::window::export(&player, &window).numbers("oa.Threes").len(), 3000);
}
