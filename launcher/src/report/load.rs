//! Opens a saved report.

use std::collections::HashMap;
use std::io::{self, Read};

use fips_shim::wire::limits::SOURCE_BYTES;

use super::folder::{Folder, SHADER_FOLDER};
use super::migrate::bring_up_to_date;
use super::sheet::read_rows;
use crate::analysis::explained::{Explained, TryRow};
use crate::analysis::optimized::Optimized;
use crate::analysis::rows::{FORMAT, Findings, ProgramRow, Report, Row, RunInfo};
use crate::capture::{self, Capture};
use crate::shader::ShaderFile;
use crate::ui::error::{Error, Result};
use crate::ui::text::decode;

pub const RUN_FILE: &str = "run.json";
pub const PICTURE_FOLDER: &str = "pictures";
const RUN_FILE_MIB: u64 = 16;
const PICTURE_MIB: u64 = 16;
/// A program has a shader for each stage. Desktop OpenGL can link a few more, which are small.
const PROGRAM_SHADERS: usize = 256;
const PROGRAM_MIB: u64 = 16;

pub fn load(folder: &Folder) -> Result<Report> {
    let mut report = Report {
        run: load_run(folder)?,
        programs: load_programs(folder)?,
        stages: read_if_present(folder)?,
        scopes: read_if_present(folder)?,
        counters: read_if_present(folder)?,
        series: read_if_present(folder)?,
        scope_series: read_if_present(folder)?,
        blocks: read_if_present(folder)?,
        phases: read_if_present(folder)?,
        hitches: read_if_present(folder)?,
        functions: read_if_present(folder)?,
        memory: read_if_present(folder)?,
        passes: read_if_present(folder)?,
        lines: read_if_present(folder)?,
        explained: load_explained(folder)?,
        optimized: load_optimized(folder)?,
        ..Report::default()
    };
    bring_up_to_date(&mut report);
    Ok(report)
}

pub fn load_explained(folder: &Folder) -> Result<Explained> {
    let (programs, experiments) = (read_if_present(folder)?, read_if_present(folder)?);
    // A run may be writing the last line.
    let lines = folder.read(TryRow::FILE, RUN_FILE_MIB).unwrap_or_default();
    let tries = lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
    Ok(Explained { programs, experiments, hotspots: read_if_present(folder)?, tries })
}

pub fn load_optimized(folder: &Folder) -> Result<Optimized> {
    let (fixes, sets, attempts) = (read_if_present(folder)?, read_if_present(folder)?, read_if_present(folder)?);
    Ok(Optimized { fixes, sets, attempts, ..Optimized::default() })
}

pub fn open_capture(folder: &Folder) -> Result<Capture> {
    let file = folder.open(capture::FILE).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::new(
            format!("{} has no {}, and that needs one", folder.path().display(), capture::FILE),
            "give the folder that `fips run` wrote; if it is from an earlier fips, profile again",
        ),
        _ => folder.error("read", capture::FILE, &error),
    })?;
    Capture::open(file, &folder.path().join(capture::FILE))
}

/// Reads `programs.csv`, and checks its shaders, so that later reads of them are bounded and need not fail.
pub fn load_programs(folder: &Folder) -> Result<Vec<ProgramRow>> {
    let programs: Vec<ProgramRow> = read_rows(folder)?;
    let mut owners = HashMap::new();
    for program in &programs {
        check_shaders(folder, program, &mut owners).map_err(|cause| {
            let cause = format!("{}: {cause}", folder.path().join(ProgramRow::FILE).display());
            Error::new(cause, "correct or delete that row, or profile again")
        })?;
    }
    folder.check_files_in(SHADER_FOLDER)?;
    Ok(programs)
}

/// fips saves each program's shaders apart. If a file could be named again, a small report could take any time to read.
fn check_shaders<'a>(
    folder: &Folder,
    program: &'a ProgramRow,
    owners: &mut HashMap<String, &'a str>,
) -> std::result::Result<(), String> {
    let (id, names) = (program.program.as_str(), program.shaders.split_whitespace());
    let count = names.clone().count();
    if count > PROGRAM_SHADERS {
        return Err(format!("{id} names {count} shaders, and fips reads at most {PROGRAM_SHADERS} for a program"));
    }
    for (index, name) in names.clone().enumerate() {
        // Some file systems ignore case.
        match owners.insert(name.to_lowercase(), id) {
            None => {}
            Some(owner) if index == 0 && owner.eq_ignore_ascii_case(id) => return Err(format!("{id} has two rows")),
            Some(_) => return Err(format!("{id} names {name}, which has been named before")),
        }
    }
    let (max_bytes, most_read) = (PROGRAM_MIB << 20, SOURCE_BYTES as u64);
    let bytes = names.filter_map(|name| folder.size(name).ok()).map(|size| size.min(most_read));
    // Most programs have too few files to need a look at their sizes.
    if count as u64 * most_read > max_bytes && bytes.sum::<u64>() > max_bytes {
        return Err(format!("the shaders of {id} are larger than {PROGRAM_MIB} MiB, the most that fips reads"));
    }
    Ok(())
}

pub fn read_if_present<R: Row>(folder: &Folder) -> Result<Vec<R>> {
    if folder.has(R::FILE) { read_rows(folder) } else { Ok(Vec::new()) }
}

pub fn load_run(folder: &Folder) -> Result<RunInfo> {
    let path = folder.path().join(RUN_FILE);
    let bytes = folder.read(RUN_FILE, RUN_FILE_MIB).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::new(
            format!("{} is not a report: it has no {RUN_FILE}", folder.path().display()),
            "give the folder that `fips run` wrote",
        ),
        _ => folder.error("read", RUN_FILE, &error),
    })?;
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::new(format!("{} is damaged: {cause}", path.display()), "restore the file, or profile again")
    };
    let text = decode(&bytes).map_err(|line| damaged(&format_args!("line {line} is not UTF-8 text")))?;
    let json: serde_json::Value = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
    // The version comes first, because a newer format may have changed any other field.
    match json["format"].as_u64() {
        Some(format) if format > u64::from(FORMAT) => Err(Error::new(
            format!("{} has format {format}, and this fips reads up to format {FORMAT}", folder.path().display()),
            "use a newer fips",
        )),
        Some(1..) => run_info(json).map_err(|error| damaged(&error)),
        _ => Err(damaged(&"it gives no format")),
    }
}

/// A later fips may know more kinds of finding, which is no reason to refuse its figures.
fn run_info(mut json: serde_json::Value) -> serde_json::Result<RunInfo> {
    let findings = json.as_object_mut().and_then(|fields| fields.remove("findings"));
    let mut run: RunInfo = serde_json::from_value(json)?;
    match findings.map(serde_json::from_value::<Findings>).transpose() {
        Ok(findings) => run.findings = findings.unwrap_or_default(),
        Err(error) => run.warnings.push(format!("the findings in {RUN_FILE} are left out: {error}")),
    }
    Ok(run)
}

pub fn load_shaders(folder: &Folder, program: &ProgramRow) -> Vec<ShaderFile> {
    read_shaders(folder, program.shaders.split_whitespace())
}

pub fn read_shaders<'a>(folder: &Folder, names: impl Iterator<Item = &'a str>) -> Vec<ShaderFile> {
    let read = |name: &str| {
        let mut bytes = Vec::new();
        folder.open(name).and_then(|file| file.take(SOURCE_BYTES as u64).read_to_end(&mut bytes)).ok().map(|_| bytes)
    };
    names.map(|name| ShaderFile::new(name, read(name).as_deref())).collect()
}

pub fn picture_name(program: &str) -> String {
    format!("{PICTURE_FOLDER}/{program}.png")
}

pub fn read_picture(folder: &Folder, program: &str) -> Option<Vec<u8>> {
    folder.read(&picture_name(program), PICTURE_MIB).ok()
}
