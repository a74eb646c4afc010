//! Real kills, a really full disk, and the files of each release.

use std::time::SystemTime;

use frameglass_backend::files::Folders;
use frameglass_backend::presets::{Preset, Presets};
use frameglass_backend::settings::{Settings, Theme};
use frameglass_backend::time::now_ns;
use frameglass_tests::player::Player;
use frameglass_tests::screen::player_with_screen;
use frameglass_tests::{repository, wait_until};
use rustix::process::Signal;

/// A busy machine can hold up the recorder, so one try of these must keep to the bound.
const TRIES: usize = 4;

fn seconds_lost(player: &Player, file: &str, at_ns: i64) -> f64 {
    let lost_s = (at_ns as f64 - player.export(file).numbers("end_ns").last().unwrap()) / 1e9;
    println!("lost {lost_s:.2} s");
    lost_s
}

#[test]
fn a_kill_loses_at_most_a_second() {
    let (player, _screen) = player_with_screen();
    let _game = player.start("frameglass run -- test-game --frames 1000000 --sleep-ms 4");
    assert!((0..TRIES).any(|_| {
        let recorder = player.start("frameglass record -o killed --force").recording();
        wait_until("two seconds of frames", || {
            player.report("killed")["streams"][0]["duration_s"].as_f64() > Some(2.0)
        });
        // Just before the next flush.
        std::thread::sleep(std::time::Duration::from_millis(350));
        recorder.signal(Signal::KILL);
        seconds_lost(&player, "killed", now_ns()) <= 1.0
    }));
}

#[test]
fn a_full_disk_is_foretold_and_loses_at_most_a_second() {
    let (player, _screen) = player_with_screen();
    let _game = player.start("frameglass run -- test-game --frames 1000000 --sleep-ms 4");
    player.write("fill", "frameglass record -o disk/run; status=$?; cp -p disk/run full; exit $status");
    assert!((0..TRIES).any(|_| {
        let outcome = player.run("bwrap --dev-bind / / --size 32768 --tmpfs ~/disk sh fill");
        assert!(outcome.messages.contains("recording stops when it is full"), "{}", outcome.messages);
        outcome.failed_with(1, "No space left");
        let age = SystemTime::now().duration_since(player.path("full").metadata().unwrap().modified().unwrap());
        let filled_ns = now_ns() - age.unwrap().as_nanos() as i64;
        seconds_lost(&player, "full", filled_ns) <= 1.0
    }));
}

/// Returns the release's settings and its preset.
fn assert_opens_whole(release: &str) -> (Settings, Preset) {
    let (player, folder) = (Player::default(), repository().join("tests/fixtures").join(release));
    let session = format!("'{}'", folder.join("session.frameglass").display());
    assert_eq!(player.run(&format!("frameglass report {session} --whole")).succeeded().messages, "");
    let counters = "--counter frame.time --counter frame.cpu --counter cpu.busy --counter game.memory";
    let exported = player.run(&format!("frameglass export {session} --by sample {counters} -o -")).succeeded().output;
    assert_eq!(exported, std::fs::read_to_string(folder.join("session.csv")).unwrap());

    let folders = Folders { config: folder.clone(), data: folder };
    let settings = Settings::load(&folders).unwrap();
    let preset = Presets::new(&folders).find(settings.preset.as_ref().unwrap()).unwrap().load().unwrap();
    (settings, preset)
}

#[test]
fn the_files_of_version_0_1_open_whole() {
    let (_, preset) = assert_opens_whole("0.1");
    assert_eq!((preset.tracks.len(), preset.tracks[12].id.as_str()), (13, "cpu.core0"));
}

#[test]
fn the_files_of_version_0_2_open_whole() {
    let (settings, preset) = assert_opens_whole("0.2");
    assert_eq!(
        (preset.tracks[0].look.height, preset.tracks[2].look.heat_map, preset.formulas.len()),
        (Some(120), true, 1)
    );
    assert_eq!((settings.hotkeys.record.as_str(), settings.game_presets["vkcube"].as_str()), ("LOGO+r", "Mine"));
    assert_eq!((u32::from(settings.last_minutes), settings.alerts[0].threshold, settings.window.zoom), (7, 50.0, 1.25));
    assert_eq!(
        (settings.layout.unwrap().tracks.len(), settings.favourites.len(), settings.theme),
        (1, 1, Theme::Light)
    );

    let session = format!("'{}'", repository().join("tests/fixtures/0.2/session.frameglass").display());
    let (player, formula) = (Player::default(), "--by 1h --counter my.spare");
    assert_eq!(player.report(&session)["markers"][0]["label"], "boss");
    assert_eq!(player.export(&format!("{session} {formula}")).numbers("my.spare").len(), 1);
}
