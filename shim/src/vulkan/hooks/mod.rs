//! Every hooked command is one row of a table here. A test checks the rows against Vulkan's registry.

use std::ffi::CStr;

use ash::vk;
pub use objects::forget_device;

use super::device::Device;

/// Lists the hooks, numbers them from `$first`, and has `$define` write each.
macro_rules! table {
    ($first:expr, $define:ident; $($($name:ident)|+ ($($arguments:tt)*) $(-> $result:ty)? => $body:tt)*) => {
        #[expect(non_camel_case_types)]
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

mod commands;
mod inputs;
mod objects;
mod queues;
#[cfg(test)]
mod tests;
mod work;

const _: () = assert!(inputs::END <= super::device::MAX_HOOKS);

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
    [work::ROWS, commands::ROWS, objects::ROWS, queues::ROWS, inputs::ROWS].into_iter().flatten().copied().flatten()
}

pub fn find(name: &CStr) -> Option<&'static Hook> {
    all().find(|hook| hook.name.as_bytes() == name.to_bytes())
}

/// The hook for this device, if it needs one. A hook with no function behind it would swallow the game's call.
pub fn find_for(device: &Device, name: &CStr) -> Option<&'static Hook> {
    let (index, hook) = all().enumerate().find(|(_, hook)| hook.name.as_bytes() == name.to_bytes())?;
    let is_needed = match &device.meter {
        Some(meter) => index < queues::END || meter.gpu.has_statistics && meter.gpu.driver.queries_need_draw_state,
        None => hook.name == "vkDestroyDevice",
    };
    device.next[index].filter(|_| is_needed).map(|_| hook)
}
