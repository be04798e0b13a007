//! What the window systems' rows share: making, switching and destroying contexts, and presenting.

use super::actions::{Call, Hook, wait};
use crate::gl::current::{Binding, Doomed, Switch, note_creation, with_context};
use crate::loader::Address;
use crate::wire::FrameEnd;

/// The field is the context to share with.
#[cfg(target_os = "linux")]
pub struct Creates(pub Address);

#[cfg(target_os = "linux")]
impl Hook<Address> for Creates {
    fn run(self, call: Call<impl Fn() -> Address + Copy>) -> Address {
        let handle = (call.real)();
        note_creation(handle, self.0);
        handle
    }
}

/// For a call that leaves the new context in `result`, and returns 0.
#[cfg(any(target_os = "macos", metal_double))]
pub struct CreatesInto {
    pub share: Address,
    pub result: Address,
}

#[cfg(any(target_os = "macos", metal_double))]
impl Hook<i32> for CreatesInto {
    fn run(self, call: Call<impl Fn() -> i32 + Copy>) -> i32 {
        let error = (call.real)();
        if error == 0 {
            // SAFETY: the call has just written there.
            note_creation(unsafe { *self.result.cast::<Address>() }, self.share);
        }
        error
    }
}

pub struct Destroys(pub Doomed);

impl<R> Hook<R> for Destroys {
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        self.0.retire();
        (call.real)()
    }
}

/// The fields are the binding, the display, the context or null, and how to tell success.
pub struct MakesCurrent<R>(pub &'static Binding, pub Address, pub Address, pub fn(R) -> bool);

impl<R: Copy> Hook<R> for MakesCurrent<R> {
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        let Self(binding, display, handle, succeeded) = self;
        Switch { binding, display, handle, function: call.function }.around(call.real, succeeded)
    }
}

/// The fields are the surface, and how to tell success.
pub struct Presents<R>(pub usize, pub fn(R) -> bool);

impl<R: Copy> Hook<R> for Presents<R> {
    fn run(self, Call { real, .. }: Call<impl Fn() -> R + Copy>) -> R {
        with_context(real, |context| wait(context, FrameEnd::Present, self.0, real, |&result| self.1(result)))
    }
}
