//! Counters that the probe reads inside the game, through `GL_AMD_performance_monitor`.

pub(super) const SOURCES: &[super::Constructor] = &[];
