//! Names that are safe in a path, a tool name or a shell command.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

/// A name that does not have the form its role asks for.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{value:?} is not a valid {role}: use {form}")]
pub struct InvalidId {
    value: String,
    role: &'static str,
    form: &'static str,
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident, $role:literal, $form:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(value: &str) -> Result<Self, InvalidId> {
                if value.len() <= 64 && $is_valid(value) {
                    Ok(Self(value.into()))
                } else {
                    Err(InvalidId { value: value.to_owned(), role: $role, form: $form })
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(value: String) -> Result<Self, InvalidId> {
                value.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> String {
                id.as_str().to_owned()
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id_type!(
    /// Who is calling.
    BotId,
    "bot name",
    "1 to 64 letters, digits, `-` or `_`, starting with a letter or digit",
    |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
    }
);

id_type!(
    /// A provider's name. It is also the name of its skill, so it has the form that Agent Skills requires.
    ProviderId,
    "provider id",
    "1 to 64 lower-case letters and digits, with single hyphens between words",
    |name: &str| {
        name.split('-').all(|word| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        })
    }
);
