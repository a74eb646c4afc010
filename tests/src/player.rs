//! A user with an empty home folder, and a channel that no other test's game or monitor is on.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::table::Table;
use crate::{programs, wait_for};

pub struct Player {
    home: tempfile::TempDir,
    variables: BTreeMap<String, OsString>,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub output: String,
    pub messages: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.messages);
        assert!(!self.messages.contains("stand-in refused"), "{}", self.messages);
        self
    }

    #[track_caller]
    pub fn failed_with(self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.messages.contains(words), "status {:?}: {}", self.code, self.messages);
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.succeeded().output).unwrap()
    }
}

/// The wheel of a CUDA generation, which `tests/run` downloads.
pub fn wheel(cuda_major: u32) -> PathBuf {
    let folder = programs().with_file_name("test-downloads");
    let files =
        std::fs::read_dir(&folder).expect("tests/run downloads NVIDIA's wheels").map(|entry| entry.unwrap().path());
    files
        .into_iter()
        .find(|path| path.to_string_lossy().contains(&format!("-{cuda_major}.")))
        .expect("tests/run downloads this wheel")
}

impl Default for Player {
    fn default() -> Self {
        let home = tempfile::Builder::new().prefix("player").tempdir().unwrap();
        let path = std::env::join_paths(
            [programs()].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
        );
        let mut player = Self { variables: BTreeMap::new(), home };
        player.set("PATH", path.unwrap());
        player.set("HOME", player.home.path().to_owned());
        player.set("XDG_RUNTIME_DIR", player.home.path().to_owned());
        player.set("FRAMEGLASS_CHANNEL", player.home.path().file_name().unwrap().to_owned());
        // The software drivers otherwise start a thread for every core in every game.
        player.set("LP_NUM_THREADS", "1");
        player
    }
}

impl Player {
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).with_file_name("")).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A shell command in the home folder, with the built programs on the path.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("exec {line}")])
            .current_dir(self.home.path())
            .env_clear()
            .envs(&self.variables)
            .stdin(Stdio::null());
        command
    }

    /// The program and its children are killed when the result is dropped.
    pub fn start(&self, line: &str) -> Running {
        let [output, messages] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let child = self
            .command(line)
            .stdout(output.reopen().unwrap())
            .stderr(messages.reopen().unwrap())
            .process_group(0)
            .spawn()
            .unwrap();
        Running { child, output, messages }
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Outcome {
        self.start(line).finish()
    }

    #[track_caller]
    pub fn report(&self, file: &str) -> serde_json::Value {
        self.run(&format!("frameglass report {file} --json")).json()
    }

    #[track_caller]
    pub fn export(&self, arguments: &str) -> Table {
        Table::parse(&self.run(&format!("frameglass export {arguments} -o -")).succeeded().output)
    }

    pub fn install_cupti(&self, cuda_major: u32) {
        self.run(&format!("frameglass setup nvidia-counters --from '{}'", wheel(cuda_major).display())).succeeded();
    }

    /// Gives the machine a simulated NVIDIA card and driver, but not CUPTI. Writing the file `fault` makes them fail.
    pub fn plug_in_nvidia(&mut self, chip: &str) {
        std::fs::create_dir(self.path("driver")).unwrap();
        for name in ["libcuda.so.1", "libnvidia-ml.so.1"] {
            symlink(stand_in(), self.path("driver").join(name)).unwrap();
        }
        self.set("LD_LIBRARY_PATH", self.path("driver"));
        self.set("STAND_IN_CHIP", chip);
        self.set("STAND_IN_FAULT", self.path("fault"));
        self.set("STAND_IN_LOG", self.path("woken"));
    }

    /// Installs CUPTI, and puts the stand-in in front of it.
    pub fn install_simulated_cupti(&mut self, cuda_major: u32) {
        self.set("STAND_IN_CUDA", format!("{cuda_major}000"));
        self.install_cupti(cuda_major);
        let library = self.path(format!(".local/share/frameglass/cupti-{cuda_major}/libcupti.so.{cuda_major}"));
        std::fs::rename(&library, library.with_file_name("real.so")).unwrap();
        symlink(stand_in(), &library).unwrap();
        self.set("STAND_IN_REAL_CUPTI", library.with_file_name("real.so"));
    }
}

fn stand_in() -> PathBuf {
    programs().join("libframeglass_nvidia_stand_in.so")
}

pub struct Running {
    child: Child,
    output: tempfile::NamedTempFile,
    messages: tempfile::NamedTempFile,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn messages(&self) -> String {
        std::fs::read_to_string(&self.messages).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits until `record` has begun.
    #[track_caller]
    pub fn recording(self) -> Self {
        crate::wait_until("the recording to begin", || self.messages().contains("Recording to"));
        self
    }

    #[track_caller]
    pub fn interrupt(self) -> Outcome {
        self.signal(Signal::INT);
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let status = wait_for("a program to end", || self.child.try_wait().unwrap());
        Outcome {
            code: status.code(),
            output: std::fs::read_to_string(&self.output).unwrap(),
            messages: self.messages(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
