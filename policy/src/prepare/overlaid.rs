//! Respells and names the values that an overlay marks. What is missing is left for its check to refuse.

use noodle_schemas::{Access, Mark, Refusal};
use serde_json::Value;

use super::{
    Named, Room, id_text, invalid,
    spell::{self, Speller},
};
use crate::{
    kinds::Kinds,
    marks::Placed,
    pointer::{self, Step},
};

pub(super) fn apply(
    overlay: &Placed,
    speller: &mut Speller<'_, '_>,
    arguments: &mut Value,
) -> Result<(), Refusal> {
    // A path that another mark has resolved no longer starts from the base.
    let paths =
        speller.named.iter().filter(|named| overlay.base.is_some() && matches!(named.mark, Mark::File(_)));
    let resolved = paths.map(|named| named.pointer.clone()).collect();
    Pass { overlay, speller, resolved, room: Room::FULL }.each(&mut Vec::new(), arguments)
}

struct Pass<'p, 'a, 'r> {
    overlay: &'p Placed,
    speller: &'p mut Speller<'a, 'r>,
    resolved: foldhash::HashSet<String>,
    room: Room,
}

/// The value that some steps lead to, taking the place of each loop from `chosen`.
fn reach<'v>(
    steps: &[Step],
    chosen: &[Step],
    arguments: &'v mut Value,
) -> Result<Option<(String, &'v mut Value)>, Refusal> {
    let (mut pointer, mut value, mut chosen) = (String::new(), arguments, chosen.iter());
    for step in steps {
        let next = match (if step.is_loop() { chosen.next() } else { Some(step) }, value) {
            (Some(Step::Key(key)), Value::Object(members)) => {
                pointer::push_key(&mut pointer, key);
                members.get_mut(key)
            }
            (Some(Step::Index(index)), Value::Array(items)) => {
                pointer::push_index(&mut pointer, *index);
                items.get_mut(*index)
            }
            (Some(Step::Key(_)), other) => return Err(invalid::wrong_type(&pointer, Kinds::MAP, other)),
            (_, other) => return Err(invalid::wrong_type(&pointer, Kinds::LIST, other)),
        };
        let Some(next) = next.filter(|next| !next.is_null()) else { return Ok(None) };
        value = next;
    }
    Ok(Some((pointer, value)))
}

impl Pass<'_, '_, '_> {
    /// Goes through the next loop, or marks the values once every loop has its place in `chosen`.
    fn each(&mut self, chosen: &mut Vec<Step>, arguments: &mut Value) -> Result<(), Refusal> {
        let loops = &self.overlay.loops;
        let Some((length, step)) =
            loops.iter().enumerate().filter(|(_, step)| step.is_loop()).nth(chosen.len())
        else {
            return self.mark(chosen, arguments);
        };
        let Some((pointer, range)) = reach(loops.get(..length).unwrap_or_default(), chosen, arguments)?
        else {
            return Ok(());
        };
        self.room.take(pointer.len())?;
        let places: Vec<_> = match (step, range) {
            (Step::Entries, Value::Object(members)) => members.keys().cloned().map(Step::Key).collect(),
            (Step::Items(_), Value::Array(items)) => (0..items.len()).map(Step::Index).collect(),
            (Step::Entries, other) => return Err(invalid::wrong_type(&pointer, Kinds::MAP, other)),
            (_, other) => return Err(invalid::wrong_type(&pointer, Kinds::LIST, other)),
        };
        for place in places {
            chosen.push(place);
            self.each(chosen, arguments)?;
            chosen.pop();
        }
        Ok(())
    }

    fn mark(&mut self, chosen: &[Step], arguments: &mut Value) -> Result<(), Refusal> {
        let Placed { mark, parts, .. } = self.overlay;
        let base = self.base(chosen, arguments)?;
        let (mut texts, mut last) = (Vec::new(), String::new());
        for steps in parts {
            let Some((pointer, value)) = reach(steps, chosen, arguments)? else { continue };
            if let Value::String(text) = value {
                if let Some(base) =
                    base.as_ref().filter(|_| !text.starts_with('/') && !self.resolved.contains(&pointer))
                {
                    *text = format!("{base}/{text}");
                    self.speller.changed = true;
                }
                self.speller.respell(mark, text, &pointer)?;
            }
            let text = id_text(value).filter(|_| value.is_string() || matches!(mark, Mark::Resource { .. }));
            let text = text.ok_or_else(|| invalid::wrong_type(&pointer, Kinds::STRING, value))?;
            self.room.take(pointer.len() + text.len())?;
            texts.push(text.into_owned());
            last = pointer;
        }
        if texts.len() == parts.len() {
            self.speller.named.push(Named { pointer: last, mark: mark.clone(), value: texts.join("/") });
        }
        Ok(())
    }

    /// The resolved folder that relative paths start from, unless it is the workspace itself.
    fn base(&mut self, chosen: &[Step], arguments: &mut Value) -> Result<Option<String>, Refusal> {
        let Some(steps) = &self.overlay.base else { return Ok(None) };
        let Some((pointer, value)) = reach(steps, chosen, arguments)? else { return Ok(None) };
        let text = value.as_str().ok_or_else(|| invalid::wrong_type(&pointer, Kinds::STRING, value))?;
        self.room.take(pointer.len() + text.len())?;
        let base =
            (self.speller.resolve_path)(text, Access::Read).map_err(|error| spell::at(error, &pointer))?;
        Ok(Some(base).filter(|base| base != "." && self.speller.joins_bases))
    }
}
