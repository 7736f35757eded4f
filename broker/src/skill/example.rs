//! An example command for a tool, with values that its schema accepts and its bot may use.

use noodle_policy::{Source, child_pointer};
use noodle_schemas::{Access, Mark, Object};
use serde_json::{Value, json};

use super::Limits;
use crate::{
    CatalogTool,
    flags::{Flag, FlagKind, as_text, branches},
};

pub(super) fn command(tool: &CatalogTool, flags: &[Flag<'_>], limits: Option<&Limits<'_>>) -> String {
    let sampler = Sampler { tool, limits };
    let mut words = vec!["messenger tool".to_owned(), tool.manifest().id.clone(), tool.command_name()];
    // The view merges the variants of a root enum, and the example is of the first.
    let variant =
        branches(&tool.declared().input_schema).next().and_then(|first| first.get("required")?.as_array());
    for flag in flags {
        let pointer = child_pointer("", flag.parameter);
        let is_marked = tool.policy().marks().iter().any(|site| site.required && site.pointer == pointer);
        if !flag.required
            && !is_marked
            && variant.is_none_or(|names| names.iter().all(|name| name != flag.parameter))
        {
            continue;
        }
        let values = match sampler.sample(flag.schema, &pointer, 0) {
            Value::Array(items) if flag.repeats => items,
            value => vec![value],
        };
        for value in values {
            let text = if flag.kind == FlagKind::Text { as_text(&value) } else { value.to_string() };
            words.push(format!("--{} {}", flag.name, shlex::try_quote(&text).unwrap_or_default()));
        }
    }
    words.join(" ")
}

struct Sampler<'a> {
    tool: &'a CatalogTool,
    limits: Option<&'a Limits<'a>>,
}

impl Sampler<'_> {
    fn sample(&self, schema: &Value, pointer: &str, depth: usize) -> Value {
        let (mark, part) = self.mark_at(pointer).unzip();
        let first = |key| {
            schema
                .get(key)
                .and_then(Value::as_array)
                .and_then(|values| values.iter().find(|value| is_tame(value)))
        };
        let given = first("examples")
            .or(first("enum"))
            .or(schema.get("const").or(schema.get("default")).filter(|value| is_tame(value)));
        if let Some(value) = mark.and_then(|mark| self.allowed(mark, part.flatten())).or(given.cloned()) {
            return value;
        }
        if let Some(branch) =
            branches(schema).next().filter(|_| schema.get("properties").is_none() && depth < 8)
        {
            return self.sample(branch, pointer, depth + 1);
        }
        let number = |key| schema.get(key).and_then(Value::as_f64);
        match schema.get("type").and_then(Value::as_str) {
            Some("boolean") => true.into(),
            Some("integer" | "number") => {
                let least =
                    number("minimum").or(number("exclusiveMinimum").map(|bound| bound + 1.0)).unwrap_or(1.0);
                json!(least.max(1.0).ceil().min(number("maximum").unwrap_or(f64::MAX)) as i64)
            }
            Some("array") if depth < 8 => {
                let count = number("minItems").map_or(1, |least| least.clamp(1.0, 3.0) as usize);
                match schema.get("prefixItems").and_then(Value::as_array) {
                    Some(items) => items
                        .iter()
                        .enumerate()
                        .map(|(n, item)| self.sample(item, &format!("{pointer}/{n}"), depth + 1))
                        .collect(),
                    None => vec![
                        self.sample(
                            schema.get("items").unwrap_or(&Value::Null),
                            &format!("{pointer}/*"),
                            depth + 2
                        );
                        count
                    ]
                    .into(),
                }
            }
            Some("object") if depth < 8 => {
                let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
                let field = |name: &str| {
                    let own = schema.get("properties")?.get(name)?;
                    Some((name.to_owned(), self.sample(own, &child_pointer(pointer, name), depth + 1)))
                };
                required
                    .filter(|name| is_tame(name))
                    .filter_map(|name| field(name.as_str()?))
                    .collect::<Object>()
                    .into()
            }
            _ => placeholder(mark, schema).into(),
        }
    }

    /// The mark on an argument and, if the argument is one part of a composite id, which.
    fn mark_at(&self, pointer: &str) -> Option<(&Mark, Option<usize>)> {
        let policy = self.tool.policy();
        let mark_of =
            |pointer: &str| policy.marks().iter().find(|site| site.pointer == pointer).map(|site| &site.mark);
        let composite = policy.checks().find_map(|check| {
            let Source::Mark { pointer: parts } = check.source() else { return None };
            let part = parts.split(' ').position(|part| part == pointer)?;
            Some((mark_of(parts.rsplit_once(' ')?.1)?, Some(part)))
        });
        composite.or_else(|| Some((mark_of(pointer)?, None)))
    }

    fn allowed(&self, mark: &Mark, part: Option<usize>) -> Option<Value> {
        let allowed = self.limits?.allowed(mark);
        let id = allowed.iter().find(|id| !id.contains('*')).or(allowed.first())?.replace('*', "name");
        let value = match (mark, part) {
            (Mark::Url { .. }, _) => format!("https://{id}/"),
            (_, Some(part)) => id.split('/').nth(part)?.to_owned(),
            (_, None) => id,
        };
        Some(value.into()).filter(is_tame)
    }
}

fn placeholder(mark: Option<&Mark>, schema: &Value) -> String {
    let text = match (mark, schema.get("format").and_then(Value::as_str)) {
        (Some(Mark::Resource { kind }), _) => return kind.to_uppercase(),
        (Some(Mark::Conversation), _) => "CONVERSATION",
        (Some(Mark::File(Access::Folder | Access::Search)), _) => ".",
        (Some(Mark::File(Access::Write)), _) => "new.txt",
        (Some(Mark::File(_)), _) => "notes.txt",
        (Some(Mark::Url { .. } | Mark::ConversationLink), _) | (_, Some("uri" | "url")) => {
            "https://example.com/"
        }
        (_, Some("date-time")) => "2030-01-01T09:00:00Z",
        (_, Some("date")) => "2030-01-01",
        (_, Some("uuid")) => "00000000-0000-4000-8000-000000000000",
        (_, Some("email")) => "name@example.com",
        _ => "text",
    };
    text.to_owned()
}

/// Whether a value from a schema is short, and cannot end the code block that it stands in.
fn is_tame(value: &Value) -> bool {
    let text = as_text(value);
    !value.is_null() && text.len() <= 200 && !text.contains('`') && noodle_schemas::visible(&text) == text
}
