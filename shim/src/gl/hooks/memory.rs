//! What a row can add to its hook, to follow the game's memory. Both come before the real call.

use super::actions::{Call, Hook, act};
use crate::gl::current::{try_shortcut, with_context};
use crate::gl::memory::Memory;

pub struct Shadowing<H, F>(H, F);
pub struct Noting<H, F>(H, F);
/// Only makes the call.
pub struct Passes;

pub trait Follows: Sized {
    /// For a frequent call. `change` makes no GL call, and cannot panic.
    #[inline(always)]
    fn shadowing<F: Fn(&mut Memory)>(self, change: F) -> Shadowing<Self, F> {
        Shadowing(self, change)
    }

    #[inline(always)]
    fn noting<F: FnOnce(&mut Memory)>(self, note: F) -> Noting<Self, F> {
        Noting(self, note)
    }
}

impl<H> Follows for H {}

#[inline(always)]
pub fn shadows<F: Fn(&mut Memory)>(change: F) -> Shadowing<Passes, F> {
    Passes.shadowing(change)
}

#[inline(always)]
pub fn notes<F: FnOnce(&mut Memory)>(note: F) -> Noting<Passes, F> {
    Passes.noting(note)
}

impl Hook<()> for Passes {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        true
    }

    fn run(self, call: Call<impl Fn() + Copy>) {
        (call.real)();
    }
}

impl<R, H: Hook<R>, F: Fn(&mut Memory)> Hook<R> for Shadowing<H, F> {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        try_shortcut(
            #[inline(always)]
            |context| context.may_call_gl().then(|| self.1(&mut context.memory)).is_some(),
        );
        self.0.takes_shortcut()
    }

    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        self.0.run(call)
    }
}

impl<R, H: Hook<R>, F: FnOnce(&mut Memory)> Hook<R> for Noting<H, F> {
    #[inline(always)]
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        with_context(|| (), |context| act(context, |context| self.1(&mut context.memory)));
        // A translator's own calls, which have other names for the objects, must not see the context.
        if self.0.takes_shortcut() { with_context(call.real, |_| (call.real)()) } else { self.0.run(call) }
    }
}
