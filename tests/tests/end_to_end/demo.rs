//! The H100 recording, whose totals are known exactly.

use frameglass_tests::player::Player;
use frameglass_tests::table::Table;
use frameglass_tests::{median, repository, shared};

const PIXEL_WARPS: &str = "pm.tpc__warps_launched_shader_ps.sum";
const COMPUTE_WARPS: &str = "pm.tpc__warps_launched_shader_cs.sum";

pub fn player_with_demo() -> Player {
    let player = Player::default();
    std::fs::copy(repository().join("assets/demo.frameglass"), player.path("demo")).unwrap();
    player
}

fn totals(table: &Table) -> [f64; 2] {
    [PIXEL_WARPS, COMPUTE_WARPS].map(|id| table.numbers(id).iter().sum())
}

#[test]
fn totals_are_exact_by_sample_and_conserved_by_frame_and_period() {
    let (player, expected) = (player_with_demo(), [74_973_600.0, 7_075_725_312.0]);
    assert_eq!(totals(&player.export("demo --by sample")), expected);
    for by in ["frame", "100ms", "7s"] {
        assert_eq!(totals(&player.export(&format!("demo --by {by}"))).map(f64::round), expected, "by {by}");
    }
    let report = player.report("demo");
    let reported = |id| {
        report["counters"].as_array().unwrap().iter().find(|counter| counter["id"] == id).unwrap()["value"]
            .as_f64()
            .unwrap()
    };
    assert_eq!([PIXEL_WARPS, COMPUTE_WARPS].map(reported), expected);
    assert_eq!(report["streams"][0]["frames"], 1157);
}

#[test]
fn frames_that_are_not_gpu_bound_have_their_own_pixel_warps() {
    let table = player_with_demo().export("demo");
    let frames = table.numbers("gpu_busy_ms").into_iter().zip(table.numbers(PIXEL_WARPS));
    let errors: Vec<_> =
        frames.filter(|(gpu_ms, _)| *gpu_ms < 5.0).map(|(_, warps)| (warps / 64_800.0 - 1.0).abs()).collect();
    assert_eq!(errors.len(), 422 + 194, "the capped and the CPU-bound frames");
    println!(
        "median error {}, {} frames exact",
        median(errors.clone()),
        errors.iter().filter(|error| **error == 0.0).count()
    );
    assert!(median(errors) < 0.01);
}

#[test]
fn percentages_stay_between_0_and_100() {
    let player = player_with_demo();
    let report = player.report("demo");
    let percentages: Vec<_> =
        report["counters"].as_array().unwrap().iter().filter(|counter| counter["unit"] == "%").collect();
    assert!(percentages.len() > 10);
    for by in ["sample", "frame", "10ms"] {
        let table = player.export(&format!("demo --by {by}"));
        for id in percentages.iter().map(|counter| counter["id"].as_str().unwrap()) {
            let values = table.numbers(id);
            assert!(!values.is_empty() && values.iter().all(|value| (0.0..=100.0).contains(value)), "{id} by {by}");
            assert_eq!(table.numbers(&format!("{id}:max")), vec![100.0; values.len()]);
        }
    }
}

#[test]
fn an_export_can_be_narrowed_and_a_role_has_its_counter_s_values() {
    let table = player_with_demo().export("demo --by sample --counter gpu.power --counter nvml.power");
    assert_eq!(table.headers, ["start_ns", "end_ns", "gpu.power", "nvml.power"]);
    assert_eq!((table.row_count(), table.cells("gpu.power")[0]), (494, "71.485"));
    assert_eq!(table.cells("gpu.power"), table.cells("nvml.power"));
}

#[test]
fn the_bundled_demo_is_what_the_converter_makes() {
    let Some(source) = shared("nvidia/h100-phases") else { return };
    let player = player_with_demo();
    player.run(&format!("h100-to-session '{}' converted", source.display())).succeeded();
    let contents = |file| {
        [format!("report {file} --json"), format!("export {file} --by sample -o -")]
            .map(|line| player.run(&format!("frameglass {line}")).succeeded().output)
    };
    assert!(contents("demo") == contents("converted"), "convert the demo again");
}
