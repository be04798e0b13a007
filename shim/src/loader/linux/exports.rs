//! The exports of `dlsym` and `dlopen`.
//!
//! glibc identifies the caller of each by its return address. So an export is assembly that asks a `route` function
//! where to go, and then jumps there with the caller's frame untouched.

/// Exports a `dlsym` that hands out the hooks of a [`HookTable`](super::HookTable), and a `dlopen` that only watches.
macro_rules! export_loader_hooks {
    ($table:ty) => {
        $crate::loader::export_loader_hooks!($table, dlsym(*mut std::ffi::c_void, *const std::ffi::c_char));
        $crate::loader::export_loader_hooks!($table, dlopen(*const std::ffi::c_char, std::ffi::c_int));
    };
    ($table:ty, $name:ident($first:ty, $second:ty)) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(_: $first, _: $second) -> *mut std::ffi::c_void {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "endbr64",
                "mov rdx, [rsp]",
                "push rdi", "push rsi", "push rdx",
                "call {route}",
                "pop rdx", "pop rsi", "pop rdi",
                "jmp rax",
                route = sym $crate::loader::$name::route::<$table>,
            );
            #[cfg(target_arch = "x86")]
            std::arch::naked_asm!(
                // Copies the return address and both arguments, which also leaves the stack 16-byte aligned.
                "push dword ptr [esp]", "push dword ptr [esp + 12]", "push dword ptr [esp + 12]",
                "call {route}",
                "add esp, 12",
                "jmp eax",
                route = sym $crate::loader::$name::route::<$table>,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "hint 34", // bti c
                "stp x29, x30, [sp, -32]!", "stp x0, x1, [sp, 16]",
                "mov x2, x30",
                "bl {route}",
                "mov x16, x0",
                "ldp x0, x1, [sp, 16]", "ldp x29, x30, [sp], 32",
                "br x16",
                route = sym $crate::loader::$name::route::<$table>,
            );
        }
    };
}
pub(crate) use export_loader_hooks;
