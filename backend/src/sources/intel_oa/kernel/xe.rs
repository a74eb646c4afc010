//! xe's observation interface (`xe_oa.c`, `xe_query.c`).

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::io::{Errno, FdFlags};
use rustix::time::ClockId;

use super::super::device::{Extras, Topology, bits};
use super::super::layout::Layout;
use super::super::set::Registers;
use super::{Description, Driver, Runs, Stamp, abi};

/// A format is its type, a counter select and a counter size, a byte each.
const OAG_FORMAT: u64 = abi::DRM_XE_OA_FMT_TYPE_OAG | 5 << 8;
const PEC_FORMAT: u64 = abi::DRM_XE_OA_FMT_TYPE_PEC | 1 << 8 | 1 << 16;

pub struct Xe {
    unit: u64,
    streamer_hz: u64,
    report_hz: u64,
}

fn query(node: BorrowedFd<'_>, query: u32) -> io::Result<Vec<u8>> {
    let mut answer = vec![0; abi::xe_query(node, query, &mut [])?];
    abi::xe_query(node, query, &mut answer).map(|_| answer)
}

fn field<const BYTES: usize>(answer: &[u8], offset: usize) -> io::Result<u64> {
    let bytes = answer.get(offset..).and_then(<[u8]>::first_chunk::<BYTES>).ok_or(io::ErrorKind::InvalidData)?;
    Ok(bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

impl Xe {
    pub fn new(node: BorrowedFd<'_>) -> io::Result<Self> {
        // A kernel from before the interface does not know the query.
        let units = query(node, abi::DRM_XE_DEVICE_QUERY_OA_UNITS).map_err(|_| io::ErrorKind::Unsupported)?;
        let mut unit = units.get(abi::XE_UNITS..).unwrap_or_default();
        while !unit.is_empty() && field::<4>(unit, abi::XE_UNIT_TYPE)? != u64::from(abi::DRM_XE_OA_UNIT_TYPE_OAG) {
            let engines = field::<2>(unit, abi::XE_UNIT_ENGINE_COUNT)? as usize;
            unit = unit.get(abi::XE_UNIT_BYTES + engines * abi::XE_UNIT_ENGINE_BYTES..).unwrap_or_default();
        }
        let rate = |hz: io::Result<u64>| hz.ok().filter(|hz| *hz > 0).ok_or(io::ErrorKind::Unsupported);
        Ok(Self {
            report_hz: rate(field::<8>(unit, abi::XE_UNIT_HZ))?,
            streamer_hz: rate(field::<4>(
                &query(node, abi::DRM_XE_DEVICE_QUERY_GT_LIST)?,
                abi::XE_GTS + abi::XE_GT_REFERENCE_CLOCK,
            ))?,
            unit: field::<4>(unit, abi::XE_UNIT_ID)?,
        })
    }
}

/// The main GT's mask of the first of these types that it has any bit of.
fn mask<'a>(mut answer: &'a [u8], types: &[u16]) -> io::Result<&'a [u8]> {
    let mut masks = Vec::new();
    while !answer.is_empty() {
        let (gt, kind, length) = (field::<2>(answer, 0)?, field::<2>(answer, 2)?, field::<4>(answer, 4)? as usize);
        let (mask, rest) = answer[abi::XE_MASK..].split_at_checked(length).ok_or(io::ErrorKind::InvalidData)?;
        masks.extend((gt == 0 && bits(mask).any(|bit| bit)).then_some((kind as u16, mask)));
        answer = rest;
    }
    Ok(types.iter().find_map(|wanted| masks.iter().find(|(kind, _)| kind == wanted)).map_or(&[], |(_, mask)| mask))
}

/// The first value of each entry of the firmware's table, whose entries are a key, a length and that many words.
fn hwconfig(answer: &[u8]) -> Vec<(u32, u32)> {
    let words: Vec<_> = answer.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
    let (mut entries, mut rest) = (Vec::new(), &words[..]);
    while let [key, length, values @ ..] = rest {
        entries.extend(values.first().filter(|_| *length > 0).map(|value| (*key, *value)));
        rest = values.get(*length as usize..).unwrap_or_default();
    }
    entries
}

impl Driver for Xe {
    fn paranoia(&self) -> &'static str {
        "dev.xe.observation_paranoid"
    }

    fn max_clock_file(&self) -> &'static str {
        "device/tile0/gt0/freq0/max_freq"
    }

    fn timestamp_hz(&self) -> u64 {
        self.report_hz
    }

    fn describe(&self, node: BorrowedFd<'_>) -> io::Result<Description> {
        let (config, masks) =
            (query(node, abi::DRM_XE_DEVICE_QUERY_CONFIG)?, query(node, abi::DRM_XE_DEVICE_QUERY_GT_TOPOLOGY)?);
        let count = |mask: &[u8]| mask.iter().map(|byte| byte.count_ones()).sum::<u32>();
        let cores = mask(&masks, &[abi::DRM_XE_TOPO_DSS_GEOMETRY, abi::DRM_XE_TOPO_DSS_COMPUTE])?;
        let eus_per_core = count(mask(&masks, &[abi::DRM_XE_TOPO_EU_PER_DSS, abi::DRM_XE_TOPO_SIMD16_EU_PER_DSS])?);
        let engines = query(node, abi::DRM_XE_DEVICE_QUERY_ENGINES)?;
        let engines = engines.get(abi::XE_ENGINES..).unwrap_or_default().chunks_exact(abi::XE_ENGINE_BYTES);
        let engines_of =
            |class: u16| Some(engines.clone().filter(|engine| engine[..2] == class.to_le_bytes()).count() as u32);
        Ok(Description {
            pci_id: field::<2>(&config, abi::XE_CONFIG_INFO)? as u16,
            revision: field::<1>(&config, abi::XE_CONFIG_INFO + 2)? as u32,
            topology: Topology { cores: vec![bits(cores).collect()], eu_count: count(cores) * eus_per_core },
            extras: Extras {
                compute_engines: engines_of(abi::DRM_XE_ENGINE_CLASS_COMPUTE),
                copy_engines: engines_of(abi::DRM_XE_ENGINE_CLASS_COPY),
                l3_banks: Some(count(mask(&masks, &[abi::DRM_XE_TOPO_L3_BANK])?)).filter(|banks| *banks > 0),
                // GPUs before Alder Lake have no such table.
                hwconfig: hwconfig(&query(node, abi::DRM_XE_DEVICE_QUERY_HWCONFIG).unwrap_or_default()),
            },
        })
    }

    fn stamp(&self, node: BorrowedFd<'_>) -> io::Result<(Stamp, i64)> {
        // All zeros name the first render engine.
        let mut cycles = [0; abi::XE_CYCLES_BYTES];
        cycles[abi::XE_CYCLES_CLOCK..][..4].copy_from_slice(&(ClockId::Monotonic as i32).to_le_bytes());
        abi::xe_query(node, abi::DRM_XE_DEVICE_QUERY_ENGINE_CYCLES, &mut cycles)?;
        let (cpu_ns, took_ns) =
            (field::<8>(&cycles, abi::XE_CYCLES_CPU_NS)? as i64, field::<8>(&cycles, abi::XE_CYCLES_TOOK_NS)? as i64);
        Ok((
            Stamp::scaled(
                cpu_ns + took_ns / 2,
                field::<8>(&cycles, abi::XE_CYCLES_TICKS)?,
                self.streamer_hz,
                self.report_hz,
            ),
            took_ns,
        ))
    }

    fn add_config(
        &self,
        node: BorrowedFd<'_>,
        uuid: [u8; 36],
        Registers { mux, boolean, flex }: &Registers,
    ) -> io::Result<u64> {
        abi::xe_add_config(node, uuid, &[&mux[..], boolean, flex].concat())
    }

    fn remove_config(&self, node: BorrowedFd<'_>, config: u64) -> io::Result<()> {
        abi::xe_remove_config(node, config)
    }

    fn open_stream(&self, node: BorrowedFd<'_>, config: u64, layout: Layout, exponent: u32) -> io::Result<OwnedFd> {
        let properties = [
            (abi::DRM_XE_OA_PROPERTY_OA_UNIT_ID, self.unit),
            (abi::DRM_XE_OA_PROPERTY_SAMPLE_OA, 1),
            (abi::DRM_XE_OA_PROPERTY_OA_METRIC_SET, config),
            (abi::DRM_XE_OA_PROPERTY_OA_FORMAT, if layout == Layout::Pec64 { PEC_FORMAT } else { OAG_FORMAT }),
            (abi::DRM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT, exponent.into()),
        ];
        let stream = abi::xe_open_stream(node, &properties)?;
        rustix::io::fcntl_setfd(&stream, FdFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&stream, OFlags::NONBLOCK)?;
        Ok(stream)
    }

    fn read<'a>(&self, stream: BorrowedFd<'_>, layout: Layout, buffer: &'a mut [u8]) -> io::Result<Runs<'a>> {
        let whole_reports = buffer.len() - buffer.len() % layout.report_bytes();
        match rustix::io::read(stream, &mut buffer[..whole_reports]) {
            Ok(length) => Ok(vec![buffer[..length].chunks_exact(layout.report_bytes()).collect()]),
            // This only says that there is a status, which the next read would overwrite. After an overflow the ring
            // holds old and new reports mixed, and the driver does not restart the unit, so the stream must be.
            Err(Errno::IO) if abi::xe_stream_status(stream)? & abi::DRM_XE_OASTATUS_BUFFER_OVERFLOW != 0 => {
                Err(Errno::OVERFLOW.into())
            }
            Err(Errno::IO) => Ok(Vec::new()),
            Err(errno) => Err(errno.into()),
        }
    }
}
