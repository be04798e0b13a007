//! A stop cuts a long transfer short, and Linux cannot restart one that has begun. So the thread is sent to the shim's
//! `resume`, which makes the call for the rest, and returns the sum as if there had been one call.

use std::os::unix::fs::FileTypeExt;

use libc::user_regs_struct;

use super::space::Space;

/// A function may keep its data this far below the stack pointer.
const RED_ZONE: u64 = 128;
const PIECE_BYTES: u64 = size_of::<libc::iovec>() as u64;

/// Returns whether it has changed `registers`, which are those of a thread that is leaving a system call.
pub fn go_on(registers: &mut user_regs_struct, space: &Space, resume: u64) -> bool {
    // Other callers, such as Go's, may have no room on their stacks.
    let is_usual = space.is_in_libc(registers.rip) || registers.rip.wrapping_sub(resume) == 2;
    if registers.rax as i64 <= 0 || !is_usual {
        return false;
    }
    let Some((new, [next, count])) = rest(registers, space).filter(|(new, _)| would_have_finished(new, space.pid))
    else {
        return false;
    };
    let user_regs_struct { rax, rdi, rsi, rdx, r10, r8, r9, rip, .. } = *registers;
    let saved = [rax, rsi, rdx, r10, r8, r9, rip, new.orig_rax, next, count, rdi];
    let sp = registers.rsp.wrapping_sub(RED_ZONE + size_of_val(&saved) as u64);
    let here = libc::iovec { iov_base: saved.as_ptr() as *mut _, iov_len: size_of_val(&saved) };
    let there = libc::iovec { iov_base: sp as *mut _, ..here };
    // SAFETY: it reads `saved`, and writes where a signal handler's frame could be written at any time.
    if unsafe { libc::process_vm_writev(space.pid as i32, &here, 1, &there, 1, 0) } != here.iov_len as isize {
        return false;
    }
    *registers = user_regs_struct { rip: resume, rsp: sp, rax: new.orig_rax, orig_rax: u64::MAX, ..new };
    true
}

/// The call for what is left of the buffer that the transfer stopped in. Also where the later pieces are, and how many.
fn rest(registers: &user_regs_struct, space: &Space) -> Option<(user_regs_struct, [u64; 2])> {
    let (mut new, mut done) = (*registers, registers.rax);
    let words = |address, count: u64| {
        let bytes = space.read(address, 8 * count.min(2 * libc::UIO_MAXIOV as u64) as usize);
        Vec::from_iter(bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)))
    };
    let (call, first, count) = match registers.orig_rax as i64 {
        libc::SYS_writev => (libc::SYS_write, new.rsi, new.rdx),
        libc::SYS_readv => (libc::SYS_read, new.rsi, new.rdx),
        call @ (libc::SYS_sendmsg | libc::SYS_recvmsg) => {
            let [_, _, first, count, control] = words(new.rsi, 5).try_into().ok()?;
            // Descriptors may come with the rest, and `recvfrom` would drop them.
            (call == libc::SYS_sendmsg || control == 0).then_some(())?;
            (new.r10, new.r8, new.r9) = (new.rdx, 0, 0);
            (if call == libc::SYS_sendmsg { libc::SYS_sendto } else { libc::SYS_recvfrom }, first, count)
        }
        call => {
            let (buffer, length) = match call {
                libc::SYS_getrandom => (Some(&mut new.rdi), &mut new.rsi),
                libc::SYS_sendfile => (None, &mut new.r10),
                _ => (Some(&mut new.rsi), &mut new.rdx),
            };
            *length = length.checked_sub(done).filter(|&left| left > 0)?;
            buffer.into_iter().for_each(|buffer| *buffer = buffer.wrapping_add(done));
            return Some((new, [0; 2]));
        }
    };
    for (later, &[buffer, length]) in (1..).zip(words(first, count.saturating_mul(2)).as_chunks().0) {
        if done < length {
            (new.orig_rax, new.rsi, new.rdx) = (call as u64, buffer.wrapping_add(done), length - done);
            return Some((new, [first + later * PIECE_BYTES, count - later]));
        }
        done -= length;
    }
    None
}

/// Whether asking for the rest is what the kernel would have gone on to do. If a descriptor does not block, that fails
/// harmlessly.
fn would_have_finished(registers: &user_regs_struct, pid: u32) -> bool {
    let file = format!("/proc/{pid}/fd/{}", registers.rdi as i32);
    let is_stream = || {
        let mut protocol = [0; 32];
        let length = rustix::fs::getxattr(&file, "system.sockprotoname", &mut protocol).unwrap_or(0);
        protocol[..length].starts_with(b"TCP") || protocol[..length].starts_with(b"UNIX-STREAM")
    };
    match registers.orig_rax as i64 {
        libc::SYS_getrandom | libc::SYS_sendto => true,
        libc::SYS_write | libc::SYS_sendfile => std::fs::metadata(&file)
            .is_ok_and(|it| it.file_type().is_fifo() || it.file_type().is_socket() || it.file_type().is_char_device()),
        libc::SYS_read => std::fs::read_link(&file).is_ok_and(|path| {
            ["/dev/zero", "/dev/urandom", "/dev/random"].iter().any(|endless| path.as_os_str() == *endless)
        }),
        libc::SYS_recvfrom => registers.r10 as i32 == libc::MSG_WAITALL && is_stream(),
        _ => false,
    }
}
