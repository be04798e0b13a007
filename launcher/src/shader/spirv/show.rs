//! Text for a module that carries no source.

use std::io::{Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rspirv::binary::Disassemble;

use super::Module;

/// `spirv-cross` takes hundredths of a second for most modules. Each module adds `WAIT_PER_MODULE` to an allowance of
/// up to `MAX_WAIT`, so a few large ones pass, and many slow ones cannot hold a command up.
const MAX_WAIT: Duration = Duration::from_secs(5);
const WAIT_PER_MODULE: Duration = Duration::from_millis(250);
const MAX_BYTES: u64 = 4 << 20;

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

impl Module {
    /// With a note that says what it is.
    pub fn read(&self, reading: Reading) -> (String, String) {
        const NO_SOURCE: &str = "This SPIR-V carries no source, which `glslang -g` or `dxc -Zi` would embed";
        if let Some(text) = (reading == Reading::Decompiled).then(|| self.decompile()).flatten() {
            return (text, format!("{NO_SOURCE}, so this is what spirv-cross makes of it."));
        }
        match rspirv::dr::load_words(&self.0) {
            Ok(module) => {
                let why = decompiler_note().unwrap_or_else(|| "spirv-cross, if installed, gives GLSL".to_owned());
                (module.disassemble(), format!("{NO_SOURCE}, so this is its disassembly. {why}."))
            }
            Err(error) => (String::new(), format!("{NO_SOURCE}, and fips cannot disassemble it: {error}.")),
        }
    }

    fn decompile(&self) -> Option<String> {
        let mut allowance = ALLOWANCE.lock().ok()?;
        let wait = MAX_WAIT.min((*allowance)? + WAIT_PER_MODULE);
        let (mut input, mut output) = (tempfile::NamedTempFile::new().ok()?, tempfile::tempfile().ok()?);
        input.write_all(&self.bytes()).ok()?;
        let mut command = Command::new("spirv-cross");
        command.arg("--vulkan-semantics").arg(input.path()).stdin(Stdio::null()).stderr(Stdio::null());
        let (mut child, started) = (command.stdout(output.try_clone().ok()?).spawn().ok()?, Instant::now());
        while child.try_wait().ok()?.is_none() && started.elapsed() < wait {
            std::thread::sleep(Duration::from_millis(1));
        }
        *allowance = wait.checked_sub(started.elapsed());
        let _ = child.kill();
        child.wait().ok().filter(|status| status.success())?;
        let mut text = String::new();
        output.rewind().and_then(|()| output.take(MAX_BYTES).read_to_string(&mut text)).ok()?;
        Some(text)
    }
}
