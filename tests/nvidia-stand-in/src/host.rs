//! CUPTI's host half, forwarded to the real library.

use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::LazyLock;

use libloading::Library;

static REAL: LazyLock<Library> = LazyLock::new(|| {
    let path = PathBuf::from(crate::setting("REAL_CUPTI").expect("STAND_IN_REAL_CUPTI is set"));
    // SAFETY: these are NVIDIA's libraries.
    let load = |path: PathBuf| unsafe { Library::new(path) }.unwrap();
    std::mem::forget(load(path.with_file_name("libnvperf_host.so")));
    load(path)
});

/// # Safety
/// `parameters` points at the function's own structure.
pub unsafe fn call(name: &str, parameters: *mut c_void) -> u32 {
    // SAFETY: as the caller promises.
    unsafe { REAL.get::<unsafe extern "C" fn(*mut c_void) -> u32>(name.as_bytes()).unwrap()(parameters) }
}

macro_rules! forward {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(parameters: *mut c_void) -> u32 {
            // SAFETY: see the crate's comment.
            unsafe { call(stringify!($name), parameters) }
        }
    )*};
}

forward! {
    cuptiProfilerHostGetSupportedChips cuptiProfilerHostDeinitialize cuptiProfilerHostGetBaseMetrics
    cuptiProfilerHostGetMetricProperties cuptiProfilerHostConfigAddMetrics
    cuptiProfilerHostGetConfigImageSize cuptiProfilerHostGetConfigImage cuptiProfilerHostGetNumOfPasses
}

/// The availability image is ours, so the real library must not see it.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuptiProfilerHostInitialize(parameters: &mut [usize; 6]) -> u32 {
    parameters[4] = 0;
    // SAFETY: see the crate's comment.
    unsafe { call("cuptiProfilerHostInitialize", parameters.as_mut_ptr().cast()) }
}
