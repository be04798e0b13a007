//! Starts and stops Tracy's client, and keeps it away from the game and from fips's signals.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::RawFd;
use std::process::Command;
use std::time::{Duration, Instant};

use tracy_client::Client;

use super::sockets::{self, Socket};
use crate::ui::error::{Error, Result};

/// Tracy says nothing if it cannot listen.
const MAX_START: Duration = Duration::from_secs(30);
/// At the end of a run, a viewer has this long to take the rest.
const MAX_FLUSH: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(2);
/// Tracy takes 0 for "search from 8086", and then keeps 16 bits of the port. So this has the system choose one.
const ANY_PORT: u32 = 1 << 16;

#[derive(PartialEq)]
pub enum Viewer {
    Absent,
    Ready,
    /// It has not taken what it was sent. Tracy's client would queue more without limit.
    Behind,
}

pub struct Running {
    pub client: Client,
    pub address: SocketAddr,
    /// The descriptors, and the values of Tracy's variables, from before it started.
    inherited: Vec<RawFd>,
    variables: [(&'static str, Option<OsString>); 3],
    /// Where the viewer's socket was last found.
    viewer: RawFd,
}

impl Running {
    /// The process must have no other thread.
    pub fn start(port: u16, is_remote: bool) -> Result<Self> {
        let host = if is_remote { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
        let failure = |cause: &dyn std::fmt::Display| {
            let hint = "choose another port with --tracy-port; 0 takes a free one";
            Error::new(format!("cannot listen for Tracy on {host}:{port}: {cause}"), hint)
        };
        TcpListener::bind((host, port)).map_err(|error| failure(&error))?;

        let settings = [
            ("TRACY_PORT", if port == 0 { ANY_PORT } else { port.into() }),
            ("TRACY_ONLY_LOCALHOST", u32::from(!is_remote)),
            ("TRACY_NO_EXIT", 0),
        ];
        let variables = settings.map(|(name, _)| (name, std::env::var_os(name)));
        for (name, value) in settings {
            // SAFETY: there is no other thread. Tracy's will read the environment, so it is never changed back.
            unsafe { std::env::set_var(name, value.to_string()) };
        }
        let inherited = sockets::open_descriptors();
        let client = without_signals(Client::start);

        let deadline = Instant::now() + MAX_START;
        let address = loop {
            match new_sockets(&inherited).find(|(_, socket)| socket.is_listening()) {
                Some((_, socket)) => break socket.address,
                None if Instant::now() >= deadline => return Err(failure(&"its client did not open the port")),
                None => std::thread::sleep(POLL),
            }
        };
        Ok(Self { client, address, inherited, variables, viewer: -1 })
    }

    /// The program gets the environment and the descriptors that it would have without Tracy.
    pub fn hide_from(&self, command: &mut Command) {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        sockets::pass_on_only(self.inherited.clone(), command);
    }

    pub fn viewer(&mut self) -> Viewer {
        match Client::is_connected().then(|| self.viewer_socket()).flatten() {
            Some(socket) if socket.has_room() => Viewer::Ready,
            Some(_) => Viewer::Behind,
            None => Viewer::Absent,
        }
    }

    fn viewer_socket(&mut self) -> Option<Socket> {
        let is_viewer = |socket: &Socket| socket.address.port() == self.address.port() && socket.is_connected();
        Socket::at(self.viewer).filter(is_viewer).or_else(|| {
            let (descriptor, socket) = new_sockets(&self.inherited).find(|(_, socket)| is_viewer(socket))?;
            self.viewer = descriptor;
            Some(socket)
        })
    }
}

impl Drop for Running {
    /// Tracy's client would wait for ever for a viewer to take the rest and say goodbye.
    fn drop(&mut self) {
        // SAFETY: the client is running, and only the link that owns this calls it.
        let stop = || unsafe { tracy_client_sys::___tracy_shutdown_profiler() };
        let Ok(stopping) = std::thread::Builder::new().spawn(stop) else { return };
        let started = Instant::now();
        while !stopping.is_finished() && started.elapsed() < 2 * MAX_FLUSH {
            if started.elapsed() >= MAX_FLUSH {
                self.viewer_socket().iter().for_each(Socket::cut_off);
            }
            std::thread::sleep(POLL);
        }
    }
}

fn new_sockets(inherited: &[RawFd]) -> impl Iterator<Item = (RawFd, Socket)> {
    let new = sockets::open_descriptors().into_iter().filter(|descriptor| !inherited.contains(descriptor));
    new.filter_map(|descriptor| Some((descriptor, Socket::at(descriptor)?)))
}

/// Threads that `start` makes get no signals, which Tracy would take for a lost connection.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: all zeroes is a valid set, and the calls change only this thread's mask, which is then put back.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let started = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        started
    }
}
