use super::*;

const VALIDATED: &str = "env VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LOADER_DEBUG=layer";

#[track_caller]
fn assert_valid(outcome: &Outcome) {
    assert!(outcome.messages.contains("Insert instance layer \"VK_LAYER_KHRONOS_validation"), "{}", outcome.messages);
    assert!(!outcome.output.contains("Validation"), "{}", outcome.output);
}

#[test]
fn gpu_time_tells_a_gpu_bound_game_from_a_cpu_bound_or_capped_one() {
    let (player, _screen) = player_with_screen();
    for submit in ["", "--submit2"] {
        let gpu_share = |behaviour| {
            let (table, _) = record(&player, &format!("-- test-game --frames 15 {submit} {behaviour}"));
            assert_eq!((table.row_count(), table.numbers("gpu_busy_ms").len()), (15, 14), "{behaviour}");
            share_of_frame(&table, "gpu_busy_ms")
        };
        let shares = ["--gpu-load 2000", "--gpu-load 1 --spin-ms 40", "--gpu-load 1 --sleep-ms 40"].map(gpu_share);
        assert!((0.85..=1.0).contains(&shares[0]) && shares[1] < 0.25 && shares[2] < 0.25, "{submit}: {shares:?}");
    }
}

#[test]
fn a_batch_that_waits_for_its_image_is_not_busy_meanwhile() {
    let (player, _screen) = player_with_screen();
    let (table, _) = record(&player, "-- test-game --frames 15 --submit2 --gpu-load 1 --image-wait-ms 40");
    assert_eq!(table.numbers("gpu_busy_ms").len(), 14);
    assert!(share_of_frame(&table, "gpu_busy_ms") < 0.25);
}

#[test]
fn statistics_stop_for_secondary_buffers_that_cannot_inherit_them() {
    let (player, _screen) = player_with_screen();
    let game = format!("{VALIDATED} test-game --frames 20 --gpu-load 1 --secondary");
    let (table, outcome) = record(&player, &format!("--counter pipeline.vertices -- {game}"));
    assert_valid(&outcome);
    assert!(outcome.messages.contains("would disturb test-game"), "{}", outcome.messages);
    assert_eq!((table.numbers("pipeline.compute_shaders").len(), table.numbers("gpu_busy_ms").len()), (0, 19));
}

#[test]
fn the_validation_layer_finds_nothing_wrong_with_what_the_probe_adds() {
    let (player, _screen) = player_with_screen();
    for (game, frames) in [
        ("test-game --gpu-load 1 --recreate-every 30 --windows 2", vec![100, 50]),
        ("test-game --gpu-load 1 --submit2 --devices 2", vec![100, 100]),
        ("vkcube --c 100 --width 64 --height 64", vec![100]),
    ] {
        for picks in ["", "--counter pipeline.vertices"] {
            let (table, outcome) = record(&player, &format!("{picks} -- {VALIDATED} {game}"));
            assert_valid(&outcome);
            assert_eq!(frame_counts(&player, "game.frameglass"), frames, "{game}");
            assert_eq!(table.numbers("gpu_busy_ms").len(), 99, "{game}");
        }
    }
}

#[test]
fn a_stutter_comes_with_its_compiles_waits_submits_and_present_mode() {
    let (player, _screen) = player_with_screen();
    let (table, _) = record(&player, "-- test-game --frames 40 --compile-every 10 --hitch-every 25 --hitch-ms 200");
    assert_eq!(frames_with(&table, "frame.compiles"), [9, 19, 29, 39]);
    assert_eq!(frames_with(&table, "frame.compile_time"), [9, 19, 29, 39]);
    assert!(table.cells("frame_ms")[24].parse::<f64>().unwrap() >= 200.0);
    assert_eq!(table.numbers("frame.submits"), [1.0; 40]);
    assert_eq!(frames_with(&table, "frame.acquire_wait").len(), 40);
    assert_eq!(frames_with(&table, "frame.present_wait"), (1..40).collect::<Vec<_>>());
    assert_eq!(table.numbers("frame.present_mode"), [2.0; 40]);
    assert_eq!(record(&player, "-- test-game --frames 3 --immediate").0.numbers("frame.present_mode"), [0.0; 3]);
}

#[test]
fn pipeline_statistics_are_exact_and_counted_only_when_picked() {
    let (player, _screen) = player_with_screen();
    for submit in ["", "--submit2"] {
        let (table, _) = record(&player, &format!("--counter pipeline.vertices -- test-game --gpu-load 2 {submit}"));
        assert_eq!(table.numbers("pipeline.compute_shaders"), [128_000.0; 99]);
    }
    let (table, _) = record(&player, "--counter pipeline.vertices -- vkcube --c 50 --width 64 --height 64");
    assert_eq!([table.numbers("pipeline.vertices"), table.numbers("pipeline.primitives")], [[36.0; 49], [12.0; 49]]);
    assert!(!record(&player, "-- test-game").0.headers.iter().any(|header| header.starts_with("pipeline.")));
}

#[test]
fn a_game_with_its_own_statistics_is_left_to_them() {
    let (player, _screen) = player_with_screen();
    let (table, outcome) = record(&player, "--counter pipeline.vertices -- test-game --own-statistics");
    assert!(outcome.messages.contains("would disturb test-game"), "{}", outcome.messages);
    assert_eq!((table.numbers("pipeline.vertices").len(), table.numbers("gpu_busy_ms").len()), (0, 99));
}

#[test]
fn a_monitor_joins_a_running_game_through_the_installed_layer() {
    let (player, _screen) = player_with_screen();
    let installed = player.run("frameglass setup layer").succeeded();
    assert!(installed.messages.contains("anti-cheat"), "{}", installed.messages);
    let game = player.start("test-game --frames 100000 --sleep-ms 10 --log log --until stop");
    wait_for_frames(&player, 5);
    let monitor = player.start("frameglass record -o late.frameglass --counter pipeline.vertices").recording();
    wait_for_frames(&player, 60);
    player.write("stop", "");
    game.finish().succeeded();
    let messages = monitor.interrupt().succeeded().messages;
    assert!(messages.contains("Restart test-game"), "{messages}");
    let table = player.export("late.frameglass");
    assert!(table.row_count() > 20 && table.numbers("gpu_busy_ms").len() == table.row_count() - 1);

    assert_eq!(count_frames(&player, "-- test-game"), [100], "`run` and the installed layer count once");
    let is_loaded = |variables| {
        let game = player.run(&format!("env VK_LOADER_DEBUG=layer {variables} test-game --frames 1")).succeeded();
        game.messages.contains("Insert instance layer \"VK_LAYER_FRAMEGLASS")
    };
    assert!(is_loaded("") && !is_loaded("FRAMEGLASS_DISABLE=1"));
    player.run("frameglass setup layer --remove").succeeded();
    assert!(!is_loaded("") && !player.path(".local/share/frameglass/layer").exists());
}

#[test]
fn a_proton_game_has_the_name_of_its_exe_and_no_cpu_time_of_dxvks_thread() {
    let (player, _screen) = player_with_screen();
    let (table, _) = record(&player, r#"-- bash -c 'exec -a "Z:\Games\Some Game.exe" test-game --engine DXVK'"#);
    assert_eq!(player.report("game.frameglass")["streams"][0]["name"], "Some Game.exe");
    assert_eq!((table.numbers("cpu_ms").len(), table.numbers("gpu_busy_ms").len()), (0, 99));
}
