//! Reads the line that each of Mesa's compilers says about a shader. A figure that a line lacks stays unknown.

use fips_shim::wire::Stage;

use crate::analysis::compiled::CompiledRow;

/// In the order of Mesa's numbers for them, and with the names that its drivers use.
const STAGES: [(Stage, &[&str]); 6] = [
    (Stage::Vertex, &["VS"]),
    (Stage::TessControl, &["TCS"]),
    (Stage::TessEval, &["TES"]),
    (Stage::Geometry, &["GS"]),
    (Stage::Fragment, &["PS", "FS"]),
    (Stage::Compute, &["CS"]),
];

pub fn parse(text: &str) -> Option<CompiledRow> {
    radeonsi(text).or_else(|| nouveau(text)).or_else(|| intel(text))
}

fn radeonsi(text: &str) -> Option<CompiledRow> {
    let (name, width) = text.strip_prefix("Shader Stats:")?.rsplit_once('(')?.1.split_once(", ")?;
    let spills = after(text, "Spilled SGPRs: ").zip(after(text, "Spilled VGPRs: "));
    Some(CompiledRow {
        registers: after(text, " VGPRS: "),
        spills: spills.and_then(|(scalar, vector)| scalar.checked_add(vector)),
        code_bytes: after(text, "Code Size: "),
        waves: after(text, "Max Waves: "),
        scratch_bytes: after(text, "Scratch: ").and_then(|bytes| bytes.checked_div(after(width, "W")?)),
        ..blank(named(name)?)
    })
}

/// Its spills are in its local memory, and are not counted apart.
fn nouveau(text: &str) -> Option<CompiledRow> {
    let (stage, _) = STAGES.get(usize::try_from(after(text.strip_prefix("type:")?, " ")?).ok()?)?;
    Some(CompiledRow {
        registers: Some(after(text, "gpr: ")?),
        code_bytes: after(text, "bytes: "),
        instructions: after(text, "inst: "),
        scratch_bytes: after(text, "local: "),
        ..blank(*stage)
    })
}

fn intel(text: &str) -> Option<CompiledRow> {
    let (start, _) = text.split_once(" spills:fills")?;
    Some(CompiledRow {
        spills: after(start.rsplit(' ').next()?, ""),
        code_bytes: text.split_once("compacted ").and_then(|(_, sizes)| after(sizes, " to ")),
        instructions: after(text, "shader: "),
        ..blank(named(text.split(' ').next()?)?)
    })
}

pub fn blank(stage: Stage) -> CompiledRow {
    let [program, label, gpu, compiler] = Default::default();
    let [registers, spills, code_bytes, instructions, waves, max_waves, scratch_bytes] = [None; 7];
    CompiledRow {
        program,
        label,
        gpu,
        stage,
        registers,
        spills,
        code_bytes,
        instructions,
        waves,
        max_waves,
        scratch_bytes,
        compiler,
    }
}

fn named(name: &str) -> Option<Stage> {
    STAGES.iter().find(|(_, names)| names.contains(&name)).map(|(stage, _)| *stage)
}

fn after(text: &str, key: &str) -> Option<u64> {
    text.split_once(key)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Such as `Mesa 25.0.7, ACO`. radeonsi has two compilers, and its renderer names the one in use.
pub fn compiler(renderer: &str, version: &str) -> String {
    let mesa = version.find("Mesa").map_or(version, |start| &version[start..]);
    let back_end =
        renderer.split(['(', ',', ')']).map(str::trim).find(|part| *part == "ACO" || part.starts_with("LLVM"));
    back_end.map_or(mesa.to_owned(), |name| format!("{mesa}, {name}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn figures(text: &str) -> Option<(Stage, [Option<u64>; 6])> {
        let row = parse(text)?;
        Some((row.stage, [row.registers, row.spills, row.code_bytes, row.instructions, row.waves, row.scratch_bytes]))
    }

    #[test]
    fn other_messages_give_no_figures() {
        for text in
            ["", "Shader Stats:", "type: 9, gpr: 4", "type: 1", "0:3(1): warning: `x' used uninitialized (VS, W32)"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_compiler_is_named_without_the_kernel() {
        let version = "4.6 (Compatibility Profile) Mesa 25.0.7";
        assert_eq!(compiler("RX 580 (radeonsi, polaris10, ACO, DRM 3.49, 6.1)", version), "Mesa 25.0.7, ACO");
        assert_eq!(compiler("NV134", "OpenGL ES 3.2 Mesa 25.0.7"), "Mesa 25.0.7");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_figure_is_read_from_its_own_place(numbers: [u32; 8]) {
            let [a, b, c, d, e, f, g, h] = numbers.map(u64::from);
            let amd = format!(
                "Shader Stats: SGPRS: {a} VGPRS: {b} Code Size: {c} LDS: {d} Scratch: {} Max Waves: {f} \
                 Spilled SGPRs: {g} Spilled VGPRs: {h} PrivMem VGPRs: {a} DivergentLoop: 0 (TES, W32)",
                e * 32
            );
            prop_assert_eq!(figures(&amd), Some((Stage::TessEval, [Some(b), Some(g + h), Some(c), None, Some(f), Some(e)])));
            let nvidia = format!("type: 4, local: {a}, shared: {b}, gpr: {c}, inst: {d}, bytes: {e}, cached: {f}");
            prop_assert_eq!(figures(&nvidia), Some((Stage::Fragment, [Some(c), None, Some(e), Some(d), None, Some(a)])));
            let intel = format!(
                "FS SIMD16 shader: {a} inst, {b} loops, {c} cycles, {d}:{e} spills:fills, {f} sends, \
                 scheduled with mode top-down, Promoted 0 constants, compacted {g} to {h} bytes.\n"
            );
            prop_assert_eq!(figures(&intel), Some((Stage::Fragment, [None, Some(d), Some(h), Some(a), None, None])));
        }

        #[test]
        fn no_message_panics(text in "(Shader Stats:|type: |FS )?(\\(PS, W0\\)|Scratch: |gpr: | spills:fills|[0-9]{1,22}|.){0,8}") {
            parse(&text);
        }
    }
}
