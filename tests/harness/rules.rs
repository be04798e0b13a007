//! What must hold between the figures of any report of one context, under its driver's own clock.

use crate::{Report, Row};

fn figure(row: &Row, column: &str) -> Option<f64> {
    row.text(column).parse().ok()
}

impl Report {
    /// The figures that contradict each other, in words. That programs fit in their frame rests on 95% intervals, so a
    /// stall can break it, and it is checked only `with_estimates`.
    pub fn contradictions(&self, with_estimates: bool) -> Vec<String> {
        let (rows, run, mut found) = (self.rows("programs.csv"), &self.run, Vec::new());
        let sum = |column| rows.iter().filter_map(|row| figure(row, column)).sum::<f64>();
        let mut require = |holds: bool, what: String| found.extend((!holds).then_some(what));
        let may_lack_times = sum("gpu_ms_per_frame") == 0.0 || self.count("lost_samples") > 0;
        for row in &rows {
            let (label, mean) = (row.text("label"), figure(row, "gpu_ms_per_frame"));
            if let Some((typical, max)) = figure(row, "p50_ms").zip(figure(row, "max_ms")) {
                require(typical <= max, format!("{label} has a median of {typical} ms and a maximum of {max}"));
            }
            // With no time to go by, its share is taken from its calls.
            let matters = figure(row, "calls_per_frame").is_some_and(|calls| calls > sum("calls_per_frame") / 100.0);
            let has_time = mean.or(figure(row, "once_ms")).is_some();
            require(has_time || !matters || may_lack_times, format!("{label} has no time"));
        }
        let Some((frame, max)) = run["frame_ms"]["mean"].as_f64().zip(run["frame_ms"]["max"].as_f64()) else {
            return found;
        };
        let least =
            |row: &Row| Some(figure(row, "gpu_ms_per_frame")? * (1.0 - figure(row, "error_pct")?.min(100.0) / 100.0));
        let programs: f64 = rows.iter().filter_map(least).sum();
        require(
            !with_estimates || programs <= 1.02 * frame,
            format!("the programs take at least {programs} ms of a frame of {frame}"),
        );
        let findings = &run["findings"];
        let hitches =
            findings["worst_frames"].as_array().unwrap().iter().map(|hitch| hitch["frame_ms"].as_f64().unwrap());
        let worst = hitches.fold(frame, f64::max);
        require(worst <= max + 1e-6, format!("a frame takes {worst} ms, and the maximum is {max}"));
        for hitch in self.rows("hitches.csv").iter().filter(|row| !row.text("function").is_empty()) {
            let (ms, cause) = (hitch.number("ms"), figure(hitch, "cause_ms").unwrap_or(0.0));
            let is_on_thread = hitch.text("program").is_empty();
            require(!is_on_thread || cause <= ms + 1e-3, format!("a hitch of {ms} ms has a cause of {cause}"));
        }
        let played = Vec::from_iter(self.rows("frames.csv").iter().filter_map(|row| figure(row, "play_ms")));
        let mean = played.iter().sum::<f64>() / played.len() as f64;
        require(
            (mean - frame).abs() <= 1e-3 * frame,
            format!("frames.csv has a mean of {mean} ms, and run.json {frame}"),
        );
        require(
            played.iter().any(|ms| (ms - max).abs() <= 1e-4 * max),
            format!("no frame took the maximum of {max} ms"),
        );
        found
    }

    /// Whether it has one context that drew, on a driver that is no double.
    pub fn is_of_one_real_context(&self) -> bool {
        let contexts = self.run["contexts"].as_array().unwrap().iter().filter(|context| context["calls"] != 0);
        let renderers: Vec<&str> = contexts.map(|context| context["renderer"].as_str().unwrap()).collect();
        matches!(renderers[..], [name] if ["llvmpipe", "softpipe", "zink"].iter().any(|real| name.starts_with(real)))
    }
}
