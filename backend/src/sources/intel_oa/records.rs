//! The records of an i915 stream, which the files of both of IGT's recorders use too.

use super::layout::word;

pub const HEADER_BYTES: usize = 8;
pub const SAMPLE: u32 = 1;
/// The backlog was dropped, so the next report is a new start. Type 2, a lost report, only makes a sample longer.
pub const BUFFER_LOST: u32 = 3;

pub struct Record<'a> {
    pub kind: u32,
    /// Of its header.
    pub offset: usize,
    pub body: &'a [u8],
}

impl Record<'_> {
    pub fn end(&self) -> usize {
        self.offset + HEADER_BYTES + self.body.len()
    }
}

/// The whole records at the start of `bytes`. An error is the offset of one whose size is less than its header's.
pub fn records(bytes: &[u8]) -> impl Iterator<Item = Result<Record<'_>, usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let offset = next;
        let header = bytes.get(offset..)?.first_chunk::<HEADER_BYTES>()?;
        let size = usize::from(u16::from_le_bytes([header[6], header[7]]));
        if size < HEADER_BYTES {
            next = usize::MAX;
            return Some(Err(offset));
        }
        next += size;
        Some(Ok(Record { kind: word(header, 0), offset, body: bytes.get(offset + HEADER_BYTES..next)? }))
    })
}
