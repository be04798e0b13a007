//! Checks that a module of the user's fits the pipeline that was made for the game's own.
//!
//! fips has neither the pipeline's layout nor the device's features, so the game's module stands for both: the new one may
//! ask for nothing that the old one does not.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use fips_shim::wire::Stage;
use fips_shim::wire::spirv::string;
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::code::{Code, Id, Inst};
use super::stores::has_stores;
use crate::shader::spirv::{BINDING, DESCRIPTOR_SET, INPUT, LOCATION, Module, OUTPUT, SPEC_ID, words_of};
use crate::ui::text::fit;

/// Every Vulkan device has these.
const BASIC: [Capability; 10] = {
    use Capability::*;
    [
        Matrix,
        Shader,
        InputAttachment,
        Sampled1D,
        Image1D,
        SampledBuffer,
        ImageBuffer,
        ImageQuery,
        DerivativeControl,
        StorageImageExtendedFormats,
    ]
};
const MIN_SHARED_BYTES: u32 = 16 << 10;
const MAX_DEPTH: usize = 32;

/// The module with the old one's name for its entry point, and no debug information. The error says what does not fit.
pub fn fit_to(new: &Module, old: &Module, stage: Stage) -> Result<Module, String> {
    let version = |module: &Module| module.0.get(1).map_or((0, 0), |word| (word >> 16, word >> 8 & 0xff));
    if let ((major, minor), true) = (version(old), version(new) > version(old)) {
        return Err(format!("it needs a newer SPIR-V than the game's {major}.{minor}"));
    }
    let (mut new, old) =
        (Code::read(new)?, Code::read(old).map_err(|cause| format!("of the game's own module, {cause}"))?);
    let name = old.declared(Op::EntryPoint).map(|entry| string(entry.args_from(2))).next().unwrap_or_default();
    let (interface, places) = (new.interface().to_vec(), places_by_name(&new, &old));
    for inst in &mut new.insts {
        match (inst.op, places.get(&inst.arg(0))) {
            (Op::EntryPoint, _) => inst.args = [&inst.args[..2], &words_of(&name), &interface].concat(),
            (Op::Decorate, Some(&(set, _))) if inst.arg(1) == DESCRIPTOR_SET => inst.args[2] = set,
            (Op::Decorate, Some(&(_, binding))) if inst.arg(1) == BINDING => inst.args[2] = binding,
            _ => {}
        }
    }
    let module = new.write(&new.insts);
    let new = new.read_again(&module)?;
    check_features(&new, &old)?;
    check_resources(&new, &old)?;
    check_varyings(&new, &old)?;
    check_modes(&new, &old, stage)?;
    Ok(module)
}

/// The global variables that its code uses.
fn used(code: &Code) -> BTreeSet<Id> {
    let variables: HashSet<Id> = code.declared(Op::Variable).map(|variable| variable.id).collect();
    code.insts[code.declarations..].iter().flat_map(Inst::ids).filter(|id| variables.contains(id)).collect()
}

fn place(code: &Code, variable: Id) -> Option<(u32, u32)> {
    Some((code.decoration(variable, DESCRIPTOR_SET).unwrap_or(0), code.decoration(variable, BINDING)?))
}

/// A block is known by its type's name, if it has none of its own.
fn name(code: &Code, variable: Id) -> Option<&String> {
    let names = [variable, code.pointer(variable)?.1].into_iter().filter_map(|id| code.names.get(&id));
    names.into_iter().find(|name| !name.is_empty())
}

fn called(code: &Code, variable: Id, place: &str) -> String {
    name(code, variable).map_or(place.to_owned(), |name| format!("`{}` ({place})", fit(name, 40)))
}

/// An engine may number the bindings itself, as those of HLSL often are, and wgpu's may be. They count only if all are named.
fn places_by_name(new: &Code, old: &Code) -> BTreeMap<Id, (u32, u32)> {
    let old_ones = used(old);
    let same = |id: Id| {
        let mut found = old_ones.iter().filter(|&&other| name(new, id).is_some() && name(old, other) == name(new, id));
        Some((id, place(old, *found.next().filter(|_| found.next().is_none())?)?))
    };
    used(new).into_iter().filter(|&id| place(new, id).is_some()).map(same).collect::<Option<_>>().unwrap_or_default()
}

fn check_features(new: &Code, old: &Code) -> Result<(), String> {
    let is_new = |inst: &&Inst| old.declared(inst.op).all(|other| other.args != inst.args);
    let is_basic = |inst: &&Inst| BASIC.iter().any(|basic| *basic as u32 == inst.arg(0));
    let capabilities = new.declared(Op::Capability).filter(is_new).filter(|inst| !is_basic(inst));
    let capabilities = capabilities
        .map(|inst| Capability::from_u32(inst.arg(0)).map_or("a capability".into(), |known| format!("{known:?}")));
    // This one is part of SPIR-V from 1.3 on.
    let extensions = new.declared(Op::Extension).filter(is_new).map(|inst| fit(&string(&inst.args), 60));
    let extensions =
        extensions.filter(|name| name != "SPV_KHR_storage_buffer_storage_class" || old.version() < 0x1_0300);
    match capabilities.chain(extensions).next() {
        Some(name) => Err(format!("it needs {name}, which the game's own shader does not, so that may not be enabled")),
        None if has_stores(new) && !has_stores(old) => {
            Err("it stores to memory, and the game's own shader does not".into())
        }
        None => Ok(()),
    }
}

/// A type in words that are the same in any module. A block is only that, as its members may differ.
fn describe(code: &Code, ty: Id, depth: usize) -> String {
    let Some(inst) = code.get(ty).filter(|_| depth < MAX_DEPTH) else { return String::new() };
    let inner = |ty: Id| describe(code, ty, depth + 1);
    match inst.op {
        Op::TypeStruct if code.decoration(ty, Decoration::Offset as u32).is_some() => "block".into(),
        Op::TypeStruct => format!("{:?}", Vec::from_iter(inst.args.iter().map(|&part| inner(part)))),
        Op::TypeArray => format!("{}[{:?}]", inner(inst.arg(0)), code.constant(inst.arg(1))),
        // Whether it holds depths is only a hint.
        Op::TypeImage => format!("image {} {} {:?}", inner(inst.arg(0)), inst.arg(1), inst.args_from(3)),
        Op::TypeVector | Op::TypeMatrix | Op::TypeSampledImage | Op::TypeRuntimeArray => {
            format!("{:?} {} {}", inst.op, inner(inst.arg(0)), inst.arg(1))
        }
        op => format!("{op:?} {:?}", inst.args),
    }
}

/// The bytes that a type takes, with none for an array whose length is the buffer's.
fn bytes(code: &Code, ty: Id, depth: usize) -> u32 {
    let Some(inst) = code.get(ty).filter(|_| depth < MAX_DEPTH) else { return 0 };
    let inner = |ty: Id| bytes(code, ty, depth + 1);
    let of_member = |member: u32, kind: Decoration| {
        let is_it = |found: &&Inst| found.args.starts_with(&[ty, member, kind as u32]);
        code.declared(Op::MemberDecorate).find(is_it).map(|found| found.arg(3))
    };
    match inst.op {
        Op::TypeInt | Op::TypeFloat => inst.arg(0) / 8,
        Op::TypeBool => 4,
        Op::TypePointer => 8,
        Op::TypeVector | Op::TypeMatrix => inner(inst.arg(0)).saturating_mul(inst.arg(1)),
        Op::TypeArray => {
            let stride = code.decoration(ty, Decoration::ArrayStride as u32).unwrap_or_else(|| inner(inst.arg(0)));
            stride.saturating_mul(code.constant(inst.arg(1)).unwrap_or(1))
        }
        Op::TypeStruct => (0..).zip(&inst.args).fold(0, |end: u32, (member, &part)| {
            end.max(of_member(member, Decoration::Offset).unwrap_or(end).saturating_add(inner(part)))
        }),
        _ => 0,
    }
}

fn first_offset(code: &Code, block: Id) -> u32 {
    let offsets = code
        .declared(Op::MemberDecorate)
        .filter(|found| found.arg(0) == block && found.arg(2) == Decoration::Offset as u32);
    offsets.map(|found| found.arg(3)).min().unwrap_or(0)
}

/// What kind of descriptor it takes, and the bytes that it reads of one.
fn resource(code: &Code, variable: Id) -> ((u32, String), Range<u32>) {
    let (class, ty) = code.pointer(variable).unwrap_or_default();
    let array = code.get(ty).filter(|ty| matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray));
    let block = array.map_or(ty, |array| array.arg(0));
    let is_storage = code.decoration(block, Decoration::BufferBlock as u32).is_some();
    let class = if is_storage { StorageClass::StorageBuffer as u32 } else { class };
    let start = if class == StorageClass::PushConstant as u32 { first_offset(code, block) } else { 0 };
    ((class, describe(code, ty, 0)), start..bytes(code, block, 0))
}

fn check_resources(new: &Code, old: &Code) -> Result<(), String> {
    let is_of = |code: &Code, id: Id, class: StorageClass| code.pointer(id).is_some_and(|to| to.0 == class as u32);
    let (new_ones, old_ones) = (used(new), used(old));
    for &id in new_ones.iter().filter(|&&id| place(new, id).is_some() || is_of(new, id, StorageClass::PushConstant)) {
        let at =
            place(new, id).map_or("push constants".into(), |(set, binding)| format!("set {set}, binding {binding}"));
        let (what, (kind, range)) = (called(new, id, &at), resource(new, id));
        let is_there = |other: &&Id| {
            place(old, **other) == place(new, id)
                && (place(new, id).is_some() || is_of(old, **other, StorageClass::PushConstant))
        };
        let there = Vec::from_iter(old_ones.iter().filter(is_there).map(|&other| resource(old, other)));
        let fits = |other: &&((u32, String), Range<u32>)| other.0 == kind;
        match there.iter().filter(fits).map(|other| &other.1).max_by_key(|other| other.end) {
            _ if there.is_empty() => Err(format!("it uses {what}, and the game's own shader does not"))?,
            None => Err(format!("{what} has another type in the game's own shader"))?,
            Some(own) if range.start < own.start || range.end > own.end => Err(format!(
                "{what} covers bytes {} to {}, and in the game's own shader only {} to {}",
                range.start, range.end, own.start, own.end
            ))?,
            Some(_) => {}
        }
    }
    let shared = |code: &Code, all: &BTreeSet<Id>| {
        let all = all.iter().filter(|&&id| is_of(code, id, StorageClass::Workgroup));
        all.fold(0, |sum: u32, &id| sum.saturating_add(bytes(code, code.pointer(id).unwrap_or_default().1, 0)))
    };
    if shared(new, &new_ones) > shared(old, &old_ones).max(MIN_SHARED_BYTES) {
        return Err("it takes more shared memory than the game's own shader, and than every GPU has".into());
    }
    let constants = |code: &Code| -> BTreeMap<u32, u32> {
        let all = code.insts[..code.declarations].iter();
        all.filter_map(|inst| Some((code.decoration(inst.id, SPEC_ID)?, bytes(code, inst.ty, 0)))).collect()
    };
    let old_ones = constants(old);
    match constants(new).into_iter().find(|(number, size)| old_ones.get(number).is_some_and(|own| own != size)) {
        Some((number, _)) => {
            Err(format!("its specialisation constant {number} has another size in the game's own shader"))
        }
        None => Ok(()),
    }
}

/// Those that an input or an output may take, or all if that is not known.
pub fn locations(code: &Code, variable: Id) -> Range<u32> {
    let size = bytes(code, code.pointer(variable).unwrap_or_default().1, 0);
    let ty = code.pointer(variable).and_then(|to| code.get(to.1));
    let is_single =
        ty.is_some_and(|ty| !matches!(ty.op, Op::TypeArray | Op::TypeMatrix | Op::TypeStruct)) && size <= 16;
    code.decoration(variable, LOCATION)
        .map_or(0..u32::MAX, |first| first..first.saturating_add(if is_single { 1 } else { size / 2 }))
}

/// By their class, location, component and index: each variable and its type.
fn varyings(code: &Code) -> BTreeMap<[u32; 4], (Id, String)> {
    let varying = |&id: &Id| {
        let (class, ty) = code.pointer(id).filter(|to| [INPUT, OUTPUT].contains(&to.0) && !code.is_built_in(id))?;
        let location = code.decoration(id, LOCATION).or(code.decoration(ty, LOCATION)).unwrap_or(u32::MAX);
        let [component, index] =
            [Decoration::Component, Decoration::Index].map(|kind| code.decoration(id, kind as u32).unwrap_or(0));
        Some(([class, location, component, index], (id, describe(code, ty, 0))))
    };
    code.interface().iter().filter_map(varying).collect()
}

fn check_varyings(new: &Code, old: &Code) -> Result<(), String> {
    let (new_ones, old_ones, (new_used, old_used)) = (varyings(new), varyings(old), (used(new), used(old)));
    let what = |code: &Code, key: &[u32; 4], id: Id| {
        called(code, id, &format!("the {} at location {}", if key[0] == INPUT { "input" } else { "output" }, key[1]))
    };
    for (key, (id, ty)) in &new_ones {
        match old_ones.get(key) {
            // A compiler may drop an input that is not used, as the game's did.
            None if key[0] == INPUT && !new_used.contains(id) => {}
            None => Err(format!("it has {}, and the game's own shader does not", what(new, key, *id)))?,
            Some(own) if own.1 != *ty => {
                Err(format!("{} has another type in the game's own shader", what(new, key, *id)))?
            }
            Some(_) => {}
        }
    }
    match old_ones
        .iter()
        .find(|(key, own)| key[0] == OUTPUT && old_used.contains(&own.0) && !new_ones.contains_key(*key))
    {
        Some((key, own)) => Err(format!("it lacks {}", what(old, key, own.0))),
        None => Ok(()),
    }
}

/// The size of a workgroup. A pipeline may set it, by the specialisation constants whose numbers are given as errors.
fn workgroup(code: &Code) -> Vec<Result<u32, u32>> {
    let value = |&id: &Id| code.decoration(id, SPEC_ID).map_or(Ok(code.constant(id).unwrap_or(0)), Err);
    let is_size =
        |inst: &&Inst| code.decoration(inst.id, Decoration::BuiltIn as u32) == Some(BuiltIn::WorkgroupSize as u32);
    let mode = |op: Op, mode: ExecutionMode| {
        code.declared(op).find(|inst| inst.arg(1) == mode as u32).map(|inst| inst.args_from(2))
    };
    let ids = code.insts[..code.declarations].iter().find(is_size).map(|size| &size.args[..]);
    match ids.or(mode(Op::ExecutionModeId, ExecutionMode::LocalSizeId)) {
        Some(ids) => ids.iter().map(value).collect(),
        None => mode(Op::ExecutionMode, ExecutionMode::LocalSize).unwrap_or_default().iter().copied().map(Ok).collect(),
    }
}

fn check_modes(new: &Code, old: &Code, stage: Stage) -> Result<(), String> {
    let modes =
        |code: &'_ Code| BTreeSet::from_iter(code.declared(Op::ExecutionMode).map(|mode| mode.args_from(1).to_vec()));
    if workgroup(new) != workgroup(old) {
        Err("its workgroup has another size, and the game's dispatches would stay as they are".into())
    } else if (Stage::TessControl..=Stage::Mesh).contains(&stage) && modes(new) != modes(old) {
        Err("it takes or makes other primitives than the game's own shader".into())
    } else {
        Ok(())
    }
}
