//! Makes the root of a view one object with `properties`, whatever alternatives it had.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Role, merge, required};
use crate::Object;

pub(super) fn one_object(schema: Value, role: Role) -> Object {
    let mut root = Object::from_iter([("type".into(), "object".into())]);
    merge(&mut root, fold(schema, role));
    root.retain(|keyword, _| !["enum", "const"].contains(&keyword.as_str()));
    root.entry("properties").or_insert_with(|| json!({}));
    root
}

/// The schema without `allOf` and `anyOf` at its top.
fn fold(schema: Value, role: Role) -> Object {
    let Value::Object(mut schema) = schema else { return Object::new() };
    let mut take = |keyword| match schema.shift_remove(keyword) {
        Some(Value::Array(branches)) => branches.into_iter().map(|branch| fold(branch, role)).collect(),
        _ => Vec::new(),
    };
    let (mut parts, mut alternatives) = (take("allOf"), take("anyOf"));
    alternatives.retain(|branch| branch.get("type").is_none_or(|name| name == "object"));
    if !alternatives.is_empty() {
        parts.push(unite(&alternatives, role));
    }
    for mut part in parts {
        if let (Some(Value::String(ours)), Some(Value::String(theirs))) =
            (schema.get_mut("description"), part.get_mut("description"))
        {
            *ours = format!("{ours}\n\n{theirs}");
        }
        merge(&mut schema, part);
    }
    schema
}

/// One object with the properties of all the branches, which requires what they all require.
fn unite(branches: &[Object], role: Role) -> Object {
    let mut choices = Object::new();
    for (name, property) in branches.iter().flat_map(properties) {
        if let Value::Array(choices) = choices.entry(name).or_insert_with(|| json!([])) {
            choices.push(property.clone());
        }
    }
    let united = choices.into_iter().map(|(name, choices)| {
        let choices = if let Value::Array(choices) = choices { choices } else { Vec::new() };
        // A branch that does not declare the property lets a result hold anything there.
        let is_open = role == Role::Result && choices.len() < branches.len();
        (name, if is_open { json!({}) } else { either(choices) })
    });
    let mut object = Object::from_iter([("properties".into(), united.collect())]);
    let mut common: Vec<_> = branches.iter().take(1).flat_map(required).collect();
    for branch in branches {
        let own: HashSet<_> = required(branch).collect();
        common.retain(|name| own.contains(name));
    }
    if !common.is_empty() {
        object.insert("required".into(), common.into());
    }
    if branches.len() > 1 && branches.iter().any(|branch| required(branch).next().is_some()) {
        let forms: String = branches.iter().map(form).collect();
        object.insert("description".into(), format!("One of these forms:{forms}").into());
    }
    object
}

/// A property that fits any of the choices. The tags of an enum's variants become one `enum`.
fn either(mut choices: Vec<Value>) -> Value {
    let mut seen = HashSet::new();
    choices.retain(|choice| seen.insert(choice.to_string()));
    let tags: Option<Vec<_>> = choices.iter().map(|choice| choice.get("const")?.as_str()).collect();
    match (choices.as_slice(), tags) {
        ([only], _) => only.clone(),
        (_, Some(tags)) => json!({"type": "string", "enum": tags}),
        (_, None) => json!({"anyOf": choices}),
    }
}

/// Says in words what the united schema no longer can: which properties go together.
fn form(branch: &Object) -> String {
    let needed: HashSet<_> = required(branch).collect();
    let names = properties(branch).map(|(name, property)| match property.get("const") {
        Some(tag) => format!("{name} = {tag}"),
        None if needed.contains(name.as_str()) => name.clone(),
        None => format!("optionally {name}"),
    });
    let mut names: Vec<_> = names.collect();
    let inherited =
        required(branch).filter(|name| branch.get("properties").and_then(|own| own.get(name)).is_none());
    names.extend(inherited.map(str::to_owned));
    let names = if names.is_empty() { "none of these".into() } else { names.join(", ") };
    match branch.get("description").and_then(Value::as_str) {
        Some(description) => format!("\n- {names}: {description}"),
        None => format!("\n- {names}"),
    }
}

fn properties(schema: &Object) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}
