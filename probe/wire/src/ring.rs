//! The ring of frames in shared memory: one writer, any number of readers.
//!
//! The writer never looks at a reader, so a stopped or killed monitor cannot hold up the game. A reader that falls a
//! whole ring behind sees that from the slot stamps and counts what it missed. All words are 64 bits wide, so the
//! layout is the same in 32-bit programs.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering, fence};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};

use crate::record::{GpuTime, Present, Record, Serial};
use mapping::Mapping;

mod mapping;

/// Records that the ring holds: with three for every two frames, four seconds at 500 FPS.
pub const CAPACITY: u64 = 3072;

#[repr(C, align(64))]
struct Slot {
    /// The record's number plus one, or 0 while the slot is being written.
    stamp: AtomicU64,
    words: [AtomicU64; 7],
}

#[repr(C)]
struct Layout {
    written: AtomicU64,
    slots: [Slot; CAPACITY as usize],
}

impl Layout {
    fn slot(&self, number: u64) -> &Slot {
        &self.slots[(number % CAPACITY) as usize]
    }
}

const _: () = assert!(size_of::<Layout>() == 64 * (CAPACITY as usize + 1));

/// The numbers that the next record and the next present will have.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub record: u64,
    pub serial: Serial,
}

/// The game's end.
pub struct Writer {
    memory: OwnedFd,
    layout: Mapping,
    next: Position,
    /// Waits for the next frame's, to share a record with it.
    held: Option<(Serial, GpuTime)>,
}

impl Writer {
    pub fn new() -> io::Result<Self> {
        let memory = memfd_create("frameglass", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&memory, size_of::<Layout>() as u64)?;
        fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let layout = Mapping::new(memory.as_fd())?;
        Ok(Self { memory, layout, next: Position::default(), held: None })
    }

    pub fn memory(&self) -> BorrowedFd<'_> {
        self.memory.as_fd()
    }

    pub fn position(&self) -> Position {
        self.next
    }

    pub fn present(&mut self, present: Present) -> Serial {
        let serial = self.next.serial;
        self.next.serial = serial.wrapping_add(1);
        self.push(serial, Record::Present(present));
        serial
    }

    /// Like `push`, but a GPU time may be held back until `flush`.
    #[inline]
    pub fn push_packed(&mut self, serial: Serial, record: Record) {
        let Record::GpuTime(Some(time)) = record else { return self.push(serial, record) };
        match self.held.take_if(|(first, _)| first.wrapping_add(1) == serial) {
            Some((first, held)) => self.push(first, Record::GpuTimes([held, time])),
            None => {
                self.flush();
                self.held = Some((serial, time));
            }
        }
    }

    #[inline]
    pub fn flush(&mut self) {
        if let Some((serial, time)) = self.held.take() {
            self.push(serial, Record::GpuTime(Some(time)));
        }
    }

    /// Adds to what is known of a frame.
    pub fn push(&mut self, serial: Serial, record: Record) {
        let slot = self.layout.slot(self.next.record);
        self.next.record += 1;
        slot.stamp.store(0, Ordering::Relaxed);
        fence(Ordering::Release);
        for (word, value) in slot.words.iter().zip(record.to_words(serial)) {
            word.store(value, Ordering::Relaxed);
        }
        slot.stamp.store(self.next.record, Ordering::Release);
        self.layout.written.store(self.next.record, Ordering::Release);
    }
}

/// A monitor's end. Whatever the memory holds, reading it is safe and takes bounded time.
pub struct Reader {
    layout: Mapping,
    next: Position,
}

impl Reader {
    pub fn new(memory: BorrowedFd<'_>, first: Position) -> io::Result<Self> {
        Ok(Self { layout: Mapping::new(memory)?, next: first })
    }

    /// Hands over the new records in order, and returns how many presents were overwritten before them.
    pub fn drain(&mut self, mut each: impl FnMut(Serial, Record)) -> u64 {
        let written = self.layout.written.load(Ordering::Acquire);
        let mut lost = 0;
        for number in self.next.record.max(written.saturating_sub(CAPACITY))..written {
            let slot = self.layout.slot(number);
            let stamp = slot.stamp.load(Ordering::Acquire);
            let words = slot.words.each_ref().map(|word| word.load(Ordering::Relaxed));
            fence(Ordering::Acquire);
            let is_whole = stamp == number + 1 && slot.stamp.load(Ordering::Relaxed) == stamp;
            let Some((serial, record)) = Record::from_words(words).filter(|_| is_whole) else { continue };
            // Only a whole record moves the reader on, so it finds its way back after garbage.
            self.next.record = stamp;
            if matches!(record, Record::Present(_)) {
                lost += u64::from(serial.wrapping_sub(self.next.serial));
                self.next.serial = serial.wrapping_add(1);
            }
            if let Record::GpuTimes([first, second]) = record {
                each(serial, Record::GpuTime(Some(first)));
                each(serial.wrapping_add(1), Record::GpuTime(Some(second)));
            } else {
                each(serial, record);
            }
        }
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn present(number: u64) -> Present {
        let time_ns = number as i64;
        Present { start_ns: time_ns, present_ns: time_ns + 1, cpu_ns: Some(number), ..Present::default() }
    }

    fn ends() -> (Writer, Reader) {
        let writer = Writer::new().unwrap();
        let reader = Reader::new(writer.memory(), writer.position()).unwrap();
        (writer, reader)
    }

    #[test]
    fn a_reader_that_falls_behind_counts_the_frames_that_it_missed() {
        let (mut writer, mut reader) = ends();
        for number in 0..CAPACITY / 2 + 100 {
            let serial = writer.present(present(number));
            writer.push(serial, Record::GpuTime(None));
        }
        let mut seen = Vec::new();
        assert_eq!(reader.drain(|serial, record| seen.push((serial, record))), 100);
        assert_eq!((seen.len() as u64, seen[0]), (CAPACITY, (100, Record::Present(present(100)))));
    }

    #[test]
    fn gpu_times_of_neighbouring_frames_share_a_record() {
        let (mut writer, mut reader) = ends();
        let time = |serial: Serial| GpuTime {
            start_ns: serial.into(),
            end_ns: 1 << 40,
            busy_ns: serial.checked_sub(1).map(u64::from),
        };
        let records = [Serial::MAX, 0, 1, 3, 4, 5].map(|serial| (serial, Record::GpuTime(Some(time(serial)))));
        records.iter().for_each(|(serial, record)| writer.push_packed(*serial, *record));
        writer.flush();
        let mut seen = Vec::new();
        reader.drain(|serial, record| seen.push((serial, record)));
        assert_eq!((&seen[..], writer.position().record), (&records[..], 4));
    }

    #[test]
    fn a_racing_reader_never_sees_half_a_frame() {
        const FRAMES: u64 = 300_000;
        let (mut writer, mut reader) = ends();
        let game = std::thread::spawn(move || (0..FRAMES).for_each(|number| _ = writer.present(present(number))));
        let (mut seen, mut lost) = (0, 0);
        while seen + lost < FRAMES {
            lost += reader.drain(|serial, record| {
                assert_eq!(record, Record::Present(present(serial.into())));
                seen += 1;
            });
        }
        game.join().unwrap();
        assert_eq!(seen + lost, FRAMES);
    }

    #[test]
    fn garbage_yields_no_frames_and_reading_goes_on_after_it() {
        let (mut writer, mut reader) = ends();
        writer.present(present(0));
        rustix::io::pwrite(writer.memory(), &vec![0xab; size_of::<Layout>()], 0).unwrap();
        reader.drain(|_, record| panic!("read {record:?}"));
        writer.present(present(1));
        let mut seen = Vec::new();
        assert_eq!(reader.drain(|_, record| seen.push(record)), 1);
        assert_eq!(seen, [Record::Present(present(1))]);
    }

    #[test]
    fn memory_that_could_shrink_is_refused() {
        let memory = memfd_create("unsealed", MemfdFlags::ALLOW_SEALING).unwrap();
        ftruncate(&memory, size_of::<Layout>() as u64).unwrap();
        assert!(Reader::new(memory.as_fd(), Position::default()).is_err());
    }
}
