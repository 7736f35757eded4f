//! A decision with its reasons: every check, what it read, and how it came out.

use serde::Serialize;
use serde_json::Value;

use crate::{
    Check, Decision, Facts, Source, ToolPolicy, blame,
    cel::{self, Call, Form, Path, Syntax, Tree},
    check::Subject,
    wording::cut,
};

/// Why a call was decided as it was.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// What [`ToolPolicy::decide`] gives.
    pub decision: Decision,
    /// Every check that applies to the bot, including those after the one that decided.
    pub checks: Vec<CheckReport>,
}

/// How one check came out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckReport {
    /// Its text.
    pub cel: String,
    /// Where it came from.
    pub source: Source,
    /// What it reads, by its name in the CEL, and then the item that failed a loop, by its pointer.
    /// What is absent is null, and what is long is cut.
    pub values: Vec<(String, Value)>,
    /// Its verdict.
    pub outcome: Outcome,
}

/// The value of a check's CEL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// A mark or author's check passes; a rule takes effect.
    True,
    /// A mark or author's check refuses; a rule does nothing.
    False,
    /// It could not be evaluated, which refuses.
    Error(String),
}

impl ToolPolicy {
    /// Decides a call as [`decide`](Self::decide) does, and reports on every check.
    pub fn explain(&self, bot: &str, arguments: &Value, facts: &dyn Facts) -> Explanation {
        let decision = self.decide(bot, arguments, facts);
        let call = self.call(bot, arguments, facts);
        cel::refill();
        Explanation {
            decision,
            checks: self
                .checks()
                .filter(|check| check.applies_to(bot))
                .map(|check| report(check, &call))
                .collect(),
        }
    }
}

fn report(check: &Check, call: &Call<'_>) -> CheckReport {
    let outcome = match check.program.run(call) {
        Ok(true) => Outcome::True,
        Ok(false) => Outcome::False,
        Err(error) => Outcome::Error(error),
    };
    let mut values = Vec::new();
    if let Ok(syntax) = Syntax::parse_generated(&check.cel) {
        read(&syntax.tree, call, &mut values);
    }
    let places = match &check.subject {
        Subject::Mark { parts, .. } if outcome == Outcome::False => parts.as_slice(),
        Subject::Author { steps, .. } if outcome == Outcome::False => std::slice::from_ref(steps),
        _ => &[],
    };
    for steps in places.iter().filter(|steps| steps.iter().any(|step| step.is_loop())) {
        let (pointer, value) = blame::culprit(steps, call);
        values.push((cut(&pointer, 200).into_owned(), value.map_or(Value::Null, |value| shorten(value, 0))));
    }
    CheckReport { cel: check.cel.clone(), source: check.source.clone(), values, outcome }
}

/// Adds the longest paths in a tree, each once.
fn read(tree: &Tree, call: &Call<'_>, values: &mut Vec<(String, Value)>) {
    let path = match &tree.form {
        Form::Has { of, name } | Form::Field { of, name, .. } => {
            Path::of(of, None).map(|path| path.with_key(name))
        }
        Form::Call { name, .. } if name == "values_of" => Some(Path::arguments()),
        _ => Path::of(tree, None),
    };
    let Some(path) = path else {
        return tree.children().into_iter().for_each(|child| read(child, call, values));
    };
    let name = path.to_string();
    if values.iter().all(|(known, _)| *known != name) {
        let value =
            path.json(call).map(|value| shorten(value, 0)).or_else(|| path.text(call).map(Value::from));
        values.push((name, value.unwrap_or_default()));
    }
}

fn shorten(value: &Value, depth: usize) -> Value {
    const ENTRIES: usize = 8;
    let more = |count: usize| (count > ENTRIES).then(|| Value::from(format!("… {} more", count - ENTRIES)));
    match value {
        Value::String(text) => cut(text, 200).into(),
        Value::Array(_) | Value::Object(_) if depth == 3 => "…".into(),
        Value::Array(items) => {
            items.iter().take(ENTRIES).map(|item| shorten(item, depth + 1)).chain(more(items.len())).collect()
        }
        Value::Object(members) => {
            let shown =
                members.iter().take(ENTRIES).map(|(key, member)| (cut(key, 100), shorten(member, depth + 1)));
            shown.chain(more(members.len()).map(|more| ("…".into(), more))).collect()
        }
        _ => value.clone(),
    }
}
