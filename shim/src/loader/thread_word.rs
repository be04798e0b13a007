//! One word per thread, initially 0. It has no destructor, so it works until the thread's very end.

pub use platform::{get, set};

/// Rust's thread-locals in a shared library cost a call to `__tls_get_addr`, which would double the cost of a draw's
/// hook. A preloaded library may use the direct model instead, which stable Rust reaches only from assembly.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod platform {
    use std::arch::{asm, global_asm};

    global_asm!(
        ".pushsection .tbss,\"awT\",@nobits",
        ".balign 8",
        ".globl fips_thread_word",
        ".hidden fips_thread_word",
        "fips_thread_word:",
        ".zero 8",
        ".popsection",
    );

    #[inline(always)]
    fn offset() -> usize {
        let offset;
        // SAFETY: reads a constant that the loader has filled in.
        unsafe {
            asm!("mov {}, [rip + fips_thread_word@gottpoff]", out(reg) offset, options(pure, nomem, nostack, preserves_flags))
        };
        offset
    }

    #[inline(always)]
    pub fn get() -> usize {
        let value;
        // SAFETY: reads this thread's copy of the word defined above.
        unsafe {
            asm!("mov {}, fs:[{}]", out(reg) value, in(reg) offset(), options(readonly, nostack, preserves_flags))
        };
        value
    }

    #[inline(always)]
    pub fn set(value: usize) {
        // SAFETY: writes this thread's copy of the word defined above.
        unsafe { asm!("mov fs:[{}], {}", in(reg) offset(), in(reg) value, options(nostack, preserves_flags)) };
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod platform {
    thread_local!(static WORD: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

    #[inline(always)]
    pub fn get() -> usize {
        WORD.get()
    }

    #[inline(always)]
    pub fn set(value: usize) {
        WORD.set(value);
    }
}
