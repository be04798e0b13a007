//! What a child is asked, and what it answers.

use fips_shim::wire::Stage;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::profile::compiled::CompiledRow;
use crate::ui::text::print;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub api: String,
    pub shaders: Vec<(Stage, String)>,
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
    pub fn smallest() -> Self {
        Self { api: String::new(), shaders: Vec::new() }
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
    let reply = serde_json::from_reader(std::io::stdin().lock())
        .map_err(|error| error.to_string())
        .and_then(|job| compile(&job));
    print(&format!("\n{}\n", serde_json::to_string(&reply).unwrap_or_default()));
    Ok(0)
}
