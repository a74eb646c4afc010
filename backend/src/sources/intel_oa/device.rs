//! What kind of Intel GPU this is and how much of it is enabled: the variables of the equations.

use std::sync::LazyLock;

use serde::Deserialize;

use super::layout::Layout;

static PLATFORMS: LazyLock<Vec<Platform>> = LazyLock::new(|| {
    crate::files::ron_options().from_str(include_str!("platforms.ron")).expect("the list of platforms is valid")
});

/// From this version on, the drivers report one flat mask of cores, and reports have their second layout.
pub const XE_HP: u32 = 1255;
pub const XE2: u32 = 2000;
const USUAL_CORES_PER_SLICE: usize = 4;

#[derive(Debug, Deserialize)]
pub struct Platform {
    pub name: String,
    pub version: u32,
    ids: Vec<u16>,
    most_eus: Option<u32>,
    threads_per_eu: Option<u32>,
}

impl Platform {
    pub fn all() -> &'static [Self] {
        &PLATFORMS
    }

    pub fn find(pci_id: u16, eu_count: u32) -> Option<&'static Self> {
        PLATFORMS
            .iter()
            .find(|platform| platform.ids.contains(&pci_id) && platform.most_eus.is_none_or(|most| eu_count <= most))
    }

    pub fn layout(&self) -> Layout {
        match self.version {
            ..800 => Layout::A45,
            800..XE_HP => Layout::A32u40,
            XE_HP..XE2 => Layout::A24u40,
            _ => Layout::Pec64,
        }
    }
}

/// The enabled cores (before Gen12, subslices) as the kernel reports them.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// For each slice, whether each core is enabled.
    pub cores: Vec<Vec<bool>>,
    pub eu_count: u32,
}

pub fn bits(bytes: &[u8]) -> impl Iterator<Item = bool> {
    bytes.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1))
}

impl Topology {
    /// Reads i915's `drm_i915_query_topology_info`.
    pub fn from_i915(blob: &[u8]) -> Option<Self> {
        let (header, data) = blob.split_first_chunk::<16>()?;
        let [_, slices, cores, _, core_offset, core_stride, eu_offset, eu_stride] =
            std::array::from_fn(|field| usize::from(u16::from_le_bytes([header[2 * field], header[2 * field + 1]])));
        (slices <= 64 && cores <= 256).then_some(())?;
        let mut topology = Self::default();
        // The xe recorder writes one flat slice whatever it gives as their number, so only enabled slices are read.
        for (slice, is_enabled) in bits(data).take(slices).enumerate() {
            let mask =
                if is_enabled { data.get(core_offset + slice * core_stride..)?.get(..core_stride)? } else { &[] };
            topology.cores.push(bits(mask).take(cores).collect());
            for (core, _) in bits(mask).take(cores).enumerate().filter(|(_, is_enabled)| *is_enabled) {
                let eus = data.get(eu_offset + (slice * cores + core) * eu_stride..)?.get(..eu_stride)?;
                topology.eu_count = topology.eu_count.checked_add(eus.iter().map(|byte| byte.count_ones()).sum())?;
            }
        }
        Some(topology)
    }
}

/// What only some kernels tell, and no recording does.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub compute_engines: Option<u32>,
    pub copy_engines: Option<u32>,
    pub l3_banks: Option<u32>,
    /// The firmware's table of keys and values.
    pub hwconfig: Vec<(u32, u32)>,
}

impl Extras {
    const MOST_SLICES: u32 = 1;
    const PIXEL_PIPES: u32 = 4;
    const THREADS_PER_EU: u32 = 15;
    const GEOMETRY_PIPES: u32 = 63;
    const MOST_CORES: u32 = 70;

    fn get(&self, key: u32) -> Option<u32> {
        self.hwconfig.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }
}

#[derive(Clone, Debug)]
pub struct Device {
    pub platform: &'static Platform,
    topology: Topology,
    pub revision: u32,
    /// Of the time stamps in reports.
    pub timestamp_hz: u64,
    pub max_clock_hz: Option<u64>,
    extras: Extras,
}

impl Device {
    /// `None` for a chip that has no metric sets.
    pub fn new(pci_id: u16, revision: u32, timestamp_hz: u64, mut topology: Topology, extras: Extras) -> Option<Self> {
        let platform = Platform::find(pci_id, topology.eu_count)?;
        if platform.version >= XE_HP {
            let told = || extras.get(Extras::MOST_CORES)?.checked_div(extras.get(Extras::MOST_SLICES)?);
            let per_slice = told()
                .filter(|count| platform.version >= 3000 && *count > 0)
                .map_or(USUAL_CORES_PER_SLICE, |count| count as usize);
            topology.cores = topology.cores.concat().chunks(per_slice).map(<[bool]>::to_vec).collect();
        }
        Some(Self { platform, topology, revision, timestamp_hz, max_clock_hz: None, extras })
    }

    /// A chip with every unit enabled, for listing its counters. Its numbers are not those of any real part.
    pub fn fully_enabled(platform: &'static Platform) -> Self {
        let hwconfig = [Extras::MOST_SLICES, Extras::PIXEL_PIPES, Extras::GEOMETRY_PIPES].map(|key| (key, 2)).to_vec();
        let extras = Extras { compute_engines: Some(1), copy_engines: Some(1), l3_banks: Some(8), hwconfig };
        let topology = Topology { cores: vec![vec![true; 8]; 8], eu_count: 512 };
        Self { platform, topology, revision: 0, timestamp_hz: 19_200_000, max_clock_hz: Some(2_000_000_000), extras }
    }

    pub fn eu_count(&self) -> u32 {
        self.topology.eu_count
    }

    fn threads_per_eu(&self) -> u32 {
        let told = self.extras.get(Extras::THREADS_PER_EU).filter(|_| self.platform.version >= XE2);
        told.or(self.platform.threads_per_eu).unwrap_or(if self.platform.version >= XE_HP { 8 } else { 7 })
    }

    /// The outer `None` means that there is no such variable, and the inner one that its value is not known here.
    pub fn variable(&self, name: &str) -> Option<Option<u64>> {
        let slices = &self.topology.cores;
        let enabled_slices = || (0..slices.len()).filter(|slice| slices[*slice].contains(&true));
        let enabled_cores = || {
            slices
                .iter()
                .enumerate()
                .flat_map(|(slice, cores)| (0..cores.len()).filter(|core| cores[*core]).map(move |core| (slice, core)))
        };
        let bit = |place: usize| 1u64.checked_shl(place as u32).unwrap_or(0);
        let per_slice = |key| Some(u64::from(self.extras.get(key)?) * u64::from(self.extras.get(Extras::MOST_SLICES)?));
        let value = match name {
            "Version" => self.platform.version.into(),
            "EuCoresTotalCount" | "VectorEngineTotalCount" => self.topology.eu_count.into(),
            "EuSubslicesTotalCount" | "EuDualSubslicesTotalCount" | "XeCoreTotalCount" => {
                enabled_cores().count() as u64
            }
            "EuDualSubslicesSlice0123Count" => enabled_cores().filter(|(slice, _)| *slice < 4).count() as u64,
            "EuSlicesTotalCount" | "SliceTotalCount" | "SqidiTotalCount" => enabled_slices().count() as u64,
            "SliceMask" => enabled_slices().map(bit).sum(),
            "SubsliceMask" | "DualSubsliceMask" | "XeCoreMask" => {
                let width = if self.platform.version < 1100 { 3 } else { 8 };
                enabled_cores().fold(0, |mask, (slice, core)| mask | bit(slice * width + core))
            }
            "EuThreadsCount" | "VectorEngineThreadsCount" => self.threads_per_eu().into(),
            "GpuTimestampFrequency" => self.timestamp_hz,
            "SkuRevisionId" => self.revision.into(),
            // Counters that need registers from the command stream are hidden by this.
            "QueryMode" => 0,
            "GpuMaxFrequency" => return Some(self.max_clock_hz),
            "GpuMinFrequency" => return Some(None),
            "ComputeEngineTotalCount" => return Some(self.extras.compute_engines.map(u64::from)),
            "CopyEngineTotalCount" => return Some(self.extras.copy_engines.map(u64::from)),
            "L3BankTotalCount" => return Some(self.extras.l3_banks.map(u64::from)),
            "L3NodeTotalCount" => return Some(self.extras.l3_banks.map(|banks| u64::from(banks / 4))),
            "ColorPipeTotalCount" | "DepthPipeTotalCount" => return Some(per_slice(Extras::PIXEL_PIPES)),
            "GeometryPipeTotalCount" => return Some(per_slice(Extras::GEOMETRY_PIPES)),
            _ => self.is_unit_enabled(name)?.into(),
        };
        Some(Some(value))
    }

    /// `GtSlice2`, `GtSlice2XeCore1` or `GtXeCore9`.
    fn is_unit_enabled(&self, name: &str) -> Option<bool> {
        let slices = &self.topology.cores;
        if let Some(core) = name.strip_prefix("GtXeCore") {
            return Some(slices.iter().flatten().nth(core.parse().ok()?) == Some(&true));
        }
        let rest = name.strip_prefix("GtSlice")?;
        let (slice, core) = rest
            .split_once("XeCore")
            .or(rest.split_once("DualSubslice"))
            .map_or((rest, None), |(slice, core)| (slice, Some(core)));
        let cores = slices.get(slice.parse::<usize>().ok()?).map_or(&[][..], Vec::as_slice);
        Some(match core {
            Some(core) => cores.get(core.parse::<usize>().ok()?) == Some(&true),
            None => cores.contains(&true),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flat_mask_is_cut_into_slices_of_four() {
        // As on an Arc A380, whose slices are 2 and 3, with one core fused off.
        let topology = Topology { cores: vec![bits(&[0x00, 0xbf]).collect()], eu_count: 112 };
        let device = Device::new(0x56a5, 5, 38_400_000, topology, Extras::default()).unwrap();
        let names = [
            "SliceMask",
            "SliceTotalCount",
            "XeCoreTotalCount",
            "XeCoreMask",
            "GtSlice0",
            "GtSlice2",
            "GtSlice3XeCore2",
            "GtSlice3XeCore3",
        ];
        assert_eq!(names.map(|name| device.variable(name).flatten().unwrap()), [0b1100, 2, 7, 0x0b0f_0000, 0, 1, 0, 1]);
        assert_eq!((device.variable("L3BankTotalCount"), device.variable("Nonsense")), (Some(None), None));
    }

    #[test]
    fn the_number_of_eus_chooses_between_files_that_share_ids() {
        assert_eq!([64, 128].map(|eus| Platform::find(0x7d55, eus).unwrap().name.as_str()), ["mtlgt2", "mtlgt3"]);
        assert!(Platform::find(0x1902, 12).is_none());
    }
}
