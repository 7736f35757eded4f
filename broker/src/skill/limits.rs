//! What a bot may and may not do, in words.

use std::{collections::BTreeSet, sync::Arc};

use noodle_policy::{Effect, Source};
use noodle_schemas::{BotId, Mark};

use super::text::inline;
use crate::{CatalogTool, Profile};

/// More ids than this would crowd out the tools.
const MAX_IDS: usize = 50;

/// The bot that a skill is for.
pub(crate) struct Limits<'a> {
    pub bot: &'a BotId,
    pub profile: &'a Profile,
    pub conversations: &'a [String],
}

impl Limits<'_> {
    /// What the bot may put in an argument with this mark.
    pub(super) fn allowed(&self, mark: &Mark) -> Vec<&str> {
        match mark {
            Mark::Resource { kind } | Mark::Url { kind } => {
                self.profile.assignments.get(kind).map(|ids| ids.entries()).unwrap_or_default()
            }
            Mark::Conversation => self.conversations.iter().map(String::as_str).collect(),
            Mark::File(_) | Mark::ConversationLink => Vec::new(),
        }
    }
}

/// The limits that hold across a provider: its marks, and the operator's rules for this bot.
pub(super) fn in_words(tools: &[Arc<CatalogTool>], limits: Option<&Limits<'_>>) -> String {
    let marks = tools.iter().flat_map(|tool| tool.policy().marks()).map(|site| of_mark(&site.mark, limits));
    let checks = tools.iter().flat_map(|tool| tool.policy().checks());
    let rules = checks
        .filter(|check| limits.is_some_and(|limits| check.applies_to(limits.bot.as_str())))
        .filter_map(|check| {
            let Source::Rule { name, effect } = check.source() else { return None };
            let does = match effect {
                Effect::Deny => "refuses",
                Effect::Ask => "asks a person about",
                Effect::Allow => return None,
            };
            Some(format!("The rule {name} {does} some calls. {}", check.message().unwrap_or_default()))
        });
    let mut seen = BTreeSet::new();
    marks
        .chain(rules)
        .filter(|line| seen.insert(line.clone()))
        .map(|line| format!("- {}\n", inline(&line)))
        .collect()
}

/// The author's own conditions on one tool.
pub(super) fn of_tool(tool: &CatalogTool) -> impl Iterator<Item = String> {
    let own = tool.policy().checks().filter(|check| matches!(check.source(), Source::Author { .. }));
    own.map(|check| format!("- Limit: {}\n", inline(check.message().unwrap_or(check.cel()))))
}

fn of_mark(mark: &Mark, limits: Option<&Limits<'_>>) -> String {
    let rule = match mark {
        Mark::Resource { kind } => format!("Each {kind} must be one that is assigned to you"),
        Mark::Url { kind } => {
            format!("A URL must be http or https, on a host that is assigned to you as a {kind}")
        }
        Mark::Conversation => "You must belong to the conversation".to_owned(),
        Mark::ConversationLink => return "A link must be one that someone sent in that conversation.".into(),
        Mark::File(_) => {
            return "Paths start at the top of your workspace, whatever your current folder is, and cannot leave it. \
                    Hidden paths, such as .env, cannot be read; protected ones, such as .git, cannot be changed."
                .into();
        }
    };
    let Some(allowed) = limits.map(|limits| limits.allowed(mark)) else { return rule + "." };
    let shown = allowed.iter().take(MAX_IDS).copied().collect::<Vec<_>>().join(", ");
    let wildcard = if shown.contains('*') { " (`*` stands for any name)" } else { "" };
    match allowed.len() {
        0 => format!("{rule}. You have none."),
        count if count > MAX_IDS => format!("{rule}: {shown}{wildcard}, and {} more.", count - MAX_IDS),
        _ => format!("{rule}: {shown}{wildcard}."),
    }
}
