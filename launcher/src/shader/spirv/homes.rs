//! Where a module keeps the members of its uniform blocks and push constants.

use fips_shim::wire::observations::Home;
use fips_shim::wire::spirv::string;
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::{BINDING, DESCRIPTOR_SET, Module, OP_DECORATE, OP_VARIABLE};

impl Module {
    /// `name` is `member` or `Block.member`. The module must have kept its names.
    pub fn home_of(&self, name: &str) -> Option<Home> {
        let (block, member) = name.split_once('.').map_or((None, name), |(block, member)| (Some(block), member));
        let all = |op: Op| self.all(op as u16).filter(|operands| operands.len() >= 2);
        let is_called = |id: u32, name: &str| all(Op::Name).any(|it| it[0] == id && string(&it[1..]) == name);
        let decoration =
            |id: u32, kind: u32| self.all(OP_DECORATE).find(|it| it.starts_with(&[id, kind]))?.get(2).copied();
        let home = |variable: &[u32]| {
            let &[pointer, id, class, ..] = variable else { return None };
            let &ty = all(Op::TypePointer).find(|it| it[0] == pointer)?.get(2)?;
            block.map_or_else(|| is_called(id, ""), |block| is_called(ty, block)).then_some(())?;
            let index = all(Op::MemberName).find(|it| it[0] == ty && string(&it[2..]) == member)?[1];
            let &offset =
                all(Op::MemberDecorate).find(|it| it.starts_with(&[ty, index, Decoration::Offset as u32]))?.get(3)?;
            let buffer = match StorageClass::from_u32(class)? {
                StorageClass::Uniform => Some((decoration(id, DESCRIPTOR_SET)?, decoration(id, BINDING)?)),
                StorageClass::PushConstant => None,
                _ => return None,
            };
            Some(Home { buffer, offset })
        };
        self.all(OP_VARIABLE).find_map(home)
    }
}
