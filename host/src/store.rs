//! What the host keeps in `state/`: SQLite databases that several processes share.
//!
//! The record has a file of its own, so that it neither waits for a large attachment nor wakes those who watch
//! conversations.

mod approvals;
mod conversations;
mod database;
mod log;
mod record;
mod sqlite_conversations;
mod tokens;

use std::sync::Arc;

pub use approvals::{Approval, ApprovalStatus, Approvals};
pub use conversations::{AttachmentInfo, Conversation, Conversations, Message};
use database::Database;
pub use log::{Filter, Log, LogEntry};
pub use record::Record;
pub use tokens::{Holder, Token, Tokens};

use crate::Layout;

/// Why the store could not do something.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The request was wrong, in the way that this says.
    #[error("{0}")]
    Invalid(String),
    /// The store itself failed.
    #[error("the store failed: {0}")]
    Failed(String),
}

/// Conversations and approvals. Nothing is made on the disk until something is stored.
#[derive(Clone)]
pub struct Store(Arc<Database>);

/// Each release appends to this, and changes nothing that is in it.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE conversations (id TEXT PRIMARY KEY, title TEXT NOT NULL, created INTEGER NOT NULL) STRICT;
    CREATE TABLE members (
        bot TEXT NOT NULL, conversation TEXT NOT NULL REFERENCES conversations, PRIMARY KEY (bot, conversation)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL REFERENCES conversations,
        time INTEGER NOT NULL, author TEXT NOT NULL, is_bot INTEGER NOT NULL, text TEXT NOT NULL
    ) STRICT;
    CREATE INDEX messages_by_conversation ON messages (conversation, id);
    CREATE TABLE links (message INTEGER NOT NULL REFERENCES messages, link TEXT NOT NULL, PRIMARY KEY (message, link)) STRICT;
    CREATE INDEX links_by_text ON links (link);
    CREATE TABLE attachments (
        message INTEGER PRIMARY KEY REFERENCES messages, filename TEXT NOT NULL, media_type TEXT NOT NULL, data BLOB NOT NULL
    ) STRICT;
    CREATE TABLE approvals (
        id TEXT PRIMARY KEY, bot TEXT NOT NULL, tool TEXT NOT NULL, rule TEXT NOT NULL, reason TEXT NOT NULL,
        expires INTEGER NOT NULL, status TEXT NOT NULL, note TEXT NOT NULL DEFAULT '', workspace TEXT, arguments TEXT NOT NULL
    ) STRICT;
    CREATE INDEX approvals_by_bot ON approvals (bot, status);
"];

impl Store {
    /// The store of a configuration.
    pub fn new(layout: &Layout) -> Self {
        Self(Arc::new(Database::new(layout, "store.db", MIGRATIONS, "FULL")))
    }

    /// Its held calls.
    pub fn approvals(&self) -> Approvals {
        Approvals(self.0.clone())
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Times are stored as microseconds since 1970.
fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

fn time(microseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default()
}

/// The word by which a unit variant is stored.
fn word(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|word| word.as_str().map(str::to_owned)).unwrap_or_default()
}
