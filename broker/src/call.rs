//! A request, and the way back to whoever made it.

use std::{path::PathBuf, sync::Arc};

use noodle::{Progress, hosting::Supervisor};
use noodle_schemas::BotId;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// A call that nothing has checked yet.
pub struct Call {
    /// Who makes it. The transport vouches for this.
    pub bot: BotId,
    /// The tool, as `provider/tool` or by its name in MCP.
    pub tool: String,
    /// The arguments, as they came.
    pub arguments: Value,
    /// Where progress and questions go.
    pub caller: Option<Arc<dyn Caller>>,
    /// Ends the call. Dropping its future does too.
    pub cancellation: Option<CancellationToken>,
    /// A person has approved exactly these arguments, as the [`Question`](crate::Question) had them. The call is decided
    /// as any other, but does not ask again; if the arguments now normalize to something else, it is refused.
    pub approved: Option<Approved>,
}

/// What a person's approval was for, besides the arguments.
#[derive(Debug, Clone)]
pub struct Approved {
    /// The [workspace of the question](crate::Question::workspace).
    pub workspace: Option<PathBuf>,
}

/// The other end of a call.
#[async_trait::async_trait]
pub trait Caller: Send + Sync {
    /// Takes progress that the bot may see.
    async fn progress(&self, progress: Progress);

    /// Whether [`elicit`](Self::elicit) can work.
    fn can_elicit(&self) -> bool {
        false
    }

    /// Asks the caller's user: MCP's `elicitation/create`, from its parameters to its result.
    async fn elicit(&self, _request: Value) -> noodle::Result<Value> {
        Err(cannot_elicit())
    }
}

/// Passes a provider's question to the caller. The bot must have the request both before and after.
pub(crate) async fn elicit(
    supervisor: &dyn Supervisor,
    caller: Option<&dyn Caller>,
    request: Value,
) -> noodle::Result<Value> {
    let caller = caller.filter(|caller| caller.can_elicit()).ok_or_else(cannot_elicit)?;
    supervisor.authorize().await?;
    let answer = caller.elicit(request).await?;
    supervisor.authorize().await?;
    Ok(answer)
}

fn cannot_elicit() -> noodle::Error {
    noodle::Error::new("This client cannot ask its user for input.")
}

impl Call {
    /// A call that reports no progress.
    pub fn new(bot: &BotId, tool: impl Into<String>, arguments: Value) -> Self {
        Self {
            bot: bot.clone(),
            tool: tool.into(),
            arguments,
            caller: None,
            cancellation: None,
            approved: None,
        }
    }
}
