//! For Metal, whose work comes in encoders: [`attribute`] turns their [`samples`] into pieces of work, with the command
//! buffer's own start and end to check them against and to fall back on.

pub mod attribute;
pub mod samples;
