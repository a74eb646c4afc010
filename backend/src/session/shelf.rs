//! Reads a recording's rows from its file when they are needed, and keeps the recent ones within a budget.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::codec::Decoder;
use crate::event::{Rows, TableSpec};
use crate::store::block::{Detail, Shelved};
use crate::time::Span;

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

    pub fn decode<T>(&self, extent: Extent, decode: impl FnOnce(&mut Decoder, &[u8]) -> Option<T>) -> Option<T> {
        let message = self.read(extent)?;
        decode(&mut self.decoder.lock(), &message)
    }

    pub fn mark_damaged(&self, extent: Extent) {
        self.damaged.lock().insert(extent.offset);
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

/// The messages that one summary covers.
pub struct ShelvedBlock {
    pub shelf: Arc<Shelf>,
    pub spec: Arc<TableSpec>,
    pub span: Span,
    pub row_count: usize,
    pub messages: Vec<Extent>,
    pub loaded: Mutex<Weak<Detail>>,
}

impl ShelvedBlock {
    fn read_rows(&self) -> Option<Rows> {
        let column_count = self.spec.columns.len();
        let mut messages = self
            .messages
            .iter()
            .map(|message| self.shelf.decode(*message, |decoder, bytes| decoder.rows(bytes, column_count)));
        let mut rows = messages.next()??;
        for more in messages {
            let more = more.filter(|more| {
                rows.len() < self.row_count && more.spans[0].start_ns >= rows.spans[rows.len() - 1].end_ns
            })?;
            rows.extend_from(&more, 0..more.len());
        }
        (rows.len() == self.row_count && rows.span() == Some(self.span)).then_some(rows)
    }
}

impl Shelved for ShelvedBlock {
    fn fetch(&self) -> Option<Arc<Detail>> {
        let mut loaded = self.loaded.lock();
        loaded.upgrade().or_else(|| {
            let Some(rows) = self.read_rows() else {
                self.shelf.mark_damaged(self.messages[0]);
                return None;
            };
            let detail = Arc::new(Detail::new(&self.spec, rows));
            *loaded = Arc::downgrade(&detail);
            self.shelf.keep(detail.clone());
            Some(detail)
        })
    }
}
