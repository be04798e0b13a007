//! Names addresses: quickly from a table of symbols, or with lines and inlined functions from DWARF.

use std::collections::HashMap;

use fips_shim::wire::limits::{LABEL_BYTES, clip};
use gimli::{Dwarf, DwarfSections, EndianSlice, LittleEndian, SectionId};

use super::binary::{Binary, Symbol};
use crate::capture::stacks::{MAX_INLINED, Name, PATH_BYTES};

/// By start, with one for each.
pub struct Symbols(Vec<Symbol>);

/// Each id with its names. An address that has none is left out.
type Named = Vec<(u32, Vec<Name>)>;

impl Symbols {
    pub fn of(binary: &Binary) -> Self {
        let mut all = binary.functions();
        // Of a function's aliases, the plainest is the one that programmers call.
        all.sort_unstable_by(|a, b| (a.start, a.name.len(), &a.name).cmp(&(b.start, b.name.len(), &b.name)));
        all.dedup_by_key(|symbol| symbol.start);
        Self(all)
    }

    /// Never the nearest one: in a stripped file that is some other function.
    fn function_at(&self, address: u64) -> Option<&str> {
        let symbol = self.0[..self.0.partition_point(|symbol| symbol.start <= address)].last()?;
        (address < symbol.end).then_some(&symbol.name)
    }

    /// `addresses` come with their ids.
    pub fn names(&self, addresses: &[(u32, u32)]) -> Named {
        let name = |&(id, address): &(u32, u32)| {
            Some((id, vec![Name { function: demangle(self.function_at(address.into())?), ..Name::default() }]))
        };
        addresses.iter().filter_map(name).collect()
    }

    /// As [`Self::names`] where `binary` has no debug information. `shared` is the file that its own refers to.
    pub fn with_lines(&self, binary: &Binary, shared: Option<&Binary>, addresses: &[(u32, u32)]) -> Named {
        let (own, shared) = (sections(binary), shared.map(sections));
        let dwarf: Option<Dwarf<_>> = match (&own, shared.as_ref().and_then(Option::as_ref)) {
            (Some(own), shared) => Some(own.borrow_with_sup(shared, |bytes| EndianSlice::new(bytes, LittleEndian))),
            (None, _) => None,
        };
        let Some(context) = dwarf.and_then(|dwarf| addr2line::Context::from_dwarf(dwarf).ok()) else {
            return self.names(addresses);
        };
        let mut demangled = HashMap::new();
        let mut plain = |name: &str| demangled.entry(name.to_owned()).or_insert_with(|| demangle(name)).clone();
        let names = |&(id, address): &(u32, u32)| {
            let (mut frames, mut names) = (context.find_frames(address.into()).skip_all_loads().ok(), Vec::new());
            while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
                let function = frame.function.as_ref().and_then(|name| name.raw_name().ok()).map(|name| plain(&name));
                let (file, line) = frame.location.map_or((None, None), |place| (place.file, place.line));
                let file = file.unwrap_or_default();
                let file = file[file.ceil_char_boundary(file.len().saturating_sub(PATH_BYTES))..].to_owned();
                names.push(Name { function: function.unwrap_or_default(), file, line: line.unwrap_or(0) });
            }
            names.reverse();
            names.truncate(MAX_INLINED);
            names.resize_with(names.len().max(1), Name::default);
            // DWARF leaves out the class and the namespace of a function that is private to its file.
            if let Some(function) = self.function_at(address.into()) {
                names[0].function = plain(function);
            }
            names.retain(|name| !name.function.is_empty());
            (!names.is_empty()).then_some((id, names))
        };
        addresses.iter().filter_map(names).collect()
    }
}

/// Only those that names and lines need.
fn sections(binary: &Binary) -> Option<DwarfSections<Vec<u8>>> {
    let load = |id: SectionId| match id {
        SectionId::DebugLoc | SectionId::DebugLocLists | SectionId::DebugMacinfo | SectionId::DebugMacro => {
            Ok(Vec::new())
        }
        _ if binary.has_section(id.name()) => binary.section(id.name()).map(|(_, bytes)| bytes).ok_or(()),
        _ => Ok(Vec::new()),
    };
    DwarfSections::load(load).ok()
}

/// Without parameters, hashes, versions, or the endings that a compiler gives to its copies of a function.
fn demangle(symbol: &str) -> String {
    let stem = symbol.split(['.', '@']).next().filter(|stem| !stem.is_empty()).unwrap_or(symbol);
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let cpp = || cpp_demangle::Symbol::new(stem).ok()?.demangle_with_options(&options).ok();
    let name = match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => format!("{rust:#}"),
        Err(_) if symbol.starts_with("_Z") => cpp().unwrap_or_else(|| stem.to_owned()),
        Err(_) => stem.to_owned(),
    };
    clip(&name, LABEL_BYTES).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_those_of_the_source() {
        for (symbol, name) in [
            ("_ZN5World6updateEf", "World::update"),
            ("_ZN5World6updateEf.isra.0.cold", "World::update"),
            ("_ZN4game5world6update17h0123456789abcdefE", "game::world::update"),
            ("_RNvNtCs1234_4game5world6update", "game::world::update"),
            ("collect_garbage.part.0", "collect_garbage"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("i", "i"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }

    #[test]
    fn an_address_between_two_symbols_has_no_name() {
        let symbol = |start, end, name: &str| Symbol { start, end, name: name.into() };
        let symbols = Symbols(vec![symbol(16, 32, "first"), symbol(64, 80, "second")]);
        let names = [15, 16, 31, 32, 63, 64, 80].map(|address| symbols.function_at(address).unwrap_or("-"));
        assert_eq!(names, ["-", "first", "first", "-", "-", "second", "-"]);
    }
}
