//! Defaults that are filled in. They decide what a check sees of a call that leaves an argument out.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Finding, Lead, Verdict, Version,
    lead::Blame,
    sample::{Wish, Wishes},
};
use crate::{
    Check, ToolPolicy,
    cel::{Form, Syntax, Tree},
    diff::formula::place,
    schema::NodeId,
};

/// Each default, by the pointer of its object's schema and its key.
fn defaults(policy: &ToolPolicy) -> BTreeMap<(&str, &str), &Value> {
    let schema = &policy.schema;
    let filled = policy.preparation.defaults.iter().filter_map(|(id, key)| {
        let node = schema.node(*id);
        Some(((node.pointer.as_str(), key.as_str()), schema.default(*node.properties.get(key)?)?))
    });
    filled.collect()
}

pub(super) fn compare(old: Version<'_>, new: Version<'_>) -> Vec<Finding> {
    let (before, now) = (defaults(old.policy), defaults(new.policy));
    let declared = |side: Version<'_>, (object, key): (&str, &str)| {
        side.tool.input_schema.pointer(object)?.get("properties")?.get(key).cloned()
    };
    let finding = |(object, key): (&str, &str), what: String| {
        let mut place: Vec<_> = object.split("/properties/").skip(1).map(str::to_owned).collect();
        place.push(key.into());
        let lead = Lead::new(vec![Wishes::from([(place, Wish::Absent)])], Blame::Anything);
        Finding::new(Verdict::Undecided, format!("a call without `{key}` {what}")).led_by(lead)
    };
    let mut findings = Vec::new();
    for (at, value) in &before {
        match now.get(at) {
            Some(own) if own == value => {}
            Some(own) => {
                findings.push(finding(*at, format!("is now checked as if it had {own}, and not {value}")))
            }
            None if is_unnoticed(*at, value, declared(old, *at), old.policy, new.policy) => {}
            None => findings.push(Finding {
                is_side_effect: true,
                ..finding(*at, format!("is no longer checked as if it had {value}"))
            }),
        }
    }
    for (at, value) in now.iter().filter(|(at, _)| !before.contains_key(at)) {
        let had_none = declared(old, *at).is_some_and(|own| {
            own.get("default") != declared(new, *at).as_ref().and_then(|own| own.get("default"))
        });
        if had_none
            && (old.policy.checks().any(|check| may_see(check, at.1)) || is_required(old.policy, at.1))
        {
            findings.push(finding(*at, format!("is now checked as if it had {value}")));
        }
    }
    findings
}

fn is_required(policy: &ToolPolicy, key: &str) -> bool {
    policy.schema.node(NodeId::ROOT).requires(key)
}

/// Whether a call fares the same under the new policy with this default and without it.
fn is_unnoticed(
    (object, key): (&str, &str),
    value: &Value,
    declared: Option<Value>,
    old: &ToolPolicy,
    new: &ToolPolicy,
) -> bool {
    let options = jsonschema::options().with_draft(old.schema.draft).should_validate_formats(false).offline();
    let root = old.schema.node(NodeId::ROOT);
    object.is_empty()
        && root.all.is_empty()
        && root.unions.is_empty()
        && !value.is_object()
        && !new.checks().any(|check| may_see(check, key))
        && declared.is_some_and(|schema| options.build(&schema).is_ok_and(|own| own.is_valid(value)))
}

/// Whether a check names a key, or looks at the arguments as a whole.
fn may_see(check: &Check, key: &str) -> bool {
    fn sees(tree: &Tree, key: &str) -> bool {
        match &tree.form {
            Form::Field { of, name, .. } | Form::Has { of, name } if place(of) == Some(Vec::new()) => {
                name == key
            }
            Form::Name(name) => name == "args",
            Form::Call { name, .. } if name == "values_of" => true,
            _ => tree.children().into_iter().any(|part| sees(part, key)),
        }
    }
    Syntax::parse_generated(&check.cel).map_or(true, |syntax| sees(&syntax.tree, key))
}
