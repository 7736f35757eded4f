//! What makes a schema portable, stated apart from the transforms so that each tests the other.

use serde_json::Value;

use crate::{
    keyword::{Holds, holds},
    mark::is_ours,
};

/// Every way in which a schema is not portable, each as `POINTER: what is wrong`.
pub fn violations(schema: &Value) -> Vec<String> {
    let mut found = Vec::new();
    if schema.get("type").is_none_or(|name| name != "object")
        || !schema.get("properties").is_some_and(Value::is_object)
    {
        found.push("#: the root is not an object with `properties`".to_owned());
    }
    for keyword in ["oneOf", "anyOf", "allOf", "not", "enum"] {
        if schema.get(keyword).is_some() {
            found.push(format!("#: `{keyword}` at the root"));
        }
    }
    let mut pending = vec![("#".to_owned(), schema)];
    while let Some((at, schema)) = pending.pop() {
        let Value::Object(schema) = schema else {
            found.push(format!("{at}: a schema that is not an object"));
            continue;
        };
        if schema.get("type").is_some_and(|name| name == "array") && !schema.contains_key("items") {
            found.push(format!("{at}: an array without `items`"));
        }
        for (keyword, value) in schema {
            let at = format!("{at}/{keyword}");
            found.extend(fault(keyword, value).map(|fault| format!("{at}: {fault}")));
            match (holds(keyword), value) {
                (Holds::Schemas, Value::Array(list)) => {
                    pending
                        .extend(list.iter().enumerate().map(|(index, item)| (format!("{at}/{index}"), item)));
                }
                (Holds::Schemas, below) => pending.push((at, below)),
                (Holds::Named, Value::Object(named)) => {
                    pending.extend(named.iter().map(|(name, below)| (format!("{at}/{name}"), below)));
                }
                _ => {}
            }
        }
    }
    found
}

fn fault(keyword: &str, value: &Value) -> Option<&'static str> {
    let text = value.as_str().unwrap_or_default();
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let width = text.strip_prefix(stem).unwrap_or_default();
    let is_integer = matches!((stem, width), ("int" | "uint", "" | "8" | "16" | "32" | "64" | "128"));
    match keyword {
        "$ref" | "$dynamicRef" | "$defs" | "definitions" => Some("a reference, or what one would lead to"),
        "type" | "items" if value.is_array() => Some("a list where one value is expected"),
        "format" if is_ours(text) => Some("a format of Noodle's"),
        "format" if is_integer || text == "float" || text == "double" => Some("a number format"),
        _ if is_ours(keyword) => Some("a key of Noodle's"),
        _ => None,
    }
}
