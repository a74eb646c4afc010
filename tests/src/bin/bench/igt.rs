//! Debian's `libi915_perf` (IGT 1.27), which comes without headers, in the plain loops that its users write.
//!
//! The layouts are those of that version's `perf.h` and `perf_data_reader.h`, and the caller checks the results against
//! Frameglass's. That is the safety argument for every block.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::os::fd::IntoRawFd;

type Pointer = *const c_void;
type Deltas = [u64; 64];

#[repr(C)]
struct Reader {
    records: *const Pointer,
    record_count: u32,
    skipped: [u8; 0x208 - 12],
    perf: Pointer,
    set: *const Set,
    rest: [u8; 1024],
}

#[repr(C)]
struct Set {
    names: [*const c_char; 3],
    counters: *const Counter,
    counter_count: c_int,
}

#[repr(C)]
struct Counter {
    set_names_and_availability: [Pointer; 4],
    /// 0 is a 64-bit integer.
    storage: c_int,
    type_and_unit: [c_int; 2],
    max: Pointer,
    read: Pointer,
    link: [Pointer; 2],
}

pub struct Igt {
    reader: Box<Reader>,
    accumulate: unsafe extern "C" fn(*mut Deltas, Pointer, *const Set, Pointer, Pointer),
    _library: libloading::Library,
}

impl Igt {
    pub fn open(path: &std::path::Path) -> anyhow::Result<Self> {
        // SAFETY: see the module comment.
        unsafe {
            let library = libloading::Library::new("libi915_perf.so.1.5")?;
            let start =
                *library.get::<unsafe extern "C" fn(*mut Reader, c_int) -> bool>(b"intel_perf_data_reader_init")?;
            let mut reader = Box::new(std::mem::zeroed::<Reader>());
            anyhow::ensure!(
                start(&mut *reader, std::fs::File::open(path)?.into_raw_fd()),
                "IGT cannot read the recording"
            );
            Ok(Self { accumulate: *library.get(b"intel_perf_accumulate_reports")?, reader, _library: library })
        }
    }

    fn each_delta(&self, mut each: impl FnMut(&Deltas)) {
        let mut deltas = [0; 64];
        // SAFETY: see the module comment.
        unsafe {
            for pair in std::slice::from_raw_parts(self.reader.records, self.reader.record_count as usize).windows(2) {
                (self.accumulate)(&mut deltas, self.reader.perf, self.reader.set, pair[0], pair[1]);
                each(&deltas);
            }
        }
    }

    /// The time comes first.
    pub fn totals(&self) -> Deltas {
        let mut totals = [0; 64];
        self.each_delta(|deltas| totals.iter_mut().zip(deltas).for_each(|(total, delta)| *total += delta));
        totals
    }

    /// How many counters there are, and the sum of them all over every report.
    pub fn sum_of_counters(&self) -> (usize, f64) {
        let (perf, set) = (self.reader.perf, self.reader.set);
        // SAFETY: see the module comment.
        let counters = unsafe { std::slice::from_raw_parts((*set).counters, (*set).counter_count as usize) };
        let mut sums = vec![0.0; counters.len()];
        self.each_delta(|deltas| {
            for (counter, sum) in counters.iter().zip(&mut sums) {
                type Read<T> = unsafe extern "C" fn(Pointer, *const Set, *const Deltas) -> T;
                // SAFETY: see the module comment.
                *sum += unsafe {
                    match counter.storage {
                        0 => std::mem::transmute::<Pointer, Read<u64>>(counter.read)(perf, set, deltas) as f64,
                        _ => std::mem::transmute::<Pointer, Read<f64>>(counter.read)(perf, set, deltas),
                    }
                };
            }
        });
        (counters.len(), sums.iter().sum())
    }
}
