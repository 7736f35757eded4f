//! Writes the CEL for each site.

use noodle_schemas::Mark;
use serde_json::Value;

use super::sites::{Guard, Leg, Purpose, Site};
use crate::{
    cel::text::{self, Variables},
    check::{Source, Subject},
    error::Fault,
    pointer::{self, Step},
    schema::Schema,
};

/// A check that has its text and is not compiled yet.
#[derive(Debug)]
pub(crate) struct Draft {
    pub cel: String,
    pub source: Source,
    pub message: Option<String>,
    pub subject: Subject,
}

/// The checks for a schema's sites. Links come after conversations, and authors' checks after all marks.
pub(crate) fn drafts(schema: &Schema, sites: &[Site<'_>]) -> Result<Vec<Draft>, Fault> {
    let mut ordered: Vec<_> = sites.iter().collect();
    ordered.sort_by_key(|site| match site.purpose {
        Purpose::Mark(Mark::ConversationLink) => 1,
        Purpose::Mark(_) => 0,
        Purpose::Author(..) => 2,
    });
    ordered.into_iter().map(|site| draft(schema, site, sites)).collect()
}

fn draft(schema: &Schema, site: &Site<'_>, sites: &[Site<'_>]) -> Result<Draft, Fault> {
    let steps = site.steps();
    let pointer = pointer::pattern(&steps);
    Ok(match &site.purpose {
        Purpose::Mark(mark) => {
            let writer = Writer::along(schema, &site.legs, "");
            let mut operands = vec![writer.value.clone()];
            if **mark == Mark::ConversationLink {
                operands.insert(0, Writer::along(schema, &conversation_for(site, sites)?.legs, "").value);
            }
            let subject = Subject::Mark { mark: (*mark).clone(), parts: vec![steps] };
            Draft {
                cel: writer.finish(&question(mark, &operands)),
                source: Source::Mark { pointer },
                message: None,
                subject,
            }
        }
        Purpose::Author(check, ..) => {
            let writer = Writer::along(schema, &site.legs, &check.check);
            let condition = text::with_self(&check.check, &writer.value);
            let cel = if writer.text.ends_with("|| ") {
                writer.finish(&format!("({condition})"))
            } else {
                writer.finish(&condition)
            };
            let subject = Subject::Author { steps, written: check.check.clone() };
            Draft { cel, source: Source::Author { pointer }, message: check.message.clone(), subject }
        }
    })
}

/// What a mark asks about its values.
pub(super) fn question(mark: &Mark, operands: &[String]) -> String {
    let operands = operands.join(", ");
    match mark {
        Mark::Resource { kind } => format!("assigned({}, {operands})", text::literal(kind)),
        Mark::Url { kind } => format!("assigned({}, host({operands}))", text::literal(kind)),
        Mark::File(_) => format!("in_workspace({operands})"),
        Mark::Conversation => format!("member({operands})"),
        Mark::ConversationLink => format!("posted({operands})"),
    }
}

/// The conversation that is nearest to a link, and has one value for each of the link's.
fn conversation_for<'a, 's>(link: &Site<'s>, sites: &'a [Site<'s>]) -> Result<&'a Site<'s>, Fault> {
    let shared =
        |site: &Site<'_>| site.legs.iter().zip(&link.legs).take_while(|(left, right)| left == right).count();
    let candidates = sites.iter().filter(|site| {
        matches!(site.purpose, Purpose::Mark(Mark::Conversation))
            && !site.legs.iter().skip(shared(site)).any(|leg| matches!(leg, Leg::Go(step) if step.is_loop()))
    });
    // Among those as near, one that is sure to be there beats one in a group that may be left out.
    let rank = |site: &Site<'_>| (shared(site), std::cmp::Reverse(site.steps().len()));
    let fault = |message: &str, help: &str| Fault::new(message).help(help).at(&link.node.pointer);
    let nearest = candidates.clone().max_by_key(|site| rank(site)).ok_or_else(|| {
        fault(
            "a link needs a conversation in the same call",
            "add a parameter with the format noodle-conversation",
        )
    })?;
    if candidates.into_iter().any(|site| rank(site) == rank(nearest) && site.steps() != nearest.steps()) {
        return Err(fault(
            "this link could belong to more than one conversation",
            "put it in one object with its conversation",
        ));
    }
    Ok(nearest)
}

/// Writes the guards and loops that lead to a value.
pub(super) struct Writer<'t> {
    pub text: String,
    /// The expression for the value that has been reached.
    pub value: String,
    variables: Variables<'t>,
}

impl<'t> Writer<'t> {
    pub fn new(avoided: &'t str) -> Self {
        Self {
            text: String::new(),
            value: "args".to_owned(),
            variables: Variables { avoided, made: Vec::new() },
        }
    }

    fn along(schema: &Schema, legs: &[Leg<'_>], avoided: &'t str) -> Self {
        let mut writer = Self::new(avoided);
        for leg in legs {
            match leg {
                Leg::Go(step) => writer.go(schema, step),
                Leg::Unless(guard) => {
                    let reasons = writer.reasons(guard);
                    writer.text.extend(reasons.iter().flat_map(|reason| [reason, " || "]));
                }
            }
        }
        writer
    }

    pub fn go(&mut self, schema: &Schema, step: &Step) {
        let (range, stem) = match step {
            Step::Key(_) | Step::Index(_) => return self.value = text::step(&self.value, step),
            Step::Items(0) => (self.value.clone(), "item"),
            Step::Items(from) => (format!("skip({}, {from})", self.value), "item"),
            Step::Entries => (self.value.clone(), "key"),
            Step::Instances(id) => {
                (format!("values_of({})", text::literal(&format!("#{}", schema.node(*id).pointer))), "node")
            }
        };
        let variable = self.variables.next(stem);
        self.text += &format!("{range}.all({variable}, ");
        self.value = if *step == Step::Entries { format!("{range}[{variable}]") } else { variable };
    }

    /// The conditions of which any one means that there is nothing to check.
    fn reasons(&self, guard: &Guard<'_>) -> Vec<String> {
        let value = &self.value;
        let key = self.variables.made.last().map_or("", String::as_str);
        let matches = |pattern: &str| format!("{key}.matches({})", text::literal(pattern));
        match guard {
            Guard::Missing(key) => vec![format!("!{}", text::has(value, key))],
            Guard::NoItem(index) => vec![format!("size({value}) <= {index}")],
            Guard::Null => vec![format!("{value} == null")],
            Guard::NotOf(kinds) => {
                vec![
                    kinds
                        .cel_names()
                        .map(|name| format!("type({value}) != {name}"))
                        .collect::<Vec<_>>()
                        .join(" && "),
                ]
            }
            Guard::OtherTag { tag, present, mixed } => {
                let (has, other) = (
                    text::has(value, &tag.key),
                    text::one_of(&text::member(value, &tag.key), &tag.values, true),
                );
                let reason = match (tag.required, present) {
                    (false, _) => format!("{has} && {other}"),
                    (true, true) => other,
                    (true, false) => format!("!{has} || {other}"),
                };
                vec![if *mixed { format!("type({value}) == map && ({reason})") } else { reason }]
            }
            Guard::KeyAmong(names, patterns) => {
                let names: Vec<Value> = names.iter().map(|name| (*name).into()).collect();
                let named = (!names.is_empty()).then(|| text::one_of(key, &names, false));
                named.into_iter().chain(patterns.iter().map(|pattern| matches(pattern))).collect()
            }
            Guard::KeyUnlike(pattern) => vec![format!("!{}", matches(pattern))],
        }
    }

    pub fn finish(self, condition: &str) -> String {
        [&self.text, condition, &")".repeat(self.variables.made.len())].concat()
    }
}
