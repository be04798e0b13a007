//! What a code signature says about injection. Whether the signature is valid is for macOS to judge.

use object::ReadRef;

const SIGNATURE_MAGIC: u32 = 0xfade_0cc0;
const CODE_DIRECTORY_MAGIC: u32 = 0xfade_0c02;
const ENTITLEMENTS_MAGIC: u32 = 0xfade_7171;
const FLAG_RESTRICT: u32 = 0x800;
const FLAG_LIBRARY_VALIDATION: u32 = 0x2000;
const FLAG_RUNTIME: u32 = 0x1_0000;
/// Far more than any real signature has.
const MAX_PARTS: u32 = 64;
const MAX_ENTITLEMENTS_BYTES: u32 = 64 << 10;

#[derive(Debug, Default, PartialEq)]
pub struct Signature {
    pub is_hardened: bool,
    pub is_restricted: bool,
    pub validates_libraries: bool,
    /// It was signed as a part of macOS.
    pub is_platform: bool,
    /// Those that are set to true.
    pub entitlements: Vec<String>,
}

impl Signature {
    /// A signature is a list of parts, each with a magic number and a length. Numbers are big-endian.
    pub fn read<'a>(file: impl ReadRef<'a>, start: u64) -> Option<Self> {
        let word = |offset: u64| {
            let bytes = file.read_bytes_at(start.checked_add(offset)?, 4).ok()?;
            Some(u32::from_be_bytes(bytes.try_into().ok()?))
        };
        let mut signature = Self::default();
        let count = word(8).filter(|_| word(0) == Some(SIGNATURE_MAGIC))?;
        for index in 0..u64::from(count.min(MAX_PARTS)) {
            let part = u64::from(word(16 + 8 * index)?);
            match word(part)? {
                CODE_DIRECTORY_MAGIC => {
                    let flags = word(part + 12)?;
                    signature.is_hardened = flags & FLAG_RUNTIME != 0;
                    signature.is_restricted = flags & FLAG_RESTRICT != 0;
                    signature.validates_libraries = flags & FLAG_LIBRARY_VALIDATION != 0;
                    signature.is_platform = word(part + 36)?.to_be_bytes()[2] != 0;
                }
                ENTITLEMENTS_MAGIC => {
                    let length = word(part + 4)?.saturating_sub(8).min(MAX_ENTITLEMENTS_BYTES);
                    signature.entitlements = granted(file.read_bytes_at(start + part + 8, length.into()).ok()?);
                }
                _ => {}
            }
        }
        Some(signature)
    }

    /// `name` is the part after `com.apple.security.`.
    pub fn grants(&self, name: &str) -> bool {
        self.entitlements.iter().any(|entitlement| entitlement.strip_prefix("com.apple.security.") == Some(name))
    }
}

fn granted(xml: &[u8]) -> Vec<String> {
    let entitlements = plist::Value::from_reader_xml(xml).ok().and_then(plist::Value::into_dictionary);
    entitlements
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.as_boolean() == Some(true))
        .map(|entry| entry.0)
        .collect()
}
