//! What the broker tells a host about each call.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use noodle_schemas::{BotId, RefusalCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::HostError;

/// Keeps the record of calls.
#[async_trait::async_trait]
pub trait Recorder: Send + Sync {
    /// Stores a call that can change something, before it starts, and gives a ticket for [`end`](Self::end).
    /// On an error the call does not start.
    async fn begin(&self, entry: &Entry) -> Result<u64, HostError>;

    /// Takes a call that has ended, with its ticket if it has one. It is on every call's path, so it should
    /// queue and return.
    fn end(&self, ticket: Option<u64>, entry: Entry);
}

/// One call.
#[derive(Debug, Clone)]
pub struct Entry {
    /// When it came.
    pub time: SystemTime,
    /// Who made it.
    pub bot: BotId,
    /// The tool, as `provider/tool`, or the start of a name that is no tool's.
    pub tool: String,
    /// What its marked arguments named, as `KIND:ID`. A URL gives only its host, and a path has the kind `file`.
    pub resources: Vec<String>,
    /// What was decided.
    pub decision: Verdict,
    /// The check that refused or asked.
    pub check: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
    /// The kind of refusal, if there was one.
    pub code: Option<RefusalCode>,
    /// How long it took.
    pub duration: Duration,
    /// Its normalized arguments. They may hold secrets: store them only if the operator says so.
    pub arguments: Option<Arc<Value>>,
}

/// A decision, as recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every check passed.
    Allow,
    /// It needed a person's approval.
    Ask,
    /// It was refused.
    Deny,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is running, or its broker died.
    Started,
    /// The tool succeeded, and the bot got the result.
    Ok,
    /// The tool failed, panicked or ran out of time, or its files could not be committed.
    Failed,
    /// The tool did not run.
    Refused,
    /// The tool did not run, and the call waits for a person.
    Waiting,
    /// The tool ran, and the bot did not get the result.
    Withheld,
    /// The caller gave up.
    Cancelled,
}
