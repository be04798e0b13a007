//! Hardware counters on the launcher's side: listing them, and checking what the user asks for.

#[cfg(all(target_os = "linux", not(metal_double)))]
mod advice;
#[cfg(all(target_os = "linux", not(metal_double)))]
mod gl;
#[cfg(any(target_os = "macos", metal_double))]
mod metal;
mod patterns;

use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fips_shim::counters::{self as rules, Catalogue, Counter, Group, Sharing, Source, counter_matches, glob};

use crate::device::scene::{DeviceChoice, has_several_gpus};
use crate::ui::error::{Error, Result};
use crate::ui::table::table;
use crate::ui::text::{decode, print, printable};
pub use advice::describe;
#[cfg(all(target_os = "linux", not(metal_double)))]
use gl::open;
#[cfg(any(target_os = "macos", metal_double))]
use metal::{self as advice, open};

const RULES_BYTES: u64 = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// NAME, GROUP, GROUP/NAME or GROUP/#NUMBER, with * and ? [default: all]
    pattern: Option<String>,
    /// A file of rules that map a chip's counters to stages, to try on this GPU
    #[arg(long, value_name = "FILE")]
    counter_rules: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceChoice,
    /// Print the cause and the hint if a run could not use these patterns
    #[arg(long, hide = true, value_name = "PATTERN")]
    check: Vec<String>,
}

/// The GPU that a program gets by default.
pub struct Gpu {
    pub renderer: String,
    /// With the name of the interface that they come through.
    pub counters: Option<(&'static str, Box<dyn Source>)>,
}

impl Gpu {
    fn catalogue(&self) -> Option<Catalogue<'_>> {
        let catalogue = Catalogue::new(&*self.counters.as_ref()?.1);
        let has_groups = catalogue.groups().next().is_some();
        has_groups.then_some(catalogue)
    }
}

/// `fips counters`.
pub fn run(args: &Args) -> Result<u8> {
    args.device.apply()?;
    // The game may use another GPU than this check would, so it is left to the shim to warn.
    if !args.check.is_empty() && has_several_gpus() {
        return Ok(0);
    }
    let (rules, gpu) = (read_rules(args.counter_rules.as_deref())?, open()?);
    let catalogue = gpu.catalogue();
    if !args.check.is_empty() {
        if let Err(Error { cause, hint, .. }) = patterns::check(&gpu, catalogue.as_ref(), &args.check) {
            print(&format!("\n{}\n", serde_json::json!([cause, hint])));
        }
        return Ok(0);
    }
    let pattern = args.pattern.as_deref().unwrap_or("*");
    let listing = catalogue.as_ref().map(|catalogue| list(catalogue, pattern)).unwrap_or_default();
    if listing.is_empty() && args.pattern.is_some() {
        return Err(patterns::no_match(&gpu, catalogue.as_ref(), pattern));
    }
    let heading = advice::summary(&gpu, catalogue.as_ref(), &rules);
    print(&format!("renderer  {}\n{heading}{listing}", printable(&gpu.renderer)));
    Ok(0)
}

fn list(catalogue: &Catalogue, pattern: &str) -> String {
    let mut out = String::new();
    for group in catalogue.groups() {
        let is_listed = |counter: &&Counter| glob(pattern, &group.name) || counter_matches(pattern, group, counter);
        let rows: Vec<_> = catalogue.counters(group).iter().filter(is_listed).map(row).collect();
        if !rows.is_empty() {
            let _ = writeln!(out, "\n{}: {}", printable(&group.name), limits(group));
            out += &table(&[">#", "counter", "type", "unit", "range"], rows);
        }
    }
    out
}

fn row(counter: &Counter) -> Vec<String> {
    vec![
        counter.id.1.to_string(),
        printable(&counter.name).into_owned(),
        counter.value_type.name().to_owned(),
        printable(&counter.unit).into_owned(),
        counter.range.map(|[least, most]| format!("{least} to {most}")).unwrap_or_default(),
    ]
}

fn limits(group: &Group) -> String {
    let count = group.counter_ids.len();
    let at_once = if group.max_active < count { group.max_active.to_string() } else { "all".to_owned() };
    let company = match group.sharing {
        Sharing::Any => "",
        Sharing::Rival => ", with no other group of its block",
        Sharing::Alone => ", with no other group",
    };
    format!("{}, {at_once} at once{company}", counted(count, "counter", "counters"))
}

fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// Checks what the user asked for before the game starts. Returns the text of the rules file.
pub fn check(patterns: &[String], rules: Option<&Path>) -> Result<String> {
    let rules = read_rules(rules)?;
    match Some(patterns).filter(|patterns| !patterns.is_empty()).and_then(objection) {
        Some([cause, hint]) => Err(Error::new(cause, hint)),
        None => Ok(rules),
    }
}

/// A child asks the driver, so that none of its threads or files reach the game. If that cannot get a context, it
/// is left to the shim to warn.
fn objection(patterns: &[String]) -> Option<[String; 2]> {
    let mut child = Command::new(std::env::current_exe().ok()?);
    child.arg("counters").args(patterns.iter().map(|pattern| format!("--check={pattern}"))).stdin(Stdio::null());
    // A driver may print lines of its own.
    String::from_utf8_lossy(&child.output().ok()?.stdout).lines().find_map(|line| serde_json::from_str(line).ok())
}

fn read_rules(path: Option<&Path>) -> Result<String> {
    let Some(path) = path else { return Ok(String::new()) };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(RULES_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io("read", path, &error))?;
    if bytes.len() as u64 > RULES_BYTES {
        return Err(Error::new(format!("{} is larger than 64 KiB", path.display()), "check that it is a rules file"));
    }
    let at = |line: usize, problem: &str| {
        Error::new(format!("{}:{line}: {problem}", path.display()), "docs/stages.md gives the format of a rules file")
    };
    let text = decode(&bytes).map_err(|line| at(line, "this is not UTF-8 text"))?;
    match rules::parse(&text) {
        Ok(families) if families.is_empty() => Err(at(1, "the file has no \"family NAME\" line")),
        Ok(_) => Ok(text.into_owned()),
        Err(error) => Err(at(error.line, &error.problem)),
    }
}
