//! The ring of frames in shared memory: one writer, any number of readers.
//!
//! The writer never looks at a reader, so a stopped or killed monitor cannot hold up the game. A reader that falls a
//! whole ring behind sees that from the slot stamps and counts what it missed. All words are 64 bits wide, so the
//! layout is the same in 32-bit programs.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering, fence};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};

use mapping::Mapping;

mod mapping;

/// Frames that the ring holds: four seconds at 2,000 FPS.
pub const CAPACITY: u64 = 8192;

const NO_CPU_TIME: u64 = u64::MAX;

#[repr(C, align(64))]
struct Slot {
    /// The frame's number plus one, or 0 while the slot is being written.
    stamp: AtomicU64,
    words: [AtomicU64; 5],
}

#[repr(C)]
struct Layout {
    written: AtomicU64,
    slots: [Slot; CAPACITY as usize],
}

const _: () = assert!(size_of::<Layout>() == 64 * (CAPACITY as usize + 1));

/// One present call. Times are on the monotonic clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Present {
    /// Tells the game's windows apart, and survives the recreation of a swapchain.
    pub stream: u32,
    /// No present came before this one, so `start_ns` is when the swapchain was created.
    pub is_first: bool,
    pub start_ns: i64,
    pub present_ns: i64,
    /// CPU time of the presenting thread since the previous present.
    pub cpu_ns: Option<u64>,
}

impl Present {
    fn to_words(self) -> [u64; 5] {
        let cpu_ns = self.cpu_ns.unwrap_or(NO_CPU_TIME);
        [self.stream.into(), self.is_first.into(), self.start_ns as u64, self.present_ns as u64, cpu_ns]
    }

    fn from_words([stream, is_first, start_ns, present_ns, cpu_ns]: [u64; 5]) -> Self {
        Self {
            stream: stream as u32,
            is_first: is_first != 0,
            start_ns: start_ns as i64,
            present_ns: present_ns as i64,
            cpu_ns: (cpu_ns != NO_CPU_TIME).then_some(cpu_ns),
        }
    }
}

/// The game's end.
pub struct Writer {
    memory: OwnedFd,
    layout: Mapping,
    written: u64,
}

impl Writer {
    pub fn new() -> io::Result<Self> {
        let memory = memfd_create("frameglass", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&memory, size_of::<Layout>() as u64)?;
        fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let layout = Mapping::new(memory.as_fd())?;
        Ok(Self { memory, layout, written: 0 })
    }

    pub fn memory(&self) -> BorrowedFd<'_> {
        self.memory.as_fd()
    }

    /// The number that the next frame will have.
    pub fn written(&self) -> u64 {
        self.written
    }

    pub fn push(&mut self, present: Present) {
        let slot = &self.layout.slots[(self.written % CAPACITY) as usize];
        self.written += 1;
        slot.stamp.store(0, Ordering::Relaxed);
        fence(Ordering::Release);
        for (word, value) in slot.words.iter().zip(present.to_words()) {
            word.store(value, Ordering::Relaxed);
        }
        slot.stamp.store(self.written, Ordering::Release);
        self.layout.written.store(self.written, Ordering::Release);
    }
}

/// A monitor's end. Whatever the memory holds, reading it is safe and takes bounded time.
pub struct Reader {
    layout: Mapping,
    next: u64,
}

impl Reader {
    pub fn new(memory: BorrowedFd<'_>, first: u64) -> io::Result<Self> {
        Ok(Self { layout: Mapping::new(memory)?, next: first })
    }

    /// Hands over the new frames in order, and returns how many were overwritten before they could be read.
    pub fn drain(&mut self, mut each: impl FnMut(Present)) -> u64 {
        let written = self.layout.written.load(Ordering::Acquire);
        let oldest = self.next.max(written.saturating_sub(CAPACITY));
        let mut lost = oldest - self.next;
        for number in oldest..written {
            let slot = &self.layout.slots[(number % CAPACITY) as usize];
            let stamp = slot.stamp.load(Ordering::Acquire);
            let words = slot.words.each_ref().map(|word| word.load(Ordering::Relaxed));
            fence(Ordering::Acquire);
            if stamp == number + 1 && slot.stamp.load(Ordering::Relaxed) == stamp {
                each(Present::from_words(words));
            } else {
                lost += 1;
            }
        }
        self.next = self.next.max(written);
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn present(number: u64) -> Present {
        let time_ns = number as i64;
        Present { stream: 1, is_first: false, start_ns: time_ns, present_ns: time_ns + 1, cpu_ns: Some(number) }
    }

    #[test]
    fn a_reader_that_falls_behind_counts_what_it_missed() {
        let mut writer = Writer::new().unwrap();
        let mut reader = Reader::new(writer.memory(), 0).unwrap();
        (0..CAPACITY + 100).for_each(|number| writer.push(present(number)));
        let mut seen = Vec::new();
        assert_eq!(reader.drain(|frame| seen.push(frame)), 100);
        assert_eq!(seen, (100..CAPACITY + 100).map(present).collect::<Vec<_>>());
    }

    #[test]
    fn a_racing_reader_never_sees_half_a_frame() {
        const FRAMES: u64 = 300_000;
        let mut writer = Writer::new().unwrap();
        let mut reader = Reader::new(writer.memory(), 0).unwrap();
        let game = std::thread::spawn(move || (0..FRAMES).for_each(|number| writer.push(present(number))));
        let (mut seen, mut lost) = (0, 0);
        while seen + lost < FRAMES {
            lost += reader.drain(|frame| {
                assert_eq!(frame, present(frame.start_ns as u64));
                seen += 1;
            });
        }
        game.join().unwrap();
        assert_eq!(seen + lost, FRAMES);
    }

    #[test]
    fn garbage_yields_no_frames() {
        let writer = Writer::new().unwrap();
        let mut reader = Reader::new(writer.memory(), 0).unwrap();
        rustix::io::pwrite(writer.memory(), &vec![0xab; size_of::<Layout>()], 0).unwrap();
        assert!(reader.drain(|frame| panic!("read {frame:?}")) > 0);
    }

    #[test]
    fn memory_that_could_shrink_is_refused() {
        let memory = memfd_create("unsealed", MemfdFlags::ALLOW_SEALING).unwrap();
        ftruncate(&memory, size_of::<Layout>() as u64).unwrap();
        assert!(Reader::new(memory.as_fd(), 0).is_err());
    }
}
