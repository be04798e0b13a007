//! `fips compare`.
#![forbid(unsafe_code)]
