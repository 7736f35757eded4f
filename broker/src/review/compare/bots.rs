//! What the configuration gives each bot.

use std::collections::BTreeSet;

use noodle_policy::{
    ToolPattern,
    diff::{
        Finding, Gain, Lead, Verdict, assignments_gained, compare_settings, few, may_rely_on_lacking,
        paths_uncovered, patterns_dropped,
    },
};
use noodle_schemas::{Activation, Mark};
use serde_json::json;

use super::{Comparison, paired};
use crate::{
    CatalogTool,
    review::{BotRecord, Setup, Witness},
};

impl<'s> Comparison<'s> {
    pub(super) fn bots(&mut self, old: &Setup, new: &Setup) {
        for (name, before, now) in paired(&old.bots, &new.bots) {
            let subject = &format!("bot {name}");
            match (before, now) {
                (Some(before), Some(now)) => {
                    self.tool_lists(subject, name, before, now);
                    self.workspace(subject, name, before, now);
                    for (kind, had, has) in paired(&before.assigned, &now.assigned) {
                        let [had, has] = [had, has].map(|ids| ids.map_or(&[][..], Vec::as_slice));
                        self.assignments(subject, name, kind, [had, has], old.ignore_case.contains(kind));
                    }
                    self.note_all(
                        subject,
                        compare_settings(&["bots", name], &json!(before.settings), &json!(now.settings)),
                    );
                }
                (None, Some(now)) => {
                    let mut given = json!(now);
                    let is_empty =
                        |own: &serde_json::Value| own.is_null() || *own == json!([]) || *own == json!({});
                    given.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, own| !is_empty(own)));
                    let finding = Finding::new(Verdict::Wider, "a new bot").showing("", given.to_string());
                    self.note(subject, finding, self.call_of_gained(name, |_| true));
                }
                (_, None) => self.note(subject, Finding::new(Verdict::Narrower, "the bot is gone"), None),
            }
        }
    }

    /// A call of a tool that the bot gets, and did not.
    fn call_of_gained(&self, bot: &str, counts: impl Fn(&CatalogTool) -> bool) -> Option<Witness> {
        let gained = self.new.tools().filter(|tool| counts(tool) && self.old.sees(bot, tool) == Some(false));
        self.witness_among(&[bot], gained, |_| Lead::any_call())
    }

    fn tool_lists(&mut self, subject: &str, bot: &str, old: &BotRecord, new: &BotRecord) {
        for grant in new.grants.difference(&old.grants) {
            let witness = self.call_of_gained(bot, |tool| match &tool.manifest().activation {
                Activation::Granted { kind, id } => {
                    *grant == tool.manifest().id || *grant == format!("{kind}/{id}")
                }
                _ => false,
            });
            self.note(subject, Finding::new(Verdict::Wider, format!("it is granted `{grant}`")), witness);
        }
        let revoked = old.grants.difference(&new.grants);
        self.note_all(
            subject,
            revoked.map(|own| Finding::new(Verdict::Narrower, format!("it is no longer granted `{own}`"))),
        );
        for (key, before, now) in
            [("without", &old.without, &new.without), ("read_only", &old.read_only, &new.read_only)]
        {
            for written in patterns_dropped(before, now) {
                let pattern = ToolPattern::new(written);
                let witness = self
                    .call_of_gained(bot, |tool| pattern.matches(&tool.manifest().id, &tool.declared().name));
                self.note(
                    subject,
                    Finding::new(Verdict::Wider, format!("`{key}` loses {written:?}")),
                    witness,
                );
            }
            let added = patterns_dropped(now, before).into_iter();
            self.note_all(
                subject,
                added.map(|own| Finding::new(Verdict::Narrower, format!("`{key}` gains {own:?}"))),
            );
        }
    }

    fn workspace(&mut self, subject: &str, bot: &str, old: &BotRecord, new: &BotRecord) {
        let (before, now) = match (&old.workspace, &new.workspace) {
            (None, None) => return,
            (Some(_), None) => {
                return self.note(
                    subject,
                    Finding::new(Verdict::Narrower, "it has no workspace any more"),
                    None,
                );
            }
            (None, Some(now)) => {
                let witness = self.call_of_gained(bot, |tool| tool.loaded.needs_workspace);
                return self.note(
                    subject,
                    Finding::new(Verdict::Wider, format!("it now has the workspace {now:?}")),
                    witness,
                );
            }
            (Some(before), Some(now)) => (std::path::Path::new(before), std::path::Path::new(now)),
        };
        if before != now {
            // A folder inside the old one is no narrower for sure, since patterns start from the top.
            let is_inside = now.strip_prefix(before).is_ok_and(|rest| !rest.iter().any(|part| part == ".."));
            let verdict = if is_inside { Verdict::Undecided } else { Verdict::Wider };
            self.note(
                subject,
                Finding::new(verdict, format!("its workspace is now {now:?}, and was {before:?}")),
                None,
            );
        }
        for (key, before, now) in
            [("hidden", &old.hidden, &new.hidden), ("protected", &old.protected, &new.protected)]
        {
            let uncovered = paths_uncovered(before, now);
            let what = |entry: &String| match (before.contains(entry), now.contains(entry)) {
                (true, true) => format!("`{key}` has {entry:?} in another place"),
                (true, false) => format!("`{key}` loses {entry:?}"),
                (false, _) => format!("`{key}` gains {entry:?}"),
            };
            for Gain { entry, verdict, examples } in &uncovered {
                let witness = self.call_naming(bot, examples, |mark, path| match mark {
                    Mark::File(access) if key == "hidden" || access.changes() => Some(path.to_owned()),
                    _ => None,
                });
                self.note(subject, Finding::new(*verdict, what(entry)), witness);
            }
            let covered = paths_uncovered(now, before).into_iter();
            let covered = covered.filter(|own| uncovered.iter().all(|other| other.entry != own.entry));
            self.note_all(subject, covered.map(|own| Finding::new(Verdict::Narrower, what(&own.entry))));
        }
    }

    fn call_naming(
        &self,
        bot: &str,
        names: &[String],
        name: impl Fn(&Mark, &str) -> Option<String>,
    ) -> Option<Witness> {
        self.witness_among(&[bot], self.new.tools(), |tool| Lead::naming(tool.policy(), names, &name))
    }

    /// A call that names one of the ids at a mark of their kind or, failing that, where a check asks for one.
    fn call_with_id(&self, bot: &str, of_kind: &str, ids: &[String]) -> Option<Witness> {
        let marked = self.call_naming(bot, ids, |mark, id| match mark {
            Mark::Resource { kind } if kind == of_kind => Some(id.to_owned()),
            Mark::Url { kind } if kind == of_kind => Some(format!("https://{id}/")),
            _ => None,
        });
        marked.or_else(|| {
            self.witness_among(&[bot], self.new.tools(), |tool| Lead::asking(tool.policy(), of_kind, ids))
        })
    }

    fn relies_on_lacking(&self, bot: &str, kind: &str) -> bool {
        let asks = |provider: &crate::review::ProviderRecord| {
            provider.tools.iter().any(|tool| tool.input_schema.to_string().contains("assigned"))
        };
        // Most policies never ask, and then nothing has to be compiled.
        [self.old, self.new].into_iter().any(|side| {
            (side.snapshot.rules().any(|rule| rule.condition.contains("assigned"))
                || side.snapshot.providers.values().any(asks))
                && side.tools().any(|tool| may_rely_on_lacking(tool.policy(), bot, kind))
        })
    }

    fn assignments(
        &mut self,
        subject: &str,
        bot: &str,
        kind: &str,
        [old, new]: [&[String]; 2],
        ignore_case: bool,
    ) {
        if old == new {
            return;
        }
        let [gained, lost] =
            [(old, new), (new, old)].map(|(from, to)| assignments_gained(from, to, ignore_case));
        let entries = |gains: &[Gain]| few(gains.iter().map(|own| format!("{:?}", own.entry)));
        let examples =
            |gains: &[Gain]| Vec::from_iter(gains.iter().take(4).flat_map(|own| own.examples.clone()));
        if !gained.is_empty() {
            let finding =
                Finding::new(Verdict::Wider, format!("it is assigned the {kind} {}", entries(&gained)));
            self.note(subject, finding, self.call_with_id(bot, kind, &examples(&gained)));
        }
        let what = format!("it is no longer assigned the {kind} {}", entries(&lost));
        // A wildcard that takes the place of an id covers it, so nothing is lost.
        match lost.is_empty() {
            true if gained.is_empty() => {
                let what = format!("its assignments of the kind {kind} are written otherwise");
                self.note(
                    subject,
                    Finding::new(Verdict::TextOnly, what).showing(old.join(" "), new.join(" ")),
                    None,
                );
            }
            true => {}
            false if self.relies_on_lacking(bot, kind) => {
                let finding = Finding::new(Verdict::Undecided, what + ", which a check asks about");
                self.note(subject, finding, self.call_with_id(bot, kind, &examples(&lost)));
            }
            false => self.note(subject, Finding::new(Verdict::Narrower, what), None),
        }
    }

    /// `ignore_case`.
    pub(super) fn kinds(&mut self, old: &Setup, new: &Setup) {
        for kind in old.ignore_case.symmetric_difference(&new.ignore_case) {
            let ids = |bot: &'_ BotRecord| bot.assigned.get(kind).cloned().unwrap_or_default();
            let witness = new.bots.iter().find_map(|(name, bot)| {
                let plain = ids(bot)
                    .into_iter()
                    .take(4)
                    .map(|id| [id.replace('*', "example"), id.replace('*', "Example")]);
                let spellings =
                    plain.flat_map(|[id, mixed]| [id.to_ascii_uppercase(), id.to_ascii_lowercase(), mixed]);
                self.call_with_id(name, kind, &Vec::from_iter(BTreeSet::from_iter(spellings)))
            });
            // A rule could be dodged by another spelling, if any but the lower-case one were assigned.
            let has_one_spelling = |(name, bot): (&String, &BotRecord)| {
                ids(bot).iter().all(|id| !id.contains(|own: char| own == '*' || own.is_ascii_uppercase()))
                    && !self.relies_on_lacking(name, kind)
            };
            let (verdict, what) = match new.ignore_case.contains(kind) {
                true => (Verdict::Wider, "its ids now match in any case"),
                false if new.bots.iter().all(has_one_spelling) => {
                    (Verdict::Narrower, "its ids now match exactly")
                }
                false => {
                    (Verdict::Undecided, "its ids now match exactly, and checks see them as they are sent")
                }
            };
            self.note(
                &format!("kind {kind}"),
                Finding::new(verdict, what),
                witness.filter(|_| !verdict.is_harmless()),
            );
        }
    }
}
