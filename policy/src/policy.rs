//! One tool's compiled policy, and the decision on a call.

use std::{collections::BTreeSet, sync::Arc};

use noodle_schemas::Refusal;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;

use crate::{
    Check, Effect, Facts, MarkSite, Source, blame,
    cel::{self, Call},
    ids::Spelling,
    prepare::Preparation,
    rule_index::RuleIndex,
    schema::Schema,
};

/// Everything that decides calls to one tool. It is immutable, and threads share it freely.
#[derive(Debug)]
pub struct ToolPolicy {
    /// What checks see as `tool`.
    pub(crate) tool: Value,
    pub(crate) schema: Schema,
    pub(crate) preparation: Preparation,
    /// The marks' and the author's.
    pub(crate) checks: Vec<Check>,
    pub(crate) rules: RuleIndex,
    pub(crate) marks: Vec<MarkSite>,
    pub(crate) ask_by_default: bool,
    pub(crate) ignore_case: Arc<BTreeSet<String>>,
}

/// What is to be done with a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It may run.
    Allow,
    /// It may run once a person approves.
    Ask {
        /// The name of the rule that asks, or `default`.
        check: String,
        /// Why.
        message: String,
    },
    /// It may not run.
    Deny(Refusal),
}

impl ToolPolicy {
    /// Decides a call whose arguments came from [`prepare`](Self::prepare).
    pub fn decide(&self, bot: &str, arguments: &Value, facts: &dyn Facts) -> Decision {
        let call = self.call(bot, arguments, facts);
        cel::refill();
        for check in &self.checks {
            match check.program.run(&call) {
                Ok(true) => {}
                Ok(false) => return Decision::Deny(blame::unmet(check, &call)),
                Err(error) => return Decision::Deny(blame::unevaluated(check, &error)),
            }
        }
        let (mut asking, mut waived) = (None, false);
        for rule in self.rules.candidates(&call) {
            let Source::Rule { name, effect } = &rule.source else { continue };
            match (rule.program.run(&call), effect) {
                (Ok(false), _) => {}
                (Ok(true), Effect::Deny) => return Decision::Deny(blame::denied(name, rule)),
                (Ok(true), Effect::Ask) => asking = asking.or(Some((name, rule))),
                (Ok(true), Effect::Allow) => waived = true,
                (Err(error), _) => return Decision::Deny(blame::unevaluated(rule, &error)),
            }
        }
        match asking {
            Some((name, rule)) => Decision::Ask {
                check: name.clone(),
                message: rule
                    .message
                    .clone()
                    .unwrap_or_else(|| format!("The rule {name:?} asks a person to approve this call.")),
            },
            None if self.ask_by_default && !waived => Decision::Ask {
                check: "default".to_owned(),
                message: "This tool may overwrite or remove something, so a person approves each call."
                    .to_owned(),
            },
            None => Decision::Allow,
        }
    }

    /// The checks of the marks, then the author's, then the rules.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(self.rules.all())
    }

    /// The places in the arguments that have a mark, from the schema or from an overlay.
    pub fn marks(&self) -> &[MarkSite] {
        &self.marks
    }

    /// Whether a call asks a person unless an `allow` rule waives that.
    pub fn asks_by_default(&self) -> bool {
        self.ask_by_default
    }

    /// Whether the bot has this resource, by the same comparison as in a check.
    pub fn is_assigned(&self, kind: &str, id: &str, facts: &dyn Facts) -> bool {
        let spelling = if self.ignore_case.contains(kind) { Spelling::AnyCase } else { Spelling::Exact };
        facts.assignments(kind).is_some_and(|ids| ids.contains_as(id, spelling))
    }

    pub(crate) fn call<'a>(&'a self, bot: &'a str, arguments: &'a Value, facts: &'a dyn Facts) -> Call<'a> {
        Call { bot, tool: &self.tool, arguments, facts, schema: &self.schema }
    }
}

/// `{"verdict": "allow" | "ask" | "deny"}`, with `check` and `message`, and a refusal's `code` and `pointer`.
impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        match self {
            Self::Allow => map.serialize_entry("verdict", "allow")?,
            Self::Ask { check, message } => {
                map.serialize_entry("verdict", "ask")?;
                map.serialize_entry("check", check)?;
                map.serialize_entry("message", message)?;
            }
            Self::Deny(refusal) => {
                map.serialize_entry("verdict", "deny")?;
                map.serialize_entry("code", &refusal.code)?;
                map.serialize_entry("pointer", &refusal.pointer)?;
                map.serialize_entry("check", &refusal.check)?;
                map.serialize_entry("message", &refusal.message)?;
            }
        }
        map.end()
    }
}
