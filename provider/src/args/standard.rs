//! [`Args`] for the standard types and the handles.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    marker::PhantomData,
    num::NonZero,
    sync::Arc,
};

use noodle_schemas::{Mark, Object};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::{
    Args, MapKey,
    contents::{Contents, Depth, Summary, union},
};
use crate::{Access, Deletable, EditFile, Folder, Movable, ReadFile, Resource, Searchable, Value, WriteFile};

const LIST: u32 = Contents::NOT_OBJECT | Contents::EMPTY_BY_DEFAULT;
const MAP: u32 = Contents::OPEN_KEYS | Contents::EMPTY_BY_DEFAULT;

pub struct Leaf<const FLAGS: u32>;

impl<const FLAGS: u32> Summary for Leaf<FLAGS> {
    const CONTENTS: Contents = Contents::leaf(FLAGS);
}

/// A container, which has its items' contents and its own shape.
pub struct Around<S, const FLAGS: u32>(PhantomData<S>);

impl<S: Summary, const FLAGS: u32> Summary for Around<S, FLAGS> {
    const CONTENTS: Contents = {
        let items =
            S::CONTENTS.without(if FLAGS & Contents::OPTIONAL == 0 { LIST | MAP } else { LIST }).with(FLAGS);
        // Only an `Option` reads its item's fields from the object that it is flattened into.
        if FLAGS & Contents::OPTIONAL == 0 { Contents::leaf(union(&[items])) } else { items }
    };
}

macro_rules! leaves {
    ($flags:expr => $($ty:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Args for $ty {
            type Summary<D: Depth> = Leaf<{ $flags }>;
        }
    )+};
}

leaves!(Contents::TEXT | Contents::NOT_OBJECT => String, str);
leaves!(Contents::OTHER | Contents::OPEN_KEYS => Value, Object);
leaves!(Contents::OTHER | Contents::NOT_OBJECT =>
    (), bool, char, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize,
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>,
    serde_json::Number, std::path::PathBuf, crate::SettingPath, crate::Secret
);

impl MapKey for String {}

macro_rules! containers {
    ($([$($generics:tt)*] $ty:ty => $summary:ty;)+) => {$(
        impl<$($generics)*> Args for $ty {
            type Summary<D: Depth> = $summary;
        }
    )+};
}

containers! {
    [T: Args] Option<T> => Around<T::Summary<D>, { Contents::OPTIONAL | LIST }>;
    [T: Args] Vec<T> => Around<T::Summary<D>, LIST>;
    [T: Args] [T] => Around<T::Summary<D>, LIST>;
    [T: Args] VecDeque<T> => Around<T::Summary<D>, LIST>;
    [T: Args] BTreeSet<T> => Around<T::Summary<D>, LIST>;
    [T: Args, H] HashSet<T, H> => Around<T::Summary<D>, LIST>;
    [K: MapKey, T: Args] BTreeMap<K, T> => Around<T::Summary<D>, MAP>;
    [K: MapKey, T: Args, H] HashMap<K, T, H> => Around<T::Summary<D>, MAP>;
    [T: Args + ?Sized] &T => T::Summary<D>;
    [T: Args + ?Sized] Box<T> => T::Summary<D>;
    [T: Args + ?Sized] Arc<T> => T::Summary<D>;
    [T: Args + ToOwned + ?Sized] Cow<'_, T> => T::Summary<D>;
}

impl<T: Args, const N: usize> Args for [T; N]
where
    Self: JsonSchema,
{
    type Summary<D: Depth> = Around<T::Summary<D>, { Contents::NOT_OBJECT }>;
}

macro_rules! tuples {
    ($(($($item:ident),+))+) => {$(
        impl<$($item: Summary),+> Summary for ($($item,)+) {
            const CONTENTS: Contents = Contents::SCALAR.with(union(&[$($item::CONTENTS),+]) & !MAP);
        }

        containers!([$($item: Args),+] ($($item,)+) => ($($item::Summary<D>,)+););
    )+};
}

tuples!((A, B)(A, B, C)(A, B, C, E));

/// A handle's own schema names its format and nothing more. A mark completes it; without one, as in a schema
/// that schemars alone derived, the tool does not load.
macro_rules! handles {
    ($($handle:ident: $mark:expr, $flag:expr;)+) => {$(
        leaves!($flag | Contents::NOT_OBJECT => $handle);

        impl JsonSchema for $handle {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($handle).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": $mark.format()})
            }
        }
    )+};
    ($($handle:ident: $access:ident),+) => {
        handles!($($handle: Mark::File(Access::$access), Contents::handle(Access::$access);)+);
    };
}

handles!(Resource: Mark::Resource { kind: String::new() }, Contents::RESOURCE;);
handles!(
    ReadFile: Read, WriteFile: Write, EditFile: Edit, Folder: Folder, Searchable: Search, Movable: Move,
    Deletable: Delete
);
