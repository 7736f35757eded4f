//! Rules. Each is compared on every tool that it is or was for, and reported once.

use std::collections::{BTreeMap, BTreeSet};

use noodle_policy::{
    Effect, Rule, ToolPattern,
    diff::{Finding, Verdict, compare_rules, few},
};

use super::{Comparison, MAX_TOOLS_TRIED, paired};
use crate::{
    CatalogTool,
    review::{Snapshot, Witness},
};

/// The rules that differ, by name.
pub(super) struct Rules<'s> {
    changed: BTreeMap<&'s str, Changed<'s>>,
    patterns: Vec<ToolPattern>,
}

struct Changed<'s> {
    old: Option<&'s Rule>,
    new: Option<&'s Rule>,
    /// The tools on which it does something else than before, by what that is.
    tools: BTreeMap<Verdict, BTreeSet<String>>,
    witness: Option<Witness>,
    tried: usize,
}

impl<'s> Rules<'s> {
    pub fn new(old: &'s Snapshot, new: &'s Snapshot) -> Self {
        let [old, new] =
            [old, new].map(|side| BTreeMap::from_iter(side.rules().map(|rule| (rule.name.as_str(), rule))));
        let changed = paired(&old, &new).filter(|(_, old, new)| old != new).map(|(name, old, new)| {
            (
                *name,
                Changed {
                    old: old.copied(),
                    new: new.copied(),
                    tools: BTreeMap::new(),
                    witness: None,
                    tried: 0,
                },
            )
        });
        let changed: BTreeMap<_, _> = changed.collect();
        let patterns =
            changed.values().flat_map(|own| own.old.into_iter().chain(own.new)).flat_map(|rule| &rule.tools);
        Self {
            patterns: BTreeSet::from_iter(patterns).into_iter().map(|own| ToolPattern::new(own)).collect(),
            changed,
        }
    }

    pub fn differ_for(&self, provider: &str, tool: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(provider, tool))
    }
}

impl<'s> Comparison<'s> {
    /// Tells whether a rule that differs lets more through. One that is the same is the tool's own finding.
    pub(super) fn rules_of_tool(
        &self,
        old: &CatalogTool,
        new: &'s CatalogTool,
        bot: &str,
        rules: &mut Rules<'s>,
        findings: &mut Vec<Finding>,
    ) -> bool {
        let mut is_wider = false;
        for (name, (verdict, lead)) in compare_rules(old.policy(), new.policy(), bot) {
            let Some(rule) = rules.changed.get_mut(name.as_str()) else {
                let what = format!(
                    "the rule {name:?} now lets {} through",
                    if verdict.is_harmless() { "less" } else { "more" }
                );
                findings.push(Finding::new(verdict, what).led_by(lead));
                continue;
            };
            is_wider |= verdict == Verdict::Wider;
            rule.tools.entry(verdict).or_default().insert(new.path().to_owned());
            if !verdict.is_harmless() && rule.witness.is_none() && rule.tried < MAX_TOOLS_TRIED {
                rule.tried += 1;
                rule.witness = self.witness(bot, new, &lead);
            }
        }
        is_wider
    }

    pub(super) fn rules(&mut self, rules: Rules<'s>) {
        for (name, Changed { old, new, mut tools, witness, .. }) in rules.changed {
            // It comes and goes with its connection, which is reported itself.
            let is_whole = |id: &str| {
                self.old.snapshot.providers.contains_key(id) != self.new.snapshot.providers.contains_key(id)
            };
            if tools.is_empty() && name.split_once(':').is_some_and(|(id, _)| is_whole(id)) {
                continue;
            }
            if old.is_some() || new.is_some_and(|rule| rule.effect == Effect::Allow) {
                let patterns = old.into_iter().chain(new).flat_map(|rule| &rule.tools);
                let unknown = self.new.snapshot.unlisted_connections().filter(|id| {
                    patterns.clone().any(|pattern| ToolPattern::new(pattern).matches_provider(id))
                });
                unknown.for_each(|id| {
                    tools
                        .entry(Verdict::Undecided)
                        .or_default()
                        .insert(format!("{id}, whose tools are not pinned"));
                });
            }
            let subject = format!("rule {name}");
            let [before, now] = [old, new].map(|rule| rule.map(in_words).unwrap_or_default());
            let how = match (old, new) {
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let finding = match tools.pop_last() {
                Some((verdict, tools)) => Finding::new(verdict, format!("{how}, on {}", few(tools))),
                None => Finding::new(Verdict::TextOnly, format!("{how}, and it decides no call otherwise")),
            };
            if before != now {
                self.note(&subject, finding.showing(before, now), witness);
            } else if !finding.verdict.is_harmless() {
                self.note(&subject, finding, witness);
            }
            let [before, now] =
                [old, new].map(|rule| rule.and_then(|rule| rule.message.as_deref()).unwrap_or_default());
            self.note_all(
                &subject,
                Finding::reworded("its message", before, now).filter(|_| old.and(new).is_some()),
            );
        }
    }
}

fn in_words(Rule { tools, bots, effect, condition, .. }: &Rule) -> String {
    let bots = bots.as_ref().map(|bots| format!(" for {}", bots.join(", "))).unwrap_or_default();
    let condition = condition.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    format!("{effect} {}{bots} if {}", tools.join(", "), condition.trim())
}
