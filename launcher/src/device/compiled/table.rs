//! The figures as a table, and what in them needs a look.
#![forbid(unsafe_code)]

use crate::analysis::compiled::CompiledRow;
use crate::analysis::rows::ProgramRow;
use crate::ui::figures::{figure, short_name};
use crate::ui::paint::{Paint, YELLOW};
use crate::ui::table::aligned;
use crate::ui::text::{fit, fit_apart, printable};

const LABEL_WIDTH: usize = 32;
const REASON_WIDTH: usize = 200;
const HEADER: [&str; 11] = [
    "program",
    "label",
    ">ms/frame",
    "stage",
    ">registers",
    ">spills",
    ">scratch",
    ">bytes",
    ">instructions",
    ">waves",
    "",
];

/// A program's stages, or why it has none.
pub type Outcome<'a> = (&'a ProgramRow, Result<Vec<CompiledRow>, String>);

struct Flag {
    name: &'static str,
    holds: fn(&CompiledRow) -> bool,
    advice: &'static str,
}

const FLAGS: [Flag; 3] = [
    Flag {
        name: "spills",
        holds: |row| row.spills > Some(0),
        advice: "it needs more registers than there are. Keep fewer values alive at once, or split the shader.",
    },
    Flag {
        name: "scratch",
        holds: |row| row.scratch_bytes > Some(0) && row.spills.unwrap_or(0) == 0,
        advice: "it keeps values in memory, as it must for a large array with a varying index. Shrink such arrays.",
    },
    Flag {
        name: "low occupancy",
        holds: |row| row.waves.zip(row.max_waves).is_some_and(|(waves, max)| waves < max.div_ceil(2)),
        advice: "under half of the waves fit, so waits for memory are harder to hide. Use fewer registers, or less \
            shared memory.",
    },
];

pub fn render(outcomes: &[Outcome], paint: Paint) -> String {
    let labels = fit_apart(outcomes.iter().map(|(program, _)| program.label.as_str()), LABEL_WIDTH);
    let (mut rows, mut cells, mut left_out) = (Vec::new(), Vec::new(), String::new());
    for ((program, outcome), label) in outcomes.iter().zip(labels) {
        let id = fit(&program.program, LABEL_WIDTH);
        match outcome {
            Ok(stages) => {
                let mut names = [id, label, figure(program.gpu_ms_per_frame)];
                rows.extend(stages);
                cells.extend(stages.iter().map(|row| line(std::mem::take(&mut names), row)));
            }
            Err(reason) => left_out += &format!("  {id}  {label}: {}\n", fit(reason, REASON_WIDTH)),
        }
    }
    let mut paragraphs = Vec::new();
    if let Some(first) = rows.first() {
        paragraphs.push(format!("Compiled for {} by {}\n", printable(&first.gpu), printable(&first.compiler)));
        let is_flagged = std::iter::once(false).chain(rows.iter().map(|row| flags(row).next().is_some()));
        let lines = aligned(&HEADER, &cells).into_iter().zip(is_flagged);
        let show = |(line, is_flagged): (String, bool)| if is_flagged { paint.with(YELLOW, &line) } else { line };
        paragraphs.push(lines.map(|line| format!("  {}\n", show(line))).collect());
        paragraphs.push(advice(&rows));
    }
    paragraphs.extend((!left_out.is_empty()).then(|| format!("Left out:\n{left_out}")));
    paragraphs.join("\n") + "\n"
}

fn flags(row: &CompiledRow) -> impl Iterator<Item = &'static str> {
    FLAGS.iter().filter(|flag| (flag.holds)(row)).map(|flag| flag.name)
}

/// A column that this driver has no figure for stays empty, and so is left out.
fn line(names: [String; 3], row: &CompiledRow) -> Vec<String> {
    let counts = [row.registers, row.spills, row.scratch_bytes, row.code_bytes, row.instructions];
    let counts = counts.map(|count| count.map(|count| count.to_string()).unwrap_or_default());
    let waves = row.waves.zip(row.max_waves).map(|(waves, max)| format!("{waves}/{max}")).unwrap_or_default();
    [&names[..], &[short_name(row.stage).to_owned()], &counts, &[waves, Vec::from_iter(flags(row)).join(", ")]].concat()
}

fn advice(rows: &[&CompiledRow]) -> String {
    let explain = |flag: &Flag| match rows.iter().filter(|row| (flag.holds)(row)).count() {
        0 => None,
        count => Some(format!("{} ({count} of {} stages): {}\n", flag.name, rows.len(), flag.advice)),
    };
    let advice: String = FLAGS.iter().filter_map(explain).collect();
    if advice.is_empty() { "Nothing is flagged.\n".to_owned() } else { advice }
}
