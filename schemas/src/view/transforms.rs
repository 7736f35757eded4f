//! Rewrites of one schema object, each for one thing that some client or model API rejects.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{merge, required};
use crate::{Object, integer_range, keyword, strip::strip_one};

pub(super) fn drop_marks(schema: &mut Object) {
    strip_one(schema, &|_| false, false);
}

/// Few model APIs take these, and under most of them a looser subschema would make the whole stricter.
pub(super) fn drop_conditions(schema: &mut Object) {
    const CONDITIONS: [&str; 12] = [
        "additionalItems",
        "contains",
        "dependencies",
        "dependentSchemas",
        "else",
        "if",
        "maxContains",
        "minContains",
        "not",
        "then",
        "unevaluatedItems",
        "unevaluatedProperties",
    ];
    schema.retain(|keyword, _| !CONDITIONS.contains(&keyword.as_str()));
}

/// Branches that have been loosened may overlap, which `oneOf` would refuse.
pub(super) fn one_of_to_any_of(schema: &mut Object) {
    let Some(branches) = schema.shift_remove("oneOf") else { return };
    let (keyword, value) = if schema.contains_key("anyOf") {
        ("allOf", json!([{"anyOf": branches}]))
    } else {
        ("anyOf", branches)
    };
    merge(schema, Object::from_iter([(keyword.into(), value)]));
}

/// The bounds that only restate a wide format go with it: they tell a model nothing.
pub(super) fn drop_number_formats(schema: &mut Object) {
    let Some(format) = schema.get("format").and_then(Value::as_str) else { return };
    let range = integer_range(format);
    if range.is_none() && !["float", "double"].contains(&format) {
        return;
    }
    schema.shift_remove("format");
    if let Some((least, most)) = range.filter(|(_, most)| *most > u16::MAX.into()) {
        schema.retain(|keyword, bound| match keyword.as_str() {
            "minimum" => least == 0 || *bound != least,
            "maximum" => *bound != most,
            _ => true,
        });
    }
}

pub(super) fn replace_boolean_schemas(schema: &mut Object) {
    schema
        .retain(|keyword, value| !(value.is_boolean() && keyword::holds(keyword) == keyword::Holds::Schemas));
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| *property != false);
    }
    for below in schema.iter_mut().flat_map(|(keyword, value)| keyword::under(keyword, value)) {
        if below.is_boolean() {
            *below = json!({});
        }
    }
}

/// Leaving a parameter out says the same as `null`, unless its description gives `null` a meaning.
pub(super) fn drop_null_from_optionals(schema: &mut Object) {
    let required: HashSet<_> = required(schema).map(str::to_owned).collect();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        let description = property.get("description").and_then(Value::as_str).unwrap_or_default();
        let needs_null = required.contains(name) || description.to_lowercase().contains("null");
        if let (false, Value::Object(property)) = (needs_null, property) {
            drop_null(property);
        }
    }
}

fn drop_null(schema: &mut Object) {
    for (keyword, null) in
        [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))]
    {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword)
            && choices.iter().any(|choice| *choice != null)
        {
            choices.retain(|choice| *choice != null);
        }
    }
    schema.retain(|keyword, value| keyword != "default" || !value.is_null());
    if let Some([Value::Object(only)]) =
        schema.get_mut("anyOf").and_then(|list| list.as_array_mut()).map(Vec::as_mut_slice)
    {
        let only = std::mem::take(only);
        schema.shift_remove("anyOf");
        merge(schema, only);
    }
}

/// Model APIs want `items` on every array. Beside a tuple it says nothing, since drafts disagree on its reach.
pub(super) fn give_arrays_items(schema: &mut Object) {
    if schema.get("items").is_some_and(Value::is_array) {
        let tuple = schema.shift_remove("items");
        schema.extend(tuple.map(|tuple| ("prefixItems".into(), tuple)));
    }
    let is_array = match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|name| name == "array"),
        name => name.is_some_and(|name| name == "array"),
    };
    if schema.contains_key("prefixItems") || (is_array && !schema.contains_key("items")) {
        schema.insert("items".into(), json!({}));
    }
}

/// Each type becomes a branch, and takes along the keywords that only it has.
pub(super) fn split_type_arrays(schema: &mut Object) {
    let Some(Value::Array(names)) = schema.get("type").cloned() else { return };
    if let [name @ Value::String(_)] = names.as_slice() {
        schema.insert("type".into(), name.clone());
        return;
    }
    schema.shift_remove("type");
    if schema.contains_key("anyOf") {
        return;
    }
    let mut branches = Vec::new();
    for name in ["object", "array", "string", "number", "integer", "boolean", "null"] {
        if names.iter().any(|listed| listed == name) {
            let own: &[&str] = match name {
                "object" => &["properties", "patternProperties", "additionalProperties", "required"],
                "array" => &["items", "prefixItems", "minItems", "maxItems", "uniqueItems"],
                "string" => &["format", "pattern", "minLength", "maxLength"],
                "number" | "integer" => &["minimum", "maximum"],
                _ => &[],
            };
            let mut branch = Object::from_iter([("type".into(), name.into())]);
            branch.extend(own.iter().filter_map(|keyword| schema.shift_remove_entry(*keyword)));
            branches.push(Value::Object(branch));
        }
    }
    if !branches.is_empty() {
        schema.insert("anyOf".into(), branches.into());
    }
}
