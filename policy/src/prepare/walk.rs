//! The pass over a checked tool's arguments: fills defaults, refuses undeclared keys, respells marked values.

use std::collections::BTreeSet;

use noodle_schemas::{Mark, Object, Refusal};
use serde_json::Value;
use smallvec::SmallVec;

use super::{Named, Room, invalid, spell::Speller, too_large};
use crate::{
    kinds::Kinds,
    limits::{Excess, MAX_ARGUMENT_DEPTH, Measure},
    pointer::Trail,
    schema::{Applied, NodeId, Schema},
    wording::quoted,
};

/// Gives back the first value of a wrong type, if any. The validator usually has better words for it.
pub(super) fn walk(
    schema: &Schema,
    defaults: &BTreeSet<(NodeId, String)>,
    speller: &mut Speller<'_, '_>,
    arguments: &mut Value,
) -> Result<Option<Refusal>, Refusal> {
    let mut walk = Walk { schema, defaults, speller, misfit: None, room: Room::FULL };
    walk.visit(&[Applied::ROOT], arguments, &Trail::Root)?;
    Ok(walk.misfit)
}

struct Walk<'w, 'a, 'r> {
    schema: &'w Schema,
    defaults: &'w BTreeSet<(NodeId, String)>,
    speller: &'w mut Speller<'a, 'r>,
    misfit: Option<Refusal>,
    room: Room,
}

impl Walk<'_, '_, '_> {
    fn visit(&mut self, entries: &[Applied], value: &mut Value, trail: &Trail<'_>) -> Result<(), Refusal> {
        let schema = self.schema;
        if entries.iter().all(|entry| entry.node == NodeId::ANY) {
            return Ok(());
        }
        // Under a branch that the validator did not choose, nothing else has looked at the value.
        let fits = match entries {
            [Applied { node, sure: true }] if schema.node(*node).unions.is_empty() => {
                schema.node(*node).kinds.meets(Kinds::of(value))
            }
            _ => schema.fits(entries, value, Schema::admits),
        };
        if !fits {
            self.misfit.get_or_insert_with(|| invalid::misfit(schema, entries, value, trail));
            return Ok(());
        }
        let is_container = value.is_array() || value.is_object();
        if !is_container && !entries.iter().any(|entry| schema.node(entry.node).checked) {
            return Ok(());
        }
        if is_container && trail.depth() >= MAX_ARGUMENT_DEPTH {
            return Err(too_large(Excess::Depth));
        }
        let set = schema.expand(entries, value);
        match value {
            Value::String(text) => self.string(&set, text, trail),
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
                self.visit(&schema.items(&set, index), item, &Trail::Index(trail, index))
            }),
            Value::Object(members) => self.object(&set, members, trail),
            _ => Ok(()),
        }
    }

    fn string(&mut self, set: &[Applied], text: &mut String, trail: &Trail<'_>) -> Result<(), Refusal> {
        let mut marks = SmallVec::<[&Mark; 2]>::new();
        for mark in set.iter().filter_map(|applied| self.schema.node(applied.node).mark.as_ref()) {
            if !marks.contains(&mark) {
                marks.push(mark);
            }
        }
        let Some((last, others)) = marks.split_last() else { return Ok(()) };
        let pointer = trail.pointer();
        self.room.take(pointer.len())?;
        marks.iter().try_for_each(|mark| self.speller.respell(mark, text, &pointer))?;
        let named = |mark: &Mark, pointer| Named { pointer, mark: mark.clone(), value: text.clone() };
        self.speller.named.extend(others.iter().map(|mark| named(mark, pointer.clone())));
        self.speller.named.push(named(last, pointer));
        Ok(())
    }

    fn object(&mut self, set: &[Applied], members: &mut Object, trail: &Trail<'_>) -> Result<(), Refusal> {
        let schema = self.schema;
        if !self.defaults.is_empty() {
            set.iter()
                .filter(|applied| applied.sure)
                .try_for_each(|applied| self.fill(applied.node, members))?;
        }
        let nodes = || set.iter().map(|applied| schema.node(applied.node));
        let is_free_form = !matches!(trail, Trail::Root) && nodes().all(|node| !node.lists_properties);
        for (key, member) in members {
            let entries = schema.members(set, key);
            let trail = Trail::Key(trail, key);
            // With no way to take other keys, a key that has a subschema is a declared one.
            let is_closed = || {
                nodes().all(|node| {
                    node.patterns.is_empty() && node.other_keys.is_none_or(|id| id == NodeId::NEVER)
                })
            };
            if (entries.is_empty() || !is_closed()) && !nodes().any(|node| node.properties.contains_key(key))
            {
                let names = || nodes().flat_map(|node| node.properties.keys()).map(String::as_str);
                if let Some(name) = names().find(|name| same_but_for_case(name, key)) {
                    return Err(invalid::at(
                        &trail,
                        &format!("differs only in case from {}. Send that one alone.", quoted(name)),
                    ));
                }
                if entries.is_empty() && !is_free_form && !nodes().any(|node| node.requires(key)) {
                    return Err(invalid::undeclared(&trail.pointer(), key, names().collect()));
                }
            }
            self.visit(&entries, member, &trail)?;
        }
        Ok(())
    }

    fn fill(&mut self, id: NodeId, members: &mut Object) -> Result<(), Refusal> {
        let schema = self.schema;
        for (_, key) in self.defaults.range((id, String::new())..).take_while(|(object, _)| *object == id) {
            let default = schema.node(id).properties.get(key).and_then(|property| schema.default(*property));
            if let Some(default) = default.filter(|_| !members.contains_key(key)) {
                let size = Measure::of(default, self.room.0, MAX_ARGUMENT_DEPTH).map_err(too_large)?;
                // A member takes far more memory than text, and one default can bring in others without end.
                self.room.take(key.len() + size.bytes + 32)?;
                members.insert(key.clone(), default.clone());
                self.speller.changed = true;
            }
        }
        Ok(())
    }
}

/// By Unicode's folding, under which some servers read `ſ` as `s` and the Kelvin sign as `k`.
fn same_but_for_case(left: &str, right: &str) -> bool {
    let fold = |c: char| c.to_uppercase().flat_map(char::to_lowercase);
    left.chars().flat_map(fold).eq(right.chars().flat_map(fold))
}
