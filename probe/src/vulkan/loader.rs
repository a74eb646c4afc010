//! The loader's side of a layer, after `vk_layer.h`, which ash does not cover.

use std::ffi::c_void;
use std::sync::{PoisonError, RwLock};

use ash::vk::{self, Handle};

const WORD: usize = size_of::<usize>();
const LAYER_LINK_INFO: u32 = 0;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub struct Negotiation {
    structure_type: u32,
    next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: *const c_void,
}

/// The start of `VkLayerInstanceLink`, after its `pNext`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InstanceLink {
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

/// `VkLayerDeviceLink`, after its `pNext`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DeviceLink {
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

#[repr(C)]
struct Node<Link> {
    next: *mut Node<Link>,
    link: Link,
}

/// The common start of `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct CreateInfo<Link> {
    structure_type: vk::StructureType,
    next: *const c_void,
    function: u32,
    nodes: *mut Node<Link>,
}

const _: () = assert!(size_of::<Negotiation>() == 6 * WORD);
const _: () = assert!(size_of::<Node<DeviceLink>>() == 3 * WORD);
const _: () = assert!(size_of::<CreateInfo<DeviceLink>>() == 4 * WORD);

/// Takes this layer's link out of a create call's `pNext` chain, and leaves the next layer its own.
///
/// # Safety
/// `chain` is the loader's chain, in which `structure_type` marks create infos with links of type `Link`.
pub unsafe fn take_link<Link: Copy>(mut chain: *const c_void, structure_type: vk::StructureType) -> Option<Link> {
    // SAFETY: every structure of a chain starts with its type and successor. The rest is touched only in the loader's
    // own structure, which layers are meant to advance.
    unsafe {
        while !chain.is_null() {
            let info = chain.cast::<CreateInfo<Link>>().cast_mut();
            if (*info).structure_type == structure_type && (*info).function == LAYER_LINK_INFO {
                let node = (*info).nodes.as_ref()?;
                (*info).nodes = node.next;
                return Some(node.link);
            }
            chain = (*info).next;
        }
    }
    None
}

/// The loader's dispatch table, which an instance shares with its GPUs and a device with its queues.
///
/// # Safety
/// `handle` is null or a live dispatchable handle.
pub unsafe fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: a dispatchable handle points at an object whose first word is the table's address.
    unsafe { (handle.as_raw() as *const usize).as_ref().copied().unwrap_or(0) }
}

/// What the layer knows of each instance or device, by dispatch key. Games have one or two.
pub struct Registry<T>(RwLock<Vec<(usize, T)>>);

impl<T: Copy> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(Vec::new()))
    }

    pub fn get(&self, key: usize) -> Option<T> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        entries.iter().rfind(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub fn insert(&self, key: usize, value: T) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).push((key, value));
    }

    pub fn remove(&self, key: usize) -> Option<T> {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let index = entries.iter().rposition(|entry| entry.0 == key)?;
        Some(entries.remove(index).1)
    }
}
