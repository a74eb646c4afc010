//! The swapchain calls. A present ends a frame, and is when the GPU times of earlier frames are collected.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ash::vk::{self, Handle};
use frameglass_wire::record::{Api, PresentMode, Record, Serial, Timing};

use super::Engine;
use super::device::{DEVICES, Device};
use super::ledger::Ledger;
use super::loader::{self, array, dispatch_key};
use crate::streams::{Facts, Target, with_streams};
use crate::{activity, contained, if_free, monitors, now_ns};

static HAS_SWAPCHAIN: AtomicBool = AtomicBool::new(false);

pub fn has_swapchain() -> bool {
    HAS_SWAPCHAIN.load(Relaxed)
}

pub fn hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkCreateSwapchainKHR" => hook!(create_swapchain as vk::PFN_vkCreateSwapchainKHR),
        b"vkDestroySwapchainKHR" => hook!(destroy_swapchain as vk::PFN_vkDestroySwapchainKHR),
        b"vkAcquireNextImageKHR" => hook!(acquire as vk::PFN_vkAcquireNextImageKHR),
        b"vkAcquireNextImage2KHR" => hook!(acquire2 as vk::PFN_vkAcquireNextImage2KHR),
        b"vkQueuePresentKHR" => hook!(present as vk::PFN_vkQueuePresentKHR),
        _ => None,
    }
}

fn mode_of(mode: vk::PresentModeKHR) -> PresentMode {
    u8::try_from(mode.as_raw()).ok().and_then(PresentMode::from_byte).unwrap_or_default()
}

unsafe extern "system" fn create_swapchain(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: see `vulkan`; `created` is read only after a successful call wrote it.
    unsafe {
        let owner = dispatch_key(device);
        let Some(create) = DEVICES.get(owner).and_then(|device| device.extensions.create_swapchain) else {
            return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
        };
        let result = create(device, info, allocator, created);
        if result == vk::Result::SUCCESS {
            HAS_SWAPCHAIN.store(true, Relaxed);
            let target = Target { owner, handle: (*created).as_raw() };
            with_streams(|streams| streams.created(target, (*info).surface.as_raw(), mode_of((*info).present_mode)));
        }
        result
    }
}

unsafe extern "system" fn destroy_swapchain(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: see `vulkan`.
    unsafe {
        let owner = dispatch_key(device);
        with_streams(|streams| streams.destroyed(Target { owner, handle: swapchain.as_raw() }));
        if let Some(destroy) = DEVICES.get(owner).and_then(|device| device.extensions.destroy_swapchain) {
            destroy(device, swapchain, allocator);
        }
    }
}

unsafe extern "system" fn acquire(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout_ns: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    // SAFETY: see `vulkan`.
    unsafe {
        let next = DEVICES.get(dispatch_key(device)).and_then(|device| device.extensions.acquire);
        let Some(next) = next else { return vk::Result::ERROR_DEVICE_LOST };
        activity::ACQUIRE_NS.time(move || next(device, swapchain, timeout_ns, semaphore, fence, index))
    }
}

unsafe extern "system" fn acquire2(
    device: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR<'_>,
    index: *mut u32,
) -> vk::Result {
    // SAFETY: see `vulkan`.
    unsafe {
        let next = DEVICES.get(dispatch_key(device)).and_then(|device| device.extensions.acquire2);
        next.map_or(vk::Result::ERROR_DEVICE_LOST, |next| activity::ACQUIRE_NS.time(|| next(device, info, index)))
    }
}

unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
    // SAFETY: see `vulkan`.
    unsafe {
        let owner = dispatch_key(queue);
        let Some((device, next)) = DEVICES.get(owner).and_then(|device| Some((device, device.extensions.present?)))
        else {
            return vk::Result::ERROR_DEVICE_LOST;
        };
        let present_ns = now_ns();
        if (monitors::is_idle(present_ns) && !device.is_timing.load(Relaxed)) || device.is_left_to_gl() {
            return next(queue, info);
        }
        let serial = device.send_frames(owner, &*info, present_ns);
        contained(|| device.end_frame(serial));
        let result = activity::PRESENT_NS.time(|| next(queue, info));
        // The frame is on its way, so this delays it no further.
        contained(|| {
            serial?;
            let ledger = &mut *if_free(&device.ledger)?;
            let is_due = ledger.clock.is_fetch_due(present_ns, device.timed_batches.swap(0, Relaxed));
            is_due.then(|| device.settle(ledger))?
        });
        result
    }
}

impl Device {
    /// Returns the number of the frame that the GPU's work is credited to, which is that of the first swapchain.
    #[inline]
    unsafe fn send_frames(&self, owner: usize, info: &vk::PresentInfoKHR<'_>, present_ns: i64) -> Option<Serial> {
        let mut facts = Facts {
            api: if self.engine == Engine::Native { Api::Vulkan } else { Api::Translated },
            timing: match self.tick_ns {
                None => Timing::Unsupported,
                Some(_) if self.is_timing.load(Relaxed) => Timing::Follows,
                Some(_) => Timing::Skipped,
            },
            counting: self.statistics.as_ref().map_or(self.counting, |statistics| statistics.counting()),
        };
        // SAFETY: see `vulkan`.
        let (swapchains, modes) = unsafe {
            let modes = monitors::is_watched().then(|| loader::find::<vk::SwapchainPresentModeInfoEXT>(info.p_next));
            let modes = modes.flatten().map_or(&[][..], |modes| array(modes.p_present_modes, modes.swapchain_count));
            (array(info.p_swapchains, info.swapchain_count), modes)
        };
        with_streams(|streams| {
            let mut first = None;
            for (index, swapchain) in swapchains.iter().enumerate() {
                let target = Target { owner, handle: swapchain.as_raw() };
                if let Some(mode) = modes.get(index) {
                    streams.set_mode(target, mode_of(*mode));
                }
                first = first.or(streams.presented(target, present_ns, facts));
                if facts.timing == Timing::Follows {
                    facts.timing = Timing::Skipped;
                }
            }
            first
        })?
    }

    fn end_frame(&self, serial: Option<Serial>) -> Option<()> {
        let was_timing = self.is_timing.swap(serial.is_some() && self.tick_ns.is_some(), Relaxed);
        let (frame, is_spoiled) = (self.frame.fetch_add(1, Relaxed), self.is_spoiled.swap(false, Relaxed));
        if_free(&self.ledger)?.expect(frame, serial.filter(|_| was_timing)?, is_spoiled);
        Some(())
    }

    /// Sends the GPU times of the frames that every queue has finished.
    pub fn settle(&self, ledger: &mut Ledger) -> Option<()> {
        let calibration = ledger.clock.calibration(now_ns(), || self.calibrate())?;
        let mut unfinished = self.frame.load(Relaxed);
        for queue in &self.queues {
            unfinished = unfinished.min(queue.collect(self, calibration, ledger));
        }
        let mut counts = self.statistics.as_ref().and_then(|statistics| statistics.collect(&self.next, unfinished));
        with_streams(|streams| {
            ledger.close_before(unfinished, |frame, serial, time| {
                if let Some(counts) = counts.as_mut().filter(|_| time.is_some()).and_then(|counts| counts.take(frame)) {
                    streams.send(serial, Record::Statistics(counts));
                }
                streams.send(serial, Record::GpuTime(time));
            });
            streams.flush();
        })
    }
}
