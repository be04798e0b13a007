//! Hardware counters on the launcher's side.

use std::path::Path;

use crate::error::{Error, Result};

/// Checks what the user asked for before the game starts. Returns the text of the rules file.
pub fn check(_patterns: &[String], rules: Option<&Path>) -> Result<String> {
    rules.map_or(Ok(String::new()), |path| {
        std::fs::read_to_string(path).map_err(|error| Error::io("read", path, &error))
    })
}
