//! Stops a child at its DRM ioctls and at its calls on the stream, and lets us answer them (`seccomp_unotify(2)`).
//!
//! Each block passes the kernel a live value of the type that the request takes.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// The stream always gets this number, so that the filter can tell it from other files.
pub const STREAM_FD: u32 = 777;
pub const DRM_IOCTL_VERSION: u32 = 0xc040_6400;

pub fn log(line: &str) {
    let mut file = File::options().create(true).append(true).open("kernel.log").unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

pub enum Answer {
    /// A value or an error number.
    Return(Result<i64, i32>),
    /// The real kernel deals with it.
    Proceed,
}

pub struct Call {
    pub number: i64,
    pub arguments: [u64; 3],
    id: u64,
    thread: u32,
    listener: i32,
    memory: File,
}

impl Call {
    pub fn read(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.memory.read_exact_at(&mut bytes, address).unwrap_or_else(|_| log("refused: a bad pointer was passed"));
        bytes
    }

    pub fn word<const BYTES: usize>(&self, address: u64) -> u64 {
        self.read(address, BYTES).iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) {
        self.memory.write_all_at(bytes, address).unwrap_or_else(|_| log("refused: a bad pointer was passed"));
    }

    pub fn is_by_root(&self) -> bool {
        std::fs::metadata(format!("/proc/{}", self.thread))
            .is_ok_and(|found| std::os::unix::fs::MetadataExt::uid(&found) == 0)
    }

    pub fn path_of(&self, file: u64) -> PathBuf {
        std::fs::read_link(format!("/proc/{}/fd/{file}", self.thread)).unwrap_or_default()
    }

    /// Answers `DRM_IOCTL_VERSION`.
    pub fn give_version(&self, driver: &str, argument: u64) -> Result<i64, i32> {
        for (offset, text) in [(16, driver), (32, "0"), (48, "simulated")] {
            let (room, buffer) = (self.word::<8>(argument + offset) as usize, self.word::<8>(argument + offset + 8));
            self.write(buffer, &text.as_bytes()[..text.len().min(room)]);
            self.write(argument + offset, &(text.len() as u64).to_le_bytes());
        }
        Ok(0)
    }

    /// The `O_` flags that the caller's stream has now.
    pub fn stream_flags(&self) -> i32 {
        let info = std::fs::read_to_string(format!("/proc/{}/fdinfo/{STREAM_FD}", self.thread)).unwrap_or_default();
        info.lines().find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok()).unwrap_or(0)
    }

    /// Gives the caller a new file as the stream.
    pub fn give_stream(&self, flags: i32) -> i64 {
        let file =
            std::os::unix::fs::OpenOptionsExt::custom_flags(File::options().read(true), flags & libc::O_NONBLOCK)
                .open("/dev/null")
                .unwrap();
        let request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: STREAM_FD,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        // SAFETY: see the module comment.
        unsafe { libc::ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) }.into()
    }
}

fn install_filter() -> io::Result<i32> {
    let step = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let (load, equals) = (
        |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0),
        |k: i64, yes, no| step(BPF_JMP | BPF_JEQ | BPF_K, k as u32, yes, no),
    );
    let mut filter = [
        load(0),
        equals(libc::SYS_read, 5, 0),
        equals(libc::SYS_close, 4, 0),
        equals(libc::SYS_ioctl, 0, 5),
        load(24),
        step(BPF_ALU | BPF_AND | BPF_K, 0xff00, 0, 0),
        equals(i64::from(b'd') << 8, 3, 0),
        load(16),
        equals(STREAM_FD.into(), 1, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true)?;
    // Once a call has been picked up, a signal must not make the caller drop its answer and ask again.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: see the module comment.
    match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) } {
        -1 => Err(io::Error::last_os_error()),
        listener => Ok(listener as i32),
    }
}

fn answer_next(listener: i32, answer: &mut impl FnMut(&Call) -> Answer) -> Option<()> {
    // SAFETY: the kernel wants this structure zeroed, which is a valid value of it.
    let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: see the module comment.
    (unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } == 0).then_some(())?;
    let memory = File::options().read(true).write(true).open(format!("/proc/{}/mem", notice.pid)).ok()?;
    let [first, second, third, ..] = notice.data.args;
    let call = Call {
        number: notice.data.nr.into(),
        arguments: [first, second, third],
        id: notice.id,
        thread: notice.pid,
        listener,
        memory,
    };
    let (val, error, flags) = match answer(&call) {
        Answer::Return(Ok(value)) => (value, 0, 0),
        Answer::Return(Err(errno)) => (0, -errno, 0),
        Answer::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
    };
    // SAFETY: see the module comment.
    (unsafe {
        libc::ioctl(
            listener,
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &libc::seccomp_notif_resp { id: notice.id, val, error, flags },
        )
    } == 0)
        .then_some(())
}

/// Runs a program with its arguments, and passes on its exit status.
pub fn supervise(program: &[String], mut answer: impl FnMut(&Call) -> Answer + Send + 'static) -> io::Result<ExitCode> {
    // A filter belongs to a thread and what it starts later, so the one that answers is started first.
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let listener = receiver.recv().expect("the filter is installed");
        loop {
            answer_next(listener, &mut answer);
        }
    });
    sender.send(install_filter()?).expect("the answering thread waits");
    let status = Command::new(&program[0]).args(&program[1..]).status()?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}
