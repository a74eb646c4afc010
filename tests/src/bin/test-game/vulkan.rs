//! Just enough Vulkan to clear an X11 window and present it.
//!
//! Each call is given live objects that were made here, and the GPU is idle between frames. That is the safety
//! argument for every block, and the validation layer checks it in the tests.
#![allow(unsafe_code)]

use anyhow::{Context, Result};
use ash::{khr, vk};
use frameglass_wire::read_clock_ns;
use rustix::time::ClockId;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, CreateWindowAux, WindowClass};
use x11rb::xcb_ffi::XCBConnection;

const SIZE: u16 = 64;

pub struct Gpu {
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
}

pub struct Window {
    surface: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    images: Vec<vk::Image>,
}

impl Gpu {
    pub fn new() -> Result<Self> {
        let instance_extensions = [khr::surface::NAME.as_ptr(), khr::xcb_surface::NAME.as_ptr()];
        let device_extensions = [khr::swapchain::NAME.as_ptr()];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: see the module comment.
        unsafe {
            let entry = ash::Entry::load()?;
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().enabled_extension_names(&instance_extensions),
                None,
            )?;
            let physical = *instance.enumerate_physical_devices()?.first().context("there is no Vulkan device")?;
            let info =
                vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&device_extensions);
            let device = instance.create_device(physical, &info, None)?;
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            Ok(Self {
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
                .present_mode(vk::PresentModeKHR::FIFO)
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
            device.end_command_buffer(commands)?;
            device.queue_submit(self.queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], self.fence)?;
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
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
        Ok(())
    }
}
