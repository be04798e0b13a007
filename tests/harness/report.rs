//! A report folder, read as any script would read it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct Row(pub BTreeMap<String, String>);

impl Row {
    #[track_caller]
    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).unwrap_or_else(|| panic!("no column {column} in {self:?}"))
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap_or_else(|_| panic!("{column} is no number in {self:?}"))
    }
}

pub struct Report {
    pub folder: PathBuf,
    /// `run.json`.
    pub run: serde_json::Value,
}

impl Report {
    #[track_caller]
    pub fn open(folder: &Path) -> Self {
        let json = std::fs::read(folder.join("run.json")).unwrap_or_else(|e| panic!("{}: {e}", folder.display()));
        Self { folder: folder.to_owned(), run: serde_json::from_slice(&json).unwrap() }
    }

    #[track_caller]
    pub fn rows(&self, file: &str) -> Vec<Row> {
        csv::Reader::from_path(self.folder.join(file)).unwrap().deserialize().map(|row| Row(row.unwrap())).collect()
    }

    /// The row of `programs.csv` with this id or label.
    #[track_caller]
    pub fn program(&self, name: &str) -> Row {
        let rows = self.rows("programs.csv");
        let found = rows.iter().find(|row| row.text("program") == name || row.text("label") == name);
        found.unwrap_or_else(|| panic!("no program {name} in {rows:#?}\n{:#}", self.run)).clone()
    }

    /// The row of `stages.csv` for the program with this id or label.
    #[track_caller]
    pub fn stage(&self, name: &str, stage: &str) -> Row {
        let (program, rows) = (self.program(name), self.rows("stages.csv"));
        let found =
            rows.iter().find(|row| row.text("program") == program.text("program") && row.text("stage") == stage);
        found.unwrap_or_else(|| panic!("no {stage} stage of {name} in {rows:#?}\n{:#}", self.run)).clone()
    }

    /// A whole number from `run.json`.
    #[track_caller]
    pub fn count(&self, field: &str) -> u64 {
        self.run[field].as_u64().unwrap_or_else(|| panic!("no count {field} in {:#}", self.run))
    }

    /// A count, with the main process's first.
    pub fn of_each_process(&self, field: &str) -> Vec<u64> {
        self.run["processes"].as_array().unwrap().iter().map(|process| process[field].as_u64().unwrap()).collect()
    }

    /// All warnings, one to a line.
    pub fn warnings(&self) -> String {
        self.run["warnings"].as_array().unwrap().iter().map(|text| format!("{}\n", text.as_str().unwrap())).collect()
    }
}
