//! Finds CUPTI, and installs it for this user from NVIDIA's own wheel. It is not part of the driver, and not ours to ship.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::cupti::{COMPANIONS, Cupti, Driver};
use crate::event::Reason;
use crate::files::{self, FileError, Folders};
use crate::setup::{self, Order, Part, SetupError};
use crate::sources::{Fix, Problem};

pub const PART: Part =
    Part { name: "nvidia-counters", about: "NVIDIA's CUPTI library, for hardware counters", install, remove };

const LARGEST_WHEEL_BYTES: u64 = 64 << 20;
const TOOLKIT_FOLDERS: [&str; 4] =
    ["/opt/cuda/extras/CUPTI/lib64", "/opt/cuda/lib64", "/usr/local/cuda/extras/CUPTI/lib64", "/usr/local/cuda/lib64"];

struct Wheel {
    cuda_major: u32,
    requirement: &'static str,
    sha256_x86_64: &'static str,
    sha256_aarch64: &'static str,
}

/// The newest first.
const WHEELS: [Wheel; 2] = [
    Wheel {
        cuda_major: 13,
        requirement: "nvidia-cuda-cupti==13.0.85",
        sha256_x86_64: "4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8",
        sha256_aarch64: "796bd679890ee55fb14a94629b698b6db54bcfd833d391d5e94017dd9d7d3151",
    },
    Wheel {
        cuda_major: 12,
        requirement: "nvidia-cuda-cupti-cu12==12.9.79",
        sha256_x86_64: "096bcf334f13e1984ba36685ad4c1d6347db214de03dbb6eebb237b41d9d934f",
        sha256_aarch64: "791853b030602c6a11d08b5578edfb957cadea06e9d3b26adbf8d036135a4afe",
    },
];

impl Wheel {
    /// Those that a driver can use. Without a driver, any will do for looking up chips.
    fn usable(driver_major: Option<u32>) -> impl Iterator<Item = &'static Self> {
        WHEELS.iter().filter(move |wheel| driver_major.is_none_or(|major| wheel.cuda_major <= major))
    }

    fn sha256(&self) -> &'static str {
        if cfg!(target_arch = "aarch64") { self.sha256_aarch64 } else { self.sha256_x86_64 }
    }

    fn library_name(&self) -> String {
        format!("libcupti.so.{}", self.cuda_major)
    }

    fn folder(&self, data: &Path) -> PathBuf {
        data.join(format!("cupti-{}", self.cuda_major))
    }
}

const DRIVER_TOO_OLD: &str = "NVIDIA's driver is too old for hardware counters; they need CUDA 12 or later";

/// Loads the newest CUPTI that the driver can use: ours, else a CUDA toolkit's, else one on the library path.
pub(super) fn load(data: &Path, driver_major: Option<u32>, is_trusted: fn(&Path) -> bool) -> Result<Cupti, Problem> {
    if Wheel::usable(driver_major).next().is_none() {
        return Err(Problem::new(Reason::Unsupported, DRIVER_TOO_OLD));
    }
    let ours = Wheel::usable(driver_major).map(|wheel| (wheel.folder(data), wheel.library_name()));
    let toolkits = Wheel::usable(driver_major)
        .flat_map(|wheel| TOOLKIT_FOLDERS.map(|folder| (PathBuf::from(folder), wheel.library_name())));
    let is_usable = |(folder, name): &(PathBuf, String)| {
        folder.join(name).exists()
            && COMPANIONS.iter().chain([&name.as_str()]).all(|name| is_trusted(&folder.join(name)))
    };
    let present = ours.chain(toolkits).filter(is_usable);
    let on_path = Wheel::usable(driver_major).map(|wheel| (PathBuf::new(), wheel.library_name()));
    present.chain(on_path).find_map(|(folder, name)| Cupti::load(&folder, &name).ok()).ok_or_else(|| {
        Problem::new(Reason::NotInstalled, "Hardware counters need NVIDIA's CUPTI library, which is not installed")
            .with_fix(PART.as_fix("This downloads NVIDIA's own package (11 MB) for your user"))
    })
}

pub(super) fn load_as_root(data: &Path, driver_major: u32) -> Result<Cupti, Problem> {
    load(data, Some(driver_major), files::is_roots_alone).map_err(|problem| match problem.reason {
        Reason::NotInstalled => {
            Problem::new(problem.reason, "A root sampler loads only a copy of NVIDIA's library that root owns")
                .with_fix(Fix::by_hand(
                    "This installs one",
                    "sudo -H \"$(command -v frameglass)\" setup nvidia-counters",
                ))
        }
        _ => problem,
    })
}

/// Installs from a wheel, from a folder that holds one, or else from the user's Python package index.
fn install(&Order { folders, from, .. }: &Order<'_>) -> Result<String, SetupError> {
    let driver_major = Driver::load().and_then(|driver| driver.cuda_major()).ok();
    let best = Wheel::usable(driver_major).next().ok_or_else(|| SetupError::Other(DRIVER_TOO_OLD.to_owned()))?;
    let staging = setup::Staging::new(folders)?;
    let from = from.map_or_else(|| download(best, staging.scratch()).map(|()| staging.scratch()), Ok)?;

    let candidates = if from.is_dir() { files::with_extension(from, "whl") } else { vec![from.to_owned()] };
    let mut found = Vec::new();
    for path in &candidates {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(LARGEST_WHEEL_BYTES).read_to_end(&mut bytes))
            .map_err(FileError::io("read", path))?;
        let sha256 = setup::sha256(&bytes);
        found.extend(Wheel::usable(driver_major).find(|wheel| wheel.sha256() == sha256).map(|wheel| (wheel, bytes)));
    }
    let Some((wheel, bytes)) = found.into_iter().max_by_key(|(wheel, _)| wheel.cuda_major) else {
        let what = format!(
            "does not have the checksum of the wheel that this machine needs; get it with: pip download --no-deps {}",
            best.requirement
        );
        return Err(FileError::refused(from, what).into());
    };

    let folder = wheel.folder(&folders.data);
    unpack(wheel, &bytes, &staging.new_folder()).map_err(FileError::io("unpack", from))?;
    staging.put_in_place(&folder)?;
    Ok(format!("Installed into {}", folder.display()))
}

fn remove(folders: &Folders) -> Result<Vec<PathBuf>, FileError> {
    files::remove(WHEELS.iter().map(|wheel| wheel.folder(&folders.data)))
}

/// pip knows the user's index, mirror and proxy. It only fetches the file: nothing in a wheel is run.
fn download(wheel: &Wheel, folder: &Path) -> Result<(), SetupError> {
    let failed = |cause: String| {
        let advice = "Fetch that wheel in another way and pass it with --from";
        SetupError::Other(format!("cannot download {} with pip: {cause}\n{advice}", wheel.requirement))
    };
    let arguments = [
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-input",
        "--no-deps",
        "--only-binary=:all:",
        "--dest=.",
        wheel.requirement,
    ];
    let output = Command::new("python3")
        .args(arguments)
        .current_dir(folder)
        .output()
        .map_err(|error| failed(format!("python3: {error}")))?;
    let last_words = || String::from_utf8_lossy(&output.stderr).trim().lines().last().unwrap_or_default().to_owned();
    output.status.success().then_some(()).ok_or_else(|| failed(last_words()))
}

fn unpack(wheel: &Wheel, bytes: &[u8], folder: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name =
            entry.enclosed_name().and_then(|path| Some(path.file_name()?.to_str()?.to_owned())).unwrap_or_default();
        if name == wheel.library_name() || name == "License.txt" || COMPANIONS.contains(&name.as_str()) {
            io::copy(&mut entry, &mut File::create(folder.join(name))?)?;
        }
    }
    Ok(())
}
