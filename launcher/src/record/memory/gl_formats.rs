//! OpenGL's formats. Their sizes are estimates: a driver may pad or compress. All pad three channels to four.

use glow::*;

type Names = &'static [(u32, &'static str)];

/// The side of a block and its bytes, and the formats that have those.
#[rustfmt::skip]
const SIZED: [(u32, u64, Names); 7] = [
    (1, 1, &[
        (0x8229, "R8"), (0x8F94, "R8_SNORM"), (0x8231, "R8I"), (0x8232, "R8UI"), (0x8FBD, "SR8"), (0x803B, "ALPHA4"),
        (0x803C, "ALPHA8"), (0x803F, "LUMINANCE4"), (0x8040, "LUMINANCE8"), (0x804A, "INTENSITY4"),
        (0x804B, "INTENSITY8"), (0x8C46, "SLUMINANCE"), (0x8C47, "SLUMINANCE8"), (0x2A10, "R3_G3_B2"),
        (0x1901, "STENCIL_INDEX"), (0x8D46, "STENCIL_INDEX1"), (0x8D47, "STENCIL_INDEX4"), (0x8D48, "STENCIL_INDEX8"),
        (0x8043, "LUMINANCE4_ALPHA4"),
    ]),
    (1, 2, &[
        (0x822B, "RG8"), (0x8F95, "RG8_SNORM"), (0x8237, "RG8I"), (0x8238, "RG8UI"), (0x8FBE, "SRG8"), (0x822A, "R16"),
        (0x8F98, "R16_SNORM"), (0x822D, "R16F"), (0x8233, "R16I"), (0x8234, "R16UI"), (0x804F, "RGB4"),
        (0x8050, "RGB5"), (0x8D62, "RGB565"), (0x8055, "RGBA2"), (0x8056, "RGBA4"), (0x8057, "RGB5_A1"),
        (0x803D, "ALPHA12"), (0x803E, "ALPHA16"), (0x881C, "ALPHA16F"), (0x8041, "LUMINANCE12"),
        (0x8042, "LUMINANCE16"), (0x881E, "LUMINANCE16F"), (0x804C, "INTENSITY12"), (0x804D, "INTENSITY16"),
        (0x881D, "INTENSITY16F"), (0x8044, "LUMINANCE6_ALPHA2"), (0x8045, "LUMINANCE8_ALPHA8"),
        (0x8C44, "SLUMINANCE_ALPHA"), (0x8C45, "SLUMINANCE8_ALPHA8"), (0x81A5, "DEPTH_COMPONENT16"),
        (0x8D49, "STENCIL_INDEX16"),
    ]),
    (1, 4, &[
        (0x8051, "RGB8"), (0x8F96, "RGB8_SNORM"), (0x8D8F, "RGB8I"), (0x8D7D, "RGB8UI"), (0x8C40, "SRGB"),
        (0x8C41, "SRGB8"), (0x8058, "RGBA8"), (0x8F97, "RGBA8_SNORM"), (0x8D8E, "RGBA8I"), (0x8D7C, "RGBA8UI"),
        (0x8C42, "SRGB_ALPHA"), (0x8C43, "SRGB8_ALPHA8"), (0x93A1, "BGRA8"), (0x8052, "RGB10"), (0x8059, "RGB10_A2"),
        (0x906F, "RGB10_A2UI"), (0x8C3A, "R11F_G11F_B10F"), (0x8C3D, "RGB9_E5"), (0x822C, "RG16"),
        (0x8F99, "RG16_SNORM"), (0x822F, "RG16F"), (0x8239, "RG16I"), (0x823A, "RG16UI"), (0x822E, "R32F"),
        (0x8235, "R32I"), (0x8236, "R32UI"), (0x8816, "ALPHA32F"), (0x8818, "LUMINANCE32F"), (0x8817, "INTENSITY32F"),
        (0x8046, "LUMINANCE12_ALPHA4"), (0x8047, "LUMINANCE12_ALPHA12"), (0x8048, "LUMINANCE16_ALPHA16"),
        (0x881F, "LUMINANCE_ALPHA16F"), (0x1902, "DEPTH_COMPONENT"), (0x81A6, "DEPTH_COMPONENT24"),
        (0x81A7, "DEPTH_COMPONENT32"), (0x8CAC, "DEPTH_COMPONENT32F"), (0x84F9, "DEPTH_STENCIL"),
        (0x88F0, "DEPTH24_STENCIL8"),
    ]),
    (1, 8, &[
        (0x8053, "RGB12"), (0x8054, "RGB16"), (0x8F9A, "RGB16_SNORM"), (0x881B, "RGB16F"), (0x8D89, "RGB16I"),
        (0x8D77, "RGB16UI"), (0x805A, "RGBA12"), (0x805B, "RGBA16"), (0x8F9B, "RGBA16_SNORM"), (0x881A, "RGBA16F"),
        (0x8D88, "RGBA16I"), (0x8D76, "RGBA16UI"), (0x8230, "RG32F"), (0x823B, "RG32I"), (0x823C, "RG32UI"),
        (0x8819, "LUMINANCE_ALPHA32F"), (0x8CAD, "DEPTH32F_STENCIL8"),
    ]),
    (1, 16, &[
        (0x8815, "RGB32F"), (0x8D83, "RGB32I"), (0x8D71, "RGB32UI"), (0x8814, "RGBA32F"), (0x8D82, "RGBA32I"),
        (0x8D70, "RGBA32UI"),
    ]),
    (4, 8, &[
        (0x83F0, "RGB_S3TC_DXT1"), (0x83F1, "RGBA_S3TC_DXT1"), (0x8C4C, "SRGB_S3TC_DXT1"),
        (0x8C4D, "SRGB_ALPHA_S3TC_DXT1"), (0x8DBB, "RED_RGTC1"), (0x8DBC, "SIGNED_RED_RGTC1"),
        (0x8C70, "LUMINANCE_LATC1"), (0x8D64, "ETC1_RGB8"), (0x9274, "RGB8_ETC2"), (0x9275, "SRGB8_ETC2"),
        (0x9276, "RGB8_PUNCHTHROUGH_ALPHA1_ETC2"), (0x9277, "SRGB8_PUNCHTHROUGH_ALPHA1_ETC2"), (0x9270, "R11_EAC"),
        (0x9271, "SIGNED_R11_EAC"), (0x83A0, "RGB_S3TC"), (0x83A1, "RGB4_S3TC"), (0x8225, "COMPRESSED_RED"),
        (0x84ED, "COMPRESSED_RGB"), (0x8C48, "COMPRESSED_SRGB"),
    ]),
    (4, 16, &[
        (0x83F2, "RGBA_S3TC_DXT3"), (0x83F3, "RGBA_S3TC_DXT5"), (0x8C4E, "SRGB_ALPHA_S3TC_DXT3"),
        (0x8C4F, "SRGB_ALPHA_S3TC_DXT5"), (0x8DBD, "RG_RGTC2"), (0x8DBE, "SIGNED_RG_RGTC2"),
        (0x8C72, "LUMINANCE_ALPHA_LATC2"), (0x8E8C, "RGBA_BPTC_UNORM"), (0x8E8D, "SRGB_ALPHA_BPTC_UNORM"),
        (0x8E8E, "RGB_BPTC_SIGNED_FLOAT"), (0x8E8F, "RGB_BPTC_UNSIGNED_FLOAT"), (0x9278, "RGBA8_ETC2_EAC"),
        (0x9279, "SRGB8_ALPHA8_ETC2_EAC"), (0x9272, "RG11_EAC"), (0x9273, "SIGNED_RG11_EAC"), (0x83A2, "RGBA_S3TC"),
        (0x83A3, "RGBA4_S3TC"), (0x8226, "COMPRESSED_RG"), (0x84EE, "COMPRESSED_RGBA"),
        (0x8C49, "COMPRESSED_SRGB_ALPHA"), (0x84E9, "COMPRESSED_ALPHA"), (0x84EA, "COMPRESSED_LUMINANCE"),
        (0x84EB, "COMPRESSED_LUMINANCE_ALPHA"), (0x84EC, "COMPRESSED_INTENSITY"),
    ]),
];
/// Formats with no size, each with its channels. The oldest programs give only that number.
#[rustfmt::skip]
const UNSIZED: [(u32, &str, u64); 15] = [
    (RED, "RED", 1), (ALPHA, "ALPHA", 1), (LUMINANCE, "LUMINANCE", 1), (0x8049, "INTENSITY", 1), (1, "LUMINANCE", 1),
    (RG, "RG", 2), (LUMINANCE_ALPHA, "LUMINANCE_ALPHA", 2), (2, "LUMINANCE_ALPHA", 2),
    (RGB, "RGB", 3), (BGR, "BGR", 3), (3, "RGB", 3),
    (RGBA, "RGBA", 4), (BGRA, "BGRA", 4), (0x8000, "ABGR", 4), (4, "RGBA", 4),
];
/// The first of ASTC's formats, in linear and in sRGB. The others follow in the order of their blocks.
const ASTC: [(u32, &str); 2] = [(0x93B0, "RGBA"), (0x93D0, "SRGB8_ALPHA8")];
const HALF_FLOAT_OES: u32 = 0x8D61;

fn sized(format: u32) -> Option<(u32, u64, &'static str)> {
    SIZED.iter().find_map(|&(side, bytes, names)| Some((side, bytes, names.iter().find(|name| name.0 == format)?.1)))
}

fn astc(format: u32) -> Option<([u32; 2], &'static str)> {
    ASTC.iter()
        .find_map(|&(first, name)| Some((*super::vulkan_formats::ASTC.get(format.checked_sub(first)? as usize)?, name)))
}

pub fn name(format: u32) -> String {
    let plain = sized(format).map(|row| row.2).or_else(|| Some(UNSIZED.iter().find(|row| row.0 == format)?.1));
    let astc = || astc(format).map(|([width, height], name)| format!("{name}_ASTC_{width}x{height}"));
    plain.map(str::to_owned).or_else(astc).unwrap_or_else(|| format!("{format:#x}"))
}

/// Of one image. `kind` is the type that an unsized format takes its size from, or 0.
pub fn bytes(format: u32, kind: u32, size: [u32; 3]) -> Option<u64> {
    let by_type = || {
        let channels = UNSIZED.iter().find(|row| row.0 == format)?.2;
        Some(([1; 2], with_type(channels, kind).unwrap_or(channels).next_power_of_two()))
    };
    let known = sized(format).map(|(side, bytes, _)| ([side; 2], bytes)).or_else(|| Some((astc(format)?.0, 16)));
    known.or_else(by_type).map(|(block, bytes)| super::vulkan_formats::in_blocks(size, block, bytes))
}

/// Of a pixel that the game hands over.
pub fn pixel_bytes(format: u32, kind: u32) -> Option<u64> {
    let channels = match format {
        RG_INTEGER => 2,
        RGB_INTEGER | BGR_INTEGER | SRGB => 3,
        RGBA_INTEGER | BGRA_INTEGER | SRGB_ALPHA => 4,
        _ => UNSIZED.iter().find(|row| row.0 == format).map_or(1, |row| row.2),
    };
    with_type(channels, kind)
}

fn with_type(channels: u64, kind: u32) -> Option<u64> {
    Some(match kind {
        BYTE | UNSIGNED_BYTE => channels,
        SHORT | UNSIGNED_SHORT | HALF_FLOAT | HALF_FLOAT_OES => 2 * channels,
        INT | UNSIGNED_INT | FLOAT => 4 * channels,
        UNSIGNED_BYTE_3_3_2 | UNSIGNED_BYTE_2_3_3_REV => 1,
        UNSIGNED_SHORT_4_4_4_4 | UNSIGNED_SHORT_5_5_5_1 | UNSIGNED_SHORT_5_6_5..=UNSIGNED_SHORT_1_5_5_5_REV => 2,
        UNSIGNED_INT_8_8_8_8 | UNSIGNED_INT_8_8_8_8_REV | UNSIGNED_INT_10_10_10_2 | UNSIGNED_INT_2_10_10_10_REV => 4,
        UNSIGNED_INT_24_8 | UNSIGNED_INT_10F_11F_11F_REV | UNSIGNED_INT_5_9_9_9_REV => 4,
        FLOAT_32_UNSIGNED_INT_24_8_REV => 8,
        _ => return None,
    })
}
