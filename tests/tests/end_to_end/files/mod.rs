//! Imports, exports, the library, and sessions that are cut or damaged.

use frameglass_tests::player::Player;
use frameglass_tests::{python_packages, repository};
use serde_json::Value;

mod export;
mod import;
mod library;
mod never_lost;

fn counter(report: &Value, id: &str) -> Option<f64> {
    report["counters"].as_array().unwrap().iter().find(|counter| counter["id"] == id)?["value"].as_f64()
}

/// A command line that runs one of the programs in `tests/readers`.
fn reader(player: &mut Player, interpreter: &str, script: &str) -> String {
    player.set("PYTHONPATH", python_packages());
    format!("{interpreter} '{}'", repository().join("tests/readers").join(script).display())
}
