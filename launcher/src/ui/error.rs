//! Errors as the user sees them: a cause, a next step and an exit status.

use std::fmt;
use std::io;
use std::path::Path;

use crate::ui::text::printable;

/// fips itself failed.
pub const OWN_FAILURE: u8 = 125;
pub const CANNOT_RUN: u8 = 126;
pub const NOT_FOUND: u8 = 127;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub cause: String,
    pub hint: String,
    pub status: u8,
}

impl Error {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into(), status: OWN_FAILURE }
    }

    /// `action` is a verb, such as "read".
    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space on that disk",
            _ => "check the path and its permissions",
        };
        Self::new(format!("cannot {action} {}: {error}", path.display()), hint)
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fips: {}\n  hint: {}", printable(&self.cause), printable(&self.hint))
    }
}
