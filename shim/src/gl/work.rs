//! The kinds of call that cost GPU time.

use crate::core::program::Program;
use crate::wire::Builtin;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// A draw of this kind of primitive, which does the same if it is made again.
    Draw(u32),
    OpaqueDraw,
    Dispatch,
    Operation(Builtin),
    /// A display list that binds what it draws with.
    List(Program),
}

impl Work {
    pub fn is_draw(self) -> bool {
        matches!(self, Self::Draw(_) | Self::OpaqueDraw)
    }

    /// Whether it writes to the bound framebuffer, and so belongs to that one's pass.
    pub fn uses_framebuffer(self) -> bool {
        use Builtin::*;
        self.is_draw()
            || matches!(self, Self::List(_) | Self::Operation(Clear | Blit | DrawPixels | CopyPixels | Bitmap))
    }
}
