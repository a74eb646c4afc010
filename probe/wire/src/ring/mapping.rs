//! The ring's memory, mapped.
#![allow(unsafe_code)]

use std::io;
use std::ops::Deref;
use std::os::fd::BorrowedFd;

use rustix::fs::{SealFlags, fcntl_get_seals, fstat};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::Layout;

pub(super) struct Mapping(*mut Layout);

// SAFETY: the memory holds only atomics, and the mapping belongs to the process, not to a thread.
unsafe impl Send for Mapping {}

impl Mapping {
    pub(super) fn new(memory: BorrowedFd<'_>) -> io::Result<Self> {
        // Memory that its owner could shrink would raise SIGBUS in the reader.
        let is_sealed = fcntl_get_seals(memory)?.contains(SealFlags::SHRINK);
        if !is_sealed || fstat(memory)?.st_size != size_of::<Layout>() as _ {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so nothing in use is replaced.
        let address = unsafe { mmap(std::ptr::null_mut(), size_of::<Layout>(), access, MapFlags::SHARED, memory, 0) }?;
        Ok(Self(address.cast()))
    }
}

impl Deref for Mapping {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        // SAFETY: the mapping is page-aligned, as long as `Layout` and cannot shrink. Every bit pattern is a valid
        // atomic, and atomics may change under a shared reference.
        unsafe { &*self.0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped, and no reference to it outlives `self`.
        let _ = unsafe { munmap(self.0.cast(), size_of::<Layout>()) };
    }
}
