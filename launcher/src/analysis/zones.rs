//! Lays spans out for a timeline: on lanes where none overlap, and inside their scopes.

use fips_shim::wire::Nanos;

use super::frame::TimedSpan;
use super::programs::ProgramIndex;
use super::scopes::{ScopeIndex, Scopes};

/// Work that overlaps goes on further lanes, since one lane can only nest.
const MAX_LANES: usize = 16;

/// Where each lane of one context ends so far.
#[derive(Default)]
pub struct Lanes(Vec<Nanos>);

impl Lanes {
    /// Puts each span on the first lane that is free, after those of earlier calls. A span keeps its tag. Also returns
    /// the number of spans that found no room.
    pub fn place<T>(&mut self, mut spans: Vec<(T, TimedSpan)>) -> (Vec<Vec<(T, TimedSpan)>>, usize) {
        spans.sort_by_key(|(_, span)| span.start);
        let (mut lanes, mut left_out) = (Vec::new(), 0);
        self.0.resize(MAX_LANES, Nanos::ZERO);
        for (tag, mut span) in spans {
            if !span.method.places_spans() {
                span.start = span.start.max(self.0[0]);
            }
            let Some(index) = self.0.iter().position(|&end| end <= span.start) else {
                left_out += 1;
                continue;
            };
            self.0[index] = span.start + span.duration;
            lanes.resize_with(lanes.len().max(index + 1), Vec::new);
            lanes[index].push((tag, span));
        }
        (lanes, left_out)
    }
}

#[derive(Clone, Copy)]
pub enum ZoneKind {
    Scope(ScopeIndex),
    Program(ProgramIndex),
}

pub struct Zone {
    pub subject: ZoneKind,
    /// The number of zones around it.
    pub depth: usize,
    pub start: Nanos,
    pub end: Nanos,
}

/// The zones of one frame's spans on one lane. Each scope comes before what it holds, and lasts from its first span to
/// its last.
pub fn nest<'a>(spans: impl Iterator<Item = &'a TimedSpan>, scopes: &Scopes) -> Vec<Zone> {
    let (mut zones, mut open) = (Vec::<Zone>::new(), Vec::<(ScopeIndex, usize)>::new());
    for span in spans {
        let (start, end) = (span.start, span.start + span.duration);
        let path = scopes.descent(span.scope);
        open.truncate(open.iter().zip(&path).take_while(|(open, scope)| open.0 == **scope).count());
        for &scope in &path[open.len()..] {
            zones.push(Zone { subject: ZoneKind::Scope(scope), depth: open.len(), start, end });
            open.push((scope, zones.len() - 1));
        }
        open.iter().for_each(|&(_, index)| zones[index].end = end);
        zones.push(Zone { subject: ZoneKind::Program(span.program), depth: open.len(), start, end });
    }
    zones
}
