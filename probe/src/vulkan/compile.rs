//! The calls that compile shaders.

use ash::vk;

use super::device::DEVICES;
use super::loader::{self, array, dispatch_key};
use crate::activity;

pub fn hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkCreateGraphicsPipelines" => hook!(graphics as vk::PFN_vkCreateGraphicsPipelines),
        b"vkCreateComputePipelines" => hook!(compute as vk::PFN_vkCreateComputePipelines),
        b"vkCreateRayTracingPipelinesKHR" => hook!(rays as vk::PFN_vkCreateRayTracingPipelinesKHR),
        b"vkCreateShadersEXT" => hook!(shaders as vk::PFN_vkCreateShadersEXT),
        _ => None,
    }
}

/// Mesh shaders may not run inside a query that counts vertices.
trait MayHaveMeshShader {
    unsafe fn has_mesh_shader(&self) -> bool {
        false
    }
}

impl MayHaveMeshShader for vk::ComputePipelineCreateInfo<'_> {}
impl MayHaveMeshShader for vk::RayTracingPipelineCreateInfoKHR<'_> {}

impl MayHaveMeshShader for vk::ShaderCreateInfoEXT<'_> {
    unsafe fn has_mesh_shader(&self) -> bool {
        self.stage == vk::ShaderStageFlags::MESH_EXT
    }
}

impl MayHaveMeshShader for vk::GraphicsPipelineCreateInfo<'_> {
    unsafe fn has_mesh_shader(&self) -> bool {
        use vk::GraphicsPipelineLibraryFlagsEXT as Parts;
        // SAFETY: see `vulkan`; the stages of a library are valid only if it holds that part of a pipeline.
        unsafe {
            let library = loader::find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(self.p_next);
            library.is_none_or(|library| library.flags.contains(Parts::PRE_RASTERIZATION_SHADERS))
                && !self.p_stages.is_null()
                && array(self.p_stages, self.stage_count).iter().any(|it| it.stage == vk::ShaderStageFlags::MESH_EXT)
        }
    }
}

macro_rules! compile_hook {
    ($name:ident($($before:ident: $type:ty,)* [$info:ty] -> $made:ty), |$device:ident| $next:expr) => {
        unsafe extern "system" fn $name(
            handle: vk::Device,
            $($before: $type,)*
            count: u32,
            infos: *const $info,
            allocator: *const vk::AllocationCallbacks<'_>,
            made: *mut $made,
        ) -> vk::Result {
            // SAFETY: see `vulkan`.
            unsafe {
                let Some($device) = DEVICES.get(dispatch_key(handle)) else { return vk::Result::ERROR_UNKNOWN };
                let Some(next) = $next else { return vk::Result::ERROR_UNKNOWN };
                if $device.statistics.is_some() && array(infos, count).iter().any(|info| info.has_mesh_shader()) {
                    $device.get_out_of_games_way();
                }
                let call = || next(handle, $($before,)* count, infos, allocator, made);
                if $device.is_left_to_gl() {
                    return call();
                }
                let result = activity::COMPILE_NS.time(call);
                // A game may ask only whether a pipeline is in the cache.
                activity::COMPILES.add(if result == vk::Result::PIPELINE_COMPILE_REQUIRED { 0 } else { count.into() });
                result
            }
        }
    };
}

compile_hook!(
    graphics(cache: vk::PipelineCache, [vk::GraphicsPipelineCreateInfo<'_>] -> vk::Pipeline),
    |device| Some(device.next.fp_v1_0().create_graphics_pipelines)
);
compile_hook!(
    compute(cache: vk::PipelineCache, [vk::ComputePipelineCreateInfo<'_>] -> vk::Pipeline),
    |device| Some(device.next.fp_v1_0().create_compute_pipelines)
);
compile_hook!(
    rays(
        operation: vk::DeferredOperationKHR,
        cache: vk::PipelineCache,
        [vk::RayTracingPipelineCreateInfoKHR<'_>] -> vk::Pipeline
    ),
    |device| device.extensions.create_ray_pipelines
);
compile_hook!(shaders([vk::ShaderCreateInfoEXT<'_>] -> vk::ShaderEXT), |device| device.extensions.create_shaders);
