//! Histories of made-up runs, whose true course is known exactly. `tests/compare` has the real ones.

use std::fs;
use std::path::PathBuf;

use clap::Parser;
use proptest::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::options::Format;
use super::result::Trend;
use super::*;
use crate::gate::result::{Presence, Verdict};

const PROGRAMS: [(&str, f64); 4] = [("water", 4.0), ("terrain", 3.0), ("sky", 2.0), ("hud", 1.0)];

/// One run. Each program has a label, a number that its edits raise, and a time; the mean is `late` times the median.
#[derive(Clone)]
struct Made {
    programs: Vec<(String, usize, f64)>,
    late: f64,
    machine: f64,
    has_workload: bool,
}

fn plain() -> Made {
    let programs = PROGRAMS.iter().map(|&(label, ms)| (label.to_owned(), 0, ms)).collect();
    Made { programs, late: 1.0, machine: 1.0, has_workload: false }
}

fn water(edit: usize, by: f64) -> Made {
    let mut made = plain();
    made.programs[0] = ("water".into(), edit, 4.0 * by);
    made
}

struct Folder(TempDir, Vec<PathBuf>);

/// Each time gets 2% of noise.
fn save(runs: impl IntoIterator<Item = Made>) -> Folder {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let write = |(number, made): (usize, Made)| {
        let path = folder.path().join(format!("run{number}"));
        fs::create_dir(&path).unwrap();
        let mut rows = csv::Writer::from_writer(Vec::from(
            "program,label,kind,api,calls,gpu_ms_per_frame,gpu_pct,p50_ms,p95_ms,max_ms,compile_ms,source,label_origin,key,shaders\n",
        ));
        for (index, (label, edit, ms)) in made.programs.iter().enumerate() {
            let p50 = ms * made.machine * (0.99 + 0.02 * random.f64());
            let (id, mean) = (
                format!("p-{:x}-{edit}", xxhash_rust::xxh3::xxh3_64(label.as_bytes())),
                p50 * if index == 0 { made.late } else { 1.0 },
            );
            fs::write(path.join(format!("{id}.fragment.glsl")), format!("void main() {{\n  steps({edit});\n}}\n"))
                .unwrap();
            let shaders = format!("{id}.fragment.glsl");
            rows.serialize((
                &id,
                label,
                "graphics",
                "gl",
                100,
                mean,
                "",
                p50,
                5.0 * mean,
                5.0 * mean,
                "",
                "cpu",
                "game",
                format!("{label}@1"),
                shaders,
            ))
            .unwrap();
        }
        fs::write(path.join("programs.csv"), rows.into_inner().unwrap()).unwrap();
        let run = json!({"format": 1, "method": 2, "command": ["game"], "exit": 0, "frames": 100, "measured_frames": 100,
            "started": number, "tags": {"commit": format!("c{number}")},
            "machine": made.has_workload.then(|| json!({"wall_ms": made.machine, "cpu_ms": made.machine})),
            "contexts": [{"renderer": "llvmpipe", "clock": "cpu", "calls": 1}]});
        fs::write(path.join("run.json"), run.to_string()).unwrap();
        path
    };
    let paths = runs.into_iter().enumerate().map(write).collect();
    Folder(folder, paths)
}

fn arguments(paths: &[PathBuf], options: &str) -> HistoryArgs {
    #[derive(Parser)]
    struct Options {
        #[command(flatten)]
        args: HistoryArgs,
    }
    let words = ["fips"].into_iter().chain(options.split_whitespace()).map(PathBuf::from);
    Options::parse_from(words.chain(paths.iter().cloned())).args
}

impl Folder {
    fn history(&self, options: &str) -> History {
        build(&arguments(&self.1, options)).unwrap()
    }

    fn shown(&self, format: Format) -> String {
        format::render(format, &self.history(""), &arguments(&self.1, "")).unwrap()
    }

    fn alter(&self, run: usize, file: &str, change: impl Fn(String) -> String) {
        let path = self.1[run].join(file);
        fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
    }
}

impl History {
    fn row(&self, label: &str) -> &Trend {
        self.rows.iter().find(|row| row.creep.label == label).unwrap()
    }

    fn regressions(&self) -> Vec<&str> {
        let rows = self.rows.iter().map(|row| &row.creep).filter(|row| row.subject == Subject::Program);
        rows.filter(|row| row.verdict == Verdict::Regression).map(|row| row.label.as_str()).collect()
    }

    fn steps(&self) -> Vec<(&str, usize)> {
        let rows = self.rows.iter().filter(|row| row.creep.subject == Subject::Program);
        rows.flat_map(|row| row.steps.iter().map(|step| (row.creep.label.as_str(), step.run))).collect()
    }
}

/// Each run has a machine of its own, up to 60% slower than another.
fn on_many_machines(runs: impl Iterator<Item = Made>) -> Folder {
    let mut random = fastrand::Rng::with_seed(2);
    save(runs.map(|made| Made { machine: 1.0 + 0.6 * random.f64(), ..made }).collect::<Vec<_>>())
}

#[test]
fn small_changes_add_up_to_a_regression_with_no_step() {
    for is_edited in [true, false] {
        let found = on_many_machines((0..12).map(|run| water(run * usize::from(is_edited), 1.03f64.powi(run as i32))))
            .history("");
        assert_eq!((found.regressions(), found.steps()), (vec!["water"], vec![]), "{found:#?}");
        let row = found.row("water");
        assert!(
            (row.creep.change.unwrap().pct - 38.4).abs() < 3.0 && (row.trend_pct_per_run.unwrap() - 3.0).abs() < 0.3,
            "{row:?}"
        );
        assert!(found.summary[0].contains("than at c0") && found.summary[0].ends_with("with no single step."));
    }
}

#[test]
fn a_step_is_found_at_its_run_with_its_diff() {
    let found =
        on_many_machines((0..12).map(|run| if run < 7 { water(run / 3, 1.0) } else { water(9, 1.15) })).history("");
    assert_eq!((found.regressions(), found.steps()), (vec!["water"], vec![("water", 7)]));
    let step = &found.row("water").steps[0];
    assert!(
        (step.change_pct - 15.0).abs() < 2.0
            && found.diffs[step.diff.unwrap()].diff.contains("-  steps(2);\n+  steps(9);")
    );
    assert_eq!(found.row("water").edited_at, [3, 6, 7]);
}

#[test]
fn an_odd_run_at_either_end_is_a_step_only_if_it_was_edited_or_is_beyond_luck() {
    for (odd, step) in [(0, 1), (11, 11)] {
        let steps = |edit, by| {
            let found = save((0..12).map(|run| if run == odd { water(edit, by) } else { plain() })).history("");
            Vec::from_iter(found.steps().into_iter().map(|step| step.1))
        };
        assert_eq!([steps(0, 1.15), steps(1, 1.15), steps(0, 1.8)], [vec![], vec![step], vec![step]]);
    }
}

#[test]
fn a_regression_that_was_taken_back_shows_as_two_steps_and_passes() {
    let found = save((0..12).map(|run| if run == 5 { water(1, 1.4) } else { plain() })).history("");
    assert_eq!((found.outcome, found.steps()), (Outcome::Pass, vec![("water", 5), ("water", 6)]));
}

#[test]
fn the_machines_noise_does_not_add_up_over_a_long_history() {
    let found = on_many_machines((0..400).map(|run| water(run / 7, 1.0))).history("");
    assert!(found.steps().is_empty() && found.outcome != Outcome::Regression);
    assert!(found.row("water").creep.change.unwrap().pct.abs() < 2.0);
}

#[test]
fn a_small_program_that_slows_along_with_the_machine_is_not_blamed() {
    let blamed = |machine: f64| {
        let with_cursor = |ms: f64| [plain().programs, vec![("cursor".into(), 0, ms)]].concat();
        let [before, after] =
            [(0.2, 1.0), (0.4, machine)].map(|(ms, machine)| Made { programs: with_cursor(ms), machine, ..plain() });
        save((0..12).map(|run| if run < 4 { before.clone() } else { after.clone() }))
            .history("")
            .row("cursor")
            .creep
            .verdict
    };
    assert_eq!([blamed(1.3), blamed(1.0)], [Verdict::Unclear, Verdict::Regression]);
}

#[test]
fn a_change_that_only_the_mean_shows_counts() {
    let found = save((0..12).map(|run| Made { late: if run < 8 { 1.0 } else { 1.5 }, ..plain() })).history("");
    assert_eq!((found.regressions(), found.steps()), (vec!["water"], vec![("water", 8)]));
}

#[test]
fn an_edit_to_every_program_needs_the_workload() {
    let outcome = |by: f64, machine: f64, has_workload| {
        let edit = |(label, _, ms): (String, usize, f64)| (label, 1, ms * by);
        let after = Made { programs: plain().programs.into_iter().map(edit).collect(), machine, ..plain() };
        save((0..10).map(|run| Made { has_workload, ..if run < 5 { plain() } else { after.clone() } }))
            .history("")
            .outcome
    };
    assert_eq!([outcome(1.3, 1.0, true), outcome(1.0, 1.3, true)], [Outcome::Regression, Outcome::Pass]);
    assert_eq!([outcome(1.3, 1.0, false), outcome(1.3, 0.77, false), outcome(1.15, 1.0, true)], [Outcome::Unclear; 3]);
}

#[test]
fn programs_come_and_go_and_are_never_read_as_zero() {
    let made = |run: usize| {
        let mut made = plain();
        made.programs.retain(|(label, ..)| !(label == "sky" && run == 3 || label == "hud" && run > 7));
        made.programs.extend((run > 5).then(|| ("fog".to_owned(), 0, 4.0)));
        made
    };
    let found = save((0..12).map(made)).history("");
    assert_eq!((found.regressions(), found.steps()), (vec!["fog"], vec![]));
    assert_eq!(
        ["fog", "hud", "sky"].map(|label| found.row(label).creep.presence),
        [Presence::Added, Presence::Removed, Presence::Both]
    );
    assert_eq!((found.row("sky").ms[3], found.row("hud").creep.new), (None, None));
}

#[test]
fn runs_that_do_not_belong_are_named_and_left_out() {
    let stranger = Made { programs: vec![("other".into(), 0, 50.0)], ..plain() };
    let folder = save((0..14).map(|run| if run == 8 { stranger.clone() } else { plain() }));
    fs::remove_dir_all(&folder.1[1]).unwrap();
    folder.alter(2, "run.json", |text| text[..40].to_owned());
    folder.alter(3, "programs.csv", |text| text.lines().next().unwrap().to_owned());
    folder.alter(4, "run.json", |text| text.replace("llvmpipe", "zink"));
    folder.alter(5, "run.json", |text| text.replace("\"exit\":0", "\"exit\":139"));
    folder.alter(6, "run.json", |text| text.replace("\"method\":2", "\"method\":1"));
    folder.alter(8, "run.json", |text| text.replace("[\"game\"]", "[\"another\"]"));
    folder.alter(8, "programs.csv", |text| text.replace(".glsl", ".spv"));
    let found = folder.history("");
    let causes = ["No such file", "damaged", "no frames", "GPU is zink", "SIGSEGV", "method is 1", "another game"];
    assert!(found.left_out.iter().zip(causes).all(|(run, cause)| run.cause.contains(cause)), "{:#?}", found.left_out);
    assert_eq!((found.outcome, found.runs.len(), found.left_out.len()), (Outcome::Pass, 7, 7));
    assert!(folder.shown(Format::Table).contains("run4: its GPU is zink"));

    let ending_badly = arguments(&folder.1[..6], "");
    assert!(build(&ending_badly).is_err_and(|error| error.cause.contains("only one")));
    folder.alter(13, "programs.csv", |_| String::new());
    let found = folder.history("");
    assert!(found.outcome == Outcome::Unclear && found.summary[0].contains("the latest run"));
    assert!(format::render(Format::Bencher, &found, &ending_badly).is_err());
}

#[test]
fn another_game_is_left_out_wherever_it_stands() {
    for place in [0, 2, 4] {
        let folder = save((0..5).map(|run| {
            if run == place { Made { programs: vec![("cars".into(), 0, 1.0)], ..plain() } } else { plain() }
        }));
        folder.alter(place, "run.json", |text| text.replace("[\"game\"]", "[\"racer\"]"));
        folder.alter(place, "programs.csv", |text| text.replace(".glsl", ".spv"));
        let found = folder.history("");
        assert!(found.runs.len() == 4 && found.left_out[0].path.ends_with(&format!("run{place}")), "{found:#?}");
        assert_ne!(found.outcome, Outcome::Regression);
    }
}

#[test]
fn an_edit_that_is_made_again_has_a_diff_with_its_own_runs() {
    let found = save((0..12).map(|run| if run / 3 % 2 == 1 { water(1, 1.4) } else { plain() })).history("");
    let runs = |step: &result::Step| step.diff.map(|at| (found.diffs[at].base_run, found.diffs[at].run));
    assert_eq!(Vec::from_iter(found.row("water").steps.iter().filter_map(runs)), [(2, 3), (5, 6), (8, 9)]);
    assert!(found.row("water").trend_pct_per_run.unwrap().abs() < 0.3);
}

#[test]
fn one_folder_gives_its_runs_in_the_order_they_were_made_and_too_many_are_refused() {
    let folder = save((0..12).map(|_| plain()));
    let found = build(&arguments(&[folder.0.path().into()], "")).unwrap();
    assert_eq!(
        Vec::from_iter(found.runs.iter().map(|run| run.name.clone())),
        Vec::from_iter((0..12).map(|run| format!("c{run}")))
    );
    assert!(
        build(&arguments(&vec![folder.1[0].clone(); 2_001], ""))
            .is_err_and(|error| error.cause.contains("at most 2000"))
    );
    assert!(build(&arguments(&folder.1, "--tag branch")).is_err_and(|error| error.hint.contains("commit")));
}

#[test]
fn one_program_can_be_judged_alone() {
    let folder = save((0..8).map(|run| if run < 4 { plain() } else { water(1, 1.5) }));
    assert_eq!(
        ["--program sky", "--program water"].map(|only| folder.history(only).outcome),
        [Outcome::Pass, Outcome::Regression]
    );
}

#[test]
fn dashboards_get_the_latest_run_under_names_that_survive_edits() {
    let [before, after] = [plain(), water(1, 2.0)].map(|made| save([plain(), made]));
    let json = |folder: &Folder, format| serde_json::from_str::<Value>(&folder.shown(format)).unwrap();
    for (folder, ms) in [(&before, 4.0), (&after, 8.0)] {
        let nanos = json(folder, Format::Bencher)["water@1"]["latency"]["value"].as_f64().unwrap();
        assert_eq!(
            json(folder, Format::BencherV1)["water@1"],
            json!([{"parameters": {}, "measures": {"latency": {"value": nanos}}}])
        );
        let entries = json(folder, Format::GithubBenchmark);
        let entry = entries.as_array().unwrap().iter().find(|entry| entry["name"] == "water@1").unwrap();
        assert!((nanos / 1e6 / ms - 1.0).abs() < 0.011 && entry["value"] == nanos / 1e6 && entry["unit"] == "ms/frame");
        assert!(entry["extra"] == "water" && entry.get("range").is_none(), "{entry}");
    }
}

#[test]
fn a_games_text_and_a_tag_stay_text_in_every_format() {
    let hostile = "=a|b\u{1b}[2J<b>@all</script>";
    let folder = save((0..6).map(|run| Made {
        programs: [vec![(hostile.into(), run / 3, 5.0 + (run / 3 * 5) as f64)], plain().programs].concat(),
        ..plain()
    }));
    folder.alter(3, "run.json", |text| text.replace("\"c3\"", &json!(hostile).to_string()));
    for format in [Format::Table, Format::Markdown, Format::Junit, Format::Bencher, Format::GithubBenchmark] {
        let text = folder.shown(format);
        assert!(text.contains("=a") && !text.contains('\u{1b}'), "{text}");
        assert!(matches!(format, Format::Table | Format::Bencher) || !text.contains("<b>"), "{text}");
    }
    assert!(!folder.shown(Format::Html).contains("@all</script>"));
    let csv = folder.shown(Format::Csv);
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(|row| row.unwrap()).collect();
    assert!(
        rows.iter().any(|row| row[4].starts_with("'=a")) && !rows.iter().flatten().any(|cell| cell.starts_with('='))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::seeded() })]

    #[test]
    fn any_times_give_finite_figures(runs in prop::collection::vec(prop::collection::vec((0..3usize, prop::sample::select(&[0.0, 1e-6, 1.0, 1.0, 1e12][..])), 1..4), 2..9)) {
        let made = |programs: &Vec<(usize, f64)>| Made {
            programs: programs.iter().enumerate().map(|(index, &(edit, ms))| (index.to_string(), edit, ms)).collect(),
            ..plain()
        };
        let folder = save(runs.iter().map(made));
        if build(&arguments(&folder.1, "")).is_ok() {
            let text = folder.shown(Format::Table) + &folder.shown(Format::Csv);
            prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
        }
    }
}

#[test]
fn a_leak_is_named_with_the_run_that_began_it_though_the_first_runs_have_no_memory_figures() {
    let folder = save(vec![plain(); 8]);
    for run in 2..8 {
        let growth = if run >= 5 { 16_384 } else { 0 };
        let memory = json!({"peak_bytes": 1 << 30, "growth_bytes_per_frame": growth});
        folder.alter(run, "run.json", |text| text.replacen('{', &format!("{{\"memory\": {memory},"), 1));
        let columns = "kind,label,format,size,function,count,bytes,peak_bytes,growth_bytes_per_frame";
        let rows = format!("{columns}\ntexture,,RGBA8,64x64,make_label,1,1,1,{growth}\n");
        fs::write(folder.1[run].join("memory.csv"), rows).unwrap();
    }
    let history = folder.history("");
    assert_eq!(history.outcome, Outcome::Regression);
    let finding = "since c5, memory grows by 16 KiB a frame, against 0 B; most of all in textures of 64x64 RGBA8";
    assert!(history.summary[0].contains(finding), "{:?}", history.summary);
    for format in [Format::Table, Format::Markdown, Format::Csv, Format::Json, Format::Junit, Format::Html] {
        assert!(folder.shown(format).replace('\\', "").contains("made in make_label"), "{format:?}");
    }
    assert_eq!(build(&arguments(&folder.1[..5], "")).unwrap().outcome, Outcome::Pass);
}
