//! Lists of tools, each kept once however many bots have a server that gives it.

use std::{
    borrow::Cow,
    ops::Deref,
    sync::{Arc, Weak},
};

use noodle_schemas::Tool;
use parking_lot::Mutex;

static IN_USE: Mutex<Vec<Weak<Vec<Tool>>>> = Mutex::new(Vec::new());

/// A list of tools that shares its memory with every equal list in the process.
#[derive(Debug, Clone)]
pub struct ToolList(Arc<Vec<Tool>>);

impl ToolList {
    /// Copies the tools only if they are borrowed and no list has them.
    pub fn new<'t>(tools: impl Into<Cow<'t, [Tool]>>) -> Self {
        let (tools, mut in_use) = (tools.into(), IN_USE.lock());
        in_use.retain(|list| list.strong_count() > 0);
        Self(in_use.iter().filter_map(Weak::upgrade).find(|list| ***list == *tools).unwrap_or_else(|| {
            let list = Arc::new(tools.into_owned());
            in_use.push(Arc::downgrade(&list));
            list
        }))
    }
}

impl Default for ToolList {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl PartialEq for ToolList {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Deref for ToolList {
    type Target = [Tool];

    fn deref(&self) -> &[Tool] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lists_are_shared_exactly_when_they_are_equal() {
        let list = |most: u8| ToolList::new(vec![Tool::new("shared", "", json!({"maxProperties": most}))]);
        let (one, twin, other) = (list(1), list(1), list(2));
        assert_eq!((one.as_ptr(), &one), (twin.as_ptr(), &twin));
        assert_ne!(one, other);
        assert_eq!(other.first().map(|tool| &tool.input_schema), Some(&json!({"maxProperties": 2})));
    }
}
