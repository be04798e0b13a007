//! Finds what was edited at each step, and in all since the start.

use super::follow::{Track, Version};
use super::result::Diff;
use super::trends::Rows;
use crate::gate::result::Verdict;
use crate::gate::source::Source;

/// Those of regressions come first, and then those of the slowest programs.
const MAX_DIFFS: usize = 200;
const MAX_DIFF_BYTES: usize = 64 << 10;

fn version_at(track: &Track, run: usize) -> &Version {
    &track.versions[track.versions.partition_point(|version| version.first_run <= run).saturating_sub(1)]
}

fn version_after(track: &Track, run: usize) -> Option<&Version> {
    track.versions.iter().find(|version| version.first_run > run)
}

/// Links the rows to the diffs that it returns.
pub fn attach(rows: &mut Rows, tracks: &[Track]) -> Vec<Diff> {
    let mut diffs: Vec<Diff> = Vec::new();
    let mut order: Vec<_> = rows.iter_mut().filter_map(|(track, row)| Some((&tracks[(*track)?], row))).collect();
    order.sort_by_key(|(_, row)| row.creep.verdict != Verdict::Regression);
    for (track, row) in order {
        let mut between = |base_run: usize, run: usize| {
            let (base, new) = (version_at(track, base_run), version_at(track, run));
            // It is titled by the runs next to its edits, so the same edit made again has a diff of its own.
            let (base_run, run) =
                (version_after(track, base_run).map_or(base_run, |next| next.first_run - 1), new.first_run);
            if let Some(index) =
                diffs.iter().position(|diff| (&diff.program, diff.base_run, diff.run) == (&new.id, base_run, run))
            {
                return Some(index);
            }
            (base.id != new.id && diffs.len() < MAX_DIFFS).then_some(())?;
            let [before, after] = [base, new].map(|version| Source::in_folder(&version.folder, &version.shaders));
            let mut diff = Some(before.diff(&after)).filter(|diff| !diff.is_empty())?;
            if diff.len() > MAX_DIFF_BYTES {
                diff = format!("{}\n@@ the rest is left out @@\n", &diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)]);
            }
            let (label, base_program, program) = (track.label.clone(), base.id.clone(), new.id.clone());
            diffs.push(Diff { label, base_run, run, base_program, program, diff });
            Some(diffs.len() - 1)
        };
        for step in row.steps.iter_mut().filter(|step| step.cause == "edited") {
            let before = row.ms[..step.run].iter().rposition(Option::is_some).unwrap_or(0);
            step.diff = between(before, step.run);
        }
        if matches!(row.creep.verdict, Verdict::Regression | Verdict::Unclear) {
            row.diff = between(track.versions[0].first_run, track.last_seen);
        }
    }
    diffs
}
