//! `--tracy-broadcast`. The announcement by which a viewer lists the run.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::time::{Duration, Instant};

use super::protocol::VERSION;

/// Where viewers listen for announcements.
pub const EVERYONE: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::BROADCAST, 8086);
const FORMAT: u16 = 3;
const EVERY: Duration = Duration::from_secs(3);

pub struct Beacon {
    socket: UdpSocket,
    to: SocketAddrV4,
    port: u16,
    started: Instant,
    next: Instant,
}

impl Beacon {
    /// `port` is the one to connect to.
    pub fn new(to: SocketAddrV4, port: u16) -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        socket.set_broadcast(true)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, to, port, started: Instant::now(), next: Instant::now() })
    }

    pub fn send_if_due(&mut self) {
        if Instant::now() < self.next {
            return;
        }
        self.next = Instant::now() + EVERY;
        let (pid, seconds) = (u64::from(std::process::id()), self.started.elapsed().as_secs() as u32);
        let fields: [&[u8]; _] = [
            &FORMAT.to_le_bytes(),
            &self.port.to_le_bytes(),
            &VERSION.to_le_bytes(),
            &pid.to_le_bytes(),
            &seconds.to_le_bytes(),
            b"fips\0",
        ];
        // The network may come up later.
        let _ = self.socket.send_to(&fields.concat(), self.to);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announcement_gives_the_port_the_protocol_and_the_name() {
        let viewer = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, viewer.local_addr().unwrap().port());
        Beacon::new(address, 0x1234).unwrap().send_if_due();
        let mut packet = [0; 128];
        let length = viewer.recv(&mut packet).unwrap();
        assert_eq!(packet[..8], [3, 0, 0x34, 0x12, 82, 0, 0, 0]);
        assert_eq!(packet[8..12], std::process::id().to_le_bytes());
        assert_eq!(packet[20..length], *b"fips\0");
    }
}
