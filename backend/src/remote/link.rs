//! The near end: starts the other process, matches its replies to the calls of many threads, and starts it again.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::Route;
use super::protocol::{self, Ask, Machine};
use super::source::Remote;
use crate::event::{Reason, Setup, printable};
use crate::sources::{Problem, Source};
use crate::time::now_ns;

/// What a login script may print before the greeting.
const LONGEST_PREAMBLE_BYTES: u64 = 1 << 16;
const CLOCK_ROUNDS: usize = 5;
const HEARTBEAT: Duration = Duration::from_secs(2);
const HEARTBEAT_PATIENCE: Duration = Duration::from_secs(10);
/// Every source tries again by itself, and one attempt serves all that come within this time.
const SHORTEST_RETRY: Duration = Duration::from_millis(900);

pub struct Link {
    pub route: Route,
    gpu: Option<String>,
    machine: Machine,
    state: Mutex<(Result<Arc<Connection>, Problem>, Instant)>,
}

impl Link {
    /// Waits for the user's password, if one is asked for. `gpu` is as `--gpu` takes it.
    pub fn open(route: Route, gpu: Option<String>) -> Result<Arc<Self>, Problem> {
        let (connection, machine) = Connection::open(&route, gpu.clone())?;
        let gpu = machine.gpu.as_ref().map(|gpu| gpu.address.clone()).or(gpu);
        Ok(Arc::new(Self { route, gpu, machine, state: Mutex::new((Ok(connection), Instant::now())) }))
    }

    pub fn setup(&self) -> Setup {
        Setup { gpu: self.machine.gpu.clone(), details: self.machine.details.clone(), ..Setup::default() }
            .made_printable()
    }

    pub fn sources(self: &Arc<Self>) -> Vec<Box<dyn Source>> {
        self.machine
            .sources
            .iter()
            .map(|described| Box::new(Remote::new(self.clone(), described.clone())) as _)
            .collect()
    }

    /// The connection, unless it is down or being made.
    pub(super) fn current(&self) -> Option<Arc<Connection>> {
        self.state.try_lock()?.0.clone().ok()
    }

    pub(super) fn connect(&self) -> Result<Arc<Connection>, Problem> {
        let mut state = self.state.lock();
        let is_up = state.0.as_ref().is_ok_and(|connection| connection.waiting.lock().is_some());
        if !is_up && !self.route.is_root && state.1.elapsed() >= SHORTEST_RETRY {
            *state =
                (Connection::open(&self.route, self.gpu.clone()).map(|(connection, _)| connection), Instant::now());
        }
        state.0.clone()
    }
}

pub(super) struct Connection {
    name: String,
    child: Mutex<Child>,
    input: Mutex<Option<ChildStdin>>,
    /// `None` once the link is down.
    waiting: Mutex<Option<HashMap<u64, Sender<Vec<u8>>>>>,
    next_call: AtomicU64,
    /// What to add to the other end's times to get ours.
    pub clock_lead_ns: Mutex<i64>,
}

impl Connection {
    fn open(route: &Route, gpu: Option<String>) -> Result<(Arc<Self>, Machine), Problem> {
        let failed =
            |why: String| Problem::new(Reason::Lost, format!("Cannot reach {}: {}", route.name, printable(&why)));
        let mut command = Command::new(&route.words[0]);
        command.args(&route.words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| failed(format!("{}: {error}", route.words[0].display())))?;
        let (mut output, messages) =
            child.stdout.take().map(BufReader::new).zip(child.stderr.take()).expect("both are pipes");
        let (last_words_sender, last_words) = bounded(1);
        std::thread::spawn(move || {
            last_words_sender.send(BufReader::new(messages).lines().map_while(Result::ok).last())
        });
        let connection = Arc::new(Self {
            name: route.name.clone(),
            input: Mutex::new(child.stdin.take()),
            child: Mutex::new(child),
            waiting: Mutex::new(Some(HashMap::new())),
            next_call: AtomicU64::new(0),
            clock_lead_ns: Mutex::new(0),
        });
        match version_in(&mut output) {
            Some(version) if version == protocol::VERSION => {}
            Some(version) => {
                return Err(failed(format!("it has Frameglass {version}, and this is {}", protocol::VERSION)));
            }
            None => {
                let said = last_words.recv_timeout(HEARTBEAT).ok().flatten();
                return Err(failed(said.unwrap_or_else(|| "Frameglass did not start there".to_owned())));
            }
        }
        let weak = Arc::downgrade(&connection);
        std::thread::spawn(move || hand_out_replies(&weak, output));
        let weak = Arc::downgrade(&connection);
        std::thread::spawn(move || watch_heartbeat(&weak));
        let machine = connection.call(&Ask::Start(gpu))?;
        connection.set_clock()?;
        Ok((connection, machine))
    }

    /// The quickest round trip gives the best estimate. Clocks that agree within it are the same clock.
    fn set_clock(&self) -> Result<(), Problem> {
        let round = |_| {
            let (sent_ns, theirs_ns, back_ns) = (now_ns(), self.call::<i64>(&Ask::Clock)?, now_ns());
            let lead_ns = sent_ns.midpoint(back_ns).saturating_sub(theirs_ns);
            Ok((back_ns - sent_ns, if (sent_ns..=back_ns).contains(&theirs_ns) { 0 } else { lead_ns }))
        };
        let rounds = (0..CLOCK_ROUNDS).map(round).collect::<Result<Vec<_>, Problem>>()?;
        *self.clock_lead_ns.lock() = rounds.into_iter().min().unwrap_or_default().1;
        Ok(())
    }

    pub fn ask(&self, ask: &Ask) -> Receiver<Vec<u8>> {
        let (call, (sender, reply)) = (self.next_call.fetch_add(1, Relaxed), bounded(1));
        self.waiting.lock().as_mut().map(|waiting| waiting.insert(call, sender));
        let written = self.input.lock().as_mut().map(|input| protocol::write(input, call, &protocol::encode(ask)));
        if !matches!(written, Some(Ok(()))) {
            self.hang_up();
        }
        reply
    }

    pub fn call<T: DeserializeOwned>(&self, ask: &Ask) -> Result<T, Problem> {
        let is_down = |_| Problem::new(Reason::Lost, format!("The link to {} is down", self.name));
        let reply = protocol::decode::<Result<T, Problem>>(&self.ask(ask).recv().map_err(is_down)?);
        let garbled = |error: io::Error| Problem::failed(format!("{} sent something unreadable: {error}", self.name));
        reply.map_err(garbled).flatten().map_err(Problem::made_printable)
    }

    /// A root process cannot be killed from here, but it ends when its input does.
    fn hang_up(&self) {
        *self.waiting.lock() = None;
        let _ = self.child.lock().kill();
        *self.input.lock() = None;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        *self.input.get_mut() = None;
        // Given a moment, the other end lets go of the GPU's counters in good order.
        let (child, deadline) = (self.child.get_mut(), Instant::now() + Duration::from_secs(1));
        while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = child.kill().and_then(|()| child.wait());
    }
}

fn version_in(output: &mut BufReader<ChildStdout>) -> Option<String> {
    let mut lines = output.take(LONGEST_PREAMBLE_BYTES).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| String::from_utf8(line.strip_prefix(protocol::GREETING_START.as_bytes())?.to_vec()).ok())
}

fn hand_out_replies(connection: &Weak<Connection>, mut output: impl Read) {
    while let (Ok((call, body)), Some(connection)) = (protocol::read(&mut output), connection.upgrade()) {
        let caller = connection.waiting.lock().as_mut().and_then(|waiting| waiting.remove(&call));
        caller.into_iter().for_each(|caller| drop(caller.send(body.clone())));
    }
    connection.upgrade().inspect(|connection| connection.hang_up());
}

/// A cable that is pulled closes nothing.
fn watch_heartbeat(connection: &Weak<Connection>) {
    while connection
        .upgrade()
        .map(|it| it.ask(&Ask::Clock))
        .is_some_and(|reply| reply.recv_timeout(HEARTBEAT_PATIENCE).is_ok())
    {
        std::thread::sleep(HEARTBEAT);
    }
    connection.upgrade().inspect(|connection| connection.hang_up());
}
