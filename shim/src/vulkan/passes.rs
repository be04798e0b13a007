//! What a render pass draws into and does by itself, from each of the three ways to describe one.

use std::sync::Arc;

use ash::vk;

use super::api::{extension, slice};
use crate::core::scopes::PassTarget;

#[derive(Clone, Copy, Default)]
pub struct Subpass {
    view_mask: u32,
    colours: usize,
    has_depth: bool,
    pub resolves: bool,
}

#[derive(Clone, Default)]
pub struct RenderPass {
    pub clears: bool,
    subpasses: Arc<[Subpass]>,
}

impl Subpass {
    pub fn with_views(view_mask: u32) -> Self {
        Self { view_mask, ..Self::default() }
    }

    /// A query takes this many slots in it.
    pub fn views(self) -> u32 {
        self.view_mask.count_ones().max(1)
    }

    pub fn target(self, area: vk::Rect2D) -> PassTarget {
        let size = [area.extent.width, area.extent.height].map(|length| length as usize);
        PassTarget::Attachments { colours: self.colours, has_depth: self.has_depth, size }
    }
}

/// The two forms have fields of the same names, in different types.
macro_rules! described {
    ($info:ident, $subpass:ty, $reference:ty, $view_mask:expr) => {{
        let subpass = |(index, subpass): (usize, &$subpass)| {
            let view_mask = $view_mask(index, subpass);
            let count = |first: *const $reference| {
                let references = slice(first, subpass.color_attachment_count).iter();
                references.filter(|each| each.attachment != vk::ATTACHMENT_UNUSED).count()
            };
            let depth = subpass.p_depth_stencil_attachment.as_ref();
            Subpass {
                view_mask,
                colours: count(subpass.p_color_attachments),
                has_depth: depth.is_some_and(|depth| depth.attachment != vk::ATTACHMENT_UNUSED),
                resolves: count(subpass.p_resolve_attachments) > 0,
            }
        };
        let mut loads = slice($info.p_attachments, $info.attachment_count).iter().map(|each| each.load_op);
        RenderPass {
            clears: loads.any(|load| load == vk::AttachmentLoadOp::CLEAR),
            subpasses: slice($info.p_subpasses, $info.subpass_count).iter().enumerate().map(subpass).collect(),
        }
    }};
}

impl RenderPass {
    /// # Safety
    /// This and the next two take what the game has passed.
    pub unsafe fn of(info: &vk::RenderPassCreateInfo) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let multiview = extension::<vk::RenderPassMultiviewCreateInfo>(info.p_next);
            let masks = multiview.map_or(&[][..], |views| slice(views.p_view_masks, views.subpass_count));
            described!(info, vk::SubpassDescription, vk::AttachmentReference, |index: usize, _| masks
                .get(index)
                .copied()
                .unwrap_or(0))
        }
    }

    pub unsafe fn of_second_form(info: &vk::RenderPassCreateInfo2) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            described!(
                info,
                vk::SubpassDescription2,
                vk::AttachmentReference2,
                |_, subpass: &vk::SubpassDescription2| subpass.view_mask
            )
        }
    }

    pub unsafe fn of_rendering(info: &vk::RenderingInfo) -> Self {
        // SAFETY: as the caller promises.
        let (colours, depth) = unsafe {
            let depth = [info.p_depth_attachment, info.p_stencil_attachment].map(|attachment| attachment.as_ref());
            (slice(info.p_color_attachments, info.color_attachment_count).iter(), depth.into_iter().flatten())
        };
        let is_used = |attachment: &&vk::RenderingAttachmentInfo| attachment.image_view != vk::ImageView::null();
        let (colours, depth) = (colours.filter(is_used), depth.filter(is_used));
        let mut all = colours.clone().chain(depth.clone());
        let subpass = Subpass {
            view_mask: info.view_mask,
            colours: colours.count(),
            has_depth: depth.count() > 0,
            resolves: all.clone().any(|each| each.resolve_mode != vk::ResolveModeFlags::NONE),
        };
        Self { clears: all.any(|each| each.load_op == vk::AttachmentLoadOp::CLEAR), subpasses: [subpass].into() }
    }

    pub fn subpass(&self, index: u32) -> Subpass {
        self.subpasses.get(index as usize).copied().unwrap_or_default()
    }
}
