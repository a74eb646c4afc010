//! A running PM sampler. The order of the calls here is the one that the library demands.

use std::time::Duration;

use super::calls::{self, Object};
use super::host::Configured;
use super::{CallError, Chip, Cupti, OUT_OF_MEMORY};
use crate::event::Reason;
use crate::sources::Problem;
use crate::time::Span;

const HARDWARE_BUFFER_BYTES: usize = 64 << 20;
const SYSTEM_CLOCK_TRIGGER: u32 = 0;
const TIME_TRIGGER: u32 = 1;
/// Only for chips with no time trigger. Their clock varies, so the rate does; each sample still has its true times.
const USUAL_SYSTEM_CLOCK_HZ: f64 = 1.5e9;
const IMAGE_FULL: u32 = 1;
/// Bounds one poll when the GPU samples faster than its samples can be decoded.
const MOST_DECODES_IN_POLL: usize = 64;

pub struct Sampling {
    cupti: Cupti,
    sampler: Object,
    is_started: bool,
    /// The library keeps a pointer to the config.
    configured: Configured,
    image: Vec<u8>,
    values: Vec<f64>,
}

impl Sampling {
    pub fn start(
        chip: &Chip,
        device: usize,
        names: &[&str],
        period: Duration,
        image_samples: u32,
    ) -> Result<Self, CallError> {
        let cupti = chip.cupti;
        let configured = Configured::new(&chip.with_availability(cupti.availability(device)?), names)?;
        let (trigger, interval) = match chip.name.starts_with("TU") || chip.name == "GA100" {
            true => (SYSTEM_CLOCK_TRIGGER, (period.as_secs_f64() * USUAL_SYSTEM_CLOCK_HZ) as u64),
            false => (TIME_TRIGGER, period.as_nanos() as u64),
        };
        let (size, config) = (configured.config.len(), configured.config.as_ptr());
        let (names, count) = (configured.names.as_ptr(), configured.names.len());
        // SAFETY: the config and the names move into `sampling`, which outlives the sampler, and their buffers stay put.
        unsafe {
            let sampler = cupti.call(calls::Enable { device, ..calls::Enable::new() })?.sampler;
            let mut sampling =
                Self { cupti, sampler, is_started: false, configured, image: Vec::new(), values: vec![0.0; count] };
            let buffer_size = HARDWARE_BUFFER_BYTES;
            cupti.call(calls::SetConfig {
                sampler,
                size,
                config,
                buffer_size,
                interval,
                trigger,
                ..calls::SetConfig::new()
            })?;
            let request =
                calls::GetImageSize { sampler, names, count, samples: image_samples, ..calls::GetImageSize::new() };
            sampling.image = vec![0; cupti.call(request)?.size];
            sampling.clear_image()?;
            cupti.call(calls::Start { sampler, ..calls::Start::new() })?;
            sampling.is_started = true;
            Ok(sampling)
        }
    }

    fn clear_image(&mut self) -> Result<(), CallError> {
        let (size, image) = (self.image.len(), self.image.as_mut_ptr());
        // SAFETY: the sampler is enabled, and the image has the size that the library asked for.
        unsafe { self.cupti.call(calls::ClearImage { sampler: self.sampler, size, image, ..calls::ClearImage::new() }) }
            .map(drop)
    }

    /// Hands over each completed sample, with its times on the wall clock and a value for each metric.
    pub fn drain(&mut self, mut each: impl FnMut(Span, &[f64])) -> Result<(), Problem> {
        let overflowed = || Problem::new(Reason::Lost, "The GPU's sample buffer overflowed; a lower rate avoids that");
        for _ in 0..MOST_DECODES_IN_POLL {
            let (size, image) = (self.image.len(), self.image.as_mut_ptr());
            // SAFETY: the sampler is started, and the image was cleared.
            let decoded = match unsafe {
                self.cupti.call(calls::Decode { sampler: self.sampler, image, size, ..calls::Decode::new() })
            } {
                Err(CallError { code: OUT_OF_MEMORY, .. }) => return Err(overflowed()),
                decoded => decoded?,
            };
            self.read_image(&mut each)?;
            self.clear_image()?;
            if decoded.overflow != 0 {
                return Err(overflowed());
            }
            if decoded.stop_reason != IMAGE_FULL {
                break;
            }
        }
        Ok(())
    }

    fn read_image(&mut self, each: &mut impl FnMut(Span, &[f64])) -> Result<(), CallError> {
        let (cupti, sampler, host) = (self.cupti, self.sampler, self.configured.host.object);
        let (size, image) = (self.image.len(), self.image.as_ptr());
        let (names, count) = (self.configured.names.as_ptr(), self.values.len());
        // SAFETY: the image was just decoded, only completed samples are asked for, and there is a value for each name.
        unsafe {
            for sample in 0..cupti.call(calls::GetImageInfo { image, size, ..calls::GetImageInfo::new() })?.completed {
                let times =
                    cupti.call(calls::GetSampleInfo { sampler, image, size, sample, ..calls::GetSampleInfo::new() })?;
                let values = self.values.as_mut_ptr();
                cupti.call(calls::Evaluate {
                    host,
                    image,
                    size,
                    sample,
                    names,
                    count,
                    values,
                    ..calls::Evaluate::new()
                })?;
                each(Span::new(times.start_ns as i64, times.end_ns as i64), &self.values);
            }
        }
        Ok(())
    }
}

impl Drop for Sampling {
    fn drop(&mut self) {
        let sampler = self.sampler;
        // SAFETY: the sampler is enabled, and is not used again. Nothing more can be done if these fail.
        unsafe {
            if self.is_started {
                let _ = self.cupti.call(calls::Stop { sampler, ..calls::Stop::new() });
            }
            let _ = self.cupti.call(calls::Disable { sampler, ..calls::Disable::new() });
        }
    }
}
