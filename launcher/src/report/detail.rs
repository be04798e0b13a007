//! One program's figures and source, for `fips report --program`.

use std::fmt::Write;

use super::code::code;
use super::explanation::of_program;
use super::folder::Folder;
use super::load::{load_shaders, picture_name};
use super::variants::families;
use crate::analysis::rows::{ProgramRow, Report};
use crate::ui::error::{Error, Result};
use crate::ui::figures::{figure, percent};
use crate::ui::paint::Paint;
use crate::ui::table::table;
use crate::ui::text::{fit, printable, shell_word};

const MAX_CANDIDATES: usize = 8;
const MAX_PASSES: usize = 20;

/// The program that `name` stands for, or the variants of a file. With `is_raw`, no code is folded.
pub fn show(report: &Report, folder: &Folder, name: &str, is_raw: bool) -> Result<String> {
    let is_exact = report.programs.iter().any(|program| program.is_named(name));
    match families(&report.programs).iter().find(|family| !is_exact && family.is_named(name)) {
        Some(family) => Ok(family.listing()),
        None => Ok(detail(report, folder, find(report, name)?, is_raw)),
    }
}

/// `name` is an id, a key or a label, or enough of an id or label to tell it from the others.
pub fn matching<'a>(programs: &'a [ProgramRow], name: &str) -> Vec<&'a ProgramRow> {
    let lower = name.to_lowercase();
    let has_part = |program: &ProgramRow, label: &str| {
        program.program.trim_start_matches("p-").starts_with(lower.trim_start_matches("p-"))
            || label.to_lowercase().contains(&lower)
    };
    let tests: [&dyn Fn(&ProgramRow) -> bool; 5] = [
        &|program| program.program == name,
        &|program| program.label == name,
        &|program| program.is_named(name),
        &|program| has_part(program, &program.label),
        &|program| program.files().any(|file| has_part(program, file)),
    ];
    let mut found = tests.iter().map(|test| programs.iter().filter(|program| test(program)).collect::<Vec<_>>());
    found.find(|programs| !programs.is_empty()).unwrap_or_default()
}

fn find<'a>(report: &'a Report, name: &str) -> Result<&'a ProgramRow> {
    let list = |programs: &[&ProgramRow]| {
        let names =
            programs.iter().take(MAX_CANDIDATES).map(|row| format!("{} ({})", row.program, fit(&row.label, 30)));
        names.collect::<Vec<_>>().join(", ")
    };
    match Some(matching(&report.programs, name)).filter(|programs| !programs.is_empty()).as_deref() {
        Some([program]) => Ok(program),
        Some(several) => Err(Error::new(
            format!("\"{name}\" fits {} programs", several.len()),
            format!("give an id: {}", list(several)),
        )),
        None if report.programs.is_empty() => {
            Err(Error::new("this report has no programs", "leave out --program to see why"))
        }
        None => Err(Error::new(
            format!("this report has no program \"{name}\""),
            format!("the slowest are {}", list(&report.programs.iter().collect::<Vec<_>>())),
        )),
    }
}

fn detail(report: &Report, folder: &Folder, program: &ProgramRow, is_raw: bool) -> String {
    let mut out = format!("{}  {}\n", printable(&program.program), printable(&program.label));
    let derived = if program.label_origin == "derived" { "; fips derived the label from its shaders" } else { "" };
    let _ = writeln!(out, "  kind      {}, {}{derived}", program.kind.name(), printable(&program.api));
    for (title, text) in [("key  ", &program.key), ("files", &program.files)] {
        if !text.is_empty() && *text != program.program {
            let _ = writeln!(out, "  {title}     {}", printable(text));
        }
    }
    let _ = writeln!(out, "  calls     {}, or {} a frame", program.calls, figure(program.calls_per_frame));
    if program.gpu_ms_per_frame.is_some() {
        let (time, share) = (figure(program.gpu_ms_per_frame), percent(program.gpu_pct));
        let error =
            program.error_pct.filter(|&error| error >= 0.5).map(|error| format!(" ±{error:.0}%")).unwrap_or_default();
        let _ =
            writeln!(out, "  GPU time  {time} ms a frame{error}, {share} of all, by {}", printable(&program.source));
        let [p50, p95, max] = [program.p50_ms, program.p95_ms, program.max_ms].map(figure);
        let _ = writeln!(out, "            p50 {p50}, p95 {p95}, max {max} ms in the frames that used it");
    } else {
        out += "  GPU time  not known for a frame of play\n";
    }
    if program.usual_ms_per_frame.is_some() {
        let _ = writeln!(out, "            {}", super::words::remark(program).unwrap_or_default());
    }
    if program.once_ms.is_some() {
        let _ = writeln!(
            out,
            "  once      {} ms in loading and its first use, which the above leaves out",
            figure(program.once_ms)
        );
    }
    if program.compile_ms.is_some() {
        let _ = writeln!(out, "  compiling {} ms", figure(program.compile_ms));
    }
    if folder.size(&picture_name(&program.program)).is_ok() {
        let path = shell_word(&folder.path().join(picture_name(&program.program)).to_string_lossy());
        let changed = program.pixels_changed_pct.map(|pct| format!("; it changed {pct:.1}% of its target"));
        let _ = writeln!(out, "  picture   {path}{}", changed.unwrap_or_default());
    }

    let stages = report.stages.iter().filter(|row| row.program == program.program).map(|row| {
        let times = [row.gpu_ms_per_frame, row.active_ms_per_frame, row.stall_ms_per_frame].map(figure);
        let error = row.invocations_error_pct.filter(|&error| error > 0.0).map(|error| format!(" ±{}%", error.ceil()));
        let invocations = figure(row.invocations_per_frame) + &error.unwrap_or_default();
        let [each, overdraw] =
            [row.ns_per_invocation, row.overdraw].map(|value| value.map_or(String::new(), |_| figure(value)));
        [vec![row.stage.name().to_owned()], times.into(), vec![invocations, each, overdraw, fit(&row.source, 16)]]
            .concat()
    });
    out += &section(
        &["stage", ">ms/frame", ">active", ">stall", ">invocations/frame", ">ns each", ">overdraw", "source"],
        stages.collect(),
    );
    let counters = report.counters.iter().filter(|row| row.program == program.program).map(|row| {
        vec![
            fit(&row.group, 32),
            fit(&row.counter, 56),
            figure(row.value),
            fit(&row.unit, 12),
            percent(row.coverage_pct),
        ]
    });
    out += &section(&["group", "counter", ">value", "unit", ">coverage"], counters.collect());

    let passes = report.passes.iter().filter(|row| row.program == program.program && !row.path.is_empty());
    let passes = passes.map(|row| vec![figure(row.gpu_ms_per_frame), figure(row.calls_per_frame), fit(&row.path, 90)]);
    out += &section(&[">ms/frame", ">calls/frame", "scope"], passes.take(MAX_PASSES).collect());
    if let Some(family) = families(&report.programs).iter().find(|family| family.variants.contains(&program)) {
        let (count, share) = (family.variants.len(), percent(family.sum(|program| program.gpu_pct)));
        let name = shell_word(family.name);
        let _ =
            writeln!(out, "\nIt is one of {count} variants, with {share} between them; --program {name} lists them.");
    }
    out + &of_program(report, program, Paint::OFF) + &code(report, program, load_shaders(folder, program), is_raw)
}

fn section(header: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() { String::new() } else { format!("\n{}", table(header, rows)) }
}
