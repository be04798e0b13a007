//! Which program a call uses.

use ash::vk;

use super::{DrawState, Recorder, Work};
use crate::core::program::Program;
use crate::sink::lock;
use crate::vulkan::programs::stage_of;
use crate::wire::Stage;

impl Recorder {
    pub(super) fn program_for(&mut self, work: Work) -> Program {
        let (index, objects) = match work {
            Work::Operation(class) => return class.into(),
            Work::Draw => (0, &self.state.objects[..Stage::Compute as usize]),
            Work::Dispatch => (1, &self.state.objects[Stage::Compute as usize..]),
            Work::Trace => (2, &[][..]),
        };
        *self.state.pipelines[index].get_or_insert_with(|| {
            let join = || lock(&self.meter.programs).of_objects(self.meter.gpu.timeline.sink, objects);
            *self.state.joined.entry(objects.to_vec()).or_insert_with(join)
        })
    }

    pub fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let (index, work, stages) = match point {
            vk::PipelineBindPoint::GRAPHICS => (0, Work::Draw, 0..Stage::Compute as usize),
            vk::PipelineBindPoint::COMPUTE => (1, Work::Dispatch, Stage::Compute as usize..self.state.objects.len()),
            vk::PipelineBindPoint::RAY_TRACING_KHR => (2, Work::Trace, 0..0),
            _ => return,
        };
        let program = Some(self.meter.program(pipeline));
        self.state.objects[stages].fill(vk::ShaderEXT::null());
        if std::mem::replace(&mut self.state.pipelines[index], program) != program {
            self.open.take_if(|open| *open == work);
            if work == Work::Draw {
                self.state.draw_state = DrawState::MayBeIncomplete;
            }
        }
    }

    pub fn bind_object(&mut self, stage: vk::ShaderStageFlags, object: vk::ShaderEXT) {
        let Some(stage) = stage_of(stage).filter(|&stage| stage <= Stage::Compute) else { return };
        if std::mem::replace(&mut self.state.objects[stage as usize], object) != object {
            (self.open, self.state.pipelines[usize::from(stage == Stage::Compute)]) = (None, None);
            if stage != Stage::Compute {
                self.state.draw_state = DrawState::MayBeIncomplete;
            }
        }
    }
}
