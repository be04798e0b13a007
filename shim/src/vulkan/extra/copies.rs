//! Copies of a pass's attachments, on which it can be played once more.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout, ImageUsageFlags as Usage};

use super::images::{Image, Part, Shape, barrier};
use crate::sink::lock;
use crate::vulkan::api::{Vk, slice};
use crate::vulkan::kept::Kept;
use crate::vulkan::kept::log::{Command, word};
use crate::vulkan::kept::owned::Owned;
use crate::vulkan::kept::rules::Kind;
use crate::vulkan::kept::targets::{Attachment, Pass, aspects_of};

const UNKNOWN: &str = "its pass has an attachment that fips cannot copy";

/// Gives the image of this shape and number.
pub type Source<'a> = dyn FnMut(Shape, usize) -> Result<Arc<Image>, &'static str> + 'a;

pub struct Copy {
    pub attachment: Attachment,
    /// `None` for depth that the pass only reads. Another queue may be reading it too, so it must stay as it lies.
    pub image: Option<Arc<Image>>,
    /// The game's, if its contents are taken over.
    pub original: Option<Part>,
    pub is_screen: bool,
}

pub struct Copies {
    /// For each attachment.
    pub all: Vec<Copy>,
    framebuffer: Option<Owned>,
}

impl Copies {
    /// Depth is always taken over, as it decides which pixels are shaded. Colours are only if `has_colours`, where they can be.
    ///
    /// # Safety
    /// `begin` is the command that begins the pass, in a command buffer that is being submitted.
    pub unsafe fn new(
        kept: &Kept,
        pass: &Pass,
        begin: &Command,
        has_colours: bool,
        source: &mut Source,
    ) -> Result<Self, &'static str> {
        let targets = lock(&kept.targets);
        let copy = |&attachment: &Attachment| {
            let view = targets.views.get(&attachment.view).ok_or(UNKNOWN)?;
            let (image, range) = (targets.images.get(&view.image).ok_or(UNKNOWN)?, view.range);
            let is_read_only =
                [Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL, Layout::READ_ONLY_OPTIMAL].map(|layout| [layout; 3]);
            let is_read_only =
                is_read_only.contains(&attachment.layouts) && attachment.is_loaded && !attachment.is_cleared;
            if is_read_only && attachment.is_stored {
                return Ok(Copy { attachment, image: None, original: None, is_screen: false });
            }
            let (aspects, layer_count) =
                (aspects_of(view.format), range.layer_count.min(image.layers - range.base_array_layer));
            // Storage may change how a driver lays it out, but the view's format need not allow it.
            let storage = if view.format == image.format { Usage::STORAGE } else { Usage::empty() };
            let usage =
                Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT | Usage::INPUT_ATTACHMENT | Usage::SAMPLED;
            let usage = image.usage & (usage | storage | Usage::ATTACHMENT_FEEDBACK_LOOP_EXT);
            let size = image.size.map(|length| (length >> range.base_mip_level).max(1));
            let shape = Shape { format: view.format, size, layers: layer_count, samples: image.samples, usage };
            let can_copy = image.usage.contains(Usage::TRANSFER_SRC) && !image.is_volume;
            if attachment.is_loaded && aspects != Aspects::COLOR && !can_copy {
                return Err("its depth buffer cannot be copied");
            }
            let is_copied = attachment.is_loaded && can_copy && (has_colours || aspects != Aspects::COLOR);
            let (aspect_mask, mip_level, base_array_layer) =
                (aspects & attachment.aspects, range.base_mip_level, range.base_array_layer);
            let layers = vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count };
            let number = pass.attachments.iter().position(|other| other.view == attachment.view).unwrap_or_default();
            let original = is_copied.then_some(Part { image: view.image, layers });
            Ok(Copy { attachment, image: Some(source(shape, number)?), original, is_screen: image.is_screen })
        };
        let mut copies = Self { all: pass.attachments.iter().map(copy).collect::<Result<_, _>>()?, framebuffer: None };
        // Depth and stencil are one view.
        if copies
            .all
            .iter()
            .any(|each| each.image.is_none() && copies.view_for(each.attachment.view) != each.attachment.view)
        {
            return Err(UNKNOWN);
        }
        if begin.kind == Kind::BeginPass {
            // SAFETY: as the caller promises, and the views are like those of the game's framebuffer.
            unsafe {
                let (begin, call) = (begin.get::<&vk::RenderPassBeginInfo>(0), &kept.maker.call);
                let [width, height, layers] = targets.framebuffers.get(&begin.framebuffer).ok_or(UNKNOWN)?.size;
                let views = Vec::from_iter(pass.attachments.iter().map(|each| copies.view_for(each.view)));
                let info = vk::FramebufferCreateInfo {
                    width,
                    height,
                    layers,
                    render_pass: begin.render_pass,
                    ..Default::default()
                };
                let made =
                    kept.maker.make((call.create_framebuffer, call.destroy_framebuffer), &info.attachments(&views));
                copies.framebuffer = Some(made.ok_or(UNKNOWN)?);
            }
        }
        Ok(copies)
    }

    fn view_for(&self, view: vk::ImageView) -> vk::ImageView {
        let own = self
            .all
            .iter()
            .filter(|each| each.attachment.view == view)
            .find_map(|each| each.image.as_ref()?.view.as_ref());
        own.map_or(view, Owned::get)
    }

    fn own(&self) -> impl Iterator<Item = (&Copy, Part)> {
        self.all.iter().filter_map(|copy| Some((copy, copy.image.as_ref()?.part(copy.attachment.aspects))))
    }

    /// Makes them as the game's are before the pass. The game's get the layouts of the pass, in which shaders may read them.
    ///
    /// # Safety
    /// This and the next two record into fips's own command buffer, where the game's pass is about to begin.
    pub unsafe fn fill(&self, vk: &Vk, kept: &Kept, buffer: vk::CommandBuffer) {
        let (from, to) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (copy, own) in self.own() {
            let [first, during, _] = copy.attachment.layouts;
            match copy.original {
                Some(original) => {
                    before.extend([(original, first, from), (own, Layout::UNDEFINED, to)]);
                    after.extend([(original, from, during), (own, to, first)]);
                }
                None if first != Layout::PREINITIALIZED => before.push((own, Layout::UNDEFINED, first)),
                None => {}
            }
        }
        // SAFETY: as the caller promises.
        unsafe {
            barrier(vk, buffer, &before);
            for (copy, own) in self.own() {
                let Some((original, [width, height])) =
                    copy.original.zip(copy.image.as_ref().map(|image| image.shape.size))
                else {
                    continue;
                };
                let region = vk::ImageCopy::default().src_subresource(original.layers).dst_subresource(own.layers);
                let region = region.extent(vk::Extent3D { width, height, depth: 1 });
                (kept.maker.call.copy_image)(buffer, original.image, from, own.image, to, 1, &region);
            }
            if !after.is_empty() {
                barrier(vk, buffer, &after);
            }
        }
    }

    /// Records a command that begins or resumes the pass.
    pub unsafe fn begin(&self, command: &Command, buffer: vk::CommandBuffer) {
        let mut words = command.words.to_vec();
        // SAFETY: as the caller promises, and the new structures last until the call is made.
        unsafe {
            if let Some(framebuffer) = &self.framebuffer {
                let (p_next, framebuffer) = (std::ptr::null(), framebuffer.get());
                let info =
                    vk::RenderPassBeginInfo { p_next, framebuffer, ..*command.get::<&vk::RenderPassBeginInfo>(0) };
                words[0] = word(std::ptr::from_ref(&info));
                return command.record_with(buffer, &words);
            }
            let given = command.get::<&vk::RenderingInfo>(0);
            let swapped = |first, count| {
                let swap = |each: &vk::RenderingAttachmentInfo<'static>| {
                    each.image_view(self.view_for(each.image_view))
                        .resolve_image_view(self.view_for(each.resolve_image_view))
                };
                Vec::from_iter(slice(first, count).iter().map(swap))
            };
            let colours = swapped(given.p_color_attachments, given.color_attachment_count);
            let [depth, stencil] = [given.p_depth_attachment, given.p_stencil_attachment].map(|each| swapped(each, 1));
            let info = given.color_attachments(&colours);
            let info = depth.iter().fold(info, |info, each| info.depth_attachment(each));
            let info = stencil.iter().fold(info, |info, each| info.stencil_attachment(each));
            words[0] = word(std::ptr::from_ref(&info));
            command.record_with(buffer, &words);
        }
    }

    /// Gives the game's images their layouts back.
    pub unsafe fn finish(&self, vk: &Vk, buffer: vk::CommandBuffer) {
        let back = |copy: &Copy| Some((copy.original?, copy.attachment.layouts[1], copy.attachment.layouts[0]));
        // SAFETY: as the caller promises.
        unsafe { barrier(vk, buffer, &Vec::from_iter(self.all.iter().filter_map(back))) };
    }
}
