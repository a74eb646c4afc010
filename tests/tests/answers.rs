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
        ("test-game --compile-every 40 --gpu-load 1", "shader-compile"),
        ("test-gl-game --hitch-every 40", "cpu-work"),
        ("test-gl-game --compile-every 40", "shader-compile"),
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
