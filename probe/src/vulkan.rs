//! The Vulkan layer: joins the loader's chain (interface version 2) and hooks the swapchain calls.
//!
//! Every function here is called by the loader or the game with arguments that are valid by the Vulkan specification,
//! and passes them on unchanged. That is the safety argument for each pointer that is read.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::mem::transmute;

use ash::vk::{self, Handle};

use crate::streams::{Swapchain, with_streams};
use loader::{DeviceLink, InstanceLink, Negotiation, Registry, dispatch_key, take_link};

mod loader;

#[derive(Clone, Copy)]
struct Instance {
    handle: vk::Instance,
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    destroy: Option<vk::PFN_vkDestroyInstance>,
}

#[derive(Clone, Copy)]
struct Device {
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    destroy: Option<vk::PFN_vkDestroyDevice>,
    create_swapchain: Option<vk::PFN_vkCreateSwapchainKHR>,
    destroy_swapchain: Option<vk::PFN_vkDestroySwapchainKHR>,
    present: Option<vk::PFN_vkQueuePresentKHR>,
}

static INSTANCES: Registry<Instance> = Registry::new();
static DEVICES: Registry<Device> = Registry::new();

/// Looks a function up in the next layer, as the type that Vulkan gives its name.
macro_rules! next {
    ($get_proc_addr:expr, $handle:expr, $name:literal as $type:ty) => {
        // SAFETY: the handle belongs to this chain, and the specification fixes the type of each name.
        unsafe { transmute::<vk::PFN_vkVoidFunction, Option<$type>>($get_proc_addr($handle, $name.as_ptr())) }
    };
}

/// One of our hooks, as the untyped pointer that Vulkan hands out.
macro_rules! hook {
    ($function:ident as $type:ty) => {
        // SAFETY: the caller casts the pointer back to the type of the name that it asked for.
        unsafe { transmute::<$type, vk::PFN_vkVoidFunction>($function) }
    };
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: &mut Negotiation) -> vk::Result {
    if negotiation.version < 2 {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = 2;
    negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = std::ptr::null();
    vk::Result::SUCCESS
}

fn device_hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    match name.to_bytes() {
        b"vkGetDeviceProcAddr" => hook!(get_device_proc_addr as vk::PFN_vkGetDeviceProcAddr),
        b"vkDestroyDevice" => hook!(destroy_device as vk::PFN_vkDestroyDevice),
        b"vkCreateSwapchainKHR" => hook!(create_swapchain as vk::PFN_vkCreateSwapchainKHR),
        b"vkDestroySwapchainKHR" => hook!(destroy_swapchain as vk::PFN_vkDestroySwapchainKHR),
        b"vkQueuePresentKHR" => hook!(queue_present as vk::PFN_vkQueuePresentKHR),
        _ => None,
    }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: see the module comment.
    let text = unsafe { CStr::from_ptr(name) };
    match text.to_bytes() {
        b"vkGetInstanceProcAddr" => hook!(get_instance_proc_addr as vk::PFN_vkGetInstanceProcAddr),
        b"vkCreateInstance" => hook!(create_instance as vk::PFN_vkCreateInstance),
        b"vkDestroyInstance" => hook!(destroy_instance as vk::PFN_vkDestroyInstance),
        b"vkCreateDevice" => hook!(create_device as vk::PFN_vkCreateDevice),
        _ => {
            // SAFETY: see the module comment.
            let next = unsafe { (INSTANCES.get(dispatch_key(instance))?.get_proc_addr)(instance, name) }?;
            device_hook(text).or(Some(next))
        }
    }
}

unsafe extern "system" fn get_device_proc_addr(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: see the module comment.
    unsafe {
        // A function that the chain lacks stays missing.
        let next = (DEVICES.get(dispatch_key(device))?.get_proc_addr)(device, name)?;
        device_hook(CStr::from_ptr(name)).or(Some(next))
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: see the module comment; the loader puts instance links under this structure type.
    let link = unsafe { take_link::<InstanceLink>((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO) };
    let Some(InstanceLink { get_proc_addr }) = link else { return vk::Result::ERROR_INITIALIZATION_FAILED };
    let Some(create) = next!(get_proc_addr, vk::Instance::null(), c"vkCreateInstance" as vk::PFN_vkCreateInstance)
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: see the module comment.
    let result = unsafe { create(info, allocator, created) };
    if result == vk::Result::SUCCESS {
        // SAFETY: the call above wrote a live handle.
        let (handle, key) = unsafe { (*created, dispatch_key(*created)) };
        let destroy = next!(get_proc_addr, handle, c"vkDestroyInstance" as vk::PFN_vkDestroyInstance);
        INSTANCES.insert(key, Instance { handle, get_proc_addr, destroy });
    }
    result
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: see the module comment.
    unsafe {
        if let Some(destroy) = INSTANCES.remove(dispatch_key(instance)).and_then(|next| next.destroy) {
            destroy(instance, allocator);
        }
    }
}

unsafe extern "system" fn create_device(
    gpu: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::Device,
) -> vk::Result {
    // SAFETY: see the module comment; the loader puts device links under this structure type.
    let (link, instance) = unsafe {
        let link = take_link::<DeviceLink>((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        (link, INSTANCES.get(dispatch_key(gpu)))
    };
    let Some(DeviceLink { get_instance_proc_addr, get_proc_addr }) = link else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // Some layers find their own state through the instance, so they must be given the real one.
    let instance = instance.map_or(vk::Instance::null(), |instance| instance.handle);
    let Some(create) = next!(get_instance_proc_addr, instance, c"vkCreateDevice" as vk::PFN_vkCreateDevice) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: see the module comment.
    let result = unsafe { create(gpu, info, allocator, created) };
    if result == vk::Result::SUCCESS {
        // SAFETY: the call above wrote a live handle.
        let (handle, key) = unsafe { (*created, dispatch_key(*created)) };
        let device = Device {
            get_proc_addr,
            destroy: next!(get_proc_addr, handle, c"vkDestroyDevice" as vk::PFN_vkDestroyDevice),
            create_swapchain: next!(get_proc_addr, handle, c"vkCreateSwapchainKHR" as vk::PFN_vkCreateSwapchainKHR),
            destroy_swapchain: next!(get_proc_addr, handle, c"vkDestroySwapchainKHR" as vk::PFN_vkDestroySwapchainKHR),
            present: next!(get_proc_addr, handle, c"vkQueuePresentKHR" as vk::PFN_vkQueuePresentKHR),
        };
        DEVICES.insert(key, device);
    }
    result
}

unsafe extern "system" fn destroy_device(device: vk::Device, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: see the module comment.
    unsafe {
        if let Some(destroy) = DEVICES.remove(dispatch_key(device)).and_then(|next| next.destroy) {
            destroy(device, allocator);
        }
    }
}

unsafe extern "system" fn create_swapchain(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: see the module comment; `created` is read only after a successful call wrote it.
    unsafe {
        let key = dispatch_key(device);
        let Some(create) = DEVICES.get(key).and_then(|next| next.create_swapchain) else {
            return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
        };
        let result = create(device, info, allocator, created);
        if result == vk::Result::SUCCESS {
            let (swapchain, surface) =
                (Swapchain { device: key, handle: (*created).as_raw() }, (*info).surface.as_raw());
            with_streams(|streams| streams.created(swapchain, surface));
        }
        result
    }
}

unsafe extern "system" fn destroy_swapchain(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: see the module comment.
    unsafe {
        let key = dispatch_key(device);
        with_streams(|streams| streams.destroyed(Swapchain { device: key, handle: swapchain.as_raw() }));
        if let Some(destroy) = DEVICES.get(key).and_then(|next| next.destroy_swapchain) {
            destroy(device, swapchain, allocator);
        }
    }
}

unsafe extern "system" fn queue_present(queue: vk::Queue, info: *const vk::PresentInfoKHR<'_>) -> vk::Result {
    // SAFETY: see the module comment; `p_swapchains` holds `swapchain_count` handles.
    unsafe {
        let key = dispatch_key(queue);
        let Some(present) = DEVICES.get(key).and_then(|next| next.present) else {
            return vk::Result::ERROR_DEVICE_LOST;
        };
        let (first, count) = ((*info).p_swapchains, (*info).swapchain_count as usize);
        let swapchains = (0..count).map(|index| Swapchain { device: key, handle: (*first.add(index)).as_raw() });
        with_streams(|streams| streams.presented(swapchains));
        present(queue, info)
    }
}
