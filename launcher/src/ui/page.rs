//! Pages that work offline: one file each, holding its style, its script and its data.
//!
//! A game's text reaches a page only as JSON, and the scripts put it only into text nodes.

use serde::Serialize;

pub fn page(scripts: &[&str], data: &impl Serialize) -> String {
    // With no `<` in it, nothing in the data can end its element.
    let data = serde_json::to_string(data).unwrap_or_default().replace('<', "\\u003c");
    let (style, common, scripts) = (include_str!("style.css"), include_str!("common.js"), scripts.concat());
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fips</title>
<link rel="icon" href="data:,">
<style>
{style}</style>
<body>
<noscript>This page needs JavaScript. <code>fips report</code> and <code>fips compare</code> show the same figures as text.</noscript>
<script id="data" type="application/json">{data}</script>
<script>
{common}{scripts}</script>
</html>
"#
    )
}
