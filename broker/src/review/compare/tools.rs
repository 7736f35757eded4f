//! The tools of a provider that both sides have.

use std::collections::{BTreeMap, BTreeSet};

use noodle_policy::diff::{Finding, Lead, Verdict, compare_checks, compare_tools};
use noodle_schemas::{Need, Tool};
use serde_json::json;

use super::{Comparison, paired, rules::Rules};
use crate::{
    CatalogTool,
    review::{ProviderRecord, Witness},
};

impl<'s> Comparison<'s> {
    /// Tells whether any of them, or any rule for one, differs.
    pub(super) fn tools(
        &mut self,
        old: &ProviderRecord,
        new: &ProviderRecord,
        rules: &mut Rules<'s>,
    ) -> bool {
        let id = &new.manifest.id;
        // Of two tools with one name, a catalog has the first.
        let by_name = |own: &'_ ProviderRecord| -> BTreeMap<String, usize> {
            own.tools.iter().enumerate().rev().map(|(index, tool)| (tool.name.clone(), index)).collect()
        };
        let mut has_changed = false;
        for (name, before, now) in paired(&by_name(old), &by_name(new)) {
            let [before, now] = [(old, before), (new, now)].map(|(provider, index)| {
                let tool = provider.tools.get(*index?)?;
                Some((tool, provider.terms_of(tool)))
            });
            let is_as_it_was = before == now
                && (&old.manifest.activation, &old.manifest.needs)
                    == (&new.manifest.activation, &new.manifest.needs);
            if is_as_it_was && !rules.differ_for(id, name) {
                continue;
            }
            has_changed = true;
            let subject = format!("{id}/{name}");
            let withheld = |own: &'_ Option<(&Tool, crate::review::ToolTerms)>| {
                own.as_ref().map(|own| own.1.withheld.clone())
            };
            let (verdict, what) = match (withheld(&before), withheld(&now)) {
                (Some(None), Some(None)) => {
                    self.tool(id, name, rules);
                    continue;
                }
                (Some(Some(_)), Some(Some(_))) if is_as_it_was => continue,
                (None, Some(None)) => (Verdict::Wider, "a new tool".into()),
                (Some(Some(why)), Some(None)) => {
                    (Verdict::Wider, format!("it is no longer withheld (it was: {why})"))
                }
                (Some(None), Some(Some(why))) => (Verdict::Narrower, format!("it is now withheld: {why}")),
                (Some(None), None) => (Verdict::Narrower, "the tool is gone".into()),
                (None, _) => (Verdict::TextOnly, "a new tool, which is withheld".into()),
                (Some(Some(_)), None) => (Verdict::TextOnly, "a withheld tool is gone".into()),
                (Some(Some(_)), Some(Some(_))) => (Verdict::TextOnly, "a withheld tool changed".into()),
            };
            let (mut finding, mut witness) = (Finding::new(verdict, what), None);
            if let Some((tool, _)) = now.filter(|_| verdict == Verdict::Wider) {
                finding = finding.showing("", format!("{} {}", tool.description, tool.input_schema).trim());
                witness =
                    self.witness_among(&self.bots, self.new.tool(id, name).into_iter(), |_| Lead::any_call());
            }
            self.note(&subject, finding, witness);
        }
        has_changed
    }

    fn tool(&mut self, id: &str, name: &str, rules: &mut Rules<'s>) {
        let subject = format!("{id}/{name}");
        let Some((old, new)) = self.old.tool(id, name).zip(self.new.tool(id, name)) else {
            let why = [self.new, self.old].into_iter().find_map(|side| match side.catalog(id) {
                Ok(catalog) => {
                    Some(catalog.withheld().iter().find(|own| own.tool == name)?.errors.first()?.to_string())
                }
                Err(why) => Some(why.to_owned()),
            });
            let what = format!("it cannot be compared, since it does not load: {}", why.unwrap_or_default());
            return self.note(&subject, Finding::new(Verdict::Undecided, what), None);
        };
        // What no bot gets yet is still compared, for the day that one does.
        let bots = self.kept_bots.clone();
        let callers: Vec<_> =
            bots.iter().copied().filter(|bot| self.new.sees(bot, new) != Some(false)).collect();
        let bots = match (callers.is_empty(), bots.is_empty()) {
            (false, _) => callers,
            (true, false) => bots,
            (true, true) => vec![noodle_policy::diff::ANY_BOT],
        };

        let mut findings = compare_tools(old.version(), new.version());
        let is_lent = [Need::Fs, Need::Computer].iter().any(|need| new.manifest().needs.contains_key(need));
        if is_lent && old.is_read_only() && !new.is_read_only() {
            findings.push(Finding::new(Verdict::Wider, "it can now change the bot's files"));
        }
        let mut is_wider = false;
        for bot in &bots {
            findings.extend(compare_checks(old.policy(), new.policy(), bot));
            is_wider |= self.rules_of_tool(old, new, bot, rules, &mut findings);
            findings.extend(self.gained(old, new, bot));
        }
        if findings.is_empty() && old.declared() != new.declared() {
            let [before, now] =
                [old, new].map(|own| json!(own.declared()).to_string().replace(",\"", ", \""));
            findings
                .push(Finding::new(Verdict::TextOnly, "it is written in another way").showing(before, now));
        }
        // Bots mostly share their findings. Of each, the gravest is kept, and side effects come last.
        findings.sort_by_key(|own| (own.is_side_effect, std::cmp::Reverse(own.verdict)));
        let mut told = BTreeSet::new();
        for finding in findings {
            if told.insert((finding.what.clone(), finding.text.clone()))
                && !(finding.is_side_effect && is_wider)
            {
                let witness = self.witness_for(&bots, new, &finding);
                is_wider |= finding.verdict == Verdict::Wider || witness.is_some();
                self.note(&subject, finding, witness);
            }
        }
    }

    fn witness_for(&self, bots: &[&str], tool: &'s CatalogTool, finding: &Finding) -> Option<Witness> {
        let tools = (!finding.verdict.is_harmless()).then_some(tool).into_iter();
        self.witness_among(bots, tools, |_| finding.lead.clone())
    }

    /// A tool that loses a mark or a need can come within a bot's `read_only`, or do without a workspace.
    fn gained(&self, old: &CatalogTool, new: &CatalogTool, bot: &str) -> Option<Finding> {
        let reasons = |tool: &CatalogTool| (tool.is_read_only(), tool.loaded.needs_workspace);
        let verdict = match self.new.sees(bot, old).zip(self.new.sees(bot, new)) {
            Some((false, true)) if reasons(old) != reasons(new) => Verdict::Wider,
            None if reasons(old) != reasons(new) => Verdict::Undecided,
            _ => return None,
        };
        let finding = Finding::new(verdict, format!("{bot} now gets it")).led_by(Lead::any_call());
        Some(Finding { is_side_effect: true, ..finding })
    }
}
