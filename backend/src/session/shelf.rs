//! Reads a recording's rows from its file when they are needed, and keeps the recent ones within a budget.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::codec::Decoder;
use crate::event::{Rows, TableSpec};
use crate::store::block::{Detail, Place, Shelved};

const BUDGET_BYTES: usize = 96 << 20;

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
    decoder: Mutex<Decoder>,
    recent: Mutex<(VecDeque<Arc<Detail>>, usize)>,
    /// Offsets of what could not be read.
    damaged: Mutex<BTreeSet<u64>>,
}

impl Shelf {
    pub fn new(medium: Medium) -> Self {
        Self { medium, decoder: Mutex::default(), recent: Mutex::default(), damaged: Mutex::default() }
    }

    pub fn read(&self, Extent { offset, length }: Extent) -> Option<Vec<u8>> {
        match &self.medium {
            Medium::File(file) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
            }
            Medium::Embedded(bytes) => Some(bytes.get(offset as usize..)?.get(..length)?.to_vec()),
        }
    }

    pub(super) fn decode<T>(&self, extent: Extent, decode: impl FnOnce(&mut Decoder, &[u8]) -> Option<T>) -> Option<T> {
        let message = self.read(extent)?;
        decode(&mut self.decoder.lock(), &message)
    }

    pub fn mark_damaged(&self, offset: u64) {
        self.damaged.lock().insert(offset);
    }

    pub fn damaged_count(&self) -> usize {
        self.damaged.lock().len()
    }

    fn keep(&self, detail: Arc<Detail>) {
        let size = |detail: &Detail| detail.rows.len() * (detail.rows.columns.len() + 2) * size_of::<f64>();
        let (details, bytes) = &mut *self.recent.lock();
        *bytes += size(&detail);
        details.push_back(detail);
        while *bytes > BUDGET_BYTES {
            *bytes -= details.pop_front().map_or(*bytes, |oldest| size(&oldest));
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
