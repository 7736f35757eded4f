//! Guesses marks from the names of parameters. A guess can be wrong either way, so it is written as a comment.

use std::collections::BTreeMap;

use noodle_schemas::{Tool, visible};
use toml_edit::TableLike;

use noodle_broker::review::lint::{Likeness, Parameter, parameters};

/// The lines to put under a connection's keys, if any parameter looks like a path, a URL or an id.
pub(super) fn marks(connection: &str, tools: &[Tool]) -> Option<String> {
    let (mut marks, mut unmarked) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for tool in tools {
        let all = parameters(tool);
        let own: Vec<_> = all.iter().filter_map(|parameter| mark(tool, parameter, &all)).collect();
        unmarked.extend(own.is_empty().then_some(&tool.name));
        own.into_iter().for_each(|mark| marks.entry(mark).or_default().push(&tool.name));
    }
    let mut lines = Vec::from_iter((!unmarked.is_empty()).then(|| format!("unmarked = {}", list(&unmarked))));
    for (mark, tools) in &marks {
        lines.push(format!("[[connections.{connection}.marks]]\ntools = {}\n{mark}", list(tools)));
    }
    (!marks.is_empty()).then(|| lines.join("\n"))
}

fn mark(tool: &Tool, parameter: &Parameter, all: &[Parameter]) -> Option<String> {
    // `owner` and `repo` side by side are one id.
    let beside = |own: &str, other: &str| {
        let pointer = format!("{}{other}", parameter.pointer.strip_suffix(own)?);
        all.iter().find(|parameter| parameter.pointer == pointer)
    };
    if beside("owner", "repo").is_some() {
        return None;
    }
    let (key, value) = match parameter.looks_like.as_ref()? {
        Likeness::Path => ("path", if tool.annotations.read_only() { "read" } else { "write" }),
        Likeness::Url => ("url", "site"),
        Likeness::Id(kind) => ("resource", kind.as_str()),
    };
    let at = match beside("repo", "owner") {
        Some(owner) => list(&[&owner.pointer, &parameter.pointer]),
        None => quoted(&parameter.pointer),
    };
    let optional = if parameter.is_optional { "\noptional = true" } else { "" };
    Some(format!("{key} = {}\nat = {at}{optional}", quoted(value)))
}

/// The server chose these names. On one line and in plain sight, they cannot get out of their comment.
fn quoted(text: &str) -> String {
    visible(&serde_json::json!(text).to_string()).into_owned()
}

fn list(texts: &[&String]) -> String {
    format!("[{}]", texts.iter().map(|text| quoted(text)).collect::<Vec<_>>().join(", "))
}

pub(super) fn write_as_comment(table: &mut dyn TableLike, marks: &str) {
    let Some(last) = table.iter_mut().filter_map(|(_, item)| item.as_value_mut()).last() else { return };
    let heading = "## Marks guessed from the names of parameters. Correct them, and remove each `# `.";
    let before = last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default();
    let comment = marks.lines().fold(format!("{before}\n{heading}"), |all, line| format!("{all}\n# {line}"));
    last.decor_mut().set_suffix(comment);
}
