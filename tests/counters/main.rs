//! Hardware counters and compiler statistics: on real drivers over a no-op device, and on a double that scripts their values.

mod clocks;
mod compiled;
mod double;
mod extras;
mod families;
mod listing;
mod manners;
mod mesa;
mod queue;
mod scene;
