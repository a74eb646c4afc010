//! Runs a program on a simulated i915 or xe kernel, by answering its system calls on the GPU's files.
//!
//! It follows `i915_perf.c` and `xe_oa.c`, and shares no code with Frameglass's client. It works in the current folder:
//!
//! | Path | Use |
//! |---|---|
//! | `root/` | made here, for `--root` |
//! | `fault` | may say `denied`, `root-only`, `busy`, `no-unit`, `taken`, `lost-report` or `overflow`, and is read at every call |
//! | `kernel.log` | gets a line for each config and stream that comes or goes, and for each call that breaks a rule |

use std::os::unix::fs::symlink;
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;
use frameglass_tests::intel_gpu::Chip;
use frameglass_tests::seccomp::{self, Answer, Call, DRM_IOCTL_VERSION, STREAM_FD};

use unit::Unit;

mod i915;
mod unit;
mod xe;

const DEVICE: &str = "root/sys/devices/pci0000:00/0000:00:02.0";
const RENDER_NODE: &str = "dev/dri/renderD129";

#[derive(Parser)]
struct Arguments {
    #[arg(value_parser = ["i915", "xe"])]
    driver: String,
    chip: String,
    #[arg(last = true, required = true)]
    program: Vec<String>,
}

fn main() -> anyhow::Result<ExitCode> {
    let Arguments { driver, chip, program } = Arguments::parse();
    let mut unit = Unit::new(Chip::named(&chip));
    make_root(&driver, unit.gpu.chip)?;
    Ok(seccomp::supervise(&program, move |call| answer(&driver, &mut unit, call))?)
}

fn answer(driver: &str, unit: &mut Unit, call: &Call) -> Answer {
    let ([file, request, argument], is_xe) = (call.arguments, driver == "xe");
    let (is_stream, request) = (file == STREAM_FD as u64, request as u32);
    unit.is_caller_root = call.is_by_root();
    let result = match call.number {
        libc::SYS_close => {
            unit.close();
            return Answer::Proceed;
        }
        libc::SYS_read if is_xe => xe::read(unit, call),
        libc::SYS_read => i915::read(unit, call),
        _ if !is_stream && !call.path_of(file).ends_with(RENDER_NODE) => return Answer::Proceed,
        _ if request == DRM_IOCTL_VERSION => call.give_version(driver, argument),
        _ if is_xe => xe::ioctl(unit, call, is_stream, request, argument),
        _ => i915::ioctl(unit, call, is_stream, request, argument),
    };
    Answer::Return(result)
}

/// The card and the render node are not numbered in step, as on many machines.
fn make_root(driver: &str, chip: Chip) -> io::Result<()> {
    let _ = fs::remove_dir_all("root");
    for folder in [
        format!("{DEVICE}/drm/card1/metrics"),
        format!("{DEVICE}/drm/renderD129"),
        format!("{DEVICE}/tile0/gt0/freq0"),
        "root/sys/class/drm".into(),
        "root/dev/dri".into(),
    ] {
        fs::create_dir_all(folder)?;
    }
    fs::write(
        format!("{DEVICE}/uevent"),
        format!("DRIVER={driver}\nPCI_CLASS=30000\nPCI_ID=8086:{:04X}\nPCI_SLOT_NAME=0000:00:02.0\n", chip.pci_id),
    )?;
    fs::write(
        format!("{DEVICE}/{}", if driver == "xe" { "tile0/gt0/freq0/max_freq" } else { "drm/card1/gt_max_freq_mhz" }),
        "2400\n",
    )?;
    fs::write(format!("root/{RENDER_NODE}"), "")?;
    symlink("../..", format!("{DEVICE}/drm/card1/device"))?;
    symlink("../../devices/pci0000:00/0000:00:02.0/drm/card1", "root/sys/class/drm/card1")?;
    symlink("/proc", "root/proc")
}
