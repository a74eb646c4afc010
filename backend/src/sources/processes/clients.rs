//! Use per process from fdinfo, with each DRM client counted once.
//!
//! Duplicated, inherited and passed descriptors all show the same client. It is read through one of them, because a read
//! can hold up the game's submissions.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::fdinfo::Client;
use super::holders::Holders;
use super::{Census, Process, Processes, add_loads};
use crate::gpu::Gpu;
use crate::sources::Problem;

/// Any more are opened for each reading, to stay clear of the usual limit on open files.
const MOST_HELD_FILES: usize = 100;

pub struct Clients {
    address: String,
    pub holders: Holders,
    last: HashMap<u64, Client>,
    last_ns: i64,
}

impl Clients {
    pub fn new(root: &Path, gpu: &Gpu) -> Self {
        Self { address: gpu.address.clone(), holders: Holders::new(root, gpu), last: HashMap::new(), last_ns: 0 }
    }

    /// Reads the holders that are known. A client that several hold goes to a game, or else to the oldest of them.
    pub fn read(&mut self, now_ns: i64, games: &[u32]) -> Vec<Process> {
        let holding = self.holders.processes.iter().filter(|(_, holder)| !holder.descriptors.is_empty());
        // These two keep a copy of the compositor's descriptor.
        let is_keeper = |pid: u32, name: Option<&str>| pid == 1 || name == Some("systemd-logind");
        let mut order: Vec<_> = holding
            .map(|(pid, holder)| (!games.contains(pid), is_keeper(*pid, holder.name.as_deref()), holder.started, *pid))
            .collect();
        order.sort_unstable();

        let elapsed_ns = now_ns - std::mem::replace(&mut self.last_ns, now_ns);
        let before = std::mem::take(&mut self.last);
        let (mut list, mut owners) = (Vec::<Process>::new(), BTreeMap::<u64, usize>::new());
        for (.., pid) in order {
            let Some(mut holder) = self.holders.processes.remove(&pid) else { continue };
            let (mut process, mut is_user) = (Process { pid, name: holder.name.clone(), ..Process::default() }, false);
            holder.descriptors.retain_mut(|descriptor| {
                if descriptor.client.is_none_or(|id| !owners.contains_key(&id)) {
                    let client = self.holders.fdinfo(pid, descriptor).map(|text| Client::parse(&text));
                    let Some(mut client) =
                        client.filter(|client| client.address.as_ref().is_none_or(|at| *at == self.address))
                    else {
                        return false;
                    };
                    descriptor.client = client.id;
                    if owners.len() >= MOST_HELD_FILES || client.id.is_none_or(|id| owners.contains_key(&id)) {
                        descriptor.let_go();
                    }
                    is_user |= client.id.is_none_or(|id| !owners.contains_key(&id));
                    if let Some(id) = client.id.filter(|id| !owners.contains_key(id)) {
                        let loads = before.get(&id).map(|before| client.loads_since(before, elapsed_ns));
                        process.add(id, &client, loads);
                        owners.insert(id, list.len());
                        self.last.insert(id, client);
                    }
                }
                let owner = descriptor.client.and_then(|id| list.get_mut(owners[&id]));
                if let Some(owner) = owner.filter(|owner| !owner.shared_with.contains(&pid)) {
                    owner.shared_with.push(pid);
                }
                true
            });
            self.holders.processes.insert(pid, holder);
            list.extend(is_user.then_some(process));
        }
        list
    }
}

impl Process {
    fn add(&mut self, id: u64, client: &Client, loads: Option<BTreeMap<String, f64>>) {
        self.clients.push(id);
        for (sum, bytes) in [
            (&mut self.vram_bytes, client.vram_bytes),
            (&mut self.gtt_bytes, client.gtt_bytes),
            (&mut self.evicted_bytes, client.evicted_bytes),
        ] {
            *sum = sum.iter().copied().chain(bytes).reduce(u64::saturating_add);
        }
        add_loads(&mut self.engines, loads.iter().flatten());
    }
}

impl Census for Clients {
    fn take(&mut self, now_ns: i64, games: &[u32]) -> Result<Processes, Problem> {
        self.holders.refresh(now_ns, games);
        Ok(Processes { list: self.read(now_ns, games), is_partial: self.holders.is_partial() })
    }
}
