//! What a draw runs: a linked program, a pipeline, assembly programs or the fixed function.

mod binding;
mod building;
mod identify;
mod includes;
mod objects;
mod purity;

pub use binding::{Programs, is_assembly_target};
pub use objects::SharedObjects;
