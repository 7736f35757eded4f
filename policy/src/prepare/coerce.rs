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

pub(super) fn coerce(schema: &Schema, arguments: &mut Value) -> Result<(), Refusal> {
    if let Some(object) = parsed(arguments).filter(Value::is_object) {
        *arguments = object;
    }
    visit(schema, &[Applied::ROOT], arguments, &Trail::Root)
}

/// The value that a string spells in JSON. The word `null` stays a word.
fn parsed(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?)
        .ok()
        .filter(|parsed: &Value| !parsed.is_string() && !parsed.is_null())
}

fn visit(schema: &Schema, entries: &[Applied], value: &mut Value, trail: &Trail<'_>) -> Result<(), Refusal> {
    if value.is_string() && !schema.fits(entries, value, Schema::allows) {
        let is_wanted = |parsed: &Value| {
            entries.iter().any(|entry| schema.node(entry.node).kinds.meets(Kinds::of(parsed)))
        };
        if let Some(parsed) = parsed(value).filter(is_wanted) {
            *value = parsed;
        }
    }
    match value {
        Value::Number(number) if Number::may_be_rounded(number) => Err(invalid::at(
            trail,
            "is too large a number to keep its digits. Send a whole number of at most 64 bits, without a fraction or exponent.",
        )),
        Value::Number(number) if number.is_f64() => {
            let is_integer = |entry: &Applied| !schema.node(entry.node).kinds.meets(Kinds::DOUBLE);
            if let Number::Int(int) = Number::of(number)
                && entries.iter().any(|entry| is_integer(entry) && entry.sure)
            {
                *value = (int as i64).into();
            }
            Ok(())
        }
        Value::Array(_) | Value::Object(_) if trail.depth() >= MAX_ARGUMENT_DEPTH => {
            Err(too_large(Excess::Depth))
        }
        Value::Array(_) | Value::Object(_) => inside(schema, entries, value, trail),
        _ => Ok(()),
    }
}

fn inside(schema: &Schema, entries: &[Applied], value: &mut Value, trail: &Trail<'_>) -> Result<(), Refusal> {
    let set = schema.expand(entries, value);
    match value {
        Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
            visit(schema, &schema.items(&set, index), item, &Trail::Index(trail, index))
        }),
        Value::Object(members) => {
            members.retain(|key, member| {
                let is_declared =
                    || set.iter().any(|applied| schema.node(applied.node).properties.contains_key(key));
                let is_required =
                    || set.iter().any(|applied| applied.sure && schema.node(applied.node).requires(key));
                !member.is_null()
                    || !is_declared()
                    || is_required()
                    || schema.fits(&schema.members(&set, key), member, Schema::allows)
            });
            members.iter_mut().try_for_each(|(key, member)| {
                visit(schema, &schema.members(&set, key), member, &Trail::Key(trail, key))
            })
        }
        _ => Ok(()),
    }
}
