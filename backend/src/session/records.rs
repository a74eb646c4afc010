//! Finds the MCAP records of a session file, stepping from one header to the next and over damage.

use mcap::records::op;

use super::PROFILE_PREFIX;
use super::shelf::{Extent, Shelf};

pub const LONGEST_BYTES: usize = 32 << 20;
const HEADER_BYTES: usize = 9;
/// The header of a record, and then of the message in it.
const BEFORE_PAYLOAD: usize = HEADER_BYTES + 22;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const LONGEST_CHANNEL_BYTES: usize = 4096;
/// From the field of the footer that says where the summary section starts.
const FOOTER_BYTES: usize = 20 + mcap::MAGIC.len();
const SEARCHED_BYTES: usize = 1 << 16;

pub enum Found {
    Header(Extent),
    Channel(Extent),
    Message { channel: u16, start_ns: i64, payload: Extent },
    DataEnd,
}

pub struct Records<'a> {
    pub shelf: &'a Shelf,
    pub size: u64,
}

impl Records<'_> {
    /// The record at `offset` and where it ends, if it is whole and of a kind that sessions hold.
    fn at(&self, offset: u64) -> Option<(Found, u64)> {
        let bytes = self.shelf.read(Extent { offset, length: BEFORE_PAYLOAD + ZSTD_MAGIC.len() })?;
        let word = |at: usize| Some(u64::from_le_bytes(*bytes[at..].first_chunk()?));
        let length = usize::try_from(word(1)?).ok().filter(|length| *length <= LONGEST_BYTES)?;
        let body = Extent { offset: offset + HEADER_BYTES as u64, length };
        let found = match (bytes[0], length) {
            (op::HEADER, ..=LONGEST_CHANNEL_BYTES) => Found::Header(body),
            (op::CHANNEL, ..=LONGEST_CHANNEL_BYTES) => Found::Channel(body),
            (op::DATA_END, 4) => Found::DataEnd,
            (op::MESSAGE, _) if bytes.ends_with(&ZSTD_MAGIC) => {
                let length = (HEADER_BYTES + length).checked_sub(BEFORE_PAYLOAD)?;
                let payload = Extent { offset: offset + BEFORE_PAYLOAD as u64, length };
                Found::Message {
                    channel: word(HEADER_BYTES)? as u16,
                    start_ns: word(HEADER_BYTES + 6)? as i64,
                    payload,
                }
            }
            _ => return None,
        };
        Some((found, body.offset + length as u64)).filter(|(_, end)| *end <= self.size)
    }

    /// The first message that starts after `offset`. Every payload starts with zstd's magic number.
    fn message_after(&self, offset: u64) -> Option<u64> {
        let starts = (offset + 1 + BEFORE_PAYLOAD as u64..self.size).step_by(SEARCHED_BYTES - ZSTD_MAGIC.len());
        starts.into_iter().find_map(|start| {
            let bytes =
                self.shelf.read(Extent { offset: start, length: SEARCHED_BYTES.min((self.size - start) as usize) })?;
            let mut offsets =
                memchr::memmem::find_iter(&bytes, &ZSTD_MAGIC).map(|at| start + at as u64 - BEFORE_PAYLOAD as u64);
            offsets.find(|offset| matches!(self.at(*offset), Some((Found::Message { .. }, _))))
        })
    }

    /// Those of the data section, in order.
    pub fn for_each(&self, mut take: impl FnMut(Found)) {
        let (mut last, mut offset) = (0, mcap::MAGIC.len() as u64);
        loop {
            match self.at(offset) {
                Some((Found::DataEnd, _)) => return,
                Some((found, end)) => {
                    take(found);
                    (last, offset) = (offset, end);
                }
                // The fault may be in the length of the record before, so the search starts there.
                None => {
                    let next = self.message_after(last);
                    if next.is_some() || self.summary_start().is_some() {
                        self.shelf.mark_damaged(offset);
                    }
                    let Some(next) = next else { return };
                    (last, offset) = (next, next);
                }
            }
        }
    }

    /// Only a file that was finished has one.
    pub fn summary_start(&self) -> Option<u64> {
        let footer =
            self.shelf.read(Extent { offset: self.size.checked_sub(FOOTER_BYTES as u64)?, length: FOOTER_BYTES })?;
        Some(u64::from_le_bytes(*footer.first_chunk()?).min(self.size)).filter(|_| footer.ends_with(mcap::MAGIC))
    }

    /// The copies of the channels in the summary section.
    pub fn repeated_channels(&self) -> impl Iterator<Item = Extent> {
        let all =
            std::iter::successors(self.summary_start().and_then(|start| self.at(start)), |(_, end)| self.at(*end));
        all.map_while(|(found, _)| if let Found::Channel(body) = found { Some(body) } else { None })
    }

    pub fn format_version(&self) -> Option<u32> {
        self.shelf.read(Extent { offset: 0, length: mcap::MAGIC.len() }).filter(|magic| magic == mcap::MAGIC)?;
        let (Found::Header(body), _) = self.at(mcap::MAGIC.len() as u64)? else { return None };
        text(&self.shelf.read(body)?)?.strip_prefix(PROFILE_PREFIX)?.parse().ok()
    }
}

/// The string that `bytes` begin with. The library's own reader would first allocate whatever length a damaged one claims.
fn text(bytes: &[u8]) -> Option<&str> {
    let (length, rest) = bytes.split_first_chunk()?;
    str::from_utf8(rest.get(..u32::from_le_bytes(*length) as usize)?).ok()
}

/// The id and the topic in a channel's record.
pub fn channel(body: &[u8]) -> Option<(u16, &str)> {
    Some((u16::from_le_bytes(*body.first_chunk()?), text(body.get(4..)?)?))
}
