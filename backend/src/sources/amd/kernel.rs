//! The `DRM_AMDGPU_INFO` ioctl of `amdgpu_drm.h`, which any user of the render node may call.
#![allow(unsafe_code)]

use std::io;
use std::path::Path;

use rustix::ioctl::{Setter, opcode};

use crate::gpu::{Gpu, RenderNode};
use crate::sources::Problem;

/// `struct drm_amdgpu_info`.
#[repr(C)]
struct Request {
    return_pointer: u64,
    return_size: u32,
    query: u32,
    parameters: [u32; 4],
}

const INFO: u32 = opcode::write::<Request>(b'd', 0x45);
const _: () = assert!(INFO == 0x4020_6445);
/// Asks for a register of the GPU as a whole, and not of one shader engine.
const BROADCAST: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub enum Query {
    BytesMoved = 0x0f,
    Register = 0x15,
    Device = 0x16,
    Evictions = 0x18,
    Faults = 0x1e,
    VramLosses = 0x1f,
}

pub struct Node(RenderNode);

impl Node {
    pub fn open(root: &Path, gpu: &Gpu) -> Result<Self, Problem> {
        match RenderNode::open(root, gpu)? {
            // The same request number means something else to another driver.
            (node, driver) if driver == super::DRIVER => Ok(Self(node)),
            (_, driver) => Err(Problem::failed(format!("The render node belongs to {driver}"))),
        }
    }

    /// The start of the answer. What the kernel leaves out is zero.
    fn ask<const WORDS: usize>(&self, query: Query, parameters: [u32; 4]) -> io::Result<[u32; WORDS]> {
        let mut answer = [0; WORDS];
        let request = Request {
            return_pointer: answer.as_mut_ptr().expose_provenance() as u64,
            return_size: size_of_val(&answer) as u32,
            query: query as u32,
            parameters,
        };
        // SAFETY: the node is amdgpu's, for which this number takes a `Request`. The kernel writes at most
        // `return_size` bytes to `answer`, which outlives the call.
        unsafe { rustix::ioctl::ioctl(&self.0, Setter::<INFO, _>::new(request)) }?;
        Ok(answer)
    }

    pub fn total(&self, query: Query) -> io::Result<u64> {
        self.ask(query, [0; 4]).map(|[low, high]| u64::from(high) << 32 | u64::from(low))
    }

    /// The chip's family, and its revision within that.
    pub fn family(&self) -> io::Result<(u32, u32)> {
        self.ask(Query::Device, [0; 4]).map(|[_, _, external_revision, _, family]| (family, external_revision))
    }

    pub fn register(&self, dword_offset: u32) -> io::Result<u32> {
        self.ask(Query::Register, [dword_offset, 1, BROADCAST, 0]).map(|[value]| value)
    }
}
