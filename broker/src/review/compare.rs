//! The diff of two snapshots.
//!
//! Each part is compared with its counterpart, and is called harmless only if it is so whatever the other parts
//! are. So a diff of harmless changes is harmless as a whole.

mod bots;
mod providers;
mod rules;
mod tools;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use noodle_policy::{
    Decision,
    diff::{ANY_BOT, Finding, Lead, Verdict, compare_settings},
};
use serde_json::json;

use super::{Change, Report, Setup, Snapshot, Witness, side::Side};
use crate::{CatalogTool, Workspace};

/// The most tools on which a witness is sought for one change.
const MAX_TOOLS_TRIED: usize = 32;

/// Says what each difference between two snapshots does to what a bot can do.
///
/// Witnesses that name files are run against an empty temporary folder.
pub fn diff(old: &Snapshot, new: &Snapshot) -> Report {
    let mut changes = Vec::new();
    let (old, new) = comparable(old, new, &mut changes);
    let folder = tempfile::tempdir().ok();
    let workspace = folder.as_ref().and_then(|folder| Workspace::open(folder.path()).ok());
    let [old, new] = [&*old, &*new].map(|snapshot| Side::new(snapshot, workspace.clone()));
    let (before, now) = (old.bots(), new.bots());
    let kept = if new.snapshot.setup.is_some() { &before & &now } else { &before | &now };
    let mut comparison = Comparison {
        old: &old,
        new: &new,
        bots: Vec::from_iter(now),
        kept_bots: Vec::from_iter(kept),
        changes,
    };
    comparison.providers();
    if let Some((before, now)) = old.snapshot.setup.as_ref().zip(new.snapshot.setup.as_ref()) {
        comparison.bots(before, now);
        comparison.kinds(before, now);
        comparison.note_all("settings", compare_settings(&[], &json!(before.settings), &json!(now.settings)));
    }
    Report::new(comparison.changes)
}

/// Takes from each side what only it has recorded, and says that this could not be compared.
fn comparable<'s>(
    old: &'s Snapshot,
    new: &'s Snapshot,
    changes: &mut Vec<Change>,
) -> (Cow<'s, Snapshot>, Cow<'s, Snapshot>) {
    let mut sides = [Cow::Borrowed(old), Cow::Borrowed(new)];
    let mut lacks = |subject: &str, is_old: bool, what: &str| {
        let what = format!("the {} snapshot does not record {what}", if is_old { "old" } else { "new" });
        changes.push(Change::new(subject, Finding::new(Verdict::Undecided, what), None));
    };
    if old.providers.is_empty() && old.setup.is_none() && new.setup.is_some() {
        sides[0].to_mut().setup = Some(Setup::default());
    } else if old.setup.is_some() != new.setup.is_some() {
        lacks("snapshot", old.setup.is_none(), "bots, rules or settings");
        sides.iter_mut().for_each(|side| side.to_mut().setup = None);
    }
    for (id, before, now) in paired(&old.providers, &new.providers) {
        let Some((before, now)) = before.zip(now) else { continue };
        // Format 1 has no manifest, and a connection that was pinned at its first use has no terms.
        let is_unsaid =
            |own: &super::ProviderRecord| !own.has_manifest || (own.is_connection() && own.terms.is_none());
        if is_unsaid(before) == is_unsaid(now) {
            continue;
        }
        lacks(id, is_unsaid(before), "its marks, activation and confinement");
        for provider in sides.iter_mut().filter_map(|side| side.to_mut().providers.get_mut(id)) {
            let bare = if is_unsaid(before) { before } else { now };
            let instructions = std::mem::take(&mut provider.manifest.instructions);
            provider.manifest = noodle_schemas::Manifest { instructions, ..bare.manifest.clone() };
            (provider.terms, provider.confinement, provider.checks, provider.skill) =
                (None, None, None, None);
        }
    }
    sides.into()
}

/// Each key of either map, with its values.
fn paired<'m, K: Ord, V>(
    old: &'m BTreeMap<K, V>,
    new: &'m BTreeMap<K, V>,
) -> impl Iterator<Item = (&'m K, Option<&'m V>, Option<&'m V>)> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key)))
}

struct Comparison<'s> {
    old: &'s Side<'s>,
    new: &'s Side<'s>,
    /// Those of the new side.
    bots: Vec<&'s str>,
    /// Those whose calls are compared. A new one is a widening by itself.
    kept_bots: Vec<&'s str>,
    changes: Vec<Change>,
}

impl<'s> Comparison<'s> {
    fn note(&mut self, subject: &str, finding: Finding, witness: Option<Witness>) {
        self.changes.push(Change::new(subject, finding, witness));
    }

    fn note_all(&mut self, subject: &str, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.note(subject, finding, None));
    }

    /// The first witness among some of the new side's tools, each with a lead for it.
    fn witness_among(
        &self,
        bots: &[&str],
        tools: impl Iterator<Item = &'s CatalogTool>,
        lead: impl Fn(&CatalogTool) -> Lead,
    ) -> Option<Witness> {
        let seen = tools.flat_map(|tool| bots.iter().map(move |bot| (*bot, tool)));
        let seen = seen.filter(|(bot, tool)| self.new.sees(bot, tool) == Some(true));
        let leads = seen.map(|(bot, tool)| (bot, tool, lead(tool))).filter(|(.., lead)| !lead.is_cold());
        leads.take(MAX_TOOLS_TRIED).find_map(|(bot, tool, lead)| self.witness(bot, tool, &lead))
    }

    /// Runs a lead's calls on both sides, until one gets further than it did.
    fn witness(&self, bot: &str, tool: &CatalogTool, lead: &Lead) -> Option<Witness> {
        let reach = |decision: &Decision| match decision {
            Decision::Deny(_) => 0,
            Decision::Ask { .. } => 1,
            Decision::Allow => 2,
        };
        let (provider, name) = (&tool.manifest().id, &tool.declared().name);
        let before = self.old.tool(provider, name).map(CatalogTool::policy);
        let permitted = |mark: &_| self.new.permitted(self.old, bot, mark);
        lead.calls(before, tool.version(), bot, &permitted).find_map(|arguments| {
            let run = |side: &Side<'_>, explain| side.decide(bot, tool, &arguments, explain);
            let now = Some(reach(&run(self.new, false)?.decision)).filter(|now| *now > 0)?;
            run(self.old, false).filter(|before| reach(&before.decision) < now)?;
            let (old, new) = run(self.old, true)
                .zip(run(self.new, true))
                .filter(|(old, new)| lead.is_shown_by(old, new))?;
            Some(Witness {
                bot: (bot != ANY_BOT).then(|| bot.to_owned()),
                provider: provider.clone(),
                tool: name.clone(),
                arguments,
                old: old.decision,
                new: new.decision,
            })
        })
    }
}
