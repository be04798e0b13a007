//! Checks the table against the Khronos registry, from Debian's khronos-api.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// Newer than the registry that Debian 12 carries.
const NEWER: [&str; 7] = [
    "glBlitFramebufferLayerEXT",
    "glBlitFramebufferLayersEXT",
    "glNamedFramebufferTextureMultiviewOVR",
    "glDrawMeshTasksEXT",
    "glDrawMeshTasksIndirectEXT",
    "glMultiDrawMeshTasksIndirectEXT",
    "glMultiDrawMeshTasksIndirectCountEXT",
];

struct Command {
    arguments: Vec<&'static str>,
    result: &'static str,
    alias: Option<String>,
}

/// How a value is passed, whichever side names its type.
fn class(declaration: &str) -> &'static str {
    match declaration.trim_start_matches("const ").split_whitespace().next().unwrap() {
        _ if declaration.contains(['*', '[']) => "word",
        "void" | "()" => "nothing",
        "GLfloat" | "GLclampf" | "f32" => "float",
        "GLdouble" | "f64" => "double",
        "GLboolean" | "u8" => "byte",
        "GLshort" | "i16" => "short",
        "GLuint64" | "GLuint64EXT" | "int64_t" | "u64" | "i64" => "64 bits",
        "GLenum" | "GLuint" | "GLint" | "GLsizei" | "GLbitfield" | "GLfixed" | "GLhandleARB" | "int" | "Bool"
        | "Enum" | "Uint" | "Int" | "Handle" => "32 bits",
        _ => "word",
    }
}

fn registry() -> BTreeMap<String, Command> {
    let mut commands = BTreeMap::new();
    for file in ["gl.xml", "glx.xml"] {
        let text = std::fs::read_to_string(format!("/usr/share/khronos-api/{file}")).expect("khronos-api is installed");
        let document = roxmltree::Document::parse(&text).unwrap();
        let text_of = |node: roxmltree::Node| {
            node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect::<String>()
        };
        for command in document.descendants().filter(|node| node.has_tag_name("command")) {
            let children = |tag: &'static str| command.children().filter(move |node| node.has_tag_name(tag));
            let Some(prototype) = children("proto").next() else { continue };
            let name = text_of(prototype.children().find(|node| node.has_tag_name("name")).unwrap());
            let arguments = children("param").map(|param| class(&text_of(param))).collect();
            let alias = children("alias").next().and_then(|alias| alias.attribute("name")).map(str::to_owned);
            commands.insert(name, Command { arguments, result: class(&text_of(prototype)), alias });
        }
    }
    commands
}

fn hooked() -> Vec<Signature> {
    [
        window::SIGNATURES,
        monitors::SIGNATURES,
        draws::SIGNATURES,
        operations::SIGNATURES,
        programs::SIGNATURES,
        state::SIGNATURES,
        bindings::SIGNATURES,
        storage::SIGNATURES,
    ]
    .concat()
}

#[test]
fn every_hook_has_the_signature_that_the_registry_gives() {
    let registry = registry();
    for (name, arguments, result) in hooked() {
        let Some(command) = registry.get(name) else {
            // The package has no registry for EGL.
            assert!(NEWER.contains(&name) || name.starts_with("egl"), "{name} is not in the registry");
            continue;
        };
        let arguments: Vec<_> = arguments.iter().map(|argument| class(argument)).collect();
        assert_eq!((&arguments, class(result)), (&command.arguments, command.result), "{name}");
    }
}

#[test]
fn every_alias_of_a_hooked_function_is_hooked() {
    let names: BTreeSet<&str> = hooked().iter().map(|signature| signature.0).collect();
    let registry = registry();
    let pairs = registry.iter().filter_map(|(name, command)| Some((name.as_str(), command.alias.as_deref()?)));
    let missed: Vec<_> = pairs.filter(|(name, alias)| names.contains(name) != names.contains(alias)).collect();
    assert_eq!(missed, []);
}

#[test]
fn every_call_that_waits_on_a_semaphore_copies_a_mapping_or_attaches_a_texture_is_hooked() {
    let names: BTreeSet<&str> = hooked().iter().map(|signature| signature.0).collect();
    let starts =
        ["glSignalSema", "glWaitSema", "glSignalVk", "glWaitVk", "glXWaitFor", "glXWaitVideo", "glFrameTerminator"]
            .into_iter()
            .chain(["glUnmapBuffer", "glUnmapNamed", "glFlushMapped", "glNamedFramebufferTexture"])
            .chain(["glFramebufferTexture2DMultisample", "glFramebufferTextureMulti"]);
    let registry = registry();
    for start in starts {
        let found: Vec<_> = registry.keys().filter(|name| name.starts_with(start)).collect();
        assert!(!found.is_empty() && found.iter().all(|name| names.contains(name.as_str())), "{found:?}");
    }
}

#[test]
fn every_draw_dispatch_and_swap_in_the_registry_is_hooked() {
    let names: BTreeSet<&str> = hooked().iter().map(|signature| signature.0).collect();
    let does_work = |name: &&String| {
        let sets_state = ["DrawBuffer", "Drawable", "ListDrawCommands"].iter().any(|word| name.contains(word));
        ["Draw", "Dispatch", "SwapBuffers"].iter().any(|word| name.contains(word)) && !sets_state
    };
    let registry = registry();
    let expected: Vec<_> = registry.keys().filter(does_work).collect();
    assert!(expected.len() > 90);
    assert_eq!(expected.into_iter().filter(|name| !names.contains(name.as_str())).collect::<Vec<_>>(), [""; 0]);
}
