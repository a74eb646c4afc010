//! Just enough Vulkan to clear an X11 window, run a compute shader and present.
//!
//! Each call is given live objects that were made here, and the GPU is idle between frames. That is the safety
//! argument for every block, and the validation layer checks it in the tests.
#![allow(unsafe_code)]

use std::ffi::CString;

use anyhow::{Context, Result};
use ash::{khr, vk};
use frameglass_wire::read_clock_ns;
use rustix::time::ClockId;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, CreateWindowAux, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

use crate::shader;

const SIZE: u16 = 64;

/// How the game uses Vulkan.
#[derive(Clone, clap::Args)]
pub struct Style {
    /// Thousands of compute work groups, of 64 invocations, to run in each frame
    #[arg(long, default_value_t = 0)]
    gpu_load: u32,
    /// Uses Vulkan 1.3, with vkQueueSubmit2 and chained features
    #[arg(long)]
    submit2: bool,
    /// Presents without vsync
    #[arg(long)]
    immediate: bool,
    /// Makes a pool of pipeline statistics queries
    #[arg(long)]
    own_statistics: bool,
    /// Runs the load in a secondary command buffer
    #[arg(long, requires = "gpu_load")]
    secondary: bool,
    /// Each batch waits this long for a semaphore, as it would for its image under vsync
    #[arg(long, requires = "submit2")]
    image_wait_ms: Option<u64>,
    /// The engine to name, such as DXVK
    #[arg(long, default_value = "")]
    engine: CString,
}

pub struct Gpu {
    style: Style,
    /// Only with a load.
    pipeline: vk::Pipeline,
    display: (XCBConnection, usize),
    entry: ash::Entry,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    device: ash::Device,
    swapchains: khr::swapchain::Device,
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    /// A timeline, which only `--image-wait-ms` has.
    image_ready: vk::Semaphore,
}

pub struct Window {
    surface: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    images: Vec<vk::Image>,
}

fn compile(device: &ash::Device, variant: u32) -> Result<vk::Pipeline> {
    // SAFETY: see the module comment.
    unsafe {
        let module =
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&shader::idle(variant)), None)?;
        let layout = device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default(), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage.module(module).name(c"main")).layout(layout);
        let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        device.destroy_shader_module(module, None);
        device.destroy_pipeline_layout(layout, None);
        Ok(pipelines.map_err(|(_, error)| error)?[0])
    }
}

impl Gpu {
    pub fn new(style: Style) -> Result<Self> {
        let version = if style.submit2 { vk::API_VERSION_1_3 } else { vk::API_VERSION_1_0 };
        let application = vk::ApplicationInfo::default().engine_name(&style.engine).api_version(version);
        let features = vk::PhysicalDeviceFeatures::default().pipeline_statistics_query(style.own_statistics);
        let mut chained = vk::PhysicalDeviceFeatures2::default().features(features);
        let mut newer = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true);
        let mut timelines = vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
        let instance_extensions = [khr::surface::NAME.as_ptr(), khr::xcb_surface::NAME.as_ptr()];
        let device_extensions = [khr::swapchain::NAME.as_ptr()];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: see the module comment.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default()
                    .application_info(&application)
                    .enabled_extension_names(&instance_extensions),
                None,
            )?;
            let physical = *instance.enumerate_physical_devices()?.first().context("there is no Vulkan device")?;
            let info =
                vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&device_extensions);
            let info = match style.submit2 {
                true => info.push_next(&mut timelines).push_next(&mut newer).push_next(&mut chained),
                false => info.enabled_features(&features),
            };
            let device = instance.create_device(physical, &info, None)?;
            if style.own_statistics {
                let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::PIPELINE_STATISTICS);
                let info =
                    info.query_count(1).pipeline_statistics(vk::QueryPipelineStatisticFlags::CLIPPING_PRIMITIVES);
                device.destroy_query_pool(device.create_query_pool(&info, None)?, None);
            }
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let timeline = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
            Ok(Self {
                image_ready: style
                    .image_wait_ms
                    .map_or(Ok(vk::Semaphore::null()), |_| device.create_semaphore(&timeline, None))?,
                pipeline: if style.gpu_load > 0 { compile(&device, 0)? } else { vk::Pipeline::null() },
                style,
                display: XCBConnection::connect(None)?,
                swapchains: khr::swapchain::Device::new(&instance, &device),
                queue: device.get_device_queue(0, 0),
                commands: device.allocate_command_buffers(
                    &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
                )?[0],
                fence: device.create_fence(&vk::FenceCreateInfo::default(), None)?,
                entry,
                instance,
                physical,
                device,
                pool,
            })
        }
    }

    pub fn compile_on_another_thread(&self, mut variants: std::ops::Range<u32>) -> Result<()> {
        let device = &self.device;
        // SAFETY: see the module comment.
        let compile = |variant| compile(device, variant).map(|made| unsafe { device.destroy_pipeline(made, None) });
        std::thread::scope(|scope| scope.spawn(|| variants.try_for_each(compile)).join())
            .ok()
            .context("the compile panicked")?
    }

    fn surfaces(&self) -> khr::surface::Instance {
        khr::surface::Instance::new(&self.entry, &self.instance)
    }

    pub fn open_window(&self) -> Result<Window> {
        let (display, screen) = &self.display;
        let (id, root) = (display.generate_id()?, display.setup().roots[*screen].root);
        display.create_window(
            0,
            id,
            root,
            0,
            0,
            SIZE,
            SIZE,
            0,
            WindowClass::INPUT_OUTPUT,
            0,
            &CreateWindowAux::new(),
        )?;
        display.map_window(id)?.check()?;
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(display.get_raw_xcb_connection()).window(id);
        // SAFETY: see the module comment.
        let surface =
            unsafe { khr::xcb_surface::Instance::new(&self.entry, &self.instance).create_xcb_surface(&info, None) }?;
        let mut window = Window { surface, swapchain: vk::SwapchainKHR::null(), images: Vec::new() };
        self.recreate_swapchain(&mut window).map(|()| window)
    }

    pub fn recreate_swapchain(&self, window: &mut Window) -> Result<()> {
        // SAFETY: see the module comment.
        unsafe {
            self.surfaces().get_physical_device_surface_support(self.physical, 0, window.surface)?;
            let limits = self.surfaces().get_physical_device_surface_capabilities(self.physical, window.surface)?;
            let format = self.surfaces().get_physical_device_surface_formats(self.physical, window.surface)?[0];
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(window.surface)
                .min_image_count(limits.min_image_count)
                .image_format(format.format)
                .image_color_space(format.color_space)
                .image_extent(limits.current_extent)
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::TRANSFER_DST)
                .pre_transform(limits.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(if self.style.immediate {
                    vk::PresentModeKHR::IMMEDIATE
                } else {
                    vk::PresentModeKHR::FIFO
                })
                .old_swapchain(window.swapchain);
            let old = std::mem::replace(&mut window.swapchain, self.swapchains.create_swapchain(&info, None)?);
            self.swapchains.destroy_swapchain(old, None);
            window.images = self.swapchains.get_swapchain_images(window.swapchain)?;
        }
        Ok(())
    }

    /// Returns the time just before the present call.
    pub fn draw_and_present(&self, window: &Window, shade: f32) -> Result<i64> {
        let (device, commands) = (&self.device, self.commands);
        let whole =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
        // SAFETY: see the module comment.
        unsafe {
            let wait = || {
                device.wait_for_fences(&[self.fence], true, u64::MAX).and_then(|()| device.reset_fences(&[self.fence]))
            };
            let (index, _) =
                self.swapchains.acquire_next_image(window.swapchain, u64::MAX, vk::Semaphore::null(), self.fence)?;
            wait()?;
            let image = window.images[index as usize];
            let change_layout = |old, new| {
                let (stage, access) = (vk::PipelineStageFlags::TRANSFER, vk::AccessFlags::TRANSFER_WRITE);
                let barrier = vk::ImageMemoryBarrier::default()
                    .image(image)
                    .subresource_range(whole)
                    .old_layout(old)
                    .new_layout(new);
                let barrier = barrier.src_access_mask(access).dst_access_mask(access);
                device.cmd_pipeline_barrier(commands, stage, stage, vk::DependencyFlags::empty(), &[], &[], &[barrier]);
            };
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            change_layout(vk::ImageLayout::UNDEFINED, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
            let colour = vk::ClearColorValue { float32: [shade, 0.3, 0.5, 1.0] };
            device.cmd_clear_color_image(commands, image, vk::ImageLayout::TRANSFER_DST_OPTIMAL, &colour, &[whole]);
            change_layout(vk::ImageLayout::TRANSFER_DST_OPTIMAL, vk::ImageLayout::PRESENT_SRC_KHR);
            let load = |commands| {
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, self.pipeline);
                device.cmd_dispatch(commands, 1000, self.style.gpu_load, 1);
            };
            if self.style.secondary {
                let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
                let inner = device.allocate_command_buffers(&info.level(vk::CommandBufferLevel::SECONDARY))?[0];
                let inheritance = vk::CommandBufferInheritanceInfo::default();
                device.begin_command_buffer(
                    inner,
                    &vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance),
                )?;
                load(inner);
                device.end_command_buffer(inner)?;
                device.cmd_execute_commands(commands, &[inner]);
            } else if self.style.gpu_load > 0 {
                load(commands);
            }
            device.end_command_buffer(commands)?;
            if self.style.submit2 {
                let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
                let (semaphore, wait_ms) = (self.image_ready, self.style.image_wait_ms);
                let turn = wait_ms.map(|_| device.get_semaphore_counter_value(semaphore)).transpose()?.map(|it| it + 1);
                let image = vk::SemaphoreSubmitInfo::default().stage_mask(vk::PipelineStageFlags2::TRANSFER);
                let image = turn.map(|turn| image.semaphore(semaphore).value(turn));
                let batch =
                    vk::SubmitInfo2::default().command_buffer_infos(&buffers).wait_semaphore_infos(image.as_slice());
                device.queue_submit2(self.queue, &[batch, vk::SubmitInfo2::default()], self.fence)?;
                if let Some((turn, wait_ms)) = turn.zip(wait_ms) {
                    std::thread::sleep(std::time::Duration::from_millis(wait_ms));
                    device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(turn))?;
                }
            } else {
                device.queue_submit(
                    self.queue,
                    &[vk::SubmitInfo::default().command_buffers(&[commands])],
                    self.fence,
                )?;
            }
            wait()?;
            let present_ns = read_clock_ns(ClockId::Monotonic);
            self.swapchains.queue_present(
                self.queue,
                &vk::PresentInfoKHR::default().swapchains(&[window.swapchain]).image_indices(&[index]),
            )?;
            Ok(present_ns)
        }
    }

    pub fn close(self, windows: Vec<Window>) -> Result<()> {
        // SAFETY: see the module comment.
        unsafe {
            self.device.device_wait_idle()?;
            for window in windows {
                self.swapchains.destroy_swapchain(window.swapchain, None);
                self.surfaces().destroy_surface(window.surface, None);
            }
            self.device.destroy_pipeline(self.pipeline, None);
            self.device.destroy_semaphore(self.image_ready, None);
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
        Ok(())
    }
}
