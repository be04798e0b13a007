//! Checks the tables against Vulkan's registry.

use std::collections::BTreeSet;

use super::registry::commands;
use super::{all, inputs, state};

/// The starts of the names of actions that are no work of the game's to count: queries, markers and other bookkeeping.
const NOT_WORK: [&str; 12] = [
    "Begin",
    "End",
    "Write",
    "ResetQueryPool",
    "CopyQueryPoolResults",
    "CopyGpaSessionResults",
    "SetCheckpoint",
    "SetPerformance",
    "ControlVideoCoding",
    "RefreshObjects",
    "UpdatePipelineIndirectBuffer",
    "NextSubpass",
];

/// Takes a type of the tables'.
fn class(name: &str) -> char {
    match name.replace(' ', "").trim_start_matches("vk::") {
        name if name.starts_with('*') => 'w',
        "Address" | "Buffer" | "Device" | "Queue" => 'w',
        "u64"
        | "Pipeline"
        | "QueryPool"
        | "CommandPool"
        | "ShaderModule"
        | "ShaderEXT"
        | "RenderPass"
        | "Fence"
        | "SwapchainKHR"
        | "Image"
        | "ImageView"
        | "Framebuffer"
        | "PipelineLayout"
        | "DescriptorSetLayout"
        | "DescriptorUpdateTemplate" => 'q',
        "f32" => 'f',
        _ => 'i',
    }
}

fn hooked() -> BTreeSet<&'static str> {
    all().map(|hook| hook.name).collect()
}

#[test]
fn every_hook_has_the_signature_that_the_registry_gives() {
    let commands = commands();
    for (index, hook) in all().enumerate() {
        let types = hook.arguments.trim_matches(['(', ')']).split(',').filter_map(|each| each.split_once(':'));
        let buffer = (index < state::END).then_some('w');
        let arguments = String::from_iter(buffer.into_iter().chain(types.map(|(_, name)| class(name.trim()))));
        assert_eq!(arguments, commands[hook.name].arguments, "{}", hook.name);
        assert!(index >= state::END || !commands[hook.name].has_result, "{}", hook.name);
    }
}

#[test]
fn every_alias_of_a_hooked_command_is_hooked() {
    let (commands, names) = (commands(), hooked());
    let differs = |(name, original): &(&str, &str)| names.contains(name) != names.contains(original);
    let missed = Vec::from_iter(commands.iter().map(|(name, command)| (&**name, &*command.original)).filter(differs));
    assert_eq!((missed, names.len()), (vec![], all().count()));
}

#[test]
fn a_copy_gets_every_command_that_has_no_result() {
    let (commands, names) = (commands(), hooked());
    let recorded = commands.iter().filter(|(name, command)| name.starts_with("vkCmd") && !command.has_result);
    assert!(recorded.clone().count() > 300);
    assert_eq!(Vec::from_iter(recorded.map(|(name, _)| &**name).filter(|name| !names.contains(name))), [""; 0]);
}

#[test]
fn no_command_that_gives_the_gpu_work_is_only_copied() {
    let commands = commands();
    let only_copied = all().take(state::END).skip(inputs::END).map(|hook| hook.name);
    let is_work = |name: &&str| {
        commands[*name].is_action && !NOT_WORK.iter().any(|start| name["vkCmd".len()..].starts_with(start))
    };
    assert_eq!(Vec::from_iter(only_copied.filter(is_work)), [""; 0]);
}
