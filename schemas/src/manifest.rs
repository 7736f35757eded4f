//! What a provider says about itself.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Need;

/// A provider's identity, the text that a bot reads about it, and when a bot sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The provider's name, which must be a valid [`ProviderId`](crate::ProviderId) to load.
    pub id: String,
    /// The name for people.
    pub title: String,
    /// One sentence on what the provider is for.
    pub summary: String,
    /// How to use the tools together. May be empty.
    #[serde(default)]
    pub instructions: String,
    /// When a bot sees the provider.
    pub activation: Activation,
    /// Its entitlements, each with its reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub needs: BTreeMap<Need, String>,
    /// The command that installs the programs that it needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install: Option<String>,
    /// The JSON Schema of its settings, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Value>,
    /// The resources that an operator declares for it, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
}

/// The kind of resource that a provider serves.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// The kind.
    pub kind: String,
    /// The JSON Schema of each one's settings.
    pub settings: Value,
}

impl Manifest {
    /// A provider that is always active, titled by its id.
    pub fn new(id: impl Into<String>, summary: impl Into<String>) -> Self {
        let id = id.into();
        Self {
            title: id.clone(),
            id,
            summary: summary.into(),
            instructions: String::new(),
            activation: Activation::Always,
            needs: BTreeMap::new(),
            install: None,
            settings: None,
            resources: None,
        }
    }

    /// Adds an entitlement.
    #[must_use]
    pub fn needing(mut self, need: Need, reason: impl Into<String>) -> Self {
        self.needs.insert(need, reason.into());
        self
    }
}

/// When a bot sees a provider.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Activation {
    /// `always`.
    Always,
    /// `assigned:KIND`: while the bot has a resource of that kind.
    Assigned {
        /// The kind of resource.
        kind: String,
    },
    /// `granted:KIND/ID`: while the bot has been granted that.
    Granted {
        /// What sort of thing is granted, such as `provider` or `connection`.
        kind: String,
        /// Which one.
        id: String,
    },
}

/// Text that is not an [`Activation`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an activation: write `always`, `assigned:KIND` or `granted:KIND/ID`")]
pub struct InvalidActivation(String);

impl FromStr for Activation {
    type Err = InvalidActivation;

    fn from_str(text: &str) -> Result<Self, InvalidActivation> {
        let is_word = crate::mark::is_kind;
        let activation = match text.split_once(':') {
            None if text == "always" => Some(Self::Always),
            Some(("assigned", kind)) if is_word(kind) => Some(Self::Assigned { kind: kind.into() }),
            Some(("granted", grant)) => grant
                .split_once('/')
                .filter(|(kind, id)| is_word(kind) && is_word(id))
                .map(|(kind, id)| Self::Granted { kind: kind.into(), id: id.into() }),
            _ => None,
        };
        activation.ok_or_else(|| InvalidActivation(text.to_owned()))
    }
}

impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Always => f.write_str("always"),
            Self::Assigned { kind } => write!(f, "assigned:{kind}"),
            Self::Granted { kind, id } => write!(f, "granted:{kind}/{id}"),
        }
    }
}

impl TryFrom<String> for Activation {
    type Error = InvalidActivation;

    fn try_from(text: String) -> Result<Self, InvalidActivation> {
        text.parse()
    }
}

impl From<Activation> for String {
    fn from(activation: Activation) -> String {
        activation.to_string()
    }
}
