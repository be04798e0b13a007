//! Text for a module that carries no source.

use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rspirv::binary::Disassemble;

use super::Module;

const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// By `spirv-cross`, if that is installed and succeeds. It takes a process for each module.
    Decompiled,
    Disassembled,
}

impl Module {
    /// With a note that says what it is.
    pub fn read(&self, reading: Reading) -> (String, String) {
        const NO_SOURCE: &str = "This SPIR-V carries no source, which `glslang -g` or `dxc -Zi` would embed";
        if let Some(text) = (reading == Reading::Decompiled).then(|| self.decompile()).flatten() {
            return (text, format!("{NO_SOURCE}, so this is what spirv-cross makes of it."));
        }
        match rspirv::dr::load_words(&self.0) {
            Ok(module) => (
                module.disassemble(),
                format!("{NO_SOURCE}, so this is its disassembly. spirv-cross, if installed, gives GLSL."),
            ),
            Err(error) => (String::new(), format!("{NO_SOURCE}, and fips cannot disassemble it: {error}.")),
        }
    }

    fn decompile(&self) -> Option<String> {
        let (mut input, mut output) = (tempfile::NamedTempFile::new().ok()?, tempfile::tempfile().ok()?);
        input.write_all(&self.bytes()).ok()?;
        let mut command = Command::new("spirv-cross");
        command.arg("--vulkan-semantics").arg(input.path()).stdin(Stdio::null()).stderr(Stdio::null());
        let (mut child, started) = (command.stdout(output.try_clone().ok()?).spawn().ok()?, Instant::now());
        while child.try_wait().ok()?.is_none() && started.elapsed() < MAX_WAIT {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = child.kill();
        child.wait().ok().filter(|status| status.success())?;
        let mut text = String::new();
        output.rewind().and_then(|()| output.take(MAX_BYTES).read_to_string(&mut text)).ok()?;
        Some(text)
    }
}
