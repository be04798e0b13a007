//! Every hooked command is one row of a table here. A test checks the rows against Vulkan's registry.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
pub use objects::forget_device;

use super::device::{Device, Meter};
use super::kept::log::Call;
use super::kept::rules::Rule;
use super::recorder::Recorder;
use crate::sink::contain;

/// Lists the hooks, numbers them from `$first`, and has `$define` write each.
macro_rules! table {
    ($first:expr, $define:ident; $($($name:ident)|+ ($($arguments:tt)*) $(-> $result:ty)? => $body:tt)*) => {
        #[expect(non_camel_case_types)]
        #[allow(clippy::enum_variant_names)]
        enum Row { $($($name,)+)* }
        const FIRST: usize = $first;
        pub const END: usize = FIRST + [$($(Row::$name,)+)*].len();
        pub const ROWS: &[&[super::Hook]] = &[$(table!(@list [$($name)+] ($($arguments)*)),)*];
        $(table!(@row $define [$($name)+] ($($arguments)*) [$($result)?] $body);)*
    };
    (@list [$($name:ident)+] $arguments:tt) => {
        &[$(super::Hook {
            name: stringify!($name),
            address: $name as *const (),
            #[cfg(test)]
            arguments: stringify!($arguments),
        },)+]
    };
    (@row $define:ident [$($name:ident)+] $arguments:tt $result:tt $body:tt) => {
        $($define!($name $arguments $result $body);)+
    };
}

/// `$real` makes the game's call as it is, and `$next` is the function itself.
macro_rules! hook {
    ($name:ident ($handle:ident: $kind:ty $(, $argument:ident: $type:ty)*) [$($result:ty)?]
     { |$device:ident, $real:ident $(, $next:ident)?| $body:expr }) => {
        #[expect(non_snake_case)]
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system" fn $name($handle: $kind $(, $argument: $type)*) $(-> $result)? {
            // SAFETY: the game's call is valid, and the slot holds the next layer's function of this name.
            unsafe {
                let Some($device) = Device::of($handle) else { return Default::default() };
                // libplacebo names objects without the extension, and some loaders then have no such function.
                let Some(next) = $device.next[FIRST + Row::$name as usize] else { return Default::default() };
                let next: unsafe extern "system" fn($kind $(, $type)*) $(-> $result)? = cast(next);
                let $real = || next($handle $(, $argument)*);
                $(let $next = next;)?
                $body
            }
        }
    };
}

/// Keeps a command, if its command buffer has a log.
macro_rules! log {
    ($recorder:expr, $name:ident ($($argument:ident: $type:ty),*)) => {
        if let Some(recorder) = $recorder.filter(|recorder| recorder.has_log()) {
            #[allow(unused_variables)]
            unsafe fn call(function: unsafe extern "system" fn(), buffer: vk::CommandBuffer, words: &[u64]) {
                let [$($argument),*] = words else { return };
                // SAFETY: they were made of this function's arguments.
                unsafe {
                    let function = cast::<unsafe extern "system" fn(vk::CommandBuffer $(, $type)*)>(function);
                    function(buffer $(, crate::vulkan::kept::log::from_word($argument))*)
                }
            }
            let command = (FIRST + Row::$name as usize, const { super::has_pointers(stringify!($($type)*)) });
            super::add_to_log(recorder, command, call, &[$(crate::vulkan::kept::log::word($argument)),*]);
        }
    };
}

/// For a command whose arguments are known by their sizes alone. Where `$is_done` holds and there is no copy or log, the call ends
/// in a jump. All else is in a function of its own, so that none of it costs here.
macro_rules! quick_hook {
    ($name:ident ($($argument:ident: $type:ty),*) |$recorder:ident| $is_done:expr, $otherwise:expr) => {
        #[expect(non_snake_case)]
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system" fn $name(buffer: vk::CommandBuffer $(, $argument: $type)*) {
            type Next = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
            const INDEX: usize = FIRST + Row::$name as usize;

            #[cold]
            #[inline(never)]
            unsafe extern "system" fn slowly(buffer: vk::CommandBuffer $(, $argument: $type)*) {
                // SAFETY: as below.
                unsafe {
                    let copy = Recorder::of(buffer).and_then(|$recorder| ($otherwise, $recorder.copy()).1);
                    let Some(next) = super::next_of(buffer, INDEX) else { return };
                    log!(Recorder::of(buffer), $name ($($argument: $type),*));
                    cast::<Next>(next)(buffer $(, $argument)*);
                    if let Some(copy) = copy {
                        cast::<Next>(next)(copy $(, $argument)*);
                    }
                }
            }

            // SAFETY: the game is recording into it, and the slot holds the next layer's function of this name.
            unsafe {
                if let Some($recorder) = Recorder::of(buffer)
                    && let Some(next) = $recorder.device.next[INDEX]
                    && $recorder.is_plain
                    && $is_done
                {
                    return cast::<Next>(next)(buffer $(, $argument)*);
                }
                slowly(buffer $(, $argument)*)
            }
        }
    };
}

#[inline(never)]
unsafe fn next_of(buffer: vk::CommandBuffer, index: usize) -> vk::PFN_vkVoidFunction {
    // SAFETY: the game is recording into it.
    unsafe { Device::of(buffer) }?.next[index]
}

/// Takes the types of a row's arguments.
const fn has_pointers(types: &str) -> bool {
    let mut rest = types.as_bytes();
    while let [_, tail @ ..] = rest {
        if let [b'*', ..] | [b'A', b'd', b'd', b'r', b'e', b's', b's', ..] = rest {
            return true;
        }
        rest = tail;
    }
    false
}

#[inline(never)]
unsafe fn add_to_log(recorder: &mut Recorder, (index, has_pointers): (usize, bool), call: Call, words: &[u64]) {
    static RULES: OnceLock<Vec<Rule>> = OnceLock::new();
    let Some(next) = recorder.device.next[index] else { return };
    let rule = || RULES.get_or_init(|| all().take(commands::END).map(|hook| Rule::of(hook.name)).collect())[index];
    // SAFETY: the game is making this call.
    contain(|| unsafe { recorder.log((rule(), has_pointers), (next, call), words) });
}

mod buffers;
mod commands;
mod inputs;
mod kept;
mod memory;
mod objects;
mod queues;
#[cfg(test)]
mod registry;
mod state;
#[cfg(test)]
mod tests;
mod work;

const _: () = assert!(kept::END <= super::device::MAX_HOOKS);

pub struct Hook {
    pub name: &'static str,
    address: *const (),
    #[cfg(test)]
    arguments: &'static str,
}

impl Hook {
    pub fn function(&self) -> vk::PFN_vkVoidFunction {
        // SAFETY: it is a function's address, which the caller casts back by its name.
        unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(self.address) }
    }

    /// A device's command that an instance's extension brings, and that a loader may so ask the instance for.
    pub fn is_of_instance(&self) -> bool {
        self.name.contains("DebugUtils")
    }
}

/// In the order of their indices.
pub fn all() -> impl Iterator<Item = &'static Hook> {
    let tables = [
        work::ROWS,
        inputs::ROWS,
        state::ROWS,
        commands::ROWS,
        buffers::ROWS,
        objects::ROWS,
        queues::ROWS,
        memory::ROWS,
        kept::ROWS,
    ];
    tables.into_iter().flatten().copied().flatten()
}

pub fn find(name: &CStr) -> Option<&'static Hook> {
    all().find(|hook| hook.name.as_bytes() == name.to_bytes())
}

/// The hook for a function that this device has, if it needs one.
pub fn find_for(device: &Device, name: &CStr) -> Option<&'static Hook> {
    let Some((index, hook)) = all().enumerate().find(|(_, hook)| hook.name.as_bytes() == name.to_bytes()) else {
        device.measure(|meter| note_unhooked(meter, &name.to_string_lossy()));
        return None;
    };
    let is_needed = match &device.meter {
        Some(meter) if (work::END..state::END).contains(&index) => {
            let follows_inputs = meter.gpu.has_statistics && meter.gpu.driver.queries_need_draw_state;
            meter.can_copy() || meter.kept.is_some() || index < inputs::END && follows_inputs
        }
        Some(meter) if (memory::END..kept::END).contains(&index) => meter.kept.is_some(),
        Some(_) => true,
        None => hook.name == "vkDestroyDevice",
    };
    // A hook with no function behind it would swallow the game's call.
    device.next[index].filter(|_| is_needed).map(|_| hook)
}

/// A device has a command only if the game has turned its extension on.
fn note_unhooked(meter: &Meter, name: &str) {
    let Some(verb) = name.strip_prefix("vkCmd") else { return };
    meter.has_unhooked_commands.store(true, Relaxed);
    if ["Draw", "Dispatch", "Trace", "Execute"].iter().any(|known| verb.starts_with(known)) {
        meter.gpu.timeline.sink.warn(&format!(
            "the game has loaded {name}, which this fips does not know. If it calls that, the work is not counted, \
             and its time may go to the program before it; try a newer fips"
        ));
    }
}
