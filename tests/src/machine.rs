//! Made-up machines for `--root`, with files as the kernel writes them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// A GPU under a root.
pub struct Card {
    root: PathBuf,
    address: &'static str,
    number: u32,
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.with_file_name("")).unwrap();
    // In one step, so that a monitor never sees half of it.
    let unfinished = path.with_file_name(".unfinished");
    fs::write(&unfinished, contents).unwrap();
    fs::rename(unfinished, path).unwrap();
}

fn link(path: &Path, target: &Path) {
    fs::create_dir_all(path.with_file_name("")).unwrap();
    symlink(target, path).unwrap();
}

/// A root with this machine's CPU and memory, and no GPU or process.
pub fn empty_root(root: &Path) {
    ["stat", "meminfo", "pressure"]
        .iter()
        .for_each(|name| link(&root.join("proc").join(name), &Path::new("/proc").join(name)));
}

impl Card {
    /// An RDNA2 card at full load and at its power limit.
    pub fn radeon(root: &Path) -> Self {
        let card = Self { root: root.to_owned(), address: "0000:03:00.0", number: 0 };
        let mut table = [0xff; 120];
        table[..4].copy_from_slice(&[120, 0, 1, 3]);
        for (offset, value) in [(4, 62u16), (6, 81), (8, 70), (16, 99), (18, 41), (22, 250), (40, 2400), (58, 1000)] {
            table[offset..offset + 2].copy_from_slice(&value.to_le_bytes());
        }
        table[112..].copy_from_slice(&1u64.to_le_bytes());
        write(&card.path("gpu_metrics"), table);
        card.set(&[
            ("gpu_busy_percent", "99"),
            ("mem_busy_percent", "41"),
            ("mem_info_vram_used", "8589934592"),
            ("mem_info_vram_total", "17179869184"),
            ("mem_info_gtt_used", "104857600"),
            ("pp_dpm_sclk", "0: 500Mhz \n1: 2660Mhz *"),
            ("hwmon/hwmon3/power1_average", "250000000"),
            ("hwmon/hwmon3/power1_cap", "255000000"),
            ("hwmon/hwmon3/temp1_input", "62000"),
            ("hwmon/hwmon3/temp1_crit", "100000"),
            ("hwmon/hwmon3/temp1_label", "edge"),
        ]);
        card.plug_in("1002:73BF")
    }

    /// A processor's own graphics, which drive the display.
    pub fn apu(root: &Path) -> Self {
        let card = Self { root: root.to_owned(), address: "0000:64:00.0", number: 1 };
        card.set(&[
            ("gpu_busy_percent", "12"),
            ("hwmon/hwmon4/power1_input", "9000000"),
            ("drm/card1/card1-eDP-1/status", "connected"),
        ]);
        card.plug_in("1002:15BF")
    }

    fn plug_in(self, pci_id: &str) -> Self {
        let uevent = format!("DRIVER=amdgpu\nPCI_CLASS=30000\nPCI_ID={pci_id}\nPCI_SLOT_NAME={}", self.address);
        let card = format!("card{}", self.number);
        for node in [&card, &self.render_node()] {
            self.set(&[(&format!("drm/{node}/dev"), "226:0")]);
            write(&self.root.join("dev/dri").join(node), "");
        }
        self.set(&[("power/runtime_status", "active"), ("uevent", &uevent)]);
        link(&self.path(&format!("drm/{card}/device")), &self.path(""));
        link(&self.root.join("sys/class/drm").join(&card), &self.path(&format!("drm/{card}")));
        self
    }

    pub fn unplug(self) {
        fs::remove_dir_all(self.path("")).unwrap();
        fs::remove_file(self.root.join(format!("sys/class/drm/card{}", self.number))).unwrap();
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.join("sys/devices/pci0000:00").join(self.address).join(file)
    }

    pub fn render_node(&self) -> String {
        format!("renderD{}", 128 + self.number)
    }

    pub fn set(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(file, text)| write(&self.path(file), format!("{text}\n")));
    }

    /// Makes a process a client of this GPU, or brings its totals up to date.
    pub fn set_client(&self, pid: u32, name: &str, vram_mib: u64, gfx_ms: u64) {
        let (process, number) = (self.root.join(format!("proc/{pid}")), 10 + self.number);
        let usage = format!(
            "pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t{pid}\ndrm-client-name:\t{name}\ndrm-pdev:\t{}\n\
             drm-resident-vram:\t{vram_mib} MiB\ndrm-resident-gtt:\t2 MiB\namd-evicted-vram:\t0 KiB\n\
             drm-engine-gfx:\t{} ns\n",
            self.address,
            gfx_ms * 1_000_000
        );
        write(&process.join(format!("fdinfo/{number}")), usage);
        if !process.join(format!("fd/{number}")).is_symlink() {
            write(&process.join("comm"), format!("{name}\n"));
            link(&process.join(format!("fd/{number}")), &Path::new("/dev/dri").join(self.render_node()));
        }
    }
}
