//! The probe in real programs, on Mesa's software drivers.

use frameglass_tests::player::{Outcome, Player};
use frameglass_tests::screen::player_with_screen;
use frameglass_tests::table::Table;
use frameglass_tests::{median, skip, wait_until};

mod launch;
mod mishaps;
mod nouveau;
mod opengl;
mod vulkan;

fn channel(player: &Player) -> String {
    player.run("printenv FRAMEGLASS_CHANNEL").output.trim_end().to_owned()
}

/// Records a game to its end. `arguments` come after those that name the file.
#[track_caller]
fn record(player: &Player, arguments: &str) -> (Table, Outcome) {
    let outcome = player.run(&format!("frameglass record --force -o game.frameglass {arguments}")).succeeded();
    (player.export("game.frameglass"), outcome)
}

/// The number of frames in each stream of a recording.
#[track_caller]
fn frame_counts(player: &Player, file: &str) -> Vec<u64> {
    player.report(file)["streams"].as_array().unwrap().iter().map(|stream| stream["frames"].as_u64().unwrap()).collect()
}

/// The number of frames in each stream of a game that is recorded to its end.
#[track_caller]
fn count_frames(player: &Player, arguments: &str) -> Vec<u64> {
    record(player, arguments);
    frame_counts(player, "game.frameglass")
}

/// The median share of a frame that a column of milliseconds takes.
#[track_caller]
fn share_of_frame(table: &Table, column: &str) -> f64 {
    let pairs = table.cells(column).into_iter().zip(table.cells("frame_ms"));
    median(pairs.filter_map(|(part, whole)| Some(part.parse::<f64>().ok()? / whole.parse::<f64>().ok()?)))
}

/// The frames in which a column is above zero.
fn frames_with(table: &Table, column: &str) -> Vec<usize> {
    let cells = table.cells(column).into_iter().enumerate();
    cells.filter(|(_, cell)| cell.parse().is_ok_and(|value: f64| value > 0.0)).map(|(frame, _)| frame).collect()
}

/// Waits for a game with `--log log` to present some more frames.
fn wait_for_frames(player: &Player, count: usize) {
    let logged = || player.read("log").lines().count();
    let before = logged();
    wait_until("more frames", || logged() >= before + count);
}
