//! The latest run, for dashboards that keep a history of their own.

use serde_json::{Map, Value, json};

use crate::gate::history::result::{Benchmark, History};
use crate::ui::error::{Error, Result};
use crate::ui::text::{fit, printable};

/// Bencher takes names of up to 1,024 bytes.
const NAME_WIDTH: usize = 240;

/// An earlier run's figures would be filed under the latest commit.
fn latest(history: &History) -> Result<impl Iterator<Item = (String, &Benchmark)>> {
    let cause = history.left_out.last().map_or("", |run| &run.cause);
    let missing = || Error::new(format!("the latest run cannot be exported: {cause}"), "profile it again");
    let benchmarks = history.latest.as_ref().ok_or_else(missing)?.iter();
    Ok(benchmarks.map(|benchmark| (fit(&printable(&benchmark.name), NAME_WIDTH), benchmark)))
}

/// The Bencher Metric Format. Its built-in measure `latency` is in nanoseconds.
pub fn bencher(history: &History, wrap: fn(Value) -> Value) -> Result<String> {
    let entry = |(name, Benchmark { ms, margin_ms, .. }): (String, &Benchmark)| {
        let [value, low, high] = [*ms, (ms - margin_ms).max(0.0), ms + margin_ms].map(|ms| (ms * 1e6).round());
        let latency = match *margin_ms > 0.0 {
            true => json!({"value": value, "lower_value": low, "upper_value": high}),
            false => json!({"value": value}),
        };
        (name, wrap(json!({"latency": latency})))
    };
    Ok(format!("{:#}\n", Value::from(latest(history)?.map(entry).collect::<Map<_, _>>())))
}

/// Version 1 of that format has a list for each benchmark, with an entry for each set of parameters.
pub fn as_only_variant(measures: Value) -> Value {
    json!([{"parameters": {}, "measures": measures}])
}

/// What github-action-benchmark reads as `customSmallerIsBetter`.
pub fn github_benchmark(history: &History) -> Result<String> {
    let entry = |(name, Benchmark { label, ms, margin_ms, .. }): (String, &Benchmark)| {
        // It puts text into its page and its comments as it is.
        let [name, label] =
            [name, fit(&printable(label), NAME_WIDTH)].map(|text| text.replace(['<', '>', '&', '`', '|'], "_"));
        let mut entry = json!({"name": name, "unit": "ms/frame", "value": (ms * 1e6).round() / 1e6, "extra": label});
        if *margin_ms > 0.0 {
            entry["range"] = format!("± {margin_ms:.4}").into();
        }
        entry
    };
    Ok(format!("{:#}\n", latest(history)?.map(entry).collect::<Value>()))
}
