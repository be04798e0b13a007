//! Finds the program inside an `.app`. Starting the bundle with `open` would leave the shim behind.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use crate::ui::error::{CANNOT_RUN, Error, Result};

const MAX_INFO_BYTES: u64 = 1 << 20;

pub fn executable_of(path: PathBuf) -> Result<PathBuf> {
    let contents = path.join("Contents");
    if !path.is_dir() || !(contents.is_dir() || path.extension() == Some("app".as_ref())) {
        return Ok(path);
    }
    let executable = executable_name(&contents.join("Info.plist"), &path).map(|name| contents.join("MacOS").join(name));
    let existing = executable
        .and_then(|file| if file.is_file() { Ok(file) } else { Err(format!("{} is missing", file.display())) });
    existing.map_err(|cause| {
        let cause = format!("cannot find the program in {}: {cause}", path.display());
        Error::new(cause, "give the file in its Contents/MacOS folder").with_status(CANNOT_RUN)
    })
}

fn executable_name(info: &Path, bundle: &Path) -> std::result::Result<PathBuf, String> {
    if !info.is_file() {
        return Err("it has no Contents/Info.plist".into());
    }
    let mut bytes = Vec::new();
    let read = File::open(info).and_then(|file| file.take(MAX_INFO_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("its Info.plist cannot be read ({error})"))? as u64 > MAX_INFO_BYTES {
        return Err("its Info.plist is larger than 1 MiB".into());
    }
    let info = plist::Value::from_reader(Cursor::new(bytes)).ok().and_then(plist::Value::into_dictionary);
    let info = info.ok_or("its Info.plist is damaged")?;
    // With no such key, macOS too looks for a program named like the bundle.
    let name = info.get("CFBundleExecutable").and_then(plist::Value::as_string).map(Path::new);
    let name = name.map_or(bundle.file_stem(), Path::file_name);
    name.map(PathBuf::from).ok_or_else(|| "its Info.plist names none".into())
}
