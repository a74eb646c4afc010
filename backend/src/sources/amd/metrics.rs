//! The power firmware's `gpu_metrics` table (`kgd_pp_interface.h`). One read of it stands for about ten of hwmon.
//!
//! Revisions 1.0 to 1.3 are cards', and 2.0 to 3.0 are APUs'. Any other is refused, since none extends the one before.
//! A field that is all ones is not provided.

use std::path::Path;

use super::Chip;
use crate::counter::{Counter, Listing};
use crate::event::Reason;
use crate::sources::Problem;
use crate::sources::gauge::{Gauge, Missing, SysFile, Value, described};
use crate::sources::sensors::throttle::{self, Limit};

/// RDNA3 and RDNA4 flag the hotspot even when they are cold, so below this the flag is not believed.
const LEAST_THROTTLING_HOTSPOT_CELSIUS: u64 = 90;
const HOTSPOT_BIT: u32 = 36;
const HOTSPOT_OFFSET: usize = 6;

/// The bits of `indep_throttle_status`, which mean the same on every chip: runs of them, from a first bit on.
const REASONS: [(u32, Limit, &str); 4] = [
    (0, Limit::Power, "ppt0 ppt1 ppt2 ppt3 spl fppt sppt sppt_apu"),
    (16, Limit::Current, "tdc_gfx tdc_soc tdc_mem tdc_vdd tdc_cvip edc_cpu edc_gfx apcc"),
    (
        32,
        Limit::Heat,
        "temp_gpu temp_core temp_mem temp_edge temp_hotspot temp_soc temp_vr_gfx temp_vr_soc temp_vr_mem0 temp_vr_mem1 \
         temp_liquid0 temp_liquid1 vrhot0 vrhot1 prochot_cpu prochot_gfx",
    ),
    (56, Limit::Other, "ppm fit"),
];
/// Which of those each bit of an APU's own `throttle_status` is.
const APU_STATUS_BITS: [u32; 13] = [4, 5, 6, 7, 33, 32, 37, 19, 17, 46, 47, 21, 22];
/// And each of the running totals in revision 3.0.
const RESIDENCY_BITS: [u32; 7] = [46, 4, 5, 6, 33, 32, 37];
const RESIDENCY_OFFSET: usize = 228;
const TIMESTAMP_OFFSET_3_0: usize = 104;

struct Field {
    name: &'static str,
    offset: usize,
    bytes: usize,
    /// How many steps make the counter's unit. Where that is not known for the chip, the field is left out.
    per_unit: Option<f64>,
}

enum Throttling {
    /// The bits differ from chip to chip.
    Unknown,
    Common(usize),
    OfApu(usize),
    /// With the table's time and its totals at the last read.
    Residencies(Option<(u64, [Option<u64>; RESIDENCY_BITS.len()])>),
}

struct Layout {
    size: usize,
    fields: Vec<Field>,
    throttling: Throttling,
}

fn field(name: &'static str, offset: usize, per_unit: impl Into<Option<f64>>) -> Field {
    Field { name, offset, bytes: 2, per_unit: per_unit.into() }
}

fn card_layout(content: u8) -> Option<Layout> {
    let size = *[80, 96, 104, 120].get(usize::from(content))?;
    // Revision 1.0 has its timestamp in front of the first fields, and a byte for each of the link's.
    let (shift, link_bytes) = if content == 0 { (12, 1) } else { (0, 2) };
    let first = ["temp_edge", "temp_hotspot", "temp_mem", "temp_vrgfx", "temp_vrsoc", "temp_vrmem"];
    let first = first.into_iter().chain(["gfx_activity", "umc_activity", "mm_activity", "board_power"]);
    let mut fields: Vec<_> = first.enumerate().map(|(index, name)| field(name, 4 + shift + 2 * index, 1.0)).collect();
    let later = [("average_gfxclk", 40), ("current_gfxclk", 54), ("socclk", 56), ("current_uclk", 58), ("fan", 72)];
    fields.extend(later.map(|(name, offset)| field(name, offset, 1.0)));
    let link = [field("link_width", 74, 1.0), field("link_speed", 74 + link_bytes, 10.0)];
    fields.extend(link.map(|field| Field { bytes: link_bytes, ..field }));
    fields.extend((content == 3).then(|| field("voltage_gfx", 106, 1.0)));
    Some(Layout { size, fields, throttling: if content == 3 { Throttling::Common(112) } else { Throttling::Unknown } })
}

fn apu_layout(content: u8, chip: Chip, per_percent: Option<f64>) -> Option<Layout> {
    let size = *[120, 120, 128, 152, 168].get(usize::from(content))?;
    // Revision 2.0 has its timestamp first, and the others have it after the load.
    let (early, late) = if content == 0 { (12, 4) } else { (0, 0) };
    let gfx_power = match chip {
        Chip::Renoir | Chip::VanGogh => field("gfx_power", 46 + late, 1000.0),
        Chip::Rembrandt | Chip::Raphael => field("core_rail_power", 46 + late, 1000.0),
        _ => field("gfx_power", 46 + late, None),
    };
    let mut fields = vec![
        field("temp_gfx", 4 + early, 100.0),
        field("temp_soc", 6 + early, 100.0),
        field("gfx_activity", 28 + early, per_percent),
        field("mm_activity", 30 + early, per_percent),
        field("package_power", 40 + late, chip.steps_per_watt()),
        field("cpu_power", 42 + late, 1000.0),
        gfx_power,
        field("average_gfxclk", 64 + late, 1.0),
        field("current_gfxclk", 76 + late, 1.0),
        field("current_uclk", 80 + late, 1.0),
        field("average_uclk", 68 + late, 1.0),
    ];
    fields.extend((content == 4).then(|| field("voltage_gfx", 156, 1.0)));
    let throttling = if content < 2 { Throttling::OfApu(108 + late) } else { Throttling::Common(120) };
    Some(Layout { size, fields, throttling })
}

fn strix_layout(chip: Chip, per_percent: Option<f64>) -> Layout {
    let wide = |field| Field { bytes: 4, ..field };
    let fields = vec![
        field("temp_gfx", 4, 100.0),
        field("temp_soc", 6, 100.0),
        field("temp_skin", 40, 100.0),
        field("gfx_activity", 42, per_percent),
        field("mm_activity", 44, per_percent),
        field("dram_reads", 94, 1e-6),
        field("dram_writes", 96, 1e-6),
        wide(field("package_power", 112, chip.steps_per_watt())),
        wide(field("gfx_power", 124, 1000.0)),
        wide(field("cpu_power", 132, 1000.0)),
        field("average_gfxclk", 174, 1.0),
        field("average_uclk", 186, 1.0),
        field("gfxclk_limit", 224, 1.0),
    ];
    Layout { size: 264, fields, throttling: Throttling::Residencies(None) }
}

/// `None` if it is all ones, or lies beyond the table.
fn number(table: &[u8], offset: usize, bytes: usize) -> Option<u64> {
    let bytes = table.get(offset..offset + bytes).filter(|bytes| bytes.iter().any(|byte| *byte != 0xff))?;
    Some(bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

impl Field {
    fn value(&self, table: &[u8]) -> Value {
        // A temperature sensor that is not fitted reads 0.
        let steps = number(table, self.offset, self.bytes).filter(|steps| *steps > 0 || !self.name.starts_with("temp"));
        steps.zip(self.per_unit).map(|(steps, per_unit)| steps as f64 / per_unit).ok_or(Missing::NOT_PROVIDED)
    }
}

impl Throttling {
    /// The reasons that apply, as bits of `indep_throttle_status`.
    fn bits(&mut self, table: &[u8]) -> Result<u64, Missing> {
        let provided = |offset, bytes| number(table, offset, bytes).ok_or(Missing::NOT_PROVIDED);
        let translated = |bits: &[u32], is_set: &dyn Fn(usize) -> bool| {
            bits.iter().enumerate().filter(|(index, _)| is_set(*index)).map(|(_, bit)| 1 << bit).sum()
        };
        match self {
            Self::Unknown => Err(Missing::NOT_PROVIDED),
            Self::Common(offset) => provided(*offset, 8),
            Self::OfApu(offset) => {
                provided(*offset, 4).map(|status| translated(&APU_STATUS_BITS, &|index| status >> index & 1 == 1))
            }
            Self::Residencies(last) => {
                let time = provided(TIMESTAMP_OFFSET_3_0, 8)?;
                let totals = std::array::from_fn(|index| number(table, RESIDENCY_OFFSET + 4 * index, 4));
                totals.iter().flatten().next().ok_or(Missing::NOT_PROVIDED)?;
                let (_, before) =
                    last.replace((time, totals)).filter(|last| *last != (time, totals)).ok_or(Missing::TOO_SOON)?;
                if totals.iter().zip(&before).any(|(now, before)| now < before) {
                    return Err(Missing::STEPPED_BACK);
                }
                Ok(translated(&RESIDENCY_BITS, &|index| before[index].is_some() && totals[index] > before[index]))
            }
        }
    }
}

fn reasons() -> impl Iterator<Item = (u32, Limit, &'static str)> {
    REASONS
        .into_iter()
        .flat_map(|(first, limit, names)| (first..).zip(names.split(' ')).map(move |(bit, name)| (bit, limit, name)))
}

/// `None` for a chip that has no table. Its counters are the fields, the kinds of throttle reason, and each reason.
pub fn gauge(folder: &Path, chip: Chip, descriptions: &[Counter]) -> Result<Option<Gauge>, Problem> {
    let Some(mut file) = SysFile::existing(folder.join("gpu_metrics")) else { return Ok(None) };
    let revision = match file.bytes() {
        Err(Missing::NOT_PROVIDED) => return Ok(None),
        table => revision_of(table?)?,
    };
    let per_percent = chip.steps_per_percent(folder);
    let layout = match revision {
        (1, content) => card_layout(content),
        (2, content) => apu_layout(content, chip, per_percent),
        (3, 0) => Some(strix_layout(chip, per_percent)),
        _ => None,
    };
    let Layout { size, fields, mut throttling } = layout.ok_or_else(|| {
        Problem::new(Reason::Unsupported, format!("Frameglass does not know revision {}.{}", revision.0, revision.1))
    })?;

    let of_field = |field: &Field| {
        let counter = described(descriptions, &format!("metrics.{}", field.name));
        Counter { role: counter.role.clone().filter(|_| chip.is_trusted(field.name)), ..counter }
    };
    let (flag, reasons) = (described(descriptions, "metrics.flag"), reasons().collect::<Vec<_>>());
    let of_reason = |(_, _, name): &(u32, Limit, &str)| Counter {
        id: format!("{}_{name}", flag.id),
        name: format!("{} {}", flag.name, name.to_uppercase()),
        listing: Listing::Expert,
        ..flag.clone()
    };
    let counters = fields.iter().map(of_field).chain(throttle::counters()).chain(reasons.iter().map(of_reason));
    Ok(Some(Gauge::new(counters.collect(), move |_, values| {
        let table = file.bytes()?;
        if revision_of(table)? != revision || table.len() < size {
            return Err(DAMAGED);
        }
        let (of_fields, rest) = values.split_at_mut(fields.len());
        of_fields.iter_mut().zip(&fields).for_each(|(value, field)| *value = field.value(table));
        let (of_limits, of_reasons) = rest.split_at_mut(throttle::COUNT);
        let bits = throttling.bits(table);
        for (value, (bit, ..)) in of_reasons.iter_mut().zip(&reasons) {
            *value = bits.and_then(|bits| throttle::percent(bits >> bit & 1 == 1));
        }
        let is_cool = number(table, HOTSPOT_OFFSET, 2).is_some_and(|hot| hot < LEAST_THROTTLING_HOTSPOT_CELSIUS);
        match bits.map(|bits| bits & !(u64::from(is_cool && revision.0 == 1) << HOTSPOT_BIT)) {
            Ok(bits) => {
                let limits = reasons.iter().filter(|(bit, ..)| bits >> bit & 1 == 1).map(|(_, limit, _)| *limit);
                of_limits.copy_from_slice(&throttle::values(limits));
            }
            Err(missing) => of_limits.fill(Err(missing)),
        }
        Ok(())
    })))
}

const DAMAGED: Missing = Missing(Reason::Failed, "The driver's table is cut short, or has changed its revision");

fn revision_of(table: &[u8]) -> Result<(u8, u8), Missing> {
    match table {
        [_, _, format, content, ..] => Ok((*format, *content)),
        _ => Err(DAMAGED),
    }
}
