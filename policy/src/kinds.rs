//! Sets of the basic types that a value may have, shared by schemas and expressions.

use std::{fmt, ops};

use serde_json::Value;

use crate::number::Number;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Kinds(u8);

/// Each type with its name in CEL and in a sentence.
const NAMES: [(Kinds, &str, &str); 8] = [
    (Kinds::BOOL, "bool", "a boolean"),
    (Kinds::INT, "int", "an integer"),
    (Kinds::DOUBLE, "double", "a number"),
    (Kinds::STRING, "string", "a string"),
    (Kinds::LIST, "list", "a list"),
    (Kinds::MAP, "map", "an object"),
    (Kinds::OPTIONAL, "optional_type", "an optional"),
    (Kinds::NULL, "null_type", "null"),
];

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOL: Self = Self(2);
    pub const INT: Self = Self(4);
    pub const DOUBLE: Self = Self(8);
    pub const STRING: Self = Self(16);
    pub const LIST: Self = Self(32);
    pub const MAP: Self = Self(64);
    pub const OPTIONAL: Self = Self(128);
    pub const NUMBER: Self = Self::INT.or(Self::DOUBLE);
    pub const JSON: Self = Self(127);
    pub const ALL: Self = Self(255);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOL,
            Value::Number(number) if matches!(Number::of(number), Number::Int(_)) => Self::INT,
            Value::Number(_) => Self::DOUBLE,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::LIST,
            Value::Object(_) => Self::MAP,
        }
    }

    /// What a name under JSON Schema's `type` allows.
    pub fn from_schema_name(name: &str) -> Self {
        match name {
            "null" => Self::NULL,
            "boolean" => Self::BOOL,
            "integer" => Self::INT,
            "number" => Self::NUMBER,
            "string" => Self::STRING,
            "array" => Self::LIST,
            "object" => Self::MAP,
            _ => Self::NONE,
        }
    }

    /// What JSON Schema's `type` allows: one name, or a list of them.
    pub fn from_schema_type(names: &Value) -> Self {
        let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
        names.iter().filter_map(Value::as_str).map(Self::from_schema_name).collect()
    }

    pub fn from_cel_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, cel, _)| *cel == name).map(|(kind, ..)| *kind)
    }

    pub fn cel_names(self) -> impl Iterator<Item = &'static str> {
        NAMES.iter().filter(move |(kind, ..)| self.meets(*kind)).map(|(_, cel, _)| *cel)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn within(self, other: Self) -> bool {
        self - other == Self::NONE
    }
}

impl ops::BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

impl ops::BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl ops::Sub for Kinds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Kinds> for Kinds {
    fn from_iter<I: IntoIterator<Item = Self>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::NONE, Self::or)
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (Self::JSON - Self::NULL).within(*self) {
            return f.write_str("a value of any type");
        }
        let shown = if self.meets(Self::DOUBLE) { *self - Self::INT } else { *self };
        let words: Vec<_> =
            NAMES.iter().filter(|(kind, ..)| shown.meets(*kind)).map(|(.., word)| *word).collect();
        f.write_str(&if words.is_empty() { "nothing".to_owned() } else { words.join(" or ") })
    }
}
