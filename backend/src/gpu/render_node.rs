//! A GPU's render node, through which its driver takes ioctls. Opening one wakes the GPU.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use rustix::io::Errno;

use super::Gpu;
use crate::event::Reason;
use crate::sources::{Fix, Problem};

pub struct RenderNode(File);

impl AsFd for RenderNode {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl drm::Device for RenderNode {}

impl RenderNode {
    /// With the name of the driver that answers on it.
    pub fn open(root: &Path, gpu: &Gpu) -> Result<(Self, String), Problem> {
        let name = gpu.node_name("renderD").ok_or_else(|| Problem::failed("The GPU has no render node"))?;
        let path = root.join("dev/dri").join(name);
        let failed = |error: io::Error| match Errno::from_io_error(&error) {
            Some(Errno::ACCESS | Errno::PERM) => {
                Problem::new(Reason::NotPermitted, format!("You may not open {}", path.display()))
                    .with_fix(Fix::by_hand("Run this, then log in again", "sudo usermod -aG render \"$USER\""))
            }
            Some(Errno::NOTTY) => Problem::new(Reason::Unsupported, format!("{} is not a device", path.display())),
            _ => Problem::failed(format!("Cannot use {}: {error}", path.display())),
        };
        let node = Self(File::options().read(true).write(true).open(&path).map_err(failed)?);
        let driver = drm::Device::get_driver(&node).map_err(failed)?.name().to_string_lossy().into_owned();
        Ok((node, driver))
    }
}
