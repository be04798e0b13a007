//! How a table of the report is declared. Field names are column names, and so a contract.

use serde::{Deserialize, Serialize};

/// The rows of one CSV file.
pub trait Row: Serialize + for<'de> Deserialize<'de> {
    const FILE: &'static str;
    const COLUMNS: &'static [&'static str];
}

macro_rules! rows {
    ($($(#[$doc:meta])* $name:ident in $file:literal { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$meta])* pub $field: $type,)*
        }

        impl Row for $name {
            const FILE: &'static str = $file;
            const COLUMNS: &'static [&'static str] = &[$(stringify!($field)),*];
        }

        /// With numbers as numbers, and with no guard against a spreadsheet's formulas.
        impl From<&$name> for serde_json::Value {
            fn from(row: &$name) -> Self {
                Self::from_iter([$((stringify!($field), row.$field.serialize(serde_json::value::Serializer).unwrap_or_default())),*])
            }
        }
    )*};
}

pub(super) use rows;
