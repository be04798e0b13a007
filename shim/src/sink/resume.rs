//! Code that finishes a transfer which a sample has cut short. The launcher sends the stopped thread here.
//!
//! Linux ends a long `write` early for any stop, and cannot restart one that has begun. The launcher sets the arguments
//! for the rest of the buffer, and leaves these words below the red zone:
//!
//! | Offset | |
//! | --- | --- |
//! | 0 | The bytes done |
//! | 8 to 40, and 80 | The game's second to sixth arguments, and its first |
//! | 48 | Where to go on |
//! | 56 | The call to make for each piece |
//! | 64, 72 | The pieces of an `iovec` that are still to come, and how many |

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[unsafe(naked)]
extern "C" fn resume() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa_offset 216",
        ".cfi_offset rip, -168",
        "2:",
        "syscall",
        // After an error, what was done before still counts.
        "test rax, rax",
        "js 3f",
        "add [rsp], rax",
        "cmp rax, rdx",
        "jne 3f",
        "sub qword ptr [rsp + 72], 1",
        "jb 3f",
        "mov rcx, [rsp + 64]",
        "add qword ptr [rsp + 64], 16",
        "mov rsi, [rcx]",
        "mov rdx, [rcx + 8]",
        "mov rax, [rsp + 56]",
        "jmp 2b",
        "3:",
        "mov rax, [rsp]",
        "mov rsi, [rsp + 8]",
        "mov rdx, [rsp + 16]",
        "mov r10, [rsp + 24]",
        "mov r8, [rsp + 32]",
        "mov r9, [rsp + 40]",
        "mov rdi, [rsp + 80]",
        "mov rcx, [rsp + 48]",
        "add rsp, 216",
        ".cfi_def_cfa_offset 0",
        ".cfi_register rip, rcx",
        "jmp rcx",
        ".cfi_endproc",
    )
}
/// 0 where there is none.
pub fn address() -> u64 {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    return resume as *const () as u64;
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    0
}
