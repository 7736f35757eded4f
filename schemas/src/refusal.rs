//! The broker's "no", in a form that both a model and a program can act on.

use serde::{Deserialize, Serialize};

/// Why a call did not run, or why its result is not shown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The kind of refusal.
    pub code: RefusalCode,
    /// A JSON pointer to the argument at fault. Empty when it is the call as a whole.
    pub pointer: String,
    /// The check that decided: a mark's or author's CEL, or a rule's name.
    pub check: Option<String>,
    /// A sentence that tells the model what to change. It travels as the result's text.
    #[serde(skip)]
    pub message: String,
}

/// The kinds of refusal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RefusalCode {
    /// No such tool, or not for this bot.
    UnknownTool,
    /// The arguments do not fit the schema.
    InvalidArguments,
    /// The arguments are too large or too deep.
    TooLarge,
    /// A resource, or a URL's host, is not assigned to the bot.
    NotAssigned,
    /// A path leads out of the workspace.
    OutsideWorkspace,
    /// A path may not be read.
    Hidden,
    /// A path may not be changed.
    Protected,
    /// A path is missing, taken, of the wrong type, or changed during the call.
    File,
    /// The bot does not belong to the conversation.
    NotMember,
    /// Nobody sent the link in the conversation.
    NotPosted,
    /// One of the author's checks is false.
    CheckFailed,
    /// An operator's rule, or a person, said no.
    Denied,
    /// A check could not be evaluated.
    EvaluationError,
    /// A person has to approve first.
    ApprovalRequired,
    /// The tool ran, but its result is not for this bot.
    Withheld,
    /// The call ran out of time.
    Timeout,
    /// The caller gave up.
    Cancelled,
    /// The host could not say what the bot may do.
    Unavailable,
}

impl Refusal {
    /// A refusal of the call as a whole.
    pub fn new(code: RefusalCode, message: impl Into<String>) -> Self {
        Self { code, pointer: String::new(), check: None, message: message.into() }
    }

    /// Names the argument at fault.
    #[must_use]
    pub fn at(self, pointer: impl Into<String>) -> Self {
        Self { pointer: pointer.into(), ..self }
    }

    /// Names the check that decided.
    #[must_use]
    pub fn by(self, check: impl Into<String>) -> Self {
        Self { check: Some(check.into()), ..self }
    }
}
