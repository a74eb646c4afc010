//! The calls of `GL_AMD_performance_monitor`.
//!
//! Every `unsafe` block here calls OpenGL on a thread to which a context of this driver is current, with ids that the
//! driver listed, monitors of that context, and buffers as large as the call is told.

use std::ffi::c_char;
use std::ptr::null_mut;

use frameglass_wire::counters::{Entry, Group, Pass, Report};
use frameglass_wire::nouveau::{self, Generation};

use crate::gl::Handle;
use crate::gl::functions::{Identity, functions};
use crate::gl::platform::Platform;

const COUNTER_TYPE: u32 = 0x8BC0;
const RESULT_AVAILABLE: u32 = 0x8BC4;
const RESULT_SIZE: u32 = 0x8BC5;
const RESULT: u32 = 0x8BC6;
const INVALID_ENUM: u32 = 0x500;
const INVALID_VALUE: u32 = 0x501;
const GPU_COMMANDS_COMPLETE: u32 = 0x9117;
const TIMEOUT_EXPIRED: u32 = 0x911B;

functions! {
    Functions:
    get_groups = "glGetPerfMonitorGroupsAMD"(*mut u32, u32, *mut u32);
    get_group_name = "glGetPerfMonitorGroupStringAMD"(u32, u32, *mut u32, *mut c_char);
    get_counters = "glGetPerfMonitorCountersAMD"(u32, *mut u32, *mut u32, u32, *mut u32);
    get_counter_name = "glGetPerfMonitorCounterStringAMD"(u32, u32, u32, *mut u32, *mut c_char);
    get_counter_info = "glGetPerfMonitorCounterInfoAMD"(u32, u32, u32, *mut u32);
    make = "glGenPerfMonitorsAMD"(i32, *mut u32);
    delete = "glDeletePerfMonitorsAMD"(i32, *const u32);
    select = "glSelectPerfMonitorCountersAMD"(u32, u8, u32, u32, *const u32);
    begin = "glBeginPerfMonitorAMD"(u32);
    end = "glEndPerfMonitorAMD"(u32);
    get_data = "glGetPerfMonitorCounterDataAMD"(u32, u32, u32, *mut u32, *mut u32);
    get_error = "glGetError"() -> u32;
    flush = "glFlush"();
    make_fence = "glFenceSync"(u32, u32) -> Handle;
    wait_for_fence = "glClientWaitSync"(Handle, u32, u64) -> u32;
    delete_fence = "glDeleteSync"(Handle);
}

pub struct Driver {
    pub renderer: String,
    generation: Option<Generation>,
    /// `None` if it has no monitors.
    pub monitors: Option<Monitors>,
}

pub struct Monitors(Functions);

/// Asks once for the length of a list, and once for the list.
fn list(mut ask: impl FnMut(*mut u32, u32, *mut u32)) -> Vec<u32> {
    let mut count = 0;
    ask(&mut count, 0, null_mut());
    let mut ids = vec![0; count as usize];
    ask(&mut count, ids.len() as u32, ids.as_mut_ptr());
    ids
}

fn name(ask: impl FnOnce(u32, *mut u32, *mut c_char)) -> String {
    let (mut bytes, mut length) = ([0u8; 200], 0);
    ask(bytes.len() as u32, &mut length, bytes.as_mut_ptr().cast());
    String::from_utf8_lossy(&bytes[..bytes.len().min(length as usize)]).into_owned()
}

impl Driver {
    pub fn of_current_context(platform: Platform) -> Option<Self> {
        // SAFETY: see the module comment.
        let Identity { renderer, extensions, .. } = unsafe { Identity::of_current_context(platform) }?;
        let chipset = nouveau::chipset_named(renderer);
        let generation = chipset.and_then(Generation::of);
        // Mesa 25.0 forgets to list the extension for nouveau, where it works.
        let has_monitors = chipset.map_or(extensions.contains(&"GL_AMD_performance_monitor"), |_| generation.is_some());
        let monitors = has_monitors.then(|| Functions::load(platform, false).map(Monitors)).flatten();
        Some(Self { renderer: renderer.to_owned(), generation, monitors })
    }

    pub fn is_nouveau(&self) -> bool {
        self.generation.is_some()
    }

    pub fn report(&self) -> Report<'_> {
        Report::Driver { renderer: &self.renderer, has_monitors: self.monitors.is_some() }
    }

    pub fn group_ids(&self) -> Vec<u32> {
        // SAFETY: see the module comment.
        let ids = |Monitors(gl): &Monitors| list(|count, room, ids| unsafe { (gl.get_groups)(count, room, ids) });
        self.monitors.as_ref().map_or(Vec::new(), ids)
    }

    /// `id` is one of `group_ids`.
    pub fn group(&self, id: u32) -> Group {
        let mut group = Group { id, most_active: 0, name: String::new(), entries: Vec::new() };
        let Some(Monitors(gl)) = &self.monitors else { return group };
        // SAFETY: see the module comment.
        unsafe {
            group.name = name(|room, length, text| (gl.get_group_name)(id, room, length, text));
            for counter in list(|count, room, ids| (gl.get_counters)(id, count, &mut group.most_active, room, ids)) {
                let mut value_type = 0;
                (gl.get_counter_info)(id, counter, COUNTER_TYPE, &mut value_type);
                let name = name(|room, length, text| (gl.get_counter_name)(id, counter, room, length, text));
                group.entries.push(Entry { id: counter, value_type, name });
            }
        }
        group
    }

    pub fn admits(&self, pass: &Pass) -> bool {
        self.group_ids().contains(&pass.group) && self.group(pass.group).admits(&pass.counters, self.generation)
    }

    /// Mesa's own overlay takes counters without a call that we could see.
    pub fn is_counting_for_hud(&self) -> bool {
        std::env::var_os("GALLIUM_HUD").is_some_and(|hud| {
            let (hud, ids) = (hud.to_string_lossy(), self.group_ids());
            ids.into_iter().flat_map(|id| self.group(id).entries).any(|entry| hud.contains(&entry.name))
        })
    }
}

/// A `GLsync`.
pub struct Fence(usize);

impl Monitors {
    /// Makes a monitor of a pass that the driver admits, and begins it. That can still be refused, as when Intel's
    /// counter unit is taken. Only `glGetError` tells, so an error that the game had pending is raised again.
    pub fn begin_new(&self, pass: &Pass) -> Option<u32> {
        let (gl, mut monitor) = (&self.0, 0);
        // SAFETY: see the module comment. The calls with wrong arguments do nothing but raise their error.
        unsafe {
            let games_error = (gl.get_error)();
            (gl.make)(1, &mut monitor);
            (gl.select)(monitor, 1, pass.group, pass.counters.len() as u32, pass.counters.as_ptr());
            (gl.begin)(monitor);
            let is_refused = (gl.get_error)() != 0;
            match games_error {
                0 => {}
                INVALID_ENUM => (gl.get_counter_info)(pass.group, pass.counters[0], 0, &mut 0),
                INVALID_VALUE => (gl.delete)(-1, &0),
                _ => (gl.get_data)(monitor, RESULT, 0, null_mut(), null_mut()),
            }
            is_refused.then(|| self.delete(monitor)).map_or(Some(monitor), |()| None)
        }
    }

    pub fn begin(&self, monitor: u32) {
        // SAFETY: see the module comment.
        unsafe { (self.0.begin)(monitor) }
    }

    pub fn end(&self, monitor: u32, wants_fence: bool) -> Option<Fence> {
        // SAFETY: see the module comment.
        unsafe {
            (self.0.end)(monitor);
            let fence = wants_fence.then(|| Fence((self.0.make_fence)(GPU_COMMANDS_COMPLETE, 0).expose_provenance()));
            // The swap of a headless surface submits nothing.
            (self.0.flush)();
            fence
        }
    }

    /// It must have ended.
    pub fn delete(&self, monitor: u32) {
        // SAFETY: see the module comment.
        unsafe { (self.0.delete)(1, &monitor) }
    }

    /// Deletes a fence that has been passed.
    pub fn has_passed(&self, fence: &Fence) -> bool {
        let fence = std::ptr::with_exposed_provenance_mut(fence.0);
        // SAFETY: see the module comment. With no time to wait, the call only asks.
        unsafe { ((self.0.wait_for_fence)(fence, 0, 0) != TIMEOUT_EXPIRED).then(|| (self.0.delete_fence)(fence)) }
            .is_some()
    }

    fn ask(&self, monitor: u32, what: u32) -> u32 {
        let mut answer = 0;
        // SAFETY: see the module comment.
        unsafe { (self.0.get_data)(monitor, what, 4, &mut answer, null_mut()) };
        answer
    }

    pub fn is_available(&self, monitor: u32) -> bool {
        self.ask(monitor, RESULT_AVAILABLE) != 0
    }

    /// Until it is available, this would wait for the GPU.
    pub fn result<'a>(&self, monitor: u32, room: &'a mut Vec<u32>) -> &'a [u8] {
        let (size, mut written) = (self.ask(monitor, RESULT_SIZE), 0);
        room.resize(size.div_ceil(4) as usize, 0);
        // SAFETY: see the module comment. Mesa writes the whole result whatever room it is told of, so there is room
        // for all that it announces. Any words are valid bytes.
        unsafe {
            (self.0.get_data)(monitor, RESULT, size, room.as_mut_ptr(), &mut written);
            std::slice::from_raw_parts(room.as_ptr().cast(), written.min(size) as usize)
        }
    }
}
