//! A device: what is added when it is created, and what the layer keeps of it.

use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use ash::vk;
use frameglass_wire::record::Counting;

use super::ledger::Ledger;
use super::loader::{self, DeviceLink, Registry, SetLoaderData, array, dispatch_key, take_link};
use super::statistics::{self, Statistics};
use super::submit::Queue;
use super::{Engine, INSTANCES, Instance, with_extension};
use crate::gpu_clock::Calibration;
use crate::streams::with_streams;
use crate::{contained, gl, if_free, monitors, program};

pub static DEVICES: Registry<Device> = Registry::new();

/// The next layer's functions that ash's core tables lack. One that the chain lacks is never hooked, so never called.
macro_rules! extensions {
    ($($field:ident: $($name:literal)or+ as $type:ty,)*) => {
        pub struct Extensions { $(pub $field: Option<$type>,)* }

        impl Extensions {
            fn load(get_proc_addr: vk::PFN_vkGetDeviceProcAddr, device: vk::Device) -> Self {
                Self { $($field: None$(.or_else(|| next!(get_proc_addr, device, $name as $type)))+,)* }
            }
        }
    };
}

extensions! {
    create_swapchain: c"vkCreateSwapchainKHR" as vk::PFN_vkCreateSwapchainKHR,
    destroy_swapchain: c"vkDestroySwapchainKHR" as vk::PFN_vkDestroySwapchainKHR,
    acquire: c"vkAcquireNextImageKHR" as vk::PFN_vkAcquireNextImageKHR,
    acquire2: c"vkAcquireNextImage2KHR" as vk::PFN_vkAcquireNextImage2KHR,
    present: c"vkQueuePresentKHR" as vk::PFN_vkQueuePresentKHR,
    submit2: c"vkQueueSubmit2KHR" or c"vkQueueSubmit2" as vk::PFN_vkQueueSubmit2,
    begin_rendering: c"vkCmdBeginRenderingKHR" or c"vkCmdBeginRendering" as vk::PFN_vkCmdBeginRendering,
    begin_pass2: c"vkCmdBeginRenderPass2KHR" or c"vkCmdBeginRenderPass2" as vk::PFN_vkCmdBeginRenderPass2,
    create_ray_pipelines: c"vkCreateRayTracingPipelinesKHR" as vk::PFN_vkCreateRayTracingPipelinesKHR,
    create_shaders: c"vkCreateShadersEXT" as vk::PFN_vkCreateShadersEXT,
    calibrate: c"vkGetCalibratedTimestampsEXT" or c"vkGetCalibratedTimestampsKHR" as vk::PFN_vkGetCalibratedTimestampsKHR,
}

pub struct Device {
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub next: ash::Device,
    pub extensions: Extensions,
    pub engine: Engine,
    pub set_loader_data: Option<SetLoaderData>,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub queues: Vec<Queue>,
    /// `None` if the GPU's clock cannot be put on ours.
    pub tick_ns: Option<f64>,
    /// Counts the timed frames. Work belongs to the frame in which it was submitted.
    pub frame: AtomicU64,
    /// Whether the current frame's work is being timed.
    pub is_timing: AtomicBool,
    /// Some of it went untimed.
    pub is_spoiled: AtomicBool,
    pub timed_batches: AtomicU32,
    pub ledger: Mutex<Ledger>,
    pub statistics: Option<Statistics>,
    /// Why there are no `statistics`.
    pub counting: Counting,
}

impl Device {
    /// One that measures nothing.
    ///
    /// # Safety
    /// `get_proc_addr` is the next layer's, for this live device.
    pub unsafe fn new(get_proc_addr: vk::PFN_vkGetDeviceProcAddr, handle: vk::Device) -> Self {
        // SAFETY: the caller's promise.
        let next = unsafe {
            let load = |name: &CStr| get_proc_addr(handle, name.as_ptr()).map_or(std::ptr::null(), |found| found as _);
            ash::Device::load_with(load, handle)
        };
        Self {
            get_proc_addr,
            next,
            extensions: Extensions::load(get_proc_addr, handle),
            engine: Engine::Native,
            set_loader_data: None,
            families: Vec::new(),
            queues: Vec::new(),
            tick_ns: None,
            frame: 0.into(),
            is_timing: false.into(),
            is_spoiled: false.into(),
            timed_batches: 0.into(),
            ledger: Mutex::default(),
            statistics: None,
            counting: Counting::Unsupported,
        }
    }

    /// The frames of OpenGL on Vulkan are counted once, by the hook that is nearer to the game.
    #[inline]
    pub fn is_left_to_gl(&self) -> bool {
        self.engine == Engine::OpenGl && gl::has_swapped()
    }

    pub fn calibrate(&self) -> Option<Calibration> {
        let domains = DOMAINS.map(|domain| vk::CalibratedTimestampInfoKHR::default().time_domain(domain));
        let (mut stamps, mut deviation_ns) = ([0; 2], 0);
        // SAFETY: `tick_ns` says that both domains are supported, and there is room for both stamps.
        let (tick_ns, result) = unsafe {
            let (tick_ns, calibrate) = self.tick_ns.zip(self.extensions.calibrate)?;
            (tick_ns, calibrate(self.next.handle(), 2, domains.as_ptr(), stamps.as_mut_ptr(), &mut deviation_ns))
        };
        (result == vk::Result::SUCCESS).then_some(Calibration { ticks: stamps[0], time_ns: stamps[1] as i64, tick_ns })
    }
}

const DOMAINS: [vk::TimeDomainKHR; 2] = [vk::TimeDomainKHR::DEVICE, vk::TimeDomainKHR::CLOCK_MONOTONIC];

/// The extension that relates this GPU's clock to the monotonic one.
unsafe fn calibration_extension(instance: &Instance, gpu: vk::PhysicalDevice) -> Option<&'static CStr> {
    // SAFETY: the GPU belongs to the instance.
    let offered = unsafe { instance.next.enumerate_device_extension_properties(gpu) }.ok()?;
    let (extension, function) = [
        (ash::ext::calibrated_timestamps::NAME, c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"),
        (ash::khr::calibrated_timestamps::NAME, c"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"),
    ]
    .into_iter()
    .find(|(name, _)| offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name)))?;
    let (mut domains, mut count) = ([vk::TimeDomainKHR::default(); 8], 8);
    // SAFETY: both names have this type, and `domains` has room for `count`.
    unsafe {
        let list: vk::PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR =
            std::mem::transmute((instance.get_proc_addr)(instance.next.handle(), function.as_ptr())?);
        let _ = list(gpu, &mut count, domains.as_mut_ptr());
    }
    let domains = domains.get(..count as usize)?;
    DOMAINS.iter().all(|domain| domains.contains(domain)).then_some(extension)
}

pub unsafe extern "system" fn create(
    gpu: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::Device,
) -> vk::Result {
    // SAFETY: see `vulkan`; the loader puts device links under this structure type.
    let (info, link, instance) = unsafe {
        let link = take_link::<DeviceLink>((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        (*info, link, INSTANCES.get(dispatch_key(gpu)))
    };
    let Some((DeviceLink { get_instance_proc_addr, get_proc_addr }, instance)) = link.zip(instance) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // Some layers find their own state through the instance, so they must be given the real one.
    let Some(create) =
        next!(get_instance_proc_addr, instance.next.handle(), c"vkCreateDevice" as vk::PFN_vkCreateDevice)
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: see `vulkan`; `created` is read only after a successful call wrote it.
    unsafe {
        let asked = array(info.pp_enabled_extension_names, info.enabled_extension_count);
        let is_measured =
            program::is_attached() && asked.iter().any(|name| CStr::from_ptr(*name) == ash::khr::swapchain::NAME);
        if is_measured {
            with_streams(|streams| streams.start());
        }
        // A monitor may come later, when it is too late to enable the extension.
        let calibration = contained(|| is_measured.then(|| calibration_extension(instance, gpu))?);
        let extensions = with_extension(asked, calibration);
        let supported = instance.next.get_physical_device_features(gpu);
        let info = info.enabled_extension_names(&extensions);
        let create = |info: &vk::DeviceCreateInfo<'_>| create(gpu, info, allocator, created);
        let (result, features) = match supported.pipeline_statistics_query {
            vk::FALSE => (create(&info), Err(Counting::Unsupported)),
            _ if is_measured && monitors::want_statistics() => statistics::create_device(&info, &supported, create),
            _ => (create(&info), Err(Counting::NeedsRestart)),
        };
        if result != vk::Result::SUCCESS {
            return result;
        }

        let handle = *created;
        let plain = Device::new(get_proc_addr, handle);
        let families = instance.next.get_physical_device_queue_family_properties(gpu);
        let queues = array(info.p_queue_create_infos, info.queue_create_info_count);
        let tick_ns = instance.next.get_physical_device_properties(gpu).limits.timestamp_period.into();
        let device = Device {
            engine: instance.engine,
            set_loader_data: loader::set_loader_data(info.p_next),
            queues: (0..queues.iter().map(|queues| queues.queue_count).sum()).map(|_: u32| Queue::default()).collect(),
            tick_ns: calibration.map(|_| tick_ns),
            statistics: features.ok().and_then(|features| Statistics::new(&plain.next, &features)),
            counting: features.err().unwrap_or(Counting::Unsupported),
            families,
            ..plain
        };
        DEVICES.insert(dispatch_key(handle), device);
        result
    }
}

pub unsafe extern "system" fn destroy(handle: vk::Device, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: see `vulkan`; a game destroys a device only when its work is done, ours included.
    unsafe {
        let Some(device) = DEVICES.remove(dispatch_key(handle)) else { return };
        contained(|| device.settle(&mut *if_free(&device.ledger)?));
        contained(|| {
            device.queues.iter().for_each(|queue| queue.destroy(device));
            device.statistics.as_ref().map(|statistics| statistics.destroy(&device.next))
        });
        device.next.destroy_device(allocator.as_ref());
    }
}
