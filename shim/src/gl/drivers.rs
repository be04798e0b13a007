//! What is known of each driver. That of hardware comes from the drivers' sources.
//!
//! - llvmpipe's timers see about one tile, and none of the vertex work. A tiler's timestamp covers one tile too.
//! - iris and crocus keep timers and counters in the render batch, and dispatches in another.
//! - asahi's timer spans the whole pass, and counting invocations changes its shaders.
//! - radeonsi with rasterization off leaves out the vertex work that feeds only the fragment shader, so its probe uses an
//!   empty scissor box.
//! - On a tiler, asking for a result can wait for it.

use super::api::Gl;
use crate::wire::Method;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Driver {
    pub name: &'static str,
    /// In order of preference; the fence clock is the last resort of every driver.
    pub clocks: &'static [Method],
    /// Which work it does inside the game's call, rather than later.
    pub in_call: InCall,
    pub probe: Probe,
    /// Fewer bits than the driver claims for its timers.
    pub timer_bits: u32,
    /// It renders on the CPU, where each span costs a start of the rasterizer.
    pub is_software: bool,
    /// How many calls are sure to fit in one batch, where a full batch is submitted in the middle of a call.
    pub calls_in_a_batch: Option<u32>,
    /// Its timers and counters are in a batch that dispatches are not in.
    pub misses_compute: bool,
    /// Asking whether a result is ready may wait for it.
    pub polls_block: bool,
    pub allows_statistics: bool,
    /// With rasterization off it drops the vertex work that only feeds fragments, so the probe uses an empty scissor box.
    pub drops_varyings: bool,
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
    name: "desktop",
    clocks: &[Method::Timestamp, Method::Elapsed],
    in_call: InCall::Nothing,
    probe: Probe::Unproven,
    timer_bits: 64,
    is_software: false,
    // A batch has 64 KiB or more, and a draw that changes every state takes about 1.5 KB.
    calls_in_a_batch: Some(48),
    misses_compute: false,
    polls_block: false,
    allows_statistics: true,
    drops_varyings: false,
};
/// It submits when the game flushes, and a flush of fips's would end a render pass.
const LAYERED: Driver = Driver { name: "layered", calls_in_a_batch: None, ..DESKTOP };
/// Its timers see little of the work, or measure the game's pauses too.
const SOFTWARE: Driver = Driver { name: "software", clocks: &[], is_software: true, ..LAYERED };
const LLVMPIPE: Driver = Driver { in_call: InCall::VertexWork, probe: Probe::True, ..SOFTWARE };
/// A timestamp is that of the last tile.
const TILER: Driver = Driver {
    name: "tiler",
    clocks: &[Method::Elapsed],
    probe: Probe::Untrue("it shades vertices again for each tile"),
    polls_block: true,
    ..LAYERED
};
/// Its timer spans the whole pass, and counting invocations changes the shader.
const ASAHI: Driver = Driver { name: "asahi", clocks: &[], allows_statistics: false, ..TILER };
const RADEONSI: Driver = Driver { name: "radeonsi", drops_varyings: true, ..DESKTOP };
const IRIS: Driver = Driver { name: "iris", misses_compute: true, ..DESKTOP };
const CROCUS: Driver = Driver { name: "crocus", timer_bits: 36, calls_in_a_batch: Some(16), ..IRIS };

/// The first row whose words all occur in the lower-case vendor and renderer applies.
const DRIVERS: &[(&[&str], Driver)] = &[
    (&["zink", "llvmpipe"], Driver { name: "zink on lavapipe", probe: Probe::True, is_software: true, ..LAYERED }),
    (&["virgl", "llvmpipe"], SOFTWARE),
    (&["angle (", "llvmpipe"], SOFTWARE),
    (&["llvmpipe"], LLVMPIPE),
    (&["softpipe"], Driver { in_call: InCall::Everything, ..LLVMPIPE }),
    (&["swiftshader"], SOFTWARE),
    (&["software"], SOFTWARE),
    (&["mesa", "apple"], ASAHI),
    (&["asahi"], ASAHI),
    (&["freedreno"], TILER),
    (&["adreno"], TILER),
    (&["mali"], TILER),
    (&["powervr"], TILER),
    (&["broadcom"], TILER),
    (&["v3d"], TILER),
    (&["vivante"], TILER),
    (&["apple"], TILER),
    (&["zink"], LAYERED),
    (&["virgl"], LAYERED),
    (&["angle ("], LAYERED),
    (&["radeonsi"], RADEONSI),
    (&["radeon", "drm 3."], RADEONSI),
    (&["amd", "drm 3."], RADEONSI),
    (&["intel", "(hsw"], CROCUS),
    (&["intel", "(ivb"], CROCUS),
    (&["intel", "(byt"], CROCUS),
    (&["intel", "(snb"], CROCUS),
    (&["mesa", "intel"], IRIS),
];

impl Driver {
    pub fn of(gl: &Gl) -> Self {
        Self::named(&format!("{} {}", gl.vendor, gl.renderer))
    }

    /// Whether a clock gives true figures here, even if it is not the one preferred.
    pub fn is_true(&self, clock: Method) -> bool {
        clock.is_fenced() || self.clocks.contains(&clock) || self.in_call == InCall::Everything
    }

    /// Whether all of its work is done by the thread that calls it. A game's script may undo what the launcher set.
    pub fn stays_on_one_thread(&self) -> bool {
        let is_set = |&(name, value): &(&str, &str)| std::env::var_os(name).is_some_and(|found| found == value);
        self.in_call > InCall::Nothing && Method::ONE_THREAD.iter().all(is_set)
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
    fn each_renderer_gets_its_row() {
        let rows = [
            ("Mesa llvmpipe (LLVM 15.0.6, 256 bits)", "software"),
            ("Mesa zink Vulkan 1.4(llvmpipe (LLVM 15.0.6, 256 bits))", "zink on lavapipe"),
            ("Google Inc. (Mesa) ANGLE (Mesa, llvmpipe (LLVM 15.0.6 256 bits), OpenGL 4.5)", "software"),
            ("Mesa virgl (llvmpipe (LLVM 15.0.6, 256 bits))", "software"),
            ("Mesa virgl (AMD Radeon RX 6800 (radeonsi, navi21, LLVM 15.0.6, DRM 3.49))", "layered"),
            ("Mesa zink Vulkan 1.3(Intel(R) Xe Graphics (TGL GT2))", "layered"),
            ("Mesa zink Vulkan 1.3(Turnip Adreno (TM) 740)", "tiler"),
            ("Mesa zink Vulkan 1.2(V3D 7.1.7)", "tiler"),
            ("Google Inc. (ARM) ANGLE (ARM, Mali-G78, OpenGL ES 3.2)", "tiler"),
            ("Google Inc. (Qualcomm) ANGLE (Qualcomm, Adreno (TM) 650, OpenGL ES 3.2)", "tiler"),
            ("Mesa Mali-G52 r1 (Panfrost)", "tiler"),
            ("Apple Apple M2", "tiler"),
            ("Mesa Apple M1 (G13G B1)", "asahi"),
            ("AMD AMD Custom GPU 0405 (vangogh, LLVM 15.0.6, DRM 3.49, 6.1.52)", "radeonsi"),
            ("X.Org AMD RENOIR (DRM 3.40.0, 5.10.0, LLVM 11.0.1)", "radeonsi"),
            ("Intel Mesa Intel(R) Xe Graphics (TGL GT2)", "iris"),
            ("Intel Mesa Intel(R) HD Graphics 4600 (HSW GT2)", "crocus"),
            ("NVIDIA Corporation NVIDIA H100/PCIe/SSE2", "desktop"),
        ];
        assert_eq!(rows.map(|(name, _)| (name, Driver::named(name).name)), rows);
    }
}
