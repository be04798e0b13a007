//! `fips compare` and the regression scripts.
