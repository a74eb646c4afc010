//! Hard conditions. Hung sources and stalled disks are in the monitor's own tests, and `bench soak` watches memory.

use frameglass_tests::player::Player;
use frameglass_tests::screen::{Window, player_with_screen};
use frameglass_tests::{repository, wait_until};
use rustix::process::Signal;

use crate::intel_definitions::install_small;

#[test]
fn at_the_highest_rates_every_frame_and_sample_is_kept_or_counted() {
    let player = Player::default();
    install_small(&player, "bmg");
    let record = "frameglass --root root record -o run --json --rate 10000 --counter oa.Threes";
    let game = "test-gl-game --api headless --frames 4000 --cap-fps 2000";
    let summary = player.run(&format!("simulated-intel xe bmg -- {record} -- {game}")).json();
    let of =
        |name: &str| summary["sources"].as_array().unwrap().iter().find(|it| it["source"] == name).unwrap().clone();
    assert_eq!(summary["frames"].as_u64().unwrap() + of("Frames")["lost"].as_u64().unwrap(), 4000);

    let samples = player.export("run --by sample --counter oa.Threes");
    let (starts, ends) = (samples.numbers("start_ns"), samples.numbers("end_ns"));
    assert!(starts.len() > 10_000 && starts[1..] == ends[..ends.len() - 1], "time is unaccounted for");
}

#[test]
fn a_hundred_killed_games_leave_no_descriptor_or_mapping_behind() {
    let player = Player::default();
    let monitor = player.start("frameglass record -o run").recording();
    let held = || {
        let process = format!("/proc/{}", monitor.pid());
        let rings = std::fs::read_to_string(format!("{process}/maps")).unwrap().matches("memfd:").count();
        (std::fs::read_dir(format!("{process}/fd")).unwrap().count(), rings)
    };
    wait_until("it to listen", || player.run("frameglass control mark").code == Some(0));
    let before = held();
    for round in 0..10 {
        let start = |game| {
            player.start(&format!(
                "frameglass run -- test-gl-game --api headless --frames 100000 --sleep-ms 20 --log {round}-{game}"
            ))
        };
        let games: Vec<_> = (0..10).map(start).collect();
        wait_until("ten games", || (0..10).all(|game| player.read(&format!("{round}-{game}")).lines().count() > 5));
        games.iter().for_each(|game| game.signal(Signal::KILL));
    }
    wait_until("the games to be let go of", || held() <= before && held().1 == 0);
    monitor.interrupt().succeeded();
    assert_eq!(player.report("run")["streams"].as_array().unwrap().len(), 100);
}

/// Root may write anywhere but there.
const READ_ONLY: &str = "/proc/sys";

#[test]
fn a_read_only_home_stops_neither_the_window_nor_a_recording() {
    let (mut player, _screen) = player_with_screen();
    player.set("HOME", READ_ONLY);
    player.run("frameglass record --duration 200ms").failed_with(1, READ_ONLY);
    player.run("frameglass record -o run -- test-game --frames 20").succeeded();
    assert_eq!(player.report("run")["streams"][0]["frames"], 20);

    let window = Window::open(&player, "");
    crate::window::add_counter(&window, "swap used");
    window.wait_for_title("(changed)");
    window.press("ctrl+r");
    window.command("light theme", "Live");
    window.quit().succeeded();
}

#[test]
fn a_closed_or_full_standard_output_is_no_crash() {
    let (player, demo) = (Player::default(), repository().join("assets/demo.frameglass"));
    std::os::unix::fs::symlink(demo, player.path("demo")).unwrap();
    for command in
        ["report demo", "export demo -o -", "export demo --format png -o -", "counters", "compare demo --against demo"]
    {
        player.run(&format!("frameglass {command} >&- 2>&-")).succeeded();
        assert_eq!(
            player.run(&format!("bash -o pipefail -c 'frameglass {command} | true'")).code,
            Some(0),
            "{command}"
        );
        player.run(&format!("frameglass {command} >/dev/full")).failed_with(1, "No space left");
    }
}

#[test]
fn a_step_of_the_wall_clock_moves_no_sample() {
    let player = Player::default();
    player.write("offset", "+0");
    let clock = "env FAKETIME_TIMESTAMP_FILE=offset FAKETIME_NO_CACHE=1 FAKETIME_DONT_FAKE_MONOTONIC=1 \
                 LD_PRELOAD='/usr/$LIB/faketime/libfaketime.so.1'";
    let monitor = player.start(&format!("{clock} frameglass record -o run")).recording();
    for offset in ["-3h", "+2d"] {
        player.write("offset", offset);
        let shifted: i64 = player.run(&format!("{clock} date +%s")).output.trim().parse().unwrap();
        assert!((shifted - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64).abs() > 3600);
        std::thread::sleep(std::time::Duration::from_millis(600));
    }
    monitor.interrupt().succeeded();
    let samples = player.export("run --by sample --counter cpu.busy");
    let (starts, ends) = (samples.numbers("start_ns"), samples.numbers("end_ns"));
    assert!(starts.len() > 3 && starts[1..] == ends[..ends.len() - 1] && ends[ends.len() - 1] - starts[0] < 600e9);
    assert_eq!(player.report("run")["gaps"], serde_json::json!([]));
}
