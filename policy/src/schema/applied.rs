//! Which subschemas a given value may fall under.
//!
//! Only its type and its tags rule a branch out. A provider may read a value as any branch that is left, even
//! one that a validator would not choose.

use serde_json::Value;
use smallvec::SmallVec;

use super::{Node, NodeId, Schema};
use crate::{kinds::Kinds, limits::MAX_ARGUMENT_DEPTH, pointer::Trail};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Applied {
    pub node: NodeId,
    /// Whether it holds for the value whenever the arguments are valid.
    pub sure: bool,
}

pub(crate) type AppliedSet = SmallVec<[Applied; 4]>;

impl Applied {
    pub const ROOT: Self = Self { node: NodeId::ROOT, sure: true };
}

impl Schema {
    /// The given subschemas, with all that they bring in for the same value.
    pub fn expand(&self, entries: &[Applied], value: &Value) -> AppliedSet {
        let mut set = AppliedSet::new();
        entries.iter().for_each(|entry| self.add_applied(*entry, value, &mut set));
        set
    }

    fn add_applied(&self, entry: Applied, value: &Value, set: &mut AppliedSet) {
        let node = self.node(entry.node);
        if !entry.sure && !node.kinds.meets(Kinds::of(value)) {
            return;
        }
        match set.iter_mut().find(|applied| applied.node == entry.node) {
            Some(known) if known.sure || !entry.sure => return,
            Some(known) => known.sure = true,
            None => set.push(entry),
        }
        node.all.iter().for_each(|part| self.add_applied(Applied { node: *part, ..entry }, value, set));
        for branches in &node.unions {
            let open: SmallVec<[_; 4]> =
                branches.iter().filter(|branch| self.may_apply(**branch, value)).collect();
            let sure = entry.sure && open.len() == 1;
            open.into_iter().for_each(|branch| self.add_applied(Applied { node: *branch, sure }, value, set));
        }
    }

    fn may_apply(&self, branch: NodeId, value: &Value) -> bool {
        let node = self.node(branch);
        node.kinds.meets(Kinds::of(value))
            && value.as_object().is_none_or(|object| node.tags.iter().all(|tag| tag.allows(object)))
    }

    /// The subschemas for the value under a key.
    pub fn members(&self, set: &[Applied], key: &str) -> AppliedSet {
        let mut members = AppliedSet::new();
        for applied in set {
            let nodes =
                self.node(applied.node).members(key).into_iter().filter(|node| *node != NodeId::NEVER);
            members.extend(nodes.map(|node| Applied { node, ..*applied }));
        }
        members
    }

    /// The subschemas for one item.
    pub fn items(&self, set: &[Applied], index: usize) -> AppliedSet {
        set.iter()
            .filter_map(|applied| Some(Applied { node: self.node(applied.node).item(index)?, ..*applied }))
            .collect()
    }

    /// Whether every sure subschema, and one at least, passes a value by [`allows`](Self::allows) or
    /// [`admits`](Self::admits).
    pub fn fits(&self, entries: &[Applied], value: &Value, test: fn(&Self, NodeId, &Value) -> bool) -> bool {
        let passes = |entry: &Applied| test(self, entry.node, value);
        match entries {
            [] => true,
            [only] => passes(only),
            _ => entries.iter().filter(|entry| entry.sure).all(passes) && entries.iter().any(passes),
        }
    }

    /// Whether there is no union, or going through every branch of every one takes at most so many visits.
    pub fn visits_within(&self, arguments: &Value, mut most: usize) -> bool {
        self.nodes.iter().all(|node| node.unions.is_empty())
            || self.count_visits(NodeId::ROOT, arguments, &mut most).is_some()
    }

    fn count_visits(&self, id: NodeId, value: &Value, left: &mut usize) -> Option<()> {
        let node = self.node(id);
        let width =
            value.as_array().map_or(0, Vec::len) + value.as_object().map_or(0, |members| members.len());
        *left = left.checked_sub(1 + width + value.as_str().map_or(0, |text| text.len() >> 10))?;
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            node.item(index).into_iter().try_for_each(|id| self.count_visits(id, item, left))?;
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            node.members(key).into_iter().try_for_each(|id| self.count_visits(id, member, left))?;
        }
        node.in_place().try_for_each(|part| self.count_visits(part, value, left))
    }

    /// Whether a value has the type that a subschema promises and, if it is a string, is one that it lists.
    pub fn allows(&self, id: NodeId, value: &Value) -> bool {
        self.satisfies(id, value, &|node| {
            !value.is_string() || node.values.as_ref().is_none_or(|values| values.contains(value))
        })
    }

    /// Whether a value has the type and the keys that a subschema promises. What is inside is not looked at.
    pub fn admits(&self, id: NodeId, value: &Value) -> bool {
        let has = |key: &String| value.as_object().is_none_or(|object| object.contains_key(key));
        self.satisfies(id, value, &|node| node.required.iter().all(has))
    }

    fn satisfies(&self, id: NodeId, value: &Value, test: &impl Fn(&Node) -> bool) -> bool {
        let node = self.node(id);
        let satisfies = |id: &NodeId| self.satisfies(*id, value, test);
        node.kinds.meets(Kinds::of(value))
            && test(node)
            && node.all.iter().all(satisfies)
            && node
                .unions
                .iter()
                .all(|branches| branches.iter().any(|id| self.may_apply(*id, value) && satisfies(id)))
    }

    /// Visits each value in the arguments that may fall under `target`. `None` if they are too deep.
    pub fn instances<'v>(
        &self,
        target: NodeId,
        arguments: &'v Value,
        found: &mut dyn FnMut(&Trail<'_>, &'v Value),
    ) -> Option<()> {
        self.instances_below(target, &[Applied::ROOT], arguments, &Trail::Root, found)
    }

    fn instances_below<'v>(
        &self,
        target: NodeId,
        entries: &[Applied],
        value: &'v Value,
        trail: &Trail<'_>,
        found: &mut dyn FnMut(&Trail<'_>, &'v Value),
    ) -> Option<()> {
        if !entries.iter().any(|entry| self.node(entry.node).checked) {
            return Some(());
        }
        let set = self.expand(entries, value);
        if set.iter().any(|applied| applied.node == target) {
            found(trail, value);
        }
        match value {
            Value::Array(_) | Value::Object(_) if trail.depth() >= MAX_ARGUMENT_DEPTH => None,
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                self.instances_below(
                    target,
                    &self.items(&set, index),
                    item,
                    &Trail::Index(trail, index),
                    found,
                )
            }),
            Value::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.instances_below(target, &self.members(&set, key), member, &Trail::Key(trail, key), found)
            }),
            _ => Some(()),
        }
    }
}
