//! A device's swapchains, and which of the game's waits are for them and not for the GPU.

use std::collections::{HashMap, VecDeque};

use ash::vk;

use super::api::{extension, slice};

/// More than a game has presents in flight.
const MAX_FENCES: usize = 64;

#[derive(Default)]
pub struct Display {
    /// A swapchain is remade at each resize, so frames go by its surface.
    pub swapchains: HashMap<vk::SwapchainKHR, (vk::SurfaceKHR, vk::PresentModeKHR)>,
    /// Those that presents are to signal, latest first.
    fences: VecDeque<vk::Fence>,
}

impl Display {
    /// Returns the first swapchain's surface.
    ///
    /// # Safety
    /// The game has passed it.
    pub unsafe fn note_present(&mut self, info: &vk::PresentInfoKHR) -> vk::SurfaceKHR {
        // SAFETY: as the caller promises.
        let (swapchains, modes, fences) = unsafe {
            let modes = extension::<vk::SwapchainPresentModeInfoEXT>(info.p_next);
            let fences = extension::<vk::SwapchainPresentFenceInfoEXT>(info.p_next);
            (
                slice(info.p_swapchains, info.swapchain_count),
                modes.map_or(&[][..], |given| slice(given.p_present_modes, given.swapchain_count)),
                fences.map_or(&[][..], |given| slice(given.p_fences, given.swapchain_count)),
            )
        };
        for (swapchain, &mode) in swapchains.iter().zip(modes) {
            self.swapchains.entry(*swapchain).and_modify(|known| known.1 = mode);
        }
        for &fence in fences {
            self.forget_fence(fence);
            self.fences.truncate(MAX_FENCES - 1);
            self.fences.push_front(fence);
        }
        swapchains.first().and_then(|first| self.swapchains.get(first)).map(|known| known.0).unwrap_or_default()
    }

    /// A submit is to signal it now.
    pub fn forget_fence(&mut self, fence: vk::Fence) {
        self.fences.retain(|&known| known != fence);
    }

    pub fn signals_all(&self, fences: &[vk::Fence]) -> bool {
        fences.iter().all(|fence| self.fences.contains(fence))
    }

    /// Whether its presents queue up for the display's refreshes.
    pub fn has_vsync(&self, swapchain: vk::SwapchainKHR) -> bool {
        use vk::PresentModeKHR as Mode;
        self.swapchains.get(&swapchain).is_some_and(|known| [Mode::FIFO, Mode::FIFO_RELAXED].contains(&known.1))
    }
}
