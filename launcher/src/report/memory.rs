//! GPU memory, as text.

use super::functions::place;
use crate::analysis::rows::{Churn, Leak, Memory, MemoryRow, Report, Resources};
use crate::ui::figures::{bytes, figure};
use crate::ui::paint::{Paint, YELLOW};
use crate::ui::table::table;
use crate::ui::text::fit;

/// From this part of its budget on, a driver begins to move things out.
const NEAR_BUDGET: f64 = 0.9;

/// Such as `GPU memory about 205 MiB at its peak; 12 KiB uploaded a frame`.
pub fn line(memory: &Memory) -> String {
    let about = if memory.is_estimate { "about " } else { "" };
    let unbound = memory.unbound_bytes.filter(|&unbound| unbound > 0);
    let driver = memory.driver_bytes.zip(memory.budget_bytes);
    let parts = [
        Some(format!("GPU memory {about}{} at its peak", bytes(memory.peak_bytes as f64))),
        unbound.map(|unbound| format!("{} bound to nothing", bytes(unbound as f64))),
        memory.upload_bytes_per_frame.filter(|&it| it >= 1.0).map(|it| format!("{} uploaded a frame", bytes(it))),
        driver.map(|(used, all)| format!("the driver reports {} in use of {}", bytes(used as f64), bytes(all as f64))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}

/// Such as `820 textures of 256x256 RGBA8`. With no count it begins at `textures`.
pub fn resources(Resources { kind, label, format, size, .. }: &Resources, count: Option<f64>) -> String {
    let size = size.parse::<f64>().map_or_else(|_| fit(size, 32), bytes);
    let format = if kind == "allocation" { String::new() } else { fit(format, 32) };
    let shape = Some(format!("{size} {format}").trim().to_owned()).filter(|shape| !shape.is_empty());
    let parts = [
        count.map(|count| figure(Some(count))),
        Some(format!("{}{}", fit(kind, 16), if count == Some(1.0) { "" } else { "s" })),
        shape.map(|shape| format!("of {shape}")),
        (!label.is_empty()).then(|| format!("named \"{}\"", fit(label, 44))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

/// Such as `, made in make_label (ui.c:57)`, or nothing.
pub fn maker(resources: &Resources) -> String {
    if resources.place.function.is_empty() { String::new() } else { format!(", made in {}", place(&resources.place)) }
}

fn leak(leak: &Leak) -> String {
    let phase = leak.phase.map(|phase| format!(" in phase {phase}")).unwrap_or_default();
    let growth = match (leak.bytes_per_frame, leak.bytes_per_load) {
        (Some(rate), _) => format!("Memory grows by {} a frame{phase}", bytes(rate)),
        (_, load) => format!("Memory ends {} higher each time a level is loaded", bytes(load.unwrap_or(0.0))),
    };
    let (were, are) = if leak.count == 1 { ("was", "is") } else { ("were", "are") };
    let fate = match leak.resources.kind.as_str() {
        "device" => return growth + ".",
        _ if leak.resources.is_held => format!("{were} deleted, but {are} still attached to something"),
        _ if leak.count == 1 && leak.bytes_per_frame.is_some() => "is made larger again and again".to_owned(),
        _ if leak.phase.is_some() => format!("{were} still held at its end"),
        "allocation" => format!("{were} never freed"),
        _ => format!("{were} never deleted"),
    };
    let maker = Some(maker(&leak.resources)).filter(|it| !it.is_empty()).map(|it| it + ",").unwrap_or_default();
    format!("{growth}: {}{maker} {fate}.", resources(&leak.resources, Some(leak.count as f64)))
}

fn churn(Churn { resources: what, per_frame }: &Churn) -> String {
    let by = if what.place.function.is_empty() { String::new() } else { format!(", by {}", place(&what.place)) };
    let (count, are) = if *per_frame < 1.05 { (1.0, "is") } else { (*per_frame, "are") };
    format!("{} {are} made and deleted in every frame{by}.", resources(what, Some(count)))
}

/// At most `most` leaks, and as many of the resources that come and go.
pub fn findings(memory: &Memory, most: usize) -> Vec<String> {
    let share = memory.driver_bytes.zip(memory.budget_bytes).map(|(used, budget)| used as f64 / budget as f64);
    let near = share.filter(|&share| share >= NEAR_BUDGET).map(|share| {
        format!("Memory is nearly full: the driver reports {:.0}% of its budget in use, and may page.", 100.0 * share)
    });
    let (leaks, churned) =
        (memory.leaks.iter().take(most).map(leak), memory.churn.iter().take(most.div_ceil(3)).map(churn));
    near.into_iter().chain(leaks).chain(churned).collect()
}

/// For the summary.
pub fn finding_lines(report: &Report, most: usize, paint: Paint) -> String {
    report
        .run
        .memory
        .iter()
        .flat_map(|memory| findings(memory, most))
        .map(|text| paint.with(YELLOW, &text) + "\n")
        .collect()
}

/// What a row's bytes are, where that is not plain.
pub fn remark(row: &MemoryRow) -> &'static str {
    match (&*row.kind, &*row.format) {
        _ if row.held == 1 => ", deleted but attached",
        ("allocation", "sparse") => ", for sparse resources",
        ("allocation", _) => ", bound to nothing",
        _ => "",
    }
}

/// The `most` rows that hold the most, and those that take the most uploads.
pub fn section(report: &Report, most: usize) -> String {
    let upload = |row: &MemoryRow| row.upload_bytes_per_frame.unwrap_or(0.0);
    let (largest, rest) = report.memory.split_at(most.min(report.memory.len()));
    let mut busy = Vec::from_iter(rest.iter().filter(|row| upload(row) >= 1.0));
    busy.sort_by(|a, b| upload(b).total_cmp(&upload(a)));
    let row = |row: &MemoryRow| {
        let what = resources(&Resources::of(&[row]), Some(row.count as f64));
        let flow = |rate: Option<f64>| rate.filter(|&rate| rate >= 1.0).map(bytes).unwrap_or_default();
        let [now, peak] = [row.bytes, row.peak_bytes].map(|it| bytes(it as f64));
        vec![
            now,
            peak,
            flow(row.growth_bytes_per_frame),
            flow(row.upload_bytes_per_frame),
            what + remark(row),
            place(&row.place()),
        ]
    };
    let rows = Vec::from_iter(largest.iter().chain(busy.into_iter().take(most / 3)).map(row));
    if rows.is_empty() {
        return String::new();
    }
    let which = if rows.len() < report.memory.len() {
        format!(", {} of {} rows", rows.len(), report.memory.len())
    } else {
        String::new()
    };
    let header = [">at the end", ">peak", ">growth/frame", ">uploads/frame", "resources", "made in"];
    format!("\nGPU memory{which}:\n{}", table(&header, rows))
}
