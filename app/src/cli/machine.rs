//! `devices` and `doctor`.

use anyhow::Result;
use frameglass_backend::devices::Device;
use frameglass_backend::doctor::{self, Check};

use super::{Common, explain, report, table, with_fix};
use crate::format::optional;

pub fn devices(common: &Common) -> Result<()> {
    let (context, gpus) = common.machine()?;
    let wanted =
        gpus.into_iter().enumerate().filter(|(_, gpu)| common.gpu.is_none() || Some(gpu) == context.gpu.as_ref());
    let (numbers, devices): (Vec<_>, Vec<_>) =
        wanted.map(|(number, gpu)| Ok((number, Device::read(&context, gpu)?))).collect::<Result<_>>()?;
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
    lines.extend(table(device.counters.iter().filter(|counter| counter.is_role).map(report::counter_cells)));
    lines.extend(device.problems.iter().map(|problem| format!("  {}", explain(problem))));
    if device.counters.is_empty() && device.problems.is_empty() {
        lines.push("  Frameglass has no readings for this driver".to_owned());
    }
    let processes = device.processes.iter().flatten();
    lines.extend(table(processes.map(|process| {
        let vram = optional(process.vram_bytes.map(|bytes| bytes as f64), "bytes");
        [format!("  Process {}", process.pid), process.name.clone().unwrap_or_default(), vram]
    })));
    lines
}

#[derive(clap::Args)]
pub struct Doctor {}

impl Doctor {
    pub fn execute(self, common: &Common) -> Result<std::process::ExitCode> {
        doctor(common).map(|()| std::process::ExitCode::SUCCESS)
    }
}

fn doctor(common: &Common) -> Result<()> {
    let checks = doctor::examine(&common.machine()?.0, crate::PROBE)?;
    let line = |check: &Check| {
        format!(
            "[{}] {}: {}",
            if check.ok { "ok" } else { "no" },
            check.name,
            with_fix(&check.detail, check.fix.as_ref())
        )
    };
    common.print(&checks, || checks.iter().map(line).collect())
}
