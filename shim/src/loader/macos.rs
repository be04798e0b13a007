//! Hooks under `DYLD_INSERT_LIBRARIES`.
