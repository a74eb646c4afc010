//! Finds the processes that have a GPU's nodes open, at a small cost however many processes there are.
//!
//! A process's descriptors are listed when it is new, when their number is seen to have changed, and otherwise once in a
//! long while. Programs open a GPU as they start, so that number is watched more closely while they are young.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::event::printable;
use crate::gpu::Gpu;
use crate::sources::gauge::SysFile;
use crate::time::{MILLISECOND, SECOND};

const SCAN_PERIOD_NS: i64 = 3 * SECOND;
const YOUNG_SCANS: u32 = 10;
/// An older process has its stamp looked at in one scan of this many.
const SCANS_PER_LOOK: u32 = 5;
/// And is listed whatever that says in one of this many, since a descriptor may have replaced another.
const SCANS_PER_LISTING: u32 = 20 * SCANS_PER_LOOK;
/// A game under Wine can have ten thousand descriptors, whose number changes all the time.
const REST_NS_PER_DESCRIPTOR: i64 = 5 * MILLISECOND;

pub struct Descriptor {
    pub number: String,
    /// The client that it was when it was last read.
    pub client: Option<u64>,
    info: SysFile,
}

#[derive(Default)]
pub struct Holder {
    pub descriptors: Vec<Descriptor>,
    pub name: Option<String>,
    /// In ticks since boot.
    pub started: u64,
    /// The size of its `fd` folder, which is the number of descriptors, and when that folder was made.
    stamp: (u64, i64),
    is_hidden: bool,
    /// It is not listed again before this.
    rests_until_ns: i64,
    /// The last scan in which it is young.
    young_until: u32,
}

pub struct Holders {
    proc: PathBuf,
    nodes: Vec<PathBuf>,
    /// Every process, with or without descriptors on the GPU.
    pub processes: BTreeMap<u32, Holder>,
    scanned_ns: Option<i64>,
    scans: u32,
}

impl Holders {
    pub fn new(root: &Path, gpu: &Gpu) -> Self {
        // A compositor may have only the card's node open.
        let nodes =
            ["card", "renderD"].into_iter().filter_map(|kind| Some(Path::new("dev/dri").join(gpu.node_name(kind)?)));
        Self { proc: root.join("proc"), nodes: nodes.collect(), processes: BTreeMap::new(), scanned_ns: None, scans: 0 }
    }

    /// Whether there are processes that this user may not look into.
    pub fn is_partial(&self) -> bool {
        self.processes.values().any(|holder| holder.is_hidden)
    }

    /// Games are looked at each time, and the others when a scan is due.
    pub fn refresh(&mut self, now_ns: i64, games: &[u32]) {
        if self.scanned_ns.is_some_and(|scanned_ns| now_ns - scanned_ns < SCAN_PERIOD_NS) {
            return games.iter().for_each(|pid| self.look_at(*pid, now_ns, false));
        }
        (self.scanned_ns, self.scans) = (Some(now_ns), self.scans + 1);
        let names = fs::read_dir(&self.proc).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut pids: Vec<u32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        pids.sort_unstable();
        self.processes.retain(|pid, _| pids.binary_search(pid).is_ok());
        for pid in pids {
            let has_turn = |round| pid % round == self.scans % round;
            let is_young = self.processes.get(&pid).is_none_or(|known| self.scans <= known.young_until);
            if is_young || has_turn(SCANS_PER_LOOK) || games.contains(&pid) {
                self.look_at(pid, now_ns, has_turn(SCANS_PER_LISTING));
            }
        }
    }

    pub fn look_at(&mut self, pid: u32, now_ns: i64, is_listed_anyway: bool) {
        let folder = self.proc.join(format!("{pid}/fd"));
        let Ok(stamp) = folder.metadata().map(|folder| (folder.size(), folder.mtime_nsec())) else {
            return drop(self.processes.remove(&pid));
        };
        // Before Linux 6.2 the size is always 0.
        let is_unchanged = |known: &Holder| known.stamp == stamp && stamp.0 > 0 && !is_listed_anyway;
        let known = self.processes.get(&pid);
        if known.is_some_and(|known| now_ns < known.rests_until_ns || is_unchanged(known)) {
            return;
        }
        let young_until = known.map_or(if self.scans > 1 { self.scans + YOUNG_SCANS } else { 0 }, |it| it.young_until);
        let listing = fs::read_dir(&folder);
        let is_hidden = listing.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        let numbers = listing.into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut rests_until_ns = now_ns;
        let on_gpu = numbers
            .inspect(|_| rests_until_ns += REST_NS_PER_DESCRIPTOR)
            .filter(|number| self.node_of(pid, number).is_some());
        let info = |number: &str| SysFile::new(folder.with_file_name("fdinfo").join(number));
        let descriptors = on_gpu.map(|number| Descriptor { info: info(&number), number, client: None }).collect();
        let mut holder = Holder { descriptors, stamp, is_hidden, rests_until_ns, young_until, ..Holder::default() };
        if !holder.descriptors.is_empty() {
            let stat = fs::read_to_string(folder.with_file_name("stat")).unwrap_or_default();
            let started =
                stat.rsplit_once(')').and_then(|(_, fields)| fields.split_ascii_whitespace().nth(19)?.parse().ok());
            (holder.name, holder.started) = (name_of(&self.proc, pid), started.unwrap_or(u64::MAX));
        }
        self.processes.insert(pid, holder);
    }

    /// The node, as a path under the root, that a descriptor is open on. `None` if it is not one of this GPU's.
    pub fn node_of(&self, pid: u32, number: &str) -> Option<&Path> {
        let target = fs::read_link(self.proc.join(format!("{pid}/fd/{number}"))).ok()?;
        self.nodes.iter().map(PathBuf::as_path).find(|node| target.ends_with(node))
    }

    /// `None` if the process or the descriptor has gone. The link is checked first, because the number may now stand for
    /// another GPU, which reading might wake.
    pub fn fdinfo<'a>(&self, pid: u32, descriptor: &'a mut Descriptor) -> Option<Cow<'a, str>> {
        self.node_of(pid, &descriptor.number)?;
        descriptor.info.bytes().ok().map(String::from_utf8_lossy)
    }
}

impl Descriptor {
    /// Its fdinfo is held open from one read to the next, unless this is called.
    pub fn let_go(&mut self) {
        self.info.close();
    }
}

/// `comm` is cut to 15 bytes, so under Wine the program's name is taken from its command line.
pub fn name_of(proc: &Path, pid: u32) -> Option<String> {
    let read =
        |file| fs::read(proc.join(format!("{pid}/{file}"))).map(|text| String::from_utf8_lossy(&text).into_owned());
    let line = read("cmdline").unwrap_or_default();
    let program = line.split('\0').next().and_then(|path| path.rsplit(['/', '\\']).next());
    let of_wine = program.filter(|name| name.to_ascii_lowercase().ends_with(".exe")).map(str::to_owned);
    of_wine.or_else(|| read("comm").ok()).map(|name| printable(name.trim_end()))
}
