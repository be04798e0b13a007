//! `fips explain`, end to end.

mod experiments;
mod harness;
mod lasting;
mod watch;
