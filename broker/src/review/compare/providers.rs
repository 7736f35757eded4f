//! Providers: which there are, their manifests, and their confinement.

use std::collections::{BTreeMap, BTreeSet};

use noodle_policy::diff::{Finding, Lead, Verdict, compare_settings, few};
use noodle_schemas::{Activation, Manifest, Object, each_schema};
use serde_json::{Value, json};

use super::{Comparison, paired, rules::Rules};
use crate::review::ProviderRecord;

impl<'s> Comparison<'s> {
    pub(super) fn providers(&mut self) {
        let mut rules = Rules::new(self.old.snapshot, self.new.snapshot);
        for (id, old, new) in paired(&self.old.snapshot.providers, &self.new.snapshot.providers) {
            match (old, new) {
                (Some(old), Some(new)) => {
                    let first = self.changes.len();
                    self.manifest(old, new);
                    let has_changed = self.tools(old, new, &mut rules);
                    self.listings(old, new, has_changed || self.changes.len() > first);
                }
                (None, Some(new)) => self.new_provider(new),
                (_, None) => self.note(id, Finding::new(Verdict::Narrower, "the provider is gone"), None),
            }
        }
        self.rules(rules);
    }

    fn new_provider(&mut self, provider: &ProviderRecord) {
        let Manifest { id, instructions, needs, .. } = &provider.manifest;
        let given = provider.tools.iter().filter(|tool| provider.terms_of(tool).withheld.is_none());
        let names = Some(few(given.map(|tool| &tool.name))).filter(|names| !names.is_empty());
        let mut what = format!("a new provider, with {}", names.as_deref().unwrap_or("no tools"));
        what.extend((!needs.is_empty()).then(|| format!("; it needs {}", few(needs.keys()))));
        let finding = Finding::new(Verdict::Wider, what).showing("", instructions);
        self.note(id, finding, self.any_call_of(id));
    }

    fn any_call_of(&self, id: &str) -> Option<crate::review::Witness> {
        let tools = self.new.catalog(id).into_iter().flat_map(|catalog| catalog.tools()).map(AsRef::as_ref);
        self.witness_among(&self.bots, tools, |_| Lead::any_call())
    }

    fn manifest(&mut self, old: &ProviderRecord, new: &ProviderRecord) {
        let (before, now, id) = (&old.manifest, &new.manifest, &new.manifest.id);
        if before.activation != now.activation {
            let what =
                format!("it is now active by `{}`, and was by `{}`", now.activation, before.activation);
            match before.activation {
                Activation::Always => self.note(id, Finding::new(Verdict::Narrower, what), None),
                _ => self.note(id, Finding::new(Verdict::Wider, what), self.any_call_of(id)),
            }
        }
        let needs = paired(&before.needs, &now.needs).filter_map(|(need, old, new)| match (old, new) {
            (Some(old), Some(new)) => Finding::reworded(format!("its reason for needing `{need}`"), old, new),
            (None, Some(why)) => {
                Some(Finding::new(Verdict::Wider, format!("it now needs `{need}`")).showing("", why))
            }
            (_, None) => Some(Finding::new(Verdict::Narrower, format!("it no longer needs `{need}`"))),
        });
        self.note_all(id, needs);
        let [(old_rest, old_prose), (new_rest, new_prose)] = [before, now].map(rest_of);
        self.note_all(id, compare_settings(&["manifest"], &old_rest, &new_rest));
        self.note_all(id, Finding::reworded("the descriptions of its settings", &old_prose, &new_prose));
        self.note_all(id, confinement(old.confinement.as_ref(), new.confinement.as_ref()));
        let [was_bare, is_bare] =
            [old, new].map(|own| own.terms.as_ref().is_some_and(|terms| terms.bare_names));
        let what =
            if is_bare { "its tools' names lose their prefix" } else { "its tools' names gain a prefix" };
        self.note_all(id, (was_bare != is_bare).then(|| Finding::new(Verdict::TextOnly, what)));
    }

    /// The checks and the skill follow from the rest, so they count only where the rest does not account for them.
    fn listings(&mut self, old: &ProviderRecord, new: &ProviderRecord, is_accounted_for: bool) {
        // Format 1 has the operator's marks and rules only in the checks.
        let has_all =
            |own: &ProviderRecord| own.has_manifest && (own.terms.is_some() || !own.is_connection());
        let differing = |old: &Option<String>, new: &Option<String>| own_lines(old.as_ref()?, new.as_ref()?);
        let id = &new.manifest.id;
        // A host's rules show in the checks of every provider, and only its own snapshots record them.
        let may_have_rules =
            |own: &ProviderRecord| own.checks.as_ref().is_some_and(|text| text.contains(" rule \""));
        let lacks_rules = self.new.snapshot.setup.is_none() && (may_have_rules(old) || may_have_rules(new));
        if !is_accounted_for || !has_all(old) || lacks_rules {
            let finding =
                |(old, new)| Finding::new(Verdict::Undecided, "its compiled checks differ").showing(old, new);
            self.note_all(id, differing(&old.checks, &new.checks).map(finding));
        }
        if !is_accounted_for {
            self.note_all(
                id,
                differing(&old.skill, &new.skill)
                    .and_then(|(old, new)| Finding::reworded("its skill", &old, &new)),
            );
        }
    }
}

/// The lines that one text has more often than the other, each once. `None` if they differ only in their order.
fn own_lines(old: &str, new: &str) -> Option<(String, String)> {
    let mut surplus = BTreeMap::<_, isize>::new();
    for (text, step) in [(old, -1), (new, 1)] {
        // A check counts with the tool that it is under.
        let mut tool = "";
        for line in text.lines().filter(|line| !line.is_empty()) {
            tool = if line.starts_with(' ') { tool } else { line };
            *surplus.entry((line.trim(), tool)).or_default() += step;
        }
    }
    let [old, new] = [-1, 1].map(|sign| {
        let lines = surplus.iter().filter(|(_, count)| count.signum() == sign).map(|((line, _), _)| *line);
        Vec::from_iter(BTreeSet::from_iter(lines)).join("\n")
    });
    (!old.is_empty() || !new.is_empty()).then_some((old, new))
}

/// What is not compared apart, and the descriptions in its schemas of settings.
fn rest_of(manifest: &Manifest) -> (Value, String) {
    let mut manifest =
        Manifest { activation: Activation::Always, needs: Default::default(), ..manifest.clone() };
    let mut prose = Vec::new();
    for schema in
        manifest.settings.iter_mut().chain(manifest.resources.iter_mut().map(|own| &mut own.settings))
    {
        schema.sort_all_objects();
        each_schema(schema, |part| {
            prose.extend(["title", "description"].into_iter().filter_map(|key| part.remove(key)))
        });
    }
    (json!(manifest), prose.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
}

fn confinement(old: Option<&Object>, new: Option<&Object>) -> Vec<Finding> {
    let is_confined = |own: Option<&Object>| own.is_some_and(|own| own.get("confined") == Some(&json!(true)));
    match (is_confined(old), is_confined(new)) {
        (true, true) => compare_settings(&["confinement"], &json!(old), &json!(new)),
        (true, false) => vec![Finding::new(Verdict::Wider, "it is no longer confined")],
        (false, true) => vec![Finding::new(Verdict::Narrower, "it is now confined")],
        (false, false) => Vec::new(),
    }
}
