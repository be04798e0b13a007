//! CGL: contexts and presents on macOS.
