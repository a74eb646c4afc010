use frameglass_tests::wait_for;
use frameglass_wire::counters::{LONGEST_REPORT, Obstacle, Order, Pass, Report};
use frameglass_wire::link::{Greeting, Listener, counters_channel};

use super::*;

#[track_caller]
fn assert_told(outcome: &Outcome, words: &str) {
    assert!(outcome.messages.contains(words), "{}", outcome.messages);
}

#[test]
fn a_game_without_mp_counters_says_why_and_keeps_its_frames() {
    let (player, _screen) = player_with_screen();
    let zink = "env LIBGL_ALWAYS_SOFTWARE=1 MESA_LOADER_DRIVER_OVERRIDE=zink GALLIUM_DRIVER=zink test-gl-game";
    for (game, why) in
        [("test-game", "draws with Vulkan"), (zink, "runs on Zink"), ("test-gl-game", "runs on llvmpipe")]
    {
        let (table, outcome) = record(&player, &format!("--counter mp.ipc -- {game} --sleep-ms 4"));
        assert_eq!((table.row_count(), table.numbers("mp.inst_executed").len()), (100, 0), "{game}");
        assert_told(&outcome, why);
    }
    let Some(player) = player_with_rig() else { return };
    for (chipset, why) in [("134", "Pascal and later"), ("50", "G80 has no MP counters")] {
        let (table, outcome) = record_on(&player, &format!("nouveau {chipset}"), "mp.branch", GAME);
        assert_eq!((table.row_count(), table.numbers("mp.branch").len()), (100, 0));
        assert_told(&outcome, why);
    }
}

#[test]
fn the_game_and_mesas_overlay_come_first() {
    let Some(player) = player_with_rig() else { return };
    let (table, outcome) = record_on(&player, "nouveau 84", "mp.branch", &format!("{GAME} --own-monitor 80"));
    assert_eq!(assert_exact(&table, "mp.branch", 29_404.0).last(), Some(&79));
    assert_told(&outcome, "uses the GPU's counters itself");

    let with_hud = |hud| record_on(&player, "nouveau 84", "mp.branch", &format!("env GALLIUM_HUD={hud} {GAME}"));
    let (table, outcome) = with_hud("fps,.dmetric-branch_efficiency");
    assert_eq!(table.numbers("mp.branch"), [0.0; 0]);
    assert_told(&outcome, "GALLIUM_HUD uses");
    assert_exact(&with_hud("fps").0, "mp.branch", 29_404.0);
}

#[test]
fn a_game_that_is_linked_to_the_extension_comes_first_too() {
    let Some(player) = player_with_rig() else { return };
    player.write("own.c", "void glBeginPerfMonitorAMD(unsigned); void count(void) { glBeginPerfMonitorAMD(1); }");
    player.run("cc -shared -fPIC own.c -o own.so -l:libGL.so.1").succeeded();
    let game = format!("sh -c 'LD_PRELOAD=$LD_PRELOAD:./own.so exec {GAME}'");
    assert_told(&record_on(&player, "nouveau e4", "mp.ipc", &game).1, "uses the GPU's counters itself");
}

#[test]
fn pending_errors_stay_and_several_contexts_do_no_harm() {
    let Some(player) = player_with_rig() else { return };
    let (table, _) = record_on(&player, "nouveau e4", "mp.branch pipeline.vertices", &format!("{GAME} --awkward 1"));
    assert_eq!(table.cells("mp.branch")[99], "59104");
    let (table, outcome) =
        record_on(&player, "nouveau e4", "mp.branch", &format!("{GAME} --windows 2 --reopen-every 40"));
    assert_eq!(table.numbers("mp.branch"), [0.0; 0]);
    assert_told(&outcome, "changes its OpenGL context");
}

#[test]
fn results_that_never_come_hold_nothing_up() {
    let Some(mut player) = player_with_rig() else { return };
    player.set("FAKE_GPU_LAG_MS", "600000");
    let (table, outcome) = record_on(&player, "nouveau e4", "mp.branch", GAME);
    assert_eq!((table.row_count(), table.numbers("mp.branch").len()), (100, 0));
    assert_told(&outcome, "has not delivered");
}

#[test]
fn a_second_monitor_shares_the_same_counters_and_is_told_of_others() {
    let Some(player) = player_with_rig() else { return };
    let monitor =
        |name: &str, id| player.start(&format!("frameglass record -o {name}.frameglass --counter {id}")).recording();
    let first = monitor("first", "mp.branch");
    let game = player
        .start(&format!("with-fake-gpu nouveau e4 -- frameglass run -- {GAME} --frames 100000 --log log --until stop"));
    wait_for_frames(&player, 100);
    let [same, other] = [monitor("same", "mp.branch"), monitor("other", "mp.ipc")];
    wait_for_frames(&player, 250);
    player.write("stop", "");
    game.finish().succeeded();
    assert_told(&other.interrupt().succeeded(), "Another Frameglass");
    for (monitor, file) in [(first, "first.frameglass"), (same, "same.frameglass")] {
        monitor.interrupt().succeeded();
        assert!(player.export(file).numbers("mp.branch").contains(&59_104.0), "{file}");
    }
}

#[test]
fn the_probe_refuses_orders_that_would_crash_the_game() {
    let Some(player) = player_with_rig() else { return };
    let [_frames, listener] =
        [channel(&player), counters_channel(&channel(&player))].map(|it| Listener::bind(&it).unwrap());
    let game =
        player.start(&format!("with-fake-gpu nouveau e4 -- frameglass run -- {GAME} --frames 100000 --until stop"));
    let (link, mut room) = (wait_for("the game", || listener.accept()), vec![0; LONGEST_REPORT]);
    wait_until("its greeting", || matches!(link.receive_greeting(), Greeting::Game { .. }));
    let mut wait_for_report = |is_it: &dyn Fn(Report<'_>) -> bool| {
        wait_until("a report", || {
            loop {
                match link.receive(&mut room).unwrap().and_then(Report::from_bytes).map(is_it) {
                    Some(false) => {}
                    found => break found.is_some(),
                }
            }
        });
    };
    wait_for_report(&|report| report == Report::Listed);
    let order = |group, counters: &[u32]| {
        let passes = vec![Pass { group, counters: counters.to_vec() }];
        assert!(link.send(&Order { wants_list: false, passes }.to_bytes()));
    };
    // Five counters of domain A, the metric that lacks an input, and a counter and a group that do not exist.
    for (group, counters) in [(0, &[2, 3, 4, 5, 6][..]), (1, &[10]), (0, &[45]), (2, &[0])] {
        order(group, counters);
        wait_for_report(&|report| matches!(report, Report::Obstacle { obstacle: Obstacle::Refused, .. }));
        order(0, &[4]);
        wait_for_report(&|report| matches!(report, Report::Counts(_)));
    }
    player.write("stop", "");
    assert_eq!(game.finish().succeeded().messages.matches("Not enough").count(), 0);
}
