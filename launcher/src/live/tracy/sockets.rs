//! Finds the descriptors that Tracy's client opens, which it gives no way to reach.

use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// A new descriptor takes the lowest free number, and fips opens far fewer than this before the game starts.
const MAX_NEW: RawFd = 64;

pub fn open_descriptors() -> Vec<RawFd> {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let listed: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // The list has the descriptor that it was read through.
    // SAFETY: this only reads a flag, and fails if nothing is open under that number.
    listed.into_iter().filter(|&descriptor| unsafe { libc::fcntl(descriptor, libc::F_GETFD) } >= 0).collect()
}

/// Of the descriptors in this process, the program gets only those in `inherited`. Tracy marks none of its own
/// close-on-exec, and can accept a viewer at any moment, so that is done after the fork.
pub fn pass_on_only(inherited: Vec<RawFd>, command: &mut Command) {
    let others = (3..).filter(|descriptor| !inherited.contains(descriptor));
    let others: Vec<RawFd> = others.take(MAX_NEW as usize).collect();
    let mark = move || {
        // SAFETY: this only sets a flag, and fails if nothing is open under that number.
        others.iter().for_each(|&descriptor| _ = unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) });
        Ok(())
    };
    // SAFETY: the closure allocates nothing, and `fcntl` is safe after `fork`.
    unsafe { command.pre_exec(mark) };
}

/// A copy of a descriptor that is a network socket. It stays the same socket if Tracy closes the original.
pub struct Socket {
    copy: TcpStream,
    pub address: SocketAddr,
}

impl Socket {
    pub fn at(descriptor: RawFd) -> Option<Self> {
        // SAFETY: all zeroes is a valid `stat`, and the calls fail if nothing is open under that number. Nothing else
        // owns the copy. Files are never copied, since closing a copy would release the process's locks on them.
        let copy = unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(descriptor, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFSOCK)
                .then_some(())?;
            let copy = libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0);
            (copy >= 0).then(|| TcpStream::from_raw_fd(copy))?
        };
        Some(Self { address: copy.local_addr().ok()?, copy })
    }

    pub fn is_connected(&self) -> bool {
        self.copy.peer_addr().is_ok()
    }

    pub fn is_listening(&self) -> bool {
        let (mut listens, mut size): (libc::c_int, _) = (0, size_of::<libc::c_int>() as libc::socklen_t);
        let (socket, place) = (self.copy.as_raw_fd(), (&raw mut listens).cast());
        // SAFETY: `place` has room for `size` bytes.
        let is_known =
            unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_ACCEPTCONN, place, &mut size) } == 0;
        // macOS does not say.
        if is_known { listens != 0 } else { self.address.port() != 0 && !self.is_connected() }
    }

    /// Whether the system has room for more data to send.
    pub fn has_room(&self) -> bool {
        let mut request = libc::pollfd { fd: self.copy.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
        // SAFETY: `request` is one valid entry.
        unsafe { libc::poll(&mut request, 1, 0) };
        request.revents == libc::POLLOUT
    }

    /// Ends the connection, and with it any wait of Tracy's to send or receive.
    pub fn cut_off(&self) {
        let _ = self.copy.shutdown(std::net::Shutdown::Both);
    }
}
