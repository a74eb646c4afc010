//! The OpenGL that the probe uses. Only what the context's version and extensions promise is called, so that the game
//! never finds an error that it did not cause.

use std::ffi::{CStr, c_char};

use super::Handle;
use super::platform::Platform;

pub const COMPILE_STATUS: u32 = 0x8B81;
pub const LINK_STATUS: u32 = 0x8B82;
pub const TIMESTAMP: u32 = 0x8E28;
pub const QUERY_RESULT: u32 = 0x8866;
pub const QUERY_RESULT_AVAILABLE: u32 = 0x8867;
pub const QUERY_BUFFER: u32 = 0x9192;
pub const QUERY_BUFFER_BINDING: u32 = 0x9193;
pub const CURRENT_QUERY: u32 = 0x8865;
/// In the order of `record::Statistics`.
pub const STATISTICS: [u32; 6] = [0x82EE, 0x82EF, 0x82F0, 0x82F7, 0x82F4, 0x82F5];

const RENDERER: u32 = 0x1F01;
const VERSION: u32 = 0x1F02;
const EXTENSIONS: u32 = 0x1F03;
const NUM_EXTENSIONS: u32 = 0x821D;
const QUERY_COUNTER_BITS: u32 = 0x8864;

macro_rules! functions {
    ($table:ident: $($field:ident = $name:literal $(+ $suffix:ident)? ($($type:ty),*) $(-> $result:ty)?;)*) => {
        pub struct $table { $(pub $field: unsafe extern "C" fn($($type),*) $(-> $result)?,)* }

        impl $table {
            /// The queries of OpenGL ES are an extension, with a suffix on each name.
            fn load(platform: Platform, is_embedded: bool) -> Option<Self> {
                let find = |name: &str, suffix: &str| {
                    let name = std::ffi::CString::new([name, if is_embedded { suffix } else { "" }].concat()).ok()?;
                    Some(platform.function(&name)).filter(|function| !function.is_null())
                };
                Some(Self { $($field: {
                    let function = find($name, concat!("" $(, stringify!($suffix))?))?;
                    // SAFETY: the specification gives this name this type.
                    unsafe { std::mem::transmute::<Handle, unsafe extern "C" fn($($type),*) $(-> $result)?>(function) }
                },)* })
            }
        }
    };
}

pub(super) use functions;

functions! {
    Functions:
    get_string = "glGetString"(u32) -> *const c_char;
    get_indexed_string = "glGetStringi"(u32, u32) -> *const c_char;
    get_integer = "glGetIntegerv"(u32, *mut u32);
    get_long_integer = "glGetInteger64v"(u32, *mut u64);
    flush = "glFlush"();
    bind_buffer = "glBindBuffer"(u32, u32);
    make_queries = "glGenQueries" + EXT (i32, *mut u32);
    delete_queries = "glDeleteQueries" + EXT (i32, *const u32);
    begin_query = "glBeginQuery" + EXT (u32, u32);
    end_query = "glEndQuery" + EXT (u32);
    stamp = "glQueryCounter" + EXT (u32, u32);
    get_query_kind = "glGetQueryiv" + EXT (u32, u32, *mut u32);
    get_query = "glGetQueryObjectui64v" + EXT (u32, u32, *mut u64);
}

/// What a context that has time stamps can do.
pub struct Abilities {
    pub gl: Functions,
    pub stamp_bits: u32,
    pub has_query_buffers: bool,
    pub has_statistics: bool,
    /// llvmpipe takes a stamp when it draws the last tile of the scene that holds it, which is after most of a frame's
    /// work. There, a frame starts when the swap has returned and the frame before is done.
    pub defers_stamps: bool,
}

/// Whether it is OpenGL ES, and the major and minor version.
fn parse_version(text: &str) -> Option<(bool, (u32, u32))> {
    let numbers = text.strip_prefix("OpenGL ES ");
    let mut parts = numbers.unwrap_or(text).split(|letter: char| !letter.is_ascii_digit()).map(str::parse);
    Some((numbers.is_some(), (parts.next()?.ok()?, parts.next()?.ok()?)))
}

/// What a context says of itself. The strings are the driver's, and last as long as the context.
pub struct Identity<'a> {
    gl: Functions,
    is_embedded: bool,
    version: (u32, u32),
    pub renderer: &'a str,
    pub extensions: Vec<&'a str>,
}

impl Identity<'_> {
    /// # Safety
    /// A context of the platform is current.
    pub unsafe fn of_current_context(platform: Platform) -> Option<Self> {
        // SAFETY: each call is in every version, or comes after the check for it. Strings are null or C strings.
        unsafe {
            let text = |text: *const c_char| (!text.is_null()).then(|| CStr::from_ptr(text).to_str().ok()).flatten();
            let (is_embedded, version) = parse_version(text((Functions::load(platform, false)?.get_string)(VERSION))?)?;
            let gl = Functions::load(platform, is_embedded)?;
            let extensions: Vec<_> = if version < (3, 0) {
                text((gl.get_string)(EXTENSIONS))?.split(' ').collect()
            } else {
                let mut count = 0;
                (gl.get_integer)(NUM_EXTENSIONS, &mut count);
                (0..count).filter_map(|index| text((gl.get_indexed_string)(EXTENSIONS, index))).collect()
            };
            Some(Self { renderer: text((gl.get_string)(RENDERER))?, gl, is_embedded, version, extensions })
        }
    }
}

impl Abilities {
    /// # Safety
    /// A context of the platform is current.
    pub unsafe fn of_current_context(platform: Platform) -> Option<Self> {
        // SAFETY: the caller's promise, and the one call comes after the check for it.
        unsafe {
            let Identity { gl, is_embedded, version, renderer, extensions } = Identity::of_current_context(platform)?;
            let has = |since, extension| !is_embedded && (version >= since || extensions.contains(&extension));
            let has_stamps = (has((3, 3), "GL_ARB_timer_query") && has((3, 2), "GL_ARB_sync"))
                || (is_embedded && version >= (3, 0) && extensions.contains(&"GL_EXT_disjoint_timer_query"));
            let mut stamp_bits = 0;
            if has_stamps {
                (gl.get_query_kind)(TIMESTAMP, QUERY_COUNTER_BITS, &mut stamp_bits);
            }
            (stamp_bits > 0).then(|| Self {
                stamp_bits,
                has_query_buffers: has((4, 4), "GL_ARB_query_buffer_object"),
                has_statistics: version >= (4, 3) && has((4, 6), "GL_ARB_pipeline_statistics_query"),
                defers_stamps: renderer.starts_with("llvmpipe"),
                gl,
            })
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_read_as_drivers_write_them() {
        let texts = ["4.6.0 NVIDIA 550.1", "2.1 Mesa 22.3.6", "OpenGL ES 3.2 Mesa 22.3.6", "OpenGL ES-CM 1.1 Mesa"];
        let expected = [Some((false, (4, 6))), Some((false, (2, 1))), Some((true, (3, 2))), None];
        assert_eq!(texts.map(super::parse_version), expected);
    }
}
