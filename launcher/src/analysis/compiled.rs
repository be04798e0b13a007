//! What a compiler made of each stage of a program: the rows that `fips shaders` saves.

use fips_shim::wire::Stage;
use serde::{Deserialize, Serialize};

use super::cell;
use super::rows::{Row, rows};

rows! {
    CompiledRow in "compiled.csv" {
        program: String,
        #[serde(with = "cell::text")]
        label: String,
        #[serde(with = "cell::text")]
        gpu: String,
        stage: Stage,
        registers: Option<u64>,
        spills: Option<u64>,
        code_bytes: Option<u64>,
        instructions: Option<u64>,
        waves: Option<u64>,
        /// The waves of the smallest shader on that chip.
        #[serde(default)]
        max_waves: Option<u64>,
        /// Memory for spills and indexed arrays, for one invocation.
        #[serde(default)]
        scratch_bytes: Option<u64>,
        /// Figures from different compilers cannot be compared.
        #[serde(default, with = "cell::text")]
        compiler: String,
    }
}
