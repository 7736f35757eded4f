//! What the operator tells the engine: rules, the tools they are for, and how ids compare.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

/// Everything besides the tools that [`compile`](crate::compile()) needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The operator's rules.
    pub rules: Vec<Rule>,
    /// The kinds whose ids compare without regard to ASCII case.
    pub ignore_case: BTreeSet<String>,
    /// Every bot, so that a rule cannot name another. `None` when they are not known.
    pub bots: Option<BTreeSet<String>>,
    /// Providers whose tools are not known just now. A rule that could be for them is given the benefit of
    /// the doubt: it need match no tool, and no loaded tool need have the fields that it tests for.
    pub absent_providers: BTreeSet<String>,
}

/// An operator's condition on calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// A name of its own, which refusals carry.
    pub name: String,
    /// The tools that it is for, as [`ToolPattern`]s.
    pub tools: Vec<String>,
    /// The bots that it is for. `None` is all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bots: Option<Vec<String>>,
    /// What happens when the condition is true.
    pub effect: Effect,
    /// The CEL.
    pub condition: String,
    /// What the model, or the person asked, reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Rule {
    /// A rule for all bots, with no message of its own.
    pub fn new(name: &str, tools: &str, effect: Effect, condition: &str) -> Self {
        Self {
            name: name.to_owned(),
            tools: vec![tools.to_owned()],
            bots: None,
            effect,
            condition: condition.to_owned(),
            message: None,
        }
    }
}

/// What a rule does. The earlier beats the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// Refuses the call.
    Deny,
    /// Holds the call for a person.
    Ask,
    /// Waives a tool's asking by default, and nothing else.
    Allow,
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
        })
    }
}

/// `provider/tool`, where `*` stands for any text. A bare `provider` means all of its tools.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolPattern {
    provider: String,
    tool: String,
}

impl ToolPattern {
    /// Reads a pattern. Any text is one.
    pub fn new(pattern: &str) -> Self {
        let (provider, tool) = pattern.split_once('/').unwrap_or((pattern, "*"));
        Self { provider: provider.to_owned(), tool: tool.to_owned() }
    }

    /// Whether it means this tool.
    pub fn matches(&self, provider: &str, tool: &str) -> bool {
        self.matches_provider(provider) && matches(&self.tool, tool)
    }

    /// Whether it could mean a tool of this provider.
    pub fn matches_provider(&self, provider: &str) -> bool {
        matches(&self.provider, provider)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    between
        .and_then(|name| middle.split('*').try_fold(name, |name, piece| Some(name.split_once(piece)?.1)))
        .is_some()
}
