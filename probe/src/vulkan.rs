//! The Vulkan layer: joins the loader's chain (interface version 2) and hands out the hooks.
//!
//! Every function here and in the modules below is called by the loader or the game with arguments that are valid by
//! the Vulkan specification. That is the safety argument for each pointer that is read. The game's structures are
//! copied where something is added, and never edited.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use ash::vk;

use crate::{contained, program};
use device::DEVICES;
use loader::{InstanceLink, Negotiation, Registry, array, dispatch_key, take_link};

/// Looks a function up in the next layer, as the type that Vulkan gives its name.
macro_rules! next {
    ($get_proc_addr:expr, $handle:expr, $name:literal as $type:ty) => {
        // SAFETY: the handle belongs to this chain, and the specification fixes the type of each name.
        unsafe { std::mem::transmute::<vk::PFN_vkVoidFunction, Option<$type>>($get_proc_addr($handle, $name.as_ptr())) }
    };
}

/// One of our hooks, as the untyped pointer that Vulkan hands out.
macro_rules! hook {
    ($function:path as $type:ty) => {
        // SAFETY: the caller casts the pointer back to the type of the name that it asked for.
        unsafe { std::mem::transmute::<$type, vk::PFN_vkVoidFunction>($function) }
    };
}

mod compile;
mod device;
mod ledger;
mod loader;
mod present;
mod stamps;
mod statistics;
mod submit;
#[cfg(test)]
mod tests;

pub use present::has_swapchain;

/// What stands between the game and Vulkan.
#[derive(Clone, Copy, PartialEq)]
enum Engine {
    Native,
    /// DXVK or vkd3d.
    Direct3d,
    /// Zink or ANGLE.
    OpenGl,
}

struct Instance {
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    next: ash::Instance,
    engine: Engine,
}

static INSTANCES: Registry<Instance> = Registry::new();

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
        b"vkDestroyDevice" => hook!(device::destroy as vk::PFN_vkDestroyDevice),
        _ if !program::is_attached() => None,
        name => present::hook(name).or_else(|| submit::hook(name)).or_else(|| compile::hook(name)),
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
        b"vkCreateDevice" => hook!(device::create as vk::PFN_vkCreateDevice),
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
        let (known, text) = (DEVICES.get(dispatch_key(device))?, CStr::from_ptr(name));
        // A function that the chain lacks stays missing.
        let next = (known.get_proc_addr)(device, name)?;
        // Calls that record commands are many, so they go past the layer unless statistics are counted.
        device_hook(text).or_else(|| known.statistics.as_ref().and(statistics::hook(text.to_bytes()))).or(Some(next))
    }
}

/// A list of extensions with `wanted` in it.
unsafe fn with_extension(names: &[*const c_char], wanted: Option<&'static CStr>) -> Vec<*const c_char> {
    // SAFETY: see the module comment.
    let added = wanted.filter(|wanted| names.iter().all(|name| unsafe { CStr::from_ptr(*name) } != *wanted));
    names.iter().copied().chain(added.map(CStr::as_ptr)).collect()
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
    // SAFETY: see the module comment; `created` is read only after a successful call wrote it.
    unsafe {
        let application = (*info).p_application_info.as_ref();
        // Calibrated time stamps need this in Vulkan 1.0. The loader passes it only to drivers that have it.
        let is_needed = program::is_attached() && application.is_none_or(|it| it.api_version < vk::API_VERSION_1_1);
        let extensions = with_extension(
            array((*info).pp_enabled_extension_names, (*info).enabled_extension_count),
            is_needed.then_some(ash::khr::get_physical_device_properties2::NAME),
        );
        let result = create(&(*info).enabled_extension_names(&extensions), allocator, created);
        if result == vk::Result::SUCCESS {
            let engine = match contained(|| application?.engine_name_as_c_str()).map(CStr::to_bytes) {
                Some(b"DXVK" | b"vkd3d") => Engine::Direct3d,
                Some(b"mesa zink" | b"ANGLE") => Engine::OpenGl,
                _ => Engine::Native,
            };
            let next = ash::Instance::load(&ash::StaticFn { get_instance_proc_addr: get_proc_addr }, *created);
            INSTANCES.insert(dispatch_key(*created), Instance { get_proc_addr, next, engine });
        }
        result
    }
}

unsafe extern "system" fn destroy_instance(instance: vk::Instance, allocator: *const vk::AllocationCallbacks<'_>) {
    // SAFETY: see the module comment.
    unsafe {
        if let Some(known) = INSTANCES.remove(dispatch_key(instance)) {
            known.next.destroy_instance(allocator.as_ref());
        }
    }
}
