//! The `approvals` provider: how a bot gets the result of a call that was held for a person.

use std::{sync::Arc, time::Duration};

use noodle::{BotId, Context, Error, Progress, Refusal, RefusalCode, Result, ToolResult};

const POLL: Duration = Duration::from_millis(100);

/// The provider.
pub struct Approvals(pub Arc<dyn Desk>);

/// Where held calls are.
#[noodle::async_trait]
pub trait Desk: Send + Sync {
    /// Looks at one of the calling bot's own held calls and, if it has been approved, runs it.
    async fn collect(&self, bot: &BotId, id: &str, context: &Context) -> Result<Collected>;
}

/// What became of a held call.
pub enum Collected {
    /// The bot has no such call.
    Unknown,
    /// Nobody has answered.
    Waiting,
    /// A person said no, and perhaps why.
    Rejected(String),
    /// It had its turn before.
    Used,
    /// It was approved, and this came of it.
    Ran(ToolResult),
}

#[derive(noodle::Args, serde::Deserialize)]
struct Wait {
    /// The id that the held call was given.
    #[schemars(length(max = 64), example = &"a0123456789")]
    id: String,
    /// How long to wait for an answer. The default is 45.
    #[schemars(range(max = 1800))]
    seconds: Option<u64>,
}

/// Wait for a call that needs a person's approval.
///
/// Such a call does not run: it is held, for up to 24 hours, and you get its id. Tell the person, go on with
/// other work if you have any, and use `wait`. You cannot approve a call yourself.
#[noodle::provider(id = "approvals", activation = "granted:host/approvals")]
impl Approvals {
    /// Wait for the answer to a held call. If it is approved, it runs, once, and you get its result.
    #[tool(destructive = false, timeout = 3600)]
    async fn wait(&self, Wait { id, seconds }: Wait, context: Context) -> Result<ToolResult> {
        let (start, patience) = (tokio::time::Instant::now(), Duration::from_secs(seconds.unwrap_or(45)));
        let mut reported = None;
        loop {
            let (code, message) = match self.0.collect(context.bot(), &id, &context).await? {
                Collected::Ran(result) => return Ok(result),
                Collected::Unknown => {
                    return Err(Error::new(format!(
                        "You have no held call {id:?}. One lapses after 24 hours."
                    )));
                }
                Collected::Used => {
                    return Err(Error::new("That call has had its turn, and does not run again."));
                }
                Collected::Rejected(why) => {
                    (RefusalCode::Denied, format!("The operator rejected the call. {why}"))
                }
                Collected::Waiting if start.elapsed() >= patience => (
                    RefusalCode::ApprovalRequired,
                    format!("Nobody has answered yet. {id} is still held, so you can wait again."),
                ),
                Collected::Waiting => {
                    let seconds = start.elapsed().as_secs();
                    if reported.replace(seconds) != Some(seconds) {
                        context.progress(
                            Progress::new(seconds as f64, patience.as_secs_f64())
                                .message("Waiting for approval"),
                        );
                    }
                    tokio::time::sleep(POLL).await;
                    continue;
                }
            };
            return Ok(Refusal::new(code, message.trim_end()).into());
        }
    }
}
