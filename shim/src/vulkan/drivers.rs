//! What is known of each driver.

use ash::vk;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Driver {
    pub name: &'static str,
    /// It renders on the CPU, where each span costs a start of the rasterizer.
    pub is_software: bool,
    /// A timestamp is queued in every tile, so the next draw leaks into it unless a wait for an event drains them.
    pub needs_drain: bool,
    /// A timestamp inside a pass is that of the last tile.
    pub is_tiler: bool,
    /// Beginning any query applies the state for drawing, and crashes if that is incomplete.
    pub queries_need_draw_state: bool,
}

/// Lavapipe 22.3 has that crash and 25.0 has not. Both give their own version as 0.0.1, so Vulkan's tells them apart.
const SOUND_LAVAPIPE: u32 = vk::make_api_version(0, 1, 4, 0);

const DESKTOP: Driver =
    Driver { name: "desktop", is_software: false, needs_drain: false, is_tiler: false, queries_need_draw_state: false };
const SOFTWARE: Driver = Driver { name: "software", is_software: true, ..DESKTOP };
const TILER: Driver = Driver { name: "tiler", is_tiler: true, ..DESKTOP };

/// By PCI or Khronos id. Mesa's own id is that of lavapipe, and of its driver for Apple's GPUs.
const VENDORS: &[(u32, &str, Driver)] = &[
    (0x1002, "AMD", DESKTOP),
    (0x10de, "NVIDIA", DESKTOP),
    (0x8086, "Intel", DESKTOP),
    (0x1010, "Imagination", TILER),
    (0x106b, "Apple", TILER),
    (0x13b5, "Arm", TILER),
    (0x14e4, "Broadcom", TILER),
    (0x5143, "Qualcomm", TILER),
    (0x10005, "Mesa", TILER),
];

fn row(vendor: u32) -> Option<&'static (u32, &'static str, Driver)> {
    VENDORS.iter().find(|row| row.0 == vendor)
}

pub fn vendor_name(vendor: u32) -> String {
    row(vendor).map_or_else(|| format!("vendor {vendor:#x}"), |row| row.1.to_owned())
}

impl Driver {
    pub fn of(vendor: u32, kind: vk::PhysicalDeviceType, name: &str, api_version: u32) -> Self {
        match kind {
            _ if name.contains("llvmpipe") => Self {
                name: "lavapipe",
                needs_drain: true,
                queries_need_draw_state: api_version < SOUND_LAVAPIPE,
                ..SOFTWARE
            },
            vk::PhysicalDeviceType::CPU => SOFTWARE,
            _ => row(vendor).map_or(DESKTOP, |row| row.2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_device_gets_its_row() {
        let (cpu, gpu) = (vk::PhysicalDeviceType::CPU, vk::PhysicalDeviceType::INTEGRATED_GPU);
        let rows = [
            (0x10005, cpu, "llvmpipe (LLVM 15.0.6, 256 bits)", "lavapipe"),
            (0x1ae0, cpu, "SwiftShader Device (Subzero)", "software"),
            (0x10005, gpu, "Apple M1 (G13G B1)", "tiler"),
            (0x5143, gpu, "Turnip Adreno (TM) 740", "tiler"),
            (0x1002, gpu, "AMD Custom GPU 0405 (RADV VANGOGH)", "desktop"),
            (0x1234, gpu, "one that fips has never heard of", "desktop"),
        ];
        assert_eq!(
            rows.map(|(vendor, kind, name, _)| Driver::of(vendor, kind, name, vk::API_VERSION_1_3).name),
            rows.map(|row| row.3)
        );
    }
}
