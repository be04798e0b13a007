//! Says why `--source` found no file for a program, and what would let it.

use std::collections::BTreeSet;

use crate::analysis::rows::ContextRow;
use crate::shader::Description;
use crate::shader::spirv::Compiler;

/// By the start of the name that each gives to Vulkan.
const TRANSLATORS: [&str; 2] = ["DXVK", "vkd3d"];

fn remedy(compiler: Compiler, contexts: &[ContextRow]) -> &'static str {
    match compiler {
        _ if contexts.iter().any(|context| context.binding.starts_with("Godot")) => {
            "run Godot with --generate-spirv-debug-info"
        }
        Compiler::Glslang => "compile with -g (glslang and glslc), or set generateDebugInfo (shaderc)",
        Compiler::Dxc => "compile with dxc -fspv-debug=vulkan-with-source",
        Compiler::Slang => "compile with slangc -g",
        Compiler::Naga => "turn on wgpu's InstanceFlags::DEBUG, for which many programs read WGPU_DEBUG=1",
        Compiler::Other => "compile with debug information, which is -g for most compilers",
    }
}

pub fn source_warnings(programs: &[&Description], contexts: &[ContextRow]) -> Vec<String> {
    let mut warnings = Vec::new();
    let (bare, others): (Vec<&Description>, Vec<_>) = programs.iter().partition(|program| program.bare.is_some());
    let is_none_found = !programs.is_empty() && programs.iter().all(|program| program.files.is_empty());
    let translator = TRANSLATORS.iter().find(|name| contexts.iter().any(|context| context.binding.starts_with(**name)));
    if let Some(name) = translator.filter(|_| is_none_found) {
        return vec![format!(
            "{name} translates these shaders from Direct3D's bytecode, so --source cannot find their files; --names names them"
        )];
    }
    let rivals = others.iter().filter(|program| !program.rivals.is_empty());
    let rivals: BTreeSet<String> = rivals.map(|program| program.rivals[..2].join(" and ")).collect();
    if let Some(first) = rivals.first() {
        let more =
            if rivals.len() > 1 { format!(", as do {} more sets of files", rivals.len() - 1) } else { String::new() };
        warnings.push(format!(
            "{first} fit one shader equally well{more}, so neither is named; a comment in one of them tells them apart"
        ));
    } else if is_none_found && bare.is_empty() {
        warnings.push(
            "no file under --source fits a shader of this run; give the folder of the shaders as they were when it ran"
                .into(),
        );
    }
    let unnamed = Vec::from_iter(bare.iter().filter(|program| program.stem.is_none()));
    if let Some(compiler) = unnamed.first().copied().or(bare.first()).and_then(|program| program.bare) {
        let rivals = unnamed.iter().find(|program| !program.rivals.is_empty());
        let rivals = rivals.map(|program| format!(" ({} fit one equally well)", program.rivals[..2].join(" and ")));
        let outcome = match (unnamed.len(), bare.len()) {
            (0, _) => "so --source found its files by their names and constants, and shows decompiled code".to_owned(),
            (missed, all) => format!(
                "and without that --source cannot tell the file of {missed} of {all} programs{}",
                rivals.unwrap_or_default()
            ),
        };
        warnings.push(format!("the SPIR-V has no debug information, {outcome}; {}", remedy(compiler, contexts)));
    }
    warnings
}
