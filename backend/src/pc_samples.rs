//! Samples of the shader program counter, as AMD's rocprofv3 records them.

use std::path::Path;

use crate::files::FileError;
use crate::session::Recording;

/// `None` if the file is of another kind.
pub fn open(_path: &Path) -> Option<Result<Recording, FileError>> {
    None
}

pub struct PcSamples;
