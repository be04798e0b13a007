//! Checks the hooks against objc2-metal, which is generated from Apple's headers. A wrong selector would never be
//! called, and a wrong argument would corrupt the game's call.

use std::collections::BTreeMap;
use std::fs;

use fips_tests::root;

use crate::play::double;

/// How each argument of each selector is passed.
type Methods = BTreeMap<String, Vec<&'static str>>;

fn passing(type_name: &str) -> &'static str {
    match type_name.trim().trim_start_matches("MTL").trim_start_matches("NS") {
        "Size" | "Origin" => "three words",
        "Region" => "six words",
        "Range" => "two words",
        "f64" | "CFTimeInterval" => "double",
        "u8" | "bool" => "byte",
        _ => "word",
    }
}

/// Takes `name: Type` or `Type`, and splits only at the commas between them.
fn arguments(list: &str) -> Vec<&'static str> {
    let mut depth = 0;
    let list = list.replace("->", "");
    let parts = list.split(|character| {
        depth += i32::from("<(".contains(character)) - i32::from(">)".contains(character));
        character == ',' && depth == 0
    });
    let parts = parts.map(str::trim).filter(|part| !["", "&self", "this", "real"].contains(part));
    parts.map(|part| passing(part.split_once(": ").map_or(part, |named| named.1))).collect()
}

/// The text inside the first pair of round brackets.
fn bracketed(text: &str) -> &str {
    let (rest, mut depth) = (text.split_once('(').unwrap().1, 1);
    let is_end = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    };
    rest.split(is_end).next().unwrap()
}

fn declared(file: &str) -> Methods {
    let source = fs::read_to_string(double().join(format!("bindings/src/generated/{file}.rs"))).unwrap();
    let method = |text: &str| {
        let (selector, rest) = text.split_once(')').unwrap();
        // The bindings turn a last argument for an error into a result.
        let error = selector.ends_with('_').then_some("word");
        let passed = arguments(bracketed(rest.split_once(" fn ").unwrap().1)).into_iter().chain(error);
        (selector.trim_end_matches('_').to_owned(), passed.collect())
    };
    source.split("#[unsafe(method(").skip(1).map(method).collect()
}

/// Each string in the hook tables that is followed by its arguments.
fn hooked() -> Methods {
    let mut methods = Methods::new();
    for file in ["buffer", "calls", "constants", "discovery", "drawable", "library", "pipeline", "queue"] {
        let source = fs::read_to_string(root().join(format!("shim/src/metal/{file}.rs"))).unwrap();
        let pieces: Vec<_> = source.split('"').collect();
        for pair in pieces[1..].chunks_exact(2) {
            let (selector, rest) = (pair[0], pair[1].trim_start_matches([',', ' ', '\n']));
            let passed = match (rest.chars().next(), file) {
                (Some('|'), _) => arguments(rest.split('|').nth(1).unwrap()),
                // The descriptor and the last argument are left out.
                (Some('('), "pipeline") => [vec!["word"; 2], arguments(bracketed(rest))].concat(),
                (Some('('), _) => arguments(bracketed(rest)),
                (Some('='), "buffer") => Vec::new(),
                (_, "pipeline") if selector.contains("BinaryFunctions") => vec!["word"; 2],
                _ => continue,
            };
            methods.insert(selector.to_owned(), passed);
        }
    }
    methods
}

/// The bindings' files, each with the beginnings of the selectors that must be hooked.
const PROTOCOLS: &[(&str, &[&str])] = &[
    ("MTLDevice", &["newRenderPipelineState", "newComputePipelineState", "newCommandQueue", "newMTL4CommandQueue"]),
    ("MTLCommandQueue", &["commandBuffer"]),
    ("MTL4CommandQueue", &["commit", "signalDrawable"]),
    ("MTLCommandBuffer", &["commit", "present", "render", "parallel", "compute", "blit", "resource", "acceleration"]),
    ("MTLCommandEncoder", &["endEncoding", "push", "pop"]),
    ("MTLRenderCommandEncoder", &["draw", "dispatch", "execute", "setRenderPipelineState"]),
    ("MTLComputeCommandEncoder", &["dispatchThread", "execute", "setComputePipelineState"]),
    ("MTLParallelRenderCommandEncoder", &["render"]),
    ("MTLBlitCommandEncoder", &["copy", "fill", "generate", "synchronize", "optimize"]),
    ("MTLResourceStateCommandEncoder", &["updateTexture", "move"]),
    ("MTLAccelerationStructureCommandEncoder", &["build", "refit", "copy", "write"]),
    ("MTLRenderPipeline", &["newRenderPipelineState"]),
    ("MTLComputePipeline", &["newComputePipelineState"]),
    ("MTLLibrary", &["newFunction"]),
    ("MTLFunctionConstantValues", &["set", "reset"]),
    ("MTLDrawable", &["presentA"]),
];

#[test]
fn every_method_that_makes_work_is_hooked() {
    let hooked = hooked();
    for (file, beginnings) in PROTOCOLS {
        let declared = declared(file);
        for beginning in *beginnings {
            let wanted: Vec<_> = declared.keys().filter(|selector| selector.starts_with(beginning)).collect();
            assert!(!wanted.is_empty(), "{file} has no {beginning}");
            wanted.iter().for_each(|selector| assert!(hooked.contains_key(*selector), "{selector} is not hooked"));
        }
    }
}

#[test]
fn every_hook_has_its_methods_arguments() {
    let mut declared: Methods = PROTOCOLS.iter().flat_map(|(file, _)| declared(file)).collect();
    // These are Foundation's and QuartzCore's.
    let others = [
        ("dealloc", 0),
        ("drawable", 0),
        ("copyWithZone:", 1),
        ("setDevice:", 1),
        ("preferredDevice", 0),
        ("nextDrawable", 0),
    ];
    declared.extend(others.map(|(selector, count)| (selector.to_owned(), vec!["word"; count])));
    for (selector, passed) in hooked() {
        assert_eq!(Some(&passed), declared.get(&selector), "{selector}");
    }
}
