//! A call while its provider has it.

use std::{
    collections::VecDeque,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, OnceLock, atomic::Ordering},
};

use futures_util::FutureExt;
use noodle::{Arguments, Progress, hosting::Supervisor};
use noodle_schemas::{BotId, Refusal, RefusalCode, ToolResult};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{Checked, lending::Workplace};
use crate::{Broker, Caller, Profile, call};

/// A tool that reports faster than its caller listens loses the oldest reports.
const MAX_QUEUED_PROGRESS: usize = 1024;

pub(super) struct Running {
    pub broker: Broker,
    pub checked: Checked,
    pub workplace: OnceLock<Workplace>,
    caller: Option<Arc<dyn Caller>>,
    ended: CancellationToken,
    progress: Mutex<VecDeque<Progress>>,
    has_progress: Notify,
}

/// Ends the call, and so its commands, whoever still has its context.
pub(super) struct Ending<'a>(&'a Running);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.ended.cancel();
        self.0.workplace.get().map(|workplace| workplace.commands.lock().take());
    }
}

impl Running {
    pub fn new(
        broker: &Broker,
        checked: Checked,
        caller: Option<Arc<dyn Caller>>,
        cancellation: Option<CancellationToken>,
    ) -> Arc<Self> {
        let ended = cancellation.map(|token| token.child_token()).unwrap_or_default();
        let (workplace, progress, has_progress) = Default::default();
        Arc::new(Self { broker: broker.clone(), checked, workplace, caller, ended, progress, has_progress })
    }

    pub fn ends_on_drop(&self) -> Ending<'_> {
        Ending(self)
    }

    pub fn check_not_ended(&self) -> Result<(), Refusal> {
        if self.ended.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    /// Runs the provider until it answers, panics, runs out of time or is no longer wanted or allowed.
    pub async fn call(self: &Arc<Self>, arguments: Arguments) -> Result<ToolResult, Refusal> {
        self.check_not_ended()?;
        let tool = &self.checked.tool;
        if !tool.loaded.takes_paths {
            self.broker.note_use(&self.checked.bot, tool, &self.checked.named);
        }
        let deadline = Instant::now() + tool.loaded.timeout;
        let work = async {
            let context = match self.prepare_workplace().await {
                Ok(cwd) => noodle::hosting::context(self.clone(), cwd),
                Err(error) => return noodle::Error::from(error).into(),
            };
            tool.provider.clone().call(&tool.declared().name, arguments, context).await
        };
        let timed_out = || {
            let seconds = tool.loaded.timeout.as_secs();
            let message =
                format!("The tool did not finish in {seconds} seconds. It may have done some of its work.");
            Refusal::new(RefusalCode::Timeout, message)
        };
        // Biased, so that a tool which answers at once costs no timer and no subscription.
        tokio::select! {
            biased;
            result = AssertUnwindSafe(work).catch_unwind() => match result {
                // A tool that blocked its thread kept the timer from firing.
                _ if Instant::now() > deadline => Err(timed_out()),
                Ok(result) => Ok(result),
                Err(_) => Ok(noodle::hosting::crashed()),
            },
            () = self.ended.cancelled() => Err(cancelled()),
            () = async { tokio::time::sleep_until(deadline).await } => Err(timed_out()),
            refusal = self.watch() => Err(withheld(refusal)),
        }
    }

    /// Passes progress on, and returns when the bot has lost the call.
    async fn watch(&self) -> Refusal {
        let mut changes = self.broker.host().changes();
        if let Some(changes) = &mut changes {
            changes.mark_changed();
        }
        loop {
            let changed = pin!(async { changes.as_mut()?.changed().await.ok() });
            tokio::select! {
                Some(()) = changed => {}
                () = self.has_progress.notified() => {}
            }
            match self.decide_and_report().await {
                // A host that cannot answer has taken nothing away, and may be back by the time of the result.
                Err(refusal) if refusal.code != RefusalCode::Unavailable => return refusal,
                _ => {}
            }
        }
    }

    /// The decision at the result.
    pub async fn decide_again(&self) -> Result<Arc<Profile>, Refusal> {
        self.decide_and_report().await.map_err(withheld)
    }

    /// Decides before each waiting report, and once more after the last: a caller may be slow to take them.
    async fn decide_and_report(&self) -> Result<Arc<Profile>, Refusal> {
        let mut waiting = self.progress.lock().len();
        loop {
            let profile = self.checked.decide_again(&self.broker).await?;
            let report = if waiting == 0 { None } else { self.progress.lock().pop_front() };
            let Some((caller, report)) = self.caller.as_ref().zip(report) else { return Ok(profile) };
            caller.progress(report).await;
            waiting -= 1;
        }
    }
}

#[async_trait::async_trait]
impl Supervisor for Running {
    fn bot(&self) -> &BotId {
        &self.checked.bot
    }

    async fn authorize(&self) -> Result<(), Refusal> {
        self.checked.tool.loaded.has_authorized.store(true, Ordering::Relaxed);
        self.check_not_ended()?;
        self.checked.decide_again(&self.broker).await.map(drop)
    }

    fn progress(&self, progress: Progress) {
        if self.caller.is_some() {
            let mut queue = self.progress.lock();
            if queue.len() == MAX_QUEUED_PROGRESS {
                queue.pop_front();
            }
            queue.push_back(progress);
            self.has_progress.notify_one();
        }
    }

    async fn elicit(&self, request: Value) -> noodle::Result<Value> {
        call::elicit(self, self.caller.as_deref(), request).await
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.ended
    }
}

fn cancelled() -> Refusal {
    Refusal::new(RefusalCode::Cancelled, "The call was cancelled. It may have done some of its work.")
}

/// What the bot hears when it loses a call that has started.
pub(super) fn withheld(cause: Refusal) -> Refusal {
    let message = format!(
        "You lost permission for this call while it ran, so its result is withheld. The action may have happened. {}",
        cause.message
    );
    Refusal { code: RefusalCode::Withheld, message, ..cause }
}
