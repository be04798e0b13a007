//! One stretch of a run, for `fips report --frames` and `--phase`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::findings::{self, scope_tree};
use super::folder::Folder;
use super::{memory, summary};
use crate::analysis::rows::{BlockRow, ProgramRow, Report, Row, ScopeRow, ScopeSeriesRow, SeriesRow};
use crate::ui::error::{Error, Result};
use crate::ui::figures::{figure, percent};
use crate::ui::paint::Paint;
use crate::ui::table::table;
use crate::ui::text::{fit, fit_apart};

const MAX_PROGRAMS: usize = 50;
const MAX_HITCHES: usize = 10;

pub fn parse(text: &str) -> std::result::Result<RangeInclusive<u64>, &'static str> {
    let number =
        |text: &str, otherwise| if text.trim().is_empty() { Some(otherwise) } else { text.trim().parse().ok() };
    let ends = text.split_once(['-', '–']).or_else(|| text.split_once(".."));
    let frames = ends.and_then(|(first, last)| Some(number(first, 0)?..=number(last, u64::MAX)?));
    frames
        .filter(|frames| !frames.is_empty())
        .ok_or("give the first frame and then the last, such as 300-599, or 300- for the rest")
}

fn last_frame(row: &SeriesRow) -> u64 {
    row.first_frame.saturating_add(row.frames.saturating_sub(1))
}

/// For a report that was made of that stretch alone.
pub fn exact(report: &Report, paint: Paint) -> String {
    let (run, blocks) = (&report.run, &report.blocks);
    let first = blocks.first().map_or(0, |block| block.first_frame);
    let (last, play, timed) = (first + run.frames.saturating_sub(1), run.play_frames(), run.measured_frames);
    let mut out = format!("frames {first} to {last}: {play} of play, {timed} timed whole\n");
    let gpu_ms = report.programs.iter().filter_map(|row| row.gpu_ms_per_frame).reduce(|a, b| a + b);
    out += &pace(&Vec::from_iter(blocks), gpu_ms);
    out.extend(run.memory.iter().map(|figures| memory::line(figures) + "\n"));
    out += &(findings::verdicts(report, paint) + &memory::finding_lines(report, MAX_HITCHES, paint));
    out += &findings::phases(report, first..=last, MAX_PROGRAMS);
    if !report.programs.is_empty() {
        let _ = write!(out, "\n{}{}", summary::programs(report, MAX_PROGRAMS), scope_tree(report));
    }
    out += &memory::section(report, MAX_HITCHES);
    out += &(super::functions::section(report, MAX_PROGRAMS) + &findings::loading(report, MAX_HITCHES));
    out + &findings::hitches(report, MAX_HITCHES) + &findings::hitch_groups(report, MAX_HITCHES)
}

/// For a report with no capture, whose times are known only by block.
pub fn by_blocks(report: &Report, folder: &Folder, asked: &RangeInclusive<u64>) -> Result<String> {
    let all: BTreeMap<u64, &SeriesRow> = report.series.iter().map(|row| (row.first_frame, row)).collect();
    let Some((first, last)) = all.values().next().zip(all.values().next_back()) else {
        let cause =
            format!("{} has no times by frame: {} is missing or empty", folder.path().display(), SeriesRow::FILE);
        return Err(Error::new(cause, "leave out --frames, or profile again"));
    };
    let hint = format!("the report has times for frames {} to {}", first.first_frame, last_frame(last));
    let mut blocks = all.clone();
    blocks.retain(|&first, block| first <= *asked.end() && last_frame(block) >= *asked.start());
    let Some((first, last)) = blocks.values().next().zip(blocks.values().next_back()) else {
        return Err(Error::new("no frame of play in that stretch has a time", hint));
    };
    let play_frames = |block: &SeriesRow| block.play_frames.unwrap_or(block.frames) as f64;
    let (frames, timed) = blocks
        .values()
        .fold((0.0, 0.0), |sums, block| (sums.0 + play_frames(block), sums.1 + block.measured_frames as f64));
    let part = |first_frame: u64, ms: Option<f64>| Some(ms? * play_frames(blocks.get(&first_frame)?) / frames);

    let (first, last) = (first.first_frame, last_frame(last));
    let mut out = format!("frames {first} to {last}: {frames} of play, {timed} timed whole\n");
    let extra = asked.start().saturating_sub(first) + last.saturating_sub(*asked.end());
    let size = blocks.values().map(|block| block.frames).max().unwrap_or(1);
    let _ = match extra {
        0 => writeln!(out, "The edges are exact."),
        _ => {
            writeln!(out, "Times are kept in blocks of {size} frames, so this takes in {extra} beyond those asked for.")
        }
    };
    if timed < frames {
        out += "Times are estimates, and less sure than the whole run's.\n";
    }
    let programs = sums(report.series.iter().map(|row| (&*row.program, part(row.first_frame, row.gpu_ms_per_frame))));
    let scope_series = &report.scope_series;
    let scopes = sums(scope_series.iter().map(|row| (&*row.path, part(row.first_frame, row.gpu_ms_per_frame))));
    let lengths = report.blocks.iter().filter(|row| blocks.contains_key(&row.first_frame));
    out += &pace(&Vec::from_iter(lengths), Some(programs.values().sum()));
    let narrowed = narrow(report, &programs, &scopes);
    let _ = write!(out, "\n{}{}", program_table(&narrowed.programs), scope_tree(&narrowed));
    out.extend(excess(&narrowed.scopes, programs.values().sum()));
    if scope_series.is_empty() && !report.scopes.is_empty() {
        let _ = writeln!(out, "\nScopes are left out, as this report has no {}.", ScopeSeriesRow::FILE);
    }
    Ok(out)
}

fn pace(blocks: &[&BlockRow], gpu_ms: Option<f64>) -> String {
    let gpu = format!("GPU time {} ms a frame", figure(gpu_ms));
    let known = blocks
        .iter()
        .filter_map(|block| Some((block.frame_ms?, block.rate_frames.unwrap_or(block.play_frames) as f64)));
    let (time, frames) = known.fold((0.0, 0.0), |sums, (ms, frames)| (sums.0 + ms * frames, sums.1 + frames));
    if time <= 0.0 {
        return gpu + "\n";
    }
    let max = blocks.iter().filter_map(|block| block.max_frame_ms).reduce(f64::max);
    let [fps, mean, max] = [Some(1e3 * frames / time).filter(|_| frames > 1.0), Some(time / frames), max].map(figure);
    let excess = ", which is above frame time: it comes from other frames, and counts overlapping work twice";
    format!(
        "{fps} fps; frame time mean {mean}, max {max} ms\n{gpu}{}\n",
        if gpu_ms > Some(time / frames) { excess } else { "" }
    )
}

/// Accounts for scopes whose shares come to more than the whole.
fn excess(scopes: &[ScopeRow], gpu_ms: f64) -> Option<String> {
    let scoped: f64 = scopes.iter().filter(|row| row.depth == 0).filter_map(|row| row.gpu_ms_per_frame).sum();
    let [ours, theirs] = [Some(scoped), Some(gpu_ms)].map(figure);
    (scoped > 1.005 * gpu_ms).then(|| {
        format!(
            "  The scopes add up to {ours} ms and the programs to {theirs} ms, since each is estimated on its own.\n"
        )
    })
}

fn sums<'a>(parts: impl Iterator<Item = (&'a str, Option<f64>)>) -> HashMap<&'a str, f64> {
    let mut sums = HashMap::new();
    parts.filter_map(|(name, ms)| Some((name, ms?))).for_each(|(name, ms)| *sums.entry(name).or_default() += ms);
    sums
}

fn narrow(report: &Report, programs: &HashMap<&str, f64>, scopes: &HashMap<&str, f64>) -> Report {
    let total: f64 = programs.values().sum();
    let program = |row: &ProgramRow| {
        let ms = *programs.get(&*row.program)?;
        Some(ProgramRow {
            gpu_ms_per_frame: Some(ms),
            gpu_pct: (total > 0.0).then(|| 100.0 * ms / total),
            ..row.clone()
        })
    };
    let scope = |(index, row): (usize, &ScopeRow)| {
        let ms = *scopes.get(&*row.path)?;
        let inside = report.scopes[index + 1..].iter().take_while(|other| other.depth > row.depth);
        let children: f64 =
            inside.filter(|other| other.depth - 1 == row.depth).filter_map(|child| scopes.get(&*child.path)).sum();
        let own = Some((ms - children).max(0.0));
        Some(ScopeRow { gpu_ms_per_frame: Some(ms), self_ms_per_frame: own, start_offset_ms: None, ..row.clone() })
    };
    let mut programs: Vec<ProgramRow> = report.programs.iter().filter_map(program).collect();
    programs.sort_by(|a, b| b.gpu_ms_per_frame.unwrap_or(0.0).total_cmp(&a.gpu_ms_per_frame.unwrap_or(0.0)));
    Report { programs, scopes: report.scopes.iter().enumerate().filter_map(scope).collect(), ..Report::default() }
}

fn program_table(programs: &[ProgramRow]) -> String {
    let row = |(row, label): (&ProgramRow, String)| {
        vec![percent(row.gpu_pct), figure(row.gpu_ms_per_frame), fit(&row.program, 26), label]
    };
    let labels = fit_apart(programs.iter().take(MAX_PROGRAMS).map(|row| &*row.label), 44);
    let mut out = table(&[">GPU", ">ms/frame", "program", "label"], programs.iter().zip(labels).map(row).collect());
    if let rest @ 1.. = programs.len().saturating_sub(MAX_PROGRAMS) {
        let _ = writeln!(out, "  and {rest} more, in {}", SeriesRow::FILE);
    }
    out
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_stretch_is_read_however_it_is_typed(first: u64, last: u64, dash in "( ?[-–] ?|\\.\\.)") {
            prop_assert_eq!(parse(&format!("{first}{dash}{last}")).ok(), (first <= last).then_some(first..=last));
            prop_assert_eq!(parse(&format!("{first}{dash}")), Ok(first..=u64::MAX));
            prop_assert!(parse(&first.to_string()).is_err());
        }
    }
}
