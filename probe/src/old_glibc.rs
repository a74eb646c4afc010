//! Lets a probe that was built on a new system load in a container with glibc 2.17, by asking for nothing newer.
#![allow(unsafe_code)]

use std::arch::global_asm;

/// glibc 2.34 moved these out of `libdl`, which `build.rs` links, and gave them new versions.
macro_rules! first_versions {
    ($($name:literal @ $version:literal),*) => {
        global_asm!($(concat!(".symver ", $name, ", ", $name, "@GLIBC_", $version)),*);
    };
}

#[cfg(target_arch = "x86_64")]
first_versions!("dlopen" @ "2.2.5", "dladdr" @ "2.2.5", "dlvsym" @ "2.2.5");
#[cfg(target_arch = "x86")]
first_versions!("dlopen" @ "2.1", "dladdr" @ "2.0", "dlvsym" @ "2.1");

/// Defines a function for this library alone.
macro_rules! replace {
    ($($name:literal),* => $function:ident) => {
        global_asm!($(concat!(".weak ", $name), concat!(".hidden ", $name), concat!($name, ":"),)* "jmp {}", sym $function);
    };
}

// The standard library wants these only to describe a panic.
replace!("stat64", "fstat64", "statx" => unsupported);
replace!("gettid" => thread_id);

extern "C" fn unsupported() -> libc::c_int {
    // SAFETY: this is the calling thread's own `errno`.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

extern "C" fn thread_id() -> libc::pid_t {
    rustix::thread::gettid().as_raw_pid()
}
