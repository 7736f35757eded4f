//! Everything that a server says passes through here, and loses Noodle's keys and the operator's secrets.

use noodle_schemas::{Content, Mark, Object, Tool, ToolResult, keys, strip_marks};
use serde_json::{Value, json};

#[derive(Clone)]
pub(super) struct Sanitizer {
    pub server: String,
    pub declared: bool,
    /// Longest first, since one may hold another.
    pub secrets: Vec<String>,
}

impl Sanitizer {
    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.blot_text(&mut text);
        text
    }

    /// An entry of a tool list, unless it is not a tool at all.
    pub fn tool(&self, mut entry: Value) -> Option<Tool> {
        self.blot(&mut entry);
        let mut tool = Tool::from_listed(entry).ok()?;
        let keep = |mark: &Mark| self.declared && matches!(mark, Mark::Resource { .. } | Mark::Url { .. });
        strip_marks(&mut tool.input_schema, keep, self.declared);
        tool.output_schema.iter_mut().for_each(|schema| strip_marks(schema, |_| false, false));
        tool.meta.retain(|key, _| !is_reserved(key) || (self.declared && key == keys::RESOURCE_LIST));
        tool.meta.insert(keys::ORIGIN.into(), json!({"server": self.server, "name": tool.name}));
        Some(tool)
    }

    pub fn result(&self, mut result: Value) -> ToolResult {
        self.blot(&mut result);
        let mut take = |key| result.get_mut(key).map(Value::take).unwrap_or_default();
        let (Value::Array(content), structured) = (
            Some(take("content")).filter(|content| !content.is_null()).unwrap_or(json!([])),
            take("structuredContent"),
        ) else {
            return ToolResult::error(format!("The {} server's result is malformed.", self.server));
        };
        let mut meta = if let Value::Object(meta) = take("_meta") { meta } else { Object::new() };
        meta.retain(|key, _| !is_reserved(key));
        ToolResult {
            content: content.into_iter().map(block).collect(),
            structured_content: Some(structured).filter(|data| !data.is_null()),
            is_error: take("isError") == true,
            meta,
        }
    }

    pub fn blot(&self, value: &mut Value) {
        match value {
            _ if self.secrets.is_empty() => {}
            Value::String(text) => self.blot_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.blot(item)),
            Value::Object(object) => {
                if object.keys().any(|key| self.secrets.iter().any(|secret| key.contains(secret))) {
                    *object = std::mem::take(object)
                        .into_iter()
                        .map(|(key, value)| (self.text(&key), value))
                        .collect();
                }
                object.values_mut().for_each(|item| self.blot(item));
            }
            _ => {}
        }
    }

    fn blot_text(&self, text: &mut String) {
        for secret in &self.secrets {
            if !text.contains(secret) {
                continue;
            }
            // A password such as "postgres" is not what a server means by "postgresql".
            let is_word = secret.len() <= 12 && secret.bytes().all(|byte| byte.is_ascii_lowercase());
            *text = if is_word {
                let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
                let words = text.split_inclusive(|c| !is_letter(c));
                words
                    .map(|word| {
                        if word.trim_end_matches(|c| !is_letter(c)) == secret {
                            word.replace(secret, "[secret]")
                        } else {
                            word.into()
                        }
                    })
                    .collect()
            } else {
                text.replace(secret, "[secret]")
            };
        }
    }
}

/// A block with nothing but its content has a type of its own. Any other is passed on as it is.
fn block(block: Value) -> Content {
    let Value::Object(mut block) = block else { return Content::Text { text: block.to_string() } };
    if let Some(Value::Object(meta)) = block.get_mut("_meta") {
        meta.retain(|key, _| !is_reserved(key));
    }
    let is_plain_text = block.len() == 2 && block.get("type").is_some_and(|kind| kind == "text");
    match block.get_mut("text") {
        Some(Value::String(text)) if is_plain_text => Content::Text { text: std::mem::take(text) },
        _ => Content::Other(block),
    }
}

/// Noodle's own keys, and the protocol's, which speak of one hop only.
fn is_reserved(key: &str) -> bool {
    key.to_ascii_lowercase().starts_with("noodle") || key.starts_with("io.modelcontextprotocol/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_is_a_plain_word_is_blotted_only_where_it_stands_alone() {
        let sanitizer = Sanitizer {
            server: "db".into(),
            declared: false,
            secrets: vec!["s3cret".into(), "postgres".into()],
        };
        let text = "postgres_query on postgresql as me:postgres@db, xs3cretx, postgres";
        assert_eq!(
            sanitizer.text(text),
            "postgres_query on postgresql as me:[secret]@db, x[secret]x, [secret]"
        );
    }
}
