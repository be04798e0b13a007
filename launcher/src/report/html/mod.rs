//! `report.html`: its data, and the scripts that show it. `model.js` reads what is written here.

mod explained;
mod fixes;
mod frames;
mod memory;
mod pictures;
mod programs;
mod series;
mod sources;
mod stacks;

use std::collections::HashMap;

use serde::Serialize;

use self::series::{Packed, Series};
use crate::analysis::Analysis;
use crate::analysis::rows::RunInfo;
use crate::report::folder::Folder;
use crate::report::{variants, words};
use crate::ui::page::{Script, page_of_parts, part, scripts};

pub const FILE: &str = "report.html";

const SCRIPTS: &[Script] = scripts![
    "report/html/model.js",
    "report/html/address.js",
    "report/html/filter.js",
    "report/html/narrow.js",
    "report/html/links.js",
    "report/html/moment.js",
    "report/html/marks.js",
    "report/html/memory.js",
    "report/html/lanes.js",
    "report/html/steer.js",
    "report/html/chart.js",
    "report/html/flame.js",
    "report/html/stacks.js",
    "report/html/code.js",
    "report/html/explained.js",
    "report/html/fixes.js",
    "report/html/detail.js",
    "report/html/programs.js",
    "report/html/events.js",
    "report/html/phases.js",
    "report/html/findings.js",
    "report/html/run.js",
];

/// Keeps the sources between saves, so that each is read once.
#[derive(Default)]
pub struct RunPage {
    sources: sources::Sources,
}

type Figure = Option<f32>;
/// Each program's place in the report, by its id.
type Ranks<'a> = HashMap<&'a str, usize>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Scope<'a> {
    path: &'a str,
    name: &'a str,
    depth: u32,
    ms: Figure,
    #[serde(rename = "self")]
    own: Figure,
    offset: Figure,
    is_inferred: bool,
    series: Packed,
}

/// What the page needs in order to open. The rest is in other parts.
#[derive(Serialize)]
struct Data<'a> {
    run: &'a RunInfo,
    name: String,
    headline: &'static str,
    stalls: Vec<String>,
    is_software: bool,
    interval_note: Option<&'static str>,
    phases: Vec<frames::Phase>,
    loading_causes: Vec<frames::Text>,
    slices: Vec<frames::Slice>,
    blocks: &'a [series::Block],
    hitches: Vec<frames::Hitch>,
    programs: Vec<programs::Summary<'a>>,
    scopes: Vec<Scope<'a>>,
    /// The name of each, and the ranks of its variants.
    families: Vec<(&'a str, Vec<usize>)>,
    counters_left_out: usize,
    series_left_out: usize,
}

/// Seven digits are more than the page shows, and half as long.
fn short(figure: Option<f64>) -> Figure {
    figure.map(|figure| figure as f32)
}

impl RunPage {
    pub fn render(&mut self, analysis: &Analysis, folder: &Folder) -> String {
        let report = &analysis.report;
        self.sources.read(report, folder);
        let ranks: Ranks = report.programs.iter().map(|row| &*row.program).zip(0..).collect();
        let series = Series::of(report, &ranks);
        let families = variants::families(&report.programs)
            .into_iter()
            .map(|family| (family.name, family.variants.iter().map(|row| ranks[&*row.program]).collect()));
        let scopes = report.scopes.iter().map(|row| {
            let [ms, own, offset] = [row.gpu_ms_per_frame, row.self_ms_per_frame, row.start_offset_ms].map(short);
            let (is_inferred, series) = (row.source == "inferred", series.of_scope(&row.path));
            Scope { path: &row.path, name: &row.name, depth: row.depth, ms, own, offset, is_inferred, series }
        });
        let data = Data {
            run: &report.run,
            name: report.run.program_name(),
            headline: words::headline(report.run.findings.bound),
            stalls: report.run.stalls.iter().map(words::stall).collect(),
            is_software: report.run.contexts.iter().any(|context| context.calls > 0 && words::is_software(context)),
            interval_note: words::interval_note(&report.programs),
            phases: frames::phases(report, &ranks),
            loading_causes: frames::loading_causes(report, &ranks),
            slices: frames::slices(analysis),
            blocks: &series.blocks,
            hitches: frames::hitches(report, &ranks),
            programs: programs::summaries(report, &ranks, &series),
            scopes: scopes.collect(),
            families: families.collect(),
            counters_left_out: report.counters.len().saturating_sub(programs::MAX_COUNTERS),
            series_left_out: series.left_out,
        };
        let parts = [
            part("data", &data),
            part("explained", &explained::all(report)),
            part("fixes", &fixes::all(report, folder)),
            part("stacks", &stacks::of(analysis)),
            part("memory", &memory::of(analysis)),
            part("pictures", &pictures::read(report, folder)),
            part("details", &programs::details(report, &ranks, &self.sources)),
            part("sources", &self.sources.texts()),
        ];
        page_of_parts(SCRIPTS, &parts)
    }
}
