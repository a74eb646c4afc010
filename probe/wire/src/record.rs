//! What the probe tells a monitor. Times are on the monotonic clock.
//!
//! A frame is sent at its present call, so that a game that dies loses none. What the GPU did for it is known a few
//! frames later, and follows under the frame's serial number.

/// The size of every record.
pub(crate) type Words = [u64; 7];

/// Numbers the presents of a process, over all its windows. It wraps.
pub type Serial = u32;

/// Vertices, primitives, vertex shader runs, primitives after clipping, pixel shader runs and compute shader runs.
pub type Statistics = [u64; 6];

const NO_TIME: u64 = u64::MAX;

/// An enum that travels as one byte. A byte that names no variant reads as `None`.
macro_rules! byte_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $name {
            pub fn from_byte(byte: u8) -> Option<Self> {
                [$(Self::$variant),*].get(usize::from(byte)).copied()
            }
        }
    };
}

pub(crate) use byte_enum;

byte_enum! {
    Api {
        #[default]
        Vulkan,
        /// DXVK, vkd3d or Zink, which present on a thread of their own.
        Translated,
        OpenGl,
    }
}

byte_enum! {
    /// Numbered as `VkPresentModeKHR`.
    PresentMode {
        Immediate,
        Mailbox,
        Fifo,
        FifoRelaxed,
        #[default]
        Unknown,
    }
}

byte_enum! {
    /// Whether a `Record::GpuTime` follows a frame.
    Timing {
        #[default]
        Skipped,
        Follows,
        Unsupported,
    }
}

byte_enum! {
    /// Whether pipeline statistics can be counted.
    Counting {
        #[default]
        Possible,
        /// A Vulkan device must be created with them.
        NeedsRestart,
        Unsupported,
        /// The game does something that our queries would break.
        InGamesWay,
    }
}

/// What all threads of the game did between two presents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub acquire_ns: u32,
    pub present_ns: u32,
    pub compile_us: u32,
    /// Below `u16::MAX`. `None` if the probe cannot see them.
    pub compiles: Option<u16>,
    pub submits: u16,
}

/// One present call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Present {
    /// Tells the game's windows apart, and survives the recreation of a swapchain.
    pub stream: u16,
    /// No present before this one was seen, so `start_ns` is when the window was first seen.
    pub is_first: bool,
    pub api: Api,
    pub mode: PresentMode,
    pub timing: Timing,
    pub counting: Counting,
    pub start_ns: i64,
    pub present_ns: i64,
    /// CPU time of the presenting thread since the previous present.
    pub cpu_ns: Option<u64>,
    /// Missing if nobody watched the start of the frame.
    pub activity: Option<Activity>,
}

/// When the GPU worked on a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuTime {
    pub start_ns: i64,
    pub end_ns: i64,
    /// Without the idle time between start and end, which OpenGL cannot tell.
    pub busy_ns: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Present(Present),
    /// Comes before the frame's `GpuTime`.
    Statistics(Statistics),
    /// The last word on a frame: `None` if some of its work could not be timed.
    GpuTime(Option<GpuTime>),
    /// Those of this frame and the next, in the room of one. A reader hands them over one by one.
    GpuTimes([GpuTime; 2]),
}

impl GpuTime {
    fn to_words(self) -> [u64; 3] {
        [self.start_ns as u64, self.end_ns as u64, self.busy_ns.unwrap_or(NO_TIME)]
    }

    fn from_words([start_ns, end_ns, busy_ns]: [u64; 3]) -> Self {
        Self { start_ns: start_ns as i64, end_ns: end_ns as i64, busy_ns: (busy_ns != NO_TIME).then_some(busy_ns) }
    }
}

impl Record {
    pub(crate) fn to_words(self, serial: Serial) -> Words {
        let head = |kind: u64| kind << 32 | u64::from(serial);
        match self {
            Self::Present(present) => {
                let Present { stream, is_first, api, mode, timing, counting, activity, .. } = present;
                let ([low, high], has_activity) = (stream.to_le_bytes(), activity.is_some().into());
                let bytes =
                    [low, high, is_first.into(), has_activity, api as u8, mode as u8, timing as u8, counting as u8];
                let Activity { acquire_ns, present_ns, compile_us, compiles, submits } = activity.unwrap_or_default();
                [
                    head(1),
                    u64::from_le_bytes(bytes),
                    present.start_ns as u64,
                    present.present_ns as u64,
                    present.cpu_ns.unwrap_or(NO_TIME),
                    u64::from(acquire_ns) << 32 | u64::from(present_ns),
                    u64::from(compile_us) << 32 | u64::from(compiles.unwrap_or(u16::MAX)) << 16 | u64::from(submits),
                ]
            }
            Self::Statistics([a, b, c, d, e, f]) => [head(2), a, b, c, d, e, f],
            Self::GpuTime(Some(time)) => {
                let [a, b, c] = time.to_words();
                [head(3), a, b, c, 0, 0, 0]
            }
            Self::GpuTimes([first, second]) => {
                let ([a, b, c], [d, e, f]) = (first.to_words(), second.to_words());
                [head(5), a, b, c, d, e, f]
            }
            Self::GpuTime(None) => [head(4), 0, 0, 0, 0, 0, 0],
        }
    }

    pub(crate) fn from_words([head, body @ ..]: Words) -> Option<(Serial, Self)> {
        let record = match (head >> 32, body) {
            (1, [bytes, start_ns, present_ns, cpu_ns, waits, counts]) => {
                let [low, high, is_first, has_activity, api, mode, timing, counting] = bytes.to_le_bytes();
                Self::Present(Present {
                    stream: u16::from_le_bytes([low, high]),
                    is_first: is_first != 0,
                    api: Api::from_byte(api)?,
                    mode: PresentMode::from_byte(mode)?,
                    timing: Timing::from_byte(timing)?,
                    counting: Counting::from_byte(counting)?,
                    start_ns: start_ns as i64,
                    present_ns: present_ns as i64,
                    cpu_ns: (cpu_ns != NO_TIME).then_some(cpu_ns),
                    activity: (has_activity != 0).then_some(Activity {
                        acquire_ns: (waits >> 32) as u32,
                        present_ns: waits as u32,
                        compile_us: (counts >> 32) as u32,
                        compiles: Some((counts >> 16) as u16).filter(|count| *count < u16::MAX),
                        submits: counts as u16,
                    }),
                })
            }
            (2, counts) => Self::Statistics(counts),
            (3, [a, b, c, ..]) => Self::GpuTime(Some(GpuTime::from_words([a, b, c]))),
            (4, _) => Self::GpuTime(None),
            (5, [a, b, c, d, e, f]) => Self::GpuTimes([[a, b, c], [d, e, f]].map(GpuTime::from_words)),
            _ => return None,
        };
        Some((head as Serial, record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_survives_the_trip() {
        let present = Present {
            stream: 0x1234,
            is_first: true,
            api: Api::OpenGl,
            mode: PresentMode::Mailbox,
            timing: Timing::Skipped,
            counting: Counting::InGamesWay,
            start_ns: 1 << 50,
            present_ns: 1 << 51,
            cpu_ns: Some(7),
            activity: Some(Activity {
                acquire_ns: u32::MAX,
                present_ns: 2,
                compile_us: 3,
                compiles: Some(4),
                submits: 5,
            }),
        };
        for record in [
            Record::Present(present),
            Record::Present(Present::default()),
            Record::Statistics([1, 2, 3, 4, 5, u64::MAX]),
            Record::GpuTime(Some(GpuTime { start_ns: 1, end_ns: 9, busy_ns: Some(0) })),
            Record::GpuTime(Some(GpuTime { start_ns: 1, end_ns: 9, busy_ns: None })),
            Record::GpuTime(None),
        ] {
            assert_eq!(Record::from_words(record.to_words(Serial::MAX)), Some((Serial::MAX, record)));
        }
    }
}
