//! Function constants, which make many shaders of one function. Metal gives no way to read them back.

use std::collections::BTreeMap;
use std::sync::Once;

use objc2_foundation::{NSRange, NSString};
use objc2_metal::MTLFunctionConstantValues;

use super::objects::{Id, Table, address, own, text, typed};
use super::swizzle::Hooks;

/// The bytes of each constant, by its index or name.
static VALUES: Table<BTreeMap<String, Vec<u8>>> = Table::new();

static HOOKS: Hooks = hooks![
    hook!("setConstantValue:type:atIndex:", |this, real, value: *const u8, data_type: usize, index: usize| {
        real(value, data_type, index);
        own(|| set(this, value, data_type, [index.to_string()]));
    }),
    hook!("setConstantValues:type:withRange:", |this, real, values: *const u8, data_type: usize, range: NSRange| {
        real(values, data_type, range);
        own(|| set(this, values, data_type, (range.location..range.end()).map(|index| index.to_string())));
    }),
    hook!("setConstantValue:type:withName:", |this, real, value: *const u8, data_type: usize, name: Id| {
        real(value, data_type, name);
        // SAFETY: the game passed it as the constant's name.
        own(|| set(this, value, data_type, unsafe { typed::<NSString>(name) }.map(text)));
    }),
    hook!("reset", |this, real| {
        own(|| VALUES.remove(this));
        real()
    }),
    hook!(always "copyWithZone:", |this, real, zone: usize| -> Id {
        let copy = real(zone);
        own(|| VALUES.get(this).filter(|_| HOOKS.cover(copy)).map(|values| VALUES.insert(copy, values)));
        copy
    }),
    forget_in!(VALUES),
];

/// The public class only stands for a private one, which an instance reveals.
pub fn hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = HOOKS.cover(address(&*MTLFunctionConstantValues::new())));
}

/// The same bytes for the same constants, in whatever order they were set.
pub fn fingerprint(values: Id) -> Vec<u8> {
    let values = VALUES.get(values).unwrap_or_default();
    values.iter().flat_map(|(name, bytes)| [name.as_bytes(), b"=", bytes, b";"].concat()).collect()
}

fn set(object: Id, first: *const u8, data_type: usize, names: impl IntoIterator<Item = String>) {
    let Some((size, stride)) = layout(data_type).filter(|_| !first.is_null()) else { return };
    let mut values = VALUES.remove(object).unwrap_or_default();
    for (index, name) in names.into_iter().enumerate() {
        // SAFETY: Metal has just read one value of this type from there for each name.
        values.insert(name, unsafe { std::slice::from_raw_parts(first.add(index * stride), size) }.to_vec());
    }
    VALUES.insert(object, values);
}

/// The bytes in a value of an `MTLDataType`, and from one to the next. Each scalar type is followed by its vectors.
fn layout(data_type: usize) -> Option<(usize, usize)> {
    use objc2_metal::MTLDataType as Type;
    let scalars = [
        (1, &[Type::Bool, Type::Char, Type::UChar][..]),
        (2, &[Type::Half, Type::BFloat, Type::Short, Type::UShort]),
        (4, &[Type::Float, Type::Int, Type::UInt]),
        (8, &[Type::Long, Type::ULong]),
    ];
    scalars.into_iter().find_map(|(bytes, types)| {
        let lanes = types.iter().find_map(|scalar| data_type.checked_sub(scalar.0).filter(|&step| step < 4))? + 1;
        Some((bytes * lanes, bytes * lanes.next_power_of_two()))
    })
}
