//! Images of fips's own, which are kept while frames go on using them.

use std::collections::HashMap;
use std::ptr::null;
use std::sync::Arc;

use ash::vk::{self, ImageLayout as Layout, ImageUsageFlags as Usage, PipelineStageFlags as Stages};

use crate::vulkan::api::Vk;
use crate::vulkan::kept::owned::{Maker, Owned};
use crate::vulkan::kept::targets::aspects_of;
use crate::wire::FrameKey;

/// They must fit beside the game's own memory.
pub const MAX_BYTES: u64 = 1 << 30;
pub const TOO_LARGE: &str = "what it draws to is too large to copy";
/// A trial may wait this long for its turn.
const IDLE_FRAMES: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub format: vk::Format,
    pub size: [u32; 2],
    pub layers: u32,
    pub samples: vk::SampleCountFlags,
    /// Beside transfers. With none, it has no view.
    pub usage: Usage,
}

pub struct Image {
    pub view: Option<Owned>,
    image: Owned,
    _memory: Owned,
    pub shape: Shape,
    bytes: u64,
}

/// Some layers and aspects of one level of an image.
#[derive(Clone, Copy)]
pub struct Part {
    pub image: vk::Image,
    pub layers: vk::ImageSubresourceLayers,
}

/// Each queue has its own, as only barriers keep one use apart from the next.
#[derive(Default)]
pub struct Images(HashMap<(vk::Queue, Shape, usize), (Arc<Image>, FrameKey)>);

impl Images {
    /// Images that are used together differ in `number`.
    pub fn get(
        &mut self,
        (vk, maker): (&Vk, &Arc<Maker>),
        key: (vk::Queue, Shape, usize),
        frame: FrameKey,
    ) -> Result<Arc<Image>, &'static str> {
        let image = match self.0.get(&key) {
            Some((image, _)) => image.clone(),
            None => {
                let room = MAX_BYTES.saturating_sub(self.0.values().map(|(image, _)| image.bytes).sum());
                Image::new(vk, maker, key.1, room).ok_or(TOO_LARGE)?.into()
            }
        };
        self.0.insert(key, (image.clone(), frame));
        Ok(image)
    }

    pub fn drop_idle(&mut self, frame: FrameKey) {
        self.0.retain(|_, (_, used)| used.0 + IDLE_FRAMES > frame.0);
    }
}

impl Image {
    fn new(vk: &Vk, maker: &Arc<Maker>, shape: Shape, room: u64) -> Option<Self> {
        let (call, Shape { format, size: [width, height], layers, samples, usage }) = (&maker.call, shape);
        let info = vk::ImageCreateInfo { format, samples, mip_levels: 1, array_layers: layers, ..Default::default() }
            .image_type(vk::ImageType::TYPE_2D)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let mut needs = vk::MemoryRequirements::default();
        // SAFETY: the game has an image of this kind, and each object is made before it is used.
        unsafe {
            let image = maker.make((call.create_image, call.destroy_image), &info)?;
            (call.image_needs)(vk.device, image.get(), &mut needs);
            let kind = vk.memory_type(&needs, vk::MemoryPropertyFlags::DEVICE_LOCAL).filter(|_| needs.size <= room)?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
            let memory = maker.make((vk.call.allocate_memory, vk.call.free_memory), &info)?;
            (call.bind_image)(vk.device, image.get(), memory.get(), 0).result().ok()?;
            let mut made = Self { view: None, image, _memory: memory, shape, bytes: needs.size };
            if !usage.is_empty() {
                let info = vk::ImageViewCreateInfo::default()
                    .image(made.image.get())
                    .view_type(vk::ImageViewType::TYPE_2D_ARRAY);
                let info = info.format(format).subresource_range(made.part(aspects_of(format)).range());
                made.view = Some(maker.make((call.create_view, call.destroy_view), &info)?);
            }
            Some(made)
        }
    }

    pub fn part(&self, aspects: vk::ImageAspectFlags) -> Part {
        let aspect_mask = aspects & aspects_of(self.shape.format);
        let layers = vk::ImageSubresourceLayers { aspect_mask, layer_count: self.shape.layers, ..Default::default() };
        Part { image: self.image.get(), layers }
    }
}

impl Part {
    fn range(self) -> vk::ImageSubresourceRange {
        let vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count } = self.layers;
        vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level: mip_level,
            level_count: 1,
            base_array_layer,
            layer_count,
        }
    }
}

/// All that came before is done and can be seen, the host's reads included, and these parts go from one layout to another.
///
/// # Safety
/// The command buffer is fips's own, and outside a pass.
pub unsafe fn barrier(vk: &Vk, buffer: vk::CommandBuffer, changes: &[(Part, Layout, Layout)]) {
    use vk::AccessFlags as Access;
    let (from, to) = (Access::MEMORY_WRITE, Access::MEMORY_READ | Access::MEMORY_WRITE);
    let change = |&(part, old, new): &(Part, Layout, Layout)| {
        let barrier = vk::ImageMemoryBarrier::default().image(part.image).subresource_range(part.range());
        let barrier =
            barrier.src_queue_family_index(vk::QUEUE_FAMILY_IGNORED).dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        barrier.src_access_mask(from).dst_access_mask(to).old_layout(old).new_layout(new)
    };
    let images = Vec::from_iter(changes.iter().filter(|(_, old, new)| old != new).map(change));
    let memory = vk::MemoryBarrier::default().src_access_mask(from).dst_access_mask(to | Access::HOST_READ);
    let (stages, flags, count) = (Stages::ALL_COMMANDS, vk::DependencyFlags::empty(), images.len() as u32);
    // SAFETY: as the caller promises.
    unsafe {
        (vk.call.barrier)(buffer, stages, stages | Stages::HOST, flags, 1, &memory, 0, null(), count, images.as_ptr())
    };
}
