//! What works on this machine, what does not, and the fix. It tries the real sources, and changes nothing.

use std::time::Duration;

use rustix::fs::{Access, access};
use serde::Serialize;

use crate::event::Reason;
use crate::launch::{self, Hooks, Probe, flatpak, layer, never_attach};
use crate::monitor::{Monitor, Wish};
use crate::presets::{self, Presets};
use crate::settings::Settings;
use crate::sources::{self, Context, Fix, Problem};

pub mod bundle;
pub mod self_test;

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    pub fix: Option<Fix>,
}

impl Check {
    fn new(name: &str, outcome: Result<String, Problem>) -> Self {
        match outcome {
            Ok(detail) => Self { name: name.to_owned(), ok: true, detail, fix: None },
            Err(problem) => Self { name: name.to_owned(), ok: false, detail: problem.message, fix: problem.fix },
        }
    }
}

pub fn examine(context: &Context, probe: Probe) -> std::io::Result<Vec<Check>> {
    let presets = Presets::new(&context.folders).for_gpu(context.gpu.as_ref());
    let gpu = context.gpu.iter().map(|gpu| format!("{} at {}", gpu.name, gpu.address)).collect();
    let mut checks = vec![Check::new("GPU", gpu_problem(context).map_or(Ok(gpu), Err))];

    let picks = presets.named(presets::DEFAULT).and_then(|entry| entry.load().ok()).unwrap_or_default().tracks;
    let monitor = Monitor::start(
        sources::all(context),
        Default::default(),
        Wish { picks, ..Wish::default() },
        Duration::from_secs(60),
    )?;
    monitor.catch_up();
    checks.extend(
        monitor
            .health()
            .into_iter()
            .map(|health| Check::new(health.source, health.problem.map_or(Ok("Works".to_owned()), Err))),
    );

    let launch_option =
        format!("For Vulkan and OpenGL games; the launch option for Steam is {}", launch::steam_option());
    checks.push(Check::new("Probe", writable(&probe.folder(&context.folders)).map(|_| launch_option)));
    checks.push(Check::new("32-bit games", probe_32_bit(probe)));
    checks.push(Check::new("Installed layer", installed_layer(context, probe)));
    checks.extend(flatpak::has_steam().then(|| Check::new("Flatpak Steam", flatpak_steam(probe))));
    checks.push(Check::new("Never-attach list", never_attach_list(context)));
    checks.push(Check::new("Recordings", writable(&context.folders.library())));
    checks.push(Check::new("Window", display()));

    let broken =
        presets.list().into_iter().filter_map(|entry| entry.load().err()).chain(Settings::load(&context.folders).err());
    let broken: Vec<_> =
        broken.map(|error| Check::new("Presets and settings", Err(Problem::failed(error.to_string())))).collect();
    let whole = broken.is_empty().then(|| Check::new("Presets and settings", writable(&context.folders.config)));
    Ok(checks.into_iter().chain(broken).chain(whole).collect())
}

/// Why there are no GPU counters, on a machine where no source applies to the GPU.
pub fn gpu_problem(context: &Context) -> Option<Problem> {
    let found = match &context.gpu {
        Some(gpu) if gpu.can_render() => return None,
        Some(gpu) => {
            format!("{} has no driver that games can render with (its driver is \"{}\")", gpu.name, gpu.driver)
        }
        None => "No GPU was found in /sys or through NVIDIA's driver".to_owned(),
    };
    Some(Problem::new(Reason::Unsupported, format!("{found}; frames, CPU and memory still work")))
}

fn probe_32_bit(probe: Probe) -> Result<String, Problem> {
    if !probe.library_32_bit.is_empty() {
        return Ok("Frameglass has a probe for them".to_owned());
    }
    let advice = "Install your distribution's 32-bit C library (gcc-multilib) and Rust's target, then build again";
    Err(Problem::new(Reason::NotInstalled, "Frameglass was built without a probe for them; they run unmeasured")
        .with_fix(Fix::by_hand(advice, "rustup target add i686-unknown-linux-gnu")))
}

fn installed_layer(context: &Context, probe: Probe) -> Result<String, Problem> {
    if !layer::is_installed(&context.folders) {
        Ok(format!("None, so games need the launch option; to install it: {}", launch::own_command("setup layer")))
    } else if layer::is_up_to_date(&context.folders, probe) {
        Ok("Vulkan games need no launch option".to_owned())
    } else {
        Err(Problem::failed("It is from another build of Frameglass").with_fix(layer::PART.as_fix("Install it again")))
    }
}

fn flatpak_steam(probe: Probe) -> Result<String, Problem> {
    if flatpak::is_up_to_date(probe) {
        return Ok(format!(
            "The launch option for Vulkan and Proton games is {}",
            flatpak::steam_option(Hooks::Vulkan)
        ));
    }
    Err(Problem::new(Reason::NotInstalled, "Its sandbox has no copy of this build's probe")
        .with_fix(flatpak::PART.as_fix("Copy it there, and get the launch option")))
}

fn never_attach_list(context: &Context) -> Result<String, Problem> {
    let list = never_attach::read(&context.folders).map_err(|error| Problem::failed(error.to_string()))?;
    let count = frameglass_wire::attach::names(&list).count();
    Ok(format!("{count} programs; the file to edit is {}", never_attach::path(&context.folders).display()))
}

fn display() -> Result<String, Problem> {
    let set = ["WAYLAND_DISPLAY", "DISPLAY"]
        .into_iter()
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    set.map(|name| format!("{name} is set"))
        .ok_or_else(|| Problem::failed("Neither WAYLAND_DISPLAY nor DISPLAY is set; record works without a window"))
}

fn writable(folder: &std::path::Path) -> Result<String, Problem> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
    match access(existing.join("."), Access::WRITE_OK) {
        Ok(()) => Ok(format!("Kept in {}", folder.display())),
        Err(error) => Err(Problem::failed(format!("Cannot write to {}: {error}", existing.display()))),
    }
}
