//! What a row of the hook table can do around the real call. Each makes that call exactly once, outside `contain`.

use std::sync::atomic::Ordering::Relaxed;

use crate::gl::api::GPU_DISJOINT;
use crate::gl::context::Context;
use crate::gl::current::{DRAWS_NEST, note_if_nested, try_shortcut, with_context};
use crate::gl::lists::CalledLists;
use crate::gl::programs::Programs;
use crate::gl::work::Work;
use crate::loader::Address;
use crate::sink::contain;
use crate::wire::{Builtin, FrameEnd, Nanos};

const POLYGON: u32 = 9;

/// The hooked call. `name` is what the game called it by.
pub struct Call<F> {
    pub name: &'static &'static str,
    pub function: Address,
    pub real: F,
}

pub trait Hook<R> {
    /// Does all that is needed and returns true, if that is little. The real call then follows in place of `run`.
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        false
    }

    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R;
}

/// In a frame that is not timed, a draw is only counted. The field is its kind of primitive.
pub struct Draw(pub u32);

impl Hook<()> for Draw {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        try_shortcut(|context| context.plain_draws.try_add())
    }

    fn run(self, Call { name, real, .. }: Call<impl Fn() + Copy>) {
        note_if_nested();
        with_context(real, |context| {
            context.plain_draws.take_back();
            work(context, Work::Draw(self.0), name, &real);
        });
    }
}

pub struct UsesProgram(pub u32);

impl Hook<()> for UsesProgram {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        try_shortcut(
            #[inline(always)]
            |context| context.plain_draws.is_on() && context.try_switching_program(self.0).is_some(),
        )
    }

    fn run(self, call: Call<impl Fn() + Copy>) {
        with_context(call.real, |context| {
            act(context, Context::leave_program);
            (call.real)();
            act(context, |context| context.use_program(self.0));
        });
    }
}

/// A frequent question, which waits if the driver is still compiling.
pub struct MayAwaitCompiles;

impl<R: Copy> Hook<R> for MayAwaitCompiles {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        try_shortcut(|context| !context.awaits_compiles())
    }

    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        makes(|programs, _, took| programs.waited(None, took)).run(call)
    }
}

pub struct Does(pub Work);

pub fn operation(class: Builtin) -> Does {
    Does(Work::Operation(class))
}

impl Hook<()> for Does {
    #[inline(always)]
    fn run(self, Call { name, real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| work(context, self.0, name, &real));
    }
}

/// The field is the mask of buffers.
pub struct Clears(pub u32);

impl Hook<()> for Clears {
    fn run(self, Call { name, real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| {
            act(context, |context| context.note_clear(self.0));
            work(context, Work::Operation(Builtin::Clear), name, &real);
        });
    }
}

/// An operation that says whether it succeeded.
pub struct Answers(pub Builtin);

impl Hook<u8> for Answers {
    fn run(self, Call { name, function, real }: Call<impl Fn() -> u8 + Copy>) -> u8 {
        let answer = std::cell::Cell::new(0);
        operation(self.0).run(Call { name, function, real: || answer.set(real()) });
        answer.get()
    }
}

#[inline(never)]
fn work(context: &mut Context, work: Work, name: &'static &'static str, real: &dyn Fn()) {
    if matches!(work, Work::Draw(_)) && !DRAWS_NEST.load(Relaxed) && context.try_joining(real) {
        return;
    }
    let is_timed = context.may_call_gl() && contain(|| context.begin_work(work, name, real)) == Some(true);
    real();
    if is_timed {
        // llvmpipe goes on drawing some points and lines with rasterization off.
        let makes_triangles =
            matches!(work, Work::Draw(glow::TRIANGLES..=POLYGON | glow::TRIANGLES_ADJACENCY..=glow::PATCHES));
        contain(|| context.end_work(makes_triangles.then_some(real)));
    } else if DRAWS_NEST.load(Relaxed) {
        contain(|| context.interrupt());
    }
}

/// A call that may end a frame, in a program that does not present.
pub struct Waits(pub FrameEnd);

impl<R> Hook<R> for Waits {
    fn run(self, Call { real, .. }: Call<impl Fn() -> R + Copy>) -> R {
        with_context(real, |context| wait(context, self.0, 0, real, |_| true))
    }
}

/// `surface` is that of a present.
pub fn wait<R>(
    context: &mut Context,
    call: FrameEnd,
    surface: usize,
    real: impl FnOnce() -> R,
    succeeded: impl FnOnce(&R) -> bool,
) -> R {
    let start = context.may_call_gl().then(|| contain(|| context.begin_waiting(call, surface))).flatten();
    let result = real();
    if let Some(start) = start {
        contain(|| if succeeded(&result) { context.end_waiting(call, start, surface) } else { context.stop_waiting() });
    }
    result
}

/// An operation that reads results back, and so may end a frame too.
pub struct ReadsBack(pub Builtin);

impl Hook<()> for ReadsBack {
    fn run(self, Call { name, real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| {
            work(context, Work::Operation(self.0), name, &real);
            wait(context, FrameEnd::Readback, 0, || (), |()| true);
        });
    }
}

pub struct EndVertices;

impl Hook<()> for EndVertices {
    #[inline(always)]
    fn run(self, Call { real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| {
            real();
            contain(|| context.end_vertices());
        });
    }
}

pub struct CallLists(pub CalledLists);

impl Hook<()> for CallLists {
    fn run(self, Call { name, real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| {
            let call = contain(|| context.begin_calling(self.0, name));
            real();
            contain(|| call.map(|call| context.end_calling(call)));
        });
    }
}

pub struct Before<F>(F);
pub struct After<F>(F);
pub struct Around<B, A>(B, A);

pub fn before<F: FnOnce(&mut Context)>(action: F) -> Before<F> {
    Before(action)
}

pub fn after<F: FnOnce(&mut Context)>(action: F) -> After<F> {
    After(action)
}

/// The second action is told the call's result, and how long it took.
pub fn around<R, B: FnOnce(&mut Context), A: FnOnce(&mut Context, R, Nanos)>(first: B, second: A) -> Around<B, A> {
    Around(first, second)
}

pub fn changes(change: impl FnOnce(&mut Programs)) -> impl Hook<()> {
    after(|context| context.change_programs(change))
}

/// For a call that makes or compiles an object. `change` is told its result, and how long it took.
pub fn makes<R: Copy>(change: impl FnOnce(&mut Programs, R, Nanos)) -> impl Hook<R> {
    around(|_| (), |context, result, took| context.change_programs(|programs| change(programs, result, took)))
}

/// As [`makes`], for a call that replaces what a program was linked from.
pub fn links(name: u32, change: impl FnOnce(&mut Programs, Nanos)) -> impl Hook<()> {
    around(
        move |context| context.change_programs(|programs| programs.settle_link(name)),
        |context, (), took| context.change_programs(|programs| change(programs, took)),
    )
}

pub const FLUSHES: Waits = Waits(FrameEnd::Flush);
pub const FINISHES: Waits = Waits(FrameEnd::Finish);
pub const READS_BUFFER: Waits = Waits(FrameEnd::Readback);

/// Mapping a buffer to write to it may wait for the GPU, but ends no frame.
pub struct Maps {
    pub reads: bool,
}

impl<R> Hook<R> for Maps {
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        if self.reads { READS_BUFFER.run(call) } else { before(|context| context.close_span()).run(call) }
    }
}

/// Between `glBegin` and `glEnd` the driver refuses all such calls, so there is nothing to note.
#[inline(always)]
pub fn act(context: &mut Context, action: impl FnOnce(&mut Context)) {
    if context.may_call_gl() {
        contain(|| action(context));
    }
}

impl<R, F: FnOnce(&mut Context)> Hook<R> for Before<F> {
    #[inline(always)]
    fn run(self, Call { real, .. }: Call<impl Fn() -> R + Copy>) -> R {
        with_context(real, |context| {
            act(context, self.0);
            real()
        })
    }
}

impl<F: FnOnce(&mut Context)> Hook<()> for After<F> {
    #[inline(always)]
    fn run(self, Call { real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| {
            real();
            act(context, self.0);
        });
    }
}

impl<R: Copy, B: FnOnce(&mut Context), A: FnOnce(&mut Context, R, Nanos)> Hook<R> for Around<B, A> {
    fn run(self, Call { real, .. }: Call<impl Fn() -> R + Copy>) -> R {
        with_context(real, |context| {
            act(context, self.0);
            let start = Nanos::now();
            let result = real();
            let took = Nanos::now() - start;
            act(context, |context| self.1(context, result, took));
            result
        })
    }
}

pub struct When<H>(bool, H);

/// For a frequent call of which few uses matter.
pub fn when<H>(condition: bool, hook: H) -> When<H> {
    When(condition, hook)
}

impl<R, H: Hook<R>> Hook<R> for When<H> {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        !self.0
    }

    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        self.1.run(call)
    }
}

/// Reading the disjoint flag clears it, so whichever of fips and the game reads it first keeps it for the other. The
/// fields are a getter's name and destination, and "true" in its type.
pub struct ReadsDisjoint<T>(pub u32, pub Address, pub T);

impl<T> Hook<()> for ReadsDisjoint<T> {
    #[inline(always)]
    fn takes_shortcut(&self) -> bool {
        self.0 != GPU_DISJOINT || self.1.is_null()
    }

    fn run(self, Call { real, .. }: Call<impl Fn() + Copy>) {
        with_context(real, |context| {
            let was_set = contain(|| context.take_disjoint_for_game());
            real();
            if was_set == Some(true) {
                // SAFETY: the game gave this pointer for a value of this type.
                unsafe { self.1.cast::<T>().cast_mut().write_unaligned(self.2) };
            }
        });
    }
}
