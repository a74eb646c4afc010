//! The five layouts of an OA report. A lane is one counter's place: a 32-bit word, or in PEC reports a 64-bit one.

/// Enough for the widest report.
pub const REPORT_LANES: usize = 68;
/// Two more are filled by the decoder: ticks with no context loaded, and with the busiest one.
pub const IDLE_LANE: usize = REPORT_LANES;
pub const BUSIEST_LANE: usize = REPORT_LANES + 1;
pub const LANES: usize = REPORT_LANES + 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Haswell.
    A45,
    /// Gen8 to Gen12.0.
    A32u40,
    /// Alchemist to Arrow Lake.
    A24u40,
    /// Xe2 and Xe3.
    Pec64,
    /// The media unit. Only the low halves of its time and clocks are used.
    Media,
}

impl Layout {
    pub fn report_bytes(self) -> usize {
        match self {
            Self::Pec64 => 576,
            Self::Media => 128,
            _ => 256,
        }
    }

    pub fn time_lane(self) -> usize {
        if self == Self::Media { 2 } else { 1 }
    }

    /// The low 32 bits of a report's time stamp.
    pub fn time_of(self, report: &[u8]) -> u32 {
        word(report, if matches!(self, Self::Pec64 | Self::Media) { 8 } else { 4 })
    }

    pub fn context_offset(self) -> Option<usize> {
        match self {
            Self::A45 => None,
            Self::A32u40 | Self::A24u40 => Some(8),
            Self::Pec64 | Self::Media => Some(16),
        }
    }

    /// The lane of `BANK index READ`.
    pub fn lane(self, bank: &str, index: usize) -> Option<usize> {
        Some(match (self, bank, index) {
            (_, "GPU_TIME", 0) => self.time_lane(),
            (Self::A45, "GPU_CLOCK" | "CONTEXT", _) => return None,
            (_, "CONTEXT", 0..2) => IDLE_LANE + index,
            (Self::Media, "GPU_CLOCK", 0) => 6,
            (_, "GPU_CLOCK", 0) => 3,
            (Self::Pec64, "PEC", 0..64) => 4 + index,
            (Self::Media, "A", 0..8) => 8 + index,
            (Self::Media, "B", 0..8) => 16 + index,
            (Self::Media, "C", 0..8) => 24 + index,
            (Self::Pec64 | Self::Media, ..) => return None,
            (Self::A45, "A", 0..45) => 3 + index,
            (_, "A", 0..36) | (Self::A24u40, "A", 36) => 4 + index,
            (Self::A24u40, "A", 37) => 46,
            (_, "B", 0..8) => 48 + index,
            (_, "C", 0..8) => 56 + index,
            _ => return None,
        })
    }

    /// How many bits a lane's counter has before it wraps.
    pub fn width(self, lane: usize) -> u32 {
        match (self, lane.wrapping_sub(4)) {
            (Self::Pec64, _) => 64,
            (Self::A32u40, 0..32) | (Self::A24u40, 4..24 | 28..32) => 40,
            _ => 32,
        }
    }
}

#[inline]
pub fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(bytes[offset..offset + 4].try_into().expect("a word has four bytes"))
}
