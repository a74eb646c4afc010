//! Pipeline statistics: a query around the contents of each of the game's primary graphics command buffers.
//!
//! This edits the game's command buffers, so it happens only on a device that was created while a monitor asked for
//! it, and stops for good when the game does something that such a query would break.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use ash::vk::{self, Handle, QueryPipelineStatisticFlags as Flags};
use frameglass_wire::record::{self, Counting};

use super::device::{DEVICES, Device};
use super::loader::{self, array, dispatch_key};
use crate::{contained, monitors};

const MOST_BUFFERS: u32 = 4096;
/// Results come in the order of the bits, which is that of `record::Statistics`.
const COUNTED: Flags = Flags::from_raw(
    Flags::INPUT_ASSEMBLY_VERTICES.as_raw()
        | Flags::INPUT_ASSEMBLY_PRIMITIVES.as_raw()
        | Flags::VERTEX_SHADER_INVOCATIONS.as_raw()
        | Flags::CLIPPING_PRIMITIVES.as_raw()
        | Flags::FRAGMENT_SHADER_INVOCATIONS.as_raw()
        | Flags::COMPUTE_SHADER_INVOCATIONS.as_raw(),
);

pub fn hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkCreateCommandPool" => hook!(create_pool as vk::PFN_vkCreateCommandPool),
        b"vkDestroyCommandPool" => hook!(destroy_pool as vk::PFN_vkDestroyCommandPool),
        b"vkAllocateCommandBuffers" => hook!(allocate as vk::PFN_vkAllocateCommandBuffers),
        b"vkFreeCommandBuffers" => hook!(free as vk::PFN_vkFreeCommandBuffers),
        b"vkBeginCommandBuffer" => hook!(begin as vk::PFN_vkBeginCommandBuffer),
        b"vkEndCommandBuffer" => hook!(end as vk::PFN_vkEndCommandBuffer),
        b"vkCreateQueryPool" => hook!(create_queries as vk::PFN_vkCreateQueryPool),
        b"vkCmdBeginRendering" | b"vkCmdBeginRenderingKHR" => hook!(begin_rendering as vk::PFN_vkCmdBeginRendering),
        b"vkCmdBeginRenderPass" => hook!(begin_pass as vk::PFN_vkCmdBeginRenderPass),
        b"vkCmdBeginRenderPass2" | b"vkCmdBeginRenderPass2KHR" => hook!(begin_pass2 as vk::PFN_vkCmdBeginRenderPass2),
        b"vkCmdExecuteCommands" => hook!(execute as vk::PFN_vkCmdExecuteCommands),
        _ => None,
    }
}

/// Creates a device with the features that statistics need, and returns those that it has.
pub unsafe fn create_device(
    info: &vk::DeviceCreateInfo<'_>,
    supported: &vk::PhysicalDeviceFeatures,
    create: impl FnOnce(&vk::DeviceCreateInfo<'_>) -> vk::Result,
) -> (vk::Result, Result<vk::PhysicalDeviceFeatures, Counting>) {
    let extended = |features| vk::PhysicalDeviceFeatures {
        pipeline_statistics_query: vk::TRUE,
        inherited_queries: supported.inherited_queries,
        ..features
    };
    // SAFETY: see `vulkan`. The one link that is changed belongs to the loader, and is put back.
    unsafe {
        let Some(chained) = loader::find::<vk::PhysicalDeviceFeatures2>(info.p_next) else {
            let features = extended(info.p_enabled_features.as_ref().copied().unwrap_or_default());
            return (create(&info.enabled_features(&features)), Ok(features));
        };
        let address = std::ptr::from_ref(chained).cast_mut().cast();
        let before = loader::chain(info.p_next).find(|link| (**link).p_next == address);
        match before.filter(|link| (**link).s_type == vk::StructureType::LOADER_DEVICE_CREATE_INFO) {
            Some(link) => {
                let mut copy = chained.features(extended(chained.features));
                (*link).p_next = (&raw mut copy).cast();
                let result = create(info);
                (*link).p_next = address;
                (result, Ok(copy.features))
            }
            // The structures before it are the game's, and of sizes that we cannot know.
            None => {
                let features = Some(chained.features).filter(|features| features.pipeline_statistics_query != 0);
                (create(info), features.ok_or(Counting::InGamesWay))
            }
        }
    }
}

pub struct Statistics {
    queries: vk::QueryPool,
    can_inherit: bool,
    is_in_games_way: AtomicBool,
    /// Held only for bookkeeping and for fetches that do not wait.
    books: Mutex<Books>,
}

struct Buffer {
    pool: vk::CommandPool,
    is_primary: bool,
    query: Option<u32>,
    /// Whether its present contents are inside the query.
    is_counted: bool,
}

#[derive(Default)]
pub struct Books {
    graphics_pools: Vec<vk::CommandPool>,
    buffers: BTreeMap<u64, Buffer>,
    free_queries: Vec<u32>,
    /// The queries that were submitted and are not fetched yet, with their frames.
    in_flight: Vec<(u32, u64)>,
    /// `None` for a frame of which a part is missing.
    sums: Vec<(u64, Option<record::Statistics>)>,
}

impl Books {
    fn add(&mut self, frame: u64, counts: Option<record::Statistics>) {
        match self.sums.iter_mut().find(|sum| sum.0 == frame) {
            Some((_, sum)) => *sum = sum.zip(counts).map(|(a, b)| std::array::from_fn(|i| a[i].saturating_add(b[i]))),
            None => self.sums.push((frame, counts)),
        }
    }

    /// The sums of a frame. Those of earlier frames are dropped.
    pub fn take(&mut self, frame: u64) -> Option<record::Statistics> {
        let sum = self.sums.iter().find(|sum| sum.0 == frame).and_then(|sum| sum.1);
        self.sums.retain(|sum| sum.0 > frame);
        sum
    }

    fn forget(&mut self, is_gone: impl Fn(u64, &Buffer) -> bool) {
        let gone = self.buffers.extract_if(.., |handle, buffer| is_gone(*handle, buffer));
        self.free_queries.extend(gone.filter_map(|(_, buffer)| buffer.query));
    }
}

impl Statistics {
    pub fn new(device: &ash::Device, features: &vk::PhysicalDeviceFeatures) -> Option<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::PIPELINE_STATISTICS);
        let info = info.pipeline_statistics(COUNTED).query_count(MOST_BUFFERS);
        Some(Self {
            // SAFETY: the device has the feature.
            queries: unsafe { device.create_query_pool(&info, None) }.ok()?,
            can_inherit: features.inherited_queries != 0,
            is_in_games_way: false.into(),
            books: Mutex::new(Books { free_queries: (0..MOST_BUFFERS).rev().collect(), ..Books::default() }),
        })
    }

    pub fn counting(&self) -> Counting {
        if self.is_in_games_way.load(Relaxed) { Counting::InGamesWay } else { Counting::Possible }
    }

    fn fetch(&self, device: &ash::Device, books: &mut Books, is_done: impl Fn(u32, u64) -> bool) {
        while let Some(index) = books.in_flight.iter().position(|(query, frame)| is_done(*query, *frame)) {
            let ((query, frame), mut counts) = (books.in_flight.swap_remove(index), [record::Statistics::default()]);
            // SAFETY: the query is ours and was submitted, and `counts` has room for each statistic.
            let status = unsafe {
                device.get_query_pool_results(self.queries, query, &mut counts, vk::QueryResultFlags::TYPE_64)
            };
            books.add(frame, status.ok().map(|()| counts[0]));
        }
    }

    pub fn submitted(&self, device: &ash::Device, frame: u64, buffers: impl Iterator<Item = vk::CommandBuffer>) {
        let Ok(books) = &mut self.books.lock() else { return };
        for handle in buffers {
            let Some(buffer) = books.buffers.get(&handle.as_raw()) else { continue };
            match buffer.query.filter(|_| buffer.is_counted) {
                Some(query) => {
                    // A buffer is submitted again only when it is done, and is about to overwrite its last result.
                    self.fetch(device, books, |earlier, _| earlier == query);
                    books.in_flight.push((query, frame));
                }
                None => books.add(frame, None),
            }
        }
    }

    /// Completes the sums of the frames before `unfinished`.
    pub fn collect(&self, device: &ash::Device, unfinished: u64) -> Option<MutexGuard<'_, Books>> {
        let mut books = self.books.lock().ok()?;
        self.fetch(device, &mut books, |_, frame| frame < unfinished);
        Some(books)
    }

    /// # Safety
    /// The device is idle.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: the pool is ours, and none of its queries is pending.
        unsafe { device.destroy_query_pool(self.queries, None) };
    }
}

/// The device of a handle, and its next layer's core functions. These hooks are handed out only for known devices.
macro_rules! device_of {
    ($handle:expr $(, or $failure:expr)?) => {
        match DEVICES.get(dispatch_key($handle)) {
            Some(device) => (device, device.next.fp_v1_0()),
            None => return $($failure)?,
        }
    };
}

impl Device {
    fn with_books<T>(&self, change: impl FnOnce(&Statistics, &mut Books) -> Option<T>) -> Option<T> {
        let statistics = self.statistics.as_ref()?;
        contained(|| change(statistics, &mut *statistics.books.lock().ok()?))
    }

    pub fn get_out_of_games_way(&self) {
        self.statistics.iter().for_each(|statistics| statistics.is_in_games_way.store(true, Relaxed));
    }

    /// Call before secondary buffers run in this one, or a render pass begins that is made of them. The game may have
    /// allocated its first only after this buffer's query began.
    unsafe fn make_way_for_secondaries(&self, handle: vk::CommandBuffer) {
        if self.statistics.as_ref().is_some_and(|statistics| !statistics.can_inherit) {
            self.get_out_of_games_way();
            // SAFETY: the caller's promise.
            unsafe { self.end_query(handle, false) };
        }
    }

    /// Ends the query of a buffer that is being recorded. With `is_whole` unset, its result is not used.
    unsafe fn end_query(&self, handle: vk::CommandBuffer, is_whole: bool) {
        let open = self.with_books(|statistics, books| {
            let buffer = books.buffers.get_mut(&handle.as_raw()).filter(|buffer| buffer.is_counted)?;
            buffer.is_counted = is_whole;
            Some((statistics.queries, buffer.query?))
        });
        // SAFETY: `begin` began this query in this buffer, and both are outside a render pass.
        open.into_iter().for_each(|(pool, query)| unsafe { self.next.cmd_end_query(handle, pool, query) });
    }
}

unsafe extern "system" fn create_pool(
    handle: vk::Device,
    info: *const vk::CommandPoolCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::CommandPool,
) -> vk::Result {
    // SAFETY: see `vulkan`; `created` is read only after a successful call wrote it.
    unsafe {
        let (device, next) = device_of!(handle, or vk::Result::ERROR_UNKNOWN);
        let result = (next.create_command_pool)(handle, info, allocator, created);
        let family = device.families.get((*info).queue_family_index as usize);
        if result == vk::Result::SUCCESS
            && family.is_some_and(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            && !(*info).flags.contains(vk::CommandPoolCreateFlags::PROTECTED)
        {
            device.with_books(|_, books| {
                books.graphics_pools.push(*created);
                Some(())
            });
        }
        result
    }
}

unsafe extern "system" fn destroy_pool(
    handle: vk::Device,
    pool: vk::CommandPool,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, next) = device_of!(handle);
        device.with_books(|_, books| {
            books.graphics_pools.retain(|known| *known != pool);
            books.forget(|_, buffer| buffer.pool == pool);
            Some(())
        });
        (next.destroy_command_pool)(handle, pool, allocator);
    }
}

unsafe extern "system" fn allocate(
    handle: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    created: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: see `vulkan`; `created` is read only after a successful call wrote it.
    unsafe {
        let (device, next) = device_of!(handle, or vk::Result::ERROR_UNKNOWN);
        let result = (next.allocate_command_buffers)(handle, info, created);
        let (pool, is_primary) = ((*info).command_pool, (*info).level == vk::CommandBufferLevel::PRIMARY);
        device.with_books(|statistics, books| {
            (result == vk::Result::SUCCESS && books.graphics_pools.contains(&pool)).then(|| {
                statistics.is_in_games_way.fetch_or(!is_primary && !statistics.can_inherit, Relaxed);
                for buffer in array(created, (*info).command_buffer_count) {
                    books.buffers.insert(buffer.as_raw(), Buffer { pool, is_primary, query: None, is_counted: false });
                }
            })
        });
        result
    }
}

unsafe extern "system" fn free(handle: vk::Device, pool: vk::CommandPool, count: u32, first: *const vk::CommandBuffer) {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, next) = device_of!(handle);
        device.with_books(|_, books| {
            books.forget(|known, _| array(first, count).iter().any(|freed| freed.as_raw() == known));
            Some(())
        });
        (next.free_command_buffers)(handle, pool, count, first);
    }
}

unsafe extern "system" fn begin(handle: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>) -> vk::Result {
    // SAFETY: see `vulkan`; inheritance is read only for secondary buffers, which must have it.
    unsafe {
        let (device, next) = device_of!(handle, or vk::Result::ERROR_UNKNOWN);
        let mut is_inheriting = false;
        let query = device.with_books(|statistics, books| {
            let buffer = books.buffers.get_mut(&handle.as_raw())?;
            is_inheriting = !buffer.is_primary && statistics.can_inherit;
            let is_wanted =
                buffer.is_primary && monitors::want_statistics() && statistics.counting() == Counting::Possible;
            buffer.query = buffer.query.or_else(|| books.free_queries.pop_if(|_| is_wanted));
            buffer.is_counted = is_wanted && buffer.query.is_some();
            Some((statistics.queries, buffer.query.filter(|_| is_wanted)?))
        });
        if is_inheriting && let Some(inherited) = (*info).p_inheritance_info.as_ref() {
            let inherited = inherited.pipeline_statistics(inherited.pipeline_statistics | COUNTED);
            return (next.begin_command_buffer)(handle, &(*info).inheritance_info(&inherited));
        }
        let result = (next.begin_command_buffer)(handle, info);
        if let Some((pool, query)) = query.filter(|_| result == vk::Result::SUCCESS) {
            device.next.cmd_reset_query_pool(handle, pool, query, 1);
            device.next.cmd_begin_query(handle, pool, query, vk::QueryControlFlags::empty());
        }
        result
    }
}

unsafe extern "system" fn end(handle: vk::CommandBuffer) -> vk::Result {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, next) = device_of!(handle, or vk::Result::ERROR_UNKNOWN);
        device.end_query(handle, true);
        (next.end_command_buffer)(handle)
    }
}

/// Two queries of one type cannot be active at once.
unsafe extern "system" fn create_queries(
    handle: vk::Device,
    info: *const vk::QueryPoolCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    created: *mut vk::QueryPool,
) -> vk::Result {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, next) = device_of!(handle, or vk::Result::ERROR_UNKNOWN);
        if (*info).query_type == vk::QueryType::PIPELINE_STATISTICS {
            device.get_out_of_games_way();
        }
        (next.create_query_pool)(handle, info, allocator, created)
    }
}

/// No query command may come between a suspended render pass and its resumption.
unsafe extern "system" fn begin_rendering(handle: vk::CommandBuffer, info: *const vk::RenderingInfo<'_>) {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, _) = device_of!(handle);
        if (*info).flags.contains(vk::RenderingFlags::SUSPENDING) {
            device.get_out_of_games_way();
            device.end_query(handle, false);
        }
        if (*info).flags.contains(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS) {
            device.make_way_for_secondaries(handle);
        }
        device.extensions.begin_rendering.into_iter().for_each(|next| next(handle, info));
    }
}

unsafe extern "system" fn begin_pass(
    handle: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo<'_>,
    contents: vk::SubpassContents,
) {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, next) = device_of!(handle);
        (contents != vk::SubpassContents::INLINE).then(|| device.make_way_for_secondaries(handle));
        (next.cmd_begin_render_pass)(handle, info, contents);
    }
}

unsafe extern "system" fn begin_pass2(
    handle: vk::CommandBuffer,
    info: *const vk::RenderPassBeginInfo<'_>,
    subpass: *const vk::SubpassBeginInfo<'_>,
) {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, _) = device_of!(handle);
        ((*subpass).contents != vk::SubpassContents::INLINE).then(|| device.make_way_for_secondaries(handle));
        device.extensions.begin_pass2.into_iter().for_each(|next| next(handle, info, subpass));
    }
}

unsafe extern "system" fn execute(handle: vk::CommandBuffer, count: u32, first: *const vk::CommandBuffer) {
    // SAFETY: see `vulkan`.
    unsafe {
        let (device, next) = device_of!(handle);
        device.make_way_for_secondaries(handle);
        (next.cmd_execute_commands)(handle, count, first);
    }
}
