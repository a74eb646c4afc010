//! The machine's CPU, memory and pressure stall time, from `/proc` (`Documentation/filesystems/proc.rst`).

use std::path::PathBuf;

use super::proc_file::{ProcFile, growth, tick_ms};
use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Counter, Formula, Listing, Offer};
use crate::event::{Subject, TableId};
use crate::monitor::Sink;
use crate::time::Span;

const PRESSURES: [&str; 3] = ["cpu", "memory", "io"];
/// The description of each core is made from the one with this id.
const ANY_CORE: &str = "cpu.core";

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(System { proc: context.root.join("proc") }))
}

struct System {
    proc: PathBuf,
}

impl Source for System {
    fn name(&self) -> &'static str {
        "CPU and memory"
    }

    fn rates(&self) -> Option<Rates> {
        // The kernel counts CPU time in hundredths of a second.
        Some(Rates { usual_hz: 5.0, highest_hz: 100.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let now = Files::open(&self.proc)?.read()?;
        let mut counters = Counter::built_in(include_str!("counters.ron"));
        let any_core = counters.extract_if(.., |counter| counter.id == ANY_CORE).next().expect("cores are described");
        for counter in &mut counters {
            let total =
                |bytes: Option<u64>| bytes.filter(|bytes| *bytes > 0).map(|bytes| Formula::Number(bytes as f64));
            match counter.id.as_str() {
                "ram.used" => counter.max = total(now.ram_bytes),
                "ram.swap_used" => counter.max = total(now.swap_bytes),
                id if id.starts_with("pressure.") && now.stalled_us.contains(&None) => {
                    counter.unavailable = Some("This kernel has pressure stall information switched off".to_owned());
                }
                _ => {}
            }
        }
        let mut offer = Offer::cheap(counters);
        offer.counters.extend(now.cores.iter().map(|(core, _)| Counter {
            id: format!("{ANY_CORE}{core}"),
            name: format!("{} {core}", any_core.name),
            listing: Listing::Expert,
            ..any_core.clone()
        }));
        Ok(offer)
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let mut files = Files::open(&self.proc)?;
        let ids = request.counters.iter().map(|counter| counter.id.clone()).collect();
        let table = sink.open_table(Subject::Machine, &request.counters);
        Ok(Box::new(SystemReader { last: files.read()?, last_ns: now_ns, files, ids, table }))
    }
}

struct SystemReader {
    files: Files,
    ids: Vec<String>,
    table: TableId,
    last: Reading,
    last_ns: i64,
}

impl Reader for SystemReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let now = self.files.read()?;
        // Until the kernel's next tick there is nothing to divide, so the sample is made longer instead.
        if now.all.total == self.last.all.total {
            return Ok(());
        }
        sink.push(
            self.table,
            Span::new(self.last_ns, now_ns),
            self.ids.iter().map(|id| now.value_since(&self.last, id)),
        );
        (self.last, self.last_ns) = (now, now_ns);
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Ticks {
    busy: u64,
    total: u64,
}

impl Ticks {
    fn parse(fields: std::str::SplitAsciiWhitespace<'_>) -> Option<Self> {
        let mut fields = fields.map(|field| field.parse::<u64>().ok());
        // The guests' time, which follows these, is part of `user` and `nice` already.
        let [user, nice, system, idle, io_wait, irq, soft_irq, steal] =
            std::array::from_fn(|_| fields.next().flatten());
        let busy = [user?, nice?, system?, irq?, soft_irq?, steal?].into_iter().try_fold(0, u64::checked_add)?;
        Some(Self { busy, total: busy.checked_add(idle?)?.checked_add(io_wait?)? })
    }

    /// Busy and total ticks. The kernel's count of time spent waiting for I/O can step back, so the total is held
    /// to at least the busy part.
    fn since(self, before: Self) -> (f64, f64) {
        let busy = growth(Some(before.busy), Some(self.busy));
        (busy, growth(Some(before.total), Some(self.total)).max(busy))
    }
}

#[derive(Default)]
struct Reading {
    all: Ticks,
    /// Cores that are offline are absent.
    cores: Vec<(u32, Ticks)>,
    ram_bytes: Option<u64>,
    ram_available_bytes: Option<u64>,
    swap_bytes: Option<u64>,
    swap_free_bytes: Option<u64>,
    stalled_us: [Option<u64>; PRESSURES.len()],
}

impl Reading {
    fn core_busy_since(&self, before: &Self, core: u32) -> f64 {
        let ticks =
            |reading: &Self| Some(reading.cores[reading.cores.binary_search_by_key(&core, |entry| entry.0).ok()?].1);
        ticks(self)
            .zip(ticks(before))
            .map(|(now, before)| now.since(before))
            .map_or(f64::NAN, |(busy, total)| 100.0 * busy / total)
    }

    fn value_since(&self, before: &Self, id: &str) -> f64 {
        let stalled_ms = |resource: usize| growth(before.stalled_us[resource], self.stalled_us[resource]) / 1000.0;
        match id {
            "cpu.busy_time" => self.all.since(before.all).0 * tick_ms(),
            "cpu.total_time" => self.all.since(before.all).1 * tick_ms(),
            "cpu.busiest_core" => {
                self.cores.iter().map(|(core, _)| self.core_busy_since(before, *core)).fold(f64::NAN, f64::max)
            }
            "ram.used" => growth(self.ram_available_bytes, self.ram_bytes),
            "ram.swap_used" => growth(self.swap_free_bytes, self.swap_bytes),
            "pressure.cpu_time" => stalled_ms(0),
            "pressure.memory_time" => stalled_ms(1),
            "pressure.io_time" => stalled_ms(2),
            core => core
                .strip_prefix(ANY_CORE)
                .and_then(|core| core.parse().ok())
                .map_or(f64::NAN, |core| self.core_busy_since(before, core)),
        }
    }
}

struct Files {
    stat: ProcFile,
    memory: ProcFile,
    pressures: [Option<ProcFile>; PRESSURES.len()],
}

impl Files {
    fn open(proc: &std::path::Path) -> Result<Self, Problem> {
        let open = |name: &str| {
            let path = proc.join(name);
            ProcFile::open(&path).map_err(|error| Problem::failed(format!("Cannot open {}: {error}", path.display())))
        };
        Ok(Self {
            stat: open("stat")?,
            memory: open("meminfo")?,
            pressures: PRESSURES.map(|name| open(&format!("pressure/{name}")).ok()),
        })
    }

    fn read(&mut self) -> Result<Reading, Problem> {
        let failed = |error| Problem::failed(format!("Cannot read /proc: {error}"));
        let mut reading = Reading::default();
        for line in self.stat.read().map_err(failed)?.lines().take_while(|line| line.starts_with("cpu")) {
            let mut fields = line.split_ascii_whitespace();
            let core = fields.next().and_then(|label| label["cpu".len()..].parse().ok());
            match (core, Ticks::parse(fields)) {
                (Some(core), Some(ticks)) => reading.cores.push((core, ticks)),
                (None, Some(ticks)) => reading.all = ticks,
                (_, None) => {}
            }
        }
        let memory = self.memory.read().map_err(failed)?;
        let bytes = |key| {
            memory
                .lines()
                .find_map(|line| line.strip_prefix(key))?
                .split_ascii_whitespace()
                .next()?
                .parse::<u64>()
                .ok()?
                .checked_mul(1024)
        };
        (reading.ram_bytes, reading.ram_available_bytes) = (bytes("MemTotal:"), bytes("MemAvailable:"));
        (reading.swap_bytes, reading.swap_free_bytes) = (bytes("SwapTotal:"), bytes("SwapFree:"));
        reading.stalled_us = self.pressures.each_mut().map(|file| {
            file.as_mut()?
                .read()
                .ok()?
                .lines()
                .find(|line| line.starts_with("some"))?
                .rsplit_once("total=")?
                .1
                .parse()
                .ok()
        });
        Ok(reading)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::testing::Bench;

    fn write_machine(bench: &Bench, cores: &[(u32, u64, u64)], stalled_us: u64) {
        let line = |label: String, busy, idle| format!("{label} {busy} 0 0 {idle} 0 0 0 0 7 0\n");
        let all = line("cpu ".into(), cores.iter().map(|core| core.1).sum(), cores.iter().map(|core| core.2).sum());
        let each: String = cores.iter().map(|&(core, busy, idle)| line(format!("cpu{core}"), busy, idle)).collect();
        bench.write("proc/stat", &format!("{all}{each}intr 5\n"));
        bench.write(
            "proc/meminfo",
            "MemTotal: 8000 kB\nMemFree: 1 kB\nMemAvailable: 6000 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n",
        );
        for name in PRESSURES {
            bench.write(
                &format!("proc/pressure/{name}"),
                &format!("some avg10=0.00 total={stalled_us}\nfull avg10=0.00 total=1\n"),
            );
        }
    }

    #[test]
    fn two_readings_give_load_memory_and_stall_time() {
        let mut bench = Bench::new();
        write_machine(&bench, &[(0, 100, 100), (2, 100, 100)], 1_000_000);
        bench.open(source);
        write_machine(&bench, &[(0, 190, 110), (2, 110, 190)], 1_250_000);
        bench.poll_after_a_second();
        let ids = ["cpu.busy", "cpu.core0", "cpu.core2", "cpu.busiest_core", "ram.used", "pressure.io"];
        assert_eq!(ids.map(|id| bench.value(id)), [50.0, 90.0, 10.0, 90.0, 2_048_000.0, 25.0]);
    }

    #[test]
    fn a_core_that_goes_offline_is_missing_and_not_idle() {
        let mut bench = Bench::new();
        write_machine(&bench, &[(0, 0, 0), (1, 0, 0)], 0);
        bench.open(source);
        write_machine(&bench, &[(0, 50, 50)], 0);
        bench.poll_after_a_second();
        assert_eq!(bench.value("cpu.core0"), 50.0);
        assert!(bench.value("cpu.core1").is_nan());
    }
}
