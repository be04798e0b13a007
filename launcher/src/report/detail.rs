//! One program's figures and source, for `fips report --program`.

use std::fmt::Write;
use std::path::Path;

use super::load::load_shaders;
use crate::error::{Error, Result};
use crate::profile::rows::{ProgramRow, Report};
use crate::ui::figures::{figure, percent};
use crate::ui::table::table;
use crate::ui::text::{fit, printable};

const MAX_CANDIDATES: usize = 8;

/// `name` is an id or a label, or enough of one to tell it from the others.
pub fn find<'a>(report: &'a Report, name: &str) -> Result<&'a ProgramRow> {
    let lower = name.to_lowercase();
    let tests: [&dyn Fn(&ProgramRow) -> bool; 3] =
        [&|program| program.program == name, &|program| program.label == name, &|program| {
            program.program.trim_start_matches("p-").starts_with(lower.trim_start_matches("p-"))
                || program.label.to_lowercase().contains(&lower)
        }];
    let matching = tests.iter().map(|test| report.programs.iter().filter(|program| test(program)).collect::<Vec<_>>());
    let list = |programs: &[&ProgramRow]| {
        let names =
            programs.iter().take(MAX_CANDIDATES).map(|row| format!("{} ({})", row.program, fit(&row.label, 30)));
        names.collect::<Vec<_>>().join(", ")
    };
    match matching.into_iter().find(|programs| !programs.is_empty()).as_deref() {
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

pub fn detail(report: &Report, folder: &Path, program: &ProgramRow) -> String {
    let mut out = format!("{}  {}\n", printable(&program.program), printable(&program.label));
    let derived =
        if program.label_origin == "derived" { "; fips derived the label from its inputs and source" } else { "" };
    let _ = writeln!(out, "  kind      {}, {}{derived}", program.kind.name(), printable(&program.api));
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
        out += "  GPU time  not known: it ran in no timed frame\n";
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

    let stages = report.stages.iter().filter(|row| row.program == program.program).map(|row| {
        let times = [row.gpu_ms_per_frame, row.active_ms_per_frame, row.stall_ms_per_frame].map(figure);
        let error = row.invocations_error_pct.filter(|&error| error > 0.0).map(|error| format!(" ±{}%", error.ceil()));
        let invocations = figure(row.invocations_per_frame) + &error.unwrap_or_default();
        [vec![row.stage.name().to_owned()], times.into(), vec![invocations, fit(&row.source, 16)]].concat()
    });
    out += &section(&["stage", ">ms/frame", ">active", ">stall", ">invocations/frame", "source"], stages.collect());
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

    for file in load_shaders(folder, program) {
        let _ = writeln!(out, "\n{}", printable(&file.name));
        for (number, line) in (1..).zip(file.text.iter().flat_map(|text| text.lines())) {
            let _ = writeln!(out, "{number:5}  {}", printable(&line.replace('\t', "    ")));
        }
    }
    out
}

fn section(header: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() { String::new() } else { format!("\n{}", table(header, rows)) }
}
