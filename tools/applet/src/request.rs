//! What the provider asks of its companion. It names no bot: the host says whose a channel is.

use noodle_shared_chromium::Action;
use serde::{Deserialize, Serialize};

/// One request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Which applet.
    pub applet: Name,
    /// What to do with it.
    pub task: Task,
}

/// How a bot names an applet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Name {
    /// By its path in the bot's workspace.
    Folder(String),
    /// As it was presented.
    Link {
        /// Where.
        conversation: String,
        /// With which link.
        link: String,
    },
}

/// What to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the tool of that name, with its arguments")]
pub enum Task {
    Validate,
    Open,
    Restart,
    Close,
    Status,
    Logs { after: u64 },
    Act(Action),
    Present { conversation: String },
}

impl Task {
    /// Whether it may do what cannot be undone.
    pub(crate) fn has_effects(&self) -> bool {
        match self {
            Self::Validate | Self::Status | Self::Logs { .. } => false,
            Self::Act(action) => action.has_effects(),
            _ => true,
        }
    }
}
