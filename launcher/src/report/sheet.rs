//! Reads one CSV file of a report.

use std::path::Path;

use crate::error::{Error, Result};
use crate::profile::rows::Row;

pub fn read_rows<R: Row>(path: &Path) -> Result<Vec<R>> {
    let damaged = |error: csv::Error| Error::new(format!("cannot read {}: {error}", path.display()), "profile again");
    csv::Reader::from_path(path).map_err(damaged)?.deserialize().map(|row| row.map_err(damaged)).collect()
}
