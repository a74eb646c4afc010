//! What the software drivers cannot show, on a driver that only writes down what it is told.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::mem::transmute;

use ash::vk::{self, Handle};

use super::device::{DEVICES, Device};
use super::stamps::Stamps;
use super::statistics::{self, Statistics};

#[derive(Debug, PartialEq)]
enum Call {
    Begin { inherited: Option<u32> },
    Stamp { stage: u32 },
}

thread_local!(static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) });

/// Every handle of the pretended device leads to this key.
static HANDLES: [usize; 2] = [0x7e57; 2];

fn handle<T: Handle>(index: usize) -> T {
    T::from_raw((&raw const HANDLES[index]).expose_provenance() as u64)
}

unsafe extern "system" fn get_proc_addr(_: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    extern "system" fn succeed() -> vk::Result {
        vk::Result::SUCCESS
    }
    unsafe extern "system" fn allocate(
        _: vk::Device,
        info: &vk::CommandBufferAllocateInfo<'_>,
        made: *mut vk::CommandBuffer,
    ) -> vk::Result {
        // SAFETY: the caller has room for as many as it asks for.
        (0..info.command_buffer_count as usize).for_each(|index| unsafe { made.add(index).write(handle(index)) });
        vk::Result::SUCCESS
    }
    unsafe extern "system" fn create(_: vk::Device, _: usize, _: usize, made: *mut u64) -> vk::Result {
        // SAFETY: the caller has room for a handle.
        unsafe { made.write(1) };
        vk::Result::SUCCESS
    }
    unsafe extern "system" fn begin(_: vk::CommandBuffer, info: &vk::CommandBufferBeginInfo<'_>) -> vk::Result {
        // SAFETY: it is null or valid.
        let inherited = unsafe { info.p_inheritance_info.as_ref() }.map(|it| it.pipeline_statistics.as_raw());
        CALLS.with_borrow_mut(|calls| calls.push(Call::Begin { inherited }));
        vk::Result::SUCCESS
    }
    extern "system" fn stamp(_: vk::CommandBuffer, stage: vk::PipelineStageFlags) {
        CALLS.with_borrow_mut(|calls| calls.push(Call::Stamp { stage: stage.as_raw() }));
    }
    // SAFETY: the name is a C string. In C's calling convention, a function may ignore its last arguments.
    unsafe {
        transmute::<*const (), vk::PFN_vkVoidFunction>(match CStr::from_ptr(name).to_bytes() {
            b"vkAllocateCommandBuffers" => allocate as _,
            b"vkCreateCommandPool" | b"vkCreateQueryPool" => create as _,
            b"vkBeginCommandBuffer" => begin as _,
            b"vkCmdWriteTimestamp" => stamp as _,
            _ => succeed as _,
        })
    }
}

extern "system" fn set_loader_data(_: vk::Device, _: vk::CommandBuffer) -> vk::Result {
    vk::Result::SUCCESS
}

fn device() -> Device {
    let graphics = vk::QueueFamilyProperties::default().queue_flags(vk::QueueFlags::GRAPHICS).timestamp_valid_bits(64);
    // SAFETY: the pretended driver takes any handle.
    let device = unsafe { Device::new(get_proc_addr, handle(0)) };
    Device { families: vec![graphics], set_loader_data: Some(set_loader_data), ..device }
}

#[test]
fn no_stamp_can_be_taken_before_a_wait_for_vsync() {
    let device = device();
    Stamps::new(&device, 0).unwrap().take(&device, 0).unwrap();
    let stamps: Vec<_> = CALLS.take().into_iter().filter(|call| matches!(call, Call::Stamp { .. })).collect();
    // A batch may wait for its image at any stage but this last one.
    assert_eq!(stamps, [const { Call::Stamp { stage: vk::PipelineStageFlags::BOTTOM_OF_PIPE.as_raw() } }; 2]);
}

#[test]
fn a_secondary_buffer_inherits_our_statistics_beside_the_games() {
    let device = device();
    let statistics = Statistics::new(&device.next, &vk::PhysicalDeviceFeatures::default().inherited_queries(true));
    DEVICES.insert(HANDLES[0], Device { statistics, ..device });
    let games = vk::QueryPipelineStatisticFlags::GEOMETRY_SHADER_INVOCATIONS;
    let inheritance = vk::CommandBufferInheritanceInfo::default().pipeline_statistics(games);
    // SAFETY: these are the hooks of those names, over the pretended driver.
    unsafe {
        let hook = |name: &CStr| statistics::hook(name.to_bytes()).map_or(std::ptr::null(), |hook| hook as _);
        let layer = ash::Device::load_with(hook, handle(0));
        let pool = layer.create_command_pool(&vk::CommandPoolCreateInfo::default(), None).unwrap();
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let buffer = layer.allocate_command_buffers(&info.level(vk::CommandBufferLevel::SECONDARY)).unwrap()[0];
        layer
            .begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance))
            .unwrap();
        let counting = DEVICES.remove(HANDLES[0]).unwrap().statistics.as_ref().unwrap().counting();
        assert_eq!(counting, frameglass_wire::record::Counting::Possible);
    }
    assert_eq!(CALLS.take(), [Call::Begin { inherited: Some(0b100_1100_0111 | games.as_raw()) }]);
    assert!(inheritance.pipeline_statistics == games, "the game's structure is copied, not edited");
}
