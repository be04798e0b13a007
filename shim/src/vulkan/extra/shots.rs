//! Reads a copy of an attachment back, and turns such readings into differences and pictures.

use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout};

use super::copies::{Copy, Source};
use super::images::{Part, Shape, barrier};
use crate::core::comparing::{BACKGROUND, Comparer, Images};
use crate::vulkan::api::Vk;
use crate::vulkan::flight::Mapped;
use crate::vulkan::kept::owned::Maker;
use crate::wire::ProgramKey;
use crate::wire::experiments::TrialKey;
use crate::wire::pictures::{MAX_SIDE, Picture, Values};

/// Every device can blit any colour to it.
const COLOURS: vk::Format = vk::Format::R16G16B16A16_SFLOAT;
pub const UNREADABLE: &str = "its target holds no colours that can be read";

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Bytes,
    /// A blit has made them linear.
    Srgb,
    Floats,
    Depth16,
    Depth24,
    Depth32,
}

/// The area that a pass drew to, in the first layer of one attachment.
pub struct Shot {
    pub program: ProgramKey,
    pub trial: Option<TrialKey>,
    /// The game's.
    pub view: vk::ImageView,
    area: vk::Rect2D,
    encoding: Encoding,
    is_screen: bool,
    /// Without the program, with it, and perhaps with its variant.
    pub readings: Vec<Mapped>,
}

fn encoding_of(maker: &Maker, format: vk::Format) -> Option<Encoding> {
    let encoding = match (format, format.as_raw()) {
        (vk::Format::D16_UNORM | vk::Format::D16_UNORM_S8_UINT, _) => return Some(Encoding::Depth16),
        (vk::Format::X8_D24_UNORM_PACK32 | vk::Format::D24_UNORM_S8_UINT, _) => return Some(Encoding::Depth24),
        (vk::Format::D32_SFLOAT | vk::Format::D32_SFLOAT_S8_UINT, _) => return Some(Encoding::Depth32),
        // Formats are numbered in groups, each of one layout in every kind of number.
        (_, 1..=8) => Some(Encoding::Bytes),
        (_, raw @ 9..=57) => [(0, Encoding::Bytes), (1, Encoding::Floats), (6, Encoding::Srgb)]
            .into_iter()
            .find(|kind| kind.0 == (raw - 9) % 7)
            .map(|kind| kind.1),
        (_, raw @ 58..=69) => ((raw - 58) % 6 == 0).then_some(Encoding::Bytes),
        (_, raw @ 70..=97) => [(0, Encoding::Bytes), (1, Encoding::Floats), (6, Encoding::Floats)]
            .into_iter()
            .find(|kind| kind.0 == (raw - 70) % 7)
            .map(|kind| kind.1),
        (_, 100 | 103 | 106 | 109 | 122 | 123) => Some(Encoding::Floats),
        _ => None,
    };
    let ((physical, get), mut properties) = (maker.physical, vk::FormatProperties::default());
    // SAFETY: the device is alive during the game's submit.
    unsafe { get(physical, format, &mut properties) };
    encoding.filter(|_| properties.optimal_tiling_features.contains(vk::FormatFeatureFlags::BLIT_SRC))
}

impl Encoding {
    fn values(self) -> Values {
        match self {
            Self::Bytes | Self::Srgb => Values::Bytes,
            Self::Floats => Values::Floats,
            Self::Depth16 | Self::Depth24 | Self::Depth32 => Values::Depth,
        }
    }

    fn bits(self) -> usize {
        match self {
            Self::Bytes | Self::Srgb | Self::Floats => 64,
            Self::Depth16 => 16,
            Self::Depth24 => 32,
            Self::Depth32 => 32,
        }
    }

    fn decode(self, pixel: u64) -> [f32; 4] {
        let [red, green, blue, alpha] = [0, 16, 32, 48].map(|shift| from_half((pixel >> shift) as u16));
        let encoded = |light: f32| if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * gamma(light) - 0.055 };
        match self {
            Self::Bytes | Self::Floats => [red, green, blue, alpha],
            Self::Srgb => [encoded(red), encoded(green), encoded(blue), alpha],
            Self::Depth16 => [pixel as f32 / 65_535.0; 4],
            Self::Depth24 => [(pixel & 0xff_ffff) as f32 / 16_777_215.0; 4],
            Self::Depth32 => [f32::from_bits(pixel as u32); 4],
        }
    }
}

/// To the power of 1 / 2.4, which is 0.011010101... in binary. The shim has no maths library but for square roots.
fn gamma(light: f32) -> f32 {
    let fourth = light.sqrt().sqrt();
    std::iter::successors(Some(fourth.sqrt()), |root| Some(root.sqrt().sqrt())).take(6).product::<f32>() * fourth
}

fn from_half(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff) << 13);
    match bits & 0x7c00 {
        0x7c00 => f32::from_bits(sign | rest | 0x7f80_0000),
        0 => f32::from_bits(sign | (f32::from(bits & 0x3ff) / 16_777_216.0).to_bits()),
        _ => f32::from_bits(sign | (rest + (112 << 23))),
    }
}

impl Shot {
    pub fn new(
        maker: &Maker,
        (program, trial): (ProgramKey, Option<TrialKey>),
        copy: &Copy,
        area: vk::Rect2D,
    ) -> Option<Self> {
        let shape = copy
            .image
            .as_ref()
            .filter(|_| copy.attachment.is_stored && area.extent.width * area.extent.height > 0)?
            .shape;
        let encoding = encoding_of(maker, shape.format)?;
        let has_depth =
            copy.attachment.aspects.contains(Aspects::DEPTH) && shape.samples == vk::SampleCountFlags::TYPE_1;
        let (view, is_screen) = (copy.attachment.view, copy.is_screen);
        (encoding.values() != Values::Depth || has_depth).then(|| Self {
            program,
            trial,
            view,
            area,
            encoding,
            is_screen,
            readings: Vec::new(),
        })
    }

    fn count(&self) -> usize {
        self.area.extent.width as usize * self.area.extent.height as usize
    }

    /// Of one reading.
    pub fn bytes(&self) -> usize {
        (self.count() * self.encoding.bits()).div_ceil(64) * 8
    }

    /// Adds a reading.
    ///
    /// # Safety
    /// The command buffer is fips's own, and has just played the pass.
    pub unsafe fn read(
        &mut self,
        (vk, maker): (&Vk, &Maker),
        buffer: vk::CommandBuffer,
        copy: &Copy,
        source: &mut Source,
    ) -> Result<(), &'static str> {
        let (from, to, call) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL, &maker.call);
        let (image, vk::Rect2D { offset, extent }) = (copy.image.as_ref().ok_or(UNREADABLE)?, self.area);
        let (start, extent) = (vk::Offset3D { x: offset.x, y: offset.y, z: 0 }, vk::Extent3D::from(extent));
        let flat = Shape { layers: 1, samples: vk::SampleCountFlags::TYPE_1, usage: Default::default(), ..image.shape };
        let first = |part: Part, aspect_mask| vk::ImageSubresourceLayers { aspect_mask, layer_count: 1, ..part.layers };
        let mut part = image.part(copy.attachment.aspects);
        // SAFETY: as the caller promises, and the area lies inside each image.
        unsafe {
            barrier(vk, buffer, &[(part, copy.attachment.layouts[2], from)]);
            let mut pass_on = |shape, number, command: &dyn Fn(Part, Part)| {
                let next = source(shape, number)?.part(Aspects::COLOR);
                barrier(vk, buffer, &[(next, Layout::UNDEFINED, to)]);
                command(std::mem::replace(&mut part, next), next);
                barrier(vk, buffer, &[(next, to, from)]);
                Ok::<_, &str>(())
            };
            if image.shape.samples != flat.samples {
                pass_on(flat, 0, &|old, new| {
                    let region = vk::ImageResolve::default()
                        .src_subresource(first(old, Aspects::COLOR))
                        .dst_subresource(new.layers);
                    let region = region.src_offset(start).dst_offset(start).extent(extent);
                    (call.resolve_image)(buffer, old.image, from, new.image, to, 1, &region);
                })?;
            }
            let is_depth = self.encoding.values() == Values::Depth;
            if !is_depth {
                pass_on(Shape { format: COLOURS, ..flat }, 1, &|old, new| {
                    let corners = [
                        start,
                        vk::Offset3D { x: start.x + extent.width as i32, y: start.y + extent.height as i32, z: 1 },
                    ];
                    let region = vk::ImageBlit::default()
                        .src_subresource(first(old, Aspects::COLOR))
                        .dst_subresource(new.layers);
                    let region = region.src_offsets(corners).dst_offsets(corners);
                    (call.blit_image)(buffer, old.image, from, new.image, to, 1, &region, vk::Filter::NEAREST);
                })?;
            }
            let memory = Mapped::new(vk, self.bytes() / 8).ok_or(super::images::TOO_LARGE)?;
            let layers = first(part, if is_depth { Aspects::DEPTH } else { Aspects::COLOR });
            let region =
                vk::BufferImageCopy::default().image_subresource(layers).image_offset(start).image_extent(extent);
            (call.copy_to_buffer)(buffer, part.image, from, memory.buffer, 1, &region);
            self.readings.push(memory);
        }
        Ok(())
    }

    fn pixel(&self, reading: usize, at: usize) -> u64 {
        let (bits, words) = (self.encoding.bits(), self.readings[reading].results);
        words[at * bits / 64].load(Relaxed) >> (at * bits % 64) & u64::MAX >> (64 - bits)
    }

    pub fn compare(&self, comparer: &mut Comparer) {
        let (Some(trial), 3) = (self.trial, self.readings.len()) else { return };
        let is_drawn = |at| [1, 2].iter().any(|&side| self.pixel(side, at) != self.pixel(0, at));
        let side = |side| {
            (0..self.count())
                .map(move |at| if is_drawn(at) { self.encoding.decode(self.pixel(side, at)) } else { BACKGROUND })
        };
        let [original, variant] = [1, 2].map(|index| Vec::from_iter(side(index)));
        let (width, is_linear, is_screen) =
            (self.area.extent.width as usize, self.encoding == Encoding::Floats, self.is_screen);
        comparer
            .add(trial, Images { width, is_linear, is_screen, background: BACKGROUND, sides: [&original, &variant] });
    }
}

/// A program's shots of one target, in the order of their passes.
pub struct Canvas<'a>(pub Vec<&'a Shot>);

impl Canvas<'_> {
    /// Whether the program changed it, and its value after the last pass that did, or else after the last of all.
    fn pixel(&self, at: usize) -> (bool, u64) {
        let same_area = self.0.iter().rev().filter(|shot| shot.area == self.0[0].area);
        let mut values = same_area.map(|shot| (shot.pixel(0, at) != shot.pixel(1, at), shot.pixel(1, at)));
        values.clone().find(|value| value.0).or(values.next()).unwrap_or_default()
    }

    /// Whether the program changed colours, and how many pixels it changed.
    pub fn worth(&self) -> (bool, usize) {
        let changed = (0..self.0[0].count()).filter(|&at| self.pixel(at).0).count();
        (changed > 0 && self.0[0].encoding.values() != Values::Depth, changed)
    }

    pub fn picture(&self) -> Picture {
        let &Shot { area, encoding, .. } = self.0[0];
        let vk::Extent2D { width, height } = area.extent;
        let stride = width.max(height).div_ceil(MAX_SIDE) as usize;
        let rows = (0..height as usize).rev().step_by(stride);
        let pixel = |at| {
            let (is_changed, value) = self.pixel(at);
            let [red, green, blue, _] = encoding.decode(value);
            (is_changed, [red, green, blue])
        };
        let pixels =
            rows.flat_map(|y| (y * width as usize..).take(width as usize).step_by(stride)).map(pixel).collect();
        Picture {
            values: encoding.values(),
            changed_share: self.worth().1 as f64 / self.0[0].count() as f64,
            is_whole: self.0.iter().all(|shot| shot.area == area),
            width: width.div_ceil(stride as u32),
            pixels,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_has_the_value_that_its_fields_give() {
        for bits in (0..=u16::MAX).filter(|bits| bits & 0x7c00 != 0x7c00) {
            let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1_023) / 1_024.0);
            let size = (fraction + f32::from(exponent > 0)) * 2f32.powi(exponent.max(1) - 15);
            assert_eq!(from_half(bits), if bits >> 15 == 1 { -size } else { size });
        }
        assert!(from_half(0x7e00).is_nan() && from_half(0xfc00) == f32::NEG_INFINITY);
    }

    #[test]
    fn gamma_is_within_a_tenth_of_a_step() {
        assert!(
            (3..=1_000)
                .map(|step| step as f32 / 1_000.0)
                .all(|light| (gamma(light) - light.powf(1.0 / 2.4)).abs() < 4e-4)
        );
    }
}
