//! Compares two versions of a tool, in all that is the same for every bot.

use std::collections::BTreeSet;

use noodle_schemas::{Access, Mark, Tool, keys};
use serde_json::{Value, json};

use super::{Finding, Lead, Verdict, Version, defaults, schema, text_of};
use crate::{ToolPolicy, check::Subject, compile::STACK_LEVELS, limits::with_stack};

/// Everything but its checks and rules, for which there are [`compare_checks`](super::compare_checks) and
/// [`compare_rules`](super::compare_rules).
pub fn compare_tools(old: Version<'_>, new: Version<'_>) -> Vec<Finding> {
    let mut findings = annotations(old, new);
    findings.extend(with_stack(STACK_LEVELS, || {
        schema::compare(old, new).into_iter().chain(defaults::compare(old, new))
    }));
    findings.extend(files(old.policy, new.policy));
    findings.extend(meta(old.tool, new.tool));
    let texts = |tool: &Tool| {
        let titles = [&tool.title, &tool.annotations.title].map(|own| own.clone().unwrap_or_default());
        [tool.description.clone(), titles.join(" ").trim().to_owned(), sorted(tool.output_schema.as_ref())]
    };
    let names = ["its description", "its title", "its output schema"];
    for ((name, before), now) in names.into_iter().zip(texts(old.tool)).zip(texts(new.tool)) {
        findings.extend(Finding::reworded(name, &before, &now));
    }
    findings
}

fn sorted(schema: Option<&Value>) -> String {
    let Some(mut schema) = schema.cloned() else { return String::new() };
    schema.sort_all_objects();
    format!("{schema:#}").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Clients and bots' `read_only` lists go by these too, so they count where Noodle itself would not ask.
fn annotations(old: Version<'_>, new: Version<'_>) -> Vec<Finding> {
    let (before, now) = (&old.tool.annotations, &new.tool.annotations);
    let rank = |side: Version<'_>| match &side.tool.annotations {
        own if own.read_only() => (0, "read-only"),
        own if !own.destructive() => (1, "not destructive"),
        _ => (2, "destructive"),
    };
    let ((was, before_word), (is, now_word)) = (rank(old), rank(new));
    let asking = match (old.policy.ask_by_default, new.policy.ask_by_default) {
        (true, false) => Some((Verdict::Wider, "no longer asks for approval")),
        (false, true) => Some((Verdict::Narrower, "now asks for approval")),
        _ => None,
    };
    let said = (was != is).then(|| {
        let verdict = if is < was { Verdict::Wider } else { Verdict::Narrower };
        (verdict, format!("is now {now_word}, and was {before_word}"))
    });
    let mut findings = Vec::from_iter(
        match (said, asking) {
            (Some((own, said)), Some((other, asking))) => {
                Some(Finding::new(own.max(other), format!("it {said}, so it {asking}")))
            }
            (Some((verdict, what)), None) => Some(Finding::new(verdict, format!("it {what}"))),
            (None, asking) => asking.map(|(verdict, what)| Finding::new(verdict, format!("it {what}"))),
        }
        .map(|finding| finding.led_by(Lead::any_call())),
    );
    let hints = [before, now]
        .map(|own| format!("idempotent: {}, open world: {}", own.idempotent(), own.open_world()));
    findings.extend(Finding::reworded("its hints", &hints[0], &hints[1]));
    findings
}

/// What is done with a path, and where it starts from. Neither shows in the CEL.
fn files(old: &ToolPolicy, new: &ToolPolicy) -> Vec<Finding> {
    let accesses = |policy: &ToolPolicy| {
        let sites = policy.marks.iter().map(|site| (site.pointer.clone(), None, &site.mark));
        // Two branches of a union may have different marks at one pointer.
        let checks = policy.checks.iter().filter_map(|check| match &check.subject {
            Subject::Mark { mark, parts } => {
                Some((crate::pointer::pattern(parts.first()?), Some(check.cel.clone()), mark))
            }
            _ => None,
        });
        let files = sites.chain(checks).filter_map(|(pointer, cel, mark)| match mark {
            Mark::File(access) => Some((pointer, cel, *access)),
            _ => None,
        });
        files.collect::<Vec<_>>()
    };
    let (before, now) = (accesses(old), accesses(new));
    let (mut findings, mut told) = (Vec::new(), BTreeSet::new());
    for own @ (pointer, cel, was) in &before {
        let successors = now.iter().filter(|other| other.0 == *pointer && other.1 == *cel);
        for (_, _, is) in successors.filter(|_| !now.contains(own)) {
            let (verdict, why) = match (was, is) {
                (Access::Search, Access::Read | Access::Folder) => (Verdict::Narrower, ""),
                (Access::Edit, Access::Read) => {
                    (Verdict::Undecided, ": it changes nothing, but may read protected files")
                }
                _ => (Verdict::Wider, ""),
            };
            let what = format!("{pointer} now has the access `{is}`, and had `{was}`{why}");
            findings.extend(told.insert(what.clone()).then(|| Finding::new(verdict, what)));
        }
    }
    for overlay in &old.preparation.overlays {
        let mut same = new.preparation.overlays.iter().filter(|own| own.parts == overlay.parts);
        if let Some(steps) = overlay.parts.first().filter(|_| same.any(|own| own.base != overlay.base)) {
            let kept = |policy: &ToolPolicy| {
                let same = policy.preparation.overlays.iter().filter(|own| own.parts == overlay.parts);
                same.map(|own| own.base.clone()).collect::<Vec<_>>()
            };
            let what = format!("{} now starts from another folder", crate::pointer::pattern(steps));
            findings.extend((kept(old) != kept(new)).then(|| Finding::new(Verdict::Undecided, what)));
        }
    }
    findings
}

fn meta(old: &Tool, new: &Tool) -> Vec<Finding> {
    let all: BTreeSet<_> = old.meta.keys().chain(new.meta.keys()).map(String::as_str).collect();
    let changed = all.into_iter().map(|key| (key, old.meta.get(key), new.meta.get(key)));
    let findings =
        changed.filter(|(_, before, now)| before != now).map(|(key, before, now)| match (key, before, now) {
            (keys::RESOURCE_LIST, Some(list), _) => {
                Finding::new(Verdict::Wider, format!("its result is no longer filtered as {list}"))
            }
            (keys::RESOURCE_LIST, None, list) => {
                Finding::new(Verdict::Narrower, format!("its result is now filtered as {}", json!(list)))
            }
            (keys::TIMEOUT, ..) => {
                let [was, is] = [old, new].map(|tool| tool.timeout().unwrap_or_default().as_secs());
                let verdict = if is > was { Verdict::Wider } else { Verdict::Narrower };
                Finding::new(verdict, format!("a call may now take {is} seconds, and could take {was}"))
            }
            // A client may act on keys that Noodle does not know.
            _ => Finding::new(Verdict::Undecided, format!("its `_meta` has another {key:?}"))
                .showing(text_of(before), text_of(now)),
        });
    findings.collect()
}
