//! The child's work on Vulkan: makes one pipeline, and asks the driver for the statistics of its executables.

mod interface;

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::vk::{self, ShaderStageFlags as Flags};
use fips_shim::wire::Stage;
use fips_shim::wire::spirv::{OP_ENTRY_POINT, string};

use super::job::{Answer, Job, Reply};
use super::messages::blank;
use crate::analysis::compiled::CompiledRow;
use crate::device::scene::vulkan_device::{Device, Shape, name_of, refused};
use crate::device::scene::{Load, vulkan_code};
use crate::shader::spirv::{INPUT, Module, OUTPUT};

const CAPTURE: vk::PipelineCreateFlags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
const MAX_SETS: u32 = 32;
const STAGES: [(Stage, Flags); 8] = [
    (Stage::Vertex, Flags::VERTEX),
    (Stage::TessControl, Flags::TESSELLATION_CONTROL),
    (Stage::TessEval, Flags::TESSELLATION_EVALUATION),
    (Stage::Geometry, Flags::GEOMETRY),
    (Stage::Task, Flags::TASK_EXT),
    (Stage::Mesh, Flags::MESH_EXT),
    (Stage::Fragment, Flags::FRAGMENT),
    (Stage::Compute, Flags::COMPUTE),
];

type Outcome<T> = Result<T, String>;

fn cause(result: vk::Result) -> String {
    refused(result).cause
}

pub fn compile(job: &Job) -> Reply {
    let wanted = [vk::KHR_PIPELINE_EXECUTABLE_PROPERTIES_NAME, vk::EXT_MESH_SHADER_NAME];
    let device = Device::open(&wanted).map_err(|error| error.cause)?;
    let mut answer = Answer { renderer: name_of(&device.properties), compiler: compiler(&device), stages: Vec::new() };
    if !device.extensions.contains(&wanted[0]) {
        return Ok(answer);
    }
    let smallest = vulkan_code::shaders(Load::Fragment(0)).map_err(|error| error.to_string())?.map(Module);
    let smallest = figures(&device, &Vec::from_iter([Stage::Vertex, Stage::Fragment].into_iter().zip(smallest)))?;
    let modules = Vec::from_iter(job.modules.iter().map(|(stage, code)| (*stage, Module(code.clone()))));
    let own = if modules.is_empty() { smallest.clone() } else { figures(&device, &modules)? };
    for (width, row) in own.into_iter().filter(|(_, row)| row.registers.is_some()) {
        // RADV's count of waves is in units that depend on their width.
        let max_waves = smallest.iter().filter(|other| other.0 == width).filter_map(|other| other.1.waves).max();
        answer.stages.push(CompiledRow { max_waves: max_waves.max(max_waves.and(row.waves)), ..row });
    }
    Ok(answer)
}

fn compiler(device: &Device) -> String {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the device has Vulkan 1.3.
    unsafe { device.instance.get_physical_device_properties2(device.physical, &mut all) };
    [driver.driver_info_as_c_str(), driver.driver_name_as_c_str()]
        .map(|text| text.unwrap_or_default().to_string_lossy())
        .join(", ")
}

/// Each stage's, with the width of its waves. Stages that the driver has merged come under the last of them.
fn figures(device: &Device, modules: &[(Stage, Module)]) -> Outcome<Vec<(u32, CompiledRow)>> {
    let (pipeline, mut rows) = (pipeline(device, modules)?, BTreeMap::new());
    let ask = ash::khr::pipeline_executable_properties::Device::new(&device.instance, &device.call);
    // SAFETY: the pipeline was made to capture statistics.
    let executables =
        unsafe { ask.get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline)) };
    for (index, executable) in (0..).zip(executables.map_err(cause)?) {
        let Some(&(stage, _)) = STAGES.iter().rfind(|row| executable.stages.contains(row.1)) else { continue };
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        // SAFETY: as above.
        let statistics = unsafe { ask.get_pipeline_executable_statistics(&info) }.map_err(cause)?;
        let count = |name: &std::ffi::CStr| {
            let mut counts =
                statistics.iter().filter(|each| each.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
            // SAFETY: the format says which field is set.
            counts.find(|each| each.name_as_c_str() == Ok(name)).map(|found| unsafe { found.value.u64 })
        };
        let row = CompiledRow {
            registers: count(c"VGPRs"),
            spills: count(c"Spilled SGPRs").zip(count(c"Spilled VGPRs")).map(|(scalar, vector)| scalar + vector),
            code_bytes: count(c"Code size"),
            instructions: count(c"Instructions"),
            waves: count(c"Subgroups per SIMD"),
            scratch_bytes: count(c"Scratch size").and_then(|bytes| bytes.checked_div(executable.subgroup_size.into())),
            ..blank(stage)
        };
        // A geometry stage's second executable only copies its output.
        rows.entry(stage).or_insert((executable.subgroup_size, row));
    }
    Ok(rows.into_values().collect())
}

fn layout(device: &Device, modules: &[(Stage, Module)]) -> Outcome<vk::PipelineLayout> {
    let mut found = BTreeMap::new();
    for binding in modules.iter().flat_map(|(_, module)| interface::bindings(module)) {
        let (kind, count) = found.entry((binding.set, binding.number)).or_insert((binding.kind, 0));
        *count = binding.count.max(*count);
        if *kind != binding.kind || binding.set >= MAX_SETS {
            return Err(format!("fips can make no layout for binding {} of set {}", binding.number, binding.set));
        }
    }
    let set = |set: u32| {
        let binding = |(&(_, number), &(kind, count))| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number).stage_flags(Flags::ALL);
            binding.descriptor_type(kind).descriptor_count(count)
        };
        let bindings: Vec<_> = found.range((set, 0)..(set + 1, 0)).map(binding).collect();
        // SAFETY: the list outlives the call.
        unsafe {
            device
                .call
                .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None)
        }
    };
    let sets = (0..found.keys().next_back().map_or(0, |last| last.0 + 1))
        .map(set)
        .collect::<Result<Vec<_>, _>>()
        .map_err(cause)?;
    let constants = [vk::PushConstantRange::default()
        .stage_flags(Flags::ALL)
        .size(device.properties.limits.max_push_constants_size)];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&constants);
    // SAFETY: as above.
    unsafe { device.call.create_pipeline_layout(&info, None) }.map_err(cause)
}

fn pipeline(device: &Device, modules: &[(Stage, Module)]) -> Outcome<vk::Pipeline> {
    let stage = |(stage, module): &(Stage, Module)| {
        let &(_, flag) = STAGES.iter().find(|row| row.0 == *stage).ok_or("fips compiles no ray-tracing pipeline")?;
        if matches!(stage, Stage::Task | Stage::Mesh) && !device.extensions.contains(&vk::EXT_MESH_SHADER_NAME) {
            return Err(format!("this chip has no {} stage", stage.name()));
        }
        let name = module.all(OP_ENTRY_POINT).find_map(|operands| CString::new(string(operands.get(2..)?)).ok());
        let name = name.ok_or_else(|| format!("its {} shader is not SPIR-V", stage.name()))?;
        device.stage(flag, &module.0, Box::leak(name.into())).map_err(cause)
    };
    let (stages, layout) = (modules.iter().map(stage).collect::<Outcome<Vec<_>>>()?, layout(device, modules)?);
    let of = |wanted| modules.iter().find(|(stage, _)| *stage == wanted).map(|(_, module)| module);
    if of(Stage::Compute).is_some() {
        let info = vk::ComputePipelineCreateInfo::default().flags(CAPTURE).stage(stages[0]).layout(layout);
        // SAFETY: the module and the layout are this device's.
        let made = unsafe { device.call.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        return made.map(|pipelines| pipelines[0]).map_err(|failure| cause(failure.1));
    }
    let formats =
        |stage, class, floats| of(stage).map(|module| interface::formats(module, class, floats)).unwrap_or_default();
    let inputs = (0..).zip(formats(Stage::Vertex, INPUT, vk::Format::R32G32B32A32_SFLOAT));
    let attribute = |(location, format)| vk::VertexInputAttributeDescription {
        location,
        binding: 0,
        format,
        offset: 16 * location,
    };
    let shape = Shape {
        attributes: inputs.filter(|input| input.1 != vk::Format::UNDEFINED).map(attribute).collect(),
        topology: of(Stage::TessControl)
            .map_or(vk::PrimitiveTopology::TRIANGLE_LIST, |_| vk::PrimitiveTopology::PATCH_LIST),
        colours: formats(Stage::Fragment, OUTPUT, vk::Format::R8G8B8A8_UNORM),
        blends: false,
        depth: vk::Format::D32_SFLOAT,
    };
    let info = vk::GraphicsPipelineCreateInfo::default().flags(CAPTURE).stages(&stages).layout(layout);
    device.graphics_pipeline(info, &shape).map_err(cause)
}
