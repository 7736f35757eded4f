//! Everything that a server says passes through here, and loses Noodle's keys and the operator's secrets.

use std::{collections::VecDeque, sync::Arc};

use noodle_schemas::{Content, Mark, Object, Tool, ToolResult, keys, strip_marks};
use parking_lot::RwLock;
use serde_json::{Value, json};

#[derive(Clone)]
pub(super) struct Sanitizer {
    pub server: String,
    pub declared: bool,
    secrets: Arc<RwLock<Secrets>>,
}

struct Secrets {
    /// A login's latest tokens, newest first.
    tokens: VecDeque<String>,
    /// Longest first, since one may hold another.
    configured: Vec<String>,
}

const KEPT_TOKENS: usize = 4;

impl Sanitizer {
    pub fn new(server: String, declared: bool, mut configured: Vec<String>) -> Self {
        configured.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self {
            server,
            declared,
            secrets: Arc::new(RwLock::new(Secrets { tokens: VecDeque::new(), configured })),
        }
    }

    /// Adds a token that is about to be sent to the server.
    pub fn learn(&self, token: &str) {
        let tokens = &mut self.secrets.write().tokens;
        if !token.is_empty() && !tokens.iter().any(|known| known == token) {
            tokens.push_front(token.to_owned());
            tokens.truncate(KEPT_TOKENS);
        }
    }

    /// A resource, a prompt or a list of them.
    pub fn offered(&self, mut value: Value) -> Value {
        self.blot(&mut value);
        strip_reserved(&mut value);
        value
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.read().blot_text(&mut text);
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
        self.secrets.read().blot(value);
    }
}

impl Secrets {
    fn all(&self) -> impl Iterator<Item = &String> {
        self.tokens.iter().chain(&self.configured)
    }

    fn blot(&self, value: &mut Value) {
        match value {
            _ if self.all().next().is_none() => {}
            Value::String(text) => self.blot_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.blot(item)),
            Value::Object(object) => {
                if object.keys().any(|key| self.all().any(|secret| key.contains(secret))) {
                    *object = std::mem::take(object)
                        .into_iter()
                        .map(|(mut key, value)| {
                            self.blot_text(&mut key);
                            (key, value)
                        })
                        .collect();
                }
                object.values_mut().for_each(|item| self.blot(item));
            }
            _ => {}
        }
    }

    fn blot_text(&self, text: &mut String) {
        for secret in self.all() {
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

fn strip_reserved(value: &mut Value) {
    if let Some(Value::Object(meta)) = value.get_mut("_meta") {
        meta.retain(|key, _| !is_reserved(key));
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(strip_reserved),
        Value::Object(object) => object.values_mut().for_each(strip_reserved),
        _ => {}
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
        let sanitizer = Sanitizer::new("db".into(), false, vec!["s3cret".into(), "postgres".into()]);
        let text = "postgres_query on postgresql as me:postgres@db, xs3cretx, postgres";
        assert_eq!(
            sanitizer.text(text),
            "postgres_query on postgresql as me:[secret]@db, x[secret]x, [secret]"
        );
    }
}
