//! What one bot can call, on what, and what needs approval.

use noodle_policy::{
    Effect, Source,
    diff::{Applies, applies},
};
use noodle_schemas::Mark;
use serde::Serialize;

use crate::{CatalogTool, Listed, Profile};

/// One tool of a bot's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Permission {
    /// The tool, as `provider/tool`.
    pub tool: String,
    /// `reads`, `adds` or `destroys`, by its annotations.
    pub effect: &'static str,
    /// What its marked arguments may name. Empty if it has none.
    pub on: Vec<String>,
    /// `never`, `always`, or the rules that decide it.
    pub approval: String,
    /// The rules that refuse some or all of its calls.
    pub denied_by: Vec<String>,
}

/// A row for each of the tools that a bot has.
pub fn overview(bot: &str, profile: &Profile, providers: &[Listed]) -> Vec<Permission> {
    providers.iter().flat_map(|provider| &provider.tools).map(|tool| row(bot, profile, tool)).collect()
}

fn row(bot: &str, profile: &Profile, tool: &CatalogTool) -> Permission {
    let assigned = |kind: &str| {
        let ids = profile.assignments.get(kind).map(|ids| ids.entries()).filter(|ids| !ids.is_empty());
        format!("{kind}: {}", ids.map_or("none".into(), |ids| ids.join(", ")))
    };
    let listed = tool.loaded.resource_list.iter().map(|list| assigned(&list.kind));
    let marked = tool.policy().marks().iter().map(|site| match &site.mark {
        Mark::Resource { kind } | Mark::Url { kind } => assigned(kind),
        Mark::File(access) => format!("workspace: {access}"),
        Mark::Conversation => "its conversations".into(),
        Mark::ConversationLink => "links sent there".into(),
    });
    let needs = tool.manifest().needs.keys().map(|need| format!("needs {need}"));
    let mut on = Vec::new();
    for own in marked.chain(listed).chain(needs) {
        on.extend((!on.contains(&own)).then_some(own));
    }

    let rules = tool.policy().checks().filter(|check| check.applies_to(bot)).filter_map(|check| match check
        .source()
    {
        Source::Rule { name, effect } => Some((name.as_str(), *effect, applies(check, tool.policy(), bot))),
        _ => None,
    });
    let rules: Vec<_> = rules.filter(|(.., when)| *when != Applies::Never).collect();
    let having = |wanted: Effect| rules.iter().filter(move |(_, effect, _)| *effect == wanted);
    let always = |effect| having(effect).any(|(.., when)| *when == Applies::Always);
    let names = |word: &str, effect| {
        let names: Vec<_> = having(effect).map(|(name, ..)| *name).collect();
        (!names.is_empty()).then(|| format!("{word} {}", names.join(" or ")))
    };
    let by_default = tool.policy().asks_by_default() && !always(Effect::Allow);
    let unless = names("unless", Effect::Allow).filter(|_| by_default);
    let approval = match Vec::from_iter(names("if", Effect::Ask).into_iter().chain(unless.clone())) {
        _ if always(Effect::Ask) || (by_default && unless.is_none()) => "always".into(),
        conditions if conditions.is_empty() => "never".into(),
        conditions => conditions.join(", or "),
    };
    let denied = having(Effect::Deny).map(|(name, _, when)| match when {
        Applies::Always => format!("{name} (every call)"),
        _ => (*name).to_owned(),
    });
    let effect = match tool.declared().annotations.destructive() {
        _ if tool.is_read_only() => "reads",
        false => "adds",
        true => "destroys",
    };
    Permission { tool: tool.path().to_owned(), effect, on, approval, denied_by: denied.collect() }
}
