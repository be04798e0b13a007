//! Finds out whose a connection from this machine is. TCP does not tell, but the system lists its sockets.

use std::net::{IpAddr, SocketAddr};
use std::process::{Command, Stdio};

/// Whether `user` has the socket at `peer` that is connected to `own`. False if the system does not say.
pub fn is_users(user: u32, [own, peer]: [SocketAddr; 2]) -> bool {
    if cfg!(target_os = "linux") { is_in_proc(user, own, peer) } else { is_listed_by_lsof(user, own, peer) }
}

fn is_in_proc(user: u32, own: SocketAddr, peer: SocketAddr) -> bool {
    let is_it = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        // A socket that has been closed has no inode, and is listed as root's.
        [_, local, remote, _, _, _, _, owner, _, inode, ..] => {
            address(local) == Some(peer) && address(remote) == Some(own) && owner.parse() == Ok(user) && inode != "0"
        }
        _ => false,
    };
    // An IPv6 socket can connect to an IPv4 address.
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter();
    tables.flat_map(std::fs::read_to_string).any(|table| table.lines().any(is_it))
}

/// The host is in hexadecimal words, each in the machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let word = |at: usize| Some(u32::from_str_radix(host.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..host.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let host = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(host.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

/// macOS has no `/proc`, and comes with `lsof`.
fn is_listed_by_lsof(user: u32, own: SocketAddr, peer: SocketAddr) -> bool {
    let mut lsof = Command::new("/usr/sbin/lsof");
    lsof.args(["-nP", "-Fn", "-a", &format!("-u{user}"), &format!("-iTCP:{}", peer.port())]);
    let Ok(mut child) = lsof.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn() else {
        return false;
    };
    let listed = child.stdout.take().and_then(|stdout| std::io::read_to_string(stdout).ok());
    // This fails if the run has reaped it first.
    let _ = child.wait();
    listed.is_some_and(|listed| listed.lines().any(|line| line == format!("n{peer}->{own}")))
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_is_its_users_while_it_is_open_and_nobody_elses() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (ends, user) =
            ([peer.peer_addr().unwrap(), peer.local_addr().unwrap()], rustix::process::geteuid().as_raw());
        assert!(is_users(user, ends) && !is_users(user + 1, ends));
        // This returns once the peer's end has really been closed.
        drop(peer);
        std::io::read_to_string(listener.accept().unwrap().0).unwrap();
        assert!(!is_users(user, ends) && !is_users(0, ends));
    }

    #[test]
    #[cfg(target_endian = "little")]
    fn an_ipv4_address_is_read_from_either_table() {
        for text in ["0100007F:1F96", "0000000000000000FFFF00000100007F:1F96"] {
            assert_eq!(address(text), "127.0.0.1:8086".parse().ok());
        }
    }
}
