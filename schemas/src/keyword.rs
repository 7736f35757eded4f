//! What JSON Schema's keywords hold, so that a property's name or a default is never taken for a keyword.

use serde_json::Value;

use crate::Object;

/// What stands under a keyword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    /// A schema, or a list of them.
    Schemas,
    /// Schemas under names of the author's choosing.
    Named,
    /// Instances or names, in which nothing is a keyword.
    Data,
    /// Anything else, which is a schema only if a `$ref` leads there.
    Other,
}

pub(crate) fn holds(keyword: &str) -> Holds {
    match keyword {
        "additionalItems"
        | "additionalProperties"
        | "allOf"
        | "anyOf"
        | "contains"
        | "contentSchema"
        | "else"
        | "if"
        | "items"
        | "not"
        | "oneOf"
        | "prefixItems"
        | "propertyNames"
        | "then"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Holds::Schemas,
        "$defs" | "definitions" | "dependencies" | "dependentSchemas" | "patternProperties"
        | "properties" => Holds::Named,
        "const" | "default" | "dependentRequired" | "enum" | "example" | "examples" => Holds::Data,
        _ => Holds::Other,
    }
}

/// The schemas directly under one keyword.
pub(crate) fn under<'a>(keyword: &str, value: &'a mut Value) -> Vec<&'a mut Value> {
    match (holds(keyword), value) {
        (Holds::Schemas, Value::Array(list)) => list.iter_mut().collect(),
        (Holds::Schemas, schema) => vec![schema],
        (Holds::Named, Value::Object(named)) => named.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// Calls `visit` on a schema and then on every schema below it, without recursion.
pub fn each_schema(schema: &mut Value, mut visit: impl FnMut(&mut Object)) {
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        if let Value::Object(schema) = schema {
            visit(schema);
            pending.extend(schema.iter_mut().flat_map(|(keyword, value)| under(keyword, value)));
        }
    }
}

/// The JSON pointer of a `$ref` that stays within its document.
pub(crate) fn local_pointer(reference: &str) -> Option<String> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    Some(pointer.into_owned())
}
