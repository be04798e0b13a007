//! Stops a running thread for as long as it takes to copy its stack.
//!
//! fips is attached only for that moment, so a debugger finds the thread free. If fips dies in it, the kernel lets the
//! thread go on. A stop is never taken from the kernel's queue, so a signal that caused one is not lost then either.

use std::io;
use std::time::Duration;

use libc::{c_long, c_uint, user_regs_struct};

use super::space::Space;
use super::transfer;
use crate::stacks::unwind::Snapshot;

/// Has the kernel make the call again, unless a handler runs first.
const ERESTARTNOHAND: i64 = 514;

/// Each stop would otherwise wake the launcher's loop with `SIGCHLD`.
pub fn silence_stops() {
    // SAFETY: all zeroes is a valid `sigaction`, and the one that is set differs from the present one in a flag alone.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action) == 0 {
            action.sa_flags |= libc::SA_NOCLDSTOP;
            libc::sigaction(libc::SIGCHLD, &action, std::ptr::null_mut());
        }
    }
}

/// `data` must be what the request expects.
unsafe fn request(request: c_uint, thread: i32, data: usize) -> io::Result<()> {
    // SAFETY: the caller's promise.
    match unsafe { libc::syscall(libc::SYS_ptrace, c_long::from(request), c_long::from(thread), 0usize, data) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Returns the number of the system call that the thread was in, if any. `resume` is as in the ring.
pub fn take(thread: u32, space: &Space, resume: u64, snapshot: &mut Snapshot) -> io::Result<Option<u64>> {
    if resume == 0 {
        // A 32-bit shim has no code to finish a transfer that the stop would cut short.
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: neither request takes any data. If the second fails, the thread is ending, which is waited for as well.
    unsafe {
        request(libc::PTRACE_SEIZE, thread as i32, 0)?;
        let _ = request(libc::PTRACE_INTERRUPT, thread as i32, 0);
    }
    let (thread, signal) = wait_for_stop()?;
    // SAFETY: all zeroes are valid registers.
    let mut registers: user_regs_struct = unsafe { std::mem::zeroed() };
    // SAFETY: there is room for the registers.
    let read = unsafe { request(libc::PTRACE_GETREGS, thread, &raw mut registers as usize) };
    let call = Some(registers.orig_rax).filter(|&call| call as i32 >= 0);
    if read.is_ok() {
        (snapshot.pc, snapshot.sp, snapshot.fp) = (registers.rip, registers.rsp, Some(registers.rbp));
        if call.is_some() && (restart(&mut registers) || transfer::go_on(&mut registers, space, resume)) {
            // SAFETY: the registers are whole.
            let _ = unsafe { request(libc::PTRACE_SETREGS, thread, &raw const registers as usize) };
        }
        space.copy_stack(snapshot);
    }
    // SAFETY: the data is a signal's number. It fails only if the thread has been killed.
    if unsafe { request(libc::PTRACE_DETACH, thread, signal as usize) }.is_err() {
        let _ = wait_for_stop();
    }
    read.map(|()| call)
}

/// The thread may have entered a call since it was seen running, and some give up at any stop.
fn restart(registers: &mut user_regs_struct) -> bool {
    // A descriptor is gone even if closing it was interrupted.
    let has_given_up = registers.rax as i64 == -i64::from(libc::EINTR) && registers.orig_rax != libc::SYS_close as u64;
    if has_given_up {
        registers.rax = -ERESTARTNOHAND as u64;
    }
    has_given_up
}

/// Returns the thread's id, which `exec` changes, and the signal that it was about to get, or 0.
fn wait_for_stop() -> io::Result<(i32, i32)> {
    // This thread has no children, so only the one that it traces can answer.
    const FLAGS: i32 = libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT | libc::__WALL | libc::__WNOTHREAD;
    loop {
        // SAFETY: all zeroes is a valid `siginfo_t`, and a wait that succeeds fills in the fields that are read.
        let (result, code, thread, status) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            (libc::waitid(libc::P_ALL, 0, &mut info, FLAGS), info.si_code, info.si_pid(), info.si_status())
        };
        match io::Error::last_os_error() {
            error if result != 0 && error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ if result != 0 => {}
            _ if code == libc::CLD_TRAPPED => return Ok((thread, if status >> 8 == 0 { status } else { 0 })),
            // It has ended, and the launcher's loop is about to reap it.
            _ => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}
