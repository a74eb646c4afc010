//! Which block of the GPU is busy, from reading `GRBM_STATUS` and `GRBM_STATUS2` thousands of times a second.
//!
//! A bit is a block's state at one instant, so its share of the reads is its share of the time. Each read falls at a
//! random point of its time slot, and so cannot lock to the frame rate. Reading keeps the graphics block powered, which
//! is why nothing here is read unless it is picked.

use std::time::Duration;

use super::kernel::Node;
use crate::counter::{Counter, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::sources::gauge::Missing;
use crate::sources::pace::Pace;
use crate::sources::{Context, Problem, Rates, Reader, Request, Source};
use crate::time::{MILLISECOND, SECOND, Span, now_ns};

pub const PIPE: &str = "grbm.pipe";
const READS_PER_SECOND: i64 = 4000;
const LEAST_READS_IN_SAMPLE: i64 = 4;
const POLL_NS: i64 = 25 * MILLISECOND;
/// Reading may take one part in this many of the time.
const TIME_PARTS: u32 = 4;
/// The dword offsets of `GRBM_STATUS` and `GRBM_STATUS2`.
const REGISTERS: [u32; 2] = [0x2004, 0x2002];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Generation {
    Gfx8,
    Gfx9,
    Gfx10_1,
    /// With gfx11.
    Gfx10_3,
    Gfx12,
}

impl Generation {
    fn of(family: u32, external_revision: u32) -> Option<Self> {
        Some(match family {
            130 | 135 => Self::Gfx8,
            141 | 142 => Self::Gfx9,
            // Navi 2x shares its family with Navi 1x, whose revisions are lower, and with Cyan Skillfish.
            143 if !(0x28..0x80).contains(&external_revision) => Self::Gfx10_1,
            143..=146 | 148..=151 | 154 => Self::Gfx10_3,
            152 => Self::Gfx12,
            _ => return None,
        })
    }

    /// A block's register, as a place in `REGISTERS`, and its bit.
    fn place(self, id: &str) -> Option<(usize, u32)> {
        Some(match id.strip_prefix("grbm.")? {
            "pipe" => (0, 31),
            "cb" => (0, 30),
            "cp" => (0, 29),
            "db" => (0, 26),
            "pa" => (0, 25),
            "sc" => (0, 24),
            "spi" => (0, 22),
            "ge" => (0, 21),
            "sx" => (0, 20),
            "ia" if self <= Self::Gfx9 => (0, 19),
            "vgt" if self <= Self::Gfx9 => (0, 17),
            "gds" if self < Self::Gfx12 => (0, 15),
            "ta" => (0, 14),
            "cpg" => (1, 30),
            "cpc" => (1, 29),
            "cpf" => (1, 28),
            "tc" => (1, if self < Self::Gfx10_3 { 25 } else { 27 }),
            "rlc" => (1, if self < Self::Gfx10_3 { 24 } else { 26 }),
            "sdma" if self >= Self::Gfx10_1 => (1, 21),
            "rmi" if self >= Self::Gfx9 && self < Self::Gfx12 => (1, 17),
            "ea" if self >= Self::Gfx9 => (1, 16),
            "utcl2" if self >= Self::Gfx9 => (1, 15),
            _ => return None,
        })
    }
}

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Blocks { gpu: context.gpu.clone().filter(Gpu::has_amd_driver)?, context: context.clone() }))
}

struct Blocks {
    context: Context,
    gpu: Gpu,
}

impl Blocks {
    fn node(&self) -> Result<(Node, Generation), Problem> {
        self.context.require_awake()?;
        let node = Node::open(&self.context.root, &self.gpu)?;
        let (family, revision) = node.family().map_err(Missing::from)?;
        let unknown =
            || Problem::new(Reason::Unsupported, format!("The registers of chip family {family} are not known"));
        Ok((node, Generation::of(family, revision).ok_or_else(unknown)?))
    }
}

impl Source for Blocks {
    fn name(&self) -> &'static str {
        "AMD blocks"
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 250.0, highest_hz: 2500.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let generation = match self.node() {
            Err(problem) if problem.reason != Reason::Unsupported => return Err(problem),
            opened => opened.map(|(_, generation)| generation),
        };
        let mut counters = Counter::built_in(include_str!("blocks.ron"));
        for counter in &mut counters {
            counter.unavailable = match &generation {
                Ok(generation) => generation.place(&counter.id).is_none().then(|| "This chip has no such block".into()),
                Err(problem) => Some(problem.message.clone()),
            };
        }
        Ok(Offer { counters, ..Offer::default() })
    }

    fn open(&mut self, request: &Request, _: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let (node, generation) = self.node()?;
        let places: Option<Vec<_>> = request.counters.iter().map(|counter| generation.place(&counter.id)).collect();
        let period_ns = request.period.as_nanos() as i64;
        Ok(self.context.while_in_use(BlocksReader {
            node,
            places: places.ok_or(Missing::NOT_PROVIDED)?,
            table: sink.open_table(Subject::GpuWork(self.gpu.address.clone()), &request.counters),
            period_ns,
            slot_ns: (period_ns / LEAST_READS_IN_SAMPLE).min(SECOND / READS_PER_SECOND),
            pace: Pace::default(),
            random: fastrand::Rng::new(),
            sample: Sample::new(now_ns(), request.counters.len()),
            next_slot_ns: 0,
        }))
    }
}

/// The reads since a sample began.
struct Sample {
    start_ns: i64,
    reads: u32,
    busy: Vec<u32>,
}

impl Sample {
    fn new(start_ns: i64, blocks: usize) -> Self {
        Self { start_ns, reads: 0, busy: vec![0; blocks] }
    }
}

struct BlocksReader {
    node: Node,
    places: Vec<(usize, u32)>,
    table: TableId,
    period_ns: i64,
    slot_ns: i64,
    pace: Pace,
    random: fastrand::Rng,
    sample: Sample,
    next_slot_ns: i64,
}

impl BlocksReader {
    fn read(&mut self) -> Result<(), Missing> {
        let mut words = [0; REGISTERS.len()];
        self.pace.time(|| {
            for index in (0..words.len()).filter(|index| self.places.iter().any(|(register, _)| register == index)) {
                words[index] = self.node.register(REGISTERS[index])?;
            }
            Ok::<_, Missing>(())
        })?;
        // This is what a GPU that does not answer reads as.
        if words.contains(&u32::MAX) {
            return Err(Missing::RESETTING);
        }
        self.sample.reads += 1;
        for (busy, (register, bit)) in self.sample.busy.iter_mut().zip(&self.places) {
            *busy += words[*register] >> bit & 1;
        }
        Ok(())
    }
}

impl Reader for BlocksReader {
    fn poll(&mut self, start_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        loop {
            let slot_ns = self.slot_ns.max(self.pace.interval_ns(TIME_PARTS));
            // Slots that have gone by are skipped: a burst of reads would all see the same instant.
            let slot_start_ns = if self.next_slot_ns + slot_ns < now_ns() { now_ns() } else { self.next_slot_ns };
            self.next_slot_ns = slot_start_ns + slot_ns;
            let wait_ns = slot_start_ns + self.random.i64(0..slot_ns) - now_ns();
            std::thread::sleep(Duration::from_nanos(wait_ns.max(0) as u64));
            self.read()?;
            let end_ns = now_ns();
            if end_ns - self.sample.start_ns >= self.period_ns - slot_ns / 2 {
                let done = std::mem::replace(&mut self.sample, Sample::new(end_ns, self.places.len()));
                let shares = done.busy.iter().map(|busy| 100.0 * f64::from(*busy) / f64::from(done.reads));
                sink.push(self.table, Span::new(done.start_ns, end_ns), shares);
            }
            if end_ns - start_ns >= POLL_NS {
                return Ok(());
            }
        }
    }

    fn poll_period(&self, _: Duration) -> Duration {
        Duration::ZERO
    }
}
