//! The window on a machine with two GPUs, and on PC samples.

use frameglass_tests::machine::Card;
use frameglass_tests::screen::{Screen, Window, player_with_screen};
use frameglass_tests::wait_until;

use super::several_gpus::{GAME, start_game_on_apu};
use super::{pc_samples, value, with_radeon};
use crate::window::{export, start_recording};

#[test]
fn the_window_follows_a_game_to_its_gpu_while_it_records() {
    let (mut player, card) = with_radeon();
    let _screen = Screen::new(&mut player);
    let apu = Card::apu(&player.path("root"));
    let window = Window::open(&player, "--root root");
    window.wait_for_title("Live - Overview");
    let file = start_recording(&player, &window);
    wait_until("the card's readings", || value(&player.report(&file), "gpu.power_limited") == Some(100.0));
    window.screenshot("amd-card");

    let _game = player.start(&format!("frameglass run -- {GAME}"));
    start_game_on_apu(&player, &card, &apu);
    wait_until("the APU's readings", || value(&player.report(&file), "hwmon.power1_input") == Some(9.0));
    assert_eq!(player.report(&file)["gpu"]["address"], "0000:64:00.0");
    window.focus();
    window.quit().succeeded();
}

#[test]
fn pc_samples_open_in_the_window() {
    let (player, _screen) = player_with_screen();
    let window = Window::open(&player, pc_samples::write_small_file(&player));
    window.wait_for_title("a_pc_sampling_stochastic");
    window.screenshot("pc-samples");
    assert_eq!(export(&player, &window).numbers("pc.active_lanes").last(), Some(&4.0));
    window.quit().succeeded();
}
