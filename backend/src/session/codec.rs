//! The bytes of a message: one zstd frame with a checksum.
//!
//! Rows are columns of 64-bit words with their bytes shuffled, so that the zero bytes of whole numbers and of levels
//! rounded to 24 bits lie together and cost nearly nothing.

use std::io;

use super::MOST_ROWS_IN_MESSAGE;
use crate::event::Rows;
use crate::store::stat::Stat;
use crate::time::Span;

const WORD: usize = 8;
const SUMMARY_HEAD_BYTES: usize = 3 * WORD;
const STAT_BYTES: usize = 3 * WORD;

pub struct Encoder(zstd::bulk::Compressor<'static>);

impl Encoder {
    pub fn new() -> io::Result<Self> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        Ok(Self(compressor))
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        self.0.compress(bytes)
    }

    pub fn rows(&mut self, rows: &Rows) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity((rows.columns.len() + 2) * rows.len() * WORD);
        let mut shuffle = |words: Vec<u64>| {
            (0..WORD).for_each(|byte| bytes.extend(words.iter().map(|word| (word >> (8 * byte)) as u8)))
        };
        let previous_ends = [0].into_iter().chain(rows.spans.iter().map(|span| span.end_ns));
        shuffle(rows.spans.iter().zip(previous_ends).map(|(span, end_ns)| (span.start_ns - end_ns) as u64).collect());
        shuffle(rows.spans.iter().map(|span| span.length_ns() as u64).collect());
        rows.columns.iter().for_each(|column| shuffle(column.iter().map(|value| value.to_bits()).collect()));
        self.bytes(&bytes)
    }

    pub fn summary(&mut self, summary: &Summary) -> io::Result<Vec<u8>> {
        let head = [summary.span.start_ns, summary.span.end_ns, summary.row_count as i64];
        let mut bytes: Vec<u8> = head.into_iter().flat_map(i64::to_le_bytes).collect();
        for Stat { amount, weight, min, max } in &summary.stats {
            bytes.extend([amount, weight].map(|number| number.to_le_bytes()).as_flattened());
            bytes.extend([min, max].map(|number| number.to_le_bytes()).as_flattened());
        }
        self.bytes(&bytes)
    }
}

/// Covers a table's rows since its previous summary.
pub struct Summary {
    pub span: Span,
    pub row_count: usize,
    pub stats: Vec<Stat>,
}

/// Each method gives `None` for bytes that are damaged, too large or impossible.
#[derive(Default)]
pub struct Decoder(zstd::bulk::Decompressor<'static>);

impl Decoder {
    pub fn bytes(&mut self, message: &[u8], most_bytes: usize) -> Option<Vec<u8>> {
        let size = zstd::zstd_safe::get_frame_content_size(message).ok()??;
        self.0.decompress(message, usize::try_from(size).ok().filter(|size| *size <= most_bytes)?).ok()
    }

    pub fn rows(&mut self, message: &[u8], column_count: usize) -> Option<Rows> {
        let row_bytes = (column_count + 2) * WORD;
        let bytes = self.bytes(message, row_bytes * MOST_ROWS_IN_MESSAGE)?;
        if bytes.is_empty() || !bytes.len().is_multiple_of(row_bytes) {
            return None;
        }
        let row_count = bytes.len() / row_bytes;
        let mut columns = bytes.chunks(row_count * WORD).map(|column| {
            let mut words = vec![0u64; row_count];
            for (byte, plane) in column.chunks(row_count).enumerate() {
                words.iter_mut().zip(plane).for_each(|(word, part)| *word |= u64::from(*part) << (8 * byte));
            }
            words
        });
        let mut end_ns = 0i64;
        let span = |(idle_ns, length_ns): (u64, u64)| {
            let start_ns = end_ns.checked_add_unsigned(idle_ns)?;
            end_ns = start_ns.checked_add_unsigned(length_ns)?;
            Span::new(start_ns, end_ns).checked()
        };
        let spans = columns.next()?.into_iter().zip(columns.next()?).map(span).collect::<Option<_>>()?;
        Some(Rows { spans, columns: columns.map(|words| words.into_iter().map(f64::from_bits).collect()).collect() })
    }

    pub fn summary(&mut self, message: &[u8], series_count: usize) -> Option<Summary> {
        let size = SUMMARY_HEAD_BYTES + series_count * STAT_BYTES;
        let bytes = self.bytes(message, size).filter(|bytes| bytes.len() == size)?;
        let (head, stats) = bytes.as_chunks::<WORD>().0.split_first_chunk::<3>()?;
        let [start_ns, end_ns, row_count] = head.map(i64::from_le_bytes);
        let stat = |&[amount, weight, extremes]: &[[u8; WORD]; 3]| {
            let extremes = u64::from_le_bytes(extremes);
            let (min, max) = (f32::from_bits(extremes as u32), f32::from_bits((extremes >> 32) as u32));
            Stat { amount: f64::from_le_bytes(amount), weight: f64::from_le_bytes(weight), min, max }
        };
        Some(Summary {
            span: Span::new(start_ns, end_ns).checked()?,
            row_count: u16::try_from(row_count).ok()?.into(),
            stats: stats.as_chunks().0.iter().map(stat).collect(),
        })
    }
}
