//! Conversations, as any store can keep them.

use jiff::Timestamp;
use noodle_schemas::{Attachment, BotId, Post};
use serde::Serialize;

use super::StoreError;

/// A store of conversations. A message that has been acknowledged is never lost.
#[async_trait::async_trait]
pub trait Conversations: Send + Sync {
    /// Makes a conversation, under an id that is not taken.
    async fn create(&self, id: &str, title: &str) -> Result<(), StoreError>;
    /// Every conversation, by id.
    async fn list(&self) -> Result<Vec<Conversation>, StoreError>;
    /// Adds or removes a member, and tells whether that was a change. Once a removal has returned, no call that
    /// names the conversation commits.
    async fn set_member(&self, id: &str, bot: &BotId, is_member: bool) -> Result<bool, StoreError>;
    /// The ids of a bot's conversations, in order.
    async fn of_member(&self, bot: &BotId) -> Result<Vec<String>, StoreError>;
    /// Whether a bot belongs to a conversation.
    async fn is_member(&self, id: &str, bot: &BotId) -> Result<bool, StoreError>;
    /// Stores a person's message, with the links that bots may then follow, and gives its number.
    async fn send(
        &self,
        id: &str,
        author: &str,
        message: Post,
        links: Vec<String>,
    ) -> Result<i64, StoreError>;
    /// Whether a person sent this link, or a provider put it among a post's links. What a bot writes never counts, or it
    /// could allow itself any link.
    async fn was_sent(&self, id: &str, link: &str) -> Result<bool, StoreError>;
    /// Stores a member's post, and gives its number.
    async fn post(&self, id: &str, bot: &BotId, post: Post) -> Result<i64, StoreError>;
    /// Up to `limit` messages, oldest first: the first ones after a number, or else the latest.
    async fn messages(&self, id: &str, after: Option<i64>, limit: u32) -> Result<Vec<Message>, StoreError>;
    /// The file of a message in this conversation.
    async fn attachment(&self, id: &str, message: i64) -> Result<Option<Attachment>, StoreError>;
    /// A number that is different after any change.
    async fn revision(&self) -> Result<i64, StoreError>;
}

/// A conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Conversation {
    /// Its name in calls and commands.
    pub id: String,
    /// What it is about.
    pub title: String,
    /// The bots in it.
    pub members: Vec<String>,
}

/// A person's message or a bot's post.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Message {
    /// Its number. Later ones have higher numbers.
    pub id: i64,
    /// When it was stored.
    pub time: Timestamp,
    /// Who wrote it.
    pub author: String,
    /// Whether that is a bot.
    pub is_bot: bool,
    /// Its text.
    pub text: String,
    /// The links that were sent with it.
    pub links: Vec<String>,
    /// Its file.
    pub attachment: Option<AttachmentInfo>,
}

/// An attachment, without its bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AttachmentInfo {
    /// Its name.
    pub filename: String,
    /// Its media type.
    pub media_type: String,
    /// Its size in bytes.
    pub size: u32,
}
