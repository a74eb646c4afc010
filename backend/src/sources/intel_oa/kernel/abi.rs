//! The ioctls of i915's perf interface and xe's observation interface, after `i915_drm.h` and `xe_drm.h`.
//!
//! Each call here is safe: whatever the kernel reads or writes through a pointer is borrowed for the call, with its
//! length. A test compares every size, offset and number with the kernel's headers.
#![allow(unsafe_code, non_upper_case_globals)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::ioctl::opcode;

use super::super::set::Registers;

#[cfg(test)]
mod tests;

const DRM: u8 = b'd';
const DRIVER_BASE: u8 = 0x40;
const STREAM: u8 = b'i';

/// Declares structures under their C names, and for the test their layout as C expressions.
macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(
            #[repr(C)]
            #[allow(non_camel_case_types)]
            struct $name { $($field: $type),* }
        )*

        #[cfg(test)]
        const LAYOUTS: &[(&str, usize)] = &[$(
            (concat!("sizeof(struct ", stringify!($name), ")"), size_of::<$name>()),
            $((concat!("offsetof(struct ", stringify!($name), ", ", stringify!($field), ")"), std::mem::offset_of!($name, $field)),)*
        )*];
    };
}

/// Declares constants under their C names.
macro_rules! constants {
    ($($visibility:vis $name:ident: $type:ty = $value:expr;)*) => {
        $($visibility const $name: $type = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, usize)] = &[$((stringify!($name), $name as usize)),*];
    };
}

structures! {
    drm_i915_getparam { param: i32, value: *mut i32 }
    drm_i915_query { num_items: u32, flags: u32, items_ptr: u64 }
    drm_i915_query_item { query_id: u64, length: i32, flags: u32, data_ptr: u64 }
    drm_i915_reg_read { offset: u64, val: u64 }
    drm_i915_gem_context_param { ctx_id: u32, size: u32, param: u64, value: u64 }
    drm_i915_perf_open_param { flags: u32, num_properties: u32, properties_ptr: u64 }
    drm_i915_perf_oa_config {
        uuid: [u8; 36], n_mux_regs: u32, n_boolean_regs: u32, n_flex_regs: u32,
        mux_regs_ptr: u64, boolean_regs_ptr: u64, flex_regs_ptr: u64
    }
    drm_xe_device_query { extensions: u64, query: u32, size: u32, data: u64, reserved: [u64; 2] }
    drm_xe_observation_param { extensions: u64, observation_type: u64, observation_op: u64, param: u64 }
    drm_xe_ext_set_property { base: [u64; 2], property: u32, pad: u32, value: u64, reserved: [u64; 2] }
    drm_xe_oa_config { extensions: u64, uuid: [u8; 36], n_regs: u32, regs_ptr: u64 }
    drm_xe_oa_stream_status { extensions: u64, oa_status: u64, reserved: [u64; 3] }
}

constants! {
    DRM_IOCTL_I915_GETPARAM: u32 = opcode::read_write::<drm_i915_getparam>(DRM, DRIVER_BASE + 0x06);
    DRM_IOCTL_I915_REG_READ: u32 = opcode::read_write::<drm_i915_reg_read>(DRM, DRIVER_BASE + 0x31);
    DRM_IOCTL_I915_PERF_OPEN: u32 = opcode::write::<drm_i915_perf_open_param>(DRM, DRIVER_BASE + 0x36);
    DRM_IOCTL_I915_PERF_ADD_CONFIG: u32 = opcode::write::<drm_i915_perf_oa_config>(DRM, DRIVER_BASE + 0x37);
    DRM_IOCTL_I915_PERF_REMOVE_CONFIG: u32 = opcode::write::<u64>(DRM, DRIVER_BASE + 0x38);
    DRM_IOCTL_I915_QUERY: u32 = opcode::read_write::<drm_i915_query>(DRM, DRIVER_BASE + 0x39);
    DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: u32 = opcode::read_write::<drm_i915_gem_context_param>(DRM, DRIVER_BASE + 0x34);
    I915_CONTEXT_PARAM_SSEU: u64 = 7;
    DRM_I915_PERF_PROP_GLOBAL_SSEU: u64 = 7;
    I915_PERF_FLAG_FD_CLOEXEC: u32 = 1;
    I915_PERF_FLAG_FD_NONBLOCK: u32 = 2;
    I915_REG_READ_8B_WA: u64 = 1;
    pub I915_PARAM_CHIPSET_ID: i32 = 4;
    pub I915_PARAM_REVISION: i32 = 32;
    pub I915_PARAM_CS_TIMESTAMP_FREQUENCY: i32 = 51;
    pub I915_PARAM_PERF_REVISION: i32 = 54;
    pub I915_PARAM_OA_TIMESTAMP_FREQUENCY: i32 = 57;
    pub DRM_I915_QUERY_TOPOLOGY_INFO: u64 = 1;
    pub DRM_I915_PERF_PROP_SAMPLE_OA: u64 = 2;
    pub DRM_I915_PERF_PROP_OA_METRICS_SET: u64 = 3;
    pub DRM_I915_PERF_PROP_OA_FORMAT: u64 = 4;
    pub DRM_I915_PERF_PROP_OA_EXPONENT: u64 = 5;
    pub I915_OA_FORMAT_A45_B8_C8: u64 = 5;
    pub I915_OA_FORMAT_A32u40_A4u32_B8_C8: u64 = 10;
    pub I915_OA_FORMAT_A24u40_A14u32_B8_C8: u64 = 12;

    DRM_IOCTL_XE_DEVICE_QUERY: u32 = opcode::read_write::<drm_xe_device_query>(DRM, DRIVER_BASE);
    DRM_IOCTL_XE_OBSERVATION: u32 = opcode::write::<drm_xe_observation_param>(DRM, DRIVER_BASE + 0x0b);
    DRM_XE_OBSERVATION_IOCTL_STATUS: u32 = opcode::none(STREAM, 3);
    DRM_XE_OBSERVATION_TYPE_OA: u64 = 0;
    DRM_XE_OBSERVATION_OP_STREAM_OPEN: u64 = 0;
    DRM_XE_OBSERVATION_OP_ADD_CONFIG: u64 = 1;
    DRM_XE_OBSERVATION_OP_REMOVE_CONFIG: u64 = 2;
    pub DRM_XE_DEVICE_QUERY_ENGINES: u32 = 0;
    pub DRM_XE_DEVICE_QUERY_CONFIG: u32 = 2;
    pub DRM_XE_DEVICE_QUERY_GT_LIST: u32 = 3;
    pub DRM_XE_DEVICE_QUERY_HWCONFIG: u32 = 4;
    pub DRM_XE_DEVICE_QUERY_GT_TOPOLOGY: u32 = 5;
    pub DRM_XE_DEVICE_QUERY_ENGINE_CYCLES: u32 = 6;
    pub DRM_XE_DEVICE_QUERY_OA_UNITS: u32 = 8;
    pub DRM_XE_TOPO_DSS_GEOMETRY: u16 = 1;
    pub DRM_XE_TOPO_DSS_COMPUTE: u16 = 2;
    pub DRM_XE_TOPO_L3_BANK: u16 = 3;
    pub DRM_XE_TOPO_EU_PER_DSS: u16 = 4;
    pub DRM_XE_TOPO_SIMD16_EU_PER_DSS: u16 = 5;
    pub DRM_XE_ENGINE_CLASS_COPY: u16 = 1;
    pub DRM_XE_ENGINE_CLASS_COMPUTE: u16 = 4;
    pub DRM_XE_OA_UNIT_TYPE_OAG: u32 = 0;
    pub DRM_XE_OA_PROPERTY_OA_UNIT_ID: u32 = 1;
    pub DRM_XE_OA_PROPERTY_SAMPLE_OA: u32 = 2;
    pub DRM_XE_OA_PROPERTY_OA_METRIC_SET: u32 = 3;
    pub DRM_XE_OA_PROPERTY_OA_FORMAT: u32 = 4;
    pub DRM_XE_OA_PROPERTY_OA_PERIOD_EXPONENT: u32 = 5;
    pub DRM_XE_OA_FMT_TYPE_OAG: u64 = 0;
    pub DRM_XE_OA_FMT_TYPE_PEC: u64 = 5;
    pub DRM_XE_OASTATUS_BUFFER_OVERFLOW: u64 = 2;
}

/// Where fields lie in the answers that have no fixed size, under their C names.
macro_rules! places {
    ($($name:ident = $value:literal is $c:literal;)*) => {
        $(pub const $name: usize = $value;)*

        #[cfg(test)]
        const PLACES: &[(&str, usize)] = &[$(($c, $name)),*];
    };
}

places! {
    I915_CORES_BYTES = 32 is "sizeof(struct drm_i915_gem_context_param_sseu)";
    XE_ENGINES = 8 is "offsetof(struct drm_xe_query_engines, engines)";
    XE_ENGINE_BYTES = 32 is "sizeof(struct drm_xe_engine)";
    XE_CONFIG_INFO = 8 is "offsetof(struct drm_xe_query_config, info)";
    XE_GTS = 8 is "offsetof(struct drm_xe_query_gt_list, gt_list)";
    XE_GT_REFERENCE_CLOCK = 12 is "offsetof(struct drm_xe_gt, reference_clock)";
    XE_MASK = 8 is "offsetof(struct drm_xe_query_topology_mask, mask)";
    XE_UNITS = 16 is "offsetof(struct drm_xe_query_oa_units, oa_units)";
    XE_UNIT_ID = 8 is "offsetof(struct drm_xe_oa_unit, oa_unit_id)";
    XE_UNIT_TYPE = 12 is "offsetof(struct drm_xe_oa_unit, oa_unit_type)";
    XE_UNIT_HZ = 24 is "offsetof(struct drm_xe_oa_unit, oa_timestamp_freq)";
    XE_UNIT_ENGINE_COUNT = 64 is "offsetof(struct drm_xe_oa_unit, num_engines)";
    XE_UNIT_BYTES = 72 is "sizeof(struct drm_xe_oa_unit)";
    XE_UNIT_ENGINE_BYTES = 8 is "sizeof(struct drm_xe_engine_class_instance)";
    XE_CYCLES_BYTES = 40 is "sizeof(struct drm_xe_query_engine_cycles)";
    XE_CYCLES_CLOCK = 8 is "offsetof(struct drm_xe_query_engine_cycles, clockid)";
    XE_CYCLES_TICKS = 16 is "offsetof(struct drm_xe_query_engine_cycles, engine_cycles)";
    XE_CYCLES_CPU_NS = 24 is "offsetof(struct drm_xe_query_engine_cycles, cpu_timestamp)";
    XE_CYCLES_TOOK_NS = 32 is "offsetof(struct drm_xe_query_engine_cycles, cpu_delta)";
}

/// # Safety
/// `argument` is what `request` takes, and every pointer in it is valid for what the kernel does with it.
unsafe fn call(file: BorrowedFd<'_>, request: u32, argument: usize) -> io::Result<i32> {
    loop {
        // SAFETY: as the caller promises.
        match unsafe { libc::ioctl(file.as_raw_fd(), request as _, argument) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            result => return Ok(result),
        }
    }
}

fn address<T: ?Sized>(value: *const T) -> usize {
    value.expose_provenance()
}

fn pointer<T>(values: *const [T]) -> u64 {
    if values.is_empty() { 0 } else { address(values) as u64 }
}

pub fn i915_parameter(node: BorrowedFd<'_>, param: i32) -> io::Result<u32> {
    let mut value = 0;
    let mut request = drm_i915_getparam { param, value: &raw mut value };
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_I915_GETPARAM, address(&raw mut request)) }.map(|_| value as u32)
}

/// An empty buffer asks for the size.
pub fn i915_query(node: BorrowedFd<'_>, query_id: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let mut item =
        drm_i915_query_item { query_id, length: buffer.len() as i32, flags: 0, data_ptr: pointer(&raw mut *buffer) };
    let mut request = drm_i915_query { num_items: 1, flags: 0, items_ptr: address(&raw mut item) as u64 };
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_I915_QUERY, address(&raw mut request)) }?;
    item.length.try_into().map_err(|_| io::Error::from_raw_os_error(-item.length))
}

pub fn i915_render_timestamp(node: BorrowedFd<'_>) -> io::Result<u64> {
    let mut request = drm_i915_reg_read { offset: 0x2358 | I915_REG_READ_8B_WA, val: 0 };
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_I915_REG_READ, address(&raw mut request)) }.map(|_| request.val)
}

pub fn i915_add_config(
    node: BorrowedFd<'_>,
    uuid: [u8; 36],
    Registers { mux, boolean, flex }: &Registers,
) -> io::Result<u64> {
    let [n_mux_regs, n_boolean_regs, n_flex_regs] = [mux, boolean, flex].map(|list| list.len() as u32);
    let [mux_regs_ptr, boolean_regs_ptr, flex_regs_ptr] = [mux, boolean, flex].map(|list| pointer(list.as_slice()));
    let request = drm_i915_perf_oa_config {
        uuid,
        n_mux_regs,
        n_boolean_regs,
        n_flex_regs,
        mux_regs_ptr,
        boolean_regs_ptr,
        flex_regs_ptr,
    };
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_I915_PERF_ADD_CONFIG, address(&request)) }.map(|id| id as u64)
}

pub fn i915_remove_config(node: BorrowedFd<'_>, config: u64) -> io::Result<()> {
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, address(&config)) }.map(drop)
}

/// The cores that programs run on unless they choose. All zeros ask about the render engine.
pub fn i915_cores(node: BorrowedFd<'_>) -> io::Result<[u8; I915_CORES_BYTES]> {
    let mut cores = [0; I915_CORES_BYTES];
    let (size, value) = (I915_CORES_BYTES as u32, address(&raw mut cores) as u64);
    let mut request = drm_i915_gem_context_param { ctx_id: 0, size, param: I915_CONTEXT_PARAM_SSEU, value };
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, address(&raw mut request)) }.map(|_| cores)
}

pub fn i915_open_stream(
    node: BorrowedFd<'_>,
    properties: &[[u64; 2]],
    cores: Option<&[u8; I915_CORES_BYTES]>,
) -> io::Result<OwnedFd> {
    let cores = cores.map(|cores| [DRM_I915_PERF_PROP_GLOBAL_SSEU, address(cores) as u64]);
    let properties = &[properties, cores.as_slice()].concat()[..];
    let flags = I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK;
    let request = drm_i915_perf_open_param {
        flags,
        num_properties: properties.len() as u32,
        properties_ptr: pointer(properties),
    };
    // SAFETY: see the module comment. The result is a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(call(node, DRM_IOCTL_I915_PERF_OPEN, address(&request))?)) }
}

/// An empty buffer asks for the size.
pub fn xe_query(node: BorrowedFd<'_>, query: u32, buffer: &mut [u8]) -> io::Result<usize> {
    let mut request = drm_xe_device_query {
        extensions: 0,
        query,
        size: buffer.len() as u32,
        data: pointer(&raw mut *buffer),
        reserved: [0; 2],
    };
    // SAFETY: see the module comment.
    unsafe { call(node, DRM_IOCTL_XE_DEVICE_QUERY, address(&raw mut request)) }.map(|_| request.size as usize)
}

/// # Safety
/// `param` is the address of what the operation takes.
unsafe fn xe_observe(node: BorrowedFd<'_>, observation_op: u64, param: usize) -> io::Result<i32> {
    let request = drm_xe_observation_param {
        extensions: 0,
        observation_type: DRM_XE_OBSERVATION_TYPE_OA,
        observation_op,
        param: param as u64,
    };
    // SAFETY: as the caller promises.
    unsafe { call(node, DRM_IOCTL_XE_OBSERVATION, address(&request)) }
}

/// Each entry points at the next, and a vector's entries stay where they are when it is moved.
fn xe_chain(properties: &[(u32, u64)]) -> Vec<drm_xe_ext_set_property> {
    let entry =
        |&(property, value)| drm_xe_ext_set_property { base: [0; 2], property, pad: 0, value, reserved: [0; 2] };
    let mut chain: Vec<_> = properties.iter().map(entry).collect();
    for index in 1..chain.len() {
        chain[index - 1].base[0] = address(chain.as_ptr().wrapping_add(index)) as u64;
    }
    chain
}

pub fn xe_add_config(node: BorrowedFd<'_>, uuid: [u8; 36], registers: &[[u32; 2]]) -> io::Result<u64> {
    let config = drm_xe_oa_config { extensions: 0, uuid, n_regs: registers.len() as u32, regs_ptr: pointer(registers) };
    // SAFETY: see the module comment.
    unsafe { xe_observe(node, DRM_XE_OBSERVATION_OP_ADD_CONFIG, address(&config)) }.map(|id| id as u64)
}

pub fn xe_remove_config(node: BorrowedFd<'_>, config: u64) -> io::Result<()> {
    // SAFETY: see the module comment.
    unsafe { xe_observe(node, DRM_XE_OBSERVATION_OP_REMOVE_CONFIG, address(&config)) }.map(drop)
}

pub fn xe_open_stream(node: BorrowedFd<'_>, properties: &[(u32, u64)]) -> io::Result<OwnedFd> {
    let chain = xe_chain(properties);
    // SAFETY: see the module comment. The result is a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(xe_observe(node, DRM_XE_OBSERVATION_OP_STREAM_OPEN, address(chain.as_ptr()))?)) }
}

pub fn xe_stream_status(stream: BorrowedFd<'_>) -> io::Result<u64> {
    let mut status = drm_xe_oa_stream_status { extensions: 0, oa_status: 0, reserved: [0; 3] };
    // SAFETY: see the module comment.
    unsafe { call(stream, DRM_XE_OBSERVATION_IOCTL_STATUS, address(&raw mut status)) }.map(|_| status.oa_status)
}
