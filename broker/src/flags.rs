//! A tool's parameters as command-line flags. Skills teach these, and `messenger` reads them.

use std::collections::{HashMap, HashSet};

use heck::ToKebabCase;
use noodle_schemas::Tool;
use serde_json::Value;

/// Flags of the command itself. A parameter of such a name is `--arg-NAME`.
const RESERVED: [&str; 5] = ["bot", "config", "help", "input", "json"];

/// One top-level parameter.
#[derive(Debug, Clone)]
pub struct Flag<'a> {
    /// The flag, without its dashes.
    pub name: String,
    /// The parameter's name in the schema.
    pub parameter: &'a str,
    /// What one value is.
    pub kind: FlagKind,
    /// Whether it is an array, given by repeating the flag.
    pub repeats: bool,
    /// Whether every call needs it.
    pub required: bool,
    /// The parameter's schema.
    pub schema: &'a Value,
}

/// How a flag's text becomes JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagKind {
    /// As it is.
    Text,
    /// As a whole number.
    Integer,
    /// As any number.
    Number,
    /// As `true` or `false`. The flag alone is `true`.
    Boolean,
    /// As JSON.
    Json,
    /// As JSON if it is that, and otherwise as text.
    Any,
}

impl<'a> Flag<'a> {
    /// The flags of a tool, given as a model sees it.
    pub fn of(view: &'a Tool) -> Vec<Self> {
        let Some(properties) = view.input_schema.get("properties").and_then(Value::as_object) else {
            return Vec::new();
        };
        let required = view.input_schema.get("required").and_then(Value::as_array);
        let required: HashSet<_> = required.into_iter().flatten().filter_map(Value::as_str).collect();
        let (mut taken, mut numbers) = (HashSet::new(), HashMap::new());
        let flag = |(parameter, schema): (&'a String, &'a Value)| {
            let words = parameter.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_kebab_case();
            let stem = match words.as_str() {
                "" => "arg".to_owned(),
                word if RESERVED.contains(&word) => format!("arg-{word}"),
                _ => words,
            };
            // A parameter that is spelled exactly like a flag keeps that flag.
            let is_free = |name: &String| {
                !taken.contains(name) && (name == parameter || !properties.contains_key(name))
            };
            let numbered = numbers.entry(stem.clone()).or_insert(2_usize..).map(|n| format!("{stem}-{n}"));
            let name = std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or_default();
            taken.insert(name.clone());
            let items =
                schema.get("items").filter(|items| items.is_object() && schema.get("prefixItems").is_none());
            Self {
                name,
                parameter,
                kind: FlagKind::of(items.unwrap_or(schema)),
                repeats: items.is_some(),
                required: required.contains(parameter.as_str()),
                schema,
            }
        };
        properties.iter().map(flag).collect()
    }

    /// The schema of one value.
    pub fn value_schema(&self) -> &'a Value {
        self.schema.get("items").filter(|_| self.repeats).unwrap_or(self.schema)
    }

    /// The only values allowed, if the schema lists them.
    pub fn choices(&self) -> Vec<&'a Value> {
        let own = |schema: &'a Value| {
            schema.get("enum").and_then(Value::as_array).into_iter().flatten().chain(schema.get("const"))
        };
        let schema = self.value_schema();
        if branches(schema).all(|branch| own(branch).next().is_some()) {
            own(schema).chain(branches(schema).flat_map(own)).filter(|choice| !choice.is_null()).collect()
        } else {
            Vec::new()
        }
    }

    /// Its description, with what the schema adds, on one line.
    pub fn help(&self) -> String {
        let mut help = self.schema.get("description").and_then(Value::as_str).unwrap_or_default().to_owned();
        let choices: Vec<_> = self.choices().into_iter().map(as_text).collect();
        if !choices.is_empty() {
            help += &format!(" One of: {}.", choices.join(", "));
        }
        if self.kind == FlagKind::Json {
            help += &format!(" Schema: {}", self.value_schema());
        }
        if let Some(default) = self.schema.get("default").filter(|default| !default.is_null()) {
            help += &format!(" Default: {default}.");
        }
        help += match (self.required, self.repeats) {
            (true, true) => " (required; repeat for each)",
            (true, false) => " (required)",
            (false, true) => " (repeat for each)",
            (false, false) => "",
        };
        help.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl FlagKind {
    fn of(schema: &Value) -> Self {
        match schema.get("type").and_then(Value::as_str) {
            Some("string") => Self::Text,
            Some("integer") => Self::Integer,
            Some("number") => Self::Number,
            Some("boolean") => Self::Boolean,
            Some("object" | "array") => Self::Json,
            _ => {
                let mut kinds = branches(schema).map(Self::of);
                kinds.next().filter(|first| kinds.all(|kind| kind == *first)).unwrap_or(Self::Any)
            }
        }
    }

    /// What stands for a value in a usage line.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Text => "TEXT",
            Self::Integer => "INTEGER",
            Self::Number => "NUMBER",
            Self::Boolean => "true|false",
            Self::Json => "JSON",
            Self::Any => "VALUE",
        }
    }

    /// Reads one value.
    ///
    /// # Errors
    /// With what was expected.
    pub fn read(self, text: &str) -> Result<Value, String> {
        let json = serde_json::from_str::<Value>(text);
        match (self, json) {
            (Self::Text, _) | (Self::Any, Err(_)) => Ok(text.into()),
            (Self::Integer, Ok(number)) if number.is_i64() || number.is_u64() => Ok(number),
            (Self::Integer, _) => Err("expected a whole number that fits in 64 bits".into()),
            (Self::Number, Ok(number @ Value::Number(_))) => Ok(number),
            (Self::Number, _) => Err("expected a number".into()),
            (Self::Boolean, Ok(truth @ Value::Bool(_))) => Ok(truth),
            (Self::Boolean, _) => Err("expected true or false".into()),
            (Self::Json | Self::Any, Ok(value)) => Ok(value),
            (Self::Json, Err(error)) => Err(format!("expected JSON: {error}")),
        }
    }
}

/// A value as it is written after a flag.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The alternatives of a union, other than `null`.
pub(crate) fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    let all = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten();
    all.filter(|branch| branch.get("type").is_none_or(|kind| kind != "null"))
}
