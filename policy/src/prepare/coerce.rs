//! Undoes the slips that models make with types, where nothing is lost by it.

use noodle_schemas::Refusal;
use serde_json::Value;

use super::{invalid, too_large};
use crate::{
    kinds::Kinds,
    limits::{Excess, MAX_ARGUMENT_DEPTH},
    number::Number,
    pointer::Trail,
    schema::{Applied, Schema},
};

/// In arguments that are `valid`, only the numbers are looked at.
pub(super) fn coerce(schema: &Schema, arguments: &mut Value, valid: bool) -> Result<(), Refusal> {
    if let Some(object) = parsed(arguments).filter(Value::is_object) {
        *arguments = object;
    }
    Coercion { schema, valid }.visit(&[Applied::ROOT], arguments, &Trail::Root)
}

/// The value that a string spells in JSON. The word `null` stays a word.
fn parsed(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?)
        .ok()
        .filter(|parsed: &Value| !parsed.is_string() && !parsed.is_null())
}

struct Coercion<'s> {
    schema: &'s Schema,
    valid: bool,
}

impl Coercion<'_> {
    fn is_wrong(&self, entries: &[Applied], value: &Value) -> bool {
        !self.valid && !self.schema.fits(entries, value, Schema::allows)
    }

    fn visit(&self, entries: &[Applied], value: &mut Value, trail: &Trail<'_>) -> Result<(), Refusal> {
        let takes = |entry: &Applied, kind| self.schema.node(entry.node).kinds.meets(kind);
        if value.is_string()
            && self.is_wrong(entries, value)
            && let Some(parsed) = parsed(value)
            && entries.iter().any(|entry| takes(entry, Kinds::of(&parsed)))
        {
            *value = parsed;
        }
        match value {
            Value::Number(number) if Number::may_be_rounded(number) => Err(invalid::at(
                trail,
                "is too large a number to keep its digits. \
                 Send a whole number of at most 64 bits, without a fraction or exponent.",
            )),
            Value::Number(number) if number.is_f64() => {
                if let Number::Int(int) = Number::of(number)
                    && entries.iter().any(|entry| entry.sure && !takes(entry, Kinds::DOUBLE))
                {
                    *value = (int as i64).into();
                }
                Ok(())
            }
            Value::Array(_) | Value::Object(_) if trail.depth() >= MAX_ARGUMENT_DEPTH => {
                Err(too_large(Excess::Depth))
            }
            Value::Array(_) | Value::Object(_) => self.inside(entries, value, trail),
            _ => Ok(()),
        }
    }

    fn inside(&self, entries: &[Applied], value: &mut Value, trail: &Trail<'_>) -> Result<(), Refusal> {
        let (schema, set) = (self.schema, self.schema.expand(entries, value));
        match value {
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
                self.visit(&schema.items(&set, index), item, &Trail::Index(trail, index))
            }),
            Value::Object(members) => {
                let is_optional = |key: &str| {
                    set.iter().any(|applied| schema.node(applied.node).properties.contains_key(key))
                        && !set.iter().any(|applied| applied.sure && schema.node(applied.node).requires(key))
                };
                members.retain(|key, member| {
                    !(member.is_null()
                        && is_optional(key)
                        && self.is_wrong(&schema.members(&set, key), member))
                });
                members.iter_mut().try_for_each(|(key, member)| {
                    self.visit(&schema.members(&set, key), member, &Trail::Key(trail, key))
                })
            }
            _ => Ok(()),
        }
    }
}
