//! Imports run one way, in the order that `docs/architecture.md` gives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fips_tests::root;

/// A module's path from its crate's root.
type Module = Vec<String>;

struct Crate {
    folders: BTreeMap<Module, PathBuf>,
    imports: BTreeMap<Module, BTreeSet<Module>>,
}

fn read_sources(folder: &Path, module: &[String], sources: &mut BTreeMap<Module, PathBuf>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child = [module, std::slice::from_ref(&name)].concat();
        if name.ends_with("tests") || name == "testing" {
            continue;
        } else if path.is_dir() {
            read_sources(&path, &child, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(if ["mod", "lib", "main"].contains(&&*name) { module.to_vec() } else { child }, path);
        }
    }
}

/// Every `a::b` in the code, with `a::{b, c}` spelt out. Comments and unit tests are left out.
fn paths_in(source: &str) -> Vec<Vec<String>> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code.lines().map(|line| line.split("//").next().unwrap()).collect();
    let code = code.join(" ").replace("::{", " :( ").replace("::", " : ").replace('}', " } ");
    let code = code.replace(|c: char| !c.is_alphanumeric() && !"_:(} ".contains(c), " , ");
    let (mut paths, mut prefixes, mut path) = (Vec::new(), Vec::<Vec<String>>::new(), Vec::new());
    for word in code.replace(":(", "[").replace('(', " , ").split_whitespace() {
        match word {
            ":" => continue,
            "[" => prefixes.push(path.clone()),
            "," | "}" | "use" | "as" => {
                paths.push(path);
                prefixes.pop_if(|_| word == "}");
                path = prefixes.last().cloned().unwrap_or_default();
            }
            _ => path.push(word.to_owned()),
        }
    }
    paths.retain(|path| path.len() > 1);
    paths
}

impl Crate {
    fn read(name: &str) -> Self {
        let mut sources = BTreeMap::new();
        read_sources(&root().join(name).join("src"), &[], &mut sources);
        let resolve = |from: &Module, path: Vec<String>| {
            let start = path.iter().position(|word| word == "crate" || word == "super").unwrap_or(0);
            let mut module = from.clone();
            for word in &path[start..] {
                match word.as_str() {
                    "crate" => module.clear(),
                    "super" => _ = module.pop(),
                    _ => module.push(word.clone()),
                }
                if !sources.contains_key(&module) {
                    module.pop();
                    break;
                }
            }
            Some(module).filter(|module| module != from)
        };
        let imports = sources.iter().map(|(module, file)| {
            let paths = paths_in(&std::fs::read_to_string(file).unwrap());
            (module.clone(), paths.into_iter().filter_map(|path| resolve(module, path)).collect())
        });
        let folders = sources.iter().map(|(module, file)| (module.clone(), file.parent().unwrap().to_owned()));
        Self { imports: imports.collect(), folders: folders.collect() }
    }

    fn reached_from<'a>(&'a self, start: &'a Module) -> BTreeSet<&'a Module> {
        let (mut reached, mut next) = (BTreeSet::new(), vec![start]);
        while let Some(module) = next.pop() {
            next.extend(self.imports[module].iter().filter(|import| reached.insert(*import)));
        }
        reached
    }
}

fn module(path: &str) -> Module {
    path.split("::").map(str::to_owned).collect()
}

#[test]
fn no_import_circle_crosses_a_folder() {
    let mut faults = Vec::new();
    for code in ["shim", "launcher"].map(Crate::read) {
        for (from, imports) in &code.imports {
            let crossing = imports.iter().filter(|to| code.folders[*to] != code.folders[from]);
            let circles = crossing.filter(|to| code.reached_from(to).contains(from));
            faults.extend(circles.map(|to| format!("{} -> {}", from.join("::"), to.join("::"))));
        }
    }
    assert!(faults.is_empty(), "these imports lie on a circle: {faults:#?}");
}

#[test]
fn each_module_imports_only_those_that_the_manual_lists_before_it() {
    let manual = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    for name in ["shim", "launcher"] {
        let prefix = format!("| `{name}/src/");
        let rows = manual.lines().filter_map(|line| line.strip_prefix(&prefix)?.split(['`', '.']).next());
        let order: Vec<&str> = rows.collect();
        let rank = |module: &Module| order.iter().position(|name| *name == module[0]).expect(&module[0]);
        for (from, imports) in Crate::read(name).imports.iter().filter(|(from, _)| !from.is_empty()) {
            for to in imports.iter().filter(|to| !to.is_empty()) {
                assert!(rank(to) <= rank(from), "{from:?} imports {to:?}");
            }
        }
    }
}

#[test]
fn the_parts_of_gl_never_see_its_context() {
    let (shim, context) = (Crate::read("shim"), module("gl::context"));
    let users = shim.imports.keys().filter(|module| module.len() > 1 && shim.reached_from(module).contains(&context));
    let users: BTreeSet<&str> = users.map(|module| module[1].as_str()).filter(|&name| name != "context").collect();
    assert_eq!(users, BTreeSet::from(["current", "hooks"]));
}
