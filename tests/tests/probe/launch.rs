use std::process::Command;

use frameglass_tests::repository;

use super::*;

/// What a variable holds in a game.
fn variable(player: &Player, before: &str, name: &str) -> String {
    player.run(&format!("{before} printenv {name}")).output.trim_end().to_owned()
}

fn check(player: &Player, name: &str) -> serde_json::Value {
    let checks = player.run("frameglass doctor --json").json();
    checks.as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().clone()
}

#[test]
fn either_hook_can_be_loaded_alone_and_proton_gets_the_layer_alone() {
    let (mut player, _screen) = player_with_screen();
    for (hooks, vulkan, opengl) in [("vulkan", vec![100], vec![]), ("opengl", vec![], vec![100])] {
        assert_eq!(count_frames(&player, &format!("--hooks {hooks} -- test-game")), vulkan);
        assert_eq!(count_frames(&player, &format!("--hooks {hooks} -- test-gl-game")), opengl);
    }
    player.set("LD_PRELOAD", "libm.so.6 libdl.so.2");
    let nested = variable(&player, "frameglass run -- frameglass run --", "LD_PRELOAD");
    assert!(nested.ends_with("probe.so:libm.so.6 libdl.so.2") && nested.matches("probe.so").count() == 1, "{nested}");
    player.write("Proton 9/proton", "exec \"$@\"");
    for before in ["frameglass run -- sh 'Proton 9/proton'", "env SteamAppId=730 frameglass run --"] {
        assert_eq!(variable(&player, before, "LD_PRELOAD"), "libm.so.6 libdl.so.2");
        assert!(variable(&player, before, "XDG_DATA_DIRS").contains("frameglass/probe"));
    }
    assert!(variable(&player, "env SteamAppId=730 frameglass run --hooks both --", "LD_PRELOAD").contains("probe.so"));
    assert_eq!(variable(&player, "env FRAMEGLASS_DISABLE=1 frameglass run --", "XDG_DATA_DIRS"), "");
}

#[test]
fn a_data_folder_with_a_space_in_its_name_works() {
    let (mut player, _screen) = player_with_screen();
    player.set("XDG_DATA_HOME", player.path("my data"));
    assert_eq!(count_frames(&player, "-- sh -c 'test-gl-game && test-game --frames 50'"), [100, 50]);
}

#[test]
fn a_listed_program_is_left_alone_but_not_the_game_that_it_starts() {
    let (player, _screen) = player_with_screen();
    let games = "-- sh -c 'test-gl-game && test-game --frames 50'";
    assert_eq!(count_frames(&player, "-- bash -c 'exec -a steamwebhelper test-gl-game'"), [0; 0]);
    let list = ".config/frameglass/never-attach.txt";
    assert!(player.read(list).contains("\nsteamwebhelper\n"));
    player.write(list, "sh\r\nTEST-GL-GAME\r\n");
    assert_eq!(count_frames(&player, games), [50]);
    player.write(list, "test-game");
    assert_eq!(count_frames(&player, games), [100]);

    player.write(list, b"\xff\xfea\0");
    let (_, outcome) = record(&player, games);
    assert!(outcome.messages.contains("never-attach.txt must be saved as UTF-8"), "{}", outcome.messages);
    assert_eq!(
        (frame_counts(&player, "game.frameglass"), &check(&player, "Never-attach list")["ok"]),
        (vec![], &false.into())
    );
}

#[test]
fn flatpaks_launch_options_work_where_only_steams_folder_is_visible() {
    let (player, _screen) = player_with_screen();
    player.run("frameglass setup flatpak").failed_with(1, "install the Flatpak of Steam");
    let steam = player.path(".var/app/com.valvesoftware.Steam");
    std::fs::create_dir_all(&steam).unwrap();
    assert_eq!(check(&player, "Flatpak Steam")["ok"], false);
    let advice = player.run("frameglass setup flatpak").succeeded().messages;
    assert_eq!(check(&player, "Flatpak Steam")["ok"], true);

    let options: Vec<_> = advice.lines().filter(|line| line.ends_with("%command%")).collect();
    let commands = options.iter().zip(["test-game --frames 50", "test-gl-game"]);
    player.write("launch", commands.map(|(option, game)| option.replace("%command%", game) + "\n").collect::<String>());
    let hidden = format!("--tmpfs '{}' --tmpfs /dev/shm", player.path(".local").display());
    std::fs::create_dir_all(player.path(".local")).unwrap();
    let sandbox = format!("bwrap --dev-bind / / --unshare-pid --unshare-ipc --proc /proc {hidden}");
    let sandbox = if player.run(&format!("{sandbox} true")).code == Some(0) {
        sandbox
    } else {
        skip("namespaces are not permitted here, so the games run without a sandbox");
        String::new()
    };
    let monitor = player.start("frameglass record -o game.frameglass").recording();
    assert_eq!(player.run(&format!("{sandbox} sh -e launch")).succeeded().messages, "");
    monitor.interrupt().succeeded();
    assert_eq!(frame_counts(&player, "game.frameglass"), [100, 50]);

    player.run("frameglass setup flatpak --remove").succeeded();
    assert_eq!(std::fs::read_dir(steam.join("data")).unwrap().count(), 0);
}

#[test]
fn a_game_in_its_own_namespaces_is_recorded_with_its_process() {
    let (player, _screen) = player_with_screen();
    let container = "bwrap --dev-bind / / --unshare-pid --unshare-ipc --proc /proc --tmpfs /dev/shm";
    if player.run(&format!("{container} true")).code != Some(0) {
        return skip("namespaces are not permitted here");
    }
    for game in ["test-game", "test-gl-game"] {
        let (table, _) = record(&player, &format!("-- {container} {game} --sleep-ms 10"));
        assert_eq!(table.row_count(), 100);
        assert!(table.numbers("game.memory").iter().any(|bytes| *bytes > 20e6), "{game}");
    }
}

#[test]
fn a_32_bit_game_is_recorded() {
    let (player, _screen) = player_with_screen();
    let has_probe = check(&player, "32-bit games");
    if has_probe["ok"] == false {
        assert!(has_probe["fix"]["command"].as_str().unwrap().contains("i686"));
        return skip("Frameglass was built without Rust's i686 target");
    }
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition", "2024", "--target", "i686-unknown-linux-gnu", "tests/src/bin/test-gl-game.rs", "-o"]);
    if !rustc.arg(player.path("game32")).current_dir(repository()).output().unwrap().status.success() {
        return skip("there are no 32-bit OpenGL libraries to link a game to");
    }
    for arguments in ["--route linked", "--route dlsym", "--route proc --api egl"] {
        let (table, outcome) = record(&player, &format!("--counter pipeline.vertices -- ./game32 {arguments}"));
        assert!(!outcome.messages.contains("ld.so"), "{}", outcome.messages);
        assert_eq!((table.row_count(), table.numbers("pipeline.vertices")[0]), (100, 3.0));
        assert!(table.numbers("frame.gpu_span").len() >= 98);
    }
}

#[test]
fn the_probe_asks_for_nothing_newer_than_glibc_2_17() {
    let player = Player::default();
    player.run("frameglass setup layer").succeeded();
    let needs = player.run("readelf --version-info .local/share/frameglass/layer/*86*/*.so").succeeded().output;
    let minors = needs.split("GLIBC_2.").skip(1).map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next());
    let newest = minors.map(|minor| minor.unwrap().parse::<u32>().unwrap()).max().unwrap();
    assert!(newest <= 17, "{needs}");
}
