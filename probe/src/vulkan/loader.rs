//! The loader's side of a layer, after `vk_layer.h`, which ash does not cover.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use ash::vk::{self, Handle};

const WORD: usize = size_of::<usize>();
const LAYER_LINK_INFO: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;

/// Makes a command buffer that a layer allocated usable by the layers below it.
pub type SetLoaderData = unsafe extern "system" fn(vk::Device, vk::CommandBuffer) -> vk::Result;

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

/// The structures of a `pNext` chain.
///
/// # Safety
/// `first` is null or starts a chain that outlives the iterator.
pub unsafe fn chain(first: *const c_void) -> impl Iterator<Item = *mut vk::BaseOutStructure<'static>> {
    let some = |link: *mut vk::BaseOutStructure<'static>| (!link.is_null()).then_some(link);
    // SAFETY: every structure of a chain starts with its type and successor.
    std::iter::successors(some(first.cast_mut().cast()), move |link| some(unsafe { (**link).p_next }))
}

/// The structure of a type in a chain.
///
/// # Safety
/// As for `chain`.
pub unsafe fn find<'a, T: vk::TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    // SAFETY: the tag tells the type.
    unsafe { chain(first).find(|link| (**link).s_type == T::STRUCTURE_TYPE).map(|link| &*link.cast()) }
}

/// # Safety
/// `first` is the loader's chain, in which `structure_type` marks create infos with links of type `Link`.
unsafe fn create_info<Link>(
    first: *const c_void,
    structure_type: vk::StructureType,
    function: u32,
) -> Option<*mut CreateInfo<Link>> {
    // SAFETY: `function` is read only in the loader's own structures.
    unsafe {
        let mut infos = chain(first).map(|link| link.cast::<CreateInfo<Link>>());
        infos.find(|info| (**info).structure_type == structure_type && (**info).function == function)
    }
}

/// Takes this layer's link out of a create call's `pNext` chain, and leaves the next layer its own.
///
/// # Safety
/// As for `create_info`.
pub unsafe fn take_link<Link: Copy>(first: *const c_void, structure_type: vk::StructureType) -> Option<Link> {
    // SAFETY: layers are meant to advance the loader's structure.
    unsafe {
        let info = create_info::<Link>(first, structure_type, LAYER_LINK_INFO)?;
        let node = (*info).nodes.as_ref()?;
        (*info).nodes = node.next;
        Some(node.link)
    }
}

/// # Safety
/// `first` is the chain of the loader's `vkCreateDevice` call.
pub unsafe fn set_loader_data(first: *const c_void) -> Option<SetLoaderData> {
    // SAFETY: with this `function`, the union that holds `nodes` holds the callback.
    unsafe {
        let info = create_info::<()>(first, vk::StructureType::LOADER_DEVICE_CREATE_INFO, LOADER_DATA_CALLBACK)?;
        (&raw const (*info).nodes).cast::<Option<SetLoaderData>>().read()
    }
}

/// An array that Vulkan passes as a pointer and a count. The pointer of an empty one may be anything.
///
/// # Safety
/// `first` points at `count` values that outlive the result.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// The loader's dispatch table, which an instance shares with its GPUs and a device with its queues.
///
/// # Safety
/// `handle` is null or a live dispatchable handle.
pub unsafe fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: a dispatchable handle points at an object whose first word is the table's address.
    unsafe { (handle.as_raw() as *const usize).as_ref().copied().unwrap_or(0) }
}

/// What the layer knows of each instance or device, by dispatch key.
///
/// Finding an entry takes no lock, because none is ever freed. Games make a handful.
pub struct Registry<T: 'static>(AtomicPtr<Entry<T>>);

struct Entry<T: 'static> {
    key: AtomicUsize,
    older: *const Entry<T>,
    value: T,
}

impl<T: Sync> Registry<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    fn entry(&self, key: usize) -> Option<&'static Entry<T>> {
        let mut next = self.0.load(Ordering::Acquire).cast_const();
        loop {
            // SAFETY: entries are complete before they are published, and are leaked.
            let entry = unsafe { next.as_ref() }?;
            if entry.key.load(Ordering::Relaxed) == key {
                return Some(entry);
            }
            next = entry.older;
        }
    }

    pub fn get(&self, key: usize) -> Option<&'static T> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn insert(&self, key: usize, value: T) {
        let entry = Box::into_raw(Box::new(Entry { key: key.into(), older: std::ptr::null(), value }));
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, |newest| {
            // SAFETY: no other thread has seen the entry yet.
            unsafe { (*entry).older = newest };
            Some(entry)
        });
    }

    pub fn remove(&self, key: usize) -> Option<&'static T> {
        let entry = self.entry(key)?;
        entry.key.store(usize::MAX, Ordering::Relaxed);
        Some(&entry.value)
    }
}
