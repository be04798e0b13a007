//! The lines of `tries.jsonl`, for `--try` and `--watch` alike.

use super::tried::Fault;
use crate::analysis::explained::{ExperimentRow, SKIPPED, TryResult, TryRow};

/// `rejections` are the files that the driver did not compile, with its messages.
pub fn row(tried: &ExperimentRow, rejections: &[(String, String)]) -> TryRow {
    let rounded = |figure: Option<f64>| figure.map(|figure| (figure * 1e4).round() / 1e4);
    let result = || {
        Some(TryResult {
            base_ms: rounded(tried.base_ms)?,
            variant_ms: rounded(tried.variant_ms)?,
            change_pct: rounded(tried.change_pct)?,
            low_pct: rounded(tried.low_pct)?,
            high_pct: rounded(tried.high_pct)?,
            pixels_changed_pct: rounded(tried.pixels_changed_pct),
            max_difference_pct: rounded(tried.max_difference_pct),
            flip: rounded(tried.flip),
        })
    };
    let error = match rejections.iter().find(|(file, _)| *file == tried.file) {
        Some((_, log)) => fault_text(&Fault::Uncompiled(log.clone())),
        None => tried.note.trim_start_matches(SKIPPED).to_owned(),
    };
    let (program, label, result) = (Some(tried.program.clone()), Some(tried.label.clone()), result());
    TryRow { file: tried.file.clone(), program, label, error: result.is_none().then_some(error), result }
}

pub fn fault_text(fault: &Fault) -> String {
    match fault {
        Fault::Uncompiled(log) => format!("it does not compile:\n{}", log.trim()),
        Fault::Missing(program, source) => format!("{program} is not installed; install {source}"),
        Fault::Unfit(cause) => cause.clone(),
    }
}
