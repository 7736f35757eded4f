//! Turns a check that did not pass into a refusal that names the argument at fault.

use noodle_schemas::{Mark, Refusal, RefusalCode};
use serde_json::Value;
use smallvec::SmallVec;

use crate::{
    Check, Source, address,
    cel::{self, Call},
    check::Subject,
    pointer::{self, Step},
    wording::{argument, cut, quoted, refusal},
};

/// The pointer and the value at which the check that has just been false stopped.
pub(crate) fn culprit<'a>(steps: &[Step], call: &Call<'a>) -> (String, Option<&'a Value>) {
    let (mut pointer, mut value) = (String::new(), Some(call.arguments));
    let mut positions = (0..).map(cel::position);
    for step in steps {
        let position = if step.is_loop() { positions.next().flatten() } else { None };
        value = match (step, value, position) {
            (Step::Key(key), ..) => {
                pointer::push_key(&mut pointer, key);
                value.and_then(|value| step.get(value))
            }
            (Step::Index(index), ..) => {
                pointer::push_index(&mut pointer, *index);
                value.and_then(|value| step.get(value))
            }
            (Step::Items(from), Some(Value::Array(items)), Some(position)) => {
                pointer::push_index(&mut pointer, from + position);
                items.get(from + position)
            }
            (Step::Entries, Some(Value::Object(members)), Some(position)) => {
                members.iter().nth(position).map(|(key, member)| {
                    pointer::push_key(&mut pointer, key);
                    member
                })
            }
            (Step::Instances(node), _, Some(position)) => {
                let (mut seen, mut found) = (0, None);
                call.schema.instances(*node, call.arguments, &mut |trail, value| {
                    if seen == position {
                        (pointer, found) = (trail.pointer(), Some(value));
                    }
                    seen += 1;
                });
                found
            }
            _ => return (pointer, None),
        };
    }
    (pointer, value.filter(|value| !value.is_null()))
}

/// For a mark's or an author's check that is false.
pub(crate) fn unmet(check: &Check, call: &Call<'_>) -> Refusal {
    let refusal = match &check.subject {
        Subject::Mark { mark, parts } => unmet_mark(mark, parts, call),
        Subject::Author { steps, written } => {
            let (pointer, _) = culprit(steps, call);
            let message = check.message.clone().unwrap_or_else(|| {
                format!("{} must satisfy `{}`, where it is `self`.", argument(&pointer), cut(written, 500))
            });
            refusal(RefusalCode::CheckFailed, pointer, message)
        }
        Subject::Rule => Refusal::new(RefusalCode::Denied, ""),
    };
    refusal.by(&check.cel)
}

fn unmet_mark(mark: &Mark, parts: &[Vec<Step>], call: &Call<'_>) -> Refusal {
    let (mut texts, mut last) = (SmallVec::<[_; 2]>::new(), String::new());
    for steps in parts {
        let (pointer, value) = culprit(steps, call);
        let text = value.and_then(crate::prepare::id_text);
        let problem = match &text {
            None if parts.len() > 1 => "is missing. The parts of this id are given together.",
            None => "is required here, so that it can be checked.",
            Some(text) if parts.len() > 1 && (text.is_empty() || text.contains('/')) => {
                "is one part of an id: it cannot be empty or contain `/`."
            }
            Some(_) => "",
        };
        if !problem.is_empty() {
            let message = format!("{} {problem}", argument(&pointer));
            return refusal(RefusalCode::InvalidArguments, pointer, message);
        }
        texts.extend(text);
        last = pointer;
    }
    let value = match texts.as_slice() {
        [only] => quoted(only),
        all => quoted(&all.join("/")),
    };
    let (code, message) = match mark {
        Mark::Resource { kind } => (
            RefusalCode::NotAssigned,
            ["The ", kind, " ", &value, " is not assigned to you. Use one that is."].concat(),
        ),
        Mark::Url { kind } => {
            let url = texts.first().and_then(|text| address::parse(text).ok());
            let host = url.as_ref().and_then(|url| url.host_str()).map_or(value, quoted);
            (
                RefusalCode::NotAssigned,
                ["The ", kind, " ", &host, " is not assigned to you. Use a URL on one that is."].concat(),
            )
        }
        Mark::File(_) => (
            RefusalCode::OutsideWorkspace,
            ["The path ", &value, " is outside your workspace. Use a path inside it."].concat(),
        ),
        Mark::Conversation => (
            RefusalCode::NotMember,
            ["You do not belong to a conversation ", &value, ". Use one that you belong to."].concat(),
        ),
        Mark::ConversationLink => (
            RefusalCode::NotPosted,
            ["Nobody sent the link ", &value, " in this conversation. Use a link exactly as it was sent."]
                .concat(),
        ),
    };
    refusal(code, last, message)
}

/// For a `deny` rule that is true.
pub(crate) fn denied(name: &str, rule: &Check) -> Refusal {
    let message = rule
        .message
        .clone()
        .unwrap_or_else(|| ["The operator's rule ", &quoted(name), " refuses this call."].concat());
    Refusal::new(RefusalCode::Denied, message).by(name)
}

/// For any check that has no verdict.
pub(crate) fn unevaluated(check: &Check, error: &str) -> Refusal {
    let message = format!(
        "The call is refused because the {} could not be evaluated on these arguments: {error}.",
        check.source
    );
    let refusal = Refusal::new(RefusalCode::EvaluationError, message);
    let before_loops =
        |steps: &[Step]| pointer::pattern(steps.split(Step::is_loop).next().unwrap_or_default());
    match (&check.source, &check.subject) {
        (Source::Rule { name, .. }, _) => refusal.by(name),
        (_, Subject::Mark { parts, .. }) => {
            refusal.at(parts.last().map(|steps| before_loops(steps)).unwrap_or_default()).by(&check.cel)
        }
        (_, Subject::Author { steps, .. }) => refusal.at(before_loops(steps)).by(&check.cel),
        (_, Subject::Rule) => refusal,
    }
}
