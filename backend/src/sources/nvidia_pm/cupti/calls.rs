//! The parameter structures of `cupti_profiler_host.h`, `cupti_pmsampling.h` and `cupti_target.h`.
//!
//! Each starts with its own size, counted to the end of its last field without padding. The number after each name is
//! that size in the header, and is checked when compiling.

use std::ffi::{c_char, c_void};

use libloading::Library;

pub type Object = *mut c_void;
type Text = *const c_char;

pub trait Call {
    const NAME: &str;
    fn function(functions: &Functions) -> unsafe extern "C" fn(*mut Self) -> u32;
}

macro_rules! calls {
    ($($function:ident($name:ident = $size:literal) { $($field:ident: $type:ty),* })*) => {
        #[allow(non_snake_case)]
        pub struct Functions {
            $($function: unsafe extern "C" fn(*mut $name) -> u32,)*
        }

        impl Functions {
            pub fn find(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: every function takes a pointer to its structure and returns a `CUptiResult`.
                unsafe { Ok(Self { $($function: *library.get(stringify!($function).as_bytes())?,)* }) }
            }
        }

        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name {
                pub own_size: usize,
                pub reserved: Object,
                $(pub $field: $type,)*
                pub end: [u8; 0],
            }

            const _: () = assert!(size_of::<usize>() != 8 || std::mem::offset_of!($name, end) == $size);

            impl $name {
                pub fn new() -> Self {
                    Self { own_size: std::mem::offset_of!(Self, end), reserved: Default::default(), $($field: Default::default(),)* end: [] }
                }
            }

            impl Call for $name {
                const NAME: &str = stringify!($function);

                fn function(functions: &Functions) -> unsafe extern "C" fn(*mut Self) -> u32 {
                    functions.$function
                }
            }
        )*
    };
}

calls! {
    cuptiProfilerInitialize(ProfilerInitialize = 16) {}
    cuptiDeviceGetChipName(GetChipName = 32) { device: usize, name: Text }

    cuptiProfilerHostGetSupportedChips(GetSupportedChips = 32) { count: usize, names: *const Text }
    cuptiProfilerHostInitialize(HostInitialize = 48) {
        profiler_type: u32, chip: Text, availability: *const u8, host: Object
    }
    cuptiProfilerHostDeinitialize(HostDeinitialize = 24) { host: Object }
    cuptiProfilerHostGetBaseMetrics(GetBaseMetrics = 48) {
        host: Object, metric_type: u32, names: *const Text, count: usize
    }
    cuptiProfilerHostGetMetricProperties(GetMetricProperties = 60) {
        host: Object, name: Text, description: Text, block: Text, unit: Text, metric_type: u32
    }
    cuptiProfilerHostConfigAddMetrics(AddMetrics = 40) { host: Object, names: *const Text, count: usize }
    cuptiProfilerHostGetConfigImageSize(GetConfigSize = 32) { host: Object, size: usize }
    cuptiProfilerHostGetConfigImage(GetConfig = 40) { host: Object, size: usize, config: *mut u8 }
    cuptiProfilerHostGetNumOfPasses(GetPasses = 40) { size: usize, config: *const u8, passes: usize }
    cuptiProfilerHostEvaluateToGpuValues(Evaluate = 72) {
        host: Object, image: *const u8, size: usize, sample: usize, names: *const Text, count: usize, values: *mut f64
    }

    cuptiPmSamplingGetCounterAvailability(GetCounterAvailability = 40) { device: usize, size: usize, image: *mut u8 }
    cuptiPmSamplingEnable(Enable = 32) { device: usize, sampler: Object }
    cuptiPmSamplingDisable(Disable = 24) { sampler: Object }
    cuptiPmSamplingSetConfig(SetConfig = 64) {
        sampler: Object, size: usize, config: *const u8, buffer_size: usize, interval: u64, trigger: u32,
        append_mode: u32
    }
    cuptiPmSamplingGetCounterDataSize(GetImageSize = 56) {
        sampler: Object, names: *const Text, count: usize, samples: u32, size: usize
    }
    cuptiPmSamplingCounterDataImageInitialize(ClearImage = 40) { sampler: Object, size: usize, image: *mut u8 }
    cuptiPmSamplingStart(Start = 24) { sampler: Object }
    cuptiPmSamplingStop(Stop = 24) { sampler: Object }
    cuptiPmSamplingDecodeData(Decode = 45) {
        sampler: Object, image: *mut u8, size: usize, stop_reason: u32, overflow: u8
    }
    cuptiPmSamplingGetCounterDataInfo(GetImageInfo = 56) {
        image: *const u8, size: usize, total: usize, populated: usize, completed: usize
    }
    cuptiPmSamplingCounterDataGetSampleInfo(GetSampleInfo = 64) {
        sampler: Object, image: *const u8, size: usize, sample: usize, start_ns: u64, end_ns: u64
    }
}
