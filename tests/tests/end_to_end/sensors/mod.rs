//! Every driver's sensors and processes, AMD's blocks and PC samples, and what `doctor` makes of them.

use frameglass_tests::machine::{Card, empty_root};
use frameglass_tests::player::Player;
use frameglass_tests::wait_until;
use serde_json::Value;

mod blocks;
mod captured;
mod doctor;
mod harmless;
mod pc_samples;
mod several_gpus;
mod window;

/// A player with a machine under `root`.
fn with_radeon() -> (Player, Card) {
    let player = Player::default();
    empty_root(&player.path("root"));
    let card = Card::radeon(&player.path("root"));
    (player, card)
}

fn value(report: &Value, id: &str) -> Option<f64> {
    report["counters"].as_array()?.iter().find(|counter| counter["id"] == id)?["value"].as_f64()
}

/// Waits until the recording `live` has a gap whose reason holds these words.
#[track_caller]
fn wait_for_gap(player: &Player, words: &str) {
    wait_until(words, || player.report("live")["gaps"].to_string().contains(words));
}
