//! What a provider gets in place of a marked string.
//!
//! A handle has no constructor. It comes only from parsing [`Arguments`](crate::Arguments) that the broker made.

mod entry;
mod file;
mod folder;
mod resource;

pub use entry::{Deletable, Movable};
pub use file::{EditFile, ReadFile, WriteFile};
pub use folder::{Entry, EntryKind, Folder, Searchable};
pub use resource::Resource;

/// Gives a handle its `Deserialize`, which picks up what the broker opened, and its `Debug`.
macro_rules! handle {
    ($handle:ident, $access:ident, |$path:ident| $($opened:pat => $make:expr),+ $(,)?) => {
        impl<'de> serde::Deserialize<'de> for $handle {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let access = crate::Access::$access;
                let $path = String::deserialize(deserializer)?;
                match crate::arguments::lent(access, &$path) {
                    $(Some($opened) => Ok($make),)+
                    _ => Err(serde::de::Error::custom(format_args!(
                        "a {} comes only from the broker, for an argument marked `file = \"{access}\"`",
                        stringify!($handle),
                    ))),
                }
            }
        }

        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($handle)).field(&self.name()).finish()
            }
        }
    };
}
use handle;
