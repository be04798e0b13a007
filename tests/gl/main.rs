//! OpenGL, through the real launcher and shim.
