//! A JSON Schema as a graph of small typed nodes, with every `$ref` resolved.
//!
//! The `jsonschema` crate says whether arguments are valid. This graph says what each part of them is.

mod analyze;
mod applied;
mod read;
mod shape;
mod survey;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use jsonschema::Draft;
use noodle_schemas::{AuthorCheck, Mark, Object};
use regex::Regex;
use serde_json::Value;
use smallvec::SmallVec;

pub(crate) use applied::Applied;
pub(crate) use shape::Shape;

use crate::{error::Fault, kinds::Kinds, pointer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(usize);

impl NodeId {
    /// The schema `true`.
    pub const ANY: Self = Self(0);
    /// The schema `false`.
    pub const NEVER: Self = Self(1);
    pub const ROOT: Self = Self(2);
}

#[derive(Debug)]
pub(crate) struct Schema {
    nodes: Vec<Node>,
    pub draft: Draft,
    /// The longest chain of subschemas, which bounds how deep compiling them recurses.
    pub chain: usize,
    /// The most levels of subschemas on one value.
    pub nesting: usize,
}

/// One subschema.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// Where it is in the document.
    pub pointer: String,
    /// The types it allows, counting `all` and `unions`.
    pub kinds: Kinds,
    /// Its `enum` or `const`.
    pub values: Option<Vec<Value>>,
    pub default: Option<Value>,
    pub mark: Option<Mark>,
    pub checks: Vec<AuthorCheck>,

    pub properties: IndexMap<String, NodeId, RandomState>,
    pub required: IndexSet<String, RandomState>,
    pub patterns: Vec<(Regex, NodeId)>,
    /// For the keys that neither `properties` nor `patterns` has.
    pub other_keys: Option<NodeId>,

    pub first_items: Vec<NodeId>,
    pub other_items: Option<NodeId>,
    pub min_items: u64,

    /// Subschemas that hold for the same value: `$ref` and `allOf`.
    pub all: Vec<NodeId>,
    /// Lists of subschemas, of which at least one holds for the same value.
    pub unions: Vec<Vec<NodeId>>,
    /// Subschemas that describe no argument, such as the one under `not`.
    unplaced: Vec<(&'static str, NodeId)>,

    /// What tells it from the other branches of a union.
    pub tags: Vec<Tag>,
    /// Whether it, or a subschema for the same value, has `properties`. An object without is free-form.
    pub lists_properties: bool,
    /// Whether it leads to a mark.
    pub marked: bool,
    /// Whether it leads to a mark or an author's check.
    pub checked: bool,
    /// Whether a cycle is cut here. Every cycle has such a node.
    pub recursive: bool,
}

/// A property that has one of a few constant values in a branch.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tag {
    pub key: String,
    pub values: Vec<Value>,
    pub required: bool,
}

impl Tag {
    fn allows(&self, object: &Object) -> bool {
        match pointer::member(object, &self.key) {
            None | Some(Value::Null) => !self.required,
            Some(value) => self.values.contains(value),
        }
    }

    /// Whether no object can have both tags.
    pub fn excludes(&self, other: &Self) -> bool {
        self.key == other.key
            && (self.required || other.required)
            && !self.values.iter().any(|value| other.values.contains(value))
    }
}

impl Schema {
    pub fn new(document: &Value) -> Result<Self, Fault> {
        let mut schema = read::read(document)?;
        analyze::analyze(&mut schema)?;
        Ok(schema)
    }

    #[expect(clippy::indexing_slicing, reason = "an id is only made by adding a node, and none is removed")]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }

    #[expect(clippy::indexing_slicing, reason = "as in `node`")]
    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0]
    }

    fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    /// The recursive subschema that a reference such as `#/$defs/Tree` names.
    pub fn recursive_node(&self, reference: &str) -> Option<NodeId> {
        let pointer = reference.strip_prefix('#')?;
        self.ids().find(|id| self.node(*id).recursive && self.node(*id).pointer == pointer)
    }

    /// The first answer from a node or from those that always hold with it.
    pub fn find<'s, T>(&'s self, id: NodeId, ask: &mut impl FnMut(&'s Node) -> Option<T>) -> Option<T> {
        let node = self.node(id);
        ask(node).or_else(|| node.all.iter().find_map(|part| self.find(*part, ask)))
    }

    /// What stands in for a value that is left out. A default of null is none.
    pub fn default(&self, id: NodeId) -> Option<&Value> {
        self.find(id, &mut |node| node.default.as_ref()).filter(|default| !default.is_null())
    }

    /// The keys whose default may have a mark in it. Sending the default is how it gets checked.
    pub fn checked_defaults(&self) -> impl Iterator<Item = (NodeId, String)> {
        self.ids().flat_map(move |id| {
            let properties = self.node(id).properties.iter();
            properties
                .filter(|(_, id)| self.node(**id).marked && self.default(**id).is_some())
                .map(move |(key, _)| (id, key.clone()))
        })
    }

    /// Whether every valid value of this kind falls under some node that passes the test.
    pub fn always(&self, id: NodeId, kind: Kinds, test: &impl Fn(&Node) -> bool) -> bool {
        let node = self.node(id);
        let holds = |id: &NodeId| self.always(*id, kind, test);
        !node.kinds.meets(kind)
            || test(node)
            || node.all.iter().any(holds)
            || node.unions.iter().any(|branches| branches.iter().all(holds))
    }
}

impl Node {
    /// The subschemas for the value under a key.
    pub fn members(&self, key: &str) -> SmallVec<[NodeId; 2]> {
        let mut members: SmallVec<_> = self.properties.get(key).copied().into_iter().collect();
        members.extend(self.patterns.iter().filter(|(pattern, _)| pattern.is_match(key)).map(|(_, id)| *id));
        if members.is_empty() {
            members.extend(self.other_keys);
        }
        members
    }

    pub fn item(&self, index: usize) -> Option<NodeId> {
        self.first_items.get(index).copied().or(self.other_items)
    }

    pub fn requires(&self, key: &str) -> bool {
        self.required.contains(key)
    }

    /// The subschemas for the same value.
    fn in_place(&self) -> impl Iterator<Item = NodeId> {
        self.all.iter().chain(self.unions.iter().flatten()).copied()
    }

    fn any_member(&self) -> impl Iterator<Item = NodeId> {
        self.properties
            .values()
            .copied()
            .chain(self.patterns.iter().map(|(_, id)| *id))
            .chain(self.other_keys)
    }

    fn any_item(&self) -> impl Iterator<Item = NodeId> {
        self.first_items.iter().copied().chain(self.other_items)
    }

    fn successors(&self) -> impl Iterator<Item = NodeId> {
        let unplaced = self.unplaced.iter().map(|(_, id)| *id);
        self.in_place().chain(self.any_member()).chain(self.any_item()).chain(unplaced)
    }
}
