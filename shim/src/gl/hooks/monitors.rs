//! Calls that use the game's own performance monitors, and the one that could see an error of fips's.

use super::prelude::*;
use crate::gl::current::with_context;
use crate::gl::monitors::Space;

hooks! {
    glGenPerfMonitorsAMD (n: Int, monitors: Ptr) => around(|c| c.yield_monitors(), |c, (), _| c.note_monitors(Space::Amd, Array(monitors, n).names(), true));
    glCreatePerfQueryINTEL (kind: Uint, query: Ptr) => around(|c| c.yield_monitors(), |c, (), _| c.note_monitors(Space::Intel, Array(query, 1).names(), true));
    glDeletePerfMonitorsAMD (n: Int, monitors: Ptr) => before(|c| c.note_monitors(Space::Amd, Array(monitors, n).names(), false));
    glDeletePerfQueryINTEL (query: Uint) => before(|c| c.note_monitors(Space::Intel, Array((&raw const query).cast(), 1).names(), false));
    glBeginPerfMonitorAMD glEndPerfMonitorAMD glBeginPerfQueryINTEL glEndPerfQueryINTEL (monitor: Uint) => before(|c| c.yield_monitors());
    glSelectPerfMonitorCountersAMD (monitor: Uint, enable: u8, group: Uint, count: Int, counters: Ptr) => before(|c| c.yield_monitors());
    glGetPerfMonitorCounterDataAMD glGetPerfQueryDataINTEL (monitor: Uint, what: Enum, size: Int, data: Ptr, written: Ptr) => before(|c| c.yield_monitors());
    glGetError () -> Enum => GetsError;
}

struct GetsError;

impl Hook<u32> for GetsError {
    #[inline(always)]
    fn run(self, Call { real, .. }: Call<impl Fn() -> u32 + Copy>) -> u32 {
        with_context(real, |context| {
            let latest = real();
            // GL keeps only the first error, so one that came after a held one would never have been recorded.
            context.take_held_error().unwrap_or(latest)
        })
    }
}
