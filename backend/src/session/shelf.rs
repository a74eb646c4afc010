//! Reads a recording's rows from its file when they are needed, and keeps the recent ones within a budget.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::codec::Decoder;
use crate::event::{Rows, TableSpec};
use crate::store::block::{Detail, Place, Shelved};

/// For the blocks that were read last. Statistics pass over a whole file, and would fill any budget to no purpose.
const RECENT_BYTES: usize = 4 << 20;
/// For those that were drawn, which the next picture needs again.
const DRAWN_BYTES: usize = 92 << 20;

/// What lies between two large messages: a summary, and a few small ones.
const READ_AHEAD_BYTES: usize = 4096;

/// Blocks in the order of their coming.
#[derive(Default)]
struct Queue {
    details: VecDeque<Arc<Detail>>,
    bytes: usize,
}

impl Queue {
    /// Returns the oldest, as far as they no longer fit.
    fn push(&mut self, detail: Arc<Detail>, most_bytes: usize) -> Vec<Arc<Detail>> {
        let size = |detail: &Detail| detail.rows.len() * (detail.rows.columns.len() + 2) * size_of::<f64>();
        self.bytes += size(&detail);
        self.details.push_back(detail);
        let oldest =
            || self.details.pop_front_if(|_| self.bytes > most_bytes).inspect(|oldest| self.bytes -= size(oldest));
        std::iter::from_fn(oldest).collect()
    }
}

/// A message's bytes in the file.
#[derive(Clone, Copy)]
pub struct Extent {
    pub offset: u64,
    pub length: usize,
}

pub enum Medium {
    File(File),
    Embedded(&'static [u8]),
}

pub struct Shelf {
    medium: Medium,
    /// The last small read, with its offset. Opening a file makes several for each half second that it holds.
    ahead: Mutex<(u64, Vec<u8>)>,
    recent: Mutex<Queue>,
    drawn: Mutex<Queue>,
    /// Offsets of what could not be read.
    damaged: Mutex<BTreeSet<u64>>,
}

impl Shelf {
    pub fn new(medium: Medium) -> Self {
        let (ahead, recent, drawn, damaged) = Default::default();
        Self { medium, ahead, recent, drawn, damaged }
    }

    pub fn read(&self, Extent { offset, length }: Extent) -> Option<Vec<u8>> {
        let part =
            |start: u64, bytes: &[u8]| Some(bytes.get(offset.checked_sub(start)? as usize..)?.get(..length)?.to_vec());
        let file = match &self.medium {
            Medium::File(file) => file,
            Medium::Embedded(bytes) => return part(0, bytes),
        };
        let small = || {
            let (start, bytes) = &mut *self.ahead.try_lock().filter(|_| length <= READ_AHEAD_BYTES)?;
            part(*start, bytes).or_else(|| {
                bytes.resize(READ_AHEAD_BYTES, 0);
                let count = file.read_at(bytes, offset).unwrap_or_default();
                bytes.truncate(count);
                *start = offset;
                part(offset, bytes)
            })
        };
        small().or_else(|| {
            let mut bytes = vec![0; length];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        })
    }

    pub(super) fn decode<T>(&self, extent: Extent, decode: impl FnOnce(&mut Decoder, &[u8]) -> Option<T>) -> Option<T> {
        thread_local!(static DECODER: RefCell<Decoder> = RefCell::default());
        let message = self.read(extent)?;
        DECODER.with_borrow_mut(|decoder| decode(decoder, &message))
    }

    pub fn mark_damaged(&self, offset: u64) {
        self.damaged.lock().insert(offset);
    }

    pub fn damaged_count(&self) -> usize {
        self.damaged.lock().len()
    }

    fn keep(&self, detail: Arc<Detail>) {
        let left = self.recent.lock().push(detail, RECENT_BYTES);
        for detail in left.into_iter().filter(|detail| detail.is_drawn()) {
            self.drawn.lock().push(detail, DRAWN_BYTES);
        }
    }
}

/// Rows that `read` makes from the file, or fails to if what lies at `offset` is damaged.
pub struct ShelvedBlock<Read> {
    shelf: Arc<Shelf>,
    spec: Arc<TableSpec>,
    offset: u64,
    read: Read,
    loaded: Mutex<Weak<Detail>>,
}

impl<Read: Fn(&Shelf) -> Option<Rows> + Send + Sync + 'static> ShelvedBlock<Read> {
    pub fn place(shelf: &Arc<Shelf>, spec: &Arc<TableSpec>, offset: u64, read: Read) -> Place {
        Place::Shelf(Arc::new(Self {
            shelf: shelf.clone(),
            spec: spec.clone(),
            offset,
            read,
            loaded: Mutex::default(),
        }))
    }
}

impl<Read: Fn(&Shelf) -> Option<Rows> + Send + Sync> Shelved for ShelvedBlock<Read> {
    fn is_at_hand(&self) -> bool {
        self.loaded.try_lock().is_some_and(|loaded| loaded.strong_count() > 0)
    }

    fn fetch(&self) -> Option<Arc<Detail>> {
        let mut loaded = self.loaded.lock();
        loaded.upgrade().or_else(|| {
            let Some(rows) = (self.read)(&self.shelf) else {
                self.shelf.mark_damaged(self.offset);
                return None;
            };
            let detail = Arc::new(Detail::new(&self.spec, rows));
            *loaded = Arc::downgrade(&detail);
            self.shelf.keep(detail.clone());
            Some(detail)
        })
    }
}
