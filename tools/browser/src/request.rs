//! What the provider asks of a browser's companion. It names no bot: the host says whose a channel is.

use noodle_shared_chromium::Action;
use serde::{Deserialize, Serialize};

/// One request. Without a `tab`, it is for the bot's current one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the tool of that name, with its arguments")]
pub enum Request {
    Status,
    Tabs,
    Open {
        url: Option<String>,
    },
    Close {
        tab: Option<u32>,
    },
    Act {
        tab: Option<u32>,
        action: Action,
    },
    Download {
        tab: Option<u32>,
        r#ref: Option<String>,
        url: Option<String>,
    },
    /// The files are given by name and size, and their bytes follow.
    Upload {
        tab: Option<u32>,
        r#ref: String,
        files: Vec<(String, u64)>,
    },
}

impl Request {
    /// Whether it may do what cannot be undone.
    pub(crate) fn has_effects(&self) -> bool {
        match self {
            Self::Status | Self::Tabs => false,
            Self::Act { action, .. } => action.has_effects(),
            _ => true,
        }
    }
}
