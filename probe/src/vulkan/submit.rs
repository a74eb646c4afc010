//! Puts a time stamp before and after each batch that the game submits. Nothing goes inside a batch, where a render
//! pass may be suspended, and no semaphore or fence is added.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use ash::vk;

use super::device::{DEVICES, Device};
use super::ledger::Ledger;
use super::loader::{self, array, dispatch_key};
use super::stamps::Stamps;
use crate::gpu_clock::Calibration;
use crate::{activity, contained, if_free, monitors};

pub fn hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkGetDeviceQueue" => hook!(get_queue as vk::PFN_vkGetDeviceQueue),
        b"vkGetDeviceQueue2" => hook!(get_queue2 as vk::PFN_vkGetDeviceQueue2),
        b"vkQueueSubmit" => hook!(submit as vk::PFN_vkQueueSubmit),
        b"vkQueueSubmit2" | b"vkQueueSubmit2KHR" => hook!(submit2 as vk::PFN_vkQueueSubmit2),
        _ => None,
    }
}

#[derive(Default)]
pub struct Queue {
    /// Its handle and family, once the game has asked for it.
    identity: OnceLock<(vk::Queue, u32)>,
    state: Mutex<State>,
    /// The first frame that it may still have work of. This is what is known while `state` is in use.
    unfinished: AtomicU64,
}

#[derive(Default)]
struct State {
    /// Made on first use, and not tried again if that fails.
    stamps: Option<Option<Stamps>>,
    copies: Copies<vk::SubmitInfo<'static>>,
    copies2: Copies<vk::SubmitInfo2<'static>>,
}

/// The game's batches with our buffers in them. They are kept so that a submit allocates nothing.
#[derive(Default)]
struct Copies<B: Batch> {
    batches: Vec<B>,
    buffers: Vec<B::Buffer>,
}

// SAFETY: the pointers in the copies are followed only during the submit that made them.
unsafe impl<B: Batch> Send for Copies<B> {}

trait Batch: Copy + Default {
    type Buffer: Copy + Default;

    fn parts(state: &mut State) -> (&mut Option<Option<Stamps>>, &mut Copies<Self>);
    fn buffers(&mut self) -> (&mut *const Self::Buffer, &mut u32);
    fn wrap(buffer: vk::CommandBuffer) -> Self::Buffer;
    fn handle(buffer: &Self::Buffer) -> vk::CommandBuffer;

    /// Protected batches take no ordinary buffers, and those for a device group have a mask for each buffer.
    unsafe fn has_room(&self) -> bool;
}

impl Batch for vk::SubmitInfo<'static> {
    type Buffer = vk::CommandBuffer;

    fn parts(state: &mut State) -> (&mut Option<Option<Stamps>>, &mut Copies<Self>) {
        (&mut state.stamps, &mut state.copies)
    }

    fn buffers(&mut self) -> (&mut *const Self::Buffer, &mut u32) {
        (&mut self.p_command_buffers, &mut self.command_buffer_count)
    }

    fn wrap(buffer: vk::CommandBuffer) -> Self::Buffer {
        buffer
    }

    fn handle(buffer: &Self::Buffer) -> vk::CommandBuffer {
        *buffer
    }

    unsafe fn has_room(&self) -> bool {
        // SAFETY: see `vulkan`.
        unsafe {
            loader::find::<vk::DeviceGroupSubmitInfo>(self.p_next).is_none()
                && loader::find::<vk::ProtectedSubmitInfo>(self.p_next).is_none_or(|it| it.protected_submit == 0)
        }
    }
}

impl Batch for vk::SubmitInfo2<'static> {
    type Buffer = vk::CommandBufferSubmitInfo<'static>;

    fn parts(state: &mut State) -> (&mut Option<Option<Stamps>>, &mut Copies<Self>) {
        (&mut state.stamps, &mut state.copies2)
    }

    fn buffers(&mut self) -> (&mut *const Self::Buffer, &mut u32) {
        (&mut self.p_command_buffer_infos, &mut self.command_buffer_info_count)
    }

    fn wrap(buffer: vk::CommandBuffer) -> Self::Buffer {
        vk::CommandBufferSubmitInfo::default().command_buffer(buffer)
    }

    fn handle(buffer: &Self::Buffer) -> vk::CommandBuffer {
        buffer.command_buffer
    }

    unsafe fn has_room(&self) -> bool {
        !self.flags.contains(vk::SubmitFlags::PROTECTED)
    }
}

unsafe fn buffers_of<'a, B: Batch>(mut batch: B) -> &'a [B::Buffer] {
    let (first, count) = batch.buffers();
    // SAFETY: see `vulkan`.
    unsafe { array(*first, *count) }
}

impl<B: Batch> Copies<B> {
    /// Returns how many pairs of stamps were used, and whether they were enough.
    unsafe fn fill(&mut self, batches: &[B], mut take: impl FnMut() -> Option<[vk::CommandBuffer; 2]>) -> (u32, bool) {
        // SAFETY: see `vulkan`.
        let buffers_of = |batch: &B| unsafe { buffers_of(*batch) };
        self.batches.clear();
        self.buffers.clear();
        // The batches point into this list, so it must not move while it is filled.
        self.buffers.reserve(batches.iter().map(|batch| buffers_of(batch).len() + 2).sum());
        let (mut used, mut is_whole) = (0, true);
        for batch in batches {
            let (mut copy, buffers) = (*batch, buffers_of(batch));
            // SAFETY: see `vulkan`.
            match (!buffers.is_empty() && unsafe { batch.has_room() }).then(&mut take).flatten() {
                Some([start, end]) => {
                    let (first, count) = copy.buffers();
                    (*first, *count) = (self.buffers.as_ptr().wrapping_add(self.buffers.len()), *count + 2);
                    self.buffers.push(B::wrap(start));
                    self.buffers.extend_from_slice(buffers);
                    self.buffers.push(B::wrap(end));
                    used += 1;
                }
                None => is_whole &= buffers.is_empty(),
            }
            self.batches.push(copy);
        }
        (used, is_whole)
    }
}

impl Queue {
    /// Adds the finished batches to the ledger, and returns the first frame that may have others.
    pub fn collect(&self, device: &Device, calibration: Calibration, ledger: &mut Ledger) -> u64 {
        let frame = device.frame.load(Relaxed);
        if let Some(mut state) = if_free(&self.state) {
            let stamps = state.stamps.as_mut().and_then(Option::as_mut);
            let waiting = stamps.and_then(|stamps| stamps.collect(device, calibration, ledger));
            self.unfinished.store(waiting.unwrap_or(frame), Relaxed);
        }
        self.unfinished.load(Relaxed)
    }

    /// # Safety
    /// The device is idle.
    pub unsafe fn destroy(&self, device: &Device) {
        if let Some(stamps) = if_free(&self.state).and_then(|mut state| state.stamps.take()?) {
            // SAFETY: the caller's promise.
            unsafe { stamps.destroy(device) };
        }
    }
}

impl Device {
    fn remember(&self, handle: vk::Queue, family: u32) {
        if handle != vk::Queue::null() {
            // Stops at the queue's own place, or takes the first free one.
            self.queues.iter().any(|queue| queue.identity.get_or_init(|| (handle, family)).0 == handle);
        }
    }

    #[inline(never)]
    unsafe fn submit_watched<B: Batch>(
        &self,
        handle: vk::Queue,
        batches: &[B],
        forward: impl Fn(*const B) -> vk::Result,
    ) -> vk::Result {
        if self.is_left_to_gl() {
            return forward(batches.as_ptr());
        }
        activity::SUBMITS.add(1);
        let known =
            self.queues.iter().find_map(|queue| Some((queue, queue.identity.get().filter(|it| it.0 == handle)?.1)));
        // Copy and video engines cannot reset queries, and their work does not keep the shader cores busy.
        let runs_shaders = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
        };
        let is_left_out =
            known.is_some_and(|(_, family)| !self.families.get(family as usize).is_some_and(runs_shaders));
        if is_left_out || !self.is_timing.load(Relaxed) {
            return forward(batches.as_ptr());
        }
        let timed = contained(|| {
            let (queue, family) = known?;
            let mut state = if_free(&queue.state)?;
            let frame = self.frame.load(Relaxed);
            let (stamps, copies) = B::parts(&mut state);
            let stamps = stamps.get_or_insert_with(|| Stamps::new(self, family)).as_mut()?;
            if let Some(statistics) = &self.statistics {
                // SAFETY: see `vulkan`.
                let buffers = batches.iter().flat_map(|batch| unsafe { buffers_of(*batch) });
                statistics.submitted(&self.next, frame, buffers.map(B::handle));
            }
            // SAFETY: see `vulkan`.
            Some((unsafe { copies.fill(batches, || stamps.take(self, frame)) }, state))
        });
        let Some(((used, is_whole), mut state)) = timed else {
            self.is_spoiled.store(true, Relaxed);
            return forward(batches.as_ptr());
        };
        let (stamps, copies) = B::parts(&mut state);
        let result = forward(copies.batches.as_ptr());
        self.timed_batches.fetch_add(used, Relaxed);
        if result != vk::Result::SUCCESS {
            stamps.iter_mut().flatten().for_each(|stamps| stamps.put_back(used as usize));
        }
        if result != vk::Result::SUCCESS || !is_whole {
            self.is_spoiled.store(true, Relaxed);
        }
        result
    }
}

unsafe extern "system" fn get_queue(handle: vk::Device, family: u32, index: u32, queue: *mut vk::Queue) {
    // SAFETY: see `vulkan`.
    unsafe {
        if let Some(device) = DEVICES.get(dispatch_key(handle)) {
            (device.next.fp_v1_0().get_device_queue)(handle, family, index, queue);
            device.remember(*queue, family);
        }
    }
}

unsafe extern "system" fn get_queue2(handle: vk::Device, info: *const vk::DeviceQueueInfo2<'_>, queue: *mut vk::Queue) {
    // SAFETY: see `vulkan`.
    unsafe {
        if let Some(device) = DEVICES.get(dispatch_key(handle)) {
            (device.next.fp_v1_1().get_device_queue2)(handle, info, queue);
            device.remember(*queue, (*info).queue_family_index);
        }
    }
}

macro_rules! submit_hook {
    ($name:ident($batch:ident), |$device:ident| $next:expr) => {
        unsafe extern "system" fn $name(
            queue: vk::Queue,
            count: u32,
            batches: *const vk::$batch<'_>,
            fence: vk::Fence,
        ) -> vk::Result {
            // SAFETY: see `vulkan`; the batches are used only during this call, whatever their lifetime is called.
            unsafe {
                let Some($device) = DEVICES.get(dispatch_key(queue)) else { return vk::Result::ERROR_DEVICE_LOST };
                let Some(next) = $next else { return vk::Result::ERROR_DEVICE_LOST };
                if !monitors::is_watched() {
                    return next(queue, count, batches, fence);
                }
                let batches = array(batches.cast::<vk::$batch<'static>>(), count);
                $device.submit_watched(queue, batches, move |batches| next(queue, count, batches, fence))
            }
        }
    };
}

submit_hook!(submit(SubmitInfo), |device| Some(device.next.fp_v1_0().queue_submit));
submit_hook!(submit2(SubmitInfo2), |device| device.extensions.submit2);
