//! Everything of Frameglass but the window and the command line. `ARCHITECTURE.md` has the map.

pub mod alerts;
pub mod analysis;
pub mod control;
pub mod counter;
pub mod devices;
pub mod doctor;
pub mod event;
pub mod export;
pub mod files;
pub mod format;
pub mod gpu;
pub mod import;
pub mod launch;
pub mod monitor;
mod parallel;
pub mod pc_samples;
pub mod presets;
pub mod remote;
pub mod report;
pub mod session;
pub mod settings;
pub mod setup;
pub mod sources;
pub mod store;
pub mod time;
mod untrusted;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
