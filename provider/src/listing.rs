//! Turns doc comments and schemas into a manifest and a tool list.

use serde_json::{Value, json};

use crate::{Activation, Manifest, Need, Tool, ToolResult};

/// A manifest whose summary is the first paragraph of `docs`, and whose instructions are the rest.
pub fn manifest(id: &str, title: &str, activation: Activation, docs: &[&str]) -> Manifest {
    let docs = prose(docs);
    let (summary, instructions) = docs.split_once("\n\n").unwrap_or((&docs, ""));
    let mut manifest = Manifest::new(id, summary.replace('\n', " "));
    manifest.title = title.into();
    manifest.instructions = instructions.trim().into();
    manifest.activation = activation;
    manifest
}

/// Adds an entitlement whose spelling the macro has checked.
pub fn need(manifest: &mut Manifest, need: &str, reason: &str) {
    manifest.needs.extend(need.parse::<Need>().map(|need| (need, reason.to_owned())));
}

/// A tool described by its own doc comment, or else by that of its arguments.
pub fn tool(name: &str, docs: &[&str], arguments: Option<Value>) -> Tool {
    let no_arguments = || json!({"type": "object", "properties": {}, "additionalProperties": false});
    let mut tool = Tool::new(name, prose(docs), arguments.unwrap_or_else(no_arguments));
    if tool.description.is_empty()
        && let Some(schema) = tool.input_schema.as_object_mut()
        && let Some(Value::String(description)) = schema.shift_remove("description")
    {
        tool.description = description;
    }
    tool
}

/// The answer to a name that is not in the list, which the broker never sends.
pub fn no_such_tool(name: &str) -> ToolResult {
    ToolResult::error(format!("There is no tool named {name:?}."))
}

/// A doc comment without the space that follows each `///`.
fn prose(docs: &[&str]) -> String {
    let lines = docs.iter().flat_map(|doc| doc.split('\n'));
    let lines: Vec<_> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect();
    lines.join("\n").trim().into()
}
