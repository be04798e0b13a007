//! Layers and their drawables: the other way to a device, and the other way to present.

use objc2::rc::Retained;
use objc2::runtime::{AnyClass, AnyObject, ProtocolObject};
use objc2::{msg_send, sel};
use objc2_metal::MTLDrawable;

use super::swizzle::Hooks;
use super::{Id, Timeline, address, device, own, typed};
use crate::metal::frames::DrawableId;
use crate::record::Nanos;

static LAYER_HOOKS: Hooks = hooks![
    hook!("setDevice:", |this, real, chosen: Id| {
        own(|| device::meet(chosen));
        real(chosen)
    }),
    hook!("device", |this, real| -> Id { found(real()) }),
    hook!("preferredDevice", |this, real| -> Id { found(real()) }),
    hook!("nextDrawable", |this, real| -> Id {
        let start = Nanos::now();
        let drawable = real();
        own(|| acquire(drawable, Nanos::now() - start));
        drawable
    }),
];

// Metal may run the game's scheduled handler, which presents, from inside `commit`. Repeats are known by their id.
static DRAWABLE_HOOKS: Hooks = hooks![
    hook!(always "present", |this, real| {
        own(|| present(this));
        real()
    }),
    hook!(always "presentAtTime:", |this, real, time: f64| {
        own(|| present(this));
        real(time)
    }),
    hook!(always "presentAfterMinimumDuration:", |this, real, time: f64| {
        own(|| present(this));
        real(time)
    }),
];

pub fn hook_layers() {
    AnyClass::get(c"CAMetalLayer").inspect(|class| _ = LAYER_HOOKS.cover_class(class));
}

fn found(raw: Id) -> Id {
    own(|| device::meet(raw));
    raw
}

pub fn identify(raw: Id) -> Option<DrawableId> {
    // SAFETY: the game is using it as a drawable.
    let drawable = unsafe { typed::<ProtocolObject<dyn MTLDrawable>>(raw) }?;
    let object: &AnyObject = drawable.as_ref();
    // SAFETY: a drawable that has this method is a CAMetalDrawable, which returns its layer.
    let layer: Option<Retained<AnyObject>> =
        object.class().responds_to(sel!(layer)).then(|| unsafe { msg_send![object, layer] }).flatten();
    Some((layer.map_or(0, |layer| address(&*layer).addr()), drawable.drawableID()))
}

fn acquire(raw: Id, waited: Nanos) -> Option<()> {
    let id = identify(raw).filter(|_| DRAWABLE_HOOKS.cover(raw))?;
    // SAFETY: a layer has just returned this CAMetalDrawable.
    let texture: Id = unsafe { msg_send![raw, texture] };
    Timeline::get().map(|timeline| timeline.change(|frames| frames.acquire(id, texture.addr(), waited)))
}

fn present(raw: Id) -> Option<()> {
    let id = identify(raw)?;
    Timeline::get().map(|timeline| timeline.change(|frames| frames.present(id, Nanos::now())))
}
