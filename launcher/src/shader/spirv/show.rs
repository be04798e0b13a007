//! Text for a module that carries no source.

use std::collections::HashMap;
use std::io::Write;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fips_shim::wire::spirv::{HEADER_WORDS, instructions};
use rspirv::spirv::Op;
use similar::{Algorithm, capture_diff_slices};

use super::{Module, OP_LINE, OP_NO_LINE, tool};

/// `spirv-cross` takes hundredths of a second for most modules. Each module adds `WAIT_PER_MODULE` to an allowance of
/// up to `MAX_WAIT`, so a few large ones pass, and many slow ones cannot hold a command up.
const MAX_WAIT: Duration = Duration::from_secs(5);
const WAIT_PER_MODULE: Duration = Duration::from_millis(250);

/// What is left of the allowance. `None` once it has run out, after which nothing more is decompiled.
static ALLOWANCE: Mutex<Option<Duration>> = Mutex::new(Some(MAX_WAIT));

/// Says so if fips has given up on `spirv-cross`.
pub fn decompiler_note() -> Option<String> {
    ALLOWANCE.lock().ok()?.is_none().then(|| {
        format!(
            "spirv-cross took longer than {} s and {} s for each module, so SPIR-V is disassembled from there on",
            MAX_WAIT.as_secs(),
            WAIT_PER_MODULE.as_secs_f64()
        )
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// By `spirv-cross`, if that is installed and succeeds. It takes a process for each module.
    Decompiled,
    Disassembled,
}

struct Refused;

impl Module {
    /// With a note that says what it is.
    pub fn read(&self, reading: Reading) -> (String, String) {
        const NO_SOURCE: &str = "This SPIR-V carries no source, which `glslang -g` or `dxc -Zi` would embed";
        let why = match (reading == Reading::Decompiled).then(|| self.decompile(&[])) {
            Some(Some(Ok(text))) => return (text, format!("{NO_SOURCE}, so this is what spirv-cross makes of it.")),
            Some(Some(Err(Refused))) => "spirv-cross cannot read it".to_owned(),
            _ => "spirv-cross, if installed, gives GLSL".to_owned(),
        };
        let why = decompiler_note().unwrap_or(why);
        match self.disassemble() {
            (text, _) if text.is_empty() => (text, "This file is not SPIR-V, or is damaged.".to_owned()),
            (text, 0) => (text, format!("{NO_SOURCE}, so this is its disassembly. {why}.")),
            (text, _) => {
                let bare = "Instructions that fips does not know are shown as numbers";
                (text, format!("{NO_SOURCE}, so this is its disassembly. {bare}. {why}."))
            }
        }
    }

    /// The decompiled text, and the first line in that of each instruction that has one, by the index of its first word.
    ///
    /// A copy of the module gives each instruction a line number of its own, which `spirv-cross` passes on as `#line`. That
    /// may change the text a little, so the two are compared.
    pub(super) fn decompile_with_lines(&self) -> Option<(String, HashMap<usize, usize>)> {
        let plain = self.decompile(&[])?.ok()?;
        let marked = self.with_own_lines().decompile(&["--emit-line-directives"])?.ok()?;
        let (mut word, mut lines) = (0, Vec::new());
        for line in marked.lines() {
            match line.trim_start().strip_prefix("#line ") {
                Some(rest) => word = rest.split(' ').next().and_then(|word| word.parse().ok()).unwrap_or(word),
                None => lines.push((line, word)),
            }
        }
        let texts =
            (Vec::from_iter(lines.iter().map(|line| line.0.trim())), Vec::from_iter(plain.lines().map(str::trim)));
        let mut listed = HashMap::new();
        for op in capture_diff_slices(Algorithm::Patience, &texts.0, &texts.1) {
            let new = op.new_range();
            for (step, old) in op.old_range().enumerate().filter(|(_, old)| !["{", "}", ""].contains(&texts.0[*old])) {
                listed.entry(lines[old].1).or_insert(1 + (new.start + step).min(new.end.max(new.start + 1) - 1));
            }
        }
        Some((plain, listed))
    }

    fn with_own_lines(&self) -> Self {
        let (file, mut words, mut last) = (self.0[3], self.0[..HEADER_WORDS].to_vec(), Op::Nop);
        let (mut has_file, mut is_code) = (false, false);
        words[3] += 1;
        for each in instructions(&self.0).filter(|each| ![OP_LINE, OP_NO_LINE].contains(&each.opcode)) {
            let op = Op::from_u32(each.opcode.into()).unwrap_or(Op::Nop);
            if last == Op::MemoryModel && !std::mem::replace(&mut has_file, true) {
                // The decompiler does not mind that it comes before the entry point.
                words.extend([3 << 16 | Op::String as u32, file, u32::from(b'x')]);
            }
            is_code |= op == Op::Function;
            let may_have_line = !matches!(last, Op::LoopMerge | Op::SelectionMerge)
                && !matches!(op, Op::Label | Op::Phi | Op::Variable);
            if is_code && may_have_line && !matches!(op, Op::Branch | Op::FunctionParameter | Op::FunctionEnd) {
                words.extend([4 << 16 | u32::from(OP_LINE), file, each.at as u32, 0]);
            }
            words.extend(&self.0[each.at..=each.at + each.operands.len()]);
            last = op;
        }
        Self(words)
    }

    /// `None` if it could not be run.
    fn decompile(&self, options: &[&str]) -> Option<Result<String, Refused>> {
        let mut allowance = ALLOWANCE.lock().ok()?;
        let wait = MAX_WAIT.min((*allowance)? + WAIT_PER_MODULE);
        let mut input = tempfile::NamedTempFile::new().ok()?;
        input.write_all(&self.bytes()).ok()?;
        let mut command = Command::new("spirv-cross");
        // By default it writes GLSL 450, which has no ray queries.
        command.args(["--vulkan-semantics", "--version", "460", "--no-es"]).args(options).arg(input.path());
        let started = Instant::now();
        let (has_succeeded, text) = tool::run(&mut command, wait, false).ok()?;
        *allowance = wait.checked_sub(started.elapsed());
        Some(if has_succeeded { Ok(text) } else { Err(Refused) })
    }
}
