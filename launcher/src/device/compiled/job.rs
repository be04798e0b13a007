//! What a child is asked, and what it answers.

use fips_shim::wire::Stage;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::analysis::compiled::CompiledRow;
use crate::ui::error::Result;
use crate::ui::text::print;

/// A cached shader is not reported, and nor is one that another thread compiles.
const SETTINGS: [(&str, &str); 3] =
    [("MESA_SHADER_CACHE_DISABLE", "true"), ("GALLIUM_THREAD", "0"), ("mesa_glthread", "false")];

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub api: String,
    pub shaders: Vec<(Stage, String)>,
    /// SPIR-V, in the place of `shaders`.
    pub modules: Vec<(Stage, Vec<u32>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub renderer: String,
    pub compiler: String,
    /// Empty from a driver that gives no figures.
    pub stages: Vec<CompiledRow>,
}

/// The error is why a program has no figures.
pub type Reply = std::result::Result<Answer, String>;

impl Job {
    /// Asks for a program that does next to nothing. It shows which driver answers, and how many waves fit at best.
    pub fn smallest(api: &str) -> Self {
        Self { api: api.to_owned(), shaders: Vec::new(), modules: Vec::new() }
    }
}

impl Answer {
    /// The rest of the renderer's name changes with the kernel.
    pub fn gpu(&self) -> String {
        self.renderer.split(" (").next().unwrap_or_default().to_owned()
    }
}

/// The child's side: a job on stdin, and the reply on a line of its own, as a driver may print too.
pub fn serve(compile: fn(&Job) -> Reply) -> Result<u8> {
    // SAFETY: this process has no other thread yet.
    SETTINGS.iter().for_each(|(name, value)| unsafe { std::env::set_var(name, value) });
    // A crash is reported, and should leave no file behind.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let reply = serde_json::from_reader(std::io::stdin().lock())
        .map_err(|error| error.to_string())
        .and_then(|job| compile(&job));
    print(&format!("\n{}\n", serde_json::to_string(&reply).unwrap_or_default()));
    Ok(0)
}
