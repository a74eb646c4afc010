//! Copies a machine's monitoring files into a folder that `--root` reads, for a bug report.
//!
//! Only files that are named here are copied, so no serial number, EDID or command line can get in. Programs are called
//! `program-PID`. `next/` holds the files that read differently a second later, since a rate needs two readings.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::files::{self, FileError, entries};
use crate::gpu::{self, Gpu};
use crate::sources::gauge::SysFile;
use crate::sources::processes::Holders;

/// Under a GPU's folder. A star stands for any part of one name. These can be read without waking it.
const WHILE_ASLEEP: &str = "uevent vendor device revision class subsystem_* boot_vga power_state power/runtime_status \
    power/control power/autosuspend_delay_ms mem_info_*_used mem_info_*_total drm/*/dev drm/card*/card*/status";
const WHILE_AWAKE: &str = "*_busy_percent gpu_metrics pp_dpm_sclk pp_dpm_mclk current_link_* max_link_* \
    fw_version/smc_fw_version hwmon/*/name hwmon/*/temp* hwmon/*/fan* hwmon/*/freq* hwmon/*/in*_* hwmon/*/curr* \
    hwmon/*/power*_* hwmon/*/energy* drm/card*/gt_*_freq_mhz drm/card*/power/rc6_residency_ms \
    drm/card*/gt/gt*/rps_*_freq_mhz drm/card*/gt/gt*/rc6_residency_ms drm/card*/gt/gt*/throttle_reason_* \
    tile*/gt*/freq0/*_freq tile*/gt*/freq0/throttle/* tile*/gt*/gtidle/idle_residency_ms";
const OF_BRIDGES: &str = "vendor current_link_*";
const OF_SYSTEM: &str = "proc/stat proc/meminfo proc/pressure/*";

#[derive(PartialEq)]
enum Entry {
    File(Vec<u8>),
    /// To a path under the root.
    Link(PathBuf),
}

/// By path under the root.
type Tree = BTreeMap<PathBuf, Entry>;

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => name.strip_prefix(start).is_some_and(|name| {
            (0..=name.len()).any(|skipped| name.get(skipped..).is_some_and(|end| matches(rest, end)))
        }),
    }
}

fn find(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![folder.to_owned()], |found, part| {
        let is_match = |path: &PathBuf| path.file_name().is_some_and(|name| matches(part, &name.to_string_lossy()));
        found.iter().flat_map(|folder| entries(folder)).filter(is_match).collect()
    })
}

struct Snapshot<'a> {
    root: &'a Path,
    tree: Tree,
}

impl Snapshot<'_> {
    fn add(&mut self, path: &Path, entry: Entry) {
        self.tree.insert(path.strip_prefix(self.root).unwrap_or(path).to_owned(), entry);
    }

    fn copy(&mut self, folder: &Path, patterns: &str) {
        for path in patterns.split(' ').flat_map(|pattern| find(folder, pattern)) {
            if let Ok(bytes) = SysFile::new(path.clone()).bytes() {
                self.add(&path, Entry::File(bytes.to_vec()));
            }
        }
    }

    fn add_gpu(&mut self, gpu: &Gpu) -> Option<()> {
        let folder = gpu.folder.as_deref()?;
        let place = folder.strip_prefix(self.root).ok()?;
        self.copy(folder, WHILE_ASLEEP);
        let listed = Path::new("sys/bus/pci/devices").join(&gpu.address);
        if gpu.address.contains(':') && listed != place {
            self.add(&listed, Entry::Link(place.to_owned()));
        }
        if let Some(name) = gpu.node_name("card") {
            let card = place.join("drm").join(&name);
            self.add(&card.join("device"), Entry::Link(place.to_owned()));
            self.add(&Path::new("sys/class/drm").join(name), Entry::Link(card));
        }
        for name in ["card", "renderD"].into_iter().filter_map(|kind| gpu.node_name(kind)) {
            self.add(&place.join("drm").join(&name).join("dev"), Entry::File(Vec::new()));
            self.add(&Path::new("dev/dri").join(name), Entry::File(Vec::new()));
        }
        (!gpu.is_asleep()).then_some(())?;
        self.copy(folder, WHILE_AWAKE);
        let bridges = folder.ancestors().skip(1).take_while(|bridge| bridge.join("vendor").exists());
        bridges.for_each(|bridge| self.copy(bridge, OF_BRIDGES));
        self.add_clients(gpu);
        Some(())
    }

    fn add_clients(&mut self, gpu: &Gpu) {
        let mut holders = Holders::new(self.root, gpu);
        holders.refresh(0, &[]);
        let is_usage = |line: &&str| {
            (line.starts_with("drm-") || line.starts_with("amd-")) && !line.starts_with("drm-client-name")
        };
        for (pid, holder) in std::mem::take(&mut holders.processes) {
            let folder = PathBuf::from(format!("proc/{pid}"));
            for mut descriptor in holder.descriptors {
                let number = &descriptor.number.clone();
                let Some((node, text)) = holders.node_of(pid, number).zip(holders.fdinfo(pid, &mut descriptor)) else {
                    continue;
                };
                let usage = text.lines().filter(is_usage).flat_map(|line| line.bytes().chain(*b"\n"));
                self.add(&folder.join("fdinfo").join(number), Entry::File(usage.collect()));
                self.add(&folder.join("fd").join(number), Entry::Link(node.to_owned()));
                self.add(&folder.join("comm"), Entry::File(format!("program-{pid}\n").into()));
                let stat = format!("{pid} (program-{pid}) S{} {}\n", " 0".repeat(18), holder.started);
                self.add(&folder.join("stat"), Entry::File(stat.into()));
            }
        }
    }
}

fn snapshot(root: &Path, gpus: &[Gpu]) -> Tree {
    let mut snapshot = Snapshot { root, tree: Tree::new() };
    snapshot.copy(root, OF_SYSTEM);
    gpus.iter().for_each(|gpu| snapshot.add_gpu(gpu).unwrap_or_default());
    snapshot.tree
}

/// Never replaces anything. Returns the number of GPUs.
pub fn save(root: &Path, destination: &Path) -> Result<usize, FileError> {
    if destination.symlink_metadata().is_ok()
        && fs::read_dir(destination).map_or(true, |mut held| held.next().is_some())
    {
        return Err(FileError::refused(destination, "exists already; name a new folder"));
    }
    files::create_folder(destination)?;
    let root = root.canonicalize().map_err(FileError::io("read", root))?;
    let (gpus, start) = (gpu::discover(&root), Instant::now());
    let mut tree = snapshot(&root, &gpus);
    std::thread::sleep(Duration::from_secs(1).saturating_sub(start.elapsed()));
    let mut later = snapshot(&root, &gpus);
    later.retain(|path, entry| matches!(entry, Entry::File(_)) && tree.get(path).is_some_and(|first| first != entry));
    tree.extend(later.into_iter().map(|(path, entry)| (Path::new("next").join(path), entry)));
    if let Ok(names) = fs::read(root.join(gpu::AMD_NAMES)) {
        tree.insert(gpu::AMD_NAMES.into(), Entry::File(names));
    }
    for (place, entry) in tree {
        let path = destination.join(&place);
        path.parent().map(files::create_folder).transpose()?;
        let written = match entry {
            Entry::File(bytes) => fs::write(&path, bytes),
            Entry::Link(target) => symlink(Path::new(&"../".repeat(place.iter().count() - 1)).join(target), &path),
        };
        written.map_err(FileError::io("write", &path))?;
    }
    Ok(gpus.len())
}
