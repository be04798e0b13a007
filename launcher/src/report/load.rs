//! Opens a saved report.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use fips_shim::wire::limits::SOURCE_BYTES;

use super::sheet::read_rows;
use crate::analysis::explained::Explained;
use crate::analysis::rows::{FORMAT, Findings, ProgramRow, Report, Row, RunInfo};
use crate::shader::ShaderFile;
use crate::ui::error::{Error, Result};
use crate::ui::text::decode;

pub const RUN_FILE: &str = "run.json";
pub const PICTURE_FOLDER: &str = "pictures";
const RUN_FILE_BYTES: u64 = 16 << 20;

pub fn load(folder: &Path) -> Result<Report> {
    Ok(Report {
        run: load_run(folder)?,
        programs: read_rows(&folder.join(ProgramRow::FILE))?,
        stages: read_if_present(folder)?,
        scopes: read_if_present(folder)?,
        counters: read_if_present(folder)?,
        series: read_if_present(folder)?,
        passes: read_if_present(folder)?,
        lines: read_if_present(folder)?,
        explained: Explained {
            programs: read_if_present(folder)?,
            experiments: read_if_present(folder)?,
            hotspots: read_if_present(folder)?,
        },
    })
}

pub fn read_if_present<R: Row>(folder: &Path) -> Result<Vec<R>> {
    let path = folder.join(R::FILE);
    if path.exists() { read_rows(&path) } else { Ok(Vec::new()) }
}

pub fn load_run(folder: &Path) -> Result<RunInfo> {
    let path = folder.join(RUN_FILE);
    let bytes = read_start(&path, RUN_FILE_BYTES + 1).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::new(
            format!("{} is not a report: it has no {RUN_FILE}", folder.display()),
            "give the folder that `fips run` wrote",
        ),
        _ => Error::io("read", &path, &error),
    })?;
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::new(format!("{} is damaged: {cause}", path.display()), "restore the file, or profile again")
    };
    if bytes.len() as u64 > RUN_FILE_BYTES {
        return Err(damaged(&"it is larger than 16 MiB"));
    }
    let text = decode(&bytes).map_err(|line| damaged(&format_args!("line {line} is not UTF-8 text")))?;
    let json: serde_json::Value = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
    // The version comes first, because a newer format may have changed any other field.
    match json["format"].as_u64() {
        Some(format) if format > u64::from(FORMAT) => Err(Error::new(
            format!("{} has format {format}, and this fips reads up to format {FORMAT}", folder.display()),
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

pub fn load_shaders(folder: &Path, program: &ProgramRow) -> Vec<ShaderFile> {
    read_shaders(folder, program.shaders.split_whitespace())
}

pub fn read_shaders<'a>(folder: &Path, names: impl Iterator<Item = &'a str>) -> Vec<ShaderFile> {
    let read = |name: &str| read_start(&inside(folder, name)?, SOURCE_BYTES as u64).ok();
    names.map(|name| ShaderFile::new(name, read(name).as_deref())).collect()
}

pub fn picture_name(program: &str) -> String {
    format!("{PICTURE_FOLDER}/{program}.png")
}

/// Where a program's picture is, if the report has one.
pub fn find_picture(folder: &Path, program: &str) -> Option<PathBuf> {
    inside(folder, &picture_name(program))
}

/// A report may come from anyone, so it cannot name a file outside itself.
fn inside(folder: &Path, name: &str) -> Option<PathBuf> {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(_))).then_some(())?;
    let path = folder.join(name).canonicalize().ok()?;
    path.starts_with(folder.canonicalize().ok()?).then_some(path)
}

fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
