//! Metal and macOS.
