//! Pages that work offline: one file each, holding its style, its scripts and its data.
//!
//! A game's text reaches a page only as JSON, and the scripts put it only into text nodes.
//!
//! Scripts are ES modules, which import each other by their paths from `launcher/src`. An import map leads each path to
//! a `data:` address, so no bundler is needed.

use std::collections::BTreeMap;

use serde::Serialize;

/// A module's path and its text.
pub type Script = (&'static str, &'static str);

macro_rules! scripts {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/", $path)))),*]
    };
}
pub(crate) use scripts;

const SHARED: &[Script] = scripts!["ui/dom.js", "ui/figures.js", "ui/parts.js", "ui/plot.js"];

/// Data that a script reads with `part(name)`. The browser parses it only then.
pub fn part(name: &str, data: &impl Serialize) -> String {
    format!("<script id=\"{name}\" type=\"application/json\">{}</script>\n", json(data))
}

/// With no `<` in it, nothing can end its element.
fn json(data: &impl Serialize) -> String {
    serde_json::to_string(data).unwrap_or_default().replace('<', "\\u003c")
}

/// The last of `scripts` is run, and finds `data` in the part named "data".
pub fn page(scripts: &[Script], data: &impl Serialize) -> String {
    page_of_parts(scripts, &[part("data", data)])
}

pub fn page_of_parts(scripts: &[Script], parts: &[String]) -> String {
    let address = |&(path, text): &Script| {
        let text = format!("{text}//# sourceURL={path}").replace('%', "%25").replace('#', "%23").replace('\n', "%0A");
        (path, format!("data:text/javascript,{text}"))
    };
    let imports: BTreeMap<_, _> = SHARED.iter().chain(scripts).map(address).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fips</title>
<link rel="icon" href="data:,">
<style>
{chart_style}
{style}</style>
<body>
<noscript>This page needs JavaScript. <code>fips report</code> and <code>fips compare</code> show the same figures as text.</noscript>
<script>
/* uPlot draws the charts, under this licence:

{chart_licence} */
{chart_script}</script>
<script type="importmap">{{"imports":{imports}}}</script>
<script type="module">import "{entry}";</script>
{parts}</html>
"#,
        style = include_str!("style.css"),
        chart_style = include_str!("vendor/uPlot.min.css"),
        chart_licence = include_str!("vendor/uPlot.LICENSE"),
        chart_script = include_str!("vendor/uPlot.iife.min.js"),
        imports = json(&imports),
        entry = scripts.last().map_or("", |script| script.0),
        parts = parts.concat(),
    )
}
