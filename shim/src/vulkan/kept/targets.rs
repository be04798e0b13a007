//! Images, and what render passes do with them.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout, ImageUsageFlags as Usage};

use crate::vulkan::api::{chain, extension, slice};
use crate::vulkan::passes::RenderPass;

#[derive(Clone, Copy)]
pub struct Image {
    pub format: vk::Format,
    pub size: [u32; 2],
    pub layers: u32,
    pub samples: vk::SampleCountFlags,
    pub usage: Usage,
    pub is_volume: bool,
    pub is_screen: bool,
}

#[derive(Clone, Copy)]
pub struct View {
    pub image: vk::Image,
    pub format: vk::Format,
    pub range: vk::ImageSubresourceRange,
}

/// What a pass does with an attachment.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub view: vk::ImageView,
    /// Those that the layouts are true of, if the image has them.
    pub aspects: Aspects,
    /// Before the pass, when it is first used, and after the pass.
    pub layouts: [Layout; 3],
    pub is_loaded: bool,
    pub is_cleared: bool,
    pub is_stored: bool,
}

/// Its attachments are given by their indices in the pass.
#[derive(Clone)]
pub struct Subpass {
    pub views: u32,
    /// Each colour's location, its attachment, and the one that it is resolved to.
    pub colours: Vec<(u32, usize, Option<usize>)>,
    pub depth: Option<usize>,
}

#[derive(Clone)]
pub struct Pass {
    pub attachments: Vec<Attachment>,
    pub subpasses: Vec<Subpass>,
    /// Whether that is all that it does with its attachments.
    pub is_plain: bool,
}

pub struct Framebuffer {
    /// Empty for one that is given them with each pass.
    pub views: Vec<vk::ImageView>,
    pub size: [u32; 3],
}

#[derive(Default)]
pub struct Targets {
    pub images: HashMap<vk::Image, Image>,
    pub views: HashMap<vk::ImageView, View>,
    pub framebuffers: HashMap<vk::Framebuffer, Framebuffer>,
    pub passes: HashMap<vk::RenderPass, Arc<Pass>>,
    pub swapchains: HashMap<vk::SwapchainKHR, (Image, Vec<vk::Image>)>,
}

impl Targets {
    pub fn add_image(&mut self, handle: vk::Image, info: &vk::ImageCreateInfo) {
        self.images.extend(Image::of(info).map(|image| (handle, image)));
    }

    pub fn remove_swapchain(&mut self, swapchain: vk::SwapchainKHR) {
        let images = self.swapchains.remove(&swapchain).into_iter().flat_map(|(_, images)| images);
        images.for_each(|image| _ = self.images.remove(&image));
    }
}

pub fn aspects_of(format: vk::Format) -> Aspects {
    use vk::Format as F;
    match format {
        F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => Aspects::DEPTH,
        F::S8_UINT => Aspects::STENCIL,
        F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => Aspects::DEPTH | Aspects::STENCIL,
        _ => Aspects::COLOR,
    }
}

const ALL_ASPECTS: Aspects = Aspects::from_raw(7);

/// An image with one of `usages` is made so that it can be copied from, unless something else depends on its usage.
///
/// # Safety
/// This and the other functions take what the game has passed.
pub unsafe fn copyable<'a>(info: &vk::ImageCreateInfo<'a>, usages: Usage) -> vk::ImageCreateInfo<'a> {
    // SAFETY: as the caller promises.
    let is_plain = unsafe { chain(info.p_next) }
        .all(|link| link.s_type == vk::StructureType::IMAGE_FORMAT_LIST_CREATE_INFO)
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.usage.contains(Usage::TRANSIENT_ATTACHMENT);
    if is_plain && info.usage.intersects(usages) { info.usage(info.usage | Usage::TRANSFER_SRC) } else { *info }
}

impl Image {
    /// `None` unless it can be drawn to.
    fn of(info: &vk::ImageCreateInfo) -> Option<Self> {
        let (is_volume, vk::Extent3D { width, height, depth }) =
            (info.image_type != vk::ImageType::TYPE_2D, info.extent);
        let vk::ImageCreateInfo { format, samples, usage, .. } = *info;
        let image = Self {
            format,
            size: [width, height],
            layers: info.array_layers.max(depth),
            samples,
            usage,
            is_volume,
            is_screen: false,
        };
        usage.intersects(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT).then_some(image)
    }

    pub fn of_swapchain(info: &vk::SwapchainCreateInfoKHR) -> Self {
        Self {
            format: info.image_format,
            size: [info.image_extent.width, info.image_extent.height],
            layers: info.image_array_layers,
            samples: vk::SampleCountFlags::TYPE_1,
            usage: info.image_usage,
            is_volume: false,
            is_screen: true,
        }
    }
}

impl Attachment {
    fn new(
        aspects: Aspects,
        layouts: [Layout; 3],
        operations: &[(vk::AttachmentLoadOp, vk::AttachmentStoreOp)],
    ) -> Self {
        use vk::AttachmentLoadOp as Load;
        let has_contents = ![Layout::UNDEFINED, Layout::PREINITIALIZED].contains(&layouts[0]);
        Self {
            view: vk::ImageView::null(),
            aspects,
            layouts,
            is_loaded: has_contents && operations.iter().any(|each| ![Load::CLEAR, Load::DONT_CARE].contains(&each.0)),
            is_cleared: operations.iter().any(|each| each.0 == Load::CLEAR),
            is_stored: operations.iter().all(|each| each.1 != vk::AttachmentStoreOp::DONT_CARE),
        }
    }
}

/// The two forms have fields of the same names, in different types.
macro_rules! pass_of {
    ($name:ident, $info:ident, $subpass:ident, $is_plain:expr) => {
        pub unsafe fn $name<'a>(info: &'a vk::$info<'a>, known: &RenderPass) -> Self {
            // SAFETY: as the caller promises.
            unsafe {
                let (described, subpasses) =
                    (slice(info.p_attachments, info.attachment_count), slice(info.p_subpasses, info.subpass_count));
                let lists = |each: &'a vk::$subpass<'a>| {
                    [
                        slice(each.p_color_attachments, each.color_attachment_count),
                        slice(each.p_resolve_attachments, each.color_attachment_count),
                        slice(each.p_depth_stencil_attachment, 1),
                        slice(each.p_input_attachments, each.input_attachment_count),
                    ]
                };
                let attachments = (0..).zip(described).map(|(index, each)| {
                    let first = subpasses.iter().flat_map(lists).flatten().find(|used| used.attachment == index);
                    let layouts =
                        [each.initial_layout, first.map_or(each.final_layout, |used| used.layout), each.final_layout];
                    let operations = [(each.load_op, each.store_op), (each.stencil_load_op, each.stencil_store_op)];
                    let has_stencil = aspects_of(each.format).contains(Aspects::STENCIL);
                    Attachment::new(ALL_ASPECTS, layouts, &operations[..1 + usize::from(has_stencil)])
                });
                let subpass = |(index, each)| {
                    let lists = lists(each);
                    let used = |list: usize, at: usize| {
                        Some(lists[list].get(at)?.attachment as usize).filter(|&used| used < described.len())
                    };
                    let colours =
                        (0..lists[0].len()).filter_map(|at| Some((at as u32, used(0, at)?, used(1, at)))).collect();
                    Subpass { views: known.subpass(index).views(), colours, depth: used(2, 0) }
                };
                let subpasses = (0..).zip(subpasses).map(subpass).collect();
                Self { attachments: attachments.collect(), subpasses, is_plain: $is_plain(info) }
            }
        }
    };
}

/// Whether each attachment has one layout, and none is read for shading rates or densities.
unsafe fn has_plain_attachments(info: &vk::RenderPassCreateInfo2) -> bool {
    // SAFETY: as the caller promises.
    unsafe {
        let is_resolve =
            |link: &vk::BaseInStructure| link.s_type == vk::StructureType::SUBPASS_DESCRIPTION_DEPTH_STENCIL_RESOLVE;
        let has_no_rates = |each: &vk::SubpassDescription2| {
            let rates = extension::<vk::FragmentShadingRateAttachmentInfoKHR>(each.p_next);
            chain(each.p_next).all(is_resolve)
                || rates.is_some_and(|rates| rates.p_fragment_shading_rate_attachment.is_null())
        };
        extension::<vk::RenderPassFragmentDensityMapCreateInfoEXT>(info.p_next).is_none()
            && slice(info.p_attachments, info.attachment_count).iter().all(|each| each.p_next.is_null())
            && slice(info.p_subpasses, info.subpass_count).iter().all(has_no_rates)
    }
}

impl Pass {
    pass_of!(of, RenderPassCreateInfo, SubpassDescription, |info: &vk::RenderPassCreateInfo| {
        extension::<vk::RenderPassFragmentDensityMapCreateInfoEXT>(info.p_next).is_none()
    });
    pass_of!(of_second_form, RenderPassCreateInfo2, SubpassDescription2, has_plain_attachments);

    /// With `are_separate`, an image's depth and stencil may each have a layout of its own.
    pub unsafe fn of_rendering(info: &vk::RenderingInfo, are_separate: bool) -> Self {
        let mut attachments = Vec::<Attachment>::new();
        let mut add = |each: &vk::RenderingAttachmentInfo, aspects: Aspects| {
            let is_resolved = each.resolve_mode != vk::ResolveModeFlags::NONE;
            let resolve = (vk::AttachmentLoadOp::DONT_CARE, vk::AttachmentStoreOp::STORE);
            let views = [
                (each.image_view, each.image_layout, (each.load_op, each.store_op)),
                (
                    if is_resolved { each.resolve_image_view } else { vk::ImageView::null() },
                    each.resolve_image_layout,
                    resolve,
                ),
            ];
            let [own, resolved] = views.map(|(view, layout, operations)| {
                (view != vk::ImageView::null() && each.image_view != vk::ImageView::null()).then_some(())?;
                let aspects = if are_separate { aspects } else { ALL_ASPECTS };
                let new = Attachment { view, ..Attachment::new(aspects, [layout; 3], &[operations]) };
                let Some(index) = attachments.iter().position(|old| (old.view, old.layouts) == (view, new.layouts))
                else {
                    attachments.push(new);
                    return Some(attachments.len() - 1);
                };
                let old = &mut attachments[index];
                (old.aspects, old.is_stored) = (old.aspects | aspects, old.is_stored && new.is_stored);
                (old.is_loaded, old.is_cleared) = (old.is_loaded || new.is_loaded, old.is_cleared || new.is_cleared);
                Some(index)
            });
            own.map(|own| (own, resolved))
        };
        // SAFETY: as the caller promises.
        let (colours, depth, stencil) = unsafe {
            let colours = slice(info.p_color_attachments, info.color_attachment_count);
            (colours, info.p_depth_attachment.as_ref(), info.p_stencil_attachment.as_ref())
        };
        let colours = Vec::from_iter(
            (0..).zip(colours).filter_map(|(at, each)| add(each, Aspects::COLOR).map(|(own, to)| (at, own, to))),
        );
        let [depth, stencil] =
            [(depth, Aspects::DEPTH), (stencil, Aspects::STENCIL)].map(|(each, aspect)| Some(add(each?, aspect)?.0));
        let views = info.view_mask.count_ones().max(1);
        let subpass = Subpass { views, colours, depth: depth.or(stencil) };
        Self { attachments, subpasses: vec![subpass], is_plain: true }
    }
}
