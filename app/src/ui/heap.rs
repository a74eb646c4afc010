//! Each frame makes and frees some megabytes of meshes. glibc would hand that memory back to the kernel every time, and
//! fetching it again took a quarter of a frame.
#![allow(unsafe_code)]

const LARGEST_ON_HEAP: i32 = 4 << 20;
const MOST_KEPT: i32 = 12 << 20;

pub fn keep_between_frames() {
    // SAFETY: these only set thresholds, and may be called at any time.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
        libc::mallopt(libc::M_TRIM_THRESHOLD, MOST_KEPT);
    }
}
