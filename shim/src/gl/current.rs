//! Which context is current on which thread.
//!
//! A context's state has one owner at a time: the thread on which it is current, or else the registry. So nothing on
//! the path of a draw needs a lock.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use super::api::{Gl, Loader};
use super::context::{Context, ShareGroup};
use crate::loader::{Address, on_abrupt_exit, thread_word};
use crate::sink::{PerProcess, Sink, contain, lock};
use crate::wire::limits;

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

/// A context, and how the game knows it.
struct Owned {
    context: Context,
    binding: &'static Binding,
    group: Arc<ShareGroup>,
    handle: usize,
    display: usize,
    current_handle: extern "C" fn() -> Address,
    pid: u32,
}

impl Owned {
    /// A display that was closed takes its current context along, unseen by any hook.
    fn is_usable(&self) -> bool {
        self.context.may_call_gl() && (self.current_handle)() as usize == self.handle
    }
}

#[derive(Default)]
struct Known {
    display: usize,
    group: Arc<ShareGroup>,
    /// Here while it is current on no thread.
    parked: Option<Box<Owned>>,
}

fn registry() -> MutexGuard<'static, HashMap<usize, Known>> {
    static REGISTRY: PerProcess<Mutex<HashMap<usize, Known>>> = PerProcess::new();
    lock(REGISTRY.get_or_init(Mutex::default))
}

/// Runs `hooked` with the thread's context, or `plain` if it has none or is inside a hook already. If the driver
/// unwinds or jumps out of the call, the thread just stays unmeasured.
#[inline(always)]
pub fn with_context<R>(plain: impl FnOnce() -> R, hooked: impl FnOnce(&mut Context) -> R) -> R {
    with_owned(
        plain,
        #[inline(always)]
        |owned| hooked(&mut owned.context),
    )
}

fn if_current(action: impl FnOnce(&mut Owned)) {
    with_owned(|| (), |owned| _ = contain(|| action(owned)));
}

#[inline(always)]
fn with_owned<R>(plain: impl FnOnce() -> R, hooked: impl FnOnce(&mut Owned) -> R) -> R {
    let word = thread_word::get();
    if word <= INSIDE_HOOK {
        return plain();
    }
    thread_word::set(INSIDE_HOOK);
    // SAFETY: the word is the only pointer to the box, and it is hidden for as long as this borrow lasts.
    let result = hooked(unsafe { &mut *(word as *mut Owned) });
    thread_word::set(word);
    result
}

/// Runs `action`, which must make no GL call, if the thread has a context. Returns whether it ran and did all that was
/// needed.
#[inline(always)]
pub fn try_shortcut(action: impl FnOnce(&mut Context) -> bool) -> bool {
    let word = thread_word::get();
    // SAFETY: the word is the only pointer to the box, and no hook can run during this borrow.
    let context = (word > INSIDE_HOOK).then(|| unsafe { &mut (*(word as *mut Owned)).context });
    let Some(context) = context else { return false };
    action(context)
}

/// Whether one draw has been seen to lead to another, as through a tracer or ANGLE. A draw that takes the shortcut
/// leaves the context in view, and would then be counted twice.
pub static DRAWS_NEST: AtomicBool = AtomicBool::new(false);

pub fn note_if_nested() {
    if thread_word::get() == INSIDE_HOOK {
        DRAWS_NEST.store(true, Relaxed);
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

pub enum Doomed {
    Context(Address),
    /// With all its contexts.
    Display(Address),
}

impl Doomed {
    /// Comes before the real call.
    pub fn retire(&self) {
        let is_doomed = |handle: usize, display: usize| match *self {
            Self::Context(doomed) => handle == doomed as usize,
            Self::Display(doomed) => display == doomed as usize,
        };
        if_current(|owned| {
            if is_doomed(owned.handle, owned.display) {
                owned.context.collect_all();
            }
        });
        // A context that is still current lives on until it is released, but its handle may be reused at once.
        contain(|| {
            let doomed: Vec<_> = registry().extract_if(|&handle, known| is_doomed(handle, known.display)).collect();
            doomed.into_iter().filter_map(|(_, known)| known.parked).for_each(|mut owned| owned.context.retire());
        });
    }
}

/// A call that makes a context current, or none if `handle` is null.
pub struct Switch {
    pub binding: &'static Binding,
    pub display: Address,
    pub handle: Address,
    /// The real function.
    pub function: Address,
}

impl Switch {
    pub fn around<R: Copy>(self, real: impl FnOnce() -> R, succeeded: fn(R) -> bool) -> R {
        let word = thread_word::get();
        if word == INSIDE_HOOK {
            return real();
        }
        thread_word::set(INSIDE_HOOK);
        // SAFETY: any other word is a box that this thread owns, and the word no longer holds it.
        let mut owned = (word != NO_CONTEXT).then(|| unsafe { Box::from_raw(word as *mut Owned) });
        let stays = owned.as_ref().is_some_and(|old| {
            old.handle == self.handle as usize || self.handle.is_null() && !std::ptr::eq(old.binding, self.binding)
        });
        contain(|| {
            let old = owned.as_mut().filter(|old| old.is_usable());
            old.map(|old| if stays { old.context.stay() } else { old.context.leave() })
        });
        let result = real();
        if succeeded(result) && !stays {
            let old = owned.take();
            owned = contain(|| {
                old.into_iter().for_each(park);
                (!self.handle.is_null()).then(|| self.adopt())?
            })
            .flatten();
        }
        thread_word::set(owned.map_or(NO_CONTEXT, |owned| Box::into_raw(owned) as usize));
        result
    }

    fn adopt(&self) -> Option<Box<Owned>> {
        let (sink, binding, display, handle) =
            (Sink::get()?, self.binding, self.display as usize, self.handle as usize);
        let (group, parked) = {
            let mut registry = registry();
            if registry.len() >= limits::CONTEXTS && !registry.contains_key(&handle) {
                sink.warn("the game has more than 1,024 contexts at once; the rest are not measured");
                return None;
            }
            let known = registry.entry(handle).or_default();
            known.display = display;
            (known.group.clone(), known.parked.take())
        };
        watch_for_the_end();
        let mut owned = parked.or_else(|| {
            let Connection { loader, current_handle } = (binding.connect)(self.function)?;
            let context = Context::new(sink, Gl::load(loader)?, binding.name, &group);
            Some(Box::new(Owned { context, binding, handle, display, group, current_handle, pid: std::process::id() }))
        })?;
        owned.context.enter();
        Some(owned)
    }
}

fn park(mut owned: Box<Owned>) {
    match registry().get_mut(&owned.handle).filter(|known| Arc::ptr_eq(&known.group, &owned.group)) {
        Some(known) => known.parked = Some(owned),
        None => owned.context.retire(),
    }
}

/// A thread's destructors run when it ends and, for the one that calls `exit`, before any `atexit` handler. That is
/// the last moment at which the driver is sure to be whole.
struct ThreadExitGuard;

impl Drop for ThreadExitGuard {
    fn drop(&mut self) {
        if_current(|owned| {
            owned.context.is_ending = true;
            if owned.is_usable() { owned.context.collect_all() } else { owned.context.send_counts() }
        });
    }
}

fn watch_for_the_end() {
    thread_local!(static GUARD: ThreadExitGuard = const { ThreadExitGuard });
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn forget_in_child() {
        thread_word::set(NO_CONTEXT);
    }
    extern "C" fn count_last_calls() {
        if_current(|owned| owned.context.send_counts());
    }
    let _ = GUARD.try_with(|_| ());
    if !WATCHING.swap(true, Relaxed) {
        on_abrupt_exit(&(send_last_counts as fn()));
        // SAFETY: neither handler calls GL, and the first only writes this thread's word.
        unsafe {
            libc::pthread_atfork(None, None, Some(forget_in_child));
            libc::atexit(count_last_calls);
        }
    }
}

/// Safe in a signal handler and after `vfork`: it allocates nothing, and this thread holds no lock of the shim's.
fn send_last_counts() {
    if_current(|owned| {
        if owned.pid == std::process::id() {
            owned.context.send_counts_without_allocating();
        }
    });
}
