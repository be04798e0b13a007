//! The traits of the code that a module's entry point leads to.

use std::collections::{BTreeMap, HashMap, HashSet};

use fips_shim::wire::Stage;
use fips_shim::wire::spirv::{Instruction, OP_ENTRY_POINT, OP_FUNCTION, instructions, stage_of, string};

use super::{
    BINDING, LOCATION, Module, OP_DECORATE, OP_EXT_INST, OP_EXT_INST_IMPORT, OP_MEMBER_NAME, OP_NAME, OP_SOURCE,
    OP_TYPE_FLOAT, OP_VARIABLE,
};
use crate::shader::traits::{Code, Dialect, Trait, is_authors, operation};

const OP_TYPE_INT: u16 = 21;
const OP_TYPE_VECTOR: u16 = 23;
const OP_TYPE_POINTER: u16 = 32;
const OP_CONSTANT: u16 = 43;
const OP_CONSTANT_COMPOSITE: u16 = 44;
const OP_FUNCTION_CALL: u16 = 57;
const OP_LOAD: u16 = 61;
const OP_LABEL: u16 = 248;
const BUILT_IN: u32 = 11;
const PRIVATE_STORAGE: u32 = 6;
const FUNCTION_STORAGE: u32 = 7;

/// By the number that Khronos has given each in a module's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compiler {
    Glslang,
    Dxc,
    Slang,
    Naga,
    #[default]
    Other,
}

#[derive(Clone, Default)]
pub struct Profile {
    pub stage: Option<Stage>,
    pub entry_names: Vec<String>,
    pub compiler: Compiler,
    pub dialect: Option<Dialect>,
    /// Each with how often the code has it.
    pub traits: BTreeMap<Trait, u32>,
    /// Those that a compiler may have made up: integers, which are also indices and masks, and some names and vectors.
    pub loose: HashSet<Trait>,
    /// How often its code uses each id.
    pub uses: HashMap<u32, u32>,
    /// The names of the inputs, outputs and resources among those.
    pub used_names: HashSet<Trait>,
    /// The locations whose widths are known.
    pub widths: HashSet<u32>,
    /// All that it has, be they only lengths or indices.
    pub integers: HashSet<Trait>,
    /// Its 16-bit constants are not what the source says.
    pub has_halves: bool,
    pub has_names: bool,
    /// Whether it has all that its source has, as it has not been optimised.
    pub is_faithful: bool,
}

/// The author's name inside a compiler's, such as `in.var.NORMAL`, `shade(vf3;` or `Light_std140`.
fn own_name(name: &str) -> Option<&str> {
    let own = name.split('(').next()?.rsplit(['.', ':']).next()?;
    let own =
        ["_std140", "_std430", "_natural"].iter().find_map(|layout| own.split_once(layout)).map_or(own, |at| at.0);
    let is_made = ["type.", "param.", "counter.", "_"].iter().any(|start| name.starts_with(start))
        || own.starts_with("entryPointParam");
    (is_authors(own) && !is_made && !own.contains('@')).then_some(own)
}

fn locals(code: &[Instruction]) -> HashSet<u32> {
    let is_local = |each: &&Instruction| each.opcode == OP_VARIABLE && each.operands.get(2) == Some(&FUNCTION_STORAGE);
    code.iter().filter(is_local).map(|each| each.operands[1]).collect()
}

/// It says so of some rare instructions that have none.
fn has_result(opcode: u16) -> bool {
    !matches!(opcode, 2..=6 | 8 | 10 | 14..=17 | 56 | 62 | 71 | 72 | 246 | 247 | 249..=255 | 330)
}

/// The operands of an instruction that are sure to be ids of values.
fn values<'a>(each: &Instruction<'a>) -> &'a [u32] {
    let (first, most) = match each.opcode {
        OP_EXT_INST => (4, usize::MAX),
        OP_VARIABLE => (3, 1),
        // Store, CopyMemory, ReturnValue and ImageWrite.
        62 | 63 | 254 => (0, 2),
        99 => (0, 3),
        // Load, the access chains, ArrayLength and CompositeExtract: only what they read from.
        60 | 61 | 65 | 66 | 68 | 81 => (2, 1),
        // VectorShuffle and CompositeInsert.
        79 | 82 => (2, 2),
        // An explicit level of detail follows a mask.
        88 => (5, 2),
        // Atomics have scopes between their pointer and their value.
        229..=242 => (5, 2),
        // Constructors, conversions, arithmetic, comparisons and Phi.
        OP_FUNCTION_CALL | 80 | 87 | 89..=98 | 109..=215 | 245 => (2, usize::MAX),
        // Rays are traced and reported with ids alone.
        4445 | 4473 => (0, usize::MAX),
        5334 => (2, 2),
        _ => (0, 0),
    };
    let operands = each.operands.get(first..).unwrap_or_default();
    &operands[..most.min(operands.len())]
}

impl Module {
    pub(super) fn compiler(&self) -> Compiler {
        // naga puts its number where the version belongs.
        match self.0.get(2).map(|&generator| if generator == 28 { generator } else { generator >> 16 }) {
            Some(8 | 13) => Compiler::Glslang,
            Some(14) => Compiler::Dxc,
            Some(28) => Compiler::Naga,
            Some(40) => Compiler::Slang,
            _ => Compiler::Other,
        }
    }

    pub(super) fn dialect(&self) -> Option<Dialect> {
        match (self.compiler(), self.all(OP_SOURCE).next().and_then(<[u32]>::first)) {
            (Compiler::Slang, _) => Some(Dialect::Slang),
            (Compiler::Dxc, _) | (_, Some(5)) => Some(Dialect::Hlsl),
            (_, Some(1 | 2)) | (Compiler::Glslang, _) => Some(Dialect::Glsl),
            (_, Some(10)) | (Compiler::Naga, _) => Some(Dialect::Wgsl),
            _ => None,
        }
    }

    /// naga does not optimise. glslang starts at 4 for `main`, reads its variables back, and in a shader too small to have any
    /// leaves no gaps among its ids. An optimiser spoils those.
    fn is_faithful(&self, code: &[Instruction], widths: &HashMap<u32, u32>) -> bool {
        let (main, locals) = (self.all(OP_ENTRY_POINT).next().and_then(|operands| operands.get(1)), locals(code));
        let reads_back = code.iter().any(|each| {
            each.opcode == OP_LOAD
                && each.operands.get(2).is_some_and(|id| locals.contains(id) && widths.contains_key(id))
        });
        let is_dense =
            || self.0[3] as usize <= 1 + instructions(&self.0).filter(|each| has_result(each.opcode)).count();
        self.compiler() == Compiler::Naga
            || self.compiler() == Compiler::Glslang
                && self.dialect() == Some(Dialect::Glsl)
                && main == Some(&4)
                && (reads_back || is_dense())
    }

    /// The instructions of the entry point, and of each function that it leads to.
    fn running(&self) -> Vec<Instruction<'_>> {
        let (mut functions, mut open) = (HashMap::<u32, Vec<Instruction>>::new(), None);
        for each in instructions(&self.0) {
            open = each.operands.get(1).copied().filter(|_| each.opcode == OP_FUNCTION).or(open);
            open.into_iter().for_each(|id| functions.entry(id).or_default().push(each));
        }
        let entry = self.all(OP_ENTRY_POINT).next().and_then(|operands| operands.get(1));
        let (mut code, mut next) = (entry.and_then(|id| functions.remove(id)).unwrap_or_default(), 0);
        while let Some(&each) = code.get(next) {
            let callee = each.operands.get(2).filter(|_| each.opcode == OP_FUNCTION_CALL);
            code.extend(callee.and_then(|id| functions.remove(id)).unwrap_or_default());
            next += 1;
        }
        code
    }

    pub fn profile(&self) -> Profile {
        let stage = self.all(OP_ENTRY_POINT).next().and_then(|operands| stage_of(*operands.first()?));
        let (compiler, dialect, entry_names) = (self.compiler(), self.dialect(), self.entry_names());
        let mut profile = Profile { stage, entry_names, compiler, dialect, ..Profile::default() };
        let code = self.running();
        let widths = self.widths();
        profile.is_faithful = self.is_faithful(&code, &widths);
        self.add_operations(&code, &mut profile);
        let used = self.add_numbers(&code, &mut profile);
        for operands in self.all(OP_DECORATE) {
            let found = match *operands {
                [_, BINDING, number] => Some(Trait::Binding(number)),
                [id, LOCATION, number] => {
                    profile.loose.extend(widths.get(&id).map(|&width| Trait::Width(number, width)));
                    profile.widths.extend(widths.contains_key(&id).then_some(number));
                    Some(Trait::Location(number))
                }
                [id, BUILT_IN, number] if used.contains_key(&id) => operation(|code| code == Code::BuiltIn(number)),
                _ => None,
            };
            profile.add(found);
        }
        profile.uses = used;
        self.add_names(&code, &mut profile);
        profile
    }

    /// How many components each scalar or vector has: each type, and each variable.
    fn widths(&self) -> HashMap<u32, u32> {
        let mut widths = HashMap::new();
        for each in instructions(&self.0) {
            let found = match (each.opcode, each.operands) {
                (OP_TYPE_INT | OP_TYPE_FLOAT, &[id, ..]) => Some((id, 1)),
                (OP_TYPE_VECTOR, &[id, _, count]) => Some((id, count)),
                (OP_TYPE_POINTER, &[id, _, inner]) | (OP_VARIABLE, &[inner, id, ..]) => {
                    widths.get(&inner).map(|&width| (id, width))
                }
                _ => None,
            };
            widths.extend(found);
        }
        widths
    }

    fn add_operations(&self, code: &[Instruction], profile: &mut Profile) {
        let is_standard = |operands: &&[u32]| string(operands.get(1..).unwrap_or_default()) == "GLSL.std.450";
        let standard = self.all(OP_EXT_INST_IMPORT).find(is_standard).and_then(<[u32]>::first);
        for each in code {
            profile.add(operation(|code| match (code, each.operands) {
                (Code::Core(first, last), _) => (first..=last).contains(&each.opcode),
                (Code::Extended(first, last), [_, _, set, number, ..]) => {
                    each.opcode == OP_EXT_INST && Some(set) == standard && (first..=last).contains(number)
                }
                _ => false,
            }));
        }
    }

    /// Returns how often the code uses each id.
    fn add_numbers(&self, code: &[Instruction], profile: &mut Profile) -> HashMap<u32, u32> {
        let mut used = HashMap::<u32, u32>::new();
        let initialisers = self.all(OP_VARIABLE).filter_map(|operands| operands.get(3));
        code.iter().flat_map(values).chain(initialisers).for_each(|&id| *used.entry(id).or_default() += 1);
        // A composite follows its parts. One number may fill it.
        for operands in Vec::from_iter(self.all(OP_CONSTANT_COMPOSITE)).into_iter().rev() {
            let Some(&uses) = operands.get(1).and_then(|id| used.get(id)) else { continue };
            for &part in HashSet::<&u32>::from_iter(&operands[2..]) {
                let count = used.entry(part).or_default();
                *count = count.saturating_add(uses);
            }
        }
        let floats: HashMap<u32, u32> =
            self.all(OP_TYPE_FLOAT).filter_map(|operands| Some((*operands.first()?, *operands.get(1)?))).collect();
        let integers =
            self.all(OP_CONSTANT).filter(|operands| operands.len() == 3 && !floats.contains_key(&operands[0]));
        profile.integers = integers.filter_map(|operands| Trait::number(operands[2] as i32 as f32)).collect();
        profile.has_halves = floats.values().any(|&bits| bits == 16);
        let mut numbers = HashMap::new();
        for operands in self.all(OP_CONSTANT) {
            let (id, value) = match (operands, operands.first().and_then(|kind| floats.get(kind))) {
                ([_, id, ..], _) if !used.contains_key(id) => continue,
                (&[_, id, bits], None) => (id, bits as i32 as f32),
                (&[_, id, bits], Some(32)) => (id, f32::from_bits(bits)),
                (&[_, id, low, high], Some(64)) => (id, f64::from_bits(u64::from(high) << 32 | u64::from(low)) as f32),
                _ => continue,
            };
            numbers.insert(id, value);
            match Trait::number(value) {
                Some(found) if floats.contains_key(&operands[0]) => {
                    let count = profile.traits.entry(found).or_default();
                    *count = count.saturating_add(used[&id]);
                }
                found => profile.loose.extend(found),
            }
        }
        for operands in self.all(OP_CONSTANT_COMPOSITE).filter(|operands| (4..=6).contains(&operands.len())) {
            let parts: Option<Vec<f32>> = operands[2..].iter().map(|id| numbers.get(id).copied()).collect();
            profile
                .loose
                .extend(parts.filter(|_| used.contains_key(&operands[1])).and_then(|parts| Trait::vector(&parts)));
        }
        used
    }

    fn add_names(&self, code: &[Instruction], profile: &mut Profile) {
        let results = |opcode: u16, at: usize| -> HashSet<u32> {
            let all = instructions(&self.0).filter(|each| each.opcode == opcode);
            all.filter_map(|each| each.operands.get(at).copied()).collect()
        };
        let locals = locals(code);
        let is_input = |operands: &&[u32]| operands.get(2).is_some_and(|&class| class != PRIVATE_STORAGE);
        let inputs: HashSet<u32> = self.all(OP_VARIABLE).filter(is_input).map(|operands| operands[1]).collect();
        let (variables, labels) = (results(OP_VARIABLE, 1), results(OP_LABEL, 0));
        for (opcode, skipped) in [(OP_NAME, 1), (OP_MEMBER_NAME, 2)] {
            for operands in self.all(opcode).filter(|operands| operands.len() > skipped) {
                let (id, name) = (operands[0], string(&operands[skipped..]));
                let Some(name) = own_name(&name).filter(|_| !labels.contains(&id)).map(Trait::name) else { continue };
                profile.has_names = true;
                // DXC makes up types. Slang's own library is written in Slang, and leaves its names in the code.
                let is_global = variables.contains(&id) && !locals.contains(&id);
                profile.used_names.extend((inputs.contains(&id) && profile.uses.contains_key(&id)).then_some(name));
                let is_loose =
                    profile.compiler == Compiler::Slang || profile.compiler == Compiler::Dxc && opcode == OP_NAME;
                if is_loose && !is_global {
                    profile.loose.insert(name);
                } else {
                    profile.add(Some(name));
                }
            }
        }
    }
}

impl Profile {
    fn add(&mut self, found: Option<Trait>) {
        found.into_iter().for_each(|found| *self.traits.entry(found).or_default() += 1);
    }

    pub fn without_names(&self) -> Self {
        let mut bare = Self { has_names: false, ..self.clone() };
        bare.traits.retain(|found, _| !matches!(found, Trait::Name(_)));
        bare.loose.retain(|found| !matches!(found, Trait::Name(_)));
        bare
    }

    pub fn has(&self, found: &Trait) -> bool {
        self.traits.contains_key(found) || self.loose.contains(found)
    }
}
