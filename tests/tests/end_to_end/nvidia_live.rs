//! The live NVIDIA path, against the stand-in that enforces the calling order. No GPU is involved.

use frameglass_tests::player::Player;
use frameglass_tests::screen::Screen;
use frameglass_tests::{THIRTEEN_METRICS, median, wait_until};
use serde_json::Value;

const WARPS: &str = "pm.tpc__warps_launched_shader_ps.sum";

pub fn player(chip: &str, cuda_major: u32) -> Player {
    let mut player = Player::default();
    player.plug_in_nvidia(chip);
    player.install_simulated_cupti(cuda_major);
    player
}

fn counter<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["counters"].as_array().unwrap().iter().find(|counter| counter["id"] == id).unwrap_or(&Value::Null)
}

fn reasons(report: &Value) -> Vec<&str> {
    report["gaps"].as_array().unwrap().iter().map(|gap| gap["reason"].as_str().unwrap()).collect()
}

fn assert_counts_up(values: &[f64]) {
    assert!(values.len() > 10 && values[0] >= 1.0, "the first sample must be dropped");
    assert!(values.windows(2).all(|pair| pair[1] == pair[0] + 1.0), "a sample was lost or repeated");
}

#[test]
fn thirteen_counters_arrive_whole_and_on_the_monotonic_clock() {
    let player = player("GH100", 13);
    player
        .run(&format!("frameglass record -o live --duration 1s --counter {}", THIRTEEN_METRICS.join(" --counter ")))
        .succeeded();
    let table = player.export(&format!("live --by sample --counter {WARPS} --counter gpu.busy --counter gpu.clock"));
    assert_counts_up(&table.numbers(WARPS));
    let (starts, ends) = (table.numbers("start_ns"), table.numbers("end_ns"));
    assert_eq!(starts[1..], ends[..ends.len() - 1]);
    assert_eq!(median(starts.iter().zip(&ends).map(|(start, end)| end - start)), 1e6);
    assert!((0.0..90e9).contains(&(frameglass_backend::time::now_ns() as f64 - ends[0])));
    assert!(table.numbers("gpu.busy").iter().all(|percent| *percent <= 100.0));
    assert!(table.numbers("gpu.clock").iter().all(|mhz| *mhz == 1800.0), "the measured clock wins over the driver's");

    let report = player.report("live");
    assert_eq!(
        (&counter(&report, "gpu.power")["value"], &counter(&report, "gpu.power")["percent_of_max"]),
        (&175.0.into(), &25.0.into())
    );
    assert!(reasons(&report).is_empty());
}

#[test]
fn turing_runs_on_the_clock_trigger_with_cupti_12_and_a_count_has_its_maximum() {
    let player = player("TU102", 12);
    player.write(
        "mine.ron",
        format!("(rate_hz: 4000, tracks: [(counter: \"memory.busy\"), (counter: \"{WARPS}\", scale: percent_of_max)])"),
    );
    player.run("frameglass record -o live --duration 500ms --preset mine.ron").succeeded();
    let table = player.export("live --by sample");
    assert_counts_up(&table.numbers(WARPS));
    assert_eq!(table.numbers(&format!("{WARPS}:max"))[5], 4.0 * table.numbers(WARPS)[5]);
    assert_eq!(counter(&player.report("live"), WARPS)["percent_of_max"], 25.0);
}

#[test]
fn a_stalled_monitor_catches_up_without_losing_a_sample() {
    let player = player("GA102", 13);
    let recorder = player.start(&format!("frameglass record -o live --counter {WARPS}")).recording();
    recorder.signal(rustix::process::Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(1200));
    recorder.signal(rustix::process::Signal::CONT);
    recorder.interrupt().succeeded();
    let warps = player.export("live --by sample").numbers(WARPS);
    assert_counts_up(&warps);
    assert!(warps.len() >= 1100);
}

#[test]
fn without_the_library_sensors_and_frames_work_and_the_fix_is_named() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    player.plug_in_nvidia("AD102");
    let outcome = player.run("frameglass record -o game -- test-game --frames 50 --sleep-ms 5").succeeded();
    assert!(outcome.messages.contains("setup nvidia-counters"));
    let table = player.export("game");
    assert_eq!((table.row_count(), median(table.numbers("gpu.busy"))), (50, 63.0));
}

#[test]
fn without_permission_counters_are_empty_with_the_reason_and_a_role_falls_back() {
    let player = player("AD102", 13);
    player.write("fault", "denied");
    let checks = player.run("frameglass doctor --json").json();
    let check = checks.as_array().unwrap().iter().find(|check| check["name"] == "NVIDIA counters").unwrap();
    assert!(
        check["ok"] == false
            && check["fix"]["command"].as_str().unwrap().contains("NVreg_RestrictProfilingToAdminUsers=0")
    );

    player.run("frameglass record -o live --duration 400ms").succeeded();
    let table = player.export("live --by 100ms");
    assert!(table.numbers("shader.issue").is_empty());
    assert_eq!((median(table.numbers("gpu.busy")), table.cells("missing")[1]), (63.0, "not permitted"));
}

#[test]
fn a_busy_gpu_an_overflow_and_a_failing_sensor_are_gaps_and_sampling_comes_back() {
    let player = player("GB202", 13);
    player.write("fault", "busy");
    let recorder = player.start(&format!("frameglass record -o live --counter {WARPS}")).recording();
    let samples =
        || player.export("live --by sample --counter pm.tpc__warps_launched_shader_ps.sum").numbers(WARPS).len();
    for (fault, reason) in [("busy", "busy"), ("overflow", "lost"), ("sensor", "failed")] {
        player.write("fault", fault);
        wait_until(reason, || reasons(&player.report("live")).contains(&reason));
        let before = samples();
        player.write("fault", "");
        wait_until("more samples", || samples() > before);
    }
    recorder.interrupt().succeeded();
    assert!(
        player.export("live --by sample").numbers("gpu.temp").iter().all(|celsius| *celsius == 54.0),
        "missing is not zero"
    );
}

#[test]
fn counters_that_do_not_fit_are_refused_with_what_to_drop() {
    let player = player("AD102", 13);
    let pipes = crate::nvidia_chips::PIPES;
    let counters: String =
        pipes.iter().map(|pipe| format!(" --counter pm.sm__inst_executed_pipe_{pipe}.sum")).collect();
    player
        .run(&format!("frameglass record -o live --duration 100ms{counters}"))
        .failed_with(1, "or drop pm.sm__inst_executed_pipe_");
    assert!(!player.path("live").exists());
}

#[test]
fn devices_gives_readings_by_role_and_no_number_for_what_the_card_lacks() {
    let devices = player("AD102", 13).run("frameglass devices --json").json();
    let (device, readings) = (&devices[0], &devices[0]["readings"]);
    assert_eq!(
        (&device["address"], &device["driver"], &device["asleep"]),
        (&"0000:01:00.0".into(), &"nvidia".into(), &false.into())
    );
    let ids =
        ["gpu.busy", "gpu.clock", "gpu.temp", "gpu.vram_used", "gpu.power_limited", "gpu.heat_limited", "gpu.fan"];
    assert_eq!(
        ids.map(|id| readings[id].as_f64()),
        [Some(63.0), Some(1755.0), Some(54.0), Some(2_147_483_648.0), Some(100.0), Some(0.0), None]
    );
    assert_eq!(device["processes"].as_array().unwrap().len(), 1);
}

#[test]
fn a_sleeping_gpu_is_not_woken_and_is_read_once_it_wakes() {
    let player = player("AD102", 13);
    let device = "root/sys/bus/pci/devices/0000:01:00.0";
    player.write(
        &format!("{device}/uevent"),
        "DRIVER=nvidia\nPCI_CLASS=30200\nPCI_ID=10DE:2684\nPCI_SLOT_NAME=0000:01:00.0\n",
    );
    player.write(&format!("{device}/power/runtime_status"), "suspended\n");
    std::os::unix::fs::symlink("/proc", player.path("root/proc")).unwrap();

    let devices = player.run("frameglass devices --root root --json").json();
    assert_eq!((&devices[0]["name"], &devices[0]["asleep"]), (&"GeForce RTX 4090".into(), &true.into()));
    let recorder = player.start("frameglass record --root root -o live").recording();
    assert_eq!(player.read("woken"), "");
    player.write(&format!("{device}/power/runtime_status"), "active\n");
    wait_until("counters", || counter(&player.report("live"), "shader.issue")["value"].is_number());
    recorder.interrupt().succeeded();
}
