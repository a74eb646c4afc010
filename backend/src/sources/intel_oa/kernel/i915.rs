//! i915's perf interface (`i915_perf.c`).

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use super::super::device::{Extras, Topology};
use super::super::layout::Layout;
use super::super::records::{BUFFER_LOST, SAMPLE, records};
use super::super::set::Registers;
use super::{Description, Driver, Runs, Stamp, abi};
use crate::time::now_ns;

pub struct I915 {
    streamer_hz: u64,
    report_hz: u64,
}

impl I915 {
    pub fn new(node: BorrowedFd<'_>) -> io::Result<Self> {
        let rate = |parameter| abi::i915_parameter(node, parameter).ok().filter(|hz| *hz > 0).map(u64::from);
        let streamer_hz = rate(abi::I915_PARAM_CS_TIMESTAMP_FREQUENCY).ok_or(io::ErrorKind::Unsupported)?;
        // Kernels that lack the second rate also lack the GPUs on which it differs.
        Ok(Self { streamer_hz, report_hz: rate(abi::I915_PARAM_OA_TIMESTAMP_FREQUENCY).unwrap_or(streamer_hz) })
    }
}

impl Driver for I915 {
    fn paranoia(&self) -> &'static str {
        "dev.i915.perf_stream_paranoid"
    }

    fn max_clock_file(&self) -> &'static str {
        "gt_max_freq_mhz"
    }

    fn timestamp_hz(&self) -> u64 {
        self.report_hz
    }

    fn describe(&self, node: BorrowedFd<'_>) -> io::Result<Description> {
        let mut blob = vec![0; abi::i915_query(node, abi::DRM_I915_QUERY_TOPOLOGY_INFO, &mut [])?];
        abi::i915_query(node, abi::DRM_I915_QUERY_TOPOLOGY_INFO, &mut blob)?;
        Ok(Description {
            pci_id: abi::i915_parameter(node, abi::I915_PARAM_CHIPSET_ID)? as u16,
            revision: abi::i915_parameter(node, abi::I915_PARAM_REVISION)?,
            topology: Topology::from_i915(&blob).ok_or(io::ErrorKind::InvalidData)?,
            // Only the equations of GPUs that i915 does not drive need these.
            extras: Extras::default(),
        })
    }

    fn stamp(&self, node: BorrowedFd<'_>) -> io::Result<(Stamp, i64)> {
        let (before_ns, ticks, after_ns) = (now_ns(), abi::i915_render_timestamp(node)?, now_ns());
        Ok((Stamp::scaled(before_ns.midpoint(after_ns), ticks, self.streamer_hz, self.report_hz), after_ns - before_ns))
    }

    fn add_config(&self, node: BorrowedFd<'_>, uuid: [u8; 36], registers: &Registers) -> io::Result<u64> {
        abi::i915_add_config(node, uuid, registers)
    }

    fn remove_config(&self, node: BorrowedFd<'_>, config: u64) -> io::Result<()> {
        abi::i915_remove_config(node, config)
    }

    fn open_stream(&self, node: BorrowedFd<'_>, config: u64, layout: Layout, exponent: u32) -> io::Result<OwnedFd> {
        let format = match layout {
            Layout::A45 => abi::I915_OA_FORMAT_A45_B8_C8,
            Layout::A32u40 => abi::I915_OA_FORMAT_A32u40_A4u32_B8_C8,
            _ => abi::I915_OA_FORMAT_A24u40_A14u32_B8_C8,
        };
        let properties = [
            [abi::DRM_I915_PERF_PROP_SAMPLE_OA, 1],
            [abi::DRM_I915_PERF_PROP_OA_METRICS_SET, config],
            [abi::DRM_I915_PERF_PROP_OA_FORMAT, format],
            [abi::DRM_I915_PERF_PROP_OA_EXPONENT, exponent.into()],
        ];
        // Unless it is told which cores to keep, the kernel turns off half of a Gen11 GPU. From Alchemist on it refuses
        // to be told.
        let can_tell = layout == Layout::A32u40
            && abi::i915_parameter(node, abi::I915_PARAM_PERF_REVISION).is_ok_and(|revision| revision >= 4);
        abi::i915_open_stream(node, &properties, can_tell.then(|| abi::i915_cores(node)).transpose()?.as_ref())
    }

    fn read<'a>(&self, stream: BorrowedFd<'_>, layout: Layout, buffer: &'a mut [u8]) -> io::Result<Runs<'a>> {
        let length = rustix::io::read(stream, &mut *buffer)?;
        let (mut runs, mut run) = (Vec::new(), Vec::new());
        for record in records(&buffer[..length]).flatten() {
            match record.kind {
                SAMPLE if record.body.len() == layout.report_bytes() => run.push(record.body),
                SAMPLE => return Err(io::Error::other("a report has an unexpected size")),
                BUFFER_LOST => runs.push(std::mem::take(&mut run)),
                _ => {}
            }
        }
        runs.push(run);
        Ok(runs)
    }
}
