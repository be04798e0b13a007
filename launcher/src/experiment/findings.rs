//! Turns a subject's experiments into the report's rows.

use fips_shim::wire::Stage;

use super::code::SiteIndex;
use super::gain::Gain;
use super::likeness::Likeness;
use super::subject::{Experiment, Metric, Question, State, Subject};
use crate::analysis::explained::{
    ESTIMATE, ExperimentRow, ExplainRow, FLAT, FREE_TEXTURES, HotspotRow, NO_PIXELS, PARTS, Percent, REPEAT, SKIPPED,
    TRY, WITHOUT, shares,
};
use crate::analysis::rows::{ProgramRow, Report};
use crate::analysis::studied::Studied;
use crate::report::code::stretches;
use crate::shader::{Kind, LineRun};
use crate::stats::effect::Effect;

/// With fewer vertices in a call, what is left without pixels is the cost of the call. Where vertices were not counted,
/// a call this short, in milliseconds, is taken for such a one.
const FEW_VERTICES: f64 = 128.0;
const BRIEF_CALL_MS: f64 = 0.01;
/// A site that saves less is of no use to anybody.
const MIN_SAVED_PCT: f64 = 2.0;

const NO_CHANGE: &str = "no change beyond the noise";

pub fn add_findings(subject: &Subject, report: &mut Report) {
    let Some(program) = report.programs.iter().find(|row| row.program == subject.id) else { return };
    let added = subject.effect(Question::Without, Metric::FrameTime);
    // Where a copy of the target is faster to draw to, the game's own calls cost that much more.
    let slowdown = Percent::exactly(1e4 / subject.scale().value.min(100.0));
    let gain = added.map(|added| {
        Gain::of(added.change.times(slowdown), [Studied::of(report).ms(program), program.error_pct], report)
    });
    let mut rows: Vec<(Question, ExperimentRow)> = Vec::new();
    // For a file alone, the frame is measured only to give that file's gain.
    let is_shown = |experiment: &&Experiment| experiment.question != Question::Without || subject.asks_why();
    for experiment in subject.experiments.iter().filter(|experiment| !experiment.is_open()).filter(is_shown) {
        let question = experiment.question;
        let index = rows.iter().position(|row| row.0 == question).unwrap_or(rows.len());
        if index == rows.len() {
            let (program, label, experiment) =
                (program.program.clone(), program.label.clone(), name_of(subject, question));
            let file = if let Question::Try(index) = question { &subject.tried[index].file } else { "" }.to_owned();
            rows.push((question, ExperimentRow { program, label, experiment, file, ..ExperimentRow::default() }));
        }
        fill(&mut rows[index].1, experiment);
        add_gain(&mut rows[index].1, question, gain);
    }
    let rows = Vec::from_iter(rows.into_iter().map(|row| row.1));
    let hotspots =
        subject.hotspots().into_iter().filter_map(|(at, effect)| hotspot(subject, report, program, at, effect));
    let hotspots: Vec<_> = hotspots.filter(|row| row.saved_pct >= MIN_SAVED_PCT).collect();

    let shares = shares(&Vec::from_iter(&rows), subject.is_compute);
    let gain = gain.and_then(Result::ok).filter(|_| subject.asks_why());
    let saved = gain.map(|gain| (0.0 - gain.whole.value) / 100.0);
    let [geometry_pct, fill_pct, texture_pct, math_pct] = shares.map(|share| Some(share?.value));
    let row = ExplainRow {
        program: program.program.clone(),
        label: program.label.clone(),
        limit: match largest(shares) {
            Some(0) if has_little_geometry(subject, report, program, &hotspots, geometry_pct) => "draw-calls",
            part => part.map_or("", |part| PARTS[part]),
        }
        .to_owned(),
        geometry_pct,
        fill_pct,
        texture_pct,
        math_pct,
        frame_ms_saved: gain.zip(saved).map(|(gain, saved)| saved * gain.frame_ms),
        fps_gain_pct: saved.filter(|&saved| saved < 1.0).map(|saved| 100.0 * saved / (1.0 - saved)),
        frame_source: gain.map_or("", |_| ESTIMATE).to_owned(),
    };
    report.explained.programs.push(row);
    report.explained.experiments.extend(rows);
    report.explained.hotspots.extend(hotspots);
}

/// Whether its limit, its code or its gain is known. The time without pixels alone does not say why a program is slow.
pub fn is_explained(subject: &Subject, report: &Report) -> bool {
    let row = report.explained.programs.iter().find(|row| row.program == subject.id);
    row.is_some_and(|row| !row.limit.is_empty() || row.frame_ms_saved.is_some())
        || subject.experiments.iter().any(|known| known.question.changes_code() && known.effect().is_some())
}

fn add_gain(row: &mut ExperimentRow, question: Question, gain: Option<Result<Gain, &str>>) {
    let (gain, change) = match (question, gain) {
        (Question::Without, Some(Err(reason))) => {
            (row.pairs, row.note) = (0, format!("{SKIPPED}{reason}"));
            return;
        }
        (Question::Without, Some(Ok(gain))) => (gain, Some(gain.whole)),
        (Question::Site(_) | Question::Try(_), Some(Ok(gain))) => {
            (gain, row.change().and_then(|change| gain.of_change(change)))
        }
        _ => return,
    };
    if let Some(change) = change {
        (row.frame_base_ms, row.frame_source) = (Some(gain.frame_ms), ESTIMATE.to_owned());
        [row.frame_change_pct, row.frame_low_pct, row.frame_high_pct] =
            [change.value, change.low, change.high].map(Some);
    }
}

fn name_of(subject: &Subject, question: Question) -> String {
    match question {
        Question::Repeat => REPEAT.into(),
        Question::NoPixels => NO_PIXELS.into(),
        Question::Flat => FLAT.into(),
        Question::FreeTextures => FREE_TEXTURES.into(),
        Question::Without => WITHOUT.into(),
        Question::Try(_) => TRY.into(),
        Question::Site(at) => {
            let Some(site) = subject.code.site(at) else { return String::new() };
            // Two reads of one texture can share a line.
            let earlier = (0..at.site).filter_map(|site| subject.code.site(SiteIndex { site, ..at }));
            let twins =
                earlier.filter(|other| other.name == site.name && other.lines.start() == site.lines.start()).count();
            let number = if twins > 0 { format!(" #{}", twins + 1) } else { String::new() };
            format!("{} at {}:{}{number}", site.name, subject.code.shaders[at.shader].stage.name(), site.lines.start())
        }
    }
}

fn fill(row: &mut ExperimentRow, experiment: &Experiment) {
    let is_first = row.pairs == 0 && row.note.is_empty();
    match &experiment.state {
        State::Measured(Effect { base, change, pairs }) => {
            let (base, figures) = (base / 1e6, [change.value, change.low, change.high].map(Some));
            if experiment.metric == Metric::ProgramTime {
                (row.base_ms, [row.change_pct, row.low_pct, row.high_pct]) = (Some(base), figures);
                row.variant_ms = Some(base * (1.0 + change.value / 100.0));
            }
            if is_first {
                (row.pairs, row.note) = (*pairs as u64, if change.is_noise() { NO_CHANGE } else { "" }.to_owned());
            }
        }
        State::Compared(Likeness { frames, difference, flip }) => {
            (row.frames_compared, row.flip) = (Some(*frames), flip.map(|flip| flip.mean));
            row.pixels_changed_pct = Some(100.0 * difference.changed as f64 / difference.pixels as f64);
            row.mean_difference_pct = Some(100.0 * difference.sum / difference.pixels as f64);
            row.max_difference_pct = Some(100.0 * difference.max);
        }
        State::Skipped(reason) if is_first => row.note = format!("{SKIPPED}{reason}"),
        _ => {}
    }
}

/// The index of the share whose whole interval is above each other one, and above what is not known.
fn largest(shares: [Option<Percent>; 4]) -> Option<usize> {
    let unknown = 100.0 - shares.iter().flatten().map(|share| share.value).sum::<f64>();
    let value = |part: usize| shares[part].map_or(unknown, |share| share.value).max(0.0);
    (0..4).find(|&part| shares[part].is_some_and(|share| (0..4).all(|other| other == part || share.low > value(other))))
}

fn has_little_geometry(
    subject: &Subject,
    report: &Report,
    program: &ProgramRow,
    hotspots: &[HotspotRow],
    share: Option<f64>,
) -> bool {
    let (calls, share) = (program.calls_per_frame.unwrap_or(1.0), share.unwrap_or_default());
    let before_pixels =
        report.stages.iter().filter(|row| row.program == program.program && row.stage < Stage::Fragment);
    let is_small = match before_pixels.filter_map(|row| row.invocations_per_frame).reduce(f64::max) {
        Some(vertices) => vertices / calls <= FEW_VERTICES,
        None => {
            let no_pixels = subject.effect(Question::NoPixels, Metric::ProgramTime);
            no_pixels.is_some_and(|effect| effect.base / 1e6 * share / 100.0 / calls <= BRIEF_CALL_MS)
        }
    };
    is_small && !hotspots.iter().any(|row| row.stage < Stage::Fragment && row.saved_pct > share / 2.0)
}

fn hotspot(
    subject: &Subject,
    report: &Report,
    program: &ProgramRow,
    at: SiteIndex,
    effect: Effect,
) -> Option<HotspotRow> {
    let (shader, site, saved) = (&subject.code.shaders[at.shader], subject.code.site(at)?, effect.saved()?);
    let (first, last) = (*site.lines.start(), *site.lines.end());
    let stretches = stretches(report.lines.iter().filter(|row| row.shader == shader.file), &shader.stretches);
    let own = |line: usize| {
        let stretch: &LineRun =
            stretches.iter().find(|stretch| (stretch.line..stretch.line + stretch.lines).contains(&line))?;
        Some((&stretch.file, stretch.file_line + line - stretch.line))
    };
    // An engine that writes the code out anew keeps only some of its lines.
    let start = (first..=last)
        .find_map(own)
        .filter(|_| own(first).is_some() || 2 * (first..=last).filter_map(own).count() > last - first);
    let (file, line, end_line) = match start {
        Some((file, line)) => {
            let ends = (first..=last).filter_map(own).filter(|end| end.0 == file);
            (file, line, ends.map(|end| end.1).max().unwrap_or(line))
        }
        None => site
            .origin
            .as_ref()
            .map_or((&shader.file, first, last), |(file, lines)| (file, *lines.start(), *lines.end())),
    };
    Some(HotspotRow {
        program: program.program.clone(),
        label: program.label.clone(),
        stage: shader.stage,
        kind: match site.kind {
            Kind::Function => "function",
            Kind::Loop => "loop",
            Kind::Branch => "branch",
            Kind::Texture => "texture",
        }
        .to_owned(),
        name: site.name.clone(),
        file: file.clone(),
        line: line as u32,
        end_line: end_line as u32,
        saved_pct: saved.value,
        low_pct: saved.low,
        high_pct: saved.high,
        shader: shader.file.clone(),
        shader_line: first as u32,
        shader_end_line: last as u32,
        experiment: name_of(subject, Question::Site(at)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_named_only_if_it_stands_out() {
        let share = |value: f64, margin: f64| Some(Percent { value, low: value - margin, high: value + margin });
        assert_eq!(largest([share(50.0, 4.0), share(10.0, 6.0), share(27.0, 5.0), share(13.0, 6.0)]), Some(0));
        assert_eq!(largest([share(46.0, 22.0), share(0.0, 0.0), share(39.0, 17.0), share(39.0, 17.0)]), None);
        assert_eq!(largest([share(6.0, 3.0), None, share(42.0, 5.0), None]), None);
        assert_eq!(largest([None, None, share(20.0, 5.0), share(80.0, 5.0)]), Some(3));
    }
}
