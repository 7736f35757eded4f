//! One entry of a `tools/list` result.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{MarkError, Object, keys, mark};

/// A tool, in MCP's shape.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// The name, unique within its provider.
    pub name: String,
    /// The name for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What the model reads.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The JSON Schema of the arguments, with marks.
    pub input_schema: Value,
    /// The JSON Schema of `structuredContent`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// What calling it does to the world.
    #[serde(default, skip_serializing_if = "Annotations::is_empty")]
    pub annotations: Annotations,
    /// Marks on the tool as a whole.
    #[serde(rename = "_meta", default, skip_serializing_if = "Object::is_empty")]
    pub meta: Object,
}

/// MCP's hints about a tool. The methods apply MCP's defaults.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Annotations {
    /// The name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// It changes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only_hint: Option<bool>,
    /// It may overwrite or remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive_hint: Option<bool>,
    /// Repeating a call adds no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotent_hint: Option<bool>,
    /// It reaches outside a closed domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_world_hint: Option<bool>,
}

/// Where a tool's structured result lists resources, each an object with an `id`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResourceList {
    /// The kind of resource.
    pub kind: String,
    /// A JSON pointer to the array.
    pub path: String,
}

impl Tool {
    /// How long a call may take when the tool does not say.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
    /// The longest that a tool may ask for.
    pub const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

    /// A tool with no annotations.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        Self { name: name.into(), description: description.into(), input_schema, ..Self::default() }
    }

    /// Reads an entry of a `tools/list` result, in which some servers write `null` for what they leave out.
    ///
    /// # Errors
    /// When it is not a tool.
    pub fn from_listed(mut entry: Value) -> serde_json::Result<Self> {
        if let Value::Object(entry) = &mut entry {
            entry.retain(|_, value| !value.is_null());
        }
        serde_json::from_value(entry)
    }

    /// How long a call may take.
    ///
    /// # Errors
    /// When `noodle/timeout` is not a whole number of seconds within the limit.
    pub fn timeout(&self) -> Result<Duration, MarkError> {
        let Some(seconds) = self.meta.get(keys::TIMEOUT) else { return Ok(Self::DEFAULT_TIMEOUT) };
        let most = Self::MAX_TIMEOUT.as_secs();
        seconds.as_u64().filter(|seconds| (1..=most).contains(seconds)).map(Duration::from_secs).ok_or_else(
            || MarkError(format!("{:?} is {seconds}: give whole seconds from 1 to {most}", keys::TIMEOUT)),
        )
    }

    /// Where the result lists resources, if it does.
    ///
    /// # Errors
    /// When `noodle/resource-list` has another shape.
    pub fn resource_list(&self) -> Result<Option<ResourceList>, MarkError> {
        let Some(list) = self.meta.get(keys::RESOURCE_LIST) else { return Ok(None) };
        let list = ResourceList::deserialize(list).map_err(|error| {
            MarkError(format!("{:?} must be {{kind, path}}: {error}", keys::RESOURCE_LIST))
        })?;
        mark::valid_kind(&list.kind)?;
        if !list.path.starts_with('/') {
            return Err(MarkError(format!(
                "the list's path {:?} must be a JSON pointer, such as \"/items\"",
                list.path
            )));
        }
        Ok(Some(list))
    }

    /// Checks every `noodle` key in `_meta`.
    ///
    /// # Errors
    /// When one is unknown or malformed.
    pub fn check_meta(&self) -> Result<(), MarkError> {
        let known = [keys::RESOURCE_LIST, keys::TIMEOUT, keys::ORIGIN];
        if let Some(key) = self.meta.keys().find(|key| mark::is_ours(key) && !known.contains(&key.as_str())) {
            return Err(MarkError(format!("unknown key {key:?} in `_meta`: use {}", known.join(" or "))));
        }
        self.timeout()?;
        self.resource_list().map(drop)
    }
}

impl Annotations {
    /// Whether the tool says that it changes nothing.
    pub fn read_only(&self) -> bool {
        self.read_only_hint == Some(true)
    }

    /// Whether the tool may overwrite or remove, which is assumed unless it says otherwise.
    pub fn destructive(&self) -> bool {
        !self.read_only() && self.destructive_hint != Some(false)
    }

    /// Whether the tool says that repeating a call adds no effect.
    pub fn idempotent(&self) -> bool {
        self.idempotent_hint == Some(true)
    }

    /// Whether the tool may reach outside a closed domain, which is assumed unless it says otherwise.
    pub fn open_world(&self) -> bool {
        self.open_world_hint != Some(false)
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
