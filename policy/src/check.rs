//! One compiled check: its CEL, where it came from, and what it is about.

use std::fmt;

use noodle_schemas::{Mark, visible};
use serde::Serialize;

use crate::{Effect, cel::Program, pointer::Step};

/// A condition on calls to a tool. A mark's or an author's must be true; a rule's takes effect when it is.
#[derive(Debug, Serialize)]
pub struct Check {
    pub(crate) cel: String,
    pub(crate) source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bots: Option<Vec<String>>,
    #[serde(skip)]
    pub(crate) subject: Subject,
    #[serde(skip)]
    pub(crate) program: Program,
}

/// Where a check came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Source {
    /// A mark in the schema or in an overlay.
    Mark {
        /// The argument, as in [`MarkSite::pointer`](crate::MarkSite::pointer). A composite id has one for
        /// each part, with spaces between.
        pointer: String,
    },
    /// The tool's author.
    Author {
        /// The argument that the check calls `self`.
        pointer: String,
    },
    /// The operator.
    Rule {
        /// The rule's name.
        name: String,
        /// What it does.
        effect: Effect,
    },
}

/// What a refusal needs in order to name the argument at fault.
#[derive(Debug)]
pub(crate) enum Subject {
    Mark { mark: Mark, parts: Vec<Vec<Step>> },
    Author { steps: Vec<Step>, written: String },
    Rule,
}

impl Check {
    /// The text that is evaluated.
    pub fn cel(&self) -> &str {
        &self.cel
    }

    /// Where it came from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The author's or operator's own words for it.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// Whether it is evaluated on this bot's calls.
    pub fn applies_to(&self, bot: &str) -> bool {
        self.bots.as_ref().is_none_or(|bots| bots.iter().any(|name| name == bot))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mark { pointer } => write!(f, "mark on {}", visible(pointer)),
            Self::Author { pointer } if pointer.is_empty() => f.write_str("author's check"),
            Self::Author { pointer } => write!(f, "author's check on {}", visible(pointer)),
            Self::Rule { name, effect } => write!(f, "{effect} rule {name:?}"),
        }
    }
}
