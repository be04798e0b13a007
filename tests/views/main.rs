//! The HTML report, the timeline, the live view and the findings.
