//! The ways by which a game reaches a hook, and by which the hook reaches the real function.
//!
//! A game that is linked to OpenGL calls our export, which goes on to the next library that has the name. One that
//! looks a function up gets a copy of the hook that is tied to the answer it would have had. One name can have several
//! answers in a process (a bundled EGL on top of the system's, or another tool's hook), so there are several copies.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::{Handle, linker};
use crate::program;

/// The export, and the copies for functions that are looked up.
pub const ROUTES: usize = 6;

pub struct Hook {
    pub name: &'static CStr,
    pub is_exported: bool,
    pub entries: fn() -> [Handle; ROUTES],
    pub nexts: [AtomicPtr<std::ffi::c_void>; ROUTES],
}

impl Hook {
    pub fn named(name: &CStr) -> Option<&'static Self> {
        super::HOOKS.iter().copied().find(|hook| hook.name == name)
    }

    /// Null if the route leads nowhere, which only the export's can.
    #[inline]
    pub fn next(&self, route: usize) -> Handle {
        let next = self.nexts[route].load(Ordering::Acquire);
        if next.is_null() { self.find_next() } else { next }
    }

    #[cold]
    fn find_next(&self) -> Handle {
        let next = linker::after_us(self.name);
        self.nexts[0].store(next, Ordering::Release);
        next
    }

    /// What to hand out for `real`. When the copies run out, the game gets the real function.
    pub fn stand_in_for(&self, real: Handle) -> Handle {
        let entries = (self.entries)();
        if real.is_null() || entries.contains(&real) || linker::is_ours(real) || !program::is_attached() {
            return real;
        }
        let leads_to_real = |route: &usize| {
            let taken = self.nexts[*route].compare_exchange(null_mut(), real, Ordering::AcqRel, Ordering::Acquire);
            taken.is_ok() || taken == Err(real)
        };
        (1..ROUTES).find(leads_to_real).map_or(real, |route| entries[route])
    }
}

pub fn stand_in(name: &CStr, real: Handle) -> Handle {
    Hook::named(name).map_or(real, |hook| hook.stand_in_for(real))
}

/// Declares the hooks. In each body, `next` makes the game's call.
macro_rules! hooks {
    ($($kind:ident fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = |$next:ident| $body:expr;)*) => {
        static HOOKS: &[&routes::Hook] = &[$(&$name::HOOK),*];

        $(#[allow(non_snake_case, clippy::unused_unit)]
        mod $name {
            use super::*;

            pub static HOOK: routes::Hook = routes::Hook {
                name: match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                },
                is_exported: hooks!(@is_exported $kind),
                entries: || [entry::<0> as _, entry::<1> as _, entry::<2> as _, entry::<3> as _, entry::<4> as _, entry::<5> as _],
                nexts: [const { std::sync::atomic::AtomicPtr::new(std::ptr::null_mut()) }; routes::ROUTES],
            };

            #[inline(never)]
            unsafe fn hook($($argument: $type,)* route: usize) -> $result {
                // SAFETY: the pointer was found under this name, so it is null or a function of this type.
                let next: Option<unsafe extern "C" fn($($type),*) -> $result> = unsafe { std::mem::transmute(HOOK.next(route)) };
                let Some(next) = next else { return Default::default() };
                // SAFETY: this is the game's own call.
                let $next = move || unsafe { next($($argument),*) };
                $body
            }

            unsafe extern "C" fn entry<const ROUTE: usize>($($argument: $type),*) -> $result {
                // SAFETY: this is the game's own call.
                unsafe { hook($($argument,)* ROUTE) }
            }

            hooks!(@export $kind $name($($argument: $type),*) -> $result);
        })*
    };
    (@is_exported export) => { true };
    (@is_exported private) => { false };
    (@export private $($signature:tt)*) => {};
    (@export export $name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        #[cfg_attr(not(test), unsafe(no_mangle))]
        #[cfg_attr(test, allow(dead_code))]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: this is the game's own call.
            unsafe { hook($($argument,)* 0) }
        }
    };
}

pub(super) use hooks;
