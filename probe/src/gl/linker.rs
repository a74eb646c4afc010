//! Our `dlsym`, through which SDL and most engines find OpenGL, and our own use of the real one.
//!
//! glibc answers `RTLD_NEXT` and `RTLD_DEFAULT` by the caller's address, so a wrapper that called it would change the
//! answers. Ours first picks who is to answer, and then jumps there with the game's return address still in place.

use std::ffi::{CStr, c_char};
use std::mem::{MaybeUninit, transmute};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::Handle;
use super::routes::Hook;

type Dlsym = unsafe extern "C" fn(Handle, *const c_char) -> Handle;

/// Where OpenGL's functions are, if a game loaded it privately and so out of the reach of `RTLD_NEXT`.
const LIBRARIES: [&CStr; 6] =
    [c"libGL.so.1", c"libGLX.so.0", c"libEGL.so.1", c"libOpenGL.so.0", c"libGLESv2.so.2", c"libEGL.so"];

/// Takes no lock and allocates nothing: allocators call `dlsym` while they start.
fn cached(cache: &AtomicPtr<std::ffi::c_void>, find: impl FnOnce() -> Handle) -> Dlsym {
    unsafe extern "C" fn find_nothing(_: Handle, _: *const c_char) -> Handle {
        null_mut()
    }
    if cache.load(Relaxed).is_null() {
        cache.store(find(), Relaxed);
    }
    // SAFETY: the cache holds null or a function called `dlsym`.
    unsafe { transmute::<Handle, Option<Dlsym>>(cache.load(Relaxed)) }.unwrap_or(find_nothing)
}

fn libc_dlsym() -> Dlsym {
    static CACHE: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(null_mut());
    let first_version = if cfg!(target_arch = "x86") { c"GLIBC_2.0" } else { c"GLIBC_2.2.5" };
    // SAFETY: both are C strings.
    let find = |version: &CStr| unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) };
    let versions = [first_version, c"GLIBC_2.34"];
    cached(&CACHE, || versions.into_iter().map(find).find(|found| !found.is_null()).unwrap_or_default())
}

/// Another tool's `dlsym`, if one is preloaded after us.
fn next_dlsym() -> Dlsym {
    static CACHE: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(null_mut());
    cached(&CACHE, || find_from_here(libc::RTLD_NEXT, c"dlsym"))
}

fn find_from_here(library: Handle, name: &CStr) -> Handle {
    // SAFETY: the handle is a special one or a loaded library's. The barrier keeps this from becoming a jump, after
    // which glibc would see someone else's address.
    std::hint::black_box(unsafe { libc_dlsym()(library, name.as_ptr()) })
}

/// A function of a library that the game has loaded, past every hook. The library then stays loaded.
pub fn in_library(library: &CStr, name: &CStr) -> Option<Handle> {
    // SAFETY: with `RTLD_NOLOAD`, no code runs.
    let library = unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    (!library.is_null()).then(|| find_from_here(library, name)).filter(|found| !found.is_null())
}

/// What a name would stand for without our export of it.
pub fn after_us(name: &CStr) -> Handle {
    let next = Some(find_from_here(libc::RTLD_NEXT, name)).filter(|next| !next.is_null());
    next.or_else(|| LIBRARIES.iter().find_map(|library| in_library(library, name))).unwrap_or_default()
}

pub fn is_ours(address: Handle) -> bool {
    let library_of = |address: Handle| {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address, and fills `info` when it succeeds.
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init().dli_fbase) }
    };
    library_of(address) == library_of(is_ours as Handle)
}

/// Answers for a name that we hook.
unsafe extern "C" fn find_hooked(library: Handle, name: *const c_char) -> Handle {
    // SAFETY: this is the game's own call, and `choose` has seen that the name is a C string.
    let (found, name) = unsafe { (next_dlsym()(library, name), CStr::from_ptr(name)) };
    if found.is_null() {
        return found;
    }
    let Some(hook) = Hook::named(name) else { return found };
    if hook.is_exported && is_ours(found) && hook.next(0).is_null() {
        // The game would have found nothing. Failing once more leaves it the `dlerror` that it expects.
        return find_from_here(libc::RTLD_NEXT, name);
    }
    hook.stand_in_for(found)
}

#[cfg_attr(test, allow(dead_code))]
unsafe extern "C" fn choose(library: Handle, name: *const c_char) -> Dlsym {
    // SAFETY: a name that is not null is a C string.
    let hook = (!name.is_null()).then(|| Hook::named(unsafe { CStr::from_ptr(name) })).flatten();
    // Whoever asks for `RTLD_NEXT` is a hook, and means the one after itself.
    let depends_on_caller = |hook: &Hook| library == libc::RTLD_NEXT || (library.is_null() && !hook.is_exported);
    if hook.is_none_or(depends_on_caller) { next_dlsym() } else { find_hooked }
}

#[cfg(all(target_arch = "x86_64", not(test)))]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: Handle, name: *const c_char) -> Handle {
    // The third push aligns the stack.
    std::arch::naked_asm!(
        "push rdi", "push rsi", "push rsi", "call {choose}", "pop rsi", "pop rsi", "pop rdi", "jmp rax",
        choose = sym choose,
    )
}

#[cfg(all(target_arch = "x86", not(test)))]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: Handle, name: *const c_char) -> Handle {
    // Old 32-bit games keep the stack aligned to four bytes only.
    std::arch::naked_asm!(
        "push ebp", "mov ebp, esp", "and esp, -16", "sub esp, 8", "push dword ptr [ebp + 12]", "push dword ptr [ebp + 8]",
        "call {choose}", "leave", "jmp eax",
        choose = sym choose,
    )
}
