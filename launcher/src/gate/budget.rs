//! `--budget FILE`: absolute limits on the figures of the report.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::input::{SavedRun, Side};
use super::matching::Pair;
use super::result::Limit;
use crate::analysis::rows::{Row, ScopeRow, Spread};
use crate::report::sheet::read_numbered_rows;
use crate::ui::error::{Error, Result};
use crate::ui::text::unguard_formula;

pub const MAX_LIMITS: usize = 1_000;
const EVERY: &str = "*";

/// Reads a figure of the program with that id, or of the scope with that path.
type Reader = fn(&SavedRun, &str) -> Option<f64>;

const FRAME_FIGURES: &[(&str, Reader)] = &[
    ("gpu_ms_per_frame", |run, _| run.programs.values().filter_map(|row| row.gpu_ms_per_frame).reduce(|a, b| a + b)),
    ("calls_per_frame", |run, _| run.all_calls_per_frame()),
    ("frame_ms", |run, _| Some(frame_times(run)?.mean)),
    ("p50_ms", |run, _| Some(frame_times(run)?.p50)),
    ("p95_ms", |run, _| Some(frame_times(run)?.p95)),
    ("p99_ms", |run, _| Some(frame_times(run)?.p99)),
    ("max_ms", |run, _| Some(frame_times(run)?.max)),
    // A fips that did not look for phases hid most hitches.
    ("hitches", |run, _| Some(run.info.as_ref()?.findings.hitches as f64).filter(|_| !run.phases.is_empty())),
    ("compiles_in_play", |run, _| run.compiles_in_play()),
    ("peak_memory_bytes", |run, _| Some(run.memory()?.peak_bytes as f64)),
    ("memory_growth_bytes_per_frame", |run, _| run.memory()?.growth_bytes_per_frame),
    ("upload_bytes_per_frame", |run, _| run.memory()?.upload_bytes_per_frame),
];

const PROGRAM_FIGURES: &[(&str, Reader)] = &[
    ("gpu_ms_per_frame", |run, id| run.programs.get(id)?.gpu_ms_per_frame),
    ("gpu_pct", |run, id| run.programs.get(id)?.gpu_pct),
    ("p50_ms", |run, id| run.programs.get(id)?.p50_ms),
    ("p95_ms", |run, id| run.programs.get(id)?.p95_ms),
    ("max_ms", |run, id| run.programs.get(id)?.max_ms),
    ("compile_ms", |run, id| run.programs.get(id)?.compile_ms),
    ("calls_per_frame", SavedRun::calls_per_frame),
    ("invocations_per_frame", |run, id| {
        run.stages(id).iter().filter_map(|row| row.invocations_per_frame).reduce(|a, b| a + b)
    }),
];

const SCOPE_FIGURES: &[(&str, Reader)] = &[
    ("gpu_ms_per_frame", |run, path| scope(run, path)?.gpu_ms_per_frame),
    ("self_ms_per_frame", |run, path| scope(run, path)?.self_ms_per_frame),
    ("calls_per_frame", |run, path| Some(scope(run, path)?.calls as f64 / run.frames()? as f64)),
];

/// `None` if that target has no such figure.
pub fn reader(target: &str, figure: &str) -> Option<Reader> {
    let mut targets = [Target::Frame, Target::Program, Target::Scope].into_iter().map(Target::name_and_figures);
    targets.find(|&(name, _)| name == target)?.1.iter().find(|&&(name, _)| name == figure).map(|&(_, read)| read)
}

pub fn is_time(figure: &str) -> bool {
    figure.split('_').any(|word| word == "ms")
}

fn frame_times(run: &SavedRun) -> Option<Spread> {
    run.info.as_ref()?.frame_ms
}

fn scope<'a>(run: &'a SavedRun, path: &str) -> Option<&'a ScopeRow> {
    run.scopes.iter().find(|row| row.path == path)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Target {
    Frame,
    Program,
    Scope,
}

impl Target {
    fn name_and_figures(self) -> (&'static str, &'static [(&'static str, Reader)]) {
        match self {
            Self::Frame => ("frame", FRAME_FIGURES),
            Self::Program => ("program", PROGRAM_FIGURES),
            Self::Scope => ("scope", SCOPE_FIGURES),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct BudgetRow {
    target: Target,
    name: String,
    figure: String,
    limit: f64,
    #[serde(default)]
    note: String,
}

impl Row for BudgetRow {
    const FILE: &'static str = "budget.csv";
    const COLUMNS: &'static [&'static str] = &["target", "name", "figure", "limit", "note"];
}

struct Rule {
    /// The file and the line.
    location: String,
    target: Target,
    name: String,
    figure: &'static str,
    read: Reader,
    limit: f64,
}

pub struct Budget(Vec<Rule>);

impl Rule {
    fn new(location: String, row: BudgetRow) -> Result<Self> {
        let refuse = |cause: String, hint: &str| Err(Error::new(format!("{location}: {cause}"), hint));
        let (target, figures) = row.target.name_and_figures();
        let wanted = row.figure.replace([' ', '-'], "_");
        let Some(&(figure, read)) = figures.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted)) else {
            let names: Vec<&str> = figures.iter().map(|&(name, _)| name).collect();
            return refuse(
                format!("a {target} has no figure \"{}\"", row.figure),
                &format!("use one of {}", names.join(", ")),
            );
        };
        if row.limit < 0.0 {
            return refuse(format!("the limit {} is negative", row.limit), "give the most that is allowed");
        }
        if !row.note.is_empty() && row.note.bytes().all(|byte| byte.is_ascii_digit()) {
            let cause = format!("the note {} may be the decimals of the limit {}", row.note, row.limit);
            return refuse(cause, "write the limit with a decimal point, or add a word to the note");
        }
        let name = unguard_formula(&row.name).to_owned();
        match (row.target, name.as_str()) {
            (Target::Frame, "" | EVERY | "frame") => {
                Ok(Self { location, target: row.target, name: String::new(), figure, read, limit: row.limit })
            }
            (Target::Frame, _) => refuse(
                format!("the frame has no name, but \"{name}\" is given"),
                "leave it empty, or change the target",
            ),
            (_, "") => refuse(format!("the {target} has no name"), "give one, or * for all"),
            _ => Ok(Self { location, target: row.target, name, figure, read, limit: row.limit }),
        }
    }
}

/// Something that a rule can name.
struct Item<'a> {
    target: Target,
    /// A program's id, or a scope's path.
    key: &'a str,
    label: &'a str,
    pair: Option<&'a Pair<'a>>,
}

impl Item<'_> {
    /// An edited program still answers to its id and label in the base.
    fn is_named_by(&self, rule: &Rule) -> bool {
        self.target == rule.target && self.pair.map_or(self.key == rule.name, |pair| pair.is_named(&rule.name))
    }
}

impl Budget {
    pub fn load(path: &Path) -> Result<Self> {
        let rows = read_numbered_rows::<BudgetRow>(path)?;
        if !(1..=MAX_LIMITS).contains(&rows.len()) {
            return Err(Error::new(
                format!("{} has {} limits, and should have from 1 to {MAX_LIMITS}", path.display(), rows.len()),
                "give one limit to a row, such as program,*,gpu_ms_per_frame,2.5",
            ));
        }
        let rules = rows.into_iter().map(|(line, row)| Rule::new(format!("{}, line {line}", path.display()), row));
        let rules: Vec<Rule> = rules.collect::<Result<_>>()?;
        let mut seen = HashSet::new();
        match rules.iter().find(|rule| !seen.insert((rule.target, &rule.name, rule.figure))) {
            Some(rule) => {
                Err(Error::new(format!("{}: an earlier row sets the same limit", rule.location), "delete one"))
            }
            None => Ok(Self(rules)),
        }
    }

    pub fn limits_a_time(&self) -> bool {
        self.0.iter().any(|rule| is_time(rule.figure))
    }

    /// A limit that applies to nothing is an error: it would pass for ever.
    pub fn check(&self, side: &Side, pairs: &[Pair]) -> Result<Vec<Limit>> {
        let mut items = vec![Item { target: Target::Frame, key: "", label: "", pair: None }];
        for (pair, row) in pairs.iter().filter_map(|pair| Some((pair, pair.new?.row))) {
            items.push(Item { target: Target::Program, key: &row.program, label: &row.label, pair: Some(pair) });
        }
        let mut seen = HashSet::new();
        for row in side.runs.iter().flat_map(|run| &run.scopes).filter(|row| seen.insert(&row.path)) {
            items.push(Item { target: Target::Scope, key: &row.path, label: &row.path, pair: None });
        }
        let mut limits = Vec::new();
        for rule in &self.0 {
            let target = rule.target.name_and_figures().0;
            let of_target = || items.iter().filter(|item| item.target == rule.target);
            let named: Vec<&Item> = of_target().filter(|item| rule.name == EVERY || item.is_named_by(rule)).collect();
            if named.is_empty() {
                let cause = format!("{}: {} has no {target} \"{}\"", rule.location, side.path.display(), rule.name);
                return Err(Error::new(
                    cause,
                    suggestion(&rule.name, of_target().flat_map(|item| [item.label, item.key])),
                ));
            }
            let values: Vec<(&Item, f64)> = named
                .into_iter()
                .filter_map(|item| Some((item, side.median(|run| (rule.read)(run, item.key))?)))
                .collect();
            if values.is_empty() {
                return Err(Error::new(
                    format!("{}: {} does not have that {target}'s {}", rule.location, side.path.display(), rule.figure),
                    "give a whole report folder in which it was measured, or delete the row",
                ));
            }
            let has_own_limit = |item: &Item| {
                self.0.iter().any(|own| own.name != EVERY && own.figure == rule.figure && item.is_named_by(own))
            };
            for (item, value) in values.into_iter().filter(|(item, _)| rule.name != EVERY || !has_own_limit(item)) {
                limits.push(Limit {
                    target,
                    program: item.pair.map_or("", |_| item.key).to_owned(),
                    label: item.label.to_owned(),
                    figure: rule.figure,
                    limit: rule.limit,
                    value,
                    // A sum of decimals can come out a hair above what it is.
                    exceeded: value > rule.limit * (1.0 + 1e-12),
                });
            }
        }
        Ok(limits)
    }
}

/// The hint for a name that nothing has.
pub fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let likeness =
        |known: &str| strsim::jaro_winkler(&known.to_lowercase(), &crate::ui::text::fit(name, 256).to_lowercase());
    match known
        .map(|known| (likeness(known), known))
        .filter(|&(score, _)| score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
    {
        Some((_, known)) => format!("did you mean \"{known}\"?"),
        None => "`fips report` lists the names in a run".to_owned(),
    }
}
