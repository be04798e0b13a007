//! The programs that were built from one file, seen together.

use std::collections::HashMap;
use std::fmt::Write;

use crate::analysis::rows::ProgramRow;
use crate::shader::file_name;
use crate::ui::figures::{figure, percent};
use crate::ui::table::table;
use crate::ui::text::{fit, fit_apart};

pub struct Family<'a> {
    pub name: &'a str,
    /// Slowest first.
    pub variants: Vec<&'a ProgramRow>,
}

/// Those with several variants, slowest first.
pub fn families(programs: &[ProgramRow]) -> Vec<Family<'_>> {
    let mut by_name: HashMap<&str, Vec<&ProgramRow>> = HashMap::new();
    for program in programs.iter().filter(|program| !program.family.is_empty()) {
        by_name.entry(&program.family).or_default().push(program);
    }
    let mut families: Vec<Family> = by_name.into_iter().map(|(name, variants)| Family { name, variants }).collect();
    families.retain(|family| family.variants.len() > 1);
    let time = |family: &Family| family.sum(|program| program.gpu_ms_per_frame).unwrap_or(-1.0);
    families.sort_by(|a, b| time(b).total_cmp(&time(a)).then(a.name.cmp(b.name)));
    families
}

impl Family<'_> {
    pub fn sum(&self, figure: fn(&ProgramRow) -> Option<f64>) -> Option<f64> {
        self.variants.iter().filter_map(|program| figure(program)).reduce(|a, b| a + b)
    }

    pub fn is_named(&self, name: &str) -> bool {
        let mut names = [self.name, file_name(self.name)].into_iter().chain(self.variants[0].files().next());
        names.any(|known| known.eq_ignore_ascii_case(name))
    }

    fn totals(&self) -> Vec<String> {
        let figures = [self.sum(|program| program.gpu_ms_per_frame), self.sum(|program| program.calls_per_frame)];
        std::iter::once(percent(self.sum(|program| program.gpu_pct))).chain(figures.map(figure)).collect()
    }

    /// Each variant, and their total.
    pub fn listing(&self) -> String {
        let labels = fit_apart(self.variants.iter().map(|program| &*program.label), 90);
        let row = |(program, label): (&&ProgramRow, String)| {
            let [time, calls] = [program.gpu_ms_per_frame, program.calls_per_frame].map(figure);
            vec![percent(program.gpu_pct), time, calls, fit(&program.program, 26), label]
        };
        let total = [self.totals(), vec!["total".to_owned(), String::new()]].concat();
        let rows = self.variants.iter().zip(labels).map(row).chain([total]).collect();
        let rows = table(&[">GPU", ">ms/frame", ">calls/frame", "program", "label"], rows);
        format!("{} has {} variants:\n{rows}", fit(self.name, 90), self.variants.len())
    }
}

/// A row for each of the slowest `most` families.
pub fn totals(programs: &[ProgramRow], most: usize) -> String {
    let families = families(programs);
    if families.is_empty() {
        return String::new();
    }
    let row =
        |family: &Family| [family.totals(), vec![family.variants.len().to_string(), fit(family.name, 60)]].concat();
    let rows = families.iter().take(most).map(row).collect();
    let mut out = format!("\n{}", table(&[">GPU", ">ms/frame", ">calls/frame", ">variants", "all variants of"], rows));
    if let rest @ 1.. = families.len().saturating_sub(most) {
        let _ = writeln!(out, "  and {rest} more");
    }
    out
}
