//! The OpenGL hook: what the probe does in the GLX, EGL and GL calls that it stands in for.
//!
//! Each hook is called with arguments that are valid for the function of its name, and passes them on unchanged.
//! The probe takes no error from the game: it calls `glGetError` only where `counters` puts the error back, and makes no
//! EGL call after one of the game's that may have failed.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use frameglass_wire::record::{Api, Counting, PresentMode, Timing};

use crate::streams::{Facts, Target, with_streams};
use crate::{activity, contained, if_free, monitors, now_ns, program};
use platform::Platform;
use routes::hooks;

mod context;
pub mod counters;
mod functions;
mod imports;
mod linker;
mod platform;
mod routes;

type Handle = *mut c_void;

static HAS_SWAPPED: AtomicBool = AtomicBool::new(false);

pub fn has_swapped() -> bool {
    HAS_SWAPPED.load(Relaxed)
}

// Only GLX's and EGL's core is exported. Games keep the other functions in variables of the same name, which an export
// would take the place of.
hooks! {
    export fn glXGetProcAddress(name: *const c_char) -> Handle = |next| look_up(name, next);
    export fn glXGetProcAddressARB(name: *const c_char) -> Handle = |next| look_up(name, next);
    export fn eglGetProcAddress(name: *const c_char) -> Handle = |next| look_up(name, next);

    export fn glXSwapBuffers(display: Handle, drawable: c_ulong) -> () =
        |next| swap(Platform::Glx, target(display, drawable as usize), next);
    private fn glXSwapBuffersMscOML(display: Handle, drawable: c_ulong, at: i64, divisor: i64, remainder: i64) -> i64 =
        |next| swap(Platform::Glx, target(display, drawable as usize), next);
    export fn eglSwapBuffers(display: Handle, surface: Handle) -> u32 =
        |next| swap(Platform::Egl, target(display, surface.addr()), next);
    private fn eglSwapBuffersWithDamageKHR(display: Handle, surface: Handle, areas: *const i32, count: i32) -> u32 =
        |next| swap(Platform::Egl, target(display, surface.addr()), next);
    private fn eglSwapBuffersWithDamageEXT(display: Handle, surface: Handle, areas: *const i32, count: i32) -> u32 =
        |next| swap(Platform::Egl, target(display, surface.addr()), next);

    private fn glXSwapIntervalEXT(display: Handle, drawable: c_ulong, interval: c_int) -> () =
        |next| set_interval(|| Some(target(display, drawable as usize)), interval, next);
    private fn glXSwapIntervalMESA(interval: c_int) -> c_int =
        |next| set_interval(|| Platform::Glx.current_target(), interval, next);
    private fn glXSwapIntervalSGI(interval: c_int) -> c_int =
        |next| set_interval(|| Platform::Glx.current_target().filter(|_| interval > 0), interval, next);
    export fn eglSwapInterval(display: Handle, interval: c_int) -> u32 =
        |next| set_interval(|| Platform::Egl.current_target(), interval.max(0), next);

    export fn glXMakeCurrent(display: Handle, drawable: c_ulong, new: Handle) -> c_int =
        |next| make_current(Platform::Glx, new.addr(), next);
    export fn glXMakeContextCurrent(display: Handle, draw: c_ulong, read: c_ulong, new: Handle) -> c_int =
        |next| make_current(Platform::Glx, new.addr(), next);
    export fn eglMakeCurrent(display: Handle, draw: Handle, read: Handle, new: Handle) -> u32 =
        |next| make_current(Platform::Egl, new.addr(), next);
    export fn eglReleaseThread() -> u32 = |next| make_current(Platform::Egl, 0, next);
    export fn glXDestroyContext(display: Handle, gone: Handle) -> () =
        |next| after(|| forget(Platform::Glx, |handle, _| handle == gone.addr()), next);
    export fn eglDestroyContext(display: Handle, gone: Handle) -> u32 =
        |next| after(|| forget(Platform::Egl, |handle, _| handle == gone.addr()), next);
    export fn eglTerminate(display: Handle) -> u32 =
        |next| after(|| forget(Platform::Egl, |_, target| target.owner == display.addr()), next);
    export fn eglDestroySurface(display: Handle, surface: Handle) -> u32 =
        |next| after(|| with_streams(|streams| streams.destroyed(target(display, surface.addr()))), next);

    private fn glCompileShader(shader: u32) -> () = |next| compile(1, next);
    private fn glLinkProgram(program: u32) -> () = |next| compile(1, next);
    private fn glCompileShaderARB(shader: u32) -> () = |next| compile(1, next);
    private fn glLinkProgramARB(program: u32) -> () = |next| compile(1, next);
    private fn glProgramStringARB(kind: u32, format: u32, length: i32, text: Handle) -> () = |next| compile(1, next);
    private fn glCreateShaderProgramv(kind: u32, count: i32, texts: Handle) -> u32 = |next| compile(1, next);
    private fn glProgramBinary(program: u32, format: u32, binary: Handle, length: i32) -> () = |next| compile(1, next);
    // A driver that compiles on threads of its own makes the game wait when it asks how that went.
    private fn glGetShaderiv(shader: u32, what: u32, answer: *mut i32) -> () = |next| ask_status(what, next);
    private fn glGetProgramiv(program: u32, what: u32, answer: *mut i32) -> () = |next| ask_status(what, next);

    private fn glBeginQuery(kind: u32, query: u32) -> () = |next| after(|| context::make_way(kind), next);
    private fn glBeginQueryARB(kind: u32, query: u32) -> () = |next| after(|| context::make_way(kind), next);
    private fn glBeginQueryIndexed(kind: u32, index: u32, query: u32) -> () =
        |next| after(|| context::make_way(kind), next);

    private fn glGenPerfMonitorsAMD(count: i32, monitors: *mut u32) -> () = |next| make_monitor(next);
    private fn glCreatePerfQueryINTEL(kind: u32, query: *mut u32) -> () = |next| make_monitor(next);
    private fn glBeginPerfMonitorAMD(monitor: u32) -> () = |next| begin_monitor(next);
    private fn glBeginPerfQueryINTEL(query: u32) -> () = |next| begin_monitor(next);
}

fn target(display: Handle, drawable: usize) -> Target {
    Target { owner: display.addr(), handle: drawable as u64 }
}

fn after<T>(ours: impl FnOnce() -> Option<()>, next: impl FnOnce() -> T) -> T {
    contained(ours);
    next()
}

/// Another hook, or a library built on this API, may pass the game's call through us again. It counts once.
#[inline]
fn outermost<T, Next: FnOnce() -> T>(next: Next, ours: impl FnOnce(Next) -> T) -> T {
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    IS_INSIDE.with(|is_inside| {
        if is_inside.get() || !program::is_attached() {
            return next();
        }
        is_inside.set(true);
        let result = ours(next);
        is_inside.set(false);
        result
    })
}

fn make_current<T: Default + PartialEq>(platform: Platform, new: usize, next: impl FnOnce() -> T) -> T {
    static FIRST: Once = Once::new();
    counters::is_awake().then(|| counters::switch(new));
    let result = after(|| context::switch(platform, new), next);
    if new != 0 && result != T::default() && program::is_attached() {
        FIRST.call_once(|| {
            with_streams(|streams| streams.start());
            counters::is_awake().then(|| counters::introduce(platform));
        });
    }
    result
}

fn forget(platform: Platform, is_gone: impl Fn(usize, Target) -> bool) -> Option<()> {
    counters::forget(platform, &is_gone);
    context::forget(platform, is_gone)
}

fn make_monitor(next: impl FnOnce()) {
    counters::make_way();
    next();
}

/// This is the one call that the probe may hold back: with our monitor still running on another thread, it could crash.
fn begin_monitor(next: impl FnOnce()) {
    counters::wait_for_way().then(next);
}

fn look_up(name: *const c_char, next: impl FnOnce() -> Handle) -> Handle {
    let found = next();
    // SAFETY: a name that is not null is a C string.
    if name.is_null() { found } else { routes::stand_in(unsafe { CStr::from_ptr(name) }, found) }
}

fn compile<T>(count: u32, next: impl FnOnce() -> T) -> T {
    outermost(next, |next| {
        // The compiles before the first frame count too.
        static START: Once = Once::new();
        START.call_once(|| _ = with_streams(|streams| streams.start()));
        activity::compile(count, next)
    })
}

fn ask_status(what: u32, next: impl FnOnce()) {
    if matches!(what, functions::COMPILE_STATUS | functions::LINK_STATUS) { compile(0, next) } else { next() }
}

fn set_interval<T>(target: impl FnOnce() -> Option<Target>, interval: c_int, next: impl FnOnce() -> T) -> T {
    let mode = match interval {
        ..0 => PresentMode::FifoRelaxed,
        0 => PresentMode::Immediate,
        1.. => PresentMode::Fifo,
    };
    let note = || {
        let target = program::is_attached().then(target)??;
        with_streams(|streams| {
            streams.meet(target);
            streams.set_mode(target, mode);
        })
    };
    after(note, next)
}

#[inline]
fn swap<T>(platform: Platform, target: Target, next: impl FnOnce() -> T) -> T {
    outermost(next, |next| {
        if !HAS_SWAPPED.load(Relaxed) {
            HAS_SWAPPED.store(true, Relaxed);
            with_streams(|streams| streams.start());
        }
        let present_ns = now_ns();
        let has_open_work = context::is_any_frame_open() || counters::is_awake();
        if monitors::is_idle(present_ns) && !has_open_work {
            return next();
        }
        let send = |timing, counting| {
            with_streams(|streams| {
                streams.meet(target);
                streams.presented(target, present_ns, Facts { api: Api::OpenGl, timing, counting })
            })?
        };
        // Until a monitor comes, the game's contexts are left alone.
        let is_wanted = monitors::is_watched() || has_open_work;
        let shared = contained(|| is_wanted.then(|| context::drawing_to(platform, target))?);
        let Some(mut context) = shared.as_deref().and_then(if_free) else {
            send(Timing::Skipped, Counting::Possible);
            return activity::PRESENT_NS.time(next);
        };
        let serial = send(context.timing(), context.counting());
        contained(|| context.end_frame(serial));
        let is_counted = counters::is_awake() && counters::end_frame(platform, target, present_ns);
        let result = activity::PRESENT_NS.time(next);
        is_counted.then(|| counters::begin_frame(present_ns));
        contained(|| serial.and_then(|_| context.begin_frame(present_ns)));
        result
    })
}
