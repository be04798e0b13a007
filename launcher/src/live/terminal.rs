//! A panel at the foot of the terminal.
//!
//! The lines above it scroll as usual. So the game keeps the real terminal, and its output needs no capturing.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

use rustix::stdio::stderr;
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

/// Lets the whole screen scroll again, and wipes all below the cursor.
const RELEASE: &str = "\x1b7\x1b[r\x1b8\x1b[J";

static HOLDS_SCREEN: AtomicBool = AtomicBool::new(false);
static HOLDS_KEYS: AtomicBool = AtomicBool::new(false);
static USUAL_MODES: OnceLock<Termios> = OnceLock::new();

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

/// `None` unless stderr is a terminal with room for a panel, and fips is in its foreground.
pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(stderr()).ok()?;
    let size = Size { columns: size.ws_col.into(), rows: size.ws_row.into() };
    let is_foreground = termios::tcgetpgrp(stderr()) == Ok(rustix::process::getpgrp());
    let moves_cursor = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
    (is_foreground && moves_cursor && size.rows >= 6 && size.columns >= 20).then_some(size)
}

/// Safe to call in a signal handler.
fn restore() {
    if HOLDS_SCREEN.swap(false, SeqCst) {
        let _ = rustix::io::write(stderr(), RELEASE.as_bytes());
    }
    if let Some(modes) = USUAL_MODES.get().filter(|_| HOLDS_KEYS.swap(false, SeqCst)) {
        let _ = termios::tcsetattr(stderr(), OptionalActions::Now, modes);
    }
}

/// Keys come one by one, unechoed. Ctrl-C and Ctrl-Z keep their meanings.
fn hold_keys() {
    let Ok(mut modes) = termios::tcgetattr(stderr()) else { return };
    USUAL_MODES.get_or_init(|| modes.clone());
    modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    modes.special_codes[SpecialCodeIndex::VMIN] = 0;
    modes.special_codes[SpecialCodeIndex::VTIME] = 0;
    HOLDS_KEYS.store(true, SeqCst);
    let _ = termios::tcsetattr(stderr(), OptionalActions::Now, &modes);
}

fn restore_on_suspend() {
    let suspend = || {
        restore();
        let _ = signal_hook::low_level::emulate_default_handler(libc::SIGTSTP);
    };
    // SAFETY: the handler touches only atomics, and makes only calls that are safe in a handler.
    let _ = unsafe { signal_hook::low_level::register(libc::SIGTSTP, suspend) };
}

/// A process that frees the screen if fips is killed, which it learns from the end of its input. The user's shell
/// puts back the modes of a job that was killed.
fn spawn_guard() -> Option<Child> {
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", r#"trap '' TERM TTOU; read -r _ || printf %s "$0" >&2"#, RELEASE]);
    guard.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).spawn().ok()
}

/// Takes no room until it is first drawn, and leaves no trace.
#[derive(Default)]
pub struct Panel {
    keyboard: Option<File>,
    guard: Option<Child>,
    /// The screen and the panel's height when it last made room.
    layout: (Size, usize),
}

impl Panel {
    pub fn with_keyboard() -> Self {
        Self { keyboard: File::open("/dev/tty").ok(), guard: None, layout: Default::default() }
    }

    /// There must be fewer `lines` than rows, and each must fit the width.
    pub fn draw(&mut self, size: Size, lines: &[String]) {
        static SUSPEND: Once = Once::new();
        SUSPEND.call_once(restore_on_suspend);
        self.guard = self.guard.take().or_else(spawn_guard);
        let (mut out, height) = (String::new(), lines.len());
        let top = size.rows - height;
        if !HOLDS_SCREEN.swap(true, SeqCst) || self.layout != (size, height) {
            // Moving down scrolls whatever is in the way into the history.
            let _ = write!(out, "{RELEASE}{}\x1b[{height}A\x1b7\x1b[1;{top}r\x1b8", "\x1bD".repeat(height));
            self.layout = (size, height);
        }
        if self.keyboard.is_some() && !HOLDS_KEYS.load(SeqCst) {
            hold_keys();
        }
        out += "\x1b7\x1b[0m";
        for (row, line) in (top + 1..).zip(lines) {
            let _ = write!(out, "\x1b[{row};1H\x1b[2K{line}");
        }
        out += "\x1b8";
        // One write, so that the game's output cannot land in the panel.
        let _ = io::stderr().write_all(out.as_bytes());
    }

    /// The keys pressed since the last call.
    pub fn keys(&mut self) -> Vec<u8> {
        let Some(keyboard) = self.keyboard.as_mut().filter(|_| HOLDS_KEYS.load(SeqCst)) else { return Vec::new() };
        // A game may have changed the modes, and then a read would wait. macOS cannot `poll` a terminal.
        let (waiting, mut keys) = (rustix::io::ioctl_fionread(&*keyboard).unwrap_or(0), [0; 64]);
        let count = if waiting > 0 { keyboard.read(&mut keys).unwrap_or(0) } else { 0 };
        keys[..count].to_vec()
    }
}

impl Drop for Panel {
    fn drop(&mut self) {
        restore();
        if let Some(mut input) = self.guard.as_mut().and_then(|guard| guard.stdin.take()) {
            let _ = input.write_all(b"\n");
        }
    }
}
