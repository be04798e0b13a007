//! Lets in a peer that greets as Tracy does, and that is the user's own.

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};

use super::connection::Connection;
use super::owner;
use super::protocol::{self, Answer};

/// Past this many, the oldest is dropped. So peers that never speak cannot keep a viewer out.
const MAX_WAITING: usize = 16;

pub struct Listener {
    socket: TcpListener,
    /// Whose peers are let in. `None` is anyone's.
    user: Option<u32>,
    waiting: VecDeque<Connection>,
    /// A peer that has greeted, and the search for its owner, which takes too long for the run's own thread.
    checking: Option<(Connection, JoinHandle<bool>)>,
    /// The peers that were turned away as another user's.
    pub strangers: u64,
}

impl Listener {
    pub fn bind(address: SocketAddr, user: Option<u32>) -> io::Result<(Self, SocketAddr)> {
        let socket = TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        Ok((Self { socket, user, waiting: VecDeque::new(), checking: None, strangers: 0 }, address))
    }

    /// Returns a peer that may watch, and that waits for its answer.
    pub fn poll(&mut self) -> Option<Connection> {
        let new = self.socket.incoming().take(MAX_WAITING).map_while(Result::ok);
        self.waiting.extend(new.map(Connection::new));
        self.waiting.drain(..self.waiting.len().saturating_sub(MAX_WAITING));
        if self.checking.is_some() {
            let (peer, search) = self.checking.take_if(|(_, search)| search.is_finished())?;
            let is_users = search.join().unwrap_or(false);
            self.strangers += u64::from(!is_users);
            return is_users.then_some(peer);
        }
        let greeted = self.waiting.iter_mut().position(has_greeted);
        let peer = greeted.and_then(|index| self.waiting.remove(index));
        self.waiting.retain(Connection::is_open);
        let Some(user) = self.user else { return peer };
        let (ends, peer) = (peer.as_ref()?.addresses()?, peer?);
        self.checking = Some((peer, thread::Builder::new().spawn(move || owner::is_users(user, ends)).ok()?));
        None
    }
}

/// Closes a peer that says anything else.
fn has_greeted(peer: &mut Connection) -> bool {
    let Some(greeting) = peer.receive::<12>() else { return false };
    match greeting.strip_prefix(b"TracyPrf") {
        Some(version) if version == protocol::VERSION.to_le_bytes() => return true,
        Some(_) => protocol::refuse(peer, Answer::OtherVersion),
        None => peer.close(),
    }
    false
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, TcpStream};

    use super::*;

    #[test]
    fn another_users_peer_is_closed_before_it_is_told_anything() {
        let other = rustix::process::geteuid().as_raw() + 1;
        let (mut listener, address) = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), Some(other)).unwrap();
        let mut peer = TcpStream::connect(address).unwrap();
        peer.write_all(b"TracyPrf\x52\0\0\0").unwrap();
        while listener.strangers == 0 {
            assert!(listener.poll().is_none());
            thread::yield_now();
        }
        assert_eq!(peer.read(&mut [0]).unwrap(), 0);
    }
}
