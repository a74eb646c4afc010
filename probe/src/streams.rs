//! Turns present calls into frames, one stream for each of the game's windows.

use std::sync::Mutex;

use frameglass_wire::read_clock_ns;
use frameglass_wire::ring::Present;
use rustix::time::ClockId;

use crate::monitors::Monitors;

/// A swapchain: its handle is unique only within its device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Swapchain {
    pub device: usize,
    pub handle: u64,
}

struct Stream {
    surface: u64,
    swapchain: Option<Swapchain>,
    has_presented: bool,
    frame_start_ns: i64,
    /// The thread that last presented, and its CPU clock then.
    cpu_mark: Option<(usize, i64)>,
}

pub struct Streams {
    streams: Vec<Stream>,
    monitors: Option<Monitors>,
}

static STREAMS: Mutex<Streams> = Mutex::new(Streams { streams: Vec::new(), monitors: None });

/// Runs `change`. A panic in it poisons the lock, which switches the probe off and leaves the game running.
pub fn with_streams(change: impl FnOnce(&mut Streams) + std::panic::UnwindSafe) {
    let _ = std::panic::catch_unwind(|| STREAMS.lock().map(|mut streams| change(&mut streams)).is_ok());
}

impl Streams {
    /// A swapchain continues the stream of its surface, or else one whose swapchain is gone: games make a new
    /// swapchain, and some a new surface, at every change of size or mode.
    pub fn created(&mut self, swapchain: Swapchain, surface: u64) {
        if self.monitors.is_none() {
            self.monitors = Monitors::new();
        }
        let same_surface = self.streams.iter().position(|stream| stream.surface == surface);
        match same_surface.or_else(|| self.streams.iter().position(|stream| stream.swapchain.is_none())) {
            Some(index) => {
                self.streams[index].surface = surface;
                self.streams[index].swapchain = Some(swapchain);
            }
            None => self.streams.push(Stream {
                surface,
                swapchain: Some(swapchain),
                has_presented: false,
                frame_start_ns: read_clock_ns(ClockId::Monotonic),
                cpu_mark: None,
            }),
        }
    }

    pub fn destroyed(&mut self, swapchain: Swapchain) {
        for stream in &mut self.streams {
            stream.swapchain.take_if(|current| *current == swapchain);
        }
    }

    pub fn presented(&mut self, swapchains: impl Iterator<Item = Swapchain>) {
        let present_ns = read_clock_ns(ClockId::Monotonic);
        let Some(monitors) = &mut self.monitors else { return };
        // The CPU clock costs a system call, so it is left alone while nobody watches.
        let cpu_mark = monitors.is_watched(present_ns).then(|| (thread_key(), read_clock_ns(ClockId::ThreadCPUTime)));
        for swapchain in swapchains {
            let Some(index) = self.streams.iter().position(|stream| stream.swapchain == Some(swapchain)) else {
                continue;
            };
            let stream = &mut self.streams[index];
            if let Some((thread, cpu_now_ns)) = cpu_mark {
                let same_thread = stream.cpu_mark.filter(|(last_thread, _)| *last_thread == thread);
                monitors.send(Present {
                    stream: index as u32,
                    is_first: !stream.has_presented,
                    start_ns: stream.frame_start_ns,
                    present_ns,
                    cpu_ns: same_thread.and_then(|(_, cpu_then_ns)| (cpu_now_ns - cpu_then_ns).try_into().ok()),
                });
            }
            stream.has_presented = true;
            stream.frame_start_ns = present_ns;
            stream.cpu_mark = cpu_mark;
        }
    }
}

/// Tells running threads apart without a system call.
fn thread_key() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}
