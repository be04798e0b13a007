//! The scenes' shaders, written as SPIR-V so that neither the build nor the user needs a compiler for it.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Operand};
use rspirv::spirv::{self, BuiltIn, Decoration, ExecutionModel, StorageClass, Word};

use super::Load;

/// GLSL.std.450's number for it.
const SIN: Word = 13;

struct Shader {
    code: Builder,
    float: Word,
    vector: Word,
    main: Word,
    interface: Vec<Word>,
}

/// A vertex shader and a fragment shader. A unit of either load is one instance of a triangle strip.
pub fn shaders(load: Load) -> Result<[Vec<u32>; 2], Error> {
    Ok([vertex(load)?, fragment(if let Load::Fragment(steps) = load { steps } else { 0 })?])
}

fn vertex(load: Load) -> Result<Vec<u32>, Error> {
    let mut shader = Shader::begin()?;
    let (integer, vector) = (shader.code.type_int(32, 1), shader.vector);
    let mut index = |name| {
        let variable = shader.variable(integer, StorageClass::Input, (Decoration::BuiltIn, Operand::BuiltIn(name)));
        let index = shader.code.load(integer, None, variable, None, [])?;
        shader.code.convert_s_to_f(shader.float, None, index)
    };
    let (corner, instance) = (index(BuiltIn::VertexIndex)?, index(BuiltIn::InstanceIndex)?);
    let both = shader.code.composite_construct(vector, None, [corner, corner, instance, corner])?;
    let (seed, position) = match load {
        Load::Vertex(steps) => {
            let seed = shader.linear(both, [0.01; 4], [0.1, 0.2, 0.3, 0.4])?;
            let seed = shader.work(seed, steps)?;
            // The corners of a triangle all but coincide, yet no driver can know that beforehand.
            (seed, shader.linear(seed, [1e-6, 1e-6, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0])?)
        }
        // Four corners make a strip that is a 32nd of the target high. Their order spreads even a few strips over all of it.
        Load::Fragment(_) => {
            let (scaled, periods) =
                (shader.linear(both, [1.0, 1.0, 9.0, 1.0], [0.0; 4])?, shader.constant([2.0, 4.0, 32.0, 2.0]));
            let seed = shader.code.f_rem(vector, None, scaled, periods)?;
            let mut along = |weights| {
                let weights = shader.constant(weights);
                shader.code.dot(shader.float, None, seed, weights)
            };
            let (x, row) = (along([1.0, 0.0, 0.0, 0.0])?, along([0.0, 0.5, 1.0, -0.5])?);
            let place = shader.code.composite_construct(vector, None, [x, row, x, x])?;
            (seed, shader.linear(place, [2.0, 1.0 / 16.0, 0.0, 0.0], [-1.0, -1.0, 0.0, 1.0])?)
        }
    };
    let output =
        shader.variable(vector, StorageClass::Output, (Decoration::BuiltIn, Operand::BuiltIn(BuiltIn::Position)));
    shader.code.store(output, position, None, [])?;
    shader.end(ExecutionModel::Vertex, seed)
}

fn fragment(steps: u32) -> Result<Vec<u32>, Error> {
    let mut shader = Shader::begin()?;
    let input = shader.variable(shader.vector, StorageClass::Input, (Decoration::Location, 0u32.into()));
    let seed = shader.code.load(shader.vector, None, input, None, [])?;
    let colour = shader.work(seed, steps)?;
    shader.code.execution_mode(shader.main, spirv::ExecutionMode::OriginUpperLeft, []);
    shader.end(ExecutionModel::Fragment, colour)
}

impl Shader {
    fn begin() -> Result<Self, Error> {
        let mut code = Builder::new();
        code.set_version(1, 0);
        code.capability(spirv::Capability::Shader);
        code.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
        let (void, float) = (code.type_void(), code.type_float(32, None));
        let (signature, vector) = (code.type_function(void, []), code.type_vector(float, 4));
        let main = code.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
        code.begin_block(None)?;
        Ok(Self { code, float, vector, main, interface: Vec::new() })
    }

    fn variable(&mut self, kind: Word, class: StorageClass, (decoration, value): (Decoration, Operand)) -> Word {
        let (pointer, id) = (self.code.type_pointer(None, class, kind), self.code.id());
        let declaration =
            rspirv::dr::Instruction::new(spirv::Op::Variable, Some(pointer), Some(id), vec![class.into()]);
        self.code.module_mut().types_global_values.push(declaration);
        self.code.decorate(id, decoration, [value]);
        self.interface.push(id);
        id
    }

    fn constant(&mut self, values: [f32; 4]) -> Word {
        let parts = values.map(|value| self.code.constant_bit32(self.float, value.to_bits()));
        self.code.constant_composite(self.vector, parts)
    }

    fn linear(&mut self, value: Word, scale: [f32; 4], offset: [f32; 4]) -> Result<Word, Error> {
        let (scale, offset) = (self.constant(scale), self.constant(offset));
        let scaled = self.code.f_mul(self.vector, None, value, scale)?;
        self.code.f_add(self.vector, None, scaled, offset)
    }

    /// `value = sin(value * 1.7 + value.yzwx)`, so many times.
    fn work(&mut self, seed: Word, steps: u32) -> Result<Word, Error> {
        let (factor, functions) = (self.constant([1.7; 4]), self.code.ext_inst_import("GLSL.std.450"));
        (0..steps).try_fold(seed, |value, _| {
            let scaled = self.code.f_mul(self.vector, None, value, factor)?;
            let turned = self.code.vector_shuffle(self.vector, None, value, value, [1, 2, 3, 0])?;
            let sum = self.code.f_add(self.vector, None, scaled, turned)?;
            self.code.ext_inst(self.vector, None, functions, SIN, [Operand::IdRef(sum)])
        })
    }

    /// `result` goes to location 0.
    fn end(mut self, model: ExecutionModel, result: Word) -> Result<Vec<u32>, Error> {
        let output = self.variable(self.vector, StorageClass::Output, (Decoration::Location, 0u32.into()));
        self.code.store(output, result, None, [])?;
        self.code.ret()?;
        self.code.end_function()?;
        self.code.entry_point(model, self.main, "main", &self.interface);
        Ok(self.code.module().assemble())
    }
}
