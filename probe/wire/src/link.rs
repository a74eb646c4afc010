//! How a probe finds monitors and greets them.
//!
//! Abstract socket names cross the PID and mount namespaces of game containers but have no permissions, so both ends
//! check the other's user id.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};
use rustix::process::geteuid;

use crate::{VERSION, ring};

/// Games and monitors meet only when this variable has the same value for both.
pub const CHANNEL_VARIABLE: &str = "FRAMEGLASS_CHANNEL";

/// How many monitors can listen on one channel. Each takes the first free seat, and a probe greets them all.
pub const SEATS: usize = 8;

const MAGIC: &[u8; 4] = b"FGLS";
const LONGEST_NAME: usize = 200;
const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

/// The channel that the environment asks for.
pub fn channel_from_environment() -> String {
    std::env::var(CHANNEL_VARIABLE).unwrap_or_else(|_| "shared".to_owned())
}

/// Where the monitors of `channel` listen that want pipeline statistics.
pub fn statistics_channel(channel: &str) -> String {
    format!("{channel}/statistics")
}

/// Where the monitors of `channel` listen for the OpenGL driver's counters.
pub fn counters_channel(channel: &str) -> String {
    format!("{channel}/counters")
}

/// The name of a seat. It holds the user id, so that users do not take each other's seats.
pub fn address(channel: &str, seat: usize) -> io::Result<SocketAddrUnix> {
    let name = format!("frameglass/{}/{channel}/{seat}", geteuid().as_raw());
    Ok(SocketAddrUnix::new_abstract_name(name.as_bytes())?)
}

fn new_socket() -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?)
}

/// A monitor's seat.
pub struct Listener(OwnedFd);

impl Listener {
    pub fn bind(channel: &str) -> io::Result<Self> {
        let socket = new_socket()?;
        for seat in 0..SEATS {
            match net::bind(&socket, &address(channel, seat)?) {
                Err(Errno::ADDRINUSE) => continue,
                result => result?,
            }
            net::listen(&socket, 64)?;
            return Ok(Self(socket));
        }
        Err(io::Error::new(io::ErrorKind::AddrInUse, format!("{SEATS} monitors are running already")))
    }

    /// The next waiting probe of this user.
    pub fn accept(&self) -> Option<Link> {
        // The kernel makes a socket before it looks whether anyone waits, which costs several times this question.
        let is_anyone_there =
            rustix::event::poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Default::default()));
        is_anyone_there.is_ok_and(|count| count > 0).then_some(())?;
        std::iter::from_fn(|| net::accept_with(&self.0, FLAGS).ok()).find_map(Link::to_same_user)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// What a probe says first.
pub enum Greeting {
    NotYet,
    Game {
        name: String,
        frames: ring::Reader,
    },
    /// The probe is of another version, or not a probe.
    NotUnderstood,
}

/// A connection between a probe and a monitor. No call on it blocks.
pub struct Link {
    socket: OwnedFd,
    peer_pid: u32,
}

impl Link {
    fn to_same_user(socket: OwnedFd) -> Option<Self> {
        let peer = peer::credentials(socket.as_fd())?;
        (peer.uid == geteuid().as_raw()).then_some(Self { socket, peer_pid: peer.pid as u32 })
    }

    /// Connects to a seat and hands over the ring.
    pub fn greet(seat: &SocketAddrUnix, name: &str, ring: &ring::Writer) -> Option<Self> {
        let socket = new_socket().ok()?;
        net::connect(&socket, seat).ok()?;
        let link = Self::to_same_user(socket)?;

        let name = &name.as_bytes()[..name.floor_char_boundary(LONGEST_NAME)];
        let position = ring.position();
        let (version, record, serial) =
            (VERSION.to_le_bytes(), position.record.to_le_bytes(), position.serial.to_le_bytes());
        let descriptors = [ring.memory()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let parts = [&MAGIC[..], &version, &record, &serial, name].map(IoSlice::new);
        net::sendmsg(&link.socket, &parts, &mut control, SendFlags::NOSIGNAL).ok()?;
        Some(link)
    }

    pub fn receive_greeting(&self) -> Greeting {
        let mut bytes = [0; 20 + LONGEST_NAME];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let parts = &mut [IoSliceMut::new(&mut bytes)];
        let length = match net::recvmsg(&self.socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC) {
            Ok(message) => message.bytes,
            Err(Errno::AGAIN | Errno::INTR) => return Greeting::NotYet,
            Err(_) => 0,
        };
        let memory = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        let parse = || {
            let rest = bytes[..length].strip_prefix(MAGIC)?.strip_prefix(&VERSION.to_le_bytes())?;
            let (record, rest) = rest.split_first_chunk()?;
            let (serial, name) = rest.split_first_chunk()?;
            let first = ring::Position { record: u64::from_le_bytes(*record), serial: u32::from_le_bytes(*serial) };
            let frames = ring::Reader::new(memory?.as_fd(), first).ok()?;
            Some(Greeting::Game { name: String::from_utf8_lossy(name).into_owned(), frames })
        };
        parse().unwrap_or(Greeting::NotUnderstood)
    }

    /// The other end's process id, or 0 if it is outside this PID namespace.
    pub fn peer_pid(&self) -> u32 {
        self.peer_pid
    }

    pub fn is_open(&self) -> bool {
        self.receive(&mut [0; 1]).is_ok()
    }

    /// The next message, cut to `room`. Fails once the other end has closed and all that it sent has been read.
    pub fn receive<'a>(&self, room: &'a mut [u8]) -> io::Result<Option<&'a [u8]>> {
        match net::recv(&self.socket, &mut *room, RecvFlags::empty()) {
            Ok((0, _)) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok((length, _)) => Ok(Some(&room[..length])),
            // A peer that exits with a message unread raises this once, ahead of what it had sent.
            Err(Errno::CONNRESET) => self.receive(room),
            Err(Errno::AGAIN | Errno::INTR) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns whether there was room for the message.
    pub fn send(&self, message: &[u8]) -> bool {
        net::send(&self.socket, message, SendFlags::NOSIGNAL).is_ok()
    }

    /// Lets as many messages wait for the other end as the system allows, up to some thousands.
    pub fn widen(&self) {
        let _ = net::sockopt::set_socket_send_buffer_size(&self.socket, 1 << 20);
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// rustix's own call holds the process id in a non-zero type, and a peer in another PID namespace has the id 0.
#[allow(unsafe_code)]
mod peer {
    use std::os::fd::{AsRawFd, BorrowedFd};

    pub fn credentials(socket: BorrowedFd<'_>) -> Option<libc::ucred> {
        let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let mut size = size_of_val(&peer) as libc::socklen_t;
        // SAFETY: the descriptor is open, and the kernel writes at most `size` bytes into `peer`.
        let status = unsafe {
            libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
        };
        (status == 0).then_some(peer)
    }
}
