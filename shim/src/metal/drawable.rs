//! Drawables, which the game may present itself.

use objc2::rc::Retained;
use objc2::runtime::{AnyObject, ProtocolObject};
use objc2::{msg_send, sel};
use objc2_metal::MTLDrawable;

use super::objects::{Id, address, own, typed};
use super::swizzle::Hooks;
use super::timeline::Timeline;
use crate::core::submit::frames::DrawableId;
use crate::wire::Nanos;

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

pub fn identify(raw: Id) -> Option<DrawableId> {
    // SAFETY: the game is using it as a drawable.
    let drawable = unsafe { typed::<ProtocolObject<dyn MTLDrawable>>(raw) }?;
    let object: &AnyObject = drawable.as_ref();
    // SAFETY: a drawable that has this method is a CAMetalDrawable, which returns its layer.
    let layer: Option<Retained<AnyObject>> =
        object.class().responds_to(sel!(layer)).then(|| unsafe { msg_send![object, layer] }).flatten();
    Some((layer.map_or(0, |layer| address(&*layer).addr()), drawable.drawableID()))
}

pub fn acquire(raw: Id, waited: Nanos) -> Option<()> {
    let id = identify(raw).filter(|_| DRAWABLE_HOOKS.cover(raw))?;
    // SAFETY: a layer has just returned this CAMetalDrawable.
    let texture: Id = unsafe { msg_send![raw, texture] };
    Timeline::get().map(|timeline| timeline.change(|frames| frames.acquire(id, texture.addr(), waited, Nanos::now())))
}

fn present(raw: Id) -> Option<()> {
    let id = identify(raw)?;
    Timeline::get().map(|timeline| timeline.change(|frames| frames.present(id, Nanos::now())))
}
