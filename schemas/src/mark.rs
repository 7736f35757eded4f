//! Marks: how a schema says that an argument names something that needs permission.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Object;

/// The keys and prefixes that Noodle adds to schemas and to `_meta`.
pub mod keys {
    /// What every key of Noodle's starts with.
    pub const PREFIX: &str = "noodle/";
    /// What every `format` of Noodle's starts with.
    pub const FORMAT_PREFIX: &str = "noodle-";
    /// In a schema: the kind of a resource or URL.
    pub const KIND: &str = "noodle/kind";
    /// In a schema: what is done with a file.
    pub const ACCESS: &str = "noodle/access";
    /// In a schema: the author's own conditions.
    pub const CHECKS: &str = "noodle/checks";
    /// In a tool's `_meta`: where its result lists resources.
    pub const RESOURCE_LIST: &str = "noodle/resource-list";
    /// In a tool's `_meta`: the seconds after which a call ends.
    pub const TIMEOUT: &str = "noodle/timeout";
    /// In the `_meta` of a connection's tool: the server and the tool's own name.
    pub const ORIGIN: &str = "noodle/origin";
    /// In a result's `_meta`: a message for the verified conversation.
    pub const POST: &str = "noodle/post";
    /// In a result's `_meta`: why the broker refused.
    pub const REFUSAL: &str = "noodle/refusal";
}

/// What a string argument names.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Mark {
    /// A resource that must be assigned to the bot.
    Resource {
        /// The kind of resource.
        kind: String,
    },
    /// An http or https URL whose host must be assigned to the bot.
    Url {
        /// The kind under which hosts are assigned.
        kind: String,
    },
    /// A path in the bot's workspace.
    File(Access),
    /// A conversation that the bot must belong to.
    Conversation,
    /// A link that someone sent in the call's conversation.
    ConversationLink,
}

/// What a tool does with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Reads a regular file.
    Read,
    /// Makes a new file, and never replaces one.
    Write,
    /// Reads a file and replaces it.
    Edit,
    /// Reads a folder and what is below it.
    Folder,
    /// Reads either a folder and what is below it, or one file.
    Search,
    /// Takes a file, link or folder from its place, to the path of a `write` in the same call.
    Move,
    /// Removes a file, link or folder.
    Delete,
}

/// An author's own condition on a value, which the CEL calls `self`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuthorCheck {
    /// The CEL, which must be true.
    pub check: String,
    /// What the model reads when it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A `noodle` key or format that is unknown, misplaced or malformed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MarkError(pub(crate) String);

impl Access {
    /// Every mode.
    pub const ALL: [Self; 7] =
        [Self::Read, Self::Write, Self::Edit, Self::Folder, Self::Search, Self::Move, Self::Delete];

    /// The mode's name in schemas and attributes.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Edit => "edit",
            Self::Folder => "folder",
            Self::Search => "search",
            Self::Move => "move",
            Self::Delete => "delete",
        }
    }

    /// Whether the workspace is different afterwards.
    pub fn changes(self) -> bool {
        !matches!(self, Self::Read | Self::Folder | Self::Search)
    }
}

impl FromStr for Access {
    type Err = MarkError;

    fn from_str(text: &str) -> Result<Self, MarkError> {
        Self::ALL.into_iter().find(|access| access.as_str() == text).ok_or_else(|| {
            MarkError(format!("unknown file access {text:?}: use {}", Self::ALL.map(Self::as_str).join(", ")))
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Mark {
    /// The mark on this one schema object, if it has one. Subschemas are not looked at.
    ///
    /// # Errors
    /// A `noodle` key or format that is not exactly right is an error, so that a typo cannot drop a check.
    pub fn of(schema: &Object) -> Result<Option<Self>, MarkError> {
        let format = schema.get("format").and_then(Value::as_str).filter(|format| is_ours(format));
        let detail = |key: &str| {
            schema.get(key).and_then(Value::as_str).ok_or_else(|| {
                MarkError(format!("the format {:?} needs a string under {key:?}", format.unwrap_or_default()))
            })
        };
        let kind = || valid_kind(detail(keys::KIND)?);
        let mark = match format {
            None => None,
            Some("noodle-resource") => Some(Self::Resource { kind: kind()? }),
            Some("noodle-url") => Some(Self::Url { kind: kind()? }),
            Some("noodle-file") => Some(Self::File(detail(keys::ACCESS)?.parse()?)),
            Some("noodle-conversation") => Some(Self::Conversation),
            Some("noodle-conversation-link") => Some(Self::ConversationLink),
            Some(other) => {
                return Err(MarkError(format!(
                    "unknown format {other:?}: use noodle-resource, noodle-url, noodle-file, \
                     noodle-conversation or noodle-conversation-link"
                )));
            }
        };
        let own_key = mark.as_ref().and_then(Self::detail).map(|(key, _)| key);
        match schema.keys().find(|key| is_ours(key) && *key != keys::CHECKS && Some(key.as_str()) != own_key)
        {
            None => Ok(mark),
            Some(key) => Err(MarkError(format!(
                "{key:?} means nothing here: {:?} goes with the formats noodle-resource and noodle-url, \
                 {:?} with noodle-file, and {:?} anywhere",
                keys::KIND,
                keys::ACCESS,
                keys::CHECKS
            ))),
        }
    }

    /// Puts this mark on a schema object.
    pub fn write_to(&self, schema: &mut Object) {
        schema.insert("format".into(), self.format().into());
        if let Some((key, value)) = self.detail() {
            schema.insert(key.into(), value.into());
        }
    }

    /// The mark's `format`.
    pub fn format(&self) -> &'static str {
        match self {
            Self::Resource { .. } => "noodle-resource",
            Self::Url { .. } => "noodle-url",
            Self::File(_) => "noodle-file",
            Self::Conversation => "noodle-conversation",
            Self::ConversationLink => "noodle-conversation-link",
        }
    }

    fn detail(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::Resource { kind } | Self::Url { kind } => Some((keys::KIND, kind)),
            Self::File(access) => Some((keys::ACCESS, access.as_str())),
            Self::Conversation | Self::ConversationLink => None,
        }
    }
}

impl AuthorCheck {
    /// The checks on this one schema object.
    ///
    /// # Errors
    /// When `noodle/checks` has another shape.
    pub fn of(schema: &Object) -> Result<Vec<Self>, MarkError> {
        schema.get(keys::CHECKS).map_or(Ok(Vec::new()), |checks| {
            Vec::deserialize(checks).map_err(|error| {
                MarkError(format!("{:?} must be a list of {{check, message}}: {error}", keys::CHECKS))
            })
        })
    }
}

/// Whether a key or format claims to be Noodle's, in any case and with any separator.
pub(crate) fn is_ours(word: &str) -> bool {
    word.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("noodle"))
}

pub(crate) fn is_kind(word: &str) -> bool {
    (1..=64).contains(&word.len()) && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

pub(crate) fn valid_kind(kind: &str) -> Result<String, MarkError> {
    if is_kind(kind) {
        Ok(kind.to_owned())
    } else {
        Err(MarkError(format!("{kind:?} is not a kind: use 1 to 64 letters, digits, `-`, `_` or `.`")))
    }
}
