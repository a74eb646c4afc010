//! Drives the real `frameglass` program, as a user with a home folder of their own.

pub mod far_end;
pub mod intel_gpu;
pub mod machine;
pub mod player;
pub mod screen;
pub mod seccomp;
pub mod table;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Only bounds how long a broken build hangs; no test depends on speed.
const PATIENCE: Duration = Duration::from_secs(90);

/// The counters of the H100 recording.
pub const THIRTEEN_METRICS: [&str; 13] = [
    "pm.gr__cycles_active.avg.pct_of_peak_sustained_elapsed",
    "pm.sm__cycles_active.avg.pct_of_peak_sustained_elapsed",
    "pm.sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed",
    "pm.sm__inst_executed_realtime.avg.pct_of_peak_sustained_elapsed",
    "pm.dram__throughput.avg.pct_of_peak_sustained_elapsed",
    "pm.lts__t_sectors.avg.pct_of_peak_sustained_elapsed",
    "pm.sm__inst_executed_realtime.sum",
    "pm.tpc__warps_launched_shader_cs.sum",
    "pm.tpc__warps_launched_shader_ps.sum",
    "pm.dram__bytes_read.sum",
    "pm.dram__bytes_write.sum",
    "pm.pcie__read_bytes.sum",
    "pm.gpc__cycles_elapsed.avg.per_second",
];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the repository")
}

/// The folder that cargo builds the workspace's programs into.
pub fn programs() -> PathBuf {
    let folder = std::env::current_exe().expect("a program knows its path").with_file_name("");
    if folder.ends_with("deps") { folder.with_file_name("") } else { folder }
}

/// Other people's readers of our files, for `PYTHONPATH`.
pub fn python_packages() -> PathBuf {
    let folder = programs().with_file_name("test-python");
    assert!(folder.exists(), "tests/readers/install installs pandas and others");
    folder
}

/// Unlike `eprintln`, this is not captured by the test runner.
pub fn skip(why: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: {why}");
}

/// Reference data that is kept beside the repository. A test that needs it reports itself as skipped without it.
pub fn shared(name: &str) -> Option<PathBuf> {
    let path = repository().with_file_name("shared").join(name);
    if !path.exists() {
        skip(&format!("there is no {}", path.display()));
    }
    path.exists().then_some(path)
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    wait_for(what, || is_done().then_some(()));
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
