//! A call, from request to result.

mod approval;
mod checked;
mod facts;
mod finish;
mod lending;
mod running;
mod trace;

use std::sync::Arc;

use checked::{Checked, Given};
pub(crate) use facts::Gathered;
use noodle_schemas::{BotId, Refusal, RefusalCode, ToolResult};
use running::Running;
use serde_json::Value;
use trace::Trace;

use crate::{Broker, Call, CatalogTool, Explained, Profile};

pub(crate) async fn run(broker: &Broker, call: Call) -> ToolResult {
    // First, since a host may learn only here that it is to keep a record.
    let profile = broker.profile(&call.bot).await;
    let mut trace = Trace::start(broker.host().recorder(), &call);
    let result = steps(broker, call, profile, &mut trace).await.unwrap_or_else(ToolResult::from);
    trace.end(&result);
    result
}

async fn steps(
    broker: &Broker,
    call: Call,
    profile: Result<Arc<Profile>, Refusal>,
    trace: &mut Trace<'_>,
) -> Result<ToolResult, Refusal> {
    let Call { bot, tool, arguments, caller, cancellation, approved } = call;
    let frozen = approved.map(|approved| (approved, arguments.clone()));
    let arguments = if frozen.is_some() { Given::Again(arguments) } else { Given::ByCaller(arguments) };

    let (profile, tool) = &find_or_start(broker, &bot, profile?, &tool).await?;
    trace.found(tool);
    let mut checked =
        Checked::normalize_and_validate(bot, tool, profile, arguments, |path| trace.refused_path(path))?;
    trace.checked(&checked);
    let decision = checked.decide(broker.host(), profile).await?;
    trace.decided(&decision);
    approval::settle(broker, &mut checked, decision, frozen, caller.as_deref()).await?;
    let (_room, has_waited) = match broker.0.handles.try_acquire_many(checked.handles()) {
        Ok(room) => (Some(room), false),
        Err(_) => (broker.0.handles.acquire_many(checked.handles()).await.ok(), true),
    };
    let (arguments, changes) = checked.open()?;
    if !tool.is_read_only() {
        trace.before_change().await?;
    }

    let running = Running::new(broker, checked, caller, cancellation);
    let _over = running.ends_on_drop();
    if !tool.is_read_only() || running.checked.approved || has_waited {
        // Asking, waiting and recording take time, in which the permission may have gone.
        running.checked.decide_again(broker).await?;
    }
    trace.started();
    let result = running.call(arguments).await;
    let profile = running.decide_again().await?;
    finish::finish(&running, &profile, result?, changes, trace).await
}

pub(crate) async fn explain(
    broker: &Broker,
    bot: &BotId,
    tool: &str,
    arguments: Value,
) -> Result<Explained, Refusal> {
    let (profile, tool) = find_or_start(broker, bot, broker.profile(bot).await?, tool).await?;
    let checked =
        Checked::normalize_and_validate(bot.clone(), &tool, &profile, Given::ByCaller(arguments), |_| {})?;
    let facts = Gathered::for_call(broker.host(), &profile, &checked).await?;
    let explanation = checked.tool.policy().explain(bot.as_str(), &checked.arguments, &facts);
    Ok(Explained { arguments: Value::clone(&checked.arguments), explanation })
}

pub(crate) async fn find_or_start(
    broker: &Broker,
    bot: &BotId,
    profile: Arc<Profile>,
    name: &str,
) -> Result<(Arc<Profile>, Arc<CatalogTool>), Refusal> {
    if let Ok(tool) = find(broker, &profile, name).cloned() {
        return Ok((profile, tool));
    }
    broker.host().prepare(bot, Some(name)).await;
    let profile = broker.profile(bot).await?;
    let tool = find(broker, &profile, name)?.clone();
    Ok((profile, tool))
}

/// A tool that the bot does not have gets the answer of one that does not exist.
fn find<'a>(broker: &'a Broker, profile: &'a Profile, name: &str) -> Result<&'a Arc<CatalogTool>, Refusal> {
    broker.catalog(profile).find(name).filter(|tool| profile.sees(tool)).ok_or_else(|| {
        let message = format!("There is no tool {:?}. List the tools to see which there are.", shorten(name));
        Refusal::new(RefusalCode::UnknownTool, message)
    })
}

/// As much of a bot's text as is worth repeating or keeping.
fn shorten(text: &str) -> &str {
    text.get(..text.floor_char_boundary(256)).unwrap_or_default()
}
