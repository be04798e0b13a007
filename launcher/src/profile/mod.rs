//! The model and its arithmetic. No I/O, and no graphics API.
#![forbid(unsafe_code)]

pub mod rows;
