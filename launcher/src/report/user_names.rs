//! `--names FILE`: the user's own names for programs.

use std::collections::HashMap;
use std::path::Path;

use fips_shim::wire::limits::{LABEL_BYTES, PROGRAMS, clip};
use serde::{Deserialize, Serialize};

use super::sheet::read_numbered_rows;
use crate::analysis::rows::Row;
use crate::ui::error::{Error, Result};
use crate::ui::text::{fit, unguard_formula};

#[derive(Serialize, Deserialize)]
#[serde(try_from = "Cells")]
struct NameRow {
    program: String,
    name: String,
}

#[derive(Deserialize)]
struct Cells {
    program: String,
    #[serde(default)]
    name: String,
    /// In place of `name`, so that an edited copy of `programs.csv` will do.
    #[serde(default)]
    label: String,
}

impl TryFrom<Cells> for NameRow {
    type Error = &'static str;

    fn try_from(Cells { program, name, label }: Cells) -> std::result::Result<Self, Self::Error> {
        let name = clip(unguard_formula(if name.is_empty() { &label } else { &name }), LABEL_BYTES).to_owned();
        if program.is_empty() || name.is_empty() {
            return Err("a row needs a program's id, key, label or file, and a name");
        }
        Ok(Self { program: unguard_formula(&program).to_lowercase(), name })
    }
}

impl Row for NameRow {
    const FILE: &'static str = "names.csv";
    const COLUMNS: &'static [&'static str] = &["program", "name", "label"];
}

/// Each name with its line, by what the row says of its program, in lower case.
#[derive(Default)]
pub struct UserNames(HashMap<String, (usize, String)>);

impl UserNames {
    pub fn load(path: &Path) -> Result<Self> {
        let rows = read_numbered_rows::<NameRow>(path)?;
        if !(1..=PROGRAMS).contains(&rows.len()) {
            let cause = format!("{} has {} names, and should have from 1 to 65,536", path.display(), rows.len());
            return Err(Error::new(cause, "give one to a row, such as p-3fa2c1d09b7e,Water"));
        }
        let mut names = HashMap::new();
        for (line, NameRow { program, name }) in rows {
            if let Some((earlier, _)) = names.insert(program, (line, name.clone())).filter(|(_, other)| *other != name)
            {
                let cause = format!("{}, line {line}: line {earlier} gives that program another name", path.display());
                return Err(Error::new(cause, "delete one"));
            }
        }
        Ok(Self(names))
    }

    /// Each program comes with all that it answers to, most exact first, and whether the game has labelled it.
    /// Returns each one's name, and warnings of rows that came to nothing.
    pub fn choose<'a>(&self, programs: impl Iterator<Item = (Vec<&'a str>, bool)>) -> (Vec<Option<&str>>, Vec<String>) {
        let mut unused: HashMap<&str, usize> = self.0.iter().map(|(program, row)| (&**program, row.0)).collect();
        let mut overruled = Vec::new();
        let choose = |(names, is_labelled): (Vec<&str>, bool)| {
            let rows: Vec<_> = names.iter().filter_map(|name| self.0.get_key_value(&name.to_lowercase())).collect();
            rows.iter().for_each(|(program, _)| _ = unused.remove(program.as_str()));
            let (program, (line, name)) = *rows.first()?;
            if is_labelled && names.iter().all(|known| known != name) {
                overruled.push((*line, &**program));
            }
            Some(&**name).filter(|_| !is_labelled)
        };
        let chosen = programs.map(choose).collect();
        // A copy of programs.csv has rows for operations too.
        let unused =
            unused.into_iter().filter(|(program, _)| !program.starts_with("op-") && *program != "fixed-function");
        let warn = |mut rows: Vec<(usize, &str)>, what: &str| {
            rows.sort_unstable();
            rows.dedup();
            let (line, program) = rows.first()?;
            let more = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
            Some(format!("--names, line {line}: \"{}\"{more}: {what}", fit(program, 60)))
        };
        let warnings = [
            warn(
                unused.map(|(program, line)| (line, program)).collect(),
                "this run has no such program; programs.csv lists the ids, keys and labels",
            ),
            warn(overruled, "the game's own label stays; change it in the game"),
        ];
        (chosen, warnings.into_iter().flatten().collect())
    }
}
