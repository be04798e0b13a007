//! Hooks each device that the game comes by, and the layers, which are another way to one.

use objc2::runtime::AnyClass;

use super::objects::{Id, own};
use super::swizzle::Hooks;
use super::{constants, drawable, library, pipeline, queue};
use crate::wire::Nanos;
use crate::wire::settings::FOLDER_VARIABLE;

static LAYER_HOOKS: Hooks = hooks![
    hook!("setDevice:", |this, real, chosen: Id| {
        own(|| meet(chosen));
        real(chosen)
    }),
    hook!("device", |this, real| -> Id { found(real()) }),
    hook!("preferredDevice", |this, real| -> Id { found(real()) }),
    hook!("nextDrawable", |this, real| -> Id {
        let start = Nanos::now();
        let drawable = real();
        own(|| drawable::acquire(drawable, Nanos::now() - start));
        drawable
    }),
];

/// All that the shim does in a process that never renders.
#[cfg(target_os = "macos")]
#[ctor::ctor(unsafe)]
fn start() {
    if std::env::var_os(FOLDER_VARIABLE).is_some() {
        own(hook_layers);
    }
}

/// Hooks a device. It is not recorded until the game makes a command buffer for it.
pub fn meet(device: Id) {
    if !device.is_null() && std::env::var_os(FOLDER_VARIABLE).is_some() {
        for hooks in [&queue::DEVICE_HOOKS, &library::DEVICE_HOOKS, &pipeline::DEVICE_HOOKS] {
            hooks.cover(device);
        }
        constants::hook();
        hook_layers();
        drawable::hook_classes();
    }
}

fn hook_layers() {
    AnyClass::get(c"CAMetalLayer").inspect(|class| _ = LAYER_HOOKS.cover_class(class));
}

fn found(raw: Id) -> Id {
    own(|| meet(raw));
    raw
}
