//! Tunes glibc's allocator, whose defaults go to the kernel for every few pages.
#![allow(unsafe_code)]

const LARGEST_ON_WINDOWS_HEAP: i32 = 4 << 20;
const MOST_KEPT_BY_WINDOW: i32 = 12 << 20;
/// The most that glibc allows.
const LARGEST_ON_HEAP: i32 = 32 << 20;
const GROWTH: i32 = 64 << 20;
const PAGE: usize = 4096;

/// Each frame makes and frees some megabytes of meshes, and fetching that memory again took a quarter of a frame.
pub fn keep_between_frames() {
    // SAFETY: these only set thresholds, and may be called at any time.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_ON_WINDOWS_HEAP);
        libc::mallopt(libc::M_TRIM_THRESHOLD, MOST_KEPT_BY_WINDOW);
    }
}

/// For a command that reads files and ends. Page faults took a fifth of the time of a long log.
pub fn grow_quickly() {
    // SAFETY: as above.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
        libc::mallopt(libc::M_TOP_PAD, GROWTH);
    }
    ask_for_huge_pages();
    // If the threads cannot start, that shows when they are needed.
    let _ = rayon::ThreadPoolBuilder::new().start_handler(|_| ask_for_huge_pages()).build_global();
}

/// Each thread has a heap of its own. The room is never touched here, and the advice stays on it once it is freed.
fn ask_for_huge_pages() {
    let mut room = Vec::<u8>::with_capacity(LARGEST_ON_HEAP as usize - 256 * PAGE);
    let before_page = room.as_ptr().align_offset(PAGE);
    let pages = &mut room.spare_capacity_mut()[before_page..];
    // SAFETY: these pages are ours, and the advice changes none of their contents.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len() / PAGE * PAGE, libc::MADV_HUGEPAGE) };
}
