//! Vulkan's commands, as `registry.txt` lists them.
//!
//! To bring that file up to date, run these tests with `FIPS_VK_XML` naming a newer `vk.xml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use roxmltree::{Document, Node};

const LIST: &str = include_str!("registry.txt");
const DEBIANS: &str = "/usr/share/vulkan/registry/vk.xml";

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// How each argument is passed, which matters in a 32-bit process: as a word, 32 bits (i), 64 (q), or a float.
    pub arguments: String,
    pub has_result: bool,
    /// Whether the registry calls it an action.
    pub is_action: bool,
    /// Its own name, unless it is an alias.
    pub original: String,
}

pub fn commands() -> BTreeMap<String, Command> {
    let of_line = |line: &'static str| {
        let (description, names) = line.split_once(": ").unwrap();
        let (words, names) = (Vec::from_iter(description.split(' ')), Vec::from_iter(names.split(' ')));
        let [has_result, is_action] = ["result", "action"].map(|word| words.contains(&word));
        let command = Command { arguments: words[0].into(), has_result, is_action, original: names[0].into() };
        names.into_iter().map(move |name| (name.to_owned(), command.clone()))
    };
    LIST.lines().filter(|line| !line.starts_with('#')).flat_map(of_line).collect()
}

fn text_of(node: Node) -> String {
    node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

fn child(node: Node, tag: &str) -> Option<String> {
    node.children().find(|each| each.has_tag_name(tag)).map(text_of)
}

/// Those of devices, queues and command buffers.
fn read(document: &Document) -> BTreeMap<String, Command> {
    let mut wide = BTreeSet::new();
    for node in document.descendants().filter(|node| node.has_attribute("category") || node.has_attribute("bitwidth")) {
        let base = child(node, "type").or(node.attribute("bitwidth").map(str::to_owned)).unwrap_or_default();
        let is_wide = base.contains("NON_DISPATCHABLE") || base.contains("64");
        if is_wide || node.attribute("alias").is_some_and(|alias| wide.contains(alias)) {
            wide.extend(child(node, "name").or(node.attribute("name").map(str::to_owned)));
        }
    }
    let is_dispatchable = |name: &str| ["VkCommandBuffer", "VkDevice", "VkQueue"].contains(&name);
    let class = |parameter: Node| match &*child(parameter, "type").unwrap() {
        name if text_of(parameter).contains(['*', '[']) || is_dispatchable(name) || name == "size_t" => 'w',
        name if name.contains("64") || wide.contains(name) => 'q',
        "float" => 'f',
        _ => 'i',
    };
    let mut commands = BTreeMap::<String, Command>::new();
    let is_for_vulkan = |node: &Node| node.attribute("api") != Some("vulkansc");
    for node in
        document.descendants().find(|node| node.has_tag_name("commands")).unwrap().children().filter(is_for_vulkan)
    {
        let parameters =
            Vec::from_iter(node.children().filter(|node| node.has_tag_name("param")).filter(is_for_vulkan));
        if let Some((name, alias)) = node.attribute("name").zip(node.attribute("alias")) {
            commands.extend(commands.get(alias).cloned().map(|command| (name.to_owned(), command)));
        } else if parameters.first().is_some_and(|&first| is_dispatchable(&child(first, "type").unwrap())) {
            let [original, result] =
                ["name", "type"].map(|tag| child(node.first_element_child().unwrap(), tag).unwrap());
            let is_action = node.attribute("tasks").is_some_and(|tasks| tasks.contains("action"));
            let arguments = parameters.into_iter().map(class).collect();
            commands.insert(original.clone(), Command { arguments, has_result: result != "void", is_action, original });
        }
    }
    commands
}

fn list(document: &Document) -> String {
    let is_version = |node: &Node| child(*node, "name").as_deref() == Some("VK_HEADER_VERSION");
    let version = text_of(document.descendants().find(is_version).unwrap());
    let mut text = format!(
        "# Derived from vk.xml, header version {}. Copyright The Khronos Group Inc.; Apache-2.0 OR MIT.\n",
        version.split_whitespace().last().unwrap()
    );
    let commands = read(document);
    for (name, command) in commands.iter().filter(|(name, command)| **name == command.original) {
        let aliases = commands.iter().filter(|(alias, other)| other.original == *name && *alias != name);
        let aliases = String::from_iter(aliases.map(|(alias, _)| format!(" {alias}")));
        let [result, action] = [(command.has_result, " result"), (command.is_action, " action")]
            .map(|(is_so, word)| if is_so { word } else { "" });
        writeln!(text, "{}{result}{action}: {name}{aliases}", command.arguments).unwrap();
    }
    text
}

#[test]
fn the_list_agrees_with_the_registry_at_hand() {
    let newer = std::env::var("FIPS_VK_XML").ok();
    let text = std::fs::read_to_string(newer.as_deref().unwrap_or(DEBIANS)).expect("libvulkan-dev is installed");
    let (document, listed) = (Document::parse(&text).unwrap(), commands());
    if newer.is_some() {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/vulkan/hooks/registry.txt"), list(&document)).unwrap();
    }
    let shared = Vec::from_iter(read(&document).into_iter().filter_map(|(name, own)| Some((listed.get(&name)?, own))));
    assert!(shared.len() > 400);
    for (listed, own) in shared {
        assert_eq!((&listed.arguments, listed.has_result), (&own.arguments, own.has_result), "{}", own.original);
    }
}
