//! The real window under Xvfb, driven by keyboard and mouse. Its title and its files show what it did.

use std::time::Duration;

use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::table::Table;
use frameglass_tests::{wait_for, wait_until};

const LIBRARY: &str = ".local/share/frameglass/sessions";

pub fn add_counter(window: &Window<'_>, query: &str) {
    window.press("slash");
    window.type_text(query);
    window.press("Return");
}

pub fn save_preset(window: &Window<'_>, name: &str) {
    window.press("ctrl+s");
    window.wait_for_title("Save preset");
    window.type_text(name);
    window.press("Return");
    wait_until("the preset to be saved", || window.title().ends_with(&format!("{name} - Frameglass")));
}

/// Returns the file's name.
pub fn start_recording(player: &Player, window: &Window<'_>) -> String {
    window.press("ctrl+r");
    window.wait_for_title("Recording");
    std::fs::read_dir(player.path(LIBRARY)).unwrap().next().unwrap().unwrap().path().display().to_string()
}

/// Records until the file has what `is_enough` looks for in its report, and returns the file's name.
fn record(player: &Player, window: &Window<'_>, is_enough: impl Fn(&serde_json::Value) -> bool) -> String {
    let file = start_recording(player, window);
    wait_until("enough in the recording", || is_enough(&player.report(&file)));
    window.press("ctrl+r");
    wait_until("the recording to stop", || !window.title().contains("Recording"));
    file
}

pub fn export(player: &Player, window: &Window<'_>) -> Table {
    window.press("ctrl+e");
    finish_export(player, window)
}

fn finish_export(player: &Player, window: &Window<'_>) -> Table {
    window.wait_for_title("Export");
    window.type_text("~/table.csv");
    window.press("Return");
    Table::parse(&wait_for("the table", || Some(player.read("table.csv")).filter(|text| !text.is_empty())))
}

#[test]
fn a_player_picks_saves_records_exports_and_finds_the_preset_again() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    let window = Window::open(&player, "");
    window.wait_for_title("Live - Overview");
    window.screenshot("first-launch");
    let _game = player.start("frameglass run -- vkcube --width 128 --height 128");
    window.wait_for_title("vkcube");
    window.focus();

    add_counter(&window, "cpu core 0");
    window.wait_for_title("Overview (changed)");
    save_preset(&window, "Cube test");
    assert!(player.read(".config/frameglass/presets/Cube test.ron").contains("cpu.core0"));

    let file = record(&player, &window, |report| {
        report["duration_s"].as_f64() > Some(1.0) && report["streams"][0]["frames"].as_u64() > Some(20)
    });
    let table = export(&player, &window);
    assert_eq!(player.report(&file)["streams"][0]["frames"], table.row_count());
    assert!(!table.numbers("cpu.core0").is_empty() && table.numbers("frame_ms").iter().all(|ms| *ms > 0.0));
    window.screenshot("live");
    window.quit().succeeded();

    let window = Window::open(&player, "");
    window.wait_for_title("vkcube - Cube test");
    window.press("ctrl+p");
    window.wait_for_title("vkcube - Overview");
    window.press("ctrl+o");
    window.wait_for_title("Open");
    window.press("Return");
    window.wait_for_title("As recorded");
    window.screenshot("recording");
}

#[test]
fn a_dialog_that_a_click_opens_takes_what_is_typed() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    let window = Window::open(&player, "demo");
    window.wait_for_title("Demo replay");
    let export_button = (1195, 14);
    window.click(export_button.0, export_button.1);
    assert!(finish_export(&player, &window).row_count() > 0);
}

#[test]
fn hardware_counters_change_while_sampling_and_one_that_does_not_fit_is_not_added() {
    let mut player = crate::nvidia_live::player("TU102", 13);
    let _screen = Screen::new(&mut player);
    let window = Window::open(&player, "");
    let has = |report: &serde_json::Value, id: &str| {
        report["counters"].as_array().unwrap().iter().any(|counter| counter["id"] == id && counter["value"].is_number())
    };
    record(&player, &window, |report| has(report, "shader.issue"));
    std::fs::remove_dir_all(player.path(LIBRARY)).unwrap();

    add_counter(&window, "pm.dram__throughput.avg.pct_of_peak_sustained_elapsed");
    window.screenshot("does-not-fit");
    add_counter(&window, "pixel warps");
    window.wait_for_title("Overview (changed)");
    save_preset(&window, "Turing");
    let preset = player.read(".config/frameglass/presets/Turing.ron");
    assert!(
        preset.contains("pm.tpc__warps_launched_shader_ps.sum") && !preset.contains("dram__throughput"),
        "{preset}"
    );
    record(&player, &window, |report| has(report, "pm.tpc__warps_launched_shader_ps.sum"));
    window.quit().succeeded();
}

#[test]
fn the_demo_is_labelled_a_replay_and_a_click_adds_a_track() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    let window = Window::open(&player, "demo");
    window.wait_for_title("Demo replay");
    std::thread::sleep(Duration::from_millis(300));
    window.screenshot("demo");
    // The fourth counter of the first group.
    window.click(100, 183);
    save_preset(&window, "Heat");
    assert!(player.read(".config/frameglass/presets/Heat.ron").contains("gpu.temp"));
    assert_eq!(export(&player, &window).row_count(), 1157);
}

#[test]
fn closing_the_window_finishes_its_recording_and_broken_files_are_kept_aside() {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    player.write(".config/frameglass/settings.ron", "(preset: ");
    let window = Window::open(&player, "");
    window.press("ctrl+p");
    window.wait_for_title("Shaders");
    window.press("ctrl+r");
    window.wait_for_title("Recording");
    window.quit().succeeded();
    assert_eq!(player.run(&format!("frameglass report {LIBRARY}/*")).succeeded().messages, "");
    assert_eq!(player.read(".config/frameglass/settings.ron.damaged"), "(preset: ");
}
