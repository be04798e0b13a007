//! Replaces files so that each is whole at every moment.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use rustix::fs::renameat;

use super::Folder;
use crate::analysis::rows::Row;

/// Files that replace their last versions together, once all of them are written.
pub struct Replacement<'a> {
    folder: &'a Folder,
    names: Vec<String>,
}

impl<'a> Replacement<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, names: Vec::new() }
    }

    /// The file that is to take that name.
    pub fn begin(&mut self, name: &str) -> io::Result<File> {
        self.folder.create(&draft_of(name)).inspect(|_| self.names.push(name.to_owned()))
    }

    pub fn add(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut out = BufWriter::new(self.begin(name)?);
        write(&mut out)?;
        out.flush()
    }

    pub fn add_rows<R: Row>(&mut self, rows: &[R]) -> io::Result<()> {
        self.add(R::FILE, |out| write_rows(out, rows))
    }

    pub fn commit(mut self) -> io::Result<()> {
        for name in &self.names {
            let (parent, leaf) = self.folder.parent(name, false)?;
            renameat(&parent, draft_of(&leaf.to_string_lossy()), &parent, leaf)?;
        }
        self.names.clear();
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        self.names.iter().for_each(|name| drop(self.folder.remove(&draft_of(name))));
    }
}

pub fn write_rows<R: Row>(out: &mut dyn Write, rows: &[R]) -> io::Result<()> {
    let mut csv = csv_writer(out);
    csv.write_record(R::COLUMNS)?;
    rows.iter().try_for_each(|row| csv.serialize(row))?;
    csv.flush()
}

/// The header is written apart from the rows, so that a file with no rows has one too.
pub fn csv_writer<W: Write>(out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().has_headers(false).from_writer(out)
}

/// Where a file is written before it replaces the last version.
pub(super) fn draft_of(name: &str) -> String {
    let (folder, leaf) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}.{leaf}.new")
}
