//! `run` and `record` with Vulkan games.

use frameglass_tests::player::{Player, Running};
use frameglass_tests::screen::{Window, player_with_screen};
use frameglass_tests::{median, wait_until};
use rustix::process::Signal;

const ENDLESS_GAME: &str = "test-game --frames 1000000 --sleep-ms 4";

/// Checks that a recording's frames are exactly the presents in a log, and returns the median error in milliseconds.
#[track_caller]
fn assert_same_frames(player: &Player, recording: &str, log: &str) -> f64 {
    let logged: Vec<f64> = player.read(log).lines().map(|line| line.parse().unwrap()).collect();
    let recorded = player.export(recording).numbers("end_ns");
    assert_eq!(recorded.len(), logged.len());
    let next_logged = logged[1..].iter().chain([&f64::INFINITY]);
    assert!(
        recorded
            .iter()
            .zip(&logged)
            .zip(next_logged)
            .all(|((recorded, logged), next)| logged <= recorded && recorded < next)
    );
    median(recorded.iter().zip(&logged).map(|(recorded, logged)| (recorded - logged) / 1e6))
}

fn frames_so_far(player: &Player, file: &str) -> u64 {
    player.report(file)["streams"][0]["frames"].as_u64().unwrap_or(0)
}

fn record_until_frames(player: &Player, line: &str, file: &str) -> Running {
    let recorder = player.start(line).recording();
    wait_until("frames", || frames_so_far(player, file) >= 20);
    recorder
}

#[test]
fn every_frame_is_recorded_with_its_time_and_cpu_time() {
    let (player, _screen) = player_with_screen();
    player
        .run("frameglass record -o game -- test-game --frames 200 --spin-ms 4 --sleep-ms 4 --log presents")
        .succeeded();
    let error_ms = assert_same_frames(&player, "game", "presents");
    println!("median error of a present's time: {error_ms} ms");
    assert!(error_ms < 0.2);

    let table = player.export("game");
    assert_eq!(table.cells("frame_ms")[0], "", "no present came before the first");
    assert!(median(table.numbers("frame_ms")) >= 8.0);
    assert!((4.0..7.0).contains(&median(table.numbers("cpu_ms"))), "sleeping is not CPU time");
    assert!(table.numbers("game.busiest_thread").iter().any(|percent| *percent > 0.0));
    assert_eq!(player.report("game")["streams"][0]["name"], "test-game");
}

#[test]
fn two_recordings_beside_a_window_each_hold_their_own_game() {
    let (player, _screen) = player_with_screen();
    let window = Window::open(&player, "");
    let recorders = ["a", "b"].map(|name| {
        player
            .start(&format!("frameglass record -o {name} -- {ENDLESS_GAME} --until stop --log {name}.log"))
            .recording()
    });
    let _watched = player.start("frameglass run -- vkcube");
    window.wait_for_title("vkcube");
    wait_until("both games", || frames_so_far(&player, "a") >= 50 && frames_so_far(&player, "b") >= 50);
    player.write("stop", "");
    for (recorder, name) in recorders.into_iter().zip(["a", "b"]) {
        recorder.finish().succeeded();
        assert_eq!(player.report(name)["streams"].as_array().unwrap().len(), 1);
        assert_same_frames(&player, name, &format!("{name}.log"));
    }
}

#[test]
fn monitors_come_and_go_while_a_game_runs() {
    let (player, _screen) = player_with_screen();
    let game = player.start(&format!("frameglass run -- {ENDLESS_GAME} --until stop --log presents"));
    wait_until("the game", || !player.read("presents").is_empty());

    let killed = record_until_frames(&player, "frameglass record -o first", "first");
    let stopped = record_until_frames(&player, "frameglass record -o second", "second");
    killed.signal(Signal::KILL);
    stopped.signal(Signal::STOP);
    record_until_frames(&player, "frameglass record -o third", "third").interrupt().succeeded();
    player.write("stop", "");
    game.finish().succeeded();

    assert!(player.run("frameglass report first").succeeded().messages.contains("cut short"));
    assert!(frames_so_far(&player, "first") >= 20);
}

#[test]
fn games_come_and_go_while_a_monitor_runs() {
    let (player, _screen) = player_with_screen();
    let recorder = player.start("frameglass record -o both").recording();
    for (frames, log) in [(30, "short"), (50, "long")] {
        player.run(&format!("frameglass run -- test-game --frames {frames} --log {log}")).succeeded();
    }
    recorder.interrupt().succeeded();
    assert_same_frames(&player, "both", "long");
    assert_same_frames(&player, "both --stream 1", "short");
}

#[test]
fn a_game_that_crashes_leaves_a_whole_recording() {
    let (player, _screen) = player_with_screen();
    player
        .run("frameglass record -o game -- test-game --frames 60 --log presents --crash")
        .failed_with(137, "Saved game");
    assert_same_frames(&player, "game", "presents");
    assert_eq!(player.run("frameglass report game").succeeded().messages, "");
}

#[test]
fn each_window_is_one_stream_across_new_swapchains_and_validation_is_silent() {
    let (mut player, _screen) = player_with_screen();
    player.set("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    let outcome =
        player.run("frameglass record -o game -- test-game --frames 60 --windows 2 --recreate-every 7").succeeded();
    assert!(!format!("{}{}", outcome.output, outcome.messages).contains("Validation"), "{}", outcome.output);
    let frames: Vec<_> =
        player.report("game")["streams"].as_array().unwrap().iter().map(|stream| stream["frames"].clone()).collect();
    assert_eq!(frames, [60, 30]);
}

#[test]
fn a_launcher_that_exits_does_not_end_the_recording_of_its_game() {
    let (player, _screen) = player_with_screen();
    player.write(
        "launcher",
        "test-game --frames 150 --sleep-ms 5 --log presents &\nuntil [ -s presents ]; do sleep 0.01; done",
    );
    player.run("frameglass record -o game -- sh launcher").succeeded();
    assert_same_frames(&player, "game", "presents");
}

#[test]
fn the_time_being_up_ends_the_recording_but_not_the_game() {
    let (player, _screen) = player_with_screen();
    let recorder = player.start(&format!("frameglass record -o game --duration 300ms -- {ENDLESS_GAME} --until stop"));
    wait_until("the end of the recording", || recorder.messages().contains("Waiting for the game"));
    assert_eq!(player.run("frameglass report game").succeeded().messages, "");
    player.write("stop", "");
    recorder.finish().succeeded();
}

#[test]
fn the_status_and_arguments_of_a_game_pass_through() {
    let player = Player::default();
    player
        .run("frameglass run -- sh -c 'echo \"$1\" >&2; exit 7' sh '--json $(two words)'")
        .failed_with(7, "--json $(two words)");
    player.run("frameglass record -- sh -c 'exit 9'").failed_with(9, ".local/share/frameglass/sessions/sh_");
    player.run("frameglass record -o never -- no-such-game").failed_with(127, "cannot start no-such-game");
    assert!(!player.path("never").exists());
    player.start("frameglass record -o asked -- sleep 600").recording().interrupt().failed_with(130, "Saved asked");
}

#[test]
fn a_game_starts_even_when_the_probe_and_the_recording_cannot() {
    let mut player = Player::default();
    player.write("not-a-folder", "");
    ["XDG_DATA_HOME", "XDG_RUNTIME_DIR"].into_iter().for_each(|name| player.set(name, player.path("not-a-folder")));
    assert!(player.run("frameglass run -- touch ran").succeeded().messages.contains("without the probe"));
    player.run("frameglass record -- touch recorded").failed_with(1, "without being recorded");
    assert!(player.path("ran").exists() && player.path("recorded").exists());
}

#[test]
fn without_frames_the_export_is_by_sample_and_the_cost_is_counted() {
    let player = Player::default();
    let summary = player.run("frameglass record -o idle --counter cpu.core0 --rate 20 --duration 600ms --json").json();
    let system =
        summary["sources"].as_array().unwrap().iter().find(|source| source["source"] == "CPU and memory").unwrap();
    assert_eq!((&system["requested_hz"], &system["lost"]), (&20.0.into(), &0.into()));
    assert!(system["achieved_hz"].as_f64() > Some(0.0) && summary["cpu_seconds"].as_f64() > Some(0.0));
    let table = player.export("idle");
    assert_eq!(table.headers[..2], ["start_ns", "end_ns"]);
    assert!(table.row_count() > 0 && table.numbers("cpu.core0").iter().all(|percent| (0.0..=100.0).contains(percent)));
    let mode = std::os::unix::fs::PermissionsExt::mode(&player.path("idle").metadata().unwrap().permissions());
    assert_eq!(mode & 0o077, 0, "other users can read the recording");
}
