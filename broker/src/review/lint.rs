//! Things that load, and are probably not what was meant. Each is a sentence that ends with what to do.

mod parameters;

use std::collections::{BTreeMap, BTreeSet};

use noodle_policy::{
    Check, Source,
    diff::{few, parameters_read, pointless_rules},
};
use noodle_schemas::{each_schema, view};
pub use parameters::{Likeness, Parameter, kinds, marked, parameters};
use serde_json::Value;

use crate::{Catalog, CatalogTool};

/// What is amiss in some tools: a likely path, URL or id with no mark, no description, or a schema that a client
/// would reject. `is_reviewed` says which parameters of which provider are known to need no mark.
pub fn of_tools<'t>(
    tools: impl IntoIterator<Item = &'t CatalogTool>,
    is_reviewed: impl Fn(&str, &str) -> bool,
) -> Vec<String> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        let (provider, declared) = (&tool.manifest().id, tool.declared());
        let marked = marked(tool.policy());
        let unmarked =
            parameters(declared).into_iter().filter_map(|Parameter { pointer, name, looks_like, .. }| {
                let what = match looks_like
                    .filter(|_| !marked.contains(pointer.as_str()) && !is_reviewed(provider, &name))?
                {
                    Likeness::Path => "a path",
                    Likeness::Url => "a URL",
                    Likeness::Id(_) => "an id",
                };
                let or = if tool.loaded.takes_paths {
                    format!(", or list {name:?} under `reviewed`")
                } else {
                    String::new()
                };
                Some((format!("{pointer} looks like {what} but has no mark"), format!("mark it{or}")))
            });
        let undescribed = declared.description.trim().is_empty().then(|| {
            ("there is no description".to_owned(), "a model has only the name to choose by".to_owned())
        });
        let rejected = rejections(&tool.view().input_schema)
            .into_iter()
            .map(|(what, who)| (what, format!("{who} rejects that")));
        for (what, remedy) in unmarked.chain(undescribed).chain(rejected).collect::<BTreeSet<_>>() {
            found.entry((provider, what, remedy)).or_default().push(declared.name.as_str());
        }
    }
    let warning = |((provider, what, remedy), tools): (_, Vec<_>)| {
        format!("{provider}: {what}, in {}: {remedy}", tools.join(", "))
    };
    found.into_iter().map(warning).collect()
}

/// What the view of a schema cannot mend, and who minds it.
fn rejections(schema: &Value) -> Vec<(String, &'static str)> {
    let is_plain = |key: &str| {
        (1..=64).contains(&key.len())
            && key.bytes().all(|own| own.is_ascii_alphanumeric() || b"_.-".contains(&own))
    };
    let keys = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(|own| own.keys());
    let odd = keys.filter(|key| !is_plain(key)).map(|key| {
        (format!("the parameter {key:?} is not 1 to 64 letters, digits, `_`, `.` or `-`"), "Anthropic's API")
    });
    let mut found: Vec<_> =
        odd.chain(view::violations(schema).into_iter().map(|own| (own, "a strict client"))).collect();
    each_schema(&mut schema.clone(), |part| {
        let is_untyped = part.get("items").and_then(Value::as_object).is_some_and(|items| items.is_empty());
        found.extend(is_untyped.then(|| ("a list does not say what its items are".into(), "Gemini's API")));
    });
    found
}

/// The rules that another makes pointless, and those that leave out a tool like the ones that they are for.
/// `views` has each bot with its tools, and `is_own` says which rules are the operator's to change.
pub fn of_rules(views: &[(&str, &Catalog)], is_own: impl Fn(&str) -> bool) -> Vec<String> {
    // By rule: the rules that do its work, or `None` once it is seen to do some itself.
    let mut outdone = BTreeMap::<&str, Option<BTreeSet<&str>>>::new();
    for (bot, catalog) in views {
        for (rule, other) in catalog.tools().iter().flat_map(|tool| pointless_rules(tool.policy(), bot)) {
            match (outdone.entry(rule).or_insert_with(|| Some(BTreeSet::new())), other) {
                (Some(others), Some(other)) => drop(others.insert(other)),
                (others, _) => *others = None,
            }
        }
    }
    let pointless = outdone.into_iter().filter(|(rule, _)| is_own(rule)).filter_map(|(rule, others)| {
        let others = few(others?.into_iter().map(|own| format!("{own:?}")));
        Some(format!(
            "the rule {rule:?} decides nothing, since {others} applies whenever it does: remove one"
        ))
    });
    let mut distinct = Vec::<&Catalog>::new();
    for (_, catalog) in views {
        if !distinct.iter().any(|own| own.is_twin_of(catalog)) {
            distinct.push(catalog);
        }
    }
    let gaps: BTreeSet<_> = distinct.into_iter().flat_map(|catalog| left_out(catalog, &is_own)).collect();
    pointless.chain(gaps).collect()
}

/// A sibling is a tool of the same provider that has every parameter which the rule reads, and is as harmless.
fn left_out(catalog: &Catalog, is_own: impl Fn(&str) -> bool) -> Vec<String> {
    let mut rules = BTreeMap::<(&str, &str), (&Check, Vec<&CatalogTool>)>::new();
    for tool in catalog.tools() {
        for check in tool.policy().checks() {
            if let Source::Rule { name, effect } = check.source()
                && *effect != noodle_policy::Effect::Allow
                && is_own(name)
            {
                rules.entry((name, &tool.manifest().id)).or_insert((check, Vec::new())).1.push(tool);
            }
        }
    }
    let warnings = rules.into_iter().filter_map(|((rule, provider), (check, covered))| {
        let read = Some(parameters_read(check)).filter(|read| !read.is_empty())?;
        let is_sibling = |tool: &CatalogTool| {
            tool.manifest().id == provider
                && covered.iter().any(|own| own.is_read_only() == tool.is_read_only())
                && read.iter().all(|key| {
                    tool.view().input_schema.get("properties").is_some_and(|own| own.get(key).is_some())
                })
                && !tool.policy().checks().any(|own| own.cel() == check.cel())
        };
        let siblings = few(catalog.tools().iter().filter(|tool| is_sibling(tool)).map(|tool| tool.path()));
        let read = few(read.iter().map(|own| format!("`{own}`")));
        (!siblings.is_empty()).then(|| {
            format!("the rule {rule:?} reads {read}, which {siblings} also has: add that to its `tools`")
        })
    });
    warnings.collect()
}
