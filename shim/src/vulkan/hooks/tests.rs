//! Checks the tables against Vulkan's registry, from Debian's libvulkan-dev.

use std::collections::{BTreeMap, BTreeSet};

use super::all;

/// Newer than the registry that Debian 12 carries.
const NEWER: [&str; 8] = [
    "vkCmdBindShadersEXT",
    "vkCreateShadersEXT",
    "vkDestroyShaderEXT",
    "vkCmdExecuteGeneratedCommandsEXT",
    "vkCmdEndRendering2EXT",
    "vkCmdEndRendering2KHR",
    "vkCmdPushDescriptorSet",
    "vkCmdPushDescriptorSetWithTemplate",
];

#[derive(Clone, Default)]
struct Command {
    /// How each argument is passed, which matters in a 32-bit process.
    arguments: Vec<&'static str>,
    alias: Option<String>,
}

struct Registry {
    commands: BTreeMap<String, Command>,
    wide_types: BTreeSet<String>,
}

impl Registry {
    fn read() -> Self {
        let text = std::fs::read_to_string("/usr/share/vulkan/registry/vk.xml").expect("libvulkan-dev is installed");
        let document = roxmltree::Document::parse(&text).unwrap();
        let text_of = |node: roxmltree::Node| {
            node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect::<String>()
        };
        let child = |node: roxmltree::Node, tag: &str| node.children().find(|each| each.has_tag_name(tag)).map(text_of);
        let is_wide = |node: &roxmltree::Node| {
            node.has_attribute("category")
                && child(*node, "type").is_some_and(|base| base.contains("NON_DISPATCHABLE") || base.contains("64"))
        };
        let wide_types = document.descendants().filter(is_wide).filter_map(|node| child(node, "name")).collect();
        let mut registry = Self { commands: BTreeMap::new(), wide_types };
        let listed = document.descendants().find(|node| node.has_tag_name("commands")).unwrap();
        for node in listed.children().filter(|node| node.has_tag_name("command")) {
            let (name, command) = match node.attribute("name").zip(node.attribute("alias")) {
                Some((name, alias)) => {
                    (name.to_owned(), Command { alias: Some(alias.to_owned()), ..registry.commands[alias].clone() })
                }
                None => {
                    let parameters = node.children().filter(|node| node.has_tag_name("param"));
                    let arguments = parameters.map(|parameter| registry.class(&text_of(parameter))).collect();
                    (child(node.first_element_child().unwrap(), "name").unwrap(), Command { arguments, alias: None })
                }
            };
            registry.commands.insert(name, command);
        }
        registry
    }

    /// Takes a declaration in C, or a type of the tables'.
    fn class(&self, declaration: &str) -> &'static str {
        let name = declaration.replace(" :: ", "::").split_whitespace().next().unwrap().replace("vk::", "Vk");
        match &*name {
            _ if declaration.contains(['*', '[']) => "word",
            "Address" | "Buffer" | "VkCommandBuffer" | "VkDevice" | "VkQueue" => "word",
            _ if name.contains("64") || self.wide_types.contains(&name) => "64 bits",
            _ => "32 bits",
        }
    }
}

fn hooked() -> BTreeSet<&'static str> {
    all().map(|hook| hook.name).collect()
}

#[test]
fn every_hook_has_the_signature_that_the_registry_gives() {
    let (registry, work) = (Registry::read(), super::work::END);
    for (index, hook) in all().enumerate().filter(|(_, hook)| !NEWER.contains(&hook.name)) {
        let types = hook.arguments.trim_matches(['(', ')']).split(',').filter_map(|each| each.split_once(':'));
        let buffer = (index < work).then_some("word");
        let arguments: Vec<_> = buffer.into_iter().chain(types.map(|(_, name)| registry.class(name))).collect();
        assert_eq!(arguments, registry.commands[hook.name].arguments, "{}", hook.name);
    }
}

#[test]
fn every_alias_of_a_hooked_command_is_hooked() {
    let (registry, names) = (Registry::read(), hooked());
    let pairs = registry.commands.iter().filter_map(|(name, command)| Some((name.as_str(), command.alias.as_deref()?)));
    let missed: Vec<_> = pairs.filter(|(name, alias)| names.contains(name) != names.contains(alias)).collect();
    assert_eq!((missed, names.len()), (vec![], all().count()));
}

#[test]
fn every_command_that_gives_the_gpu_work_is_hooked() {
    let verbs =
        ["Draw", "Dispatch", "Trace", "Copy", "Clear", "Blit", "Resolve", "Fill", "Build", "Execute", "Decompress"];
    let does_work = |name: &&String| {
        name.strip_prefix("vkCmd").is_some_and(|rest| verbs.iter().any(|verb| rest.starts_with(verb)))
            && *name != "vkCmdCopyQueryPoolResults"
    };
    let (registry, names) = (Registry::read(), hooked());
    let expected: Vec<_> = registry.commands.keys().filter(does_work).collect();
    assert!(expected.len() > 60);
    assert_eq!(expected.into_iter().filter(|name| !names.contains(name.as_str())).collect::<Vec<_>>(), [""; 0]);
}
