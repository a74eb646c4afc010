//! The OA unit and the list of configs, whose rules are the same in both drivers.

use std::collections::BTreeMap;
use std::fs;

use frameglass_tests::intel_gpu::{Chip, Gpu};
use frameglass_wire::read_clock_ns;
use rustix::time::ClockId;

use crate::DEVICE;
use frameglass_tests::seccomp::{Call, log};

const FLEX: [u32; 7] = [0xe458, 0xe558, 0xe658, 0xe758, 0xe45c, 0xe55c, 0xe65c];

pub fn has_fault(fault: &str) -> bool {
    fs::read_to_string("fault").is_ok_and(|text| text == fault)
}

/// A rule that a correct client never breaks.
pub fn require(condition: bool, rule: &str) -> Result<(), i32> {
    condition.then_some(()).ok_or_else(|| {
        log(&format!("refused: {rule}"));
        libc::EINVAL
    })
}

pub fn now_ns() -> i64 {
    read_clock_ns(ClockId::Monotonic)
}

pub fn registers(call: &Call, address: u64, count: u64) -> Vec<[u32; 2]> {
    let bytes = call.read(address, 8 * count as usize);
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    words.as_chunks().0.to_vec()
}

pub fn is_flex(version: u32, address: u32) -> bool {
    version >= 800 && FLEX.contains(&address)
}

pub fn is_boolean(version: u32, address: u32) -> bool {
    match version {
        ..1200 => matches!(address, 0x2710..=0x272c | 0x2740..=0x275c | 0x2770..=0x27ac),
        1200 => matches!(address, 0x2b2c | 0xd900..=0xd97c | 0xdc00..=0xdc40 | 0xdc44),
        _ => matches!(address, 0x2b2c | 0xd900..=0xd97c | 0xdc00..=0xdc48 | 0xdd00..=0xdd48),
    }
}

struct Config {
    uuid: String,
    signal: u64,
    is_foreign: bool,
}

pub struct Unit {
    pub gpu: Gpu,
    configs: BTreeMap<u64, Config>,
    last_id: u64,
    /// The config in use and the period in ticks, while a stream is open.
    stream: Option<(u64, u64)>,
    /// Written by the GPU and not read yet.
    pub ring: std::collections::VecDeque<Vec<u8>>,
    /// Status bits that xe has to tell.
    pub status: u64,
    /// Since the stream was last read to its end.
    pub has_told_of_fault: bool,
    pub is_caller_root: bool,
}

impl Unit {
    pub fn new(chip: Chip) -> Self {
        let gpu = Gpu::new(chip, now_ns());
        Self {
            gpu,
            configs: BTreeMap::new(),
            last_id: 1,
            stream: None,
            ring: Default::default(),
            status: 0,
            has_told_of_fault: false,
            is_caller_root: false,
        }
    }

    fn check_access(&self) -> Result<(), i32> {
        if has_fault("denied") || (has_fault("root-only") && !self.is_caller_root) { Err(libc::EACCES) } else { Ok(()) }
    }

    pub fn add_config(&mut self, uuid: &[u8], registers: &[[u32; 2]]) -> Result<i64, i32> {
        self.check_access()?;
        let uuid = String::from_utf8_lossy(uuid).into_owned();
        let groups: Vec<_> =
            uuid.split('-').map(|group| group.bytes().take_while(u8::is_ascii_hexdigit).count()).collect();
        require(groups == [8, 4, 4, 4, 12], "a uuid is malformed")?;
        require(!registers.is_empty(), "a config has no registers")?;
        if self.configs.values().any(|config| config.uuid == uuid) {
            return Err(libc::EADDRINUSE);
        }
        self.last_id += 1;
        let folder = format!("{DEVICE}/drm/card1/metrics/{uuid}");
        fs::create_dir(&folder)
            .and_then(|()| fs::write(format!("{folder}/id"), format!("{}\n", self.last_id)))
            .unwrap();
        let signal =
            registers.iter().find(|register| register[0] == 0x9888).map_or(0, |register| u64::from(register[1] % 16));
        // With this fault, another program has just added the same config.
        let is_foreign = has_fault("taken");
        self.configs.insert(self.last_id, Config { uuid, signal, is_foreign });
        if is_foreign {
            return Err(libc::EADDRINUSE);
        }
        log("add");
        Ok(self.last_id as i64)
    }

    pub fn remove_config(&mut self, id: u64) -> Result<i64, i32> {
        self.check_access()?;
        let config = self.configs.remove(&id).ok_or(libc::ENOENT)?;
        require(!config.is_foreign, "another program's config was removed")?;
        fs::remove_dir_all(format!("{DEVICE}/drm/card1/metrics/{}", config.uuid)).unwrap();
        log("remove");
        Ok(0)
    }

    fn route(&mut self, config: u64) -> Result<(), i32> {
        require(self.configs.contains_key(&config), "a config is unknown")?;
        self.gpu.signal = self.configs[&config].signal;
        Ok(())
    }

    pub fn open(&mut self, config: u64, exponent: u64) -> Result<(), i32> {
        self.check_access()?;
        if self.stream.is_some() || has_fault("busy") {
            return Err(libc::EBUSY);
        }
        require(
            exponent <= 31 && self.gpu.chip.report_hz >> (exponent + 1) <= 100_000,
            "the exponent is out of range",
        )?;
        self.route(config)?;
        self.gpu.report_at(self.gpu.ticks_at(now_ns()));
        (self.stream, self.status) = (Some((config, 2 << exponent)), 0);
        log("open");
        Ok(())
    }

    /// Returns the config that was in use.
    pub fn switch(&mut self, config: u64) -> Result<i64, i32> {
        self.catch_up();
        self.route(config)?;
        log("switch");
        Ok(std::mem::replace(&mut self.stream.as_mut().ok_or(libc::EBADF)?.0, config) as i64)
    }

    pub fn close(&mut self) {
        self.ring.clear();
        self.stream.take().inspect(|_| log("close"));
    }

    /// Writes the reports that are due. The timer fires at multiples of its period.
    pub fn catch_up(&mut self) {
        let Some((_, period)) = self.stream else { return };
        let (first, now) = ((self.gpu.ticks() + 1).next_multiple_of(period), self.gpu.ticks_at(now_ns()));
        for ticks in (first..=now).step_by(period as usize) {
            self.ring.push_back(self.gpu.report_at(ticks));
        }
    }

    /// Whether a fault strikes now, which it does once in each round of reads.
    pub fn strikes(&mut self, fault: &str) -> bool {
        self.ring.len() > 2 && has_fault(fault) && !std::mem::replace(&mut self.has_told_of_fault, true)
    }

    /// Hands over as many whole reports as fit, each wrapped by `wrap`, after `bytes`.
    pub fn deliver(&mut self, call: &Call, mut bytes: Vec<u8>, wrap: fn(&[u8]) -> Vec<u8>) -> Result<i64, i32> {
        let [_, buffer, room] = call.arguments;
        let flags = libc::O_NONBLOCK | libc::O_CLOEXEC;
        require(call.stream_flags() & flags == flags, "the stream blocks, or would leak into a game")?;
        while let Some(record) =
            self.ring.front().map(|report| wrap(report)).filter(|record| bytes.len() + record.len() <= room as usize)
        {
            bytes.extend(record);
            self.ring.pop_front();
        }
        call.write(buffer, &bytes);
        match bytes.len() {
            0 if self.ring.is_empty() => {
                self.has_told_of_fault = false;
                Err(libc::EAGAIN)
            }
            0 => Err(libc::ENOSPC),
            length => Ok(length as i64),
        }
    }
}
