//! Real kills, a really full disk, and the files of the first release.

use std::time::SystemTime;

use frameglass_backend::files::Folders;
use frameglass_backend::settings::Settings;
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

#[test]
fn the_files_of_version_0_1_open_whole() {
    let (player, folder) = (Player::default(), repository().join("tests/fixtures/0.1"));
    let session = format!("'{}'", folder.join("session.frameglass").display());
    assert_eq!(player.run(&format!("frameglass report {session}")).succeeded().messages, "");
    let counters = "--counter frame.time --counter frame.cpu --counter cpu.busy --counter game.memory";
    let exported = player.run(&format!("frameglass export {session} --by sample {counters} -o -")).succeeded().output;
    assert_eq!(exported, std::fs::read_to_string(folder.join("session.csv")).unwrap());

    let folders = Folders { config: folder.clone(), data: folder };
    let name = Settings::load(&folders).unwrap().preset.unwrap();
    let preset = frameglass_backend::presets::Presets::new(&folders).find(&name).unwrap().load().unwrap();
    assert_eq!((name.as_str(), preset.tracks.len(), preset.tracks[12].id.as_str()), ("Mine", 13, "cpu.core0"));
}
