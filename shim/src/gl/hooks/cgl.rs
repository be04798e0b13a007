//! CGL: contexts and presents on macOS. `NSOpenGLContext` does all of its work through these.

use std::ptr::null;

use super::contexts::{CreatesInto, Destroys, MakesCurrent, Presents};
use super::prelude::*;
use crate::gl::current::{Binding, Connection, Doomed};
use crate::loader::real;

#[cfg_attr(all(test, target_os = "macos"), link(name = "OpenGL", kind = "framework"))]
unsafe extern "C" {
    safe fn CGLGetCurrentContext() -> Ptr;
    fn CGLGetContextRetainCount(context: Ptr) -> Uint;
}

static CGL: Binding = Binding {
    name: "cgl",
    connect: |_| Some(Connection { loader: Box::new(real::find), current_handle: CGLGetCurrentContext }),
};

hooks! {
    CGLCreateContext (format: Ptr, share: Ptr, context: Ptr) -> Int => CreatesInto { share, result: context };
    CGLDestroyContext (context: Ptr) -> Int => Ends(context);
    CGLReleaseContext (context: Ptr) => when(is_last_reference(context), Ends(context));
    CGLSetCurrentContext (context: Ptr) -> Int => MakesCurrent(&CGL, null(), context, is_success);
    CGLFlushDrawable (context: Ptr) -> Int => when(context == CGLGetCurrentContext(), Presents(context as usize, is_success));
    // A context may be current on several threads, which take turns. None may find another's query open.
    CGLUnlockContext (context: Ptr) -> Int => before(|c| c.close_span());
    glSwapAPPLE () => Presents(CGLGetCurrentContext() as usize, |()| true);
    glFlushRenderAPPLE () => FLUSHES;
    glFinishRenderAPPLE () => FINISHES;
}

fn is_success(error: Int) -> bool {
    error == 0
}

fn is_last_reference(context: Ptr) -> bool {
    // SAFETY: the game is about to release this context, so it still holds it.
    !context.is_null() && unsafe { CGLGetContextRetainCount(context) } == 1
}

struct Ends(Ptr);

impl<R> Hook<R> for Ends {
    fn run(self, call: Call<impl Fn() -> R + Copy>) -> R {
        let (name, function) = (call.name, call.function);
        let result = Destroys(Doomed::Context(self.0)).run(call);
        // Unlike GLX and EGL, CGL releases a current context at once, and may give its address to the next.
        if CGLGetCurrentContext().is_null() {
            MakesCurrent(&CGL, null(), null(), is_success).run(Call { name, function, real: || 0 });
        }
        result
    }
}
