//! Drawables, which the game may present itself.

use objc2::rc::Retained;
use objc2::runtime::{AnyClass, AnyObject, ProtocolObject};
use objc2::{msg_send, sel};
use objc2_metal::MTLDrawable;

use super::objects::{Id, address, own, typed};
use super::swizzle::Hooks;
use crate::core::submit::frames::drawables::DrawableId;
use crate::core::submit::timeline::Timeline;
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

static LINK_UPDATE_HOOKS: Hooks = hooks![hook!("drawable", |this, real| -> Id {
    let drawable = real();
    own(|| receive(drawable));
    drawable
})];

/// A game on CAMetalDisplayLink is handed its drawables, and never asks a layer for one.
pub fn hook_classes() {
    for (name, hooks) in [(c"CAMetalDrawable", &DRAWABLE_HOOKS), (c"CAMetalDisplayLinkUpdate", &LINK_UPDATE_HOOKS)] {
        AnyClass::get(name).inspect(|class| _ = hooks.cover_class(class));
    }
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

/// Hooks a CAMetalDrawable that the game has just been given. Returns its id and its texture's address.
fn meet(raw: Id) -> Option<(DrawableId, usize)> {
    let id = identify(raw).filter(|_| DRAWABLE_HOOKS.cover(raw))?;
    // SAFETY: every CAMetalDrawable has this method.
    let texture: Id = unsafe { msg_send![raw, texture] };
    Some((id, texture.addr()))
}

pub fn acquire(raw: Id, waited: Nanos) -> Option<()> {
    let (id, texture) = meet(raw)?;
    Timeline::get().map(|timeline| timeline.change(|frames| frames.acquire(id, texture, waited, Nanos::now())))
}

fn receive(raw: Id) -> Option<()> {
    let (id, texture) = meet(raw)?;
    Timeline::get().map(|timeline| timeline.change(|frames| frames.receive(id, texture, Nanos::now())))
}

pub fn signal(raw: Id) -> Option<()> {
    let id = identify(raw)?;
    Timeline::get().map(|timeline| timeline.change(|frames| frames.signal(id, Nanos::now())))
}

fn present(raw: Id) -> Option<()> {
    let id = identify(raw)?;
    Timeline::get().map(|timeline| timeline.change(|frames| frames.present(id, Nanos::now())))
}
