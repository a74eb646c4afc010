//! The few questions that the probe asks of GLX and EGL. It links to neither, and uses the one that the game loaded.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;

use super::{Handle, linker};
use crate::streams::Target;

const EGL_DRAW: i32 = 0x3059;
const EGL_LARGEST_PBUFFER: i32 = 0x3058;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Glx,
    Egl,
}

struct Library {
    get_proc_address: unsafe extern "C" fn(*const c_char) -> Handle,
    current_context: unsafe extern "C" fn() -> usize,
    current_display: unsafe extern "C" fn() -> usize,
    /// A surface of EGL, or a drawable of GLX, whose function takes no argument.
    current_surface: Handle,
}

// SAFETY: it holds only the addresses of functions.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Platform {
    fn find(self, name: &CStr) -> Option<Handle> {
        let libraries: &[_] = if self == Self::Glx { &[c"libGLX.so.0", c"libGL.so.1"] } else { &[c"libEGL.so.1"] };
        libraries.iter().find_map(|library| linker::in_library(library, name))
    }

    fn library(self) -> Option<&'static Library> {
        static LIBRARIES: [OnceLock<Option<Library>>; 2] = [const { OnceLock::new() }; 2];
        let load = || {
            let names = match self {
                Self::Glx => [
                    c"glXGetProcAddressARB",
                    c"glXGetCurrentContext",
                    c"glXGetCurrentDisplay",
                    c"glXGetCurrentDrawable",
                ],
                Self::Egl => {
                    [c"eglGetProcAddress", c"eglGetCurrentContext", c"eglGetCurrentDisplay", c"eglGetCurrentSurface"]
                }
            };
            let [get_proc_address, context, display, surface] = names.map(|name| self.find(name));
            // SAFETY: these are the types of those names; handles and drawables are as wide as a pointer.
            #[allow(clippy::missing_transmute_annotations)]
            Some(unsafe {
                Library {
                    get_proc_address: transmute(get_proc_address?),
                    current_context: transmute(context?),
                    current_display: transmute(display?),
                    current_surface: surface?,
                }
            })
        };
        LIBRARIES[self as usize].get_or_init(load).as_ref()
    }

    /// Null, or a function that may be called only if the context's version or extensions promise it.
    pub fn function(self, name: &CStr) -> Handle {
        // SAFETY: the name is a C string.
        self.library().map_or(Handle::default(), |library| unsafe { (library.get_proc_address)(name.as_ptr()) })
    }

    pub fn current_context(self) -> Option<usize> {
        // SAFETY: this can be asked at any time.
        Some(unsafe { (self.library()?.current_context)() }).filter(|context| *context != 0)
    }

    pub fn current_surface(self) -> Option<u64> {
        let function = self.library()?.current_surface;
        // SAFETY: these are the two types of the function, and it can be called at any time.
        let surface = unsafe {
            match self {
                Self::Glx => transmute::<Handle, unsafe extern "C" fn() -> usize>(function)(),
                Self::Egl => transmute::<Handle, unsafe extern "C" fn(i32) -> usize>(function)(EGL_DRAW),
            }
        };
        (surface != 0).then_some(surface as u64)
    }

    pub fn current_target(self) -> Option<Target> {
        // SAFETY: this can be asked at any time.
        Some(Target { owner: unsafe { (self.library()?.current_display)() }, handle: self.current_surface()? })
    }

    /// Whether the current surface is an EGL pbuffer, whose swap does nothing, not even a flush.
    pub fn is_headless(self, current: Target) -> bool {
        let Some(query) = (self == Self::Egl).then(|| self.find(c"eglQuerySurface")).flatten() else { return false };
        let mut answer = -1;
        // SAFETY: this is the function's type, and the surface is live. For other surfaces, `answer` is left alone.
        unsafe {
            let query = transmute::<Handle, unsafe extern "C" fn(usize, usize, i32, *mut i32) -> u32>(query);
            query(current.owner, current.handle as usize, EGL_LARGEST_PBUFFER, &mut answer);
        }
        answer != -1
    }
}
