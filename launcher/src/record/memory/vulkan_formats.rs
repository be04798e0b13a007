//! Vulkan's core formats. An image's size comes from the driver, so these sizes serve only for uploads.

/// The blocks of ASTC's formats, in the order that both APIs give them.
#[rustfmt::skip]
pub const ASTC: [[u32; 2]; 14] =
    [[4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8], [10, 5], [10, 6], [10, 8], [10, 10], [12, 10], [12, 12]];
const FIRST_COMPRESSED: u32 = 131;
const FIRST_ASTC: u32 = 157;

const BYTE: &str = "UNORM SNORM USCALED SSCALED UINT SINT SRGB";
const PACKED: &str = "UNORM SNORM USCALED SSCALED UINT SINT";
const SHORT: &str = "UNORM SNORM USCALED SSCALED UINT SINT SFLOAT";
const WORD: &str = "UINT SINT SFLOAT";
const COLOUR: &str = "UNORM SRGB";
const SIGNED: &str = "UNORM SNORM";

/// From format 1 on: channels, the bytes of a block, and each way to read them.
#[rustfmt::skip]
const FORMATS: &[(&str, u64, &str)] = &[
    ("R4G4", 1, "UNORM"), ("R4G4B4A4", 2, "UNORM"), ("B4G4R4A4", 2, "UNORM"), ("R5G6B5", 2, "UNORM"),
    ("B5G6R5", 2, "UNORM"), ("R5G5B5A1", 2, "UNORM"), ("B5G5R5A1", 2, "UNORM"), ("A1R5G5B5", 2, "UNORM"),
    ("R8", 1, BYTE), ("R8G8", 2, BYTE), ("R8G8B8", 3, BYTE), ("B8G8R8", 3, BYTE), ("R8G8B8A8", 4, BYTE),
    ("B8G8R8A8", 4, BYTE), ("A8B8G8R8", 4, BYTE), ("A2R10G10B10", 4, PACKED), ("A2B10G10R10", 4, PACKED),
    ("R16", 2, SHORT), ("R16G16", 4, SHORT), ("R16G16B16", 6, SHORT), ("R16G16B16A16", 8, SHORT),
    ("R32", 4, WORD), ("R32G32", 8, WORD), ("R32G32B32", 12, WORD), ("R32G32B32A32", 16, WORD),
    ("R64", 8, WORD), ("R64G64", 16, WORD), ("R64G64B64", 24, WORD), ("R64G64B64A64", 32, WORD),
    ("B10G11R11", 4, "UFLOAT"), ("E5B9G9R9", 4, "UFLOAT"), ("D16", 2, "UNORM"), ("X8_D24", 4, "UNORM"),
    ("D32", 4, "SFLOAT"), ("S8", 1, "UINT"), ("D16_UNORM_S8", 2, "UINT"), ("D24_UNORM_S8", 4, "UINT"),
    ("D32_SFLOAT_S8", 4, "UINT"),
    ("BC1_RGB", 8, COLOUR), ("BC1_RGBA", 8, COLOUR), ("BC2", 16, COLOUR), ("BC3", 16, COLOUR), ("BC4", 8, SIGNED),
    ("BC5", 16, SIGNED), ("BC6H", 16, "UFLOAT SFLOAT"), ("BC7", 16, COLOUR), ("ETC2_R8G8B8", 8, COLOUR),
    ("ETC2_R8G8B8A1", 8, COLOUR), ("ETC2_R8G8B8A8", 16, COLOUR), ("EAC_R11", 8, SIGNED), ("EAC_R11G11", 16, SIGNED),
];

fn astc(format: u32) -> Option<[u32; 2]> {
    ASTC.get(format.checked_sub(FIRST_ASTC)? as usize / 2).copied()
}

fn row(format: u32) -> Option<(&'static str, u64, &'static str)> {
    static ALL: std::sync::LazyLock<Vec<(&str, u64, &str)>> = std::sync::LazyLock::new(|| {
        FORMATS.iter().flat_map(|&(name, bytes, ways)| ways.split(' ').map(move |way| (name, bytes, way))).collect()
    });
    ALL.get(format.checked_sub(1)? as usize).copied()
}

pub fn name(format: u32) -> String {
    match (row(format), astc(format)) {
        (Some((name, _, way)), _) => format!("{name}_{way}"),
        (_, Some([width, height])) => format!("ASTC_{width}x{height}_{}", ["SRGB", "UNORM"][format as usize % 2]),
        _ => format.to_string(),
    }
}

pub fn bytes(format: u32, size: [u32; 3]) -> Option<u64> {
    let plain = row(format).map(|(_, bytes, _)| ([if format < FIRST_COMPRESSED { 1 } else { 4 }; 2], bytes));
    plain.or_else(|| Some((astc(format)?, 16))).map(|(block, bytes)| in_blocks(size, block, bytes))
}

pub fn in_blocks([width, height, depth]: [u32; 3], block: [u32; 2], bytes: u64) -> u64 {
    [width.div_ceil(block[0]), height.div_ceil(block[1]), depth]
        .map(u64::from)
        .into_iter()
        .fold(bytes, u64::saturating_mul)
}
