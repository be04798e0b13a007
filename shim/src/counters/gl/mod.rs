//! OpenGL's two counter extensions behind one interface. The shim measures through it, and the launcher lists.

mod amd;
mod intel;

use std::ffi::{CStr, c_void};

use crate::counters::{Counter, Source, Values, glob};

pub type Loader<'a> = &'a dyn Fn(&CStr) -> *const c_void;

/// Whole numbers that are levels or means rather than counts. No driver says so itself.
const LEVELS: [&str; 6] = ["*AVG *", "*Frequency*", "GPIN_*", "metric-*ipc", "metric-*_per_*", "metric-*_overhead"];
/// The most groups in a driver, or counters in a group, that are believed.
const MAX_ITEMS: usize = 1 << 16;

/// How a driver's monitors behave.
#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// One stream serves the whole system. Any begin can fail, and the set can change only once every result is read.
    pub has_one_stream: bool,
    /// The CPU counts, and any read or poll takes the count since the last one.
    pub reads_destroy: bool,
}

/// Any of these calls may raise a GL error.
pub trait Extension: Source + Send {
    fn name(&self) -> &'static str;
    fn quirks(&self) -> Quirks;
    /// The counters are in order of id, and make up one pass.
    fn create(&self, counters: &[Counter]) -> u32;
    fn delete(&self, monitor: u32);
    fn begin(&self, monitor: u32);
    fn end(&self, monitor: u32);
    /// Never waits. Returns whether the result was ready. `counters` are those that the monitor was created with.
    fn read(&mut self, monitor: u32, counters: &[Counter], values: &mut Values) -> bool;
}

/// Makes no GL call. `has` takes an extension's name without `GL_`.
///
/// # Safety
/// `loader` gives a context's functions, and the result is used only while that context is current.
pub unsafe fn open(has: impl Fn(&str) -> bool, loader: Loader, renderer: &str) -> Option<Box<dyn Extension>> {
    // Where there are both, the AMD one hides most of each set of counters.
    let intel = has("INTEL_performance_query").then(|| intel::Intel::load(loader)).flatten();
    let amd = || has("AMD_performance_monitor").then(|| amd::Amd::load(loader, renderer)).flatten();
    intel.map(|intel| Box::new(intel) as _).or_else(|| Some(Box::new(amd()?) as _))
}

/// Defines `Functions`, which loads only if the driver has them all.
macro_rules! functions {
    ($($field:ident = $name:literal ($($argument:ty),*);)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*),)*
        }

        impl Functions {
            fn load(loader: Loader) -> Option<Self> {
                // SAFETY: GL gives a function of this name this signature, and null becomes `None`.
                Some(Self {$($field: unsafe {
                    std::mem::transmute::<*const std::ffi::c_void, Option<unsafe extern "C" fn($($argument),*)>>(loader($name))
                }?,)*})
            }
        }
    };
}
use functions;

/// Calls a getter with a buffer and its size, less one byte that stays NUL.
fn text(get: impl FnOnce(*mut u8, u32)) -> String {
    let mut buffer = [0; 512];
    get(buffer.as_mut_ptr(), buffer.len() as u32 - 1);
    CStr::from_bytes_until_nul(&buffer).map(|text| text.to_string_lossy().into_owned()).unwrap_or_default()
}

fn is_level(name: &str) -> bool {
    LEVELS.iter().any(|pattern| glob(pattern, name))
}

/// Room for a result, aligned for any value.
#[derive(Default)]
struct Buffer(Vec<u64>);

impl Buffer {
    /// `get` fills the buffer, and returns how many bytes it wrote.
    fn fill(&mut self, size: usize, get: impl FnOnce(*mut c_void) -> usize) -> &[u8] {
        self.0.resize(size.div_ceil(8), 0);
        let written = get(self.0.as_mut_ptr().cast());
        // SAFETY: the vector holds at least `size` bytes, and all are initialised.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), written.min(size)) }
    }
}
