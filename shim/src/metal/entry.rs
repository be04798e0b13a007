//! The functions that hand out devices. dyld redirects them on macOS; the build for the double exports them.

use objc2_foundation::NSArray;

use super::discovery;
use super::objects::{Id, address, own, typed};
use super::swizzle::{Handler, watch};

// Metal is linked by its bindings. QuartzCore is linked so that its layer can be hooked from the start.
#[cfg_attr(target_os = "macos", link(name = "CoreGraphics", kind = "framework"))]
unsafe extern "C" {}
#[cfg_attr(target_os = "macos", link(name = "QuartzCore", kind = "framework"))]
unsafe extern "C" {}

macro_rules! entries {
    ($(fn $name:ident($($arg:ident: $type:ty),*) = |$real:ident| $body:expr;)*) => {$(
        const _: () = {
            type Function = unsafe extern "C-unwind" fn($($type),*) -> Id;

            #[cfg_attr(metal_double, unsafe(export_name = stringify!($name)))]
            extern "C-unwind" fn replacement($($arg: $type),*) -> Id {
                // SAFETY: this is the function that the game called, with arguments of its types.
                let $real = |$($arg: $type),*| unsafe { original()($($arg),*) };
                $body
            }

            #[cfg(target_os = "macos")]
            fn original() -> Function {
                unsafe extern "C-unwind" {
                    fn $name($($arg: $type),*) -> Id;
                }
                crate::loader::interpose!(Function, replacement, $name);
                $name
            }

            #[cfg(metal_double)]
            fn original() -> Function {
                let name = concat!(stringify!($name), "\0").as_ptr().cast();
                // SAFETY: this build links to the double, which defines the name with this type.
                unsafe { std::mem::transmute::<*mut libc::c_void, Function>(libc::dlsym(libc::RTLD_NEXT, name)) }
            }
        };
    )*};
}

entries! {
    fn MTLCreateSystemDefaultDevice() = |real| one(real());
    fn CGDirectDisplayCopyCurrentMetalDevice(display: u32) = |real| one(real(display));
    fn MTLCopyAllDevices() = |real| all(real());
    fn MTLCopyAllDevicesWithObserver(observer: *mut Id, handler: Handler) =
        |real| all(watch(handler, discovery::meet, |handler| real(observer, handler)));
}

fn one(found: Id) -> Id {
    own(|| discovery::meet(found));
    found
}

fn all(found: Id) -> Id {
    // SAFETY: Metal has just returned this array.
    if let Some(devices) = unsafe { typed::<NSArray>(found) } {
        own(|| (0..devices.count()).for_each(|index| discovery::meet(address(&*devices.objectAtIndex(index)))));
    }
    found
}
