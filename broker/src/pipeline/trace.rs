//! Builds a call's entry in the record as the call goes, and hands it over however the call ends.

use std::time::{Duration, Instant, SystemTime};

use noodle_policy::{Decision, Named};
use noodle_schemas::{Mark, Refusal, RefusalCode, ToolResult};

use super::{Checked, shorten};
use crate::{
    Call, CatalogTool,
    record::{Entry, Outcome, Recorder, Verdict},
};

/// An entry stays small whatever a bot sends.
const MAX_RESOURCES: usize = 256;

/// Does nothing, and costs nothing, for a host that keeps no record.
pub(super) struct Trace<'a>(Option<Recording<'a>>);

struct Recording<'a> {
    recorder: &'a dyn Recorder,
    entry: Entry,
    ticket: Option<u64>,
    since: Instant,
    has_started: bool,
}

impl<'a> Trace<'a> {
    pub fn start(recorder: Option<&'a dyn Recorder>, call: &Call) -> Self {
        Self(recorder.map(|recorder| {
            let entry = Entry {
                time: SystemTime::now(),
                bot: call.bot.clone(),
                tool: shorten(&call.tool).to_owned(),
                resources: Vec::new(),
                decision: Verdict::Deny,
                check: None,
                outcome: Outcome::Started,
                code: None,
                duration: Duration::ZERO,
                arguments: None,
            };
            Recording { recorder, entry, ticket: None, since: Instant::now(), has_started: false }
        }))
    }

    pub fn found(&mut self, tool: &CatalogTool) {
        self.note(|entry| tool.path().clone_into(&mut entry.tool));
    }

    pub fn refused_path(&mut self, path: &str) {
        self.note(|entry| entry.resources.push(format!("file:{}", shorten(path))));
    }

    pub fn checked(&mut self, call: &Checked) {
        self.note(|entry| {
            entry.resources = call.named.iter().take(MAX_RESOURCES).map(resource).collect();
            entry.arguments = Some(call.arguments.clone());
        });
    }

    pub fn decided(&mut self, decision: &Decision) {
        self.note(|entry| match decision {
            Decision::Allow => entry.decision = Verdict::Allow,
            Decision::Ask { check, .. } => {
                (entry.decision, entry.check) = (Verdict::Ask, Some(check.clone()))
            }
            Decision::Deny(_) => {}
        });
    }

    /// Puts the call on record, if it is not yet.
    pub async fn before_change(&mut self) -> Result<(), Refusal> {
        if let Some(recording) = self.0.as_mut().filter(|recording| recording.ticket.is_none()) {
            recording.ticket = Some(recording.recorder.begin(&recording.entry).await?);
        }
        Ok(())
    }

    pub fn started(&mut self) {
        if let Some(recording) = &mut self.0 {
            recording.has_started = true;
        }
    }

    pub fn end(mut self, result: &ToolResult) {
        let Some(Recording { entry, has_started, .. }) = &mut self.0 else { return };
        let refusal = result.refusal();
        entry.code = refusal.as_ref().map(|refusal| refusal.code);
        entry.check = refusal.and_then(|refusal| refusal.check).or(entry.check.take());
        entry.outcome = match entry.code {
            _ if !result.is_error => Outcome::Ok,
            Some(RefusalCode::Cancelled) => Outcome::Cancelled,
            Some(RefusalCode::Withheld) => Outcome::Withheld,
            _ if *has_started => Outcome::Failed,
            Some(RefusalCode::ApprovalRequired) => Outcome::Waiting,
            _ => Outcome::Refused,
        };
    }

    fn note(&mut self, change: impl FnOnce(&mut Entry)) {
        if let Some(recording) = &mut self.0 {
            change(&mut recording.entry);
        }
    }
}

impl Drop for Trace<'_> {
    fn drop(&mut self) {
        let Some(Recording { recorder, mut entry, ticket, since, .. }) = self.0.take() else { return };
        if entry.outcome == Outcome::Started {
            entry.outcome = Outcome::Cancelled;
        }
        entry.duration = since.elapsed();
        recorder.end(ticket, entry);
    }
}

fn resource(named: &Named) -> String {
    let value = named.value.as_str();
    let (kind, id) = match &named.mark {
        Mark::Resource { kind } => (kind.as_str(), value),
        Mark::Url { kind } => (kind.as_str(), host(value)),
        Mark::File(_) => ("file", value),
        Mark::Conversation => ("conversation", value),
        Mark::ConversationLink => ("link", host(value)),
    };
    [kind, ":", shorten(id)].concat()
}

/// The rest of a URL may hold a password or a token.
fn host(url: &str) -> &str {
    let authority = url
        .split_once("://")
        .and_then(|(_, rest)| rest.split(['/', '\\', '?', '#']).next())
        .unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}
