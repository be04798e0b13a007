//! What must hold between the figures of any report of one context, under its driver's own clock.

use crate::{Report, Row};

fn figure(row: &Row, column: &str) -> Option<f64> {
    row.text(column).parse().ok()
}

impl Report {
    /// The figures that contradict each other, in words.
    pub fn contradictions(&self) -> Vec<String> {
        let (rows, run, mut found) = (self.rows("programs.csv"), &self.run, Vec::new());
        let sum = |column| rows.iter().filter_map(|row| figure(row, column)).sum::<f64>();
        let mut require = |holds: bool, what: String| found.extend((!holds).then_some(what));
        let may_lack_times = sum("gpu_ms_per_frame") == 0.0 || self.count("lost_samples") > 0;
        for row in &rows {
            let (label, mean) = (row.text("label"), figure(row, "gpu_ms_per_frame"));
            if let Some((mean, max)) = mean.zip(figure(row, "max_ms")) {
                require(mean <= max + 1e-6, format!("{label} has a mean of {mean} ms and a maximum of {max}"));
            }
            // With no time to go by, its share is taken from its calls.
            let matters = figure(row, "calls_per_frame").is_some_and(|calls| calls > sum("calls_per_frame") / 100.0);
            require(mean.is_some() || !matters || may_lack_times, format!("{label} has no time"));
        }
        let Some((frame, max)) = run["frame_ms"]["mean"].as_f64().zip(run["frame_ms"]["max"].as_f64()) else {
            return found;
        };
        let programs = sum("gpu_ms_per_frame");
        require(programs <= 1.02 * frame, format!("the programs take {programs} ms of a frame of {frame}"));
        let findings = &run["findings"];
        let hitches =
            findings["worst_frames"].as_array().unwrap().iter().map(|hitch| hitch["frame_ms"].as_f64().unwrap());
        let worst = hitches.fold(frame, f64::max);
        require(worst <= max + 1e-6, format!("a frame takes {worst} ms, and the maximum is {max}"));
        if let Some(said) = findings["gpu_busy_pct"].as_f64() {
            let busy = 100.0 * run["gpu_busy_ms"].as_f64().unwrap() / frame;
            let fits = match findings["bound"].as_str() {
                Some("gpu") => busy >= 70.0,
                Some("cpu") => busy <= 70.0,
                Some(_) => busy < 85.0,
                None => true,
            };
            require(
                fits && (said - busy).abs() < 0.01,
                format!("the GPU is {busy}% busy, and the verdict is {findings}"),
            );
        }
        found
    }

    /// Whether it has one context that drew, on a driver that is no double.
    pub fn is_of_one_real_context(&self) -> bool {
        let contexts = self.run["contexts"].as_array().unwrap().iter().filter(|context| context["calls"] != 0);
        let renderers: Vec<&str> = contexts.map(|context| context["renderer"].as_str().unwrap()).collect();
        matches!(renderers[..], [name] if ["llvmpipe", "softpipe", "zink"].iter().any(|real| name.starts_with(real)))
    }
}
