//! Which GPU is read: a card by default, the game's once there is one, and one that is plugged in later.

use frameglass_tests::machine::{Card, empty_root};
use frameglass_tests::player::Player;
use frameglass_tests::{wait_for, wait_until};

use super::{value, wait_for_gap, with_radeon};

/// Starts once the file `go` exists, after telling its process id.
pub const GAME: &str = "sh -c 'echo $$ >pid; until [ -e go ]; do sleep 0.05; done; exec test-game --frames 99999 --sleep-ms 10 --until end'";

/// Gives the game memory on the APU, after a mere look at the card.
pub fn start_game_on_apu(player: &Player, card: &Card, apu: &Card) -> u32 {
    let pid = wait_for("the game", || player.read("pid").strip_suffix('\n')?.parse().ok());
    card.set_client(pid, "test-game", 0, 0);
    apu.set_client(pid, "test-game", 300, 0);
    player.write("go", "");
    pid
}

#[test]
fn a_recording_moves_to_the_games_gpu_unless_one_was_named() {
    for (option, address) in [("", "0000:64:00.0"), ("--gpu 03:00.0", "0000:03:00.0")] {
        let (mut player, card) = with_radeon();
        let _screen = frameglass_tests::screen::Screen::new(&mut player);
        let apu = Card::apu(&player.path("root"));
        apu.set_client(900, "compositor", 50, 0);
        let recorder = player.start(&format!("frameglass record --root root {option} -o live -- {GAME}")).recording();
        wait_until("the card", || player.report("live")["gpu"]["address"] == "0000:03:00.0");
        start_game_on_apu(&player, &card, &apu);
        let game_mib = if option.is_empty() { 300.0 } else { 0.0 };
        wait_until("the game's memory", || {
            let table = player.run("frameglass export live --by sample --counter game.vram -o -").output;
            table.lines().last().is_some_and(|row| row.ends_with(&format!(",{}", game_mib * 1_048_576.0)))
        });
        wait_until("frames", || player.report("live")["streams"][0]["frames"].as_u64() > Some(50));
        player.write("end", "");
        recorder.finish().succeeded();
        let (report, watts) = (player.report("live"), if option.is_empty() { 9.0 } else { 250.0 });
        assert_eq!((report["gpu"]["address"].as_str(), value(&report, "gpu.power")), (Some(address), Some(watts)));
    }
}

#[test]
fn a_gpu_that_is_plugged_in_is_read_and_one_that_is_pulled_leaves_a_gap() {
    let player = Player::default();
    empty_root(&player.path("root"));
    let recorder = player.start("frameglass record --root root -o live").recording();
    let card = Card::radeon(&player.path("root"));
    wait_until("readings", || value(&player.report("live"), "gpu.clock") == Some(2400.0));
    card.unplug();
    wait_for_gap(&player, "The GPU has been removed");
    Card::radeon(&player.path("root")).set(&[("mem_busy_percent", "100")]);
    wait_until("readings again", || value(&player.report("live"), "memory.busy") > Some(42.0));
    recorder.interrupt().succeeded();
}

#[test]
fn nvidias_driver_gives_each_process_its_load_and_memory() {
    let mut player = Player::default();
    player.plug_in_nvidia("AD102");
    let device = &player.run("frameglass devices --json").json()[0];
    let process = &device["processes"][0];
    assert_eq!((&process["name"], &process["vram_bytes"]), (&"frameglass".into(), &(1u64 << 30).into()));
    assert_eq!(
        [&process["busy"], &process["engines"]["enc"], &device["readings"]["gpu.others_busy"]],
        [58.0, 9.0, 58.0]
    );
}
