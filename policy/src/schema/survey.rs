//! Looks through a whole schema document, under every keyword, so that no mark goes unseen.

use foldhash::{HashMap, HashSet};
use noodle_schemas::{AuthorCheck, Mark, MarkError, Object};
use serde_json::Value;

use crate::{
    error::Fault,
    pointer::{push_index, push_key},
};

/// Keywords whose values are data, where something that looks like a mark is none.
const DATA: [&str; 5] = ["const", "default", "enum", "example", "examples"];
/// Keywords whose values are maps with keys of the author's choosing.
const NAMED: [&str; 7] = [
    "$defs",
    "definitions",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

/// Whether a pointer leads into data, where the survey does not look.
pub(super) fn is_in_data(pointer: &str) -> bool {
    let mut steps = pointer.split('/').zip(pointer.split('/').skip(1));
    steps.any(|(parent, segment)| DATA.contains(&segment) && !NAMED.contains(&parent))
}

pub(super) fn mark_fault(error: MarkError) -> Fault {
    Fault::new(error.to_string())
}

/// What a pass over the whole document finds, whichever keywords it is under.
#[derive(Default)]
pub(super) struct Survey<'d> {
    /// Each object with a mark or check, as the chain of objects down to it.
    marked: Vec<(String, Vec<&'d Value>)>,
    references: Vec<(String, Vec<&'d Value>)>,
    definitions: HashSet<*const Value>,
    pub anchors: HashMap<&'d str, (String, &'d Value)>,
    pub has_tuple_items: bool,
    ancestors: Vec<&'d Value>,
}

impl<'d> Survey<'d> {
    pub fn of(document: &'d Value) -> Result<Self, Fault> {
        let mut survey = Self::default();
        survey.visit(document, &mut String::new(), false).map(|()| survey)
    }

    /// Fails on a mark or check that was not read as a subschema, unless nothing uses its definition.
    pub fn require_read(&self, was_read: impl Fn(*const Value) -> bool) -> Result<(), Fault> {
        let was_missed = |chain: &[&Value]| {
            let addresses = chain.iter().rev().map(|value| std::ptr::from_ref(*value));
            let mut unread = addresses.take_while(|address| !was_read(*address)).peekable();
            unread.peek().is_some() && !unread.any(|address| self.definitions.contains(&address))
        };
        // A reference that was not followed may be the only way to a mark.
        let references = self.references.iter().filter(|_| !self.marked.is_empty());
        self.marked.iter().chain(references).find(|(_, chain)| was_missed(chain)).map_or(
            Ok(()),
            |(pointer, _)| {
                Err(Fault::new("this mark, check or `$ref` is under a keyword that describes no argument")
                    .help("move it to the schema of a property, an item or a map's value")
                    .at(pointer))
            },
        )
    }

    /// `rebased` says that an `$id` above has changed what `#` means.
    fn visit(&mut self, value: &'d Value, pointer: &mut String, mut rebased: bool) -> Result<(), Fault> {
        let length = pointer.len();
        if let Value::Array(items) = value {
            for (index, item) in items.iter().enumerate() {
                push_index(pointer, index);
                self.visit(item, pointer, rebased)?;
                pointer.truncate(length);
            }
        }
        let Value::Object(object) = value else { return Ok(()) };
        self.ancestors.push(value);
        rebased |= self.note(value, object, pointer, rebased).map_err(|fault| fault.at(pointer))?;
        for (keyword, below) in object {
            if !(below.is_object() || below.is_array()) || DATA.contains(&keyword.as_str()) {
                continue;
            }
            push_key(pointer, keyword);
            match below {
                Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                    let length = pointer.len();
                    for (name, subschema) in named {
                        if matches!(keyword.as_str(), "$defs" | "definitions") {
                            self.definitions.insert(subschema);
                        }
                        push_key(pointer, name);
                        self.visit(subschema, pointer, rebased)?;
                        pointer.truncate(length);
                    }
                    // A mark put among the properties, where it was meant to be beside them.
                    if named.get("format").is_some_and(Value::is_string) {
                        Mark::of(named).map_err(|error| mark_fault(error).at(pointer))?;
                    }
                }
                _ => self.visit(below, pointer, rebased)?,
            }
            pointer.truncate(length);
        }
        self.ancestors.pop();
        Ok(())
    }

    /// Records one object, and says whether it changes what `#` means.
    fn note(
        &mut self,
        value: &'d Value,
        object: &'d Object,
        pointer: &str,
        rebased: bool,
    ) -> Result<bool, Fault> {
        if Mark::of(object).map_err(mark_fault)?.is_some()
            || !AuthorCheck::of(object).map_err(mark_fault)?.is_empty()
        {
            self.marked.push((pointer.to_owned(), self.ancestors.clone()));
        }
        let (mut rebases, mut refers) = (false, false);
        for (keyword, below) in object {
            let anchor = match (keyword.as_str(), below) {
                ("$anchor" | "$dynamicAnchor", Value::String(name)) => Some(name.as_str()),
                ("$id" | "id", Value::String(id)) => {
                    rebases |= !id.starts_with('#') && !pointer.is_empty();
                    id.strip_prefix('#')
                }
                (keyword, below) => {
                    refers |= keyword == "$ref" && below.is_string();
                    self.has_tuple_items |= keyword == "items" && below.is_array();
                    None
                }
            };
            if anchor.is_some_and(|name| self.anchors.insert(name, (pointer.to_owned(), value)).is_some()) {
                return Err(Fault::new("two subschemas have this anchor"));
            }
        }
        if refers && (rebased || rebases) {
            return Err(Fault::new("a `$ref` below a nested `$id` is not supported").help("remove the `$id`"));
        }
        self.references.extend(refers.then(|| (pointer.to_owned(), self.ancestors.clone())));
        Ok(rebases)
    }
}
