//! Tells which instructions write to memory that outlives a call. One that fips has no rule for may.

use rspirv::spirv::{Op, StorageClass};

use super::code::{Code, Id, Inst};

pub fn is_lasting(class: u32) -> bool {
    use StorageClass::*;
    ![Function, Private, Input, Output, Workgroup, TaskPayloadWorkgroupEXT].iter().any(|own| *own as u32 == class)
}

/// Whether it takes a pointer, and neither reads nor writes through it.
pub fn only_names_memory(op: Op) -> bool {
    use Op::*;
    matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | RawAccessChainNV)
        || matches!(op, UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR)
        || matches!(op, ArrayLength | UntypedArrayLengthKHR | ImageTexelPointer | PtrEqual | PtrNotEqual | PtrDiff)
        || matches!(op, CopyObject | Phi | Select | ConvertPtrToU | Bitcast | CompositeConstruct | CompositeInsert)
        || matches!(op, Variable | FunctionCall | ReturnValue)
}

/// The pointer through which an instruction of a function may write.
pub fn written_pointer(code: &Code, inst: &Inst) -> Option<Id> {
    let read_only =
        [StorageClass::Input, StorageClass::UniformConstant, StorageClass::PushConstant].map(|class| class as u32);
    match inst.op {
        Op::Store | Op::CopyMemory => Some(inst.arg(0)),
        Op::Load | Op::AtomicLoad | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixLoadNV => None,
        op if only_names_memory(op) => None,
        _ => inst.ids().into_iter().find(|&id| code.pointer(id).is_some_and(|(class, _)| !read_only.contains(&class))),
    }
}

pub fn is_lasting_store(code: &Code, inst: &Inst) -> bool {
    inst.op == Op::ImageWrite
        || written_pointer(code, inst).and_then(|id| code.pointer(id)).is_some_and(|to| is_lasting(to.0))
}

pub fn has_stores(code: &Code) -> bool {
    code.insts[code.declarations..].iter().any(|inst| is_lasting_store(code, inst))
}
