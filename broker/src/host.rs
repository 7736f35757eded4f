//! What the broker asks of the program around it.

use std::{fmt, path::Path, sync::Arc};

use noodle_schemas::{BotId, Post, Refusal, RefusalCode};
use serde_json::Value;
use tokio::sync::watch;

use crate::{Lender, Profile, offer::Offer, record::Recorder};

/// The source of facts about bots. Only [`profile`](Self::profile) is required; the rest refuse by default.
///
/// The broker keeps no fact: it asks before a call, at `authorize()`, and again at the result.
#[async_trait::async_trait]
pub trait Host: Send + Sync + 'static {
    /// What the bot may do right now, or `None` for a bot that the host does not know.
    async fn profile(&self, bot: &BotId) -> Result<Option<Arc<Profile>>, HostError>;

    /// Lets the host start what it starts only on demand. The broker calls this before it lists a bot's tools,
    /// and before it answers that the `wanted` one does not exist.
    async fn prepare(&self, _bot: &BotId, _wanted: Option<&str>) {}

    /// The conversations that the bot belongs to.
    async fn conversations(&self, _bot: &BotId) -> Result<Vec<String>, HostError> {
        Ok(Vec::new())
    }

    /// Whether the bot belongs to the conversation.
    async fn is_member(&self, bot: &BotId, conversation: &str) -> Result<bool, HostError> {
        Ok(self.conversations(bot).await?.iter().any(|own| own == conversation))
    }

    /// Whether someone sent exactly this link in the conversation.
    async fn was_sent(&self, _conversation: &str, _link: &str) -> Result<bool, HostError> {
        Ok(false)
    }

    /// Stores a post. The bot is told that it succeeded only after this returns.
    async fn post(&self, _bot: &BotId, _conversation: &str, _post: Post) -> Result<(), HostError> {
        Err(HostError::new("this host has no conversations"))
    }

    /// Finds out whether a person approves of a call.
    async fn ask(&self, _question: &Question<'_>) -> Result<Answer, HostError> {
        Ok(Answer::Waiting("This host has nobody to ask.".into()))
    }

    /// Keeps permissions from being taken away while the guard lives. The broker holds it from its last decision
    /// until files are committed and the post is stored, on a thread that may block.
    ///
    /// # Errors
    /// When the host cannot. Nothing is then committed.
    fn hold(&self) -> Result<Hold<'_>, HostError> {
        Ok(Box::new(()))
    }

    /// Fires when a fact may have changed. With it, a running call ends as soon as its bot loses it, and
    /// clients hear of new tool lists. Without it, the loss is found at the result.
    fn changes(&self) -> Option<watch::Receiver<()>> {
        None
    }

    /// The resources and prompts of servers that the operator lets the bot reach.
    async fn offers(&self, _bot: &BotId) -> Result<Vec<Offer>, HostError> {
        Ok(Vec::new())
    }

    /// What providers can borrow: settings, resources and computers.
    fn lender(&self) -> &dyn Lender {
        &()
    }

    /// Where calls are recorded, if anywhere.
    fn recorder(&self) -> Option<&dyn Recorder> {
        None
    }
}

/// The guard that [`Host::hold`] gives: any value, whose drop lets changes go on.
pub type Hold<'a> = Box<dyn Guard + 'a>;

/// Anything at all.
pub trait Guard {}
impl<T> Guard for T {}

/// A call that needs a person's approval.
#[derive(Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// Who is calling.
    pub bot: &'a BotId,
    /// The tool, as `provider/tool`.
    pub tool: &'a str,
    /// Exactly what the tool would get.
    pub arguments: &'a Value,
    /// The folder that the paths in the arguments start from, if there are any.
    pub workspace: Option<&'a Path>,
    /// The rule that asks, or `default`.
    pub check: &'a str,
    /// Why it asks.
    pub reason: &'a str,
    /// Whether the caller can put a question to its own user.
    pub caller_can_ask: bool,
}

/// What came of a [`Question`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// The call may run, once.
    Approved,
    /// It may not. The bot reads why.
    Rejected(String),
    /// Nobody has answered. The bot reads what to do next.
    Waiting(String),
    /// The caller's own user may answer. A client can be the bot itself, so say this only of one you trust.
    AskCaller,
}

/// Why a host could not answer. The call is refused, and the bot reads this, so it must hold no secret.
#[derive(Debug, Clone)]
pub struct HostError(String);

impl HostError {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl<E: std::error::Error> From<E> for HostError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<HostError> for Refusal {
    fn from(error: HostError) -> Self {
        Self::new(
            RefusalCode::Unavailable,
            format!("Calls are refused until the operator fixes this: {error}"),
        )
    }
}
