//! The monitors of the one context that counts. Its methods are called while that context is current.

use std::collections::VecDeque;

use frameglass_wire::counters::{Counts, Obstacle, Pass};

use super::clients::Clients;
use super::driver::{Driver, Fence, Monitors};
use crate::gl::imports::is_imported;
use crate::gl::platform::Platform;
use crate::now_ns;
use crate::streams::Target;

/// They are made as they are needed, which is one for each frame that the GPU is behind.
const MOST_MONITORS: usize = 1024;
/// No more frames are counted while a result is this late.
const PATIENCE_NS: i64 = 3_000_000_000;

/// It keeps its pass for life: selecting anew leaves the driver with results of the old one.
struct Monitor {
    name: u32,
    pass: Pass,
    is_new: bool,
}

struct Frame {
    monitor: Monitor,
    /// Its end is 0 if the monitor had to stop before the swap.
    counts: Counts<'static>,
    fence: Option<Fence>,
}

impl Frame {
    fn is_ready(&mut self, gl: &Monitors) -> bool {
        self.fence.take_if(|fence| gl.has_passed(fence));
        self.fence.is_none() && gl.is_available(self.monitor.name)
    }
}

pub struct Session {
    pub platform: Platform,
    pub context: usize,
    pub target: Target,
    pub last_swap_ns: i64,
    /// The driver has refused to begin a monitor.
    pub was_refused: bool,
    passes: Vec<Pass>,
    /// What stands in the way of these passes for good.
    veto: Obstacle,
    round: u32,
    turn: usize,
    lost: u32,
    idle: Vec<Monitor>,
    running: Option<Frame>,
    /// The start of a frame that was cut short, until the swap after it.
    interrupted_ns: Option<i64>,
    in_flight: VecDeque<Frame>,
    /// When a result was last found unfinished, and that time as it was when the last result came.
    unfinished_ns: i64,
    earliest_start_ns: i64,
    room: Vec<u32>,
}

impl Session {
    pub fn new(platform: Platform, context: usize, target: Target) -> Self {
        let (passes, idle, in_flight, room) = Default::default();
        Self {
            platform,
            context,
            target,
            last_swap_ns: 0,
            was_refused: false,
            passes,
            veto: Obstacle::None,
            round: 0,
            turn: 0,
            lost: 0,
            idle,
            running: None,
            interrupted_ns: None,
            in_flight,
            unfinished_ns: 0,
            earliest_start_ns: 0,
            room,
        }
    }

    pub fn is_current(&self) -> bool {
        self.platform.current_context() == Some(self.context)
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn has_work(&self) -> bool {
        self.is_running() || !self.in_flight.is_empty()
    }

    /// Without the time of a swap, the frame is not over, and its counts are dropped.
    pub fn end(&mut self, driver: &Driver, present_ns: Option<i64>) {
        let Some((gl, mut frame)) = driver.monitors.as_ref().zip(self.running.take()) else { return };
        // nouveau marks a result as ready with the number of the monitor's uses, and does not clear a new one's memory.
        frame.fence = gl.end(frame.monitor.name, frame.monitor.is_new && driver.is_nouveau());
        frame.counts.end_ns = present_ns.unwrap_or(0);
        self.interrupted_ns = present_ns.is_none().then_some(frame.counts.start_ns);
        self.in_flight.push_back(frame);
    }

    /// Sends the results that have arrived.
    pub fn fetch(&mut self, driver: &Driver, clients: &mut Clients) {
        let Some(gl) = &driver.monitors else { return };
        while !self.in_flight.is_empty() {
            // Results come in order, so one that a later one has overtaken will never come. That is asked first.
            let (asked_ns, last) = (now_ns(), self.in_flight.len() - 1);
            let is_overtaken = last > 0 && [1, last].into_iter().any(|later| self.in_flight[later].is_ready(gl));
            let is_ready = self.in_flight[0].is_ready(gl);
            let Some(Frame { monitor, counts, .. }) = self.in_flight.pop_front_if(|_| is_ready || is_overtaken) else {
                self.unfinished_ns = asked_ns;
                return;
            };
            // The GPU began this frame after the one before, and so after that was last seen unfinished.
            let longest_ns = now_ns() - counts.start_ns.max(self.earliest_start_ns);
            self.earliest_start_ns = self.unfinished_ns;
            if !is_ready {
                clients.lose(counts.lost.saturating_add(1));
            } else if counts.end_ns != 0 {
                clients.deliver(Counts { longest_ns, result: gl.result(monitor.name, &mut self.room), ..counts });
            }
            self.idle.push(monitor);
        }
    }

    /// Counts no more, and lets go of what it can.
    pub fn stand_back(&mut self, driver: &Driver) -> (Obstacle, i64) {
        self.passes.clear();
        self.tidy(driver);
        (Obstacle::GameCounts, self.interrupted_ns.take().unwrap_or(self.last_swap_ns))
    }

    /// Deletes the monitors of earlier passes: Intel's hold the GPU's one counter unit. One of nouveau's that was used
    /// just once stays while there is room, since its memory would look like the next new monitor's first result.
    fn tidy(&mut self, driver: &Driver) {
        let has_room = self.idle.len() + self.in_flight.len() < MOST_MONITORS;
        let is_kept = |it: &Monitor| (it.is_new && driver.is_nouveau() && has_room) || self.passes.contains(&it.pass);
        for monitor in self.idle.extract_if(.., |monitor| !is_kept(monitor)) {
            driver.monitors.iter().for_each(|gl| gl.delete(monitor.name));
        }
    }

    fn take_order(&mut self, driver: &Driver, passes: &[Pass]) {
        (self.passes, self.turn, self.round) = (passes.to_vec(), 0, self.round.wrapping_add(1));
        self.veto = match passes {
            [] => Obstacle::None,
            _ if [c"glBeginPerfMonitorAMD", c"glBeginPerfQueryINTEL"].into_iter().any(is_imported) => {
                Obstacle::GameCounts
            }
            _ if driver.is_counting_for_hud() => Obstacle::HudCounts,
            _ if !passes.iter().all(|pass| driver.admits(pass)) => Obstacle::Refused,
            _ => Obstacle::None,
        };
    }

    /// Begins the next turn. Returns what keeps the counts from coming, and since when.
    pub fn begin(&mut self, driver: &Driver, clients: &Clients, present_ns: i64) -> (Obstacle, i64) {
        if self.passes != clients.passes() {
            self.take_order(driver, clients.passes());
        }
        self.tidy(driver);
        let oldest_ns = self.in_flight.front().map_or(present_ns, |frame| frame.counts.start_ns);
        if present_ns - oldest_ns > PATIENCE_NS {
            return (Obstacle::NoResults, oldest_ns);
        }
        if self.veto == Obstacle::None {
            self.running = self.begin_turn(driver, present_ns);
        }
        self.interrupted_ns.take().map_or((self.veto, present_ns), |start_ns| (Obstacle::SwitchesContexts, start_ns))
    }

    fn begin_turn(&mut self, driver: &Driver, start_ns: i64) -> Option<Frame> {
        let (gl, pass) = driver.monitors.as_ref().zip(self.passes.get(self.turn))?;
        // Intel's driver cannot change the group while results of another are outstanding.
        if !driver.is_nouveau() && self.in_flight.back().is_some_and(|last| last.monitor.pass.group != pass.group) {
            return None;
        }
        let monitor = match self.idle.iter().rposition(|monitor| monitor.pass == *pass) {
            Some(index) => {
                let monitor = Monitor { is_new: false, ..self.idle.swap_remove(index) };
                gl.begin(monitor.name);
                monitor
            }
            None if self.idle.len() + self.in_flight.len() >= MOST_MONITORS => {
                self.lost = self.lost.saturating_add(1);
                return None;
            }
            None => {
                let Some(name) = gl.begin_new(pass) else {
                    (self.veto, self.was_refused) = (Obstacle::Refused, true);
                    return None;
                };
                Monitor { name, pass: pass.clone(), is_new: true }
            }
        };
        self.turn = (self.turn + 1) % self.passes.len();
        let (round, takes_turns, lost) = (self.round, self.passes.len() > 1, std::mem::take(&mut self.lost));
        Some(Frame { monitor, counts: Counts { round, takes_turns, lost, start_ns, ..Counts::default() }, fence: None })
    }
}
