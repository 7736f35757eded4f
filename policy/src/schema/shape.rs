//! What is known about a place in the arguments before any call is made.
//!
//! It describes prepared arguments of a tool with marks or rules, in which an undeclared key cannot occur.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Node, NodeId, Schema};
use crate::{kinds::Kinds, pointer::Step};

/// Past this many alternatives a shape forgets detail, which only makes it allow more.
const MAX_ALTERNATIVES: usize = 64;

/// Alternatives, each a set of subschemas that all hold. With no alternative, there is no value.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Shape(BTreeSet<BTreeSet<NodeId>>);

/// What some subschemas say about a value inside theirs.
struct Inner {
    shape: Shape,
    /// False when some branch says nothing, so that a subschema beside it may allow more.
    complete: bool,
}

impl Shape {
    pub fn of(id: NodeId) -> Self {
        Self::all([id])
    }

    pub fn all(ids: impl IntoIterator<Item = NodeId>) -> Self {
        Self([ids.into_iter().collect()].into())
    }

    /// The value at the end of some steps from the arguments.
    pub fn at(schema: &Schema, steps: &[Step]) -> Self {
        Self::of(NodeId::ROOT).below(schema, steps)
    }

    /// The value at the end of some steps. Of a list's items it takes the first, and of a map's values none.
    pub fn below(&self, schema: &Schema, steps: &[Step]) -> Self {
        steps.iter().fold(self.clone(), |shape, step| match step {
            Step::Key(key) => shape.member(schema, key),
            Step::Index(index) | Step::Items(index) => shape.item(schema, Some(*index)),
            Step::Entries | Step::Instances(_) => Self::default(),
        })
    }

    pub fn any_of(ids: impl IntoIterator<Item = NodeId>) -> Self {
        Self(ids.into_iter().map(|id| [id].into()).collect())
    }

    pub fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    fn and(self, other: Self) -> Self {
        if self.0.len() * other.0.len() > MAX_ALTERNATIVES {
            return self;
        }
        Self(self.0.iter().flat_map(|left| other.0.iter().map(move |right| left | right)).collect())
    }

    fn simplified(self) -> Self {
        if self.0.len() <= MAX_ALTERNATIVES {
            self
        } else {
            Self::any_of(self.0.iter().filter_map(BTreeSet::first).copied())
        }
    }

    pub fn kinds(&self, schema: &Schema) -> Kinds {
        self.0
            .iter()
            .map(|all| all.iter().fold(Kinds::JSON, |kinds, id| kinds & schema.node(*id).kinds))
            .collect()
    }

    /// Whether every value of this kind falls under some node that passes the test.
    pub fn always(&self, schema: &Schema, kind: Kinds, test: impl Fn(&Node) -> bool) -> bool {
        self.0.iter().all(|all| all.iter().any(|id| schema.always(*id, kind, &test)))
    }

    pub fn requires(&self, schema: &Schema, key: &str) -> bool {
        self.always(schema, Kinds::MAP, |node| node.requires(key))
    }

    /// Every subschema that may hold for the value.
    pub fn nodes(&self, schema: &Schema) -> BTreeSet<NodeId> {
        let mut pending: Vec<_> = self.0.iter().flatten().copied().collect();
        let mut nodes = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if nodes.insert(id) {
                pending.extend(schema.node(id).in_place());
            }
        }
        nodes
    }

    /// The keys that are declared by name.
    pub fn names<'s>(&self, schema: &'s Schema) -> Vec<&'s str> {
        let nodes = self.nodes(schema).into_iter().map(|id| schema.node(id));
        let names = nodes.flat_map(|node| node.properties.keys().chain(&node.required)).map(String::as_str);
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn declares(&self, schema: &Schema, key: &str) -> bool {
        self.nodes(schema)
            .into_iter()
            .map(|id| schema.node(id))
            .any(|node| node.properties.contains_key(key) || node.requires(key))
    }

    /// The objects that give a key a default.
    pub fn defaults(&self, schema: &Schema, key: &str) -> Vec<NodeId> {
        self.nodes(schema).into_iter().filter(|id| gives_default(schema, schema.node(*id), key)).collect()
    }

    /// Whether a key that is left out is sure to get a default. One branch among several gives none.
    pub fn fills(&self, schema: &Schema, key: &str) -> bool {
        fn fills(schema: &Schema, id: NodeId, key: &str) -> bool {
            let node = schema.node(id);
            let only_object = |branches: &Vec<NodeId>| {
                let mut objects = branches.iter().filter(|id| schema.node(**id).kinds.meets(Kinds::MAP));
                objects.next().copied().filter(|_| objects.next().is_none())
            };
            let mut sure = node.all.iter().copied().chain(node.unions.iter().filter_map(only_object));
            gives_default(schema, node, key) || sure.any(|part| fills(schema, part, key))
        }
        self.0.len() == 1 && self.0.iter().flatten().any(|id| fills(schema, *id, key))
    }

    /// The strings that the value can be, if they are listed.
    pub fn choices<'s>(&self, schema: &'s Schema) -> Option<Vec<&'s str>> {
        let is_listed = self.always(schema, Kinds::STRING, |node| node.values.is_some());
        let values = self.nodes(schema).into_iter().flat_map(|id| schema.node(id).values.iter().flatten());
        is_listed.then(|| values.filter_map(Value::as_str).collect())
    }

    /// The value under a key, where there is one.
    pub fn member(&self, schema: &Schema, key: &str) -> Self {
        let own = |node: &Node| {
            let members = node.members(key);
            (!members.is_empty()).then(|| Self::all(members))
        };
        let is_unsaid = |all: &BTreeSet<NodeId>| {
            is_free_form(schema, all) || Self::all(all.clone()).declares(schema, key)
        };
        self.inside(schema, Kinds::MAP, &own, &is_unsaid)
    }

    /// The value under any key.
    pub fn any_member(&self, schema: &Schema) -> Self {
        let nodes = self.nodes(schema).into_iter().map(|id| schema.node(id));
        let is_unsaid = |node: &Node| node.required.iter().any(|key| !node.properties.contains_key(key));
        let members = nodes.flat_map(|node| node.any_member().chain(is_unsaid(node).then_some(NodeId::ANY)));
        let own = |node: &Node| node.other_keys.map(|_| Self::default());
        Self::any_of(members).or(self.inside(schema, Kinds::MAP, &own, &|all| is_free_form(schema, all)))
    }

    /// One item of a list, or any.
    pub fn item(&self, schema: &Schema, index: Option<usize>) -> Self {
        let own = |node: &Node| match index {
            Some(index) => Some(Self::of(node.item(index).unwrap_or(NodeId::ANY))),
            None => {
                Some(Self::any_of(node.any_item().chain(node.other_items.is_none().then_some(NodeId::ANY))))
            }
        };
        self.inside(schema, Kinds::LIST, &own, &|_| true)
    }

    /// `is_open` says whether a value that no subschema describes can be there all the same.
    fn inside(
        &self,
        schema: &Schema,
        kind: Kinds,
        own: &dyn Fn(&Node) -> Option<Shape>,
        is_open: &dyn Fn(&BTreeSet<NodeId>) -> bool,
    ) -> Self {
        let alternatives =
            self.0.iter().filter(|all| all.iter().all(|id| schema.node(*id).kinds.meets(kind)));
        let inner = alternatives.map(|all| {
            match Inner::all(all.iter().map(|id| Inner::of(schema, *id, kind, own))) {
                Inner { complete: false, .. } if is_free_form(schema, all) => Self::of(NodeId::ANY),
                Inner { shape, complete: false } if shape.kinds(schema) == Kinds::NONE && is_open(all) => {
                    Self::of(NodeId::ANY)
                }
                Inner { shape, .. } => shape,
            }
        });
        inner.fold(Self::default(), Self::or).simplified()
    }
}

fn gives_default(schema: &Schema, node: &Node, key: &str) -> bool {
    node.properties.get(key).is_some_and(|property| schema.default(*property).is_some())
}

fn is_free_form(schema: &Schema, all: &BTreeSet<NodeId>) -> bool {
    !all.iter().any(|id| *id == NodeId::ROOT || schema.node(*id).lists_properties)
}

impl Inner {
    fn of(schema: &Schema, id: NodeId, kind: Kinds, own: &dyn Fn(&Node) -> Option<Shape>) -> Self {
        let node = schema.node(id);
        let below = |id: &NodeId| Self::of(schema, *id, kind, own);
        let unions = node.unions.iter().map(|branches| {
            let branches = branches.iter().filter(|id| schema.node(**id).kinds.meets(kind)).map(below);
            branches.fold(Self { shape: Shape::default(), complete: true }, |left, right| Self {
                shape: left.shape.or(right.shape),
                complete: left.complete && right.complete,
            })
        });
        let own = own(node).map(|shape| Self { shape, complete: true });
        Self::all(own.into_iter().chain(node.all.iter().map(below)).chain(unions))
    }

    fn all(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self { shape: Shape::default(), complete: false }, |left, right| {
            match (left.complete, right.complete) {
                (true, true) if left.shape == Shape::of(NodeId::ANY) => right,
                (true, true) => Self { shape: left.shape.and(right.shape), complete: true },
                (true, false) => left,
                (false, true) => right,
                (false, false) => Self { shape: left.shape.or(right.shape), complete: false },
            }
        })
    }
}
