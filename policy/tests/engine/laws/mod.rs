//! What must hold for every input. The seeded tests and the fuzz targets both run these.
//!
//! Each law says whether its input got as far as the interesting part, so that a test can tell that it is
//! not passing on nothing.

mod dice;
mod expression;
mod model;
mod spec;
mod wild;

use cel_interpreter::{Context, parser::PrattParser};
use dice::Dice;
use noodle_policy::{Decision, Effect, Facts, IdSet, LoadError, Outcome, Prepared, Rule, ToolPolicy};
use noodle_schemas::{Mark, RefusalCode};
use serde_json::Value;
use spec::Spec;

use crate::rig::{World, cel, deny, load, load_with, prepare};

fn world(assignments: &model::Assignments) -> World {
    World(assignments.iter().map(|(kind, entries)| ((*kind).to_owned(), entries.iter().collect())).collect())
}

/// The engine names and refuses what the model does, and taking an assignment away allows nothing new.
pub fn marks_agree_with_the_model(bytes: &[u8]) -> bool {
    const ENTRIES: [&str; 8] = ["*", "*/*", "mine", "ADA", "a*", "acme/docs-*", "/*", "*/a*i"];
    let dice = &mut Dice(bytes);
    let spec = Spec::root(dice);
    let (schema, arguments) = (spec.schema(dice), spec.value(dice, 0));
    let mut assignments = model::Assignments::from(
        ["repo", "user"].map(|kind| (kind, dice.several(5, |dice| dice.word(&ENTRIES)))),
    );
    let policy = load(&schema);
    let context = format!("{schema}\n{arguments}\n{:#?}", cel(&policy));

    let mut marked = model::Marked::new();
    model::find_marked(&spec, &arguments, "", &mut marked);
    let prepared = prepare(&policy, arguments).unwrap_or_else(|refusal| panic!("{refusal}\n{context}"));
    let mut named: Vec<_> = prepared.named().iter().map(|named| &named.pointer).collect();
    named.sort();
    named.dedup();
    assert_eq!(named, marked.keys().collect::<Vec<_>>(), "{context}");

    let mut was_allowed = true;
    loop {
        let forbidden = model::forbidden(&marked, &assignments);
        match policy.decide("coder", prepared.arguments(), &world(&assignments)) {
            Decision::Allow => {
                assert!(forbidden.is_empty() && was_allowed, "{forbidden:?} {assignments:?}\n{context}")
            }
            Decision::Deny(refusal)
                if forbidden.contains(&&*refusal.pointer) && refusal.code != RefusalCode::EvaluationError =>
            {
                was_allowed = false
            }
            other => panic!("{other:?} {forbidden:?} {assignments:?}\n{context}"),
        }
        if assignments.values_mut().find_map(Vec::pop).is_none() {
            return !marked.is_empty();
        }
    }
}

/// The indexed set covers what the plain definition of `*` does.
pub fn wildcards_agree_with_the_model(bytes: &[u8]) -> bool {
    let dice = &mut Dice(bytes);
    let entries =
        dice.several(8, |dice| dice.several(4, |dice| dice.word(&["*", "*", "a", ".", "/", "é"])).concat());
    let id = dice.several(6, |dice| dice.word(&["a", "a", ".", ".", "/", "é", "b"])).concat();
    let expected = entries.iter().any(|entry| model::covers(entry.as_bytes(), id.as_bytes()));
    assert_eq!(IdSet::from_iter(&entries).contains(&id), expected, "{entries:?} {id:?}");
    expected
}

/// Prepares arguments, and requires that preparing the result changes nothing.
fn prepare_twice(policy: &ToolPolicy, arguments: Value, context: &Value) -> Option<Prepared> {
    let once = prepare(policy, arguments.clone()).ok()?;
    assert_eq!(prepare(policy, once.arguments().clone()).as_ref(), Ok(&once), "{context}\n{arguments}");
    Some(once)
}

/// Whatever `prepare` lets through is valid, and normalizing it again changes nothing.
pub fn normalizing_is_idempotent(bytes: &[u8]) -> bool {
    let dice = &mut Dice(bytes);
    let spec = Spec::root(dice);
    let (schema, mut arguments) = (spec.schema(dice), spec.value(dice, 0));
    wild::slip(dice, &mut arguments);
    let arguments = serde_json::from_slice(dice.rest()).unwrap_or(arguments);
    let Some(prepared) = prepare_twice(&load(&schema), arguments.clone(), &schema) else { return false };
    assert!(jsonschema::is_valid(&schema, prepared.arguments()), "{schema}\n{arguments}");
    *prepared.arguments() != arguments
}

fn assert_well_formed(errors: &[LoadError]) {
    for error in errors {
        let spot =
            error.expression.as_ref().zip(error.span.clone()).map(|(expression, span)| expression.get(span));
        assert!(spot != Some(None) && !error.to_string().is_empty(), "{error:?}");
    }
}

/// Any schema loads or says why not. If it loads, its marks pass only when every named value is the bot's,
/// and they refuse a string only when some named value is not.
pub fn any_schema_checks_what_it_names(bytes: &[u8]) -> bool {
    let dice = &mut Dice(bytes);

    let schema = if dice.one_in(16) {
        serde_json::from_slice(dice.rest()).unwrap_or_default()
    } else {
        wild::schema(dice)
    };
    let Ok(policy) = load_with(&schema, &[], Vec::new()).inspect_err(|errors| assert_well_formed(errors))
    else {
        return false;
    };
    let dice = &mut Dice(bytes);
    let calls = (0..6).map(|_| wild::near(dice, &schema, &schema, 5));
    let (world, mut named_any) = (World::default(), false);
    for prepared in calls.filter_map(|arguments| prepare(&policy, arguments).ok()) {
        let is_own = |named: &noodle_policy::Named| match &named.mark {
            Mark::Resource { kind } => Some(policy.is_assigned(kind, &named.value, &world)),
            Mark::File(_) => world.in_workspace(&named.value),
            _ => None,
        };
        let explanation = policy.explain("coder", prepared.arguments(), &world);
        let of_marks = explanation
            .checks
            .iter()
            .filter(|check| matches!(check.source, noodle_policy::Source::Mark { .. }));
        if let Some(own) = prepared.named().iter().map(is_own).collect::<Option<Vec<_>>>() {
            let outcomes: Vec<_> = of_marks.map(|check| &check.outcome).collect();
            let is_sound = outcomes.iter().any(|outcome| **outcome != Outcome::True) || !own.contains(&false);
            // Where a mark may apply, a value of another type is not named, and may be refused.
            let blames_text = matches!(&explanation.decision, Decision::Deny(refusal) if refusal.code != RefusalCode::CheckFailed
    && refusal.code != RefusalCode::EvaluationError && prepared.arguments().pointer(&refusal.pointer).is_some_and(Value::is_string));
            let is_fair = !blames_text || own.contains(&false);
            assert!(is_sound && is_fair, "{schema}\n{prepared:?}\n{explanation:#?}");
            named_any |= !own.is_empty();
        }
    }
    named_any
}

/// A rule loads or says why not. If it loads, only a value can make it fail, and never a type or an absence.
pub fn a_rule_that_loads_has_no_type_error(bytes: &[u8]) -> bool {
    let dice = &mut Dice(bytes);
    let spec = Spec::root(dice);
    let schema = spec.schema(dice);
    let mut calls: Vec<_> = (0..4).map(|_| spec.value(dice, 0)).collect();
    wild::slip(dice, &mut calls[0]);
    let condition = match dice.below(16) {
        14 => expression::soup(dice),
        15 => String::from_utf8_lossy(dice.rest()).into_owned(),
        _ => expression::condition(dice, &[("args".to_owned(), &spec)], 3),
    };
    let Ok(policy) =
        load_with(&schema, &[], deny(&condition)).inspect_err(|errors| assert_well_formed(errors))
    else {
        return false;
    };
    for prepared in calls.into_iter().filter_map(|arguments| prepare_twice(&policy, arguments, &schema)) {
        let outcome =
            policy.explain("coder", prepared.arguments(), &World::default()).checks.pop().unwrap().outcome;
        if let Outcome::Error(error) = outcome {
            let is_of_literal_map =
                condition.contains('{') && (error.contains("key") || error.contains("Key"));
            let is_of_value = ["out of bounds", "Error executing function", "takes more than"]
                .iter()
                .any(|words| error.contains(words));
            assert!(
                is_of_value || is_of_literal_map,
                "{error}\n{condition}\n{schema}\n{}",
                prepared.arguments()
            );
        }
    }
    true
}

/// Arguments as the unmodified interpreter needs them to mean the same. `None` where it cannot: with a null.
fn for_stock_cel(value: &Value) -> Option<cel_interpreter::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number
            .as_f64()
            .map(|float| if float.fract() == 0.0 { (float as i64).into() } else { float.into() })?,
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(for_stock_cel).collect::<Option<Vec<_>>>()?.into(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| Some((key.clone(), for_stock_cel(member)?)));
            members.collect::<Option<std::collections::HashMap<_, _>>>()?.into()
        }
    })
}

/// Rewriting and indexing change no answer: each rule is what its text is to the unmodified interpreter, and
/// the decision is what evaluating every rule gives.
pub fn rules_mean_what_their_text_says(bytes: &[u8], stock: &Context<'_, '_>) -> bool {
    let dice = &mut Dice(bytes);
    let spec = Spec::root(dice);
    let (schema, arguments) = (spec.schema(dice), spec.value(dice, 0));
    let rules = (0..4).map(|index| {
        let effect = *dice.pick(&[Effect::Ask, Effect::Deny, Effect::Allow]);
        Rule::new(
            &index.to_string(),
            "p",
            effect,
            &expression::condition(dice, &[("args".to_owned(), &spec)], 2),
        )
    });
    let rules: Vec<_> = rules.filter(|rule| load_with(&schema, &[], vec![rule.clone()]).is_ok()).collect();
    let policy = load_with(&schema, &[], rules.clone()).unwrap();
    let arguments = prepare(&policy, arguments).unwrap().into_parts().0;
    let explanation = policy.explain(
        "coder",
        &arguments,
        &world(&["repo", "user"].map(|kind| (kind, vec!["*", "*/*"])).into()),
    );
    let (marks, reports) = explanation.checks.split_at(explanation.checks.len() - rules.len());

    let is_true = |effect| {
        rules
            .iter()
            .zip(reports)
            .any(|(rule, report)| rule.effect == effect && report.outcome == Outcome::True)
    };
    let refuses = is_true(Effect::Deny)
        || marks.iter().any(|report| report.outcome != Outcome::True)
        || reports.iter().any(|report| matches!(report.outcome, Outcome::Error(_)));
    let decided = (
        matches!(explanation.decision, Decision::Deny(_)),
        matches!(explanation.decision, Decision::Ask { .. }),
    );
    assert_eq!(decided, (refuses, !refuses && is_true(Effect::Ask)), "{arguments}\n{explanation:#?}");

    let Some(converted) = for_stock_cel(&arguments) else { return false };
    let mut scope = stock.new_inner_scope();
    scope.add_variable_from_value("args", converted);
    let mut compared = false;
    for report in reports {
        let parsed = PrattParser::new().enable_optional_syntax(true).parse(&report.cel).unwrap();
        if let Ok(cel_interpreter::Value::Bool(expected)) = scope.resolve(&parsed) {
            assert_eq!(
                report.outcome,
                if expected { Outcome::True } else { Outcome::False },
                "{}\n{arguments}",
                report.cel
            );
            compared = true;
        }
    }
    compared
}
