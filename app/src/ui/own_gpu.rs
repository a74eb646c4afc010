//! Keeps our own window off a GPU that could sleep.
//!
//! The OpenGL loader starts every maker's driver to ask what it can do, and NVIDIA's wakes its card for that. Variables
//! that a desktop sets to offload games would even draw the window there.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use frameglass_backend::gpu::Gpu;

const OFFLOADING: [&str; 3] = ["DRI_PRIME", "__NV_PRIME_RENDER_OFFLOAD", "__GLX_VENDOR_LIBRARY_NAME"];
const EGL_DRIVERS: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
const MESA: &str = "usr/share/glvnd/egl_vendor.d/50_mesa.json";

/// Starts the program again if its environment has to change, since that cannot be done safely once threads run.
pub fn leave_sleepers_alone(root: &Path, gpus: &[Gpu]) {
    let (sleepers, others): (Vec<_>, Vec<_>) = gpus.iter().partition(|gpu| gpu.falls_asleep_within().is_some());
    if sleepers.is_empty()
        || !others.iter().any(|gpu| gpu.drives_display())
        || others.iter().any(|gpu| gpu.has_nvidia_driver())
    {
        return;
    }
    let (is_set, mesa) = (|name: &str| std::env::var_os(name).is_some(), root.join(MESA));
    let needs_mesa = sleepers.iter().any(|gpu| gpu.has_nvidia_driver()) && mesa.is_file() && !is_set(EGL_DRIVERS);
    let Some(program) = std::env::current_exe().ok().filter(|_| needs_mesa || OFFLOADING.into_iter().any(is_set))
    else {
        return;
    };
    let mut again = Command::new(program);
    OFFLOADING.into_iter().fold(&mut again, Command::env_remove).envs(needs_mesa.then_some((EGL_DRIVERS, mesa)));
    // If this fails, the window still opens.
    let _ = again.args(std::env::args_os().skip(1)).exec();
}
