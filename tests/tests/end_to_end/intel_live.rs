//! The live Intel path, on simulated i915 and xe kernels. No GPU is involved.

use frameglass_tests::intel_gpu::{CLOCKS_PER_TICK, Chip};
use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::{median, wait_until};
use serde_json::Value;

use crate::intel_definitions::{install_small, player_with_mesa};
use crate::intel_recordings::{assert_on_the_beat, value};
use crate::window::{add_counter, save_preset, start_recording};

fn on(kernel: &str, arguments: &str) -> String {
    format!("simulated-intel {kernel} -- frameglass --root root {arguments}")
}

fn count(player: &Player, event: &str) -> usize {
    player.read("kernel.log").lines().filter(|line| *line == event).count()
}

#[track_caller]
fn assert_kept_the_rules(player: &Player) {
    assert!(!player.read("kernel.log").contains("refused"), "{}", player.read("kernel.log"));
    assert_eq!(count(player, "add"), count(player, "remove"), "a config was left behind");
}

fn has_gap(report: &Value, reason: &str) -> bool {
    report["gaps"].as_array().unwrap().iter().any(|gap| gap["reason"] == reason)
}

#[test]
fn the_core_set_gives_the_simulated_load_on_every_generation_and_both_drivers() {
    for kernel in ["i915 hsw", "i915 sklgt2", "i915 tglgt2", "xe tglgt2", "i915 acmgt3", "xe acmgt3"] {
        let (player, chip) = (Player::default(), Chip::named(kernel.split_once(' ').unwrap().1));
        player.run(&on(kernel, "record -o live --counter oa.CsThreads --duration 900ms")).succeeded();
        assert_kept_the_rules(&player);
        let (table, report) =
            (player.export("live --by sample --counter oa.CsThreads --counter oa.VsThreads"), player.report("live"));
        assert_on_the_beat(&table);
        let threads = table.numbers("oa.VsThreads");
        assert!(threads.iter().all(|count| *count == threads[0]) && !has_gap(&report, "lost"), "{kernel}");
        if chip.name != "hsw" {
            let percent =
                ["gpu.busy", "shader.issue", "shader.stalled", "shader.busy"].map(|id| value(&report, id).round());
            assert_eq!(percent, [60.0, 25.0, 50.0, 75.0], "{kernel}");
            assert_eq!(value(&report, "gpu.clock").round(), ((chip.report_hz * CLOCKS_PER_TICK) as f64 / 1e6).round());
            assert!((24.0..36.0).contains(&value(&report, "oa.NoContext")), "{kernel}");
        }
    }
}

#[test]
fn mesa_s_own_sets_pass_the_kernel_s_checks() {
    let Some(player) = player_with_mesa(&["icl", "bmg"]) else { return };
    for kernel in ["i915 icl", "xe bmg"] {
        player.run(&on(kernel, "record -o live --force --duration 300ms")).succeeded();
        assert!(
            ["gpu.busy", "shader.stalled", "memory.bandwidth"].iter().all(|id| value(&player.report("live"), id) > 0.0),
            "{kernel}"
        );
    }
    assert_kept_the_rules(&player);
}

#[test]
fn frames_get_their_share_of_the_counters() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    player.run(&on("i915 icl", "record -o game -- test-game --frames 60 --sleep-ms 8")).succeeded();
    let table = player.export("game --counter oa.VsThreads --counter gpu.busy");
    let (threads, lengths) = (table.numbers("oa.VsThreads"), table.numbers("frame_ms"));
    assert!(threads.len() >= 58);
    // The GPU starts 2,400 of them in a millisecond.
    assert!((0.8..1.2).contains(&(threads.iter().sum::<f64>() / lengths.iter().sum::<f64>() / 2400.0)));
    assert_eq!(median(table.numbers("gpu.busy")).round(), 60.0);
}

#[test]
fn counters_of_two_sets_are_refused_or_take_turns_as_estimates() {
    for (kernel, chip) in [("i915 icl", "icl"), ("xe bmg", "bmg")] {
        let player = Player::default();
        install_small(&player, chip);
        let both = "record -o live --counter oa.Threes --counter oa.Fives --duration 2500ms";
        player.run(&on(kernel, both)).failed_with(1, "or drop oa.Threes");
        player.run(&on(kernel, &format!("{both} --take-turns"))).succeeded();
        assert_kept_the_rules(&player);
        assert!(count(&player, "open") > 3);

        let samples = player.export("live --by sample");
        for (id, per_tick) in [("oa.Threes", 3.0), ("oa.Fives", 5.0)] {
            assert!(samples.numbers(id).iter().all(|events| *events == per_tick * 16_384.0), "a sample mixes the sets");
            let whole = player.export(&format!("live --by 1h --counter {id} --counter oa.GpuCoreClocks"));
            assert_eq!(whole.cells(&format!("{id}:estimated")), ["1"]);
            let share =
                whole.numbers(id)[0] / (per_tick * whole.numbers("oa.GpuCoreClocks")[0] / CLOCKS_PER_TICK as f64);
            assert!((0.98..1.02).contains(&share), "{id} is {share} of the truth");
        }
    }
}

#[test]
fn doctor_gives_the_sysctl_of_each_driver() {
    let player = Player::default();
    player.write("fault", "denied");
    for (kernel, sysctl) in [
        ("i915 icl", "sudo sysctl dev.i915.perf_stream_paranoid=0"),
        ("xe tglgt2", "sudo sysctl dev.xe.observation_paranoid=0"),
    ] {
        let output = player.run(&on(kernel, "doctor")).succeeded().output;
        assert!(
            output.contains(sysctl) && output.contains("every local user") && output.contains("[ok] GPU"),
            "{output}"
        );
    }
}

#[test]
fn an_unsupported_chip_keeps_its_frames() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    let outcome = player.run(&on("i915 sklgt1", "record -o game -- test-game --frames 30 --sleep-ms 5")).succeeded();
    assert!(outcome.messages.contains("no metric sets for this GPU (1902)"));
    assert_eq!(player.export("game").row_count(), 30);
}

/// From Overview round to itself.
const PRESETS: [&str; 7] = ["Shaders", "Memory", "Geometry", "Pixels", "CPU", "Sensors", "Overview"];

fn go_through(window: &Window<'_>, presets: &[&str]) {
    for preset in presets {
        window.press("ctrl+p");
        window.wait_for_title(preset);
    }
}

fn the_window_goes_through_every_error(kernel: &str) {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    player.write("fault", "denied");
    let window = Window::run(&player, &on(kernel, ""));
    window.wait_for_title("Overview");
    let file = start_recording(&player, &window);
    let threads = || player.export(&format!("{file} --by sample --counter oa.VsThreads")).numbers("oa.VsThreads");

    for (fault, reason) in [("denied", "not-permitted"), ("busy", "busy"), ("no-unit", "unsupported")] {
        player.write("fault", fault);
        // Changing the tracks makes a failed source try again at once.
        wait_until(reason, || {
            go_through(&window, &PRESETS);
            has_gap(&player.report(&file), reason)
        });
        window.screenshot(&format!("{}-{fault}", kernel.replace(' ', "-")));
    }
    player.write("fault", "taken");
    wait_until("samples", || !threads().is_empty());
    player.write("fault", "lost-report");
    wait_until("a longer sample", || threads().contains(&(2.0 * median(threads()))));
    assert!(!has_gap(&player.report(&file), "lost"));
    wait_until("a gap", || {
        player.write("fault", "overflow");
        std::thread::sleep(std::time::Duration::from_millis(300));
        player.write("fault", "");
        has_gap(&player.report(&file), "lost")
    });
    let before = threads().len();
    wait_until("more samples", || threads().len() > before + 500);
    let usual = median(threads());
    assert!(threads().iter().all(|count| *count <= 2.0 * usual), "a sample spans a loss");
    window.screenshot(&kernel.replace(' ', "-"));

    // The CPU preset has nothing of the GPU.
    go_through(&window, &PRESETS[..5]);
    wait_until("the stream to close", || count(&player, "open") == count(&player, "close"));
    window.quit().succeeded();
    assert_kept_the_rules(&player);
}

#[test]
fn the_window_goes_through_every_error_of_i915() {
    the_window_goes_through_every_error("i915 icl");
}

#[test]
fn the_window_goes_through_every_error_of_xe() {
    the_window_goes_through_every_error("xe acmgt3");
}

#[test]
fn the_window_takes_up_definitions_that_are_installed_while_it_runs() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    let window = Window::run(&player, &on("i915 icl", ""));
    wait_until("the core set", || count(&player, "open") == 1);
    install_small(&player, "icl");
    let file = start_recording(&player, &window);
    wait_until("the new counter", || {
        go_through(&window, &PRESETS);
        add_counter(&window, "oa.Fives");
        std::thread::sleep(std::time::Duration::from_millis(500));
        window.title().contains("changed")
    });
    save_preset(&window, "Fives");
    wait_until("its samples", || value(&player.report(&file), "oa.Fives") > 0.0);
}
