//! Replaces methods in the class of an object, whatever that class is called.
//!
//! Every class gets its own copy of a hook, which knows that class's original. So a call looks nothing up, and a
//! hooked class that calls `super` into another hooked class reaches the right method.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use block2::{DynBlock, RcBlock};
use objc2::ffi;
use objc2::runtime::{AnyClass, AnyObject, Imp, Sel};

use super::objects::{Id, own, typed};
use crate::sink::{Sink, lock};

/// Enough for three kinds of GPU in one machine, and the validation layers' wrappers.
pub const CLASSES: usize = 8;

pub struct Hook {
    /// Ends with a zero byte.
    pub selector: &'static str,
    pub replacements: [Imp; CLASSES],
    pub originals: &'static [AtomicPtr<()>; CLASSES],
}

/// The hooks for one kind of object, and the classes that have them.
pub struct Hooks {
    pub hooks: &'static [Hook],
    pub classes: [AtomicPtr<AnyClass>; CLASSES],
}

macro_rules! hooks {
    ($($hook:expr),* $(,)?) => {
        $crate::metal::swizzle::Hooks {
            hooks: &[$($hook),*],
            classes: [const { std::sync::atomic::AtomicPtr::new(std::ptr::null_mut()) }; _],
        }
    };
}

/// Defines a [`Hook`]. The body gets the receiver and the original method, which it must call exactly once. It is
/// skipped inside another hook, where Metal or a wrapper is passing the game's call on, unless it is marked `always`.
macro_rules! hook {
    (always $($hook:tt)*) => { hook!(@ true, $($hook)*) };
    (@ $always:literal, $selector:literal, |$this:ident, $real:ident $(, $arg:ident: $type:ty)*| $(-> $result:ty)? $body:block) => {{
        use std::sync::atomic::{AtomicPtr, Ordering};

        use objc2::runtime::{Imp, Sel};
        use $crate::metal::objects::Id;
        use $crate::metal::swizzle::{CLASSES, Hook, Outermost};

        type Method = unsafe extern "C-unwind" fn(Id, Sel $(, $type)*) $(-> $result)?;
        static ORIGINALS: [AtomicPtr<()>; CLASSES] = [const { AtomicPtr::new(std::ptr::null_mut()) }; CLASSES];

        #[inline(never)]
        #[allow(clippy::too_many_arguments)]
        fn run($this: Id, selector: Sel $(, $arg: $type)*, class: usize) $(-> $result)? {
            // SAFETY: the original was stored before this hook was installed, and has the selector's signature.
            let original = unsafe { std::mem::transmute::<*mut (), Method>(ORIGINALS[class].load(Ordering::Acquire)) };
            // SAFETY: it gets the receiver and selector that the game sent.
            let $real = move |$($arg: $type),*| unsafe { original($this, selector $(, $arg)*) };
            let outermost = Outermost::enter();
            if outermost.is_none() && !$always {
                return $real($($arg),*);
            }
            $body
        }

        extern "C-unwind" fn entry<const CLASS: usize>(this: Id, selector: Sel $(, $arg: $type)*) $(-> $result)? {
            run(this, selector $(, $arg)*, CLASS)
        }

        let entries: [Method; CLASSES] =
            [entry::<0>, entry::<1>, entry::<2>, entry::<3>, entry::<4>, entry::<5>, entry::<6>, entry::<7>];
        // SAFETY: the runtime stores methods untyped, and callers restore the selector's signature.
        let replacements = unsafe { std::mem::transmute::<[Method; CLASSES], [Imp; CLASSES]>(entries) };
        Hook { selector: concat!($selector, "\0"), replacements, originals: &ORIGINALS }
    }};
    ($($hook:tt)*) => { hook!(@ false, $($hook)*) };
}

/// A hook that takes an object out of a table as it dies.
macro_rules! forget_in {
    ($table:expr) => {
        hook!(always "dealloc", |this, real| {
            $crate::sink::contain(|| $table.remove(this));
            real()
        })
    };
}

impl Hooks {
    /// Returns whether `object`, which may be nil, now has the hooks.
    pub fn cover(&self, object: Id) -> bool {
        // SAFETY: callers pass what Metal has just returned, or the game has just sent.
        unsafe { typed::<AnyObject>(object) }.is_some_and(|object| self.cover_class(object.class()))
    }

    pub fn cover_class(&self, class: &AnyClass) -> bool {
        static INSTALLING: Mutex<()> = Mutex::new(());
        let pointer = std::ptr::from_ref(class).cast_mut();
        let index_of = |wanted| self.classes.iter().position(|seen| seen.load(Ordering::Acquire) == wanted);
        if index_of(pointer).is_some() {
            return true;
        }
        let _installing = lock(&INSTALLING);
        if index_of(pointer).is_some() {
            return true;
        }
        let Some(index) = index_of(std::ptr::null_mut()) else {
            Sink::get().inspect(|sink| {
                sink.warn("Metal uses more classes than fips can follow, so some work is left out; please report it")
            });
            return false;
        };
        self.hooks.iter().for_each(|hook| hook.install(class, index));
        self.classes[index].store(pointer, Ordering::Release);
        true
    }
}

impl Hook {
    /// Older systems lack some methods. An inherited one is overridden, since other classes share the ancestor.
    fn install(&self, class: &AnyClass, index: usize) {
        let selector = Sel::register(CStr::from_bytes_with_nul(self.selector.as_bytes()).unwrap_or_default());
        let Some(method) = class.instance_method(selector) else { return };
        self.originals[index].store(method.implementation() as *mut (), Ordering::Release);
        let (class, replacement) = (std::ptr::from_ref(class).cast_mut(), self.replacements[index]);
        // SAFETY: the replacement has the method's signature. Adding fails only if the method is the class's own.
        unsafe {
            if !ffi::class_addMethod(class, selector, replacement, ffi::method_getTypeEncoding(method)).as_bool() {
                method.set_implementation(replacement);
            }
        }
    }
}

thread_local! {
    static IN_HOOK: Cell<bool> = const { Cell::new(false) };
}

/// Held by the first hook on a thread's stack. It is also dropped when an Objective-C exception passes.
pub struct Outermost(());

impl Outermost {
    #[inline]
    pub fn enter() -> Option<Self> {
        if IN_HOOK.replace(true) { None } else { Some(Self(())) }
    }
}

impl Drop for Outermost {
    #[inline]
    fn drop(&mut self) {
        IN_HOOK.set(false);
    }
}

/// Calls back into the game, whose calls count again even if Metal ran its handler from inside a hook.
fn in_game(handler: impl FnOnce()) {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_HOOK.set(self.0);
        }
    }
    let _restore = Restore(IN_HOOK.replace(false));
    handler();
}

/// For each shape of handler, a function that passes `call` one which shows its first argument to `see`, and then
/// runs the game's.
macro_rules! watched_handlers {
    ($($name:ident, $handler:ident($($rest:ident: $type:ty),*);)*) => {$(
        pub type $handler = *mut DynBlock<dyn Fn(Id, $($type),*)>;

        pub fn $name<T>(handler: $handler, see: impl Fn(Id) + 'static, call: impl FnOnce($handler) -> T) -> T {
            // SAFETY: the game passed nil or a block of this type.
            let Some(games) = (unsafe { RcBlock::copy(handler) }) else { return call(handler) };
            let watched = RcBlock::new(move |object: Id, $($rest: $type),*| {
                own(|| see(object));
                in_game(|| games.call((object, $($rest),*)));
            });
            call(RcBlock::as_ptr(&watched))
        }
    )*};
}

watched_handlers! {
    watch, Handler(detail: Id);
    watch_reflecting, ReflectingHandler(reflection: Id, error: Id);
}
