//! Injection through `DYLD_INSERT_LIBRARIES`.
