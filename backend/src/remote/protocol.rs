//! What the two ends say. After a greeting line, each message is its length, a call's number and MessagePack. Every
//! `Ask` gets one reply, a `Result` with a `Problem`. Neither end trusts the other.

use std::io::{self, Read, Write};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::counter::Counter;
use crate::event::{Event, TableId};
use crate::gpu::Gpu;
use crate::sources::processes::Processes;
use crate::sources::{Problem, Rates};

pub const GREETING_START: &str = "frameglass-serve ";
/// Both ends must be the same release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const LONGEST_MESSAGE_BYTES: u32 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub enum Ask {
    /// Comes first, with what `--gpu` said. Gives `Machine`.
    Start(Option<String>),
    /// Gives the monotonic time.
    Clock,
    Source(String, SourceAsk),
}

#[derive(Serialize, Deserialize)]
pub enum SourceAsk {
    /// Gives `Offered`.
    Offer,
    /// With the ids of each pass, and the sample period. Gives `Polled`.
    Open(Vec<Vec<String>>, Duration),
    /// Gives `Polled`.
    Poll,
    Close,
    /// Gives what the method returns, as JSON.
    Hardware(Question),
}

/// The methods of `Hardware`.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    Fits(Vec<String>),
    Unlisted(String),
    BestSet(Vec<String>, Vec<String>),
    Slots(Vec<String>),
    CanTakeTurns,
    AlwaysTakesTurns,
    CanListMore,
    ListMore,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    pub gpu: Option<Gpu>,
    pub details: std::collections::BTreeMap<String, String>,
    pub sources: Vec<Described>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Described {
    pub name: String,
    pub rates: Option<Rates>,
    pub runs_unpicked: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Offered {
    /// Each with why it is unavailable, which a counter does not carry by itself.
    pub counters: Vec<(Counter, Option<String>)>,
    pub always: Vec<String>,
    pub has_hardware: bool,
    pub notice: Option<Problem>,
}

#[derive(Serialize, Deserialize)]
pub struct Polled {
    pub events: Vec<Event>,
    pub open_tables: Vec<TableId>,
    pub notice: Option<Problem>,
    pub processes: Option<Processes>,
    pub is_offer_stale: bool,
    /// When to poll next, or why the source has stopped.
    pub next: Result<Duration, Problem>,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("every message can be written")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(bytes).map_err(io::Error::other)
}

pub fn write(output: &mut impl Write, call: u64, body: &[u8]) -> io::Result<()> {
    output.write_all(&[&(body.len() as u32).to_le_bytes()[..], &call.to_le_bytes(), body].concat())?;
    output.flush()
}

pub fn read(input: &mut impl Read) -> io::Result<(u64, Vec<u8>)> {
    let (mut length, mut call) = ([0; 4], [0; 8]);
    input.read_exact(&mut length)?;
    input.read_exact(&mut call)?;
    let length = Some(u32::from_le_bytes(length)).filter(|length| *length <= LONGEST_MESSAGE_BYTES);
    let mut body = vec![0; length.ok_or_else(|| io::Error::other("a message is too long"))? as usize];
    input.read_exact(&mut body)?;
    Ok((u64::from_le_bytes(call), body))
}
