//! The objects of real games, against apitrace's record of the same run, and a great many objects.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use fips_tests::{Driver, Run, compile, succeed};

use crate::{GLMARK2, OPENARENA, play};

/// By kind, the objects that have storage at the last swap.
fn alive(dump: &str) -> BTreeMap<&'static str, usize> {
    let (mut bound, mut unit, mut alive) = (BTreeMap::new(), "GL_TEXTURE0", BTreeSet::new());
    let last_swap = dump.rfind("SwapBuffers(").unwrap();
    for (function, arguments) in dump[..last_swap].lines().filter_map(|line| line.split_once('(')) {
        let words = Vec::from_iter(arguments.split([' ', ',', '&', '{', '}', ')']).filter(|word| !word.is_empty()));
        let function = function.trim_end_matches("ARB").trim_end_matches("EXT");
        let kinds = [("Tex", "texture"), ("Renderbuffer", "renderbuffer"), ("Buffer", "buffer")];
        let Some(&(_, kind)) = kinds.iter().find(|(part, _)| function.contains(part)) else { continue };
        let place = |unit| (if kind == "texture" { unit } else { "" }, words[0]);
        match function {
            "glActiveTexture" => unit = words[0],
            "glBindTexture" | "glBindBuffer" | "glBindRenderbuffer" => _ = bound.insert(place(unit), words[1]),
            "glTexImage2D" | "glBufferData" | "glRenderbufferStorage" => _ = alive.insert((kind, bound[&place(unit)])),
            "glDeleteTextures" | "glDeleteBuffers" | "glDeleteRenderbuffers" => {
                alive.retain(|(own, name)| *own != kind || !words[1..].contains(name));
            }
            _ => {}
        }
    }
    let mut counts = BTreeMap::new();
    alive.into_iter().for_each(|(kind, _)| *counts.entry(kind).or_default() += 1);
    counts
}

#[test]
fn the_counts_of_objects_are_those_of_apitrace() {
    for game in [OPENARENA, GLMARK2] {
        let folder = tempfile::tempdir().unwrap();
        let trace = folder.path().join("trace");
        let run = play(&[], &format!("apitrace trace --output {} {game}", trace.display()), |_, _| ());
        let options = ["dump", "--call-nos=no", "--arg-names=no", "--multiline=no", "--color=never"];
        let theirs = alive(&succeed(Command::new("apitrace").args(options).arg(trace)));
        let (rows, mut ours) = (run.report.rows("memory.csv"), BTreeMap::new());
        for row in rows.iter().filter(|row| row.number("count") > 0.0) {
            *ours.entry(row.text("kind")).or_default() += row.number("count") as usize;
        }
        println!("fips counts {ours:?}, and apitrace {theirs:?}");
        assert!(ours == theirs && !ours.is_empty());
    }
}

#[test]
fn a_million_buffers_are_followed_to_the_last() {
    let game = compile("programs/memory.c", &["-g", "-lEGL", "-lGL"]);
    let run = Run::on(Driver::Llvmpipe, &[]).with(|fips| fips.arg(game).arg("million")).finish();
    let row = &run.report.rows("memory.csv")[0];
    assert_eq!(["count", "bytes"].map(|column| row.number(column)), [300_000.0, 4_800_000.0]);
}
