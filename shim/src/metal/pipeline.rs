//! Pipelines, which are the report's programs.

use std::sync::Arc;

use objc2::msg_send;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::*;

use super::library::Shader;
use super::objects::{Id, Table, own, text, typed};
use super::swizzle::{Handler, Hooks, ReflectingHandler, watch, watch_reflecting};
use crate::core::program::{Program, ProgramObject, StageSet};
use crate::core::submit::timeline::compiling;
use crate::sink::{Definition, Sink};
use crate::wire::{Builtin, Kind, Language, Nanos, ShaderHash, Stage};

/// What a pipeline was made from.
#[derive(Clone, Default)]
struct Recipe {
    label: Option<String>,
    shaders: Vec<Shader>,
    compile: Option<Nanos>,
}

/// Games make many pipelines that they never use, so the launcher hears of one only when it is first bound.
#[derive(Clone)]
struct Pipeline {
    recipe: Arc<Recipe>,
    program: Option<Program>,
}

static PIPELINES: Table<Pipeline> = Table::new();

/// Each line has a selector, the types between its descriptor and its last argument, and how to read the descriptor.
macro_rules! factories {
    (waiting { $($selector:literal ($($option:ident: $type:ty),*) $read:ident;)* }
     calling_back { $($later:literal ($($later_option:ident: $later_type:ty),*) $later_read:ident, $watch:ident($handler:ty);)* }) => {
        hooks![
            $(hook!($selector, |this, real, descriptor: Id $(, $option: $type)*, error: *mut Id| -> Id {
                let (state, duration) = compiling(|| real(descriptor $(, $option)*, error));
                // SAFETY: the game passed it to the method that takes this kind of descriptor.
                own(|| unsafe { typed(descriptor) }.map(|given| add(state, Recipe { compile: Some(duration), ..$read(given) })));
                state
            }),)*
            $(hook!($later, |this, real, descriptor: Id $(, $later_option: $later_type)*, handler: $handler| {
                // SAFETY: as above. It is read now, since the game may change it as soon as the call returns.
                let recipe = own(|| unsafe { typed(descriptor) }.map($later_read)).flatten().unwrap_or_default();
                $watch(handler, move |state| add(state, recipe.clone()), |handler| real(descriptor $(, $later_option)*, handler))
            }),)*
        ]
    };
}

pub static DEVICE_HOOKS: Hooks = factories! {
    waiting {
        "newRenderPipelineStateWithDescriptor:error:" () render;
        "newRenderPipelineStateWithDescriptor:options:reflection:error:" (options: usize, reflection: *mut Id) render;
        "newRenderPipelineStateWithTileDescriptor:options:reflection:error:" (options: usize, reflection: *mut Id) tile;
        "newRenderPipelineStateWithMeshDescriptor:options:reflection:error:" (options: usize, reflection: *mut Id) mesh;
        "newComputePipelineStateWithFunction:error:" () kernel;
        "newComputePipelineStateWithFunction:options:reflection:error:" (options: usize, reflection: *mut Id) kernel;
        "newComputePipelineStateWithDescriptor:options:reflection:error:" (options: usize, reflection: *mut Id) compute;
    }
    calling_back {
        "newRenderPipelineStateWithDescriptor:completionHandler:" () render, watch(Handler);
        "newRenderPipelineStateWithDescriptor:options:completionHandler:" (options: usize) render, watch_reflecting(ReflectingHandler);
        "newRenderPipelineStateWithTileDescriptor:options:completionHandler:" (options: usize) tile, watch_reflecting(ReflectingHandler);
        "newRenderPipelineStateWithMeshDescriptor:options:completionHandler:" (options: usize) mesh, watch_reflecting(ReflectingHandler);
        "newComputePipelineStateWithFunction:completionHandler:" () kernel, watch(Handler);
        "newComputePipelineStateWithFunction:options:completionHandler:" (options: usize) kernel, watch_reflecting(ReflectingHandler);
        "newComputePipelineStateWithDescriptor:options:completionHandler:" (options: usize) compute, watch_reflecting(ReflectingHandler);
    }
};

/// A pipeline that only adds callable functions to another shares that one's row.
macro_rules! derives {
    ($($selector:literal,)*) => {
        hooks![
            $(hook!($selector, |this, real, functions: Id, error: *mut Id| -> Id {
                let state = compiling(|| real(functions, error)).0;
                own(|| PIPELINES.get(this).map(|parent| add(state, Recipe::clone(&parent.recipe))));
                state
            }),)*
            forget_in!(PIPELINES),
        ]
    };
}

static RENDER_HOOKS: Hooks = derives! {
    "newRenderPipelineStateWithAdditionalBinaryFunctions:error:",
    "newRenderPipelineStateWithBinaryFunctions:error:",
};

static COMPUTE_HOOKS: Hooks = derives! {
    "newComputePipelineStateWithAdditionalBinaryFunctions:error:",
    "newComputePipelineStateWithBinaryFunctions:error:",
};

type Function = Option<Retained<ProtocolObject<dyn MTLFunction>>>;

fn recipe(label: Option<Retained<NSString>>, functions: impl IntoIterator<Item = (Stage, Function)>) -> Recipe {
    let shaders = functions.into_iter().filter_map(|(stage, function)| Some(Shader::of(stage, &*function?))).collect();
    Recipe { label: label.as_deref().map(text).filter(|label| !label.is_empty()), shaders, compile: None }
}

fn render(given: &MTLRenderPipelineDescriptor) -> Recipe {
    recipe(given.label(), [(Stage::Vertex, given.vertexFunction()), (Stage::Fragment, given.fragmentFunction())])
}

/// A tile function runs during a pass's fragment stage.
fn tile(given: &MTLTileRenderPipelineDescriptor) -> Recipe {
    // SAFETY: the method returns a function. The bindings' own would panic on nil, which is the game's to get wrong.
    recipe(given.label(), [(Stage::Fragment, unsafe { msg_send![given, tileFunction] })])
}

fn mesh(given: &MTLMeshRenderPipelineDescriptor) -> Recipe {
    let before = [(Stage::Task, given.objectFunction()), (Stage::Mesh, given.meshFunction())];
    recipe(given.label(), before.into_iter().chain([(Stage::Fragment, given.fragmentFunction())]))
}

fn compute(given: &MTLComputePipelineDescriptor) -> Recipe {
    recipe(given.label(), [(Stage::Compute, given.computeFunction())])
}

fn kernel(function: &ProtocolObject<dyn MTLFunction>) -> Recipe {
    Recipe { shaders: vec![Shader::of(Stage::Compute, function)], ..Recipe::default() }
}

fn hooks_of(kind: Kind) -> &'static Hooks {
    if kind == Kind::Compute { &COMPUTE_HOOKS } else { &RENDER_HOOKS }
}

fn add(state: Id, recipe: Recipe) {
    let kind = if recipe.stages().has(Stage::Compute) { Kind::Compute } else { Kind::Graphics };
    if !recipe.shaders.is_empty() && hooks_of(kind).cover(state) {
        PIPELINES.insert(state, Pipeline { recipe: Arc::new(recipe), program: None });
    }
}

/// The program of a pipeline that is being bound.
pub fn program(state: Id, kind: Kind, sink: &Sink) -> Program {
    let known = PIPELINES.get(state);
    if let Some(program) = known.as_ref().and_then(|pipeline| pipeline.program) {
        return program;
    }
    if !hooks_of(kind).cover(state) {
        return Builtin::Unattributed.into();
    }
    let recipe = known.map_or_else(|| Arc::new(autoreleasepool(|_| unseen(state))), |pipeline| pipeline.recipe);
    let program = recipe.define(kind, sink);
    PIPELINES.insert(state, Pipeline { recipe, program: Some(program) });
    program
}

/// Of a pipeline made some other way, such as by Metal 4's compiler, only the label is known.
fn unseen(state: Id) -> Recipe {
    // SAFETY: it is a live pipeline, and both kinds have this method.
    recipe(unsafe { msg_send![state, label] }, [])
}

impl Recipe {
    /// A render pass has a fragment stage to sample, even for a pipeline that writes only depth.
    fn stages(&self) -> StageSet {
        let stages: StageSet = self.shaders.iter().map(|shader| shader.stage).collect();
        if stages.vertex_side().is_some() { stages.with(Stage::Fragment) } else { stages }
    }

    fn define(&self, kind: Kind, sink: &Sink) -> Program {
        let hashes: Vec<_> = match &self.label {
            Some(label) if self.shaders.is_empty() => {
                vec![ShaderHash::default().mixed_with(kind.name().as_bytes()).mixed_with(label.as_bytes())]
            }
            _ => self.shaders.iter().map(|shader| shader.hash).collect(),
        };
        let save =
            |shader: &Shader| Some(sink.shader(shader.stage, Language::Metal, shader.source.as_ref()?.as_bytes()));
        let label = self.label.as_deref().unwrap_or_default();
        Program::register(sink, ProgramObject { hashes: &hashes, stages: self.stages(), is_pure: false, label }, || {
            Definition {
                kind,
                shaders: self.shaders.iter().filter_map(save).collect(),
                inputs: Vec::new(),
                compile: self.compile,
                derived_label: Some(self.shaders.iter().map(|shader| &*shader.name).collect::<Vec<_>>().join(" + ")),
            }
        })
    }
}
