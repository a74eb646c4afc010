//! Sources that run in another process, `frameglass serve`, and are spoken to over its standard input and output: on
//! another machine through ssh, or as root through pkexec. To a monitor they are sources like any other, so a link
//! that drops is a gap, and is tried again.

use std::ffi::OsString;
use std::path::Path;

pub use hardware::never_wait_on_this_thread;
pub use link::Link;
pub use server::serve;

use crate::sources::Context;

mod hardware;
mod link;
mod protocol;
mod server;
mod source;

/// A shell that is not interactive often lacks the folders that users install into.
const ON_USERS_PATH: &str = r#"env PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin" frameglass"#;

/// How to start the other process.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// For messages.
    pub name: String,
    words: Vec<OsString>,
    /// It is on this machine and has only the GPU's counters. It asks for a password, so it is never restarted unasked.
    pub is_root: bool,
}

impl Route {
    /// Through any program that has `frameglass serve` on its input and output.
    pub fn new(name: &str, words: &[&str]) -> Self {
        Self { name: crate::event::printable(name), words: words.iter().map(OsString::from).collect(), is_root: false }
    }

    /// The user's own ssh and its configuration do the rest. `program` is where Frameglass is on the host.
    pub fn ssh(host: &str, program: Option<&str>) -> Self {
        let quoted = program.and_then(|path| shlex::try_quote(path.strip_prefix("~/").unwrap_or(path)).ok());
        let command = format!("exec {} serve", quoted.as_deref().unwrap_or(ON_USERS_PATH));
        Self::new(host, &["ssh", "-T", "-o", "ConnectTimeout=10", "--", host, &command])
    }

    pub fn root(context: &Context) -> std::io::Result<Self> {
        let mut words: Vec<OsString> = vec!["pkexec".into(), std::env::current_exe()?.into(), "serve".into()];
        // pkexec changes the folder and the home.
        words.extend(["--gpu-only".into(), "--data".into(), context.folders.data.clone().into()]);
        if context.root != Path::new("/") {
            words.extend(["--root".into(), std::path::absolute(&context.root)?.into()]);
        }
        Ok(Self { name: "the root sampler".to_owned(), words, is_root: true })
    }

    /// Exactly what is run.
    pub fn command_line(&self) -> String {
        let words: Vec<_> = self.words.iter().map(|word| word.to_string_lossy()).collect();
        shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
    }
}
