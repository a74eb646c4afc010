//! The program that the probe finds itself in.

use std::env::var_os;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use frameglass_wire::attach;

/// `None` in a program that the probe leaves alone.
pub fn name() -> Option<&'static str> {
    static NAME: LazyLock<Option<String>> = LazyLock::new(|| crate::contained(look));
    NAME.as_deref()
}

pub fn is_attached() -> bool {
    name().is_some()
}

fn look() -> Option<String> {
    // Wine rewrites the command line after the C library has handed it to us.
    let command_line = read(Path::new("/proc/self/cmdline"))
        .or_else(|| Some(std::env::args_os().next()?.to_string_lossy().into_owned()))
        .unwrap_or_default();
    let name = attach::program_name(&command_line);
    let list = list_path().and_then(|path| read(&path));
    let is_listed = attach::is_listed(list.as_deref().unwrap_or(attach::USUAL_LIST), name);
    (!is_listed && !attach::is_disabled()).then(|| name.to_owned())
}

fn list_path() -> Option<PathBuf> {
    let path = |variable| var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let config = || path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config")));
    path(attach::LIST_VARIABLE).or_else(|| Some(config()?.join("frameglass").join(attach::LIST_NAME)))
}

fn read(path: &Path) -> Option<String> {
    use rustix::fs::{Mode, OFlags, open};
    let file = File::from(open(path, OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK, Mode::empty()).ok()?);
    let mut bytes = Vec::new();
    file.take(attach::LONGEST_LIST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
