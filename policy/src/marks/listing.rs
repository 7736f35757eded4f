//! A tool's marks as a plain list, for those who ask what it needs before any call.

use noodle_schemas::Mark;

use super::sites::{Purpose, Site};
use crate::{
    kinds::Kinds,
    pointer::{self, Step},
    schema::{Node, NodeId, Schema, Shape},
};

/// A place in a tool's arguments that has a mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkSite {
    /// A JSON pointer, with `*` for every item or key, and `**` for any depth of a recursive type.
    /// For a composite id, that of its last part.
    pub pointer: String,
    /// What the value names.
    pub mark: Mark,
    /// Whether every valid call has at least one value here.
    pub required: bool,
}

pub(crate) fn mark_sites(schema: &Schema, sites: &[Site<'_>]) -> Vec<MarkSite> {
    let mut listed = Vec::new();
    for site in sites {
        let Purpose::Mark(mark) = site.purpose else { continue };
        let steps = site.steps();
        let required = match steps.split_first() {
            Some((Step::Instances(target), rest)) => {
                always_reaches(schema, NodeId::ROOT, *target, 4)
                    && always_marked(schema, &Shape::of(*target), rest, mark)
            }
            _ => always_marked(schema, &Shape::of(NodeId::ROOT), &steps, mark),
        };
        let site = MarkSite { pointer: pointer::pattern(&steps), mark: mark.clone(), required };
        if !listed.contains(&site) {
            listed.push(site);
        }
    }
    listed
}

/// Whether every value of this shape has one at the end of these steps.
pub(crate) fn always_present(schema: &Schema, shape: &Shape, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let has_item = |index: usize| shape.always(schema, Kinds::LIST, |node| node.min_items > index as u64);
    let (kind, present, inner) = match step {
        Step::Key(key) => (Kinds::MAP, shape.requires(schema, key), shape.member(schema, key)),
        Step::Index(index) | Step::Items(index) => {
            (Kinds::LIST, has_item(*index), shape.item(schema, Some(*index)))
        }
        Step::Entries | Step::Instances(_) => return false,
    };
    // The root is an object, whether or not its schema says so.
    let is_kind = *shape == Shape::of(NodeId::ROOT) || shape.kinds(schema) == kind;
    is_kind && present && always_present(schema, &inner, rest)
}

fn always_marked(schema: &Schema, shape: &Shape, steps: &[Step], mark: &Mark) -> bool {
    let last = shape.below(schema, steps);
    always_present(schema, shape, steps)
        && last.kinds(schema) == Kinds::STRING
        && last.always(schema, Kinds::STRING, |node| node.mark.as_ref() == Some(mark))
}

/// Whether every valid object holds a value of `target`, within so many levels of required properties.
fn always_reaches(schema: &Schema, from: NodeId, target: NodeId, levels: usize) -> bool {
    let leads_there = |node: &Node| {
        let below = |(key, id): (&String, &NodeId)| {
            let property = schema.node(*id);
            node.requires(key)
                && property.checked
                && property.kinds == Kinds::MAP
                && always_reaches(schema, *id, target, levels - 1)
        };
        std::ptr::eq(node, schema.node(target)) || (levels > 0 && node.properties.iter().any(below))
    };
    schema.always(from, Kinds::MAP, &leads_there)
}
