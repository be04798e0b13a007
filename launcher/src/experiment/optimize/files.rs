//! The files that fixes are made in, and patches against them.

use std::io::Read;
use std::path::PathBuf;

use fips_shim::wire::limits::SOURCE_BYTES;
use similar::TextDiff;

use crate::shader::fixes::{Edit, apply};
use crate::shader::lines;
use crate::ui::text::printable;

/// An edit to one of [`Files`], by its index.
pub type FileEdit = (usize, Edit);
/// A file's index, and a line in it from 0.
pub type Place = (usize, usize);

pub struct File {
    /// As a patch has it.
    pub name: String,
    /// The folder of `--source` that it is in. Any other is in the report.
    pub folder: Option<PathBuf>,
    /// A file that is not UTF-8 has a character for each byte, so that a patch can give them back.
    pub text: String,
    is_utf8: bool,
    /// Each line without its indent and comments.
    code: Vec<String>,
}

pub struct Files {
    pub all: Vec<File>,
    folders: Vec<PathBuf>,
}

impl Files {
    /// `folders` are those of `--source`.
    pub fn new(folders: &[PathBuf]) -> Self {
        Self { all: Vec::new(), folders: folders.to_vec() }
    }

    fn add(&mut self, name: &str, folder: Option<PathBuf>, bytes: Vec<u8>) -> usize {
        let is_utf8 = str::from_utf8(&bytes).is_ok();
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|other| other.as_bytes().iter().map(|&byte| char::from(byte)).collect());
        let code = lines(&text).iter().map(|line| line.code.trim().to_owned()).collect();
        self.all.push(File { name: name.to_owned(), folder, text, is_utf8, code });
        self.all.len() - 1
    }

    pub fn add_saved(&mut self, name: &str, text: &str) -> usize {
        self.add(name, None, text.into())
    }

    /// The user's file that the report calls by this name, if there is just one.
    pub fn own(&mut self, name: &str) -> Option<usize> {
        if let Some(known) = self.all.iter().position(|file| file.folder.is_some() && file.name == name) {
            return Some(known);
        }
        let [folder] = Vec::from_iter(self.folders.iter().filter(|folder| folder.join(name).is_file()))[..] else {
            return None;
        };
        let (file, mut bytes) = (std::fs::File::open(folder.join(name)).ok()?, Vec::new());
        file.take(SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).ok().filter(|&length| length <= SOURCE_BYTES)?;
        Some(self.add(name, Some(folder.clone()), bytes))
    }

    /// Whether that line has this code. An engine may have rewritten it, or the user may have since the game read it.
    pub fn has(&self, (file, line): Place, code: &str) -> bool {
        self.all[file].code.get(line).is_some_and(|own| own == code.trim())
    }

    /// For `patch -p1`, which passes over the heading. There is one for each folder that it has to be run in.
    pub fn patches(&self, heading: &str, edits: &[&FileEdit]) -> Vec<(Option<&PathBuf>, Vec<u8>)> {
        let mut patches = Vec::<(Option<&PathBuf>, Vec<u8>)>::new();
        for (index, file) in self.all.iter().enumerate().filter(|file| edits.iter().any(|edit| edit.0 == file.0)) {
            let at = patches.iter().position(|known| known.0 == file.folder.as_ref()).unwrap_or(patches.len());
            if at == patches.len() {
                let folder =
                    file.folder.as_ref().map_or("the report's folder".into(), |folder| folder.to_string_lossy());
                let heading = format!("{heading}\nApply it with `patch -p1` in {}.\n\n", printable(&folder));
                patches.push((file.folder.as_ref(), heading.into()));
            }
            patches[at]
                .1
                .extend(file.diff(&apply(&file.text, edits.iter().filter(|edit| edit.0 == index).map(|edit| &edit.1))));
        }
        // The user's own files come first.
        patches.sort_by_key(|patch| patch.0.is_none());
        patches
    }
}

impl File {
    fn diff(&self, new: &str) -> Vec<u8> {
        // `patch` ends a line at LF alone, and a name at a space unless a tab follows it.
        let [old, new] = [&*self.text, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let (name, end) = (printable(&self.name), if self.name.contains(' ') { "\t" } else { "" });
        let hunks = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new).unified_diff().to_string();
        let hunks = if self.is_utf8 { hunks.into() } else { Vec::from_iter(hunks.chars().map(|byte| byte as u8)) };
        [format!("--- a/{name}{end}\n+++ b/{name}{end}\n").into(), hunks].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn patch_gives_the_edited_file_whatever_its_encoding_and_line_ends() {
        let texts: [(&[u8], &[u8]); 4] = [
            (b"a;\n  b;\n", b"a;\n  x;\n  y;\n"),
            (b"a;\r\n\tb;", b"a;\r\n\tx;\r\n\ty;"),
            (b"// caf\xe9\nb; // \xe9\n", b"// caf\xe9\nx;\ny; // \xe9\n"),
            (b"\xef\xbb\xbfa;\r\nb;\r\n", b"\xef\xbb\xbfa;\r\nx;\r\ny;\r\n"),
        ];
        for (old, new) in texts {
            let folder = tempfile::tempdir().unwrap();
            let (path, mut files) = (folder.path().join("my water.frag"), Files::new(&[folder.path().to_owned()]));
            std::fs::write(&path, old).unwrap();
            let edit = (files.own("my water.frag").unwrap(), Edit { line: 1, columns: 0..1, text: "x;\ny".into() });
            assert!(files.has((edit.0, 1), "b;"));
            std::fs::write(folder.path().join("1.patch"), &files.patches("Exact.", &[&edit])[0].1).unwrap();
            let patch = Command::new("patch").args(["-p1", "-i", "1.patch"]).current_dir(&folder).output().unwrap();
            assert_eq!(std::fs::read(&path).unwrap(), new, "{patch:?}");
        }
    }
}
