//! Other tools' real logs, clean and as spreadsheets save them, and our own tables.

use frameglass_tests::player::Player;
use frameglass_tests::shared;
use frameglass_tests::table::Table;
use serde_json::Value;

use super::counter;
use crate::demo::player_with_demo;

#[test]
fn every_stream_of_the_real_logs_has_the_expected_figures() {
    let Some(captures) = shared("captures") else { return };
    let expected = Table::parse(&std::fs::read_to_string(captures.join("expected.tsv")).unwrap().replace('\t', ","));
    let player = Player::default();
    assert_eq!(expected.row_count(), 29);
    for row in 0..expected.row_count() {
        let cell = |name| expected.cells(name)[row];
        let choice = Some(cell("stream")).filter(|name| *name != "-").map(|name| format!("--stream {name}"));
        let file = format!("'{}' {}", captures.join(cell("file")).display(), choice.unwrap_or_default());
        let report = player.report(&file);
        let stream = &report["streams"][0];
        assert_eq!(stream["sampled"], cell("kind") == "interval", "{file}");
        let figures = ["frames", "duration_s", "avg_fps", "p50_ms", "p99_ms"].map(|name| (name, stream[name].as_f64()));
        let others =
            [("low1_mean_fps", stream["low1_fps"].as_f64()), ("gpu_busy_mean_ms", counter(&report, "frame.gpu_busy"))];
        for (name, found) in figures.into_iter().chain(others) {
            let wanted = cell(name).parse::<f64>().ok();
            let agrees = found.zip(wanted).map_or(found == wanted, |(found, wanted)| (found - wanted).abs() <= 1e-4);
            assert!(agrees, "{name} of {file} is {found:?}, not {wanted:?}");
        }
    }
}

#[test]
fn real_logs_saved_by_a_spreadsheet_give_the_same_report() {
    let Some(captures) = shared("captures") else { return };
    let player = Player::default();
    for name in ["mangohud-0.6.8-perframe-us", "mangohud-0.8-interval-wow", "presentmon-v2", "ocat-metro-exodus"] {
        let text = std::fs::read_to_string(captures.join(format!("{name}.csv"))).unwrap().replace('\u{feff}', "");
        player.write("log.csv", &text);
        let clean = player.report("log.csv");
        let decimal_comma =
            |cell: &str| if cell.parse::<f64>().is_ok() { cell.replace('.', ",") } else { cell.to_owned() };
        let lines = text.lines().map(|line| line.split(',').map(decimal_comma).collect::<Vec<_>>().join(";"));
        let saved = format!("\u{feff}My benchmark\r\n\r\n{}\r\n;;;\r\n", lines.collect::<Vec<_>>().join("\r\n"));
        player.write("log.csv", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        assert_eq!(player.report("log.csv"), clean, "{name}");
    }
}

#[test]
fn real_sensors_play_roles_and_summaries_are_named() {
    let Some(captures) = shared("captures") else { return };
    let (player, path) = (Player::default(), |name: &str| format!("'{}'", captures.join(name).display()));
    // FrameView's own summary has 62.314 °C and 145 W.
    let frameview = player.report(&path("frameview-alanwake2-framegen.csv"));
    assert!((counter(&frameview, "gpu.temp").unwrap() - 62.314).abs() < 0.05);
    assert_eq!((counter(&frameview, "gpu.clock"), counter(&frameview, "frame.dropped")), (Some(2775.0), Some(35.0)));
    assert_eq!(player.report(&path("ocat-metro-exodus.csv"))["gpu"]["name"], "GeForce RTX 2080 Ti");
    assert!(counter(&player.report(&path("capframex-judgment.json")), "gpu.power") > Some(100.0));
    assert_eq!(counter(&player.report(&path("mangohud-0.8.4-perframe-versioned.csv")), "gpu.busy"), None);
    assert_eq!(player.report(&path("presentmon-v1.csv"))["streams"][0]["name"], "PresentBench.exe");
    for name in ["frameview-alanwake2-framegen", "mangohud-0.6.8-perframe-us", "mangohud-0.8-interval-wow"] {
        player
            .run(&format!("frameglass report {}", path(&format!("{name}_summary.csv"))))
            .failed_with(1, "is a summary");
    }
}

#[test]
fn our_own_table_imports_with_the_same_frames_and_counters() {
    let player = player_with_demo();
    for by in ["frame", "sample", "100ms"] {
        player.run(&format!("frameglass export demo --by {by} -o table.csv")).succeeded();
        let first = Table::parse(&player.read("table.csv"));
        let again = player.export(&format!("table.csv --by {by}"));
        assert_eq!(first.row_count(), again.row_count());
        for header in first.headers.iter().filter(|header| header.contains('.') || header.ends_with("_ms")) {
            let [first, again] = [&first, &again].map(|table| table.numbers(header));
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * a.abs().max(1.0);
            assert!(first.len() == again.len() && first.iter().zip(&again).all(is_close), "{header} by {by}");
        }
        let [original, imported] = ["demo", "table.csv"].map(|file| player.report(file));
        let low = |report: &Value| report["streams"][0]["low1_fps"].as_f64();
        assert_eq!(low(&imported), low(&original).filter(|_| by != "100ms"), "by {by}");
        let [wanted, found] = [&original, &imported].map(|report| counter(report, "memory.read").unwrap());
        assert!(by == "frame" || (found / wanted - 1.0).abs() < 1e-9);
    }
}

#[test]
fn another_tools_log_is_not_replaced_by_an_export() {
    let (player, log) = (Player::default(), "fps,frametime,elapsed\n100,10,10000000\n");
    player.write("log.csv", log);
    player.run("frameglass export log.csv -o log.csv").failed_with(1, "is a recording");
    assert_eq!(player.read("log.csv"), log);

    player.write("load.csv", "fps,frametime,cpu_load,elapsed\n100,10,5,10000000\n");
    for _ in 0..2 {
        player.run("frameglass export load.csv -o table.csv").succeeded();
    }
    player.run("frameglass export table.csv -o ./table.csv").failed_with(1, "is a recording");
}
