//! The render node of an Intel GPU, and what i915 and xe have in common.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::device::{Device, Extras, Topology};
use super::layout::Layout;
use super::set::Registers;
use crate::event::Reason;
use crate::gpu::{Gpu, RenderNode};
use crate::sources::{Fix, Problem};

mod abi;
mod i915;
mod xe;

/// The kernel's own "not supported", which leaks out of i915.
const ENOTSUPP: i32 = 524;
pub const OVERFLOWED: &str = "The kernel's buffer overflowed; a lower rate avoids that";

/// The two clocks at one moment.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub cpu_ns: i64,
    /// The low bits of what a report would give as its time.
    pub ticks: u32,
}

impl Stamp {
    /// The clock that can be read is the command streamer's, and on some GPUs reports count faster.
    fn scaled(cpu_ns: i64, streamer_ticks: u64, streamer_hz: u64, report_hz: u64) -> Self {
        Self { cpu_ns, ticks: (u128::from(streamer_ticks) * u128::from(report_hz) / u128::from(streamer_hz)) as u32 }
    }
}

/// What the kernel says of the GPU.
struct Description {
    pci_id: u16,
    revision: u32,
    topology: Topology,
    extras: Extras,
}

/// Reports with no loss between them. A read gives one such run, and another after each loss.
pub type Runs<'a> = Vec<Vec<&'a [u8]>>;

trait Driver {
    /// The sysctl that keeps streams from ordinary users.
    fn paranoia(&self) -> &'static str;
    /// Under the card's folder in sysfs.
    fn max_clock_file(&self) -> &'static str;
    fn timestamp_hz(&self) -> u64;
    fn describe(&self, node: BorrowedFd<'_>) -> io::Result<Description>;
    /// With how long reading the clock took.
    fn stamp(&self, node: BorrowedFd<'_>) -> io::Result<(Stamp, i64)>;
    fn add_config(&self, node: BorrowedFd<'_>, uuid: [u8; 36], registers: &Registers) -> io::Result<u64>;
    fn remove_config(&self, node: BorrowedFd<'_>, config: u64) -> io::Result<()>;
    /// The stream does not block.
    fn open_stream(&self, node: BorrowedFd<'_>, config: u64, layout: Layout, exponent: u32) -> io::Result<OwnedFd>;
    fn switch_config(&self, stream: BorrowedFd<'_>, config: u64) -> io::Result<()>;
    fn read<'a>(&self, stream: BorrowedFd<'_>, layout: Layout, buffer: &'a mut [u8]) -> io::Result<Runs<'a>>;
}

pub struct Node {
    node: RenderNode,
    driver: Box<dyn Driver>,
    /// Configs are listed under the card, not under the render node.
    card: PathBuf,
}

fn no_unit() -> Problem {
    Problem::new(Reason::Unsupported, "This kernel has no hardware counters for this GPU")
}

impl Node {
    pub fn open(root: &Path, gpu: &Gpu) -> Result<Self, Problem> {
        let card = gpu.node_folder("card").ok_or_else(|| Problem::failed("The GPU has no card node"))?;
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::Unsupported => no_unit(),
            _ => Problem::failed(format!("Cannot query the GPU: {error}")),
        };
        let (node, driver) = RenderNode::open(root, gpu)?;
        let driver: Box<dyn Driver> = match driver.as_str() {
            "i915" => Box::new(i915::I915::new(node.as_fd()).map_err(failed)?),
            "xe" => Box::new(xe::Xe::new(node.as_fd()).map_err(failed)?),
            _ => return Err(no_unit()),
        };
        Ok(Self { node, driver, card })
    }

    /// For `map_err`.
    fn problem(&self, action: &'static str) -> impl Fn(io::Error) -> Problem {
        let paranoia = self.driver.paranoia();
        move |error| {
            match Errno::from_io_error(&error) {
            Some(Errno::ACCESS) => Problem::new(Reason::NotPermitted, "The kernel allows only administrators to read the GPU's counters").with_fix(Fix::by_hand(
                "Until the next restart, this lets every local user read the counters of the whole GPU, and so see how other users' programs load it",
                &format!("sudo sysctl {paranoia}=0"),
            )),
            Some(Errno::BUSY) => Problem::new(Reason::Busy, "Another program holds the GPU's counter unit; Frameglass takes it when it is free"),
            Some(Errno::OVERFLOW) => Problem::new(Reason::Lost, OVERFLOWED),
            Some(errno) if errno == Errno::NODEV || errno.raw_os_error() == ENOTSUPP => no_unit(),
            _ => Problem::failed(format!("Cannot {action}: {error}")),
        }
        }
    }

    pub fn device(&self) -> Result<Device, Problem> {
        let Description { pci_id, revision, topology, extras } =
            self.driver.describe(self.node.as_fd()).map_err(self.problem("query the GPU"))?;
        let unknown =
            || Problem::new(Reason::Unsupported, format!("Intel publishes no metric sets for this GPU ({pci_id:04x})"));
        let mut device =
            Device::new(pci_id, revision, self.driver.timestamp_hz(), topology, extras).ok_or_else(unknown)?;
        device.max_clock_hz = self.read_number(self.driver.max_clock_file()).and_then(|mhz| mhz.checked_mul(1_000_000));
        Ok(device)
    }

    fn read_number(&self, name: &str) -> Option<u64> {
        fs::read_to_string(self.card.join(name)).ok()?.trim().parse().ok()
    }

    /// The quicker of two tries, since being interrupted between the clocks would shift the samples.
    pub fn stamp(&self) -> Result<Stamp, Problem> {
        let attempt = || self.driver.stamp(self.node.as_fd()).map_err(self.problem("read the GPU's clock"));
        Ok(std::cmp::min_by_key(attempt()?, attempt()?, |(_, took_ns)| *took_ns).0)
    }

    /// A config outlives its process, and a stream keeps its own reference. So ours is in the kernel's list only for
    /// the moment of `work`, and not even `kill -9` leaves it behind. Its name is our own: under Intel's, removing it
    /// could take it from a program that had just looked it up.
    fn with_config<T>(&self, registers: &Registers, work: impl FnOnce(u64) -> io::Result<T>) -> io::Result<T> {
        let mut hasher = DefaultHasher::new();
        registers.hash(&mut hasher);
        let hash = hasher.finish();
        let uuid = format!("f7a3e61a-55f6-4c0d-{:04x}-{:012x}", hash >> 48, hash & 0xffff_ffff_ffff);
        match self.driver.add_config(self.node.as_fd(), std::array::from_fn(|index| uuid.as_bytes()[index]), registers)
        {
            Ok(config) => {
                let result = work(config);
                self.driver.remove_config(self.node.as_fd(), config).and(result)
            }
            // Another Frameglass added it, and is the one to remove it.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                work(self.read_number(&format!("metrics/{uuid}/id")).ok_or(error)?)
            }
            Err(error) => Err(error),
        }
    }

    pub fn open_stream(&self, registers: &Registers, layout: Layout, exponent: u32) -> Result<OwnedFd, Problem> {
        let open = |config| self.driver.open_stream(self.node.as_fd(), config, layout, exponent);
        self.with_config(registers, open).map_err(self.problem("open a stream of counters"))
    }

    pub fn switch_set(&self, stream: &OwnedFd, registers: &Registers) -> Result<(), Problem> {
        self.with_config(registers, |config| self.driver.switch_config(stream.as_fd(), config))
            .map_err(self.problem("change the metric set"))
    }

    /// `None` once there is nothing more for now.
    pub fn read<'a>(
        &self,
        stream: &OwnedFd,
        layout: Layout,
        buffer: &'a mut [u8],
    ) -> Result<Option<Runs<'a>>, Problem> {
        match self.driver.read(stream.as_fd(), layout, buffer) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => Ok(None),
            runs => runs.map(Some).map_err(self.problem("read the stream of counters")),
        }
    }
}
