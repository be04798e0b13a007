//! Frames for Metal, which presents drawables.
//!
//! A buffer belongs to the frame in which it was committed. A game that presents the drawable itself usually does so
//! later, from another thread, when it may have committed work for the next frame. So a frame is cut after the last
//! buffer that drew into its drawable, and the buffers after that one wait to learn their frame.

use super::{BufferCalls, Frames, Outlet};
use crate::core::submit::overlap::Ticket;
use crate::wire::{ContextKey, FrameEnd, Nanos};

/// Past these, a drawable is taken for abandoned, and a buffer's frame for the current one.
const DRAWABLES: usize = 64;
const UNASSIGNED_BUFFERS: u64 = 256;

/// A layer's address and its number for a drawable, which a validation wrapper shares with what it wraps.
pub type DrawableId = (usize, usize);

pub(super) struct Drawable {
    id: DrawableId,
    texture: usize,
    /// The last commit that drew into it, and that commit's context.
    drawn_by: Option<(Ticket, ContextKey)>,
    presented: bool,
}

impl<O: Outlet> Frames<O> {
    /// The game has taken a drawable from its layer. That is where it waits for the display.
    pub fn acquire(&mut self, id: DrawableId, texture: usize, waited: Nanos, now: Nanos) {
        self.waited_for_display(waited, now);
        self.drawables.retain(|drawable| drawable.id != id);
        self.add_drawable(Drawable { id, texture, drawn_by: None, presented: false });
    }

    /// A display link has handed the game a drawable, for which it did not wait. It may ask for the same one again.
    pub fn receive(&mut self, id: DrawableId, texture: usize, now: Nanos) {
        self.ends.expect_presents();
        if self.drawables.iter().all(|drawable| drawable.id != id) {
            self.open.first_call.get_or_insert(now);
            self.add_drawable(Drawable { id, texture, drawn_by: None, presented: false });
        }
    }

    /// `targets` are the textures that the buffer draws into, and `presents` the drawables that it presents.
    pub fn commit(&mut self, work: BufferCalls, targets: &[usize], presents: &[DrawableId], now: Nanos) -> Ticket {
        self.has_work |= !work.calls.is_empty();
        let (context, ticket) = (work.context, self.enter(work, now));
        for drawable in self.drawables.iter_mut().filter(|drawable| !drawable.presented) {
            if targets.contains(&drawable.texture) {
                drawable.drawn_by = Some((ticket, context));
            }
        }
        let mut is_ended = false;
        for &id in presents {
            self.drawable(id).presented = true;
            is_ended |= self.ends.ends_frame(FrameEnd::Present, id.0);
        }
        self.open.presents += u32::from(!presents.is_empty());
        if is_ended {
            self.end_frame(FrameEnd::Present, self.next, context, now);
        } else {
            self.pass(FrameEnd::Flush, now);
        }
        self.assign_what_is_certain();
        ticket
    }

    /// The drawable's own present method was called, by the game or on behalf of a command buffer.
    pub fn present(&mut self, id: DrawableId, now: Nanos) {
        let drawable = self.drawable(id);
        if !std::mem::replace(&mut drawable.presented, true) {
            let cut = drawable.drawn_by.map(|(ticket, context)| (Ticket(ticket.0 + 1), context));
            let (cut, context) = cut.unwrap_or((self.next, self.open.context));
            self.open.presents += 1;
            if self.ends.ends_frame(FrameEnd::Present, id.0) {
                self.end_frame(FrameEnd::Present, cut, context, now);
            }
            self.assign_what_is_certain();
        }
    }

    /// A queue has been told that all it was given so far completes the drawable.
    pub fn signal(&mut self, id: DrawableId, now: Nanos) {
        self.drawable(id).drawn_by = None;
        self.present(id, now);
    }

    /// The game has waited for a command buffer, which is also how it reads results back.
    pub fn waited(&mut self, waited: Nanos, now: Nanos) {
        self.open.waited += waited;
        self.pass(FrameEnd::Finish, now);
        self.pass(FrameEnd::Readback, now);
    }

    fn add_drawable(&mut self, drawable: Drawable) {
        self.drawables.truncate(DRAWABLES - 1);
        self.drawables.push_front(drawable);
    }

    fn drawable(&mut self, id: DrawableId) -> &mut Drawable {
        let index = self.drawables.iter().position(|drawable| drawable.id == id).unwrap_or_else(|| {
            self.add_drawable(Drawable { id, texture: 0, drawn_by: None, presented: false });
            0
        });
        &mut self.drawables[index]
    }

    fn assign_what_is_certain(&mut self) {
        let waiting = self.drawables.iter().filter(|drawable| !drawable.presented);
        let cuts = waiting.filter_map(|drawable| drawable.drawn_by).map(|(ticket, _)| Ticket(ticket.0 + 1));
        let overdue = Ticket(self.next.0.saturating_sub(UNASSIGNED_BUFFERS));
        let certain = cuts.filter(|&cut| cut >= self.assigned.max(overdue)).min();
        self.assign(certain.unwrap_or(self.next));
    }
}
