//! `devices` and `doctor`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use frameglass_backend::counter::Listing;
use frameglass_backend::devices::Device;
use frameglass_backend::doctor::{self, Check, bundle, self_test};
use frameglass_backend::sources::processes::{PARTIAL_PROCESSES, Process};

use super::{Common, explain, report, table, tell, with_fix};
use crate::format::{self, optional};

pub fn devices(common: &Common) -> Result<()> {
    let (context, gpus) = common.machine()?;
    let wanted =
        gpus.into_iter().enumerate().filter(|(_, gpu)| common.gpu.is_none() || Some(gpu) == context.gpu.as_ref());
    let (numbers, gpus): (Vec<_>, Vec<_>) = wanted.unzip();
    let devices = Device::read_all(&context, gpus)?;
    common.print(&devices, || match devices.is_empty() {
        true => doctor::gpu_problem(&context).into_iter().map(|problem| problem.message).collect(),
        false => numbers.into_iter().zip(&devices).flat_map(device_lines).collect(),
    })
}

fn device_lines((number, device): (usize, &Device)) -> Vec<String> {
    let gpu = &device.gpu;
    let mut lines = vec![format!(
        "{number}: {} at {}, driver {}{}",
        gpu.name,
        gpu.address,
        gpu.driver,
        if device.asleep { ", asleep" } else { "" }
    )];
    let shown = device.counters.iter().filter(|counter| counter.listing == Listing::Featured && !counter.plays_role);
    lines.extend(table(shown.map(report::counter_cells)));
    lines.extend(device.problems.iter().map(|problem| format!("  {}", explain(problem))));
    if device.counters.is_empty() && device.problems.is_empty() {
        lines.push("  Frameglass has no readings for this driver".to_owned());
    }
    let processes = device.processes.as_deref().unwrap_or_default();
    if !processes.is_empty() {
        let header = ["  Process", "PID", "GPU", "VRAM", "In RAM", "Engines"].map(str::to_owned);
        lines.push(String::new());
        lines.extend(table([header].into_iter().chain(processes.iter().map(process_cells))));
    }
    lines.extend(device.processes_are_partial.then(|| format!("  {PARTIAL_PROCESSES}")));
    lines
}

fn process_cells(process: &Process) -> [String; 6] {
    [
        format!("  {}", process.name.as_deref().unwrap_or(format::MISSING)),
        process.pid.to_string(),
        optional(process.busy, "%"),
        format::bytes(process.vram_bytes),
        format::bytes(process.gtt_bytes),
        process.engines_in_words(),
    ]
}

#[derive(clap::Args)]
pub struct Doctor {
    /// Save this machine's monitoring files for a bug report, as a new folder that --root reads
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "frameglass-bundle")]
    bundle: Option<PathBuf>,
    /// Sample the GPU for two seconds, and check what must hold on real hardware
    #[arg(long, conflicts_with = "bundle")]
    self_test: bool,
}

impl Doctor {
    pub fn execute(self, common: &Common) -> Result<ExitCode> {
        let (context, _) = common.machine()?;
        if let Some(folder) = self.bundle {
            let gpus = bundle::save(&context.root, &folder)?;
            tell(format_args!("Saved {}, without serial numbers or the names of users and programs", folder.display()));
            common.print(&serde_json::json!({ "folder": folder.to_string_lossy(), "gpus": gpus }), Vec::new)?;
            return Ok(ExitCode::SUCCESS);
        }
        let checks = if self.self_test { self_test::run(&context)? } else { doctor::examine(&context, crate::PROBE)? };
        let line = |check: &Check| {
            let mark = if check.ok { "ok" } else { "no" };
            format!("[{mark}] {}: {}", check.name, with_fix(&check.detail, check.fix.as_ref()))
        };
        common.print(&checks, || checks.iter().map(line).collect())?;
        Ok(if self.self_test && checks.iter().any(|check| !check.ok) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
