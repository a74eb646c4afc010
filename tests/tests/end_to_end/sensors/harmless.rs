//! A sleeping GPU is not woken, an idle one may fall asleep, and one that is not shown is not read.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use frameglass_tests::machine::Card;
use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::wait_until;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::captured::unpack_roots;
use super::{value, wait_for_gap, with_radeon};

/// These cannot wake a GPU.
const HARMLESS: [&str; 9] = [
    "uevent",
    "vendor",
    "device",
    "subsystem_vendor",
    "subsystem_device",
    "class",
    "revision",
    "power_state",
    "mem_info_vram_total",
];

/// Notes each opening and reading of a GPU's sensors and of its render node.
struct Trace(OwnedFd);

impl Trace {
    fn new(device: &Path, node: &Path) -> Self {
        let notes = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        let hwmon = std::fs::read_dir(device.join("hwmon")).unwrap().next().unwrap().unwrap().path();
        for path in [device, &hwmon, node] {
            inotify::add_watch(&notes, path, WatchFlags::OPEN | WatchFlags::ACCESS).unwrap();
        }
        Self(notes)
    }

    /// The files since the last call. The render node's name is empty.
    fn touched(&self) -> BTreeSet<String> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (mut reader, mut names) = (inotify::Reader::new(&self.0, &mut buffer), BTreeSet::new());
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default();
            names.extend(
                Some(name).filter(|name| !event.events().contains(ReadFlags::ISDIR) && !HARMLESS.contains(&&**name)),
            );
        }
        names
    }
}

fn trace(player: &Player, card: &Card) -> Trace {
    Trace::new(&card.path(""), &player.path("root/dev/dri").join(card.render_node()))
}

#[test]
fn no_command_opens_a_file_of_a_captured_laptops_sleeping_gpu() {
    let mut player = Player::default();
    let Some(_) = unpack_roots(&player) else { return };
    let _screen = Screen::new(&mut player);
    let root = player.path("roots/laptop-780m-rx7600s-asleep");
    let trace = Trace::new(&root.join("sys/bus/pci/devices/0000:03:00.0"), &root.join("dev/dri/renderD128"));
    for command in ["devices", "counters", "doctor", "doctor --bundle", "doctor --self-test", "record --duration 600ms"]
    {
        player.run(&format!("frameglass --root '{}' {command}", root.display()));
    }
    let window = Window::open(&player, &format!("--root '{}'", root.display()));
    window.wait_for_title("Live - Overview");
    window.quit().succeeded();
    assert_eq!(trace.touched(), BTreeSet::new());

    player.run(&format!("cp -a '{0}/next/.' '{0}'", root.display())).succeeded();
    player.run(&format!("frameglass --root '{}' devices", root.display())).succeeded();
    assert!(trace.touched().is_superset(&["gpu_metrics".to_owned(), String::new()].into()));
}

#[test]
fn a_sleeping_gpu_is_a_gap_and_is_read_once_it_wakes() {
    let (player, card) = with_radeon();
    card.set(&[("power/runtime_status", "suspended")]);
    let trace = trace(&player, &card);
    let recorder = player.start("frameglass record --root root -o live --counter metrics.temp_mem").recording();
    wait_for_gap(&player, "The GPU is asleep");
    assert_eq!((trace.touched(), value(&player.report("live"), "gpu.busy")), (BTreeSet::new(), None));
    card.set(&[("power/runtime_status", "active")]);
    wait_until("readings", || value(&player.report("live"), "metrics.temp_mem") == Some(70.0));
    recorder.interrupt().succeeded();
    assert_eq!(value(&player.report("live"), "gpu.power"), Some(250.0));
}

#[test]
fn an_idle_gpu_is_left_alone_until_a_client_works_and_another_gpu_is_never_read() {
    let (player, card) = with_radeon();
    let other = trace(&player, &Card::apu(&player.path("root")));
    card.set(&[("power/control", "auto"), ("power/autosuspend_delay_ms", "600000"), ("gpu_busy_percent", "0")]);
    card.set_client(500, "editor", 10, 7);
    let recorder = player.start("frameglass record --root root -o live").recording();
    wait_for_gap(&player, "left alone so that it can fall asleep");
    let trace = trace(&player, &card);
    let seconds = || player.report("live")["duration_s"].as_f64().unwrap();
    let since = seconds();
    wait_until("a second more", || seconds() > since + 1.0);
    assert_eq!(trace.touched(), BTreeSet::new());

    card.set_client(500, "editor", 10, 300);
    wait_until("reading to resume", || trace.touched().contains("gpu_metrics"));
    recorder.interrupt().succeeded();
    assert_eq!(other.touched(), BTreeSet::new());
}

/// A laptop's NVIDIA GPU, beside the APU that drives its display.
fn with_hybrid_nvidia() -> Player {
    let mut player = Player::default();
    player.plug_in_nvidia("AD102");
    frameglass_tests::machine::empty_root(&player.path("root"));
    Card::apu(&player.path("root"));
    let uevent = "DRIVER=nvidia\nPCI_CLASS=30200\nPCI_ID=10DE:2684\nPCI_SLOT_NAME=0000:01:00.0";
    for (file, text) in [("uevent", uevent), ("power/control", "auto"), ("power/runtime_status", "active")] {
        player.write(&format!("root/sys/bus/pci/devices/0000:01:00.0/{file}"), text);
    }
    player
}

#[test]
fn nvml_is_shut_down_while_its_gpu_is_idle() {
    let player = with_hybrid_nvidia();
    player.write("fault", "idle");
    let recorder = player.start("frameglass record --root root -o live").recording();
    wait_for_gap(&player, "left alone so that it can fall asleep");
    let count = |line: &str| player.read("woken").lines().filter(|it| *it == line).count();
    wait_until("every start of NVML to be ended", || count("nvml") > 0 && count("nvml") == count("nvml shut down"));
    recorder.interrupt().succeeded();
}

#[test]
fn the_window_is_not_offloaded_to_a_gpu_that_could_sleep() {
    let mut player = with_hybrid_nvidia();
    let _screen = Screen::new(&mut player);
    std::os::unix::fs::symlink("/usr", player.path("root/usr")).unwrap();
    player.set("__NV_PRIME_RENDER_OFFLOAD", "1");
    let window = Window::run(&player, "sh -c 'echo $$ >pid; exec frameglass --root root'");
    let variables = player.read(&format!("/proc/{}/environ", player.read("pid").trim()));
    assert!(variables.contains("HOME=") && !variables.contains("__NV_PRIME"), "{variables}");
    assert_eq!(variables.contains("50_mesa.json"), Path::new("/usr/share/glvnd/egl_vendor.d/50_mesa.json").exists());
    window.quit().succeeded();
}
