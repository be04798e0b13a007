//! Finds the file that holds a binary's symbols. Only one with the same build id is used, so no name can be another build's.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::binary::Binary;
use super::names::Symbols;
use crate::capture::stacks::{Definitions, MAX_ADDRESSES, MAX_MODULES, Module, Owner};
use crate::capture::{Capture, Entry};
use crate::ui::error::{Error, Result};
use crate::ui::text::fit;

/// Where distributions install them.
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// The system's, and those that the user has pointed at.
#[derive(Default)]
pub struct DebugFiles(HashMap<Vec<u8>, Vec<PathBuf>>);

impl DebugFiles {
    fn under(folder: &Path) -> Self {
        let mut files = Self::default();
        let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        for binary in paths.filter_map(|entry| Binary::open(entry.path())).filter(|it| !it.build_id.is_empty()) {
            files.0.entry(binary.build_id).or_default().push(binary.path);
        }
        files
    }

    /// The one that says most, of those with this id.
    fn find(&self, id: &[u8], also: impl IntoIterator<Item = PathBuf>) -> Option<Binary> {
        let hex = String::from_iter(id.iter().map(|byte| format!("{byte:02x}")));
        let (folder, name) = hex.split_at_checked(2)?;
        let installed = PathBuf::from(format!("{SYSTEM_FOLDER}/.build-id/{folder}/{name}.debug"));
        let paths = self.0.get(id).into_iter().flatten().cloned().chain([installed]).chain(also);
        let found = paths.filter_map(|path| Binary::open(&path)).filter(|binary| binary.build_id == id);
        found.max_by_key(|binary| [".debug_info", ".symtab"].map(|section| binary.has_section(section)))
    }

    /// For a binary that lacks debug information of its own.
    pub fn of(&self, binary: &Binary) -> Option<Binary> {
        let folder = binary.path.parent().filter(|_| !binary.has_section(".debug_info"))?;
        let beside = binary.debug_link.iter().flat_map(|name| [folder.join(name), folder.join(".debug").join(name)]);
        self.find(&binary.build_id, beside)
    }

    /// The file to which `dwz` has moved a part of its debug information.
    pub fn shared_by(&self, binary: &Binary) -> Option<Binary> {
        let (path, id) = binary.shared_link.as_ref()?;
        self.find(id, binary.path.parent().map(|folder| folder.join(path)))
    }
}

/// Names a capture's addresses from the files under `folder`.
pub fn name_again(capture: &mut Capture, folder: &Path) -> Result<Vec<Definitions>> {
    folder.metadata().map_err(|error| Error::io("read", folder, &error))?;
    let (mut modules, mut addresses) = (BTreeMap::<u32, Module>::new(), BTreeMap::<u32, BTreeMap<u32, u32>>::new());
    capture.replay(&mut |entry| {
        let Entry::Definitions(defined) = entry else { return };
        modules.extend(defined.modules.into_iter().filter(|(id, _)| *id < MAX_MODULES));
        let ids = defined.addresses.0..MAX_ADDRESSES;
        for (id, address) in ids.zip(defined.addresses.1).filter(|(_, address)| address.offset != 0) {
            addresses.entry(address.module).or_default().insert(id, address.offset);
        }
    })?;
    let (files, mut names) = (DebugFiles::under(folder), Vec::new());
    for (id, module) in modules.iter().filter(|(_, module)| files.0.contains_key(&module.build_id)) {
        let Some(binary) = files.find(&module.build_id, None).filter(|it| it.has_section(".symtab")) else { continue };
        let own = Vec::from_iter(addresses.remove(id).unwrap_or_default());
        let symbols = Symbols::of(&binary);
        names.extend(match module.owner {
            Owner::Game => symbols.with_lines(&binary, files.shared_by(&binary).as_ref(), &own),
            _ => symbols.names(&own),
        });
    }
    if names.is_empty() {
        return Err(no_match(&modules, folder));
    }
    Ok(Definitions::of_names(&names))
}

fn no_match(modules: &BTreeMap<u32, Module>, folder: &Path) -> Error {
    let Some(module) = modules.values().find(|module| module.owner == Owner::Game) else {
        return Error::new("this run has no stacks of the game's to name", "profile again with --stacks auto");
    };
    let id = String::from_iter(module.build_id.iter().take(32).map(|byte| format!("{byte:02x}")));
    let name = fit(&module.name, 60);
    let hint = match id.is_empty() {
        true => format!("{name} has no build id to match; link it with -Wl,--build-id, and profile again"),
        false => format!("give the folder with the unstripped {name} or its debug file, whose build id is {id}"),
    };
    Error::new(format!("no file in {} has symbols for the code of this run", folder.display()), hint)
}
