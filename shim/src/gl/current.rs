//! Which context is current on which thread.
//!
//! A context's state has one owner at a time: the thread on which it is current, or else the registry. So nothing on
//! the path of a draw needs a lock.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use super::api::{Gl, Loader};
use super::context::Context;
use super::hook::{Call, Hook};
use super::programs::Group;
use crate::loader::{Address, thread_word};
use crate::record::{Nanos, limits};
use crate::recorder::{PerProcess, Recorder, contain, lock};

/// The thread's word holds one of these, or the address of its boxed context.
const NO_CONTEXT: usize = 0;
const INSIDE_HOOK: usize = 1;

/// A window system's way of making contexts.
pub struct Binding {
    pub name: &'static str,
    /// Is given the real function that made a context current.
    pub connect: fn(Address) -> Option<Connection>,
}

pub struct Connection {
    pub loader: Loader,
    pub current_handle: extern "C" fn() -> Address,
}

/// How the game knows a context.
pub struct Identity {
    pub binding: &'static Binding,
    handle: usize,
    display: usize,
    current_handle: extern "C" fn() -> Address,
    pid: u32,
}

#[derive(Default)]
struct Known {
    display: usize,
    group: Arc<Group>,
    /// Here while it is current on no thread.
    parked: Option<Box<Context>>,
}

fn registry() -> MutexGuard<'static, HashMap<usize, Known>> {
    static REGISTRY: PerProcess<Mutex<HashMap<usize, Known>>> = PerProcess::new();
    lock(REGISTRY.get_or_init(Mutex::default))
}

/// Runs `hooked` with the thread's context, or `plain` if it has none or is inside a hook already. If the driver
/// unwinds or jumps out of the call, the thread just stays unmeasured.
#[inline(always)]
pub fn with_context<R>(plain: impl FnOnce() -> R, hooked: impl FnOnce(&mut Context) -> R) -> R {
    let word = thread_word::get();
    if word <= INSIDE_HOOK {
        return plain();
    }
    thread_word::set(INSIDE_HOOK);
    // SAFETY: the word is the only pointer to the box, and it is hidden for as long as this borrow lasts.
    let result = hooked(unsafe { &mut *(word as *mut Context) });
    thread_word::set(word);
    result
}

/// Runs `action`, which must make no GL call, if the thread's context only counts its draws. Returns whether it ran
/// and did all that was needed.
#[inline(always)]
pub fn if_only_counting(action: impl FnOnce(&mut Context) -> bool) -> bool {
    let word = thread_word::get();
    // SAFETY: the word is the only pointer to the box, and no hook can run during this borrow.
    let context = (word > INSIDE_HOOK).then(|| unsafe { &mut *(word as *mut Context) });
    let Some(context) = context else { return false };
    context.plain_draws.is_on && action(context)
}

/// Whether one draw has been seen to lead to another, as through a tracer or ANGLE. A draw that takes the shortcut
/// leaves the context in view, and would then be counted twice.
pub static DRAWS_NEST: AtomicBool = AtomicBool::new(false);

pub fn note_if_nested() {
    if thread_word::get() == INSIDE_HOOK {
        DRAWS_NEST.store(true, Relaxed);
    }
}

pub struct Creates(pub Address);

impl Hook<Address> for Creates {
    fn run(self, call: Call<impl Fn() -> Address + Copy>) -> Address {
        let handle = (call.real)();
        note_creation(handle, self.0);
        handle
    }
}

pub fn note_creation(handle: Address, shares_with: Address) {
    contain(|| {
        let mut registry = registry();
        if !handle.is_null() && registry.len() < limits::CONTEXTS {
            let group = registry.get(&(shares_with as usize)).map(|known| known.group.clone()).unwrap_or_default();
            registry.insert(handle as usize, Known { group, ..Known::default() });
        }
    });
}

pub enum Destroys {
    Context(Address),
    /// With all its contexts.
    Display(Address),
}

impl<R> Hook<R> for Destroys {
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        let is_doomed = |handle: usize, display: usize| match self {
            Self::Context(doomed) => handle == doomed as usize,
            Self::Display(doomed) => display == doomed as usize,
        };
        with_context(
            || (),
            |context| {
                if is_doomed(context.identity.handle, context.identity.display) {
                    contain(|| context.collect_all());
                }
            },
        );
        // A context that is still current lives on until it is released, but its handle may be reused at once.
        contain(|| {
            let doomed: Vec<_> = registry().extract_if(|&handle, known| is_doomed(handle, known.display)).collect();
            doomed.into_iter().filter_map(|(_, known)| known.parked).for_each(|context| context.retire());
        });
        (call.real)()
    }
}

/// The fields are the binding, the display, the context or null, and how to tell success.
pub struct MakesCurrent<R>(pub &'static Binding, pub Address, pub Address, pub fn(R) -> bool);

impl<R: Copy> Hook<R> for MakesCurrent<R> {
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        let Self(binding, display, handle, succeeded) = self;
        let word = thread_word::get();
        if word == INSIDE_HOOK {
            return (call.real)();
        }
        thread_word::set(INSIDE_HOOK);
        // SAFETY: any other word is a box that this thread owns, and the word no longer holds it.
        let mut context = (word != NO_CONTEXT).then(|| unsafe { Box::from_raw(word as *mut Context) });
        let stays = context.as_ref().is_some_and(|old| {
            old.identity.handle == handle as usize || handle.is_null() && !std::ptr::eq(old.identity.binding, binding)
        });
        contain(|| {
            context.as_mut().filter(|old| old.is_usable()).map(|old| if stays { old.close_span() } else { old.leave() })
        });
        let result = (call.real)();
        if succeeded(result) && !stays {
            let old = context.take();
            context = contain(|| {
                old.into_iter().for_each(park);
                (!handle.is_null()).then(|| adopt(binding, display as usize, handle as usize, call.function))?
            })
            .flatten();
        }
        thread_word::set(context.map_or(NO_CONTEXT, |context| Box::into_raw(context) as usize));
        result
    }
}

fn park(context: Box<Context>) {
    let mut registry = registry();
    match registry.get_mut(&context.identity.handle).filter(|known| Arc::ptr_eq(&known.group, &context.programs.group))
    {
        Some(known) => known.parked = Some(context),
        None => context.retire(),
    }
}

fn adopt(binding: &'static Binding, display: usize, handle: usize, function: Address) -> Option<Box<Context>> {
    let recorder = Recorder::get()?;
    let (group, parked) = {
        let mut registry = registry();
        if registry.len() >= limits::CONTEXTS && !registry.contains_key(&handle) {
            recorder.warn("the game has more than 1,024 contexts at once; the rest are not measured");
            return None;
        }
        let known = registry.entry(handle).or_default();
        known.display = display;
        (known.group.clone(), known.parked.take())
    };
    watch_for_the_end();
    let mut context = parked.or_else(|| {
        let Connection { loader, current_handle } = (binding.connect)(function)?;
        let identity = Identity { binding, handle, display, current_handle, pid: std::process::id() };
        Some(Box::new(Context::new(recorder, Gl::load(loader)?, identity, group)))
    })?;
    context.enter();
    Some(context)
}

/// The field tells success.
pub struct Presents<R>(pub fn(R) -> bool);

impl<R: Copy> Hook<R> for Presents<R> {
    fn run(self, Call { real, .. }: Call<impl Fn() -> R + Copy>) -> R {
        with_context(real, |context| {
            if !context.may_call_gl() {
                return real();
            }
            contain(|| context.close_span());
            let start = Nanos::now();
            let result = real();
            if self.0(result) {
                contain(|| context.end_frame(start));
            }
            result
        })
    }
}

impl Context {
    /// A display that was closed takes its current context along, unseen by any hook.
    fn is_usable(&self) -> bool {
        self.may_call_gl() && (self.identity.current_handle)() as usize == self.identity.handle
    }
}

/// A thread's destructors run when it ends and, for the one that calls `exit`, before any `atexit` handler. That is
/// the last moment at which the driver is sure to be whole.
struct ThreadExitGuard;

impl Drop for ThreadExitGuard {
    fn drop(&mut self) {
        with_context(
            || (),
            |context| {
                contain(|| {
                    context.is_ending = true;
                    if context.is_usable() { context.collect_all() } else { context.send_counts() }
                });
            },
        );
    }
}

fn watch_for_the_end() {
    thread_local!(static GUARD: ThreadExitGuard = const { ThreadExitGuard });
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn forget_in_child() {
        thread_word::set(NO_CONTEXT);
    }
    extern "C" fn count_last_calls() {
        with_context(|| (), |context| _ = contain(|| context.send_counts()));
    }
    let _ = GUARD.try_with(|_| ());
    if !WATCHING.swap(true, Relaxed) {
        // SAFETY: neither handler calls GL, and the first only writes this thread's word.
        unsafe {
            libc::pthread_atfork(None, None, Some(forget_in_child));
            libc::atexit(count_last_calls);
        }
    }
}

/// Safe in a signal handler and after `vfork`: it allocates nothing, and this thread holds no lock of the shim's.
pub fn send_last_counts() {
    with_context(
        || (),
        |context| {
            if context.identity.pid == std::process::id() {
                contain(|| context.send_counts_without_allocating());
            }
        },
    );
}
