//! CPU time, waits and memory of each connected game, from `/proc/PID`.
//!
//! The thread that presents is often not the one that limits a game (under Proton it belongs to DXVK), so every thread
//! is read to find the busiest.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::proc_file::{ProcFile, growth, tick_ms};
use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Counter, Offer};
use crate::event::{Subject, TableId};
use crate::monitor::Sink;
use crate::time::{SECOND, Span};

/// Files held open for one game's threads. Any more are opened for each reading, to stay clear of the usual limit.
const MOST_HELD_THREADS: usize = 200;
/// Catches a thread that replaced another, which leaves their number unchanged.
const THREAD_SCAN_PERIOD_NS: i64 = SECOND;

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Games(context.clone())))
}

struct Games(Context);

impl Source for Games {
    fn name(&self) -> &'static str {
        "Game process"
    }

    fn rates(&self) -> Option<Rates> {
        // A running thread's time is brought up to date only at the scheduler's tick, every 1 to 4 ms.
        Some(Rates { usual_hz: 10.0, highest_hz: 50.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let stat = std::fs::read_to_string(self.0.root.join("proc/stat")).unwrap_or_default();
        let cores = stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu ")).count();
        Ok(Offer::cheap(Counter::built_in(&include_str!("counters.ron").replace("CORES", &cores.to_string()))))
    }

    fn open(&mut self, request: &Request, _: i64, _: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        Ok(Box::new(GamesReader { context: self.0.clone(), counters: request.counters.clone(), games: HashMap::new() }))
    }
}

struct GamesReader {
    context: Context,
    counters: Vec<Counter>,
    games: HashMap<u32, (TableId, Process)>,
}

impl Reader for GamesReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let pids = self.context.games.lock().clone();
        self.games.retain(|pid, (table, process)| {
            let sample = process.sample(now_ns).filter(|_| pids.contains(pid));
            match &sample {
                Some(sample) => {
                    sink.push(*table, sample.span, self.counters.iter().map(|counter| sample.value(&counter.id)))
                }
                None => sink.close_table(*table, now_ns),
            }
            sample.is_some()
        });
        for pid in pids {
            if !self.games.contains_key(&pid)
                && let Some(process) = Process::open(self.context.root.join(format!("proc/{pid}")), now_ns)
            {
                self.games.insert(pid, (sink.open_table(Subject::Process(pid), &self.counters), process));
            }
        }
        Ok(())
    }

    fn poll_period(&self, period: Duration) -> Duration {
        self.context.period_for_games(!self.games.is_empty(), period)
    }
}

struct Sample {
    span: Span,
    cpu_ms: f64,
    busiest_thread_ns: f64,
    run_queue_ns: f64,
    major_faults: f64,
    read_bytes: f64,
    resident_bytes: f64,
}

impl Sample {
    fn value(&self, id: &str) -> f64 {
        match id {
            "game.cpu_time" => self.cpu_ms,
            "game.busiest_thread" => 100.0 * self.busiest_thread_ns / self.span.length_ns() as f64,
            "game.run_queue" => 100.0 * self.run_queue_ns / self.span.length_ns() as f64,
            "game.major_faults" => self.major_faults,
            "game.disk_read" => self.read_bytes,
            "game.memory" => self.resident_bytes,
            _ => f64::NAN,
        }
    }
}

struct Thread {
    held: Option<ProcFile>,
    /// Running, and ready but without a core.
    totals_ns: [Option<u64>; 2],
}

struct Process {
    folder: PathBuf,
    stat: ProcFile,
    io: Option<ProcFile>,
    threads: HashMap<OsString, Thread>,
    next_scan_ns: i64,
    /// CPU ticks, major faults and bytes read.
    totals: [Option<u64>; 3],
    last_ns: i64,
}

impl Process {
    fn open(folder: PathBuf, now_ns: i64) -> Option<Self> {
        let stat = ProcFile::open(&folder.join("stat")).ok()?;
        let (io, threads) = (ProcFile::open(&folder.join("io")).ok(), HashMap::new());
        let mut process = Self { folder, stat, io, threads, next_scan_ns: 0, totals: [None; 3], last_ns: 0 };
        process.sample(now_ns).map(|_| process)
    }

    /// `None` once the process is gone.
    fn sample(&mut self, now_ns: i64) -> Option<Sample> {
        let stat = self.stat.read().ok()?;
        // The name before the last bracket may hold anything. The field after it is the third.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_ascii_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let (cpu_ticks, thread_count, resident_pages) = (field(14)?.checked_add(field(15)?), field(20)?, field(24)?);
        let read_bytes = self
            .io
            .as_mut()
            .and_then(|io| io.read().ok()?.lines().find_map(|line| line.strip_prefix("read_bytes: ")?.parse().ok()));
        let [cpu_ticks, major_faults, read_bytes] = advance(&mut self.totals, [cpu_ticks, field(12), read_bytes]);
        // A process that has exited but is not reaped yet would read as idle and empty.
        if resident_pages == 0 {
            return None;
        }
        if thread_count != self.threads.len() as u64 || now_ns >= self.next_scan_ns {
            self.find_threads();
            self.next_scan_ns = now_ns + THREAD_SCAN_PERIOD_NS;
        }
        let [busiest_thread_ns, run_queue_ns] = self.read_threads();
        Some(Sample {
            span: Span::new(std::mem::replace(&mut self.last_ns, now_ns), now_ns),
            cpu_ms: cpu_ticks * tick_ms(),
            busiest_thread_ns,
            run_queue_ns,
            major_faults,
            read_bytes,
            resident_bytes: resident_pages as f64 * rustix::param::page_size() as f64,
        })
    }

    fn find_threads(&mut self) {
        for entry in std::fs::read_dir(self.folder.join("task")).into_iter().flatten().flatten() {
            let has_room = self.threads.len() < MOST_HELD_THREADS;
            let held = || has_room.then(|| ProcFile::open(&entry.path().join("schedstat")).ok()).flatten();
            self.threads.entry(entry.file_name()).or_insert_with(|| Thread { held: held(), totals_ns: [None; 2] });
        }
    }

    /// The longest that a thread ran, and how long the thread that wanted a core most had to wait for one.
    fn read_threads(&mut self) -> [f64; 2] {
        let (mut busiest_ns, mut demand_ns, mut queued_ns) = (f64::NAN, f64::NEG_INFINITY, f64::NAN);
        self.threads.retain(|id, thread| {
            let read = |file: &mut ProcFile| {
                let text = file.read().ok()?;
                let mut numbers = text.split_ascii_whitespace().map(|number| number.parse().ok());
                Some([numbers.next()?, numbers.next()?])
            };
            let totals_ns = match &mut thread.held {
                Some(file) => read(file),
                None => {
                    ProcFile::open(&self.folder.join("task").join(id).join("schedstat")).ok().as_mut().and_then(read)
                }
            };
            let [run_ns, wait_ns] = advance(&mut thread.totals_ns, totals_ns.unwrap_or_default());
            busiest_ns = busiest_ns.max(run_ns);
            if run_ns + wait_ns > demand_ns {
                (demand_ns, queued_ns) = (run_ns + wait_ns, wait_ns);
            }
            totals_ns.is_some()
        });
        [busiest_ns, queued_ns]
    }
}

/// Takes new running totals, and returns how much each grew.
fn advance<const COUNT: usize>(totals: &mut [Option<u64>; COUNT], now: [Option<u64>; COUNT]) -> [f64; COUNT] {
    let before = std::mem::replace(totals, now);
    std::array::from_fn(|index| growth(before[index], now[index]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::testing::{Bench, GAME_PID};

    fn write_game(bench: &Bench, cpu_ticks: u64, thread_ms: &[u64]) {
        let threads = thread_ms.len();
        let stat = format!(
            "{GAME_PID} (a) b (c) R 1 1 1 0 -1 0 0 0 {cpu_ticks} 0 {cpu_ticks} 0 0 0 20 0 {threads} 0 9 9 100 0"
        );
        bench.write(&format!("proc/{GAME_PID}/stat"), &stat);
        bench.write(&format!("proc/{GAME_PID}/io"), &format!("rchar: 1\nread_bytes: {cpu_ticks}0\n"));
        for (thread, ms) in thread_ms.iter().enumerate() {
            bench.write(&format!("proc/{GAME_PID}/task/{thread}/schedstat"), &format!("{ms}000000 {ms}00000 5\n"));
        }
    }

    #[test]
    fn the_busiest_thread_is_found_among_many() {
        let mut bench = Bench::new();
        bench.write("proc/stat", "cpu  0\ncpu0 0\ncpu1 0\ncpu2 0\ncpu3 0\n");
        let mut thread_ms = vec![9000; MOST_HELD_THREADS + 50];
        write_game(&bench, 500, &thread_ms);
        bench.open(source);
        bench.poll_after_a_second();
        (thread_ms[3], thread_ms[240]) = (9300, 9900);
        write_game(&bench, 620, &thread_ms);
        bench.poll_after_a_second();
        assert_eq!(
            ["game.cpu_time", "game.cpu", "game.busiest_thread"].map(|id| bench.value(id)),
            [1200.0, 30.0, 90.0]
        );
        assert_eq!(
            ["game.run_queue", "game.major_faults", "game.disk_read"].map(|id| bench.value(id)),
            [9.0, 120.0, 1200.0]
        );
        assert_eq!(bench.value("game.memory"), 100.0 * rustix::param::page_size() as f64);
    }
}
