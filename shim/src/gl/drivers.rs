//! What is known of each driver. `docs/measuring.md` gives the evidence.

use super::api::Gl;
use crate::wire::Method;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Driver {
    /// In order of preference; the fence clock is the last resort of every driver.
    pub clocks: &'static [Method],
    /// Which work it does inside the game's call, rather than later.
    pub in_call: InCall,
    pub probe: Probe,
    /// Fewer bits than the driver claims for its timers.
    pub timer_bits: u32,
    /// It renders on the CPU, where each span costs a start of the rasterizer.
    pub is_software: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum InCall {
    Nothing,
    VertexWork,
    Everything,
}

/// Whether a draw with rasterization off takes as long as that draw's vertex side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probe {
    True,
    /// It is believed as long as the driver is seen to run the vertex shader.
    Unproven,
    Untrue(&'static str),
}

const DESKTOP: Driver = Driver {
    clocks: &[Method::Timestamp, Method::Elapsed],
    in_call: InCall::Nothing,
    probe: Probe::Unproven,
    timer_bits: 64,
    is_software: false,
};
/// Its timers see little of the work, or measure the game's pauses too.
const SOFTWARE: Driver =
    Driver { clocks: &[], in_call: InCall::VertexWork, probe: Probe::True, is_software: true, ..DESKTOP };
/// A timestamp is that of the last tile.
const TILER: Driver =
    Driver { clocks: &[Method::Elapsed], probe: Probe::Untrue("it shades vertices again for each tile"), ..DESKTOP };

/// The first row whose words all occur in the lower-case vendor and renderer applies.
const DRIVERS: &[(&[&str], Driver)] = &[
    (&["zink", "llvmpipe"], Driver { probe: Probe::True, is_software: true, ..DESKTOP }),
    (&["virgl"], DESKTOP),
    (&["angle", "swiftshader"], Driver { in_call: InCall::Nothing, probe: Probe::Unproven, ..SOFTWARE }),
    (&["angle ("], DESKTOP),
    (&["llvmpipe"], SOFTWARE),
    (&["softpipe"], Driver { in_call: InCall::Everything, ..SOFTWARE }),
    (&["software"], Driver { in_call: InCall::Nothing, probe: Probe::Unproven, ..SOFTWARE }),
    (&["freedreno"], TILER),
    (&["adreno"], TILER),
    (&["mali"], TILER),
    (&["powervr"], TILER),
    (&["broadcom"], TILER),
    (&["vivante"], TILER),
    (&["apple"], TILER),
    (&["radeonsi"], RADEONSI),
    (&["radeon", "drm 3."], RADEONSI),
    (&["intel", "(hsw"], CROCUS),
    (&["intel", "(ivb"], CROCUS),
    (&["intel", "(byt"], CROCUS),
    (&["intel", "(snb"], CROCUS),
];

const RADEONSI: Driver =
    Driver { probe: Probe::Untrue("it leaves out the vertex work that feeds only the fragment shader"), ..DESKTOP };
const CROCUS: Driver = Driver { timer_bits: 36, ..DESKTOP };

impl Driver {
    pub fn of(gl: &Gl) -> Self {
        Self::named(&format!("{} {}", gl.vendor, gl.renderer))
    }

    /// Whether a clock gives true figures here, even if it is not the one preferred.
    pub fn is_true(&self, clock: Method) -> bool {
        clock == Method::Fence || self.clocks.contains(&clock) || self.in_call == InCall::Everything
    }

    fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        DRIVERS.iter().find(|(words, _)| words.iter().all(|word| name.contains(word))).map_or(DESKTOP, |row| row.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layered_driver_is_not_taken_for_the_one_beneath_it() {
        let first_clock = |name| Driver::named(name).clocks.first().copied();
        assert_eq!(first_clock("Mesa llvmpipe (LLVM 15.0.6, 256 bits)"), None);
        assert_eq!(first_clock("Mesa zink Vulkan 1.4(llvmpipe (LLVM 15.0.6, 256 bits))"), Some(Method::Timestamp));
        assert_eq!(first_clock("Mesa zink Vulkan 1.3(Turnip Adreno (TM) 740)"), Some(Method::Elapsed));
        assert_eq!(first_clock("NVIDIA Corporation NVIDIA H100/PCIe/SSE2"), Some(Method::Timestamp));
    }
}
