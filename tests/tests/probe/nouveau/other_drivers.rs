//! The simulated radeonsi and iris take counters as the real ones do, but every count is zero.

use super::*;

#[test]
fn a_running_game_lists_its_drivers_counters_and_reads_them_in_turns() {
    let Some(player) = player_with_rig() else { return };
    player.run("frameglass counters gl.").failed_with(1, "Only a running OpenGL game");
    for (gpu, count, ids) in [
        ("radeonsi navi21", 15_735, ["gl.CB0_0002", "gl.SQ_PS_0004"]),
        ("iris tgl", 202, ["gl.Samples_Written", "gl.EU_Active"]),
    ] {
        let game = player.start(&format!("with-fake-gpu {gpu} -- frameglass run -- {GAME} --frames 100000 --log log"));
        wait_for_frames(&player, 5);
        let listed = player.run("frameglass counters gl. --json").json();
        let listed: Vec<_> = listed.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect();
        assert_eq!(listed.iter().filter(|id| id.starts_with("gl.")).count(), count, "{gpu}");
        assert!(ids.iter().all(|id| listed.contains(id)), "{gpu}");
        drop(game);
        player.write("log", "");

        let (table, outcome) =
            record_on(&player, gpu, &format!("{} gl.Nothing", ids.join(" ")), &format!("{GAME} --frames 250"));
        assert!(ids.iter().all(|id| table.numbers(id).len() > 3), "{gpu}: {}", outcome.messages);
        assert!(outcome.messages.contains("which has no gl.Nothing"), "{}", outcome.messages);
    }
    let (_, outcome) = record_on(&player, "radeonsi navi31", "gl.CB0_0002", GAME);
    assert!(outcome.messages.contains("offers no counters through OpenGL"), "{}", outcome.messages);
}
