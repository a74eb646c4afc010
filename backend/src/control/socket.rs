//! Each monitor listens on a socket in a folder that only its user can enter. A request and its reply are a line of JSON.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Action;
use crate::files::{self, FileError, Folders};

const EXTENSION: &str = "control";
const LONGEST_LINE_BYTES: u64 = 1 << 16;
const REQUEST_PATIENCE: Duration = Duration::from_secs(2);
const REPLY_PATIENCE: Duration = Duration::from_secs(60);

/// What was done, or why not. `None` from a monitor that has no use for the action.
pub type Reply = Option<Result<String, String>>;

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error("no Frameglass window with a live view is open; start `frameglass` before the game")]
    NobodyListens,
    #[error("{0}")]
    Failed(String),
}

/// The socket is removed when this is dropped.
pub struct Listener(PathBuf);

impl Listener {
    /// `answer` runs on a thread of its own.
    pub fn start(folders: &Folders, answer: impl Fn(Action) -> Reply + Send + 'static) -> Result<Self, FileError> {
        files::create_folder(&folders.runtime())?;
        let path = folders.runtime().join(format!("{}-{}.{EXTENSION}", std::process::id(), fastrand::u16(..)));
        let listener = UnixListener::bind(&path).map_err(FileError::io("listen on", &path))?;
        let serve = move |stream: UnixStream| {
            stream.set_read_timeout(Some(REQUEST_PATIENCE))?;
            write_line(&stream, &answer(read_line(&stream)?))
        };
        // A caller that gave up is no concern of the monitor's.
        let listen = move || listener.incoming().flatten().for_each(|stream| drop(serve(stream)));
        std::thread::Builder::new()
            .name("control".to_owned())
            .spawn(listen)
            .map_err(FileError::io("listen on", &path))?;
        Ok(Self(path))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Asks each of this user's monitors, and returns what they did.
pub fn send(folders: &Folders, action: &Action) -> Result<Vec<String>, ControlError> {
    let replies =
        files::with_extension(&folders.runtime(), EXTENSION).into_iter().filter_map(|path| match ask(&path, action) {
            Ok(reply) => reply,
            // The socket of a monitor that was killed.
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => std::fs::remove_file(path).ok().and(None),
            Err(error) => Some(Err(format!("a monitor did not answer: {error}"))),
        });
    let replies: Vec<_> = replies.collect();
    let done = replies.into_iter().collect::<Result<Vec<_>, _>>().map_err(ControlError::Failed)?;
    if done.is_empty() { Err(ControlError::NobodyListens) } else { Ok(done) }
}

fn ask(path: &Path, action: &Action) -> io::Result<Reply> {
    let stream = UnixStream::connect(path)?;
    stream.set_read_timeout(Some(REPLY_PATIENCE))?;
    write_line(&stream, action)?;
    read_line(&stream)
}

fn write_line(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all(format!("{}\n", serde_json::to_string(value)?).as_bytes())
}

fn read_line<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(stream.take(LONGEST_LINE_BYTES)).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
