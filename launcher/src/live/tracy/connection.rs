//! The bytes to and from a viewer. No call waits, and the memory is bounded whatever the viewer does.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

/// Items go in LZ4 blocks, which Tracy takes up to 256 KiB.
const BLOCK_BYTES: usize = 128 << 10;
/// With this much that the socket has no room for, a viewer is behind.
const BEHIND_BYTES: usize = 256 << 10;
/// And with this much it is cut off.
const MAX_UNSENT_BYTES: usize = 32 << 20;

pub struct Connection {
    /// `None` once it is closed.
    stream: Option<TcpStream>,
    block: Vec<u8>,
    unsent: VecDeque<u8>,
    received: Vec<u8>,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Self {
        let stream = stream.set_nonblocking(true).and_then(|()| stream.set_nodelay(true)).is_ok().then_some(stream);
        Self { stream, block: Vec::new(), unsent: VecDeque::new(), received: Vec::new() }
    }

    pub fn is_open(&self) -> bool {
        self.stream.is_some()
    }

    pub fn is_behind(&self) -> bool {
        self.unsent.len() > BEHIND_BYTES
    }

    pub fn close(&mut self) {
        (self.stream, self.unsent) = (None, VecDeque::new());
    }

    /// For the greeting, which comes before all blocks.
    pub fn send_plain(&mut self, fields: &[&[u8]]) {
        fields.iter().for_each(|field| self.unsent.extend(*field));
        self.write();
    }

    /// An item never spans two blocks.
    pub fn send_item(&mut self, kind: u8, fields: &[&[u8]]) {
        self.block.push(kind);
        fields.iter().for_each(|field| self.block.extend_from_slice(field));
        if self.block.len() >= BLOCK_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        if self.is_open() && !self.block.is_empty() {
            let packed = lz4_flex::block::compress(&self.block);
            self.unsent.extend((packed.len() as u32).to_le_bytes());
            self.unsent.extend(packed);
        }
        self.block.clear();
        self.write();
    }

    /// The next `N` bytes, once all of them have come.
    pub fn receive<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        match self.stream.as_ref()?.read(&mut bytes[self.received.len()..]) {
            Ok(length @ 1..) => self.received.extend(&bytes[self.received.len()..][..length]),
            Err(error) if is_passing(error.kind()) => {}
            _ => self.close(),
        }
        <[u8; N]>::try_from(&self.received[..]).ok().inspect(|_| self.received.clear())
    }

    fn write(&mut self) {
        while let Some(mut stream) = self.stream.as_ref().filter(|_| !self.unsent.is_empty()) {
            match stream.write(self.unsent.as_slices().0) {
                Ok(length @ 1..) => drop(self.unsent.drain(..length)),
                Err(error) if is_passing(error.kind()) && self.unsent.len() <= MAX_UNSENT_BYTES => return,
                _ => self.close(),
            }
        }
    }

    /// fips's own address, and the viewer's.
    pub fn addresses(&self) -> Option<[SocketAddr; 2]> {
        let stream = self.stream.as_ref()?;
        Some([stream.local_addr().ok()?, stream.peer_addr().ok()?])
    }
}

fn is_passing(error: ErrorKind) -> bool {
    matches!(error, ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
