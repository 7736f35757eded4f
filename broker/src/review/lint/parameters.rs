//! Finds the parameters that look as if they name something, and so may need a mark.

use std::collections::BTreeSet;

use noodle_policy::{Source, ToolPolicy, child_pointer};
use noodle_schemas::{Mark, Tool, view};
use serde_json::Value;

/// A value in a tool's arguments that holds no others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parameter {
    /// Where it is, as a mark's `at` would have it.
    pub pointer: String,
    /// The last key on the way to it.
    pub name: String,
    /// Whether a call may leave it out.
    pub is_optional: bool,
    /// Whether it may be any text, and not only a number, a boolean or one of a few words.
    pub is_text: bool,
    /// What its name or format suggests.
    pub looks_like: Option<Likeness>,
}

/// What a parameter seems to name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// A file or folder.
    Path,
    /// An address.
    Url,
    /// A resource of this kind.
    Id(String),
}

/// Every parameter of a tool, at any depth.
pub fn parameters(tool: &Tool) -> Vec<Parameter> {
    let mut found = Vec::new();
    let root = Parameter {
        pointer: String::new(),
        name: String::new(),
        is_optional: false,
        is_text: false,
        looks_like: None,
    };
    walk(&view::schema(&tool.input_schema), &root, &mut found);
    let mut seen = BTreeSet::new();
    found.retain(|parameter| !parameter.pointer.is_empty() && seen.insert(parameter.clone()));
    found
}

fn walk(schema: &Value, here: &Parameter, found: &mut Vec<Parameter>) {
    let list = |key| schema.get(key).and_then(Value::as_array).into_iter().flatten();
    let mut inner: Vec<_> = list("anyOf").chain(list("allOf")).map(|branch| (branch, here.clone())).collect();
    let required: BTreeSet<_> = list("required").filter_map(Value::as_str).collect();
    for (name, member) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
        let pointer = child_pointer(&here.pointer, name);
        let is_optional = here.is_optional || !required.contains(name.as_str());
        inner.push((member, Parameter { pointer, name: name.clone(), is_optional, ..here.clone() }));
    }
    let each = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
    let each = each.filter(|item| item.as_object().is_some_and(|item| !item.is_empty()));
    inner.extend(
        each.map(|item| (item, Parameter { pointer: format!("{}/*", here.pointer), ..here.clone() })),
    );
    if !inner.is_empty() {
        return inner.iter().for_each(|(schema, place)| walk(schema, place, found));
    }
    let text = |key| schema.get(key).and_then(Value::as_str);
    let is_free = schema.get("enum").is_none() && schema.get("const").is_none();
    let is_text = is_free && matches!(text("type"), None | Some("string"));
    let is_number = is_free && matches!(text("type"), Some("integer" | "number"));
    let looks_like = likeness(&here.name, text("format"));
    let looks_like =
        looks_like.filter(|likeness| is_text || is_number && matches!(likeness, Likeness::Id(_)));
    if text("type") != Some("null") {
        found.push(Parameter { is_text, looks_like, ..here.clone() });
    }
}

fn likeness(name: &str, format: Option<&str>) -> Option<Likeness> {
    let name = heck::AsSnakeCase(name).to_string();
    let words: Vec<_> = name.strip_suffix('s').unwrap_or(&name).split('_').collect();
    Some(match (&words[..], format) {
        (_, Some("uri" | "url")) | ([.., "url" | "uri" | "href" | "endpoint"], _) => Likeness::Url,
        (_, Some("path" | "file-path" | "directory-path"))
        | (
            [.., "path" | "file" | "filename" | "filepath" | "dir" | "directory" | "directorie" | "folder"],
            _,
        )
        | ([.., "file", "name"] | ["cwd" | "destination"], _) => Likeness::Path,
        ([.., "repo" | "repository"], _) => Likeness::Id("repo".into()),
        ([.., kind, "id" | "uuid" | "slug"], _) => Likeness::Id((*kind).into()),
        (
            [.., kind @ ("id" | "account" | "bucket" | "channel" | "database" | "org" | "organization")]
            | [.., kind @ ("owner" | "project" | "table")],
            _,
        ) => Likeness::Id((*kind).into()),
        _ => return None,
    })
}

/// The pointer of each parameter that a mark is on.
pub fn marked(policy: &ToolPolicy) -> BTreeSet<&str> {
    let pointers = policy.checks().filter_map(|check| match check.source() {
        Source::Mark { pointer } => Some(pointer.as_str()),
        _ => None,
    });
    // A composite id has spaces between its pointers, and a key may have spaces too.
    pointers.flat_map(|pointer| pointer.split(' ').chain([pointer])).collect()
}

/// The kind of each resource and URL that a tool's marks name.
pub fn kinds(policy: &ToolPolicy) -> impl Iterator<Item = &str> {
    policy.marks().iter().filter_map(|site| match &site.mark {
        Mark::Resource { kind } | Mark::Url { kind } => Some(kind.as_str()),
        _ => None,
    })
}
