//! The real sources on the files of real machines, against what each must give at two instants a second apart.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use frameglass_backend::counter::{Catalogue, Counter, Formula};
use frameglass_backend::files::Folders;
use frameglass_backend::gpu::{self, Gpu};
use frameglass_backend::monitor::Sink;
use frameglass_backend::sources::processes::{self, Process};
use frameglass_backend::sources::{self, Context, Reader, Request, Source};
use frameglass_backend::store::Store;
use frameglass_backend::time::{SECOND, Span};
use frameglass_tests::player::Player;
use frameglass_tests::shared;

const T0_NS: i64 = 100 * SECOND;

/// The files' name for a reading, and ours. Each of ours ends in the rest of theirs.
const NAMES: &str = "mem_busy=amd.memory_busy vram_used=amd.vram_used gtt_used=amd.gtt_used busy=gpu.busy \
    dpm_sclk_starred=amd.shader_level dpm_mclk_starred=amd.memory_level sclk=hwmon.freq_sclk mclk=hwmon.freq_mclk \
    voltage_0=hwmon.in0 voltage_=hwmon.in_ temp_1=hwmon.temp1 energy_1=hwmon.energy1 gm_busy=metrics.gfx_activity \
    gm_mem_busy=metrics.umc_activity gm_power=metrics.board_power gm_socket_power=metrics.package_power \
    gm_gfxclk_average=metrics.average_gfxclk gm_gfxclk_current=metrics.current_gfxclk \
    gm_uclk_average=metrics.average_uclk gm_uclk_current=metrics.current_uclk gm_pcie_=metrics.link_ gm_=metrics. \
    clock_actual=intel.gt0_clock clock_requested=intel.gt0_requested_clock gt0_clock_actual=intel.gt0_clock \
    gt0_clock_requested=intel.gt0_requested_clock gt1_clock_actual=intel.gt1_clock \
    gt1_clock_requested=intel.gt1_requested_clock =hwmon.";

struct Running {
    source: Box<dyn Source>,
    reader: Option<Box<dyn Reader>>,
    sink: Sink,
}

/// One GPU's sources, on a clock that stands still between the instants.
struct Bench {
    gpu: Gpu,
    sources: Vec<Running>,
    offered: Vec<Counter>,
    store: Store,
    span: Span,
}

impl Bench {
    fn new(root: &Path, gpu: Gpu) -> Self {
        let context =
            Context::new(root.to_owned(), Folders { config: root.into(), data: root.into() }, Some(gpu.clone()));
        let running = |source| Running { source, reader: None, sink: Sink::default() };
        let sources = sources::sensors(&context).into_iter().map(running).collect();
        Self { gpu, sources, offered: Vec::new(), store: Store::default(), span: Span::default() }
    }

    fn read_at(&mut self, now_ns: i64) {
        self.span = Span::new(now_ns - SECOND, now_ns);
        for Running { source, reader, sink } in &mut self.sources {
            if reader.is_none() {
                let Ok(offer) = source.offer() else { continue };
                let counters = offer.counters.iter().filter(|counter| counter.unavailable.is_none()).cloned().collect();
                let request = Request { counters, period: Duration::from_secs(1), ..Request::default() };
                // A sensor's sample ends at the instant, while a process's first reading is taken at it.
                let since_ns = if source.name() == processes::NAME { now_ns } else { self.span.start_ns };
                *reader = source.open(&request, since_ns, sink).ok();
                self.offered.extend(offer.counters);
            }
            reader.iter_mut().for_each(|reader| reader.poll(now_ns, sink).unwrap());
            sink.take_events().iter().for_each(|event| self.store.apply(event));
        }
    }

    fn value(&self, id: &str) -> Option<f64> {
        let series = self.store.catalogue().value(id)?;
        Some(self.store.focus(None).over(vec![self.span]).values(&series)[0]).filter(|value| !value.is_nan())
    }

    fn max(&self, id: &str) -> Option<f64> {
        let Formula::Number(max) = Catalogue::of(self.offered.clone()).get(id)?.max.clone()? else { return None };
        Some(max)
    }

    fn processes(&self) -> Vec<Process> {
        self.sources.iter().flat_map(|source| &source.sink.processes).flat_map(|all| all.list.clone()).collect()
    }

    /// Of the counters whose ids start so, the rest of the id of each that is at 100 %.
    fn flags(&self, prefix: &str) -> Option<String> {
        let values = self
            .offered
            .iter()
            .filter_map(|counter| Some((counter.id.strip_prefix(prefix)?, self.value(&counter.id)?)));
        let values: Vec<_> = values.filter(|(name, _)| *name != "any").collect();
        let set: Vec<_> = values.iter().filter(|(_, value)| *value == 100.0).map(|(name, _)| *name).collect();
        (!values.is_empty()).then(|| if set.is_empty() { "none".to_owned() } else { set.join(",") })
    }

    fn of_client(&self, client: u64, metric: &str) -> Option<String> {
        let process = self.processes().into_iter().find(|process| process.clients == [client])?;
        Some(match metric {
            "pids" => {
                [process.pid].iter().chain(&process.shared_with).map(u32::to_string).collect::<Vec<_>>().join(",")
            }
            "vram_resident" => process.vram_bytes?.to_string(),
            "gtt_resident" => process.gtt_bytes?.to_string(),
            "vram_evicted" => process.evicted_bytes?.to_string(),
            _ => process.engines.get(metric.strip_prefix("engine_").unwrap())?.to_string(),
        })
    }

    fn of_gpu(&self, metric: &str, expected: &str) -> Option<String> {
        let file = |name| std::fs::read(self.gpu.folder.as_ref().unwrap().join(name)).unwrap();
        let number = match metric {
            "driver" => return Some(self.gpu.driver.clone()),
            "card" => return self.gpu.node_name("card")?.into_string().ok(),
            "render_node" => return self.gpu.node_name("renderD")?.into_string().ok(),
            "name" => return Some(self.gpu.name.clone()),
            "pci_id" => return self.gpu.pci_id().map(|(vendor, device)| format!("{vendor:04x}:{device:04x}")),
            "pci_name" => {
                let (vendor, device) = self.gpu.pci_id()?;
                return Some(expected.to_owned()).filter(|entry| entry.contains(&Gpu::name_of(vendor, device)));
            }
            "runtime_status" => return Some(if self.gpu.is_asleep() { "suspended" } else { "active" }.to_owned()),
            "sensors" => return self.store.span().is_none().then(|| "not-read".to_owned()),
            "gm_revision" => {
                return self
                    .value("metrics.gfx_activity")
                    .map(|_| format!("{}.{}", file("gpu_metrics")[2], file("gpu_metrics")[3]));
            }
            "gm_throttle_bits" => return self.flags("metrics.flag_"),
            "throttle" | "gt0_throttle" => return self.flags("throttle."),
            "gt1_throttle" => return self.flags("intel.gt1_throttle_"),
            "vram_total" => self.max("amd.vram_used"),
            "gtt_total" => self.max("amd.gtt_used"),
            "clock_max" | "gt0_clock_max" => self.max("intel.gt0_clock"),
            "gt1_clock_max" => self.max("intel.gt1_clock"),
            "power" => self.value("gpu.power"),
            "clients_gfx_sum" => Some(self.processes().iter().map(|process| process.engines["gfx"]).sum()),
            _ => {
                let mut names = NAMES.split(' ').filter_map(|pair| pair.split_once('='));
                let id = names.find_map(|(theirs, ours)| Some(format!("{ours}{}", metric.strip_prefix(theirs)?)))?;
                self.value(&id).map(|value| if id.contains("dram") { value / 1e6 } else { value })
            }
        };
        number.map(|number| number.to_string())
    }

    /// Each role must give what one of the file's readings of that quantity does.
    fn check_roles(&self, rows: &[Vec<&str>]) {
        for (role, metrics) in [
            ("gpu.clock", "sclk gm_gfxclk_average gm_gfxclk_current clock_actual gt0_clock_actual"),
            ("gpu.power", "power1_average power1_input gm_power gm_socket_power power_pkg"),
            ("gpu.temp", "temp_edge gm_temp_gfx temp_pkg temp_1"),
            ("gpu.vram_used", "vram_used"),
            ("memory.busy", "mem_busy gm_mem_busy"),
        ] {
            let rows =
                rows.iter().filter(|row| row[1] == self.gpu.address && metrics.split(' ').any(|it| it == row[2]));
            let (right, found) = (rows.filter_map(|row| row[3].parse().ok()).collect::<Vec<f64>>(), self.value(role));
            let is_right = right.is_empty() || right.iter().any(|right| found.is_some_and(|it| is_near(it, *right)));
            assert!(is_right, "{role} of {} is {found:?}, not one of {right:?}", self.gpu.name);
        }
    }
}

fn is_near(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= expected * 1e-6
}

pub fn unpack_roots(player: &Player) -> Option<BTreeSet<std::path::PathBuf>> {
    let machines = shared("machines")?;
    std::fs::create_dir(player.path("roots")).unwrap();
    player.run(&format!("tar xf '{}/roots.tar.xz' -C roots", machines.display())).succeeded();
    let roots: BTreeSet<_> = std::fs::read_dir(player.path("roots")).unwrap().map(|it| it.unwrap().path()).collect();
    for root in &roots {
        let names = root.join("usr/share/libdrm/amdgpu.ids");
        player.write(names.to_str().unwrap(), std::fs::read(machines.join("amdgpu.ids")).unwrap());
    }
    Some(roots)
}

#[test]
fn every_captured_machine_gives_its_expected_readings_at_both_instants() {
    let player = Player::default();
    let Some(roots) = unpack_roots(&player) else { return };
    let (mut checked, mut faults) = (0, Vec::new());
    for root in &roots {
        let expected = std::fs::read_to_string(root.join("expected.tsv")).unwrap();
        let mut benches: Vec<_> = gpu::discover(root).into_iter().map(|gpu| Bench::new(root, gpu)).collect();
        for (when, now_ns) in [("t0", T0_NS), ("t1", T0_NS + SECOND)] {
            if when == "t1" && root.join("next").exists() {
                player.run(&format!("cp -a '{0}/next/.' '{0}'", root.display())).succeeded();
            }
            let rows = expected.lines().map(|line| line.split('\t').collect::<Vec<_>>()).filter(|row| row[0] == when);
            let rows: Vec<_> = rows.collect();
            for bench in &mut benches {
                bench.read_at(now_ns);
                bench.check_roles(&rows);
            }
            for row in &rows {
                let (subject, metric, expected) = (row[1], row[2], row[3]);
                let bench = benches.iter().find(|bench| subject.starts_with(&bench.gpu.address)).unwrap();
                let found = match subject.split_once("/client") {
                    Some((_, client)) => bench.of_client(client.parse().unwrap(), metric),
                    None => bench.of_gpu(metric, expected),
                };
                let found = found.unwrap_or("NA".to_owned());
                let numbers = found.parse().ok().zip(expected.parse().ok());
                if !numbers.map_or(found.eq_ignore_ascii_case(expected), |(found, expected)| is_near(found, expected)) {
                    faults.push(format!("{}: {:?} is {found}", root.display(), &row[..4]));
                }
                checked += 1;
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!((roots.len(), checked), (16, 606));
}

#[test]
fn devices_gives_a_captured_machine_by_id_and_role_with_each_client_once() {
    let player = Player::default();
    let Some(_) = unpack_roots(&player) else { return };
    let devices = player.run("frameglass devices --json --root roots/desktop-rx9060xt-gaming").json();
    let (readings, processes) = (&devices[0]["readings"], &devices[0]["processes"]);
    let ids = ["gpu.busy", "gpu.power", "gpu.power_limited", "gpu.heat_limited", "link.speed", "hwmon.fan1"];
    assert_eq!(ids.map(|id| readings[id].as_f64().unwrap().round()), [100.0, 178.0, 100.0, 0.0, 32.0, 1755.0]);
    assert_eq!(
        processes.as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(),
        ["Game (x64).exe", "obs"]
    );
}
