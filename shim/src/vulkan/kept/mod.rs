//! What the layer keeps of the game's objects and commands, in order to run some of them once more. Only a run with
//! experiments, pictures or the probe has any of it.

mod arena;
pub mod code;
pub mod log;
pub mod owned;
pub mod recipes;
pub mod rules;
pub mod targets;

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use ash::vk::{self, Handle, ImageUsageFlags as Usage};

use super::api::{extension, slice};
use crate::sink::lock;
use crate::wire::settings::{Settings, StageMethod};
use code::Code;
use owned::{Destroy, Maker, Owned};
use recipes::Recipe;
use targets::Targets;

pub struct Kept {
    pub maker: Arc<Maker>,
    pub features: Features,
    /// Images with one of these are made so that they can be copied.
    pub copied_usages: Usage,
    pub objects: Mutex<Objects>,
    pub targets: Mutex<Targets>,
}

/// Those of the game's that bear on copies of its attachments.
#[derive(Clone, Copy)]
pub struct Features {
    pub has_separate_layouts: bool,
    /// Such a framebuffer must be told the very usage of its images.
    has_imageless_framebuffers: bool,
}

#[derive(Default)]
pub struct Objects {
    pub modules: HashMap<vk::ShaderModule, Arc<Code>>,
    pub pipelines: HashMap<vk::Pipeline, Arc<Recipe>>,
    pub shaders: HashMap<vk::ShaderEXT, Arc<Recipe>>,
    /// How many bytes each reads.
    pub templates: HashMap<vk::DescriptorUpdateTemplate, usize>,
    /// Those that are destroyed only once no recipe or log names them.
    held: HashMap<(vk::ObjectType, u64), Arc<Owned>>,
}

impl Objects {
    fn hold<H: Handle>(&self, handle: H) -> Option<Arc<Owned>> {
        self.held.get(&(H::TYPE, handle.as_raw())).cloned()
    }
}

impl Features {
    /// # Safety
    /// This and the other functions take what the game has passed.
    pub unsafe fn of(info: &vk::DeviceCreateInfo) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let all = extension::<vk::PhysicalDeviceVulkan12Features>(info.p_next).copied().unwrap_or_default();
            let separate = extension::<vk::PhysicalDeviceSeparateDepthStencilLayoutsFeatures>(info.p_next);
            let imageless = extension::<vk::PhysicalDeviceImagelessFramebufferFeatures>(info.p_next);
            Self {
                has_separate_layouts: separate
                    .map_or(all.separate_depth_stencil_layouts, |own| own.separate_depth_stencil_layouts)
                    != 0,
                has_imageless_framebuffers: imageless
                    .map_or(all.imageless_framebuffer, |own| own.imageless_framebuffer)
                    != 0,
            }
        }
    }
}

impl Kept {
    pub fn is_wanted(settings: &Settings) -> bool {
        settings.experiments || settings.pictures || settings.stages == StageMethod::Probe
    }

    pub fn new(maker: Arc<Maker>, features: Features, settings: &Settings) -> Self {
        let copied_usages = match () {
            () if features.has_imageless_framebuffers => Usage::empty(),
            () if settings.pictures => Usage::DEPTH_STENCIL_ATTACHMENT | Usage::COLOR_ATTACHMENT,
            () => Usage::DEPTH_STENCIL_ATTACHMENT,
        };
        Self { maker, features, copied_usages, objects: Mutex::default(), targets: Mutex::default() }
    }

    /// The device is gone, or soon will be with no call of its own. Nothing more is made or destroyed.
    pub fn abandon(&self) {
        self.maker.is_gone.store(true, Relaxed);
    }

    /// The device is about to be destroyed.
    pub fn close(&self) {
        *lock(&self.objects) = Objects::default();
        self.abandon();
    }

    pub fn begin_holding<H: Handle>(&self, handle: H) {
        let handle = handle.as_raw();
        lock(&self.objects).held.insert((H::TYPE, handle), self.maker.of_game(handle).into());
    }

    /// Takes the place of the game's call that destroys it. `None` if that is to go on.
    pub unsafe fn release<H: Handle>(
        &self,
        handle: H,
        destroy: Destroy,
        allocator: *const vk::AllocationCallbacks<'static>,
    ) -> Option<()> {
        let held = lock(&self.objects).held.remove(&(H::TYPE, handle.as_raw()))?;
        // SAFETY: as the caller promises.
        held.destroy_with(destroy, unsafe { allocator.as_ref() }.copied());
        Some(())
    }

    pub unsafe fn add_template(
        &self,
        handle: vk::DescriptorUpdateTemplate,
        info: &vk::DescriptorUpdateTemplateCreateInfo,
    ) {
        let end = |entry: &vk::DescriptorUpdateTemplateEntry| {
            let size = match entry.descriptor_type {
                vk::DescriptorType::UNIFORM_TEXEL_BUFFER | vk::DescriptorType::STORAGE_TEXEL_BUFFER => size_of::<u64>(),
                vk::DescriptorType::ACCELERATION_STRUCTURE_KHR => size_of::<u64>(),
                vk::DescriptorType::UNIFORM_BUFFER | vk::DescriptorType::STORAGE_BUFFER => {
                    size_of::<vk::DescriptorBufferInfo>()
                }
                _ => size_of::<vk::DescriptorImageInfo>(),
            };
            Some(entry.offset + entry.descriptor_count.checked_sub(1)? as usize * entry.stride + size)
        };
        if info.template_type != vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET {
            // SAFETY: as the caller promises.
            let entries = unsafe { slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count) };
            lock(&self.objects).templates.insert(handle, entries.iter().filter_map(end).max().unwrap_or(0));
            self.begin_holding(handle);
        }
    }

    pub unsafe fn add_graphics(&self, handle: vk::Pipeline, info: &vk::GraphicsPipelineCreateInfo<'static>) {
        let pass = lock(&self.targets).passes.get(&info.render_pass).cloned();
        let subpass = || {
            pass?
                .subpasses
                .get(info.subpass as usize)
                .map(|subpass| [!subpass.colours.is_empty(), subpass.depth.is_some()])
        };
        let objects = &mut *lock(&self.objects);
        // SAFETY: as the caller promises.
        let recipe = unsafe { Recipe::of_graphics(info, objects, subpass) };
        objects.pipelines.extend(recipe.map(|recipe| (handle, recipe.into())));
    }

    pub unsafe fn add_compute(&self, handle: vk::Pipeline, info: &vk::ComputePipelineCreateInfo<'static>) {
        let objects = &mut *lock(&self.objects);
        // SAFETY: as the caller promises.
        let recipe = unsafe { Recipe::of_compute(info, objects) };
        objects.pipelines.extend(recipe.map(|recipe| (handle, recipe.into())));
    }

    pub unsafe fn add_object(&self, handle: vk::ShaderEXT, info: &vk::ShaderCreateInfoEXT<'static>) {
        let objects = &mut *lock(&self.objects);
        // SAFETY: as the caller promises.
        let recipe = unsafe { Recipe::of_object(info, objects) };
        objects.shaders.extend(recipe.map(|recipe| (handle, recipe.into())));
    }

    pub fn remove_recipe(&self, remove: impl FnOnce(&mut Objects) -> Option<Arc<Recipe>>) {
        let recipe = remove(&mut lock(&self.objects));
        recipe.inspect(|recipe| recipe.is_destroyed.store(true, Relaxed));
    }
}
