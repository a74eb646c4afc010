//! A simulated Intel GPU that writes OA reports, by the hardware's rules. Its load is made up, and known:
//!
//! | Counter | Value |
//! |---|---|
//! | A0 | 60 % of clocks |
//! | A1, and A5 on Haswell | one for every 8 ticks |
//! | A4, A20 on Haswell, PEC 1 | 1,000 at each multiple of `BEAT_NS` on the CPU's clock |
//! | A7, A8 | 25 % and 50 % of all EUs' clocks |
//! | B0, PEC 0 | for each tick, the value that the config's first multiplexer register was given |
//! | the rest | noise |
//!
//! Of every 100 reports, 50 belong to a game, 20 to a compositor and 30 to no context.

use std::io::Write;

pub const BEAT_NS: i64 = 50_000_000;
pub const CLOCKS_PER_TICK: u64 = 48;

#[derive(Clone, Copy)]
pub struct Chip {
    pub name: &'static str,
    pub pci_id: u16,
    /// The graphics version times 100.
    pub version: u32,
    pub cores: usize,
    pub eus_per_core: usize,
    pub streamer_hz: u64,
    pub report_hz: u64,
}

const fn chip(
    name: &'static str,
    pci_id: u16,
    version: u32,
    [cores, eus_per_core]: [usize; 2],
    [streamer_hz, report_hz]: [u64; 2],
) -> Chip {
    Chip { name, pci_id, version, cores, eus_per_core, streamer_hz, report_hz }
}

const CHIPS: [Chip; 7] = [
    chip("hsw", 0x0412, 750, [2, 10], [12_500_000; 2]),
    chip("sklgt1", 0x1902, 900, [2, 6], [12_000_000; 2]),
    chip("sklgt2", 0x1912, 900, [3, 8], [12_000_000; 2]),
    chip("icl", 0x8a52, 1100, [8, 8], [19_200_000; 2]),
    chip("tglgt2", 0x9a49, 1200, [6, 16], [19_200_000; 2]),
    chip("acmgt3", 0x56a0, 1255, [32, 16], [19_200_000, 38_400_000]),
    chip("bmg", 0xe20b, 2001, [20, 8], [19_200_000; 2]),
];

impl Chip {
    pub fn named(name: &str) -> Self {
        *CHIPS.iter().find(|chip| chip.name == name).expect("the chip is one that is simulated")
    }

    pub fn report_bytes(self) -> usize {
        if self.version >= 2000 { 576 } else { 256 }
    }

    pub fn i915_format(self) -> u64 {
        match self.version {
            ..800 => 5,
            800..1255 => 10,
            _ => 12,
        }
    }

    /// `drm_i915_query_topology_info`, with one slice.
    pub fn topology(self) -> Vec<u8> {
        let (core_stride, eu_stride) = (self.cores.div_ceil(8), self.eus_per_core.div_ceil(8));
        let header = [0, 1, self.cores, self.eus_per_core, 1, core_stride, 1 + core_stride, eu_stride];
        let header = header.map(|field| (field as u16).to_le_bytes());
        [
            header.as_flattened(),
            &[1],
            &mask(self.cores, core_stride),
            &mask(self.eus_per_core, eu_stride).repeat(self.cores),
        ]
        .concat()
    }
}

pub fn mask(bits: usize, bytes: usize) -> Vec<u8> {
    ((1u128 << bits) - 1).to_le_bytes()[..bytes].to_vec()
}

/// A record of an i915 stream or of a recording.
pub fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes()[..], &[0, 0], &(8 + body.len() as u16).to_le_bytes(), body].concat()
}

pub struct Gpu {
    pub chip: Chip,
    /// What the multiplexer routes to B0.
    pub signal: u64,
    /// The ticks at `start_ns`, chosen so that the time stamp wraps soon.
    start: (i64, u64),
    ticks: u64,
    reports: u64,
    /// The A counters, then B and C; or the PEC counters.
    counters: [u64; 64],
    noise: u64,
}

impl Gpu {
    /// The GPU's crystal is this much faster than the CPU thinks, which is ten times what real ones drift.
    const DRIFT: f64 = 1.001;

    pub fn new(chip: Chip, start_ns: i64) -> Self {
        let ticks = (7 << 32) - chip.report_hz / 2;
        Self {
            chip,
            signal: 0,
            start: (start_ns, ticks),
            ticks,
            reports: 0,
            counters: [(1 << 40) - 1_000_000; 64],
            noise: 1,
        }
    }

    pub fn ticks_at(&self, cpu_ns: i64) -> u64 {
        self.start.1 + ((cpu_ns - self.start.0) as f64 * self.chip.report_hz as f64 * Self::DRIFT / 1e9) as u64
    }

    pub fn streamer_ticks_at(&self, cpu_ns: i64) -> u64 {
        (self.ticks_at(cpu_ns) / (self.chip.report_hz / self.chip.streamer_hz)) & ((1 << 36) - 1)
    }

    pub fn time_at(&self, ticks: u64) -> i64 {
        self.start.0 + ((ticks - self.start.1) as f64 * 1e9 / (self.chip.report_hz as f64 * Self::DRIFT)) as i64
    }

    /// Of the last report.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// Runs the GPU up to `ticks`, and returns the report of that moment.
    pub fn report_at(&mut self, ticks: u64) -> Vec<u8> {
        let (chip, elapsed) = (self.chip, ticks - self.ticks);
        let (clocks, eus) = (elapsed * CLOCKS_PER_TICK, (chip.cores * chip.eus_per_core) as u64);
        let beats = (self.time_at(ticks) / BEAT_NS - self.time_at(self.ticks) / BEAT_NS) as u64;
        for (index, counter) in self.counters.iter_mut().enumerate() {
            self.noise = self.noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            *counter += match (chip.version, index) {
                (2000.., 0) | (..2000, 48) => elapsed * self.signal,
                (2000.., 1) | (..800, 20) | (800..2000, 4) => 1000 * beats,
                (..800, 5) | (800..2000, 1) => elapsed / 8,
                (800..2000, 0) => (ticks * CLOCKS_PER_TICK * 3 / 5) - (self.ticks * CLOCKS_PER_TICK * 3 / 5),
                (1200, 7..15) => clocks * eus / if index < 11 { 16 } else { 8 },
                (800..2000, 7 | 8) => clocks * eus / 4 * (index as u64 - 6),
                _ => (self.noise >> 33) % (clocks / 2 + 1),
            };
        }
        (self.ticks, self.reports) = (ticks, self.reports + 1);
        self.encode()
    }

    /// The report id and the context id.
    fn context(&self) -> (u32, u32) {
        let (timer, switch, valid, phase) = (1 << 19, 1 << 22, 1 << 16, self.reports % 100);
        let (reason, is_idle, id) = (
            if matches!(phase, 0 | 50 | 70) { switch } else { timer },
            phase >= 70,
            if phase < 50 { 0x21 } else { 0x42 },
        );
        match self.chip.version {
            ..1255 if is_idle => (reason, u32::MAX),
            ..1255 => (reason | valid, id),
            // The id stays while idle, and only a switch that loads a context has the bit.
            _ => (reason | if reason == switch && !is_idle { valid } else { 0 }, id),
        }
    }

    fn encode(&self) -> Vec<u8> {
        let ((flags, context), clocks) = (self.context(), self.ticks * CLOCKS_PER_TICK);
        if self.chip.version >= 2000 {
            let words =
                [flags.into(), self.ticks, context.into(), clocks].into_iter().chain(self.counters).chain([0; 4]);
            return words.flat_map(u64::to_le_bytes).collect();
        }
        let mut report = vec![0; 256];
        let mut put =
            |offset: usize, value: u64| report[offset..offset + 4].copy_from_slice(&(value as u32).to_le_bytes());
        put(0, flags.into());
        put(4, self.ticks);
        (48..64).for_each(|index| put(4 * index, self.counters[index]));
        if self.chip.version < 800 {
            (0..45).for_each(|index| put(12 + 4 * index, self.counters[index]));
            return report;
        }
        put(8, context.into());
        put(12, clocks);
        (0..36).for_each(|index| put(16 + 4 * index, self.counters[index]));
        let is_newer = self.chip.version >= 1255;
        [(160, 36), (184, 37)]
            .into_iter()
            .filter(|_| is_newer)
            .for_each(|(offset, index)| put(offset, self.counters[index]));
        for index in (0..32).filter(|index| !is_newer || matches!(index, 4..24 | 28..32)) {
            report[160 + index] = (self.counters[index] >> 32) as u8;
        }
        report
    }
}

/// What `i915-perf-recorder` would write for this many reports, 2^14 ticks apart.
pub fn write_recording(
    output: &mut impl Write,
    chip: Chip,
    (set, guid): (&str, &str),
    reports: u64,
) -> std::io::Result<()> {
    const PERIOD_TICKS: u64 = 1 << 14;
    let mut gpu = Gpu { signal: 3, ..Gpu::new(chip, 1_000_000_000_000) };
    let mut device = vec![0; 336];
    let words =
        [chip.report_hz as u32, 0, chip.pci_id.into(), 6, 300_000_000, 1_150_000_000, 0, 0, chip.i915_format() as u32];
    device[..36].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    device[36..][..set.len()].copy_from_slice(set.as_bytes());
    device[292..][..guid.len()].copy_from_slice(guid.as_bytes());
    let mut topology = chip.topology();
    topology.resize(topology.len().next_multiple_of(8), 0);
    output.write_all(
        &[record(0x1_0000, &1u64.to_le_bytes()), record(0x1_0001, &device), record(0x1_0002, &topology)].concat(),
    )?;

    let correlation = |gpu: &Gpu, ticks: u64| {
        let streamer_ticks = (ticks / (chip.report_hz / chip.streamer_hz)) & ((1 << 36) - 1);
        record(0x1_0003, [gpu.time_at(ticks) as u64, streamer_ticks].map(u64::to_le_bytes).as_flattened())
    };
    output.write_all(&correlation(&gpu, gpu.ticks()))?;
    for _ in 0..reports {
        let ticks = gpu.ticks() + PERIOD_TICKS;
        // IGT's reader needs a point on the last tick before each wrap.
        if ticks >> 32 != gpu.ticks() >> 32 {
            output.write_all(&correlation(&gpu, (ticks >> 32 << 32) - 1))?;
        }
        output.write_all(&record(1, &gpu.report_at(ticks)))?;
    }
    output.write_all(&correlation(&gpu, gpu.ticks() + 64))
}

/// Two small sets in the form of Mesa's files, for `icl` or `bmg`. They share all but what B0 or PEC 0 counts.
pub fn definitions(chip: Chip) -> String {
    let (signal, beat) = if chip.version >= 2000 { ("PEC 0", "PEC 1") } else { ("B 0", "A 4") };
    let counter = |symbol: &str, units: &str, equation: &str, more: &str| {
        format!(
            "    <counter symbol_name=\"{symbol}\" name=\"{symbol}\" units=\"{units}\" data_type=\"uint64\" equation=\"{equation}\" {more}/>\n"
        )
    };
    let set = |(symbol, own, value): (&str, &str, u32)| {
        [
            format!("  <set symbol_name=\"{symbol}\" hw_config_guid=\"guid-of-{symbol}\">\n"),
            counter("GpuTime", "ns", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV", ""),
            counter("GpuCoreClocks", "cycles", "GPU_CLOCK 0 READ", ""),
            counter("CsThreads", "threads", &format!("{beat} READ"), ""),
            counter(own, "events", &format!("{signal} READ"), "max_equation=\"$GpuCoreClocks $EuCoresTotalCount UMUL\""),
            counter("OnFusedCore", "events", &format!("{signal} READ"), "availability=\"$GtSlice7\""),
            format!("    <register_config type=\"NOA\"><register address=\"0x9888\" value=\"{value:#x}\"/></register_config>\n  </set>\n"),
        ]
        .concat()
    };
    format!(
        "<?xml version=\"1.0\"?>\n<metrics>\n{}</metrics>\n",
        [("First", "Threes", 3), ("Second", "Fives", 5)].map(set).concat()
    )
}
