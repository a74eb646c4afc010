//! The library that is loaded into a game, as a Vulkan layer.
//!
//! It stamps each present call and forwards it whatever else fails. It starts no thread and waits for nothing.

mod monitors;
mod streams;
mod vulkan;
