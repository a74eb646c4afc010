//! The real window on X11 and on Wayland, from one launch to the next.

use frameglass_tests::player::Player;
use frameglass_tests::screen::{Window, player_with_screen};
use frameglass_tests::{wait_for, wait_until};

const HITCHING_GAME: &str =
    "frameglass run -- test-game --frames 150 --sleep-ms 4 --hitch-every 100 --hitch-ms 500 --hitch-spins";

fn sessions(player: &Player) -> Vec<String> {
    let files = std::fs::read_dir(player.path(".local/share/frameglass/sessions")).into_iter().flatten().flatten();
    files.map(|file| file.path().display().to_string()).filter(|path| path.ends_with(".frameglass")).collect()
}

/// Waits for a saved session that holds the whole game, and returns its report.
fn saved_game(player: &Player) -> serde_json::Value {
    let is_whole = |report: &serde_json::Value| report["streams"][0]["frames"] == 150;
    let read =
        |file: &String| serde_json::from_str(&player.run(&format!("frameglass report --json {file}")).output).ok();
    let report = wait_for("the saved minutes", || sessions(player).iter().filter_map(read).find(is_whole));
    assert!(report["streams"][0]["stutters"].as_array().unwrap().iter().any(|stutter| stutter["frame"] == 99));
    report
}

/// `window` takes the keys: Frameglass's own, or that of the compositor around it.
fn catch_a_stutter_after_it_happened(player: &Player, window: &Window<'_>, picture: &str) {
    wait_until("the window to listen", || player.run("frameglass control mark").code == Some(0));
    player.run(HITCHING_GAME).succeeded();
    window.focus();
    std::thread::sleep(std::time::Duration::from_secs(1));
    window.press("shift+Left");
    wait_until("the keys to arrive", || {
        window.press("ctrl+l");
        std::thread::sleep(std::time::Duration::from_millis(500));
        !sessions(player).is_empty()
    });
    saved_game(player);
    window.screenshot(picture);
}

#[test]
fn a_stutter_is_caught_after_it_happened_on_x11() {
    let (player, _screen) = player_with_screen();
    catch_a_stutter_after_it_happened(&player, &Window::open(&player, ""), "stutter-x11");
}

/// Weston runs as a window of the X server, which is how keys reach it.
#[test]
fn a_stutter_is_caught_after_it_happened_on_wayland() {
    let (player, _screen) = player_with_screen();
    let weston = "weston --backend=x11-backend.so --use-pixman --shell=kiosk-shell.so --width=1280 --height=800 --socket=wayland-test";
    let compositor = Window::found_by(&player, weston, "--class Weston");
    wait_until("Weston", || player.path("wayland-test").exists());
    let _window = player.start("env -u DISPLAY WAYLAND_DISPLAY=wayland-test frameglass");
    catch_a_stutter_after_it_happened(&player, &compositor, "stutter-wayland");
}

#[test]
fn an_alert_saves_the_stutter_and_a_game_brings_its_preset() {
    let (player, _screen) = player_with_screen();
    player.write(".config/frameglass/settings.ron", r#"(game_presets: {"test-game": "CPU"})"#);
    let window = Window::open(&player, "");
    window.wait_for_title("Live - Overview");
    window.command("alerts", "Alerts");
    window.screenshot("alerts");
    // The focus moves once a frame.
    for keys in ["4", "0", "0", "Tab", "space", "shift+Tab"] {
        window.press(keys);
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
    window.press("Return");
    wait_until("the alert", || player.read(".config/frameglass/settings.ron").contains("saves: true"));
    std::thread::sleep(std::time::Duration::from_millis(1200));

    player.run(HITCHING_GAME).succeeded();
    window.wait_for_title("test-game - CPU");
    assert_eq!(saved_game(&player)["markers"][0]["label"], "Frame time above 400 ms");
}

#[test]
fn the_next_launch_finds_the_window_as_it_was_left() {
    let (player, _screen) = player_with_screen();
    let window = Window::open(&player, "");
    window.wait_for_title("Live - Overview");
    crate::window::add_counter(&window, "swap used");
    window.wait_for_title("Overview (changed)");
    window.command("light theme", "Live");
    window.resize(1100, 700);
    std::thread::sleep(std::time::Duration::from_millis(500));
    window.press("ctrl+m");
    wait_until("the compact mode", || window.size() == (480, 264));
    window.quit().succeeded();

    let window = Window::open(&player, "");
    window.wait_for_title("Overview (changed)");
    assert!(window.size() == (1100, 700) && player.read(".config/frameglass/settings.ron").contains("theme: light"));
}
