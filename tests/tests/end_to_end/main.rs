//! The real program, with real games on Mesa's software drivers and NVIDIA's real host library.

mod bad_input;
mod control;
mod demo;
mod desktops;
mod discovery;
mod files;
mod intel_definitions;
mod intel_live;
mod intel_recordings;
mod nvidia_chips;
mod nvidia_live;
mod recording;
mod remote;
mod sensors;
mod window;
