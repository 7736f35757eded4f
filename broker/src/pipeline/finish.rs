//! The last step: filter lists, commit files, post.

use std::{collections::HashSet, sync::Arc};

use noodle_schemas::{Attachment, Mark, Post, Refusal, RefusalCode, ResourceList, ToolResult, keys};
use serde_json::Value;

use super::{Gathered, Running, Trace, running::withheld};
use crate::{Profile, workspace::Changes};

pub(super) async fn finish(
    running: &Arc<Running>,
    profile: &Profile,
    mut result: ToolResult,
    changes: Changes,
    trace: &mut Trace<'_>,
) -> Result<ToolResult, Refusal> {
    let post = result.meta.remove(keys::POST);
    let failed = result.is_error;
    result.meta.retain(|key, _| !key.starts_with(keys::PREFIX) || (failed && key == keys::REFUSAL));
    if let Some(list) = &running.checked.tool.loaded.resource_list {
        result = filter(running, profile, list, result).await?;
    }
    if failed || (post.is_none() && changes.is_empty()) {
        return Ok(result);
    }
    let post = post.map(|post| address(running, profile, post)).transpose()?;
    trace.before_change().await?;
    let turn = running.broker.0.commits.clone().acquire_owned().await;
    let (running, runtime) = (running.clone(), tokio::runtime::Handle::current());
    let commit = tokio::task::spawn_blocking(move || {
        let (_turn, Running { broker, checked, .. }) = (turn, &*running);
        let workspace = checked.workspace.as_ref().filter(|_| !changes.is_empty());
        let staged = workspace.map(|workspace| changes.stage(workspace)).transpose()?;
        let _permissions_stay = broker.host().hold()?;
        let profile = runtime.block_on(checked.decide_again(broker)).map_err(withheld)?;
        running.check_not_ended()?;
        if let Some((staged, workspace)) = staged.zip(profile.workspace.as_ref()) {
            staged.commit(workspace)?;
        }
        let Some((conversation, post)) = post else { return Ok(()) };
        runtime.block_on(broker.host().post(&checked.bot, &conversation, post)).map_err(|error| {
            Refusal::new(
                RefusalCode::Unavailable,
                format!("The tool ran, but its post could not be stored: {error}"),
            )
        })
    });
    commit.await.map_err(|_| misshapen("it could not be committed"))??;
    Ok(result)
}

/// Keeps the entries that are assigned. The text is rebuilt, since the provider's own names them all.
async fn filter(
    running: &Running,
    profile: &Profile,
    list: &ResourceList,
    result: ToolResult,
) -> Result<ToolResult, Refusal> {
    if result.is_error {
        return Ok(ToolResult::error(
            "The tool failed. What it said is withheld, as it may name resources that are not yours.",
        ));
    }
    let not_a_list = || misshapen(format_args!("it has no list of objects with an `id` at {}", list.path));
    let mut data = result.structured_content.ok_or_else(not_a_list)?;
    let entries = data.pointer_mut(&list.path).and_then(Value::as_array_mut).ok_or_else(not_a_list)?;
    let (policy, facts) = (running.checked.tool.policy(), Gathered::only(profile));
    let conversations = match list.kind.as_str() {
        Profile::CONVERSATION => Some(HashSet::<String>::from_iter(
            running.broker.host().conversations(&running.checked.bot).await?,
        )),
        _ => None,
    };
    let is_own = |id: &str| {
        conversations
            .as_ref()
            .map_or_else(|| policy.is_assigned(&list.kind, id, &facts), |own| own.contains(id))
    };
    for entry in std::mem::take(entries) {
        let is_assigned = match entry.get("id") {
            Some(Value::String(id)) => is_own(id),
            Some(Value::Number(id)) => is_own(&id.to_string()),
            _ => return Err(not_a_list()),
        };
        entries.extend(is_assigned.then_some(entry));
    }
    Ok(ToolResult::structured(data))
}

/// Finds the one conversation that the broker verified, and checks the post's shape.
fn address(running: &Running, profile: &Profile, post: Value) -> Result<(String, Post), Refusal> {
    let [conversation] = running.checked.values_of(&Mark::Conversation)[..] else {
        return Err(misshapen("it holds a post, but the call does not name exactly one conversation"));
    };
    if profile.may_only_read(&running.checked.tool) {
        return Err(misshapen("it holds a post, and you may only read"));
    }
    let post: Post = serde_json::from_value(post).map_err(|_| misshapen("its post is malformed"))?;
    let is_own_scheme = |link: &String| {
        link.split_once("://").is_some_and(|(scheme, _)| {
            scheme.bytes().all(|b| b.is_ascii_lowercase()) && !matches!(scheme, "" | "http" | "https")
        })
    };
    if !post.links.iter().all(is_own_scheme) {
        return Err(misshapen("its post shares a link that only a person can send"));
    }
    if let Some(Attachment { filename, data, .. }) = &post.attachment {
        if data.len() > Attachment::MAX_BYTES {
            let message = format!(
                "Nothing was posted: an attachment may have at most {} MiB.",
                Attachment::MAX_BYTES >> 20
            );
            return Err(Refusal::new(RefusalCode::TooLarge, message));
        }
        let is_odd = |c: char| c == '/' || c == '\\' || c.is_control();
        if matches!(filename.as_str(), "" | "." | "..") || filename.len() > 255 || filename.contains(is_odd) {
            return Err(misshapen("the name of its attachment is not a plain file name"));
        }
    }
    Ok((conversation.to_owned(), post))
}

fn misshapen(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        RefusalCode::Withheld,
        format!("The tool ran, but its result is withheld: {why}. Tell the operator."),
    )
}
