//! An OpenGL game that reaches its swap by any route, and fails if its GL state or errors are not as it left them.
//!
//! It uses the standard library alone, so that the tests can build it for 32 bits with one call of `rustc`. Options:
//!
//! - `--api glx|egl|gles|headless` and `--route linked|dlsym|proc`
//! - `--frames N`, `--until FILE`, `--log FILE` (a line for each frame) and `--sleep-ms N`
//! - `--load N`: the turns of a loop in each pixel
//! - `--draws N[,N…]`: the draw calls of each frame, in turn
//! - `--own-monitor N`: from this frame on, counts with all slots of the driver's first group of counters
//! - `--compile-every N` and `--reopen-every N`: a new program, or a new window and context, this often
//! - `--compiles N`: the programs to make each time
//! - `--spin-ms N`, `--hitch-every N` (spins for 50 ms), `--cap-fps N` and `--cap-spins 1`
//! - `--windows N`: each with a context of its own
//! - `--awkward 1`: uses queries as the probe does, and leaves errors pending over swaps
//! - `--fork 1`: leaves a child behind that does nothing for ten minutes
//!
//! Each call is given live objects that were made here. That is the safety argument for every block.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_ulong, c_void};
use std::io::Write;
use std::mem::transmute_copy;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

#[path = "test-game/pace.rs"]
mod pace;

type Handle = *mut c_void;

const SIZE: i32 = 64;
const INVALID_ENUM: u32 = 0x500;
const QUERY_BUFFER: u32 = 0x9192;
const VERTICES_SUBMITTED: u32 = 0x82EE;
const SAMPLES_PASSED: u32 = 0x8914;
const EGL_NONE: i32 = 0x3038;

#[allow(clippy::duplicated_attributes, reason = "each names another library")]
#[link(name = "libX11.so.6", modifiers = "+verbatim")]
#[link(name = "libGL.so.1", modifiers = "+verbatim")]
#[link(name = "libEGL.so.1", modifiers = "+verbatim")]
unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
    fn fork() -> i32;

    fn XOpenDisplay(name: *const c_char) -> Handle;
    fn XDefaultRootWindow(display: Handle) -> c_ulong;
    fn XCreateSimpleWindow(
        _: Handle,
        _: c_ulong,
        _: i32,
        _: i32,
        _: i32,
        _: i32,
        _: u32,
        _: c_ulong,
        _: c_ulong,
    ) -> c_ulong;
    fn XMapWindow(display: Handle, window: c_ulong);

    fn glXGetProcAddressARB(name: *const c_char) -> Handle;
    fn glXChooseVisual(display: Handle, screen: i32, wishes: *const i32) -> Handle;
    fn glXCreateContext(display: Handle, visual: Handle, share: Handle, is_direct: i32) -> Handle;
    fn glXMakeCurrent(display: Handle, window: Handle, context: Handle) -> i32;
    fn glXDestroyContext(display: Handle, context: Handle);
    fn glXSwapBuffers(display: Handle, window: Handle);

    fn eglGetProcAddress(name: *const c_char) -> Handle;
    fn eglGetPlatformDisplay(platform: u32, native: Handle, wishes: Handle) -> Handle;
    fn eglInitialize(display: Handle, major: Handle, minor: Handle) -> u32;
    fn eglBindAPI(api: u32) -> u32;
    fn eglChooseConfig(display: Handle, wishes: *const i32, configs: *mut Handle, room: i32, count: *mut i32) -> u32;
    fn eglCreateWindowSurface(display: Handle, config: Handle, window: Handle, wishes: *const i32) -> Handle;
    fn eglCreatePbufferSurface(display: Handle, config: Handle, wishes: *const i32) -> Handle;
    fn eglCreateContext(display: Handle, config: Handle, share: Handle, wishes: *const i32) -> Handle;
    fn eglMakeCurrent(display: Handle, draw: Handle, read: Handle, context: Handle) -> u32;
    fn eglSwapInterval(display: Handle, interval: i32) -> u32;
    fn eglDestroyContext(display: Handle, context: Handle) -> u32;
    fn eglSwapBuffers(display: Handle, surface: Handle);

    fn glCreateProgram() -> u32;
    fn glCreateShader(kind: u32) -> u32;
    fn glShaderSource(shader: u32, count: i32, texts: *const *const c_char, lengths: *const i32);
    fn glCompileShader(shader: u32);
    fn glAttachShader(program: u32, shader: u32);
    fn glLinkProgram(program: u32);
    fn glUseProgram(program: u32);
    fn glDrawArrays(mode: u32, first: i32, count: i32);
    fn glFinish();
    fn glEnable(what: u32);
    fn glGetError() -> u32;
    fn glGetIntegerv(what: u32, answer: *mut u32);
    fn glBindBuffer(kind: u32, buffer: u32);

    fn glEndQuery(kind: u32);
}

struct Options(HashMap<String, String>);

impl Options {
    fn parse() -> Self {
        let arguments: Vec<_> = std::env::args().skip(1).collect();
        Self(arguments.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.text(name).map(|text| text.parse().expect(name))
    }
}

struct Game {
    api: String,
    route: String,
    x11: Handle,
    /// Of GLX or of EGL.
    display: Handle,
}

struct Window {
    surface: Handle,
    context: Handle,
}

impl Game {
    fn new(options: &Options) -> Self {
        let api = options.text("--api").unwrap_or("glx").to_owned();
        // SAFETY: see the module comment.
        unsafe {
            let x11 = if api == "headless" { null_mut() } else { XOpenDisplay(null()) };
            let display = match api.as_str() {
                "glx" => x11,
                "headless" => eglGetPlatformDisplay(0x31DD, x11, null_mut()),
                _ => eglGetPlatformDisplay(0x31D5, x11, null_mut()),
            };
            assert!(!display.is_null() && (api == "glx" || eglInitialize(display, null_mut(), null_mut()) != 0));
            Self { api, route: options.text("--route").unwrap_or("linked").to_owned(), x11, display }
        }
    }

    /// `linked` is the function of that name.
    fn find<Function>(&self, name: &CStr, linked: Function) -> Function {
        let is_egl = self.api != "glx";
        // SAFETY: see the module comment.
        unsafe {
            let library = if name.to_bytes().starts_with(b"egl") { c"libEGL.so.1" } else { c"libGL.so.1" };
            let found = match self.route.as_str() {
                "linked" => return linked,
                "dlsym" => dlsym(dlopen(library.as_ptr(), 1), name.as_ptr()),
                _ if is_egl => eglGetProcAddress(name.as_ptr()),
                _ => glXGetProcAddressARB(name.as_ptr()),
            };
            assert!(!found.is_null(), "{name:?} is missing");
            transmute_copy(&found)
        }
    }

    fn open(&self, load: u64) -> Window {
        // SAFETY: see the module comment.
        let window = unsafe {
            let native = || {
                let window = XCreateSimpleWindow(self.x11, XDefaultRootWindow(self.x11), 0, 0, SIZE, SIZE, 0, 0, 0);
                XMapWindow(self.x11, window);
                window as Handle
            };
            if self.api == "glx" {
                let rgba_with_two_buffers = glXChooseVisual(self.x11, 0, [4, 5, 0].as_ptr());
                Window { surface: native(), context: glXCreateContext(self.x11, rgba_with_two_buffers, null_mut(), 1) }
            } else {
                let (is_headless, mut config) = (self.api == "headless", null_mut());
                let wishes = [0x3033, if is_headless { 1 } else { 4 }, 0x3040, 8, 0x3024, 8, EGL_NONE];
                eglBindAPI(if self.api == "gles" { 0x30A0 } else { 0x30A2 });
                eglChooseConfig(self.display, wishes.as_ptr(), &mut config, 1, &mut 0);
                let surface = match is_headless {
                    true => {
                        eglCreatePbufferSurface(self.display, config, [0x3057, SIZE, 0x3056, SIZE, EGL_NONE].as_ptr())
                    }
                    false => eglCreateWindowSurface(self.display, config, native(), null()),
                };
                Window {
                    surface,
                    context: eglCreateContext(self.display, config, null_mut(), [0x3098, 3, EGL_NONE].as_ptr()),
                }
            }
        };
        self.make_current(&window);
        // SAFETY: see the module comment.
        assert!(self.api == "glx" || unsafe { eglSwapInterval(self.display, 0) } != 0);
        self.compile(load);
        window
    }

    fn look_up(&self, name: &CStr) -> Handle {
        // SAFETY: see the module comment.
        unsafe {
            if self.api == "glx" { glXGetProcAddressARB(name.as_ptr()) } else { eglGetProcAddress(name.as_ptr()) }
        }
    }

    fn make_current(&self, &Window { surface, context }: &Window) {
        // SAFETY: see the module comment.
        assert!(unsafe {
            match self.api.as_str() {
                "glx" => glXMakeCurrent(self.display, surface, context) != 0,
                _ => eglMakeCurrent(self.display, surface, surface, context) != 0,
            }
        });
    }

    fn close(&self, window: &Window) {
        self.make_current(&Window { surface: null_mut(), context: null_mut() });
        // SAFETY: see the module comment.
        unsafe {
            match self.api.as_str() {
                "glx" => glXDestroyContext(self.display, window.context),
                _ => _ = eglDestroyContext(self.display, window.context),
            }
        }
    }

    /// Two compiles and a link, for a triangle that covers the window.
    fn compile(&self, load: u64) {
        let vertex = "void main() { gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1); }";
        let pixel = format!(
            "out vec4 c; void main() {{ c = gl_FragCoord; for (int i = 0; i < {load}; i++) c = sin(c + float(i)); }}"
        );
        let compile = self.find(c"glCompileShader", glCompileShader as unsafe extern "C" fn(u32));
        let link = self.find(c"glLinkProgram", glLinkProgram as unsafe extern "C" fn(u32));
        // SAFETY: see the module comment.
        unsafe {
            let program = glCreateProgram();
            for (kind, text) in [(0x8B31, vertex), (0x8B30, &pixel)] {
                let (shader, text) = (glCreateShader(kind), format!("#version 300 es\nprecision highp float;{text}\0"));
                glShaderSource(shader, 1, &text.as_ptr().cast(), null());
                compile(shader);
                glAttachShader(program, shader);
            }
            link(program);
            glUseProgram(program);
        }
    }
}

/// Draws inside queries whose names were never asked for, and leaves a query buffer bound and an error pending.
fn draw_awkwardly(game: &Game, frame: u64) {
    let kind = if frame < 20 { SAMPLES_PASSED } else { VERTICES_SUBMITTED };
    // SAFETY: see the module comment.
    unsafe {
        let begin: unsafe extern "C" fn(u32, u32) = transmute_copy(&game.look_up(c"glBeginQuery"));
        begin(kind, 1 + frame as u32 % 500);
        glDrawArrays(4, 0, 3);
        glEndQuery(kind);
        glBindBuffer(QUERY_BUFFER, 7);
        assert_eq!(glGetError(), 0, "the game's own queries failed in frame {frame}");
        glEnable(0);
    }
}

/// Draws inside a monitor of `GL_AMD_performance_monitor` that takes all of a Tesla's slots.
fn draw_monitored(game: &Game, draw: impl FnOnce()) {
    // SAFETY: see the module comment; these are the types of those names.
    unsafe {
        let find = |name| game.look_up(name);
        let [make, delete]: [unsafe extern "C" fn(i32, *mut u32); 2] =
            transmute_copy(&[c"glGenPerfMonitorsAMD", c"glDeletePerfMonitorsAMD"].map(find));
        let [begin, end]: [unsafe extern "C" fn(u32); 2] =
            transmute_copy(&[c"glBeginPerfMonitorAMD", c"glEndPerfMonitorAMD"].map(find));
        let select: unsafe extern "C" fn(u32, u8, u32, i32, *const u32) =
            transmute_copy(&find(c"glSelectPerfMonitorCountersAMD"));
        let mut monitor = 0;
        make(1, &mut monitor);
        select(monitor, 1, 0, 4, [0, 1, 2, 3].as_ptr());
        begin(monitor);
        draw();
        end(monitor);
        delete(1, &mut monitor);
    }
}

fn main() {
    let options = Options::parse();
    let (game, load) = (Game::new(&options), options.number("--load").unwrap_or(0));
    let mut log = options.text("--log").map(|path| std::fs::File::create(path).expect("--log"));
    let mut windows: Vec<_> = (0..options.number("--windows").unwrap_or(1)).map(|_| game.open(load)).collect();
    let swap: unsafe extern "C" fn(Handle, Handle) = match game.api.as_str() {
        "glx" => game.find(c"glXSwapBuffers", glXSwapBuffers as _),
        _ => game.find(c"eglSwapBuffers", eglSwapBuffers as _),
    };
    let [compile_every, reopen_every, sleep_ms, awkward] =
        ["--compile-every", "--reopen-every", "--sleep-ms", "--awkward"].map(|name| options.number(name));
    let compiles = options.number("--compiles").unwrap_or(1);
    let own_monitor = options.number("--own-monitor");
    let draws: Vec<u32> =
        options.text("--draws").unwrap_or("1").split(',').map(|it| it.parse().expect("--draws")).collect();
    let until = options.text("--until").map(std::path::Path::new);
    let [spin_ms, hitch_every] = ["--spin-ms", "--hitch-every"].map(|name| options.number(name));
    let mut limiter =
        options.number("--cap-fps").map(|fps| pace::Limiter::new(fps, options.text("--cap-spins").is_some()));
    let has_several = windows.len() > 1;
    for frame in (0..options.number("--frames").unwrap_or(100)).take_while(|_| until.is_none_or(|path| !path.exists()))
    {
        let is_due = |period: Option<u64>| period.is_some_and(|period| (frame + 1) % period == 0);
        std::thread::sleep(Duration::from_millis(sleep_ms.unwrap_or(0)));
        limiter.iter_mut().for_each(pace::Limiter::wait);
        pace::spin_until(
            Instant::now() + Duration::from_millis(spin_ms.unwrap_or(0) + 50 * u64::from(is_due(hitch_every))),
        );
        for window in &mut windows {
            if is_due(reopen_every) {
                game.close(window);
                *window = game.open(load);
            }
            has_several.then(|| game.make_current(window));
            if is_due(compile_every) {
                // No two are alike, so that no cache has them. The last is the one that is drawn with.
                (1..compiles).map(|unused| frame * compiles + unused).chain([load]).for_each(|load| game.compile(load));
            }
            // SAFETY: see the module comment.
            unsafe {
                let draw = || (0..draws[frame as usize % draws.len()]).for_each(|_| glDrawArrays(4, 0, 3));
                match (awkward, own_monitor) {
                    (Some(_), _) => draw_awkwardly(&game, frame),
                    (_, Some(first)) if frame >= first => draw_monitored(&game, draw),
                    _ => draw(),
                }
                // A headless swap does not hold the game back to the pace of the GPU.
                (game.api == "headless").then(|| glFinish());
                swap(game.display, window.surface);
                assert_eq!([glGetError(), glGetError()], [awkward.map_or(0, |_| INVALID_ENUM), 0], "in frame {frame}");
                if awkward.is_some() {
                    let mut bound = 0;
                    glGetIntegerv(QUERY_BUFFER + 1, &mut bound);
                    assert_eq!(bound, 7, "the query buffer after frame {frame}");
                }
            }
        }
        log.iter_mut().for_each(|log| log.write_all(b"swap\n").expect("--log"));
    }
    // SAFETY: the child only sleeps and exits.
    if options.number("--fork").is_some() && unsafe { fork() } == 0 {
        return std::thread::sleep(Duration::from_secs(600));
    }
    windows.iter().for_each(|window| game.close(window));
}
