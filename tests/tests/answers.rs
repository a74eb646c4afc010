//! Games whose limits and stutters are known, through the real probe, and the real H100 recording.
//!
//! The games are in a program of their own and run one at a time, since another test's load would be a true cause.

use std::io::Read;

use frameglass_tests::player::Player;
use frameglass_tests::screen::player_with_screen;
use frameglass_tests::table::Table;
use frameglass_tests::{repository, shared};

/// Other programs on a busy machine are true causes too, so a game gets a few tries.
const TRIES: usize = 4;

fn record(player: &Player, game: &str) -> serde_json::Value {
    player.run(&format!("frameglass record --force -o game.frameglass -- {game}")).succeeded();
    player.report("game.frameglass")["streams"][0].take()
}

fn stutters(stream: &serde_json::Value) -> Vec<(u64, &str)> {
    let stutters = stream["stutters"].as_array().unwrap().iter();
    stutters.map(|stutter| (stutter["frame"].as_u64().unwrap(), stutter["cause"].as_str().unwrap())).collect()
}

#[test]
fn known_limits_and_causes_are_found_through_the_probe() {
    let (player, _screen) = player_with_screen();
    for (game, limit) in [
        ("test-game --frames 150 --gpu-load 60", "gpu"),
        ("test-game --frames 150 --spin-ms 12", "cpu"),
        ("test-game --frames 150 --sleep-ms 12", "cap"),
        ("test-game --frames 150 --cap-fps 90", "cap"),
        ("test-game --frames 150 --cap-fps 90 --cap-spins", "cap"),
        ("test-gl-game --frames 150 --load 300", "gpu"),
        ("test-gl-game --frames 150 --spin-ms 12", "cpu"),
        ("test-gl-game --frames 150 --sleep-ms 12", "cap"),
        ("test-gl-game --frames 150 --cap-fps 90 --cap-spins 1", "cap"),
    ] {
        let is_right = |_| {
            let stream = record(&player, game);
            let (percents, stutters) = (&stream["limit"]["percent_of_frames"], stutters(&stream));
            println!("{game}: {percents}, {} FPS, stutters {stutters:?}", stream["avg_fps"]);
            percents[limit].as_f64() >= Some(95.0) && stutters.is_empty()
        };
        assert!((0..TRIES).any(is_right), "{game}");
    }
    for (game, cause) in [
        ("test-game --hitch-every 40 --hitch-spins", "cpu-work"),
        ("test-game --hitch-every 40", "unknown"),
        ("test-game --compile-every 40 --compiles 1000", "shader-compile"),
        ("test-gl-game --hitch-every 40", "cpu-work"),
        ("test-gl-game --route proc --compile-every 40 --compiles 60", "shader-compile"),
    ] {
        let is_right = |_| {
            let stream = record(&player, &format!("{game} --frames 140 --sleep-ms 3"));
            println!("{game}: {:?}", stutters(&stream));
            // A driver may finish a shader inside the present that begins the next frame.
            let is_found =
                |frame: u64| stutters(&stream).iter().any(|it| (frame..=frame + 1).contains(&it.0) && it.1 == cause);
            [39, 79, 119].into_iter().all(is_found)
        };
        assert!((0..TRIES).any(is_right), "{game}");
    }
}

#[test]
fn real_games_without_a_cap_are_not_called_capped() {
    for (log, limit) in [("ocat-metro-exodus.csv", "unknown"), ("frameview-alanwake2-framegen.csv", "gpu")] {
        let Some(path) = shared(&format!("captures/{log}")) else { return };
        let report = Player::default().report(&format!("'{}'", path.display()));
        assert!(report["streams"][0]["limit"]["percent_of_frames"][limit].as_f64() > Some(99.0), "{log}");
    }
}

/// Three runs a side, as MangoHud logs.
#[test]
fn compare_fails_a_build_that_is_slower_and_the_page_keeps_text_as_text() {
    let player = Player::default();
    for (run, frame_ms) in [10.0, 10.02, 9.99, 10.5, 10.53, 10.48].into_iter().enumerate() {
        let rows: String = (1..500)
            .map(|row| format!("{},{frame_ms},{:.0}\n", 1e3 / frame_ms, f64::from(row) * frame_ms * 1e6))
            .collect();
        let gpu = if run < 3 { "<script>" } else { "/home/ada/card" };
        player.write(
            &format!("{run}.csv"),
            format!("os,cpu,gpu,ram,kernel,driver\nx,y,{gpu},1,6.1,\nfps,frametime,elapsed\n{rows}"),
        );
    }
    let compare =
        |more: &str| player.run(&format!("frameglass compare 3.csv 4.csv 5.csv --against 0.csv 1.csv 2.csv {more}"));
    let comparison = compare("--json --fail-if-slower 6% -o page.html").json();
    assert!(comparison["verdict"] == "slower" && comparison["setup_differences"].to_string().contains("<script>"));
    compare("--fail-if-slower 3%").failed_with(1, "slower by more than 3 %");
    player.run("frameglass compare 0.csv 0.csv --against 1.csv").failed_with(1, "given twice");
    player.write(
        "sampled.csv",
        (0..99).fold("fps,frametime,elapsed\n".to_owned(), |log, row| format!("{log}50,20,{row}00000000\n")),
    );
    player
        .run("frameglass compare sampled.csv --against 0.csv --fail-if-slower 3%")
        .failed_with(1, "cannot be compared");
    player.run("frameglass report 3.csv -o slow.html").succeeded();
    player.run("frameglass report 3.csv -o 0.csv").failed_with(1, "is a recording");
    let pages = player.read("page.html") + &player.read("slow.html");
    assert!(pages.contains("&lt;script&gt;") && !pages.contains("<script") && !pages.contains("/ada"));
}

#[test]
fn a_formula_applies_to_an_old_session_and_is_kept_in_a_new_one() {
    let player = Player::default();
    let formula = "'Bytes per warp=pm.dram__bytes_read.sum / pm.tpc__warps_launched_shader_cs.sum'";
    let table = player.export(&format!("{} --formula {formula} --counter my.bytes_per_warp", demo()));
    // Frames without compute work divide by zero, and are gaps.
    assert!((500..600).contains(&table.numbers("my.bytes_per_warp").len()));
    player.run(&format!("frameglass report {} --formula x=gpu.bsy", demo())).failed_with(1, "the nearest are gpu.busy");

    player.write("own.ron", r#"(tracks: [(counter: "my.half")], formulas: [(name: "Half", formula: "ram.used / 2")])"#);
    player.run("frameglass record -o run --preset own.ron --duration 400ms").succeeded();
    let table = player.export("run --by 24h");
    assert!((table.numbers("ram.used")[0] / table.numbers("my.half")[0] - 2.0).abs() < 1e-6);
}

fn demo() -> String {
    format!("'{}'", repository().join("assets/demo.frameglass").display())
}

#[test]
fn on_the_h100_only_gpu_hitches_are_put_down_to_its_low_clock() {
    let report = Player::default().report(&demo());
    let by_clock = [236, 237, 238, 239, 1034, 1106].map(|frame| (frame, "gpu-clock"));
    let mut expected = [&by_clock[..], &[969, 981, 1022, 1097, 1101].map(|frame| (frame, "unknown"))].concat();
    expected.sort();
    assert_eq!(stutters(&report["streams"][0]), expected);
}

#[test]
fn the_h100s_frames_get_the_limits_that_its_game_wrote_down() {
    let Some(path) = shared("nvidia/h100-phases/frames.csv.xz") else { return };
    let mut text = String::new();
    lzma_rust2::XzReader::new(std::fs::File::open(path).unwrap(), false).read_to_string(&mut text).unwrap();
    let (truth, table) = (Table::parse(&text), Player::default().export(&demo()));
    let verdicts = table.cells("limited_by").into_iter().zip(table.cells("gpu_limit"));
    let is_right = |(truth, verdict): &(&str, (&str, &str))| match *truth {
        "capped" => matches!(verdict, ("cap" | "not-gpu", "")),
        "cpu" => matches!(verdict, ("cpu" | "not-gpu", "")),
        part => *verdict == ("gpu", part),
    };
    let right = truth.cells("limited_by").into_iter().zip(verdicts).filter(is_right).count();
    println!("{right} of {} frames are right", truth.row_count());
    assert!(100 * right >= 95 * truth.row_count());
}
