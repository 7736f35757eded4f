//! What a running call knows and can ask.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{BotId, Error, Refusal, Result, hosting::Supervisor};

/// A call's link to the broker.
#[derive(Clone)]
pub struct Context {
    pub(crate) supervisor: Arc<dyn Supervisor>,
}

/// How far a call has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The work done so far. It grows with every report.
    pub done: f64,
    /// All the work, if known.
    pub total: Option<f64>,
    /// What is happening.
    pub message: Option<String>,
}

impl Context {
    /// Who is calling.
    pub fn bot(&self) -> &BotId {
        self.supervisor.bot()
    }

    /// Decides the call again, on the facts as they are now. Call it before what cannot be undone.
    ///
    /// # Errors
    /// When the bot may no longer make this call, or the call has ended. Return it with `?`.
    pub async fn authorize(&self) -> Result<(), Refusal> {
        self.supervisor.authorize().await
    }

    /// [`authorize`](Self::authorize), for a tool that is not `async`.
    ///
    /// # Errors
    /// As `authorize`.
    ///
    /// # Panics
    /// In `async` code.
    pub fn authorize_blocking(&self) -> Result<(), Refusal> {
        tokio::runtime::Handle::current().block_on(self.authorize())
    }

    /// Reports progress. The caller gets it only if it asked, and only while the bot may still make the call.
    pub fn progress(&self, progress: Progress) {
        self.supervisor.progress(progress);
    }

    /// Asks the caller's user for input: MCP's `elicitation/create`, from its parameters to its result.
    ///
    /// # Errors
    /// When the caller cannot be asked, or the bot may no longer make this call.
    pub async fn elicit(&self, request: Value) -> Result<Value> {
        self.supervisor.elicit(request).await
    }

    /// Whether nobody waits for the result any more. Long synchronous work should look now and then.
    pub fn is_cancelled(&self) -> bool {
        self.supervisor.cancellation().is_cancelled()
    }

    /// Completes when nobody waits for the result any more.
    ///
    /// The broker then drops the call's future, so this is for work that the call has spawned.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + 'static {
        CancellationToken::clone(self.supervisor.cancellation()).cancelled_owned()
    }

    /// Runs synchronous work on a thread of its own, where it delays no other call.
    ///
    /// # Errors
    /// When the runtime is shutting down.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        tokio::task::spawn_blocking(work).await.map_err(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(error) => Error::from(error),
        })
    }
}

impl Progress {
    /// `done` steps of `total`.
    pub fn new(done: impl Into<f64>, total: impl Into<f64>) -> Self {
        Self { done: done.into(), total: Some(total.into()), message: None }
    }

    /// Says what is happening.
    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("bot", self.bot()).finish_non_exhaustive()
    }
}
