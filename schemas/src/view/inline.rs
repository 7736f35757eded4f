//! Copies a schema with every `$ref` replaced by what it leads to, within fixed bounds.

use serde_json::Value;

use super::merge;
use crate::{
    Object,
    keyword::{self, Holds},
};

/// How deep the copy goes, counting each `$ref` followed. This bounds the recursion of all later transforms.
const MAX_DEPTH: usize = 40;
/// Roughly how many bytes references may add, since a few of them can stand for an exponential tree.
const MAX_GROWTH: usize = 256 << 10;

pub(super) fn references(root: &Value) -> Value {
    let dialect = root.get("$schema").and_then(Value::as_str).unwrap_or_default();
    let mut copier = Copier {
        root,
        ignores_siblings: dialect.contains("/draft-0"),
        open: vec![root],
        budget: MAX_GROWTH,
        in_other_document: false,
    };
    copier.schema(root, 0)
}

struct Copier<'a> {
    root: &'a Value,
    /// Before draft 2019-09, the keywords beside a `$ref` constrain nothing.
    ignores_siblings: bool,
    /// The schemas being copied, to notice recursion.
    open: Vec<&'a Value>,
    budget: usize,
    /// Below a nested `$id`, pointers do not start from the root.
    in_other_document: bool,
}

impl<'a> Copier<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Value {
        let Value::Object(object) = schema else { return Value::Bool(*schema != false) };
        if depth > MAX_DEPTH {
            return Value::Object(outline(schema));
        }
        let outer = self.in_other_document;
        self.in_other_document |= object.contains_key("$id") && !std::ptr::eq(schema, self.root);
        let reference = object.get("$ref").and_then(Value::as_str);
        let only_prose = reference.is_some() && self.ignores_siblings;
        let mut copy = Object::new();
        for (keyword, value) in object {
            let is_plumbing = keyword.starts_with('$') || keyword == "definitions";
            if !is_plumbing && (!only_prose || keyword == "description") {
                copy.extend(self.keyword(keyword, value, depth + 1).map(|value| (keyword.clone(), value)));
            }
        }
        if let Some(reference) = reference {
            merge(&mut copy, self.target(reference, depth + 1));
        }
        self.in_other_document = outer;
        Value::Object(copy)
    }

    fn keyword(&mut self, keyword: &str, value: &'a Value, depth: usize) -> Option<Value> {
        Some(match (keyword::holds(keyword), value) {
            (Holds::Schemas, Value::Array(list)) => {
                list.iter().map(|item| self.schema(item, depth)).collect()
            }
            (Holds::Schemas, schema) => self.schema(schema, depth),
            (Holds::Named, Value::Object(named)) => {
                named.iter().map(|(name, schema)| (name.clone(), self.schema(schema, depth))).collect()
            }
            // A vendor's keyword may hold schemas, with marks and references that no transform would reach.
            (Holds::Named, _) | (Holds::Other, Value::Object(_)) => return None,
            (Holds::Other, Value::Array(list)) if !list.iter().all(Value::is_string) => return None,
            (Holds::Data | Holds::Other, data) => weight(data, MAX_DEPTH).map(|_| data.clone())?,
        })
    }

    fn target(&mut self, reference: &str, depth: usize) -> Object {
        let pointer = keyword::local_pointer(reference).filter(|_| !self.in_other_document);
        let Some(target) = pointer.and_then(|pointer| self.root.pointer(&pointer)) else {
            return Object::new();
        };
        if self.budget == 0 || self.open.iter().any(|open| std::ptr::eq(*open, target)) {
            return outline(target);
        }
        self.budget = self.budget.saturating_sub(weight(target, 3 * MAX_DEPTH).unwrap_or(usize::MAX));
        self.open.push(target);
        let copy = self.schema(target, depth);
        self.open.pop();
        if let Value::Object(copy) = copy { copy } else { Object::new() }
    }
}

/// What is left of a schema that is not copied: its type.
fn outline(schema: &Value) -> Object {
    let name = schema.get("type").filter(|name| name.as_str().is_some_and(|name| name.len() < 8));
    name.filter(|_| schema.get("$ref").is_none())
        .map(|name| ("type".into(), name.clone()))
        .into_iter()
        .collect()
}

/// Roughly a value's size in bytes, unless it is nested deeper than `depth`.
fn weight(value: &Value, depth: usize) -> Option<usize> {
    let below = |value| weight(value, depth.checked_sub(1)?);
    let inside = match value {
        Value::String(text) => Some(text.len()),
        Value::Array(list) => list.iter().map(below).sum(),
        Value::Object(object) => object.iter().map(|(key, value)| Some(key.len() + below(value)?)).sum(),
        _ => Some(0),
    };
    Some(inside? + 4)
}
