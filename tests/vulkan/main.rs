//! The Vulkan layer, on lavapipe 22.3 and 25.0, and on RADV over the no-op device.

mod accuracy;
mod attribution;
mod devices;
mod downstream;
mod effects;
mod experiments;
mod fixes;
mod invisibility;
mod loaders;
mod memory;
mod neighbours;
mod stage;
mod translators;
mod tries;
