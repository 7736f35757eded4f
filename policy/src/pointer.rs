//! Places in a call's arguments, and the JSON pointers that name them.

use std::{borrow::Cow, fmt::Write};

use noodle_schemas::Object;
use serde_json::Value;

use crate::schema::NodeId;

/// One step from a value to the values inside it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
    /// Every item of a list, from this index on.
    Items(usize),
    /// The value under every key of a map.
    Entries,
    /// Every value in the call that a recursive subschema describes.
    Instances(NodeId),
}

impl Step {
    pub fn is_loop(&self) -> bool {
        !matches!(self, Self::Key(_) | Self::Index(_))
    }

    /// The one value that this step leads to.
    pub fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Key(key) => member(value.as_object()?, key),
            Self::Index(index) => value.get(index),
            _ => None,
        }
    }
}

/// The pointer for these steps, with `*` for every item or key and `**` for any depth.
pub(crate) fn pattern(steps: &[Step]) -> String {
    let mut pointer = String::new();
    for step in steps {
        match step {
            Step::Key(key) => push_key(&mut pointer, key),
            Step::Index(index) => push_index(&mut pointer, *index),
            Step::Items(_) | Step::Entries => pointer.push_str("/*"),
            Step::Instances(_) => pointer.push_str("/**"),
        }
    }
    pointer
}

/// The JSON pointer of a key below `parent`, spelled as in the engine's own pointers.
pub fn child_pointer(parent: &str, key: &str) -> String {
    let mut pointer = parent.to_owned();
    push_key(&mut pointer, key);
    pointer
}

pub(crate) fn push_key(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.bytes().any(|byte| byte == b'~' || byte == b'/') {
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(key);
    }
}

pub(crate) fn push_index(pointer: &mut String, index: usize) {
    // Writing to a `String` cannot fail.
    let _ = write!(pointer, "/{index}");
}

pub(crate) fn unescape(segment: &str) -> Cow<'_, str> {
    if segment.contains('~') { segment.replace("~1", "/").replace("~0", "~").into() } else { segment.into() }
}

/// Looks a key up. Most arguments are small objects, where comparing beats hashing.
pub(crate) fn member<'v>(object: &'v Object, key: &str) -> Option<&'v Value> {
    if object.len() <= 12 {
        object
            .iter()
            .find(|(name, _)| name.as_bytes().first() == key.as_bytes().first() && *name == key)
            .map(|(_, value)| value)
    } else {
        object.get(key)
    }
}

/// Where a walk is. It costs nothing until its pointer is asked for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Trail<'a> {
    Root,
    Key(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    pub fn pointer(&self) -> String {
        let (Self::Key(parent, _) | Self::Index(parent, _)) = self else { return String::new() };
        let mut pointer = parent.pointer();
        match self {
            Self::Key(_, key) => push_key(&mut pointer, key),
            Self::Index(_, index) => push_index(&mut pointer, *index),
            Self::Root => {}
        }
        pointer
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Key(parent, _) | Self::Index(parent, _) => parent.depth() + 1,
        }
    }
}
