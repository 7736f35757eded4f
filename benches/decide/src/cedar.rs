//! Cedar: policies and entities are parsed once, and a request is built from only the arguments that are read.

use std::collections::{HashMap, HashSet};

use cedar_policy::{
    Authorizer, Context, Decision, Entities, Entity, EntityUid, PolicySet, Request, RestrictedExpression,
};
use serde_json::Value;

use crate::{
    Decider,
    workloads::{BOT, CONVERSATIONS, Limit, Policy, SECRET_LIKE, URL_PREFIX, Workload, tool_name},
};

const ASSIGNED: &str = "principal.assigned.contains(context.resource)";

fn uid(kind: &str, id: &str) -> EntityUid {
    format!("{kind}::{id:?}").parse().unwrap()
}

fn string(text: &str) -> RestrictedExpression {
    RestrictedExpression::new_string(text.to_owned())
}

fn policies(workload: &Workload, limits: &[&Limit]) -> PolicySet {
    let condition = match workload.policy {
        Policy::Basic => format!(
            r#"{ASSIGNED} && principal.conversations.contains(context.conversation) && context.url like "{URL_PREFIX}*""#
        ),
        Policy::Nested => "principal.assigned.containsAll(context.resources)".to_owned(),
        Policy::Wildcard => format!("{ASSIGNED} || principal.owners.contains(context.owner)"),
        Policy::Pattern => format!("{ASSIGNED} && !(context.path like {SECRET_LIKE:?})"),
        Policy::Rules { .. } => ASSIGNED.to_owned(),
    };
    let forbid = |limit: &&Limit| {
        let action = if workload.is_sliced() {
            String::new()
        } else {
            format!(" == {}", uid("Action", &tool_name(limit.tool)))
        };
        format!(
            "forbid(principal, action{action}, resource) when {{ context.branch == {:?} && context.amount > {} }};",
            limit.branch, limit.amount
        )
    };
    let forbids: String = limits.iter().map(forbid).collect();
    format!("permit(principal, action, resource) when {{ {condition} }};{forbids}").parse().unwrap()
}

/// Cedar has no loops and cannot take a string apart, so the host does both for it.
fn context(policy: Policy, arguments: &Value) -> Context {
    let text = |value: &Value| string(value.as_str().unwrap());
    let field = |key: &str| (key.to_owned(), text(&arguments[key]));
    let pairs = match policy {
        Policy::Basic => vec![field("resource"), field("conversation"), field("url")],
        Policy::Nested => {
            let resources = arguments["items"].as_array().unwrap().iter().map(|item| text(&item["resource"]));
            vec![("resources".to_owned(), RestrictedExpression::new_set(resources))]
        }
        Policy::Wildcard => {
            let (owner, _) = arguments["resource"].as_str().unwrap().split_once('/').unwrap();
            vec![field("resource"), ("owner".to_owned(), string(owner))]
        }
        Policy::Pattern => vec![field("resource"), field("path")],
        Policy::Rules { .. } => {
            let amount = RestrictedExpression::new_long(arguments["amount"].as_i64().unwrap());
            vec![field("resource"), field("branch"), ("amount".to_owned(), amount)]
        }
    };
    Context::from_pairs(pairs).unwrap()
}

pub fn decider(workload: &Workload) -> Decider<'_> {
    let (exact, owners) = workload.exact_and_owners();
    let sets = [("assigned", exact), ("owners", owners), ("conversations", CONVERSATIONS.to_vec())];
    let attributes =
        sets.map(|(name, ids)| (name.to_owned(), RestrictedExpression::new_set(ids.into_iter().map(string))));
    let (bot, host) = (uid("Bot", BOT), uid("Host", "host"));
    let entities = Entities::from_entities(
        [Entity::new(bot.clone(), HashMap::from(attributes), HashSet::new()).unwrap()],
        None,
    )
    .unwrap();
    let actions: Vec<_> = (0..workload.tools).map(|tool| uid("Action", &tool_name(tool))).collect();
    let slices: Vec<_> = workload.slices().iter().map(|limits| policies(workload, limits)).collect();
    let authorizer = Authorizer::new();
    Box::new(move |index| {
        let call = &workload.requests[index];
        let context = context(workload.policy, &call.arguments);
        let request =
            Request::new(bot.clone(), actions[call.tool].clone(), host.clone(), context, None).unwrap();
        authorizer.is_authorized(&request, &slices[workload.slice_for(call)], &entities).decision()
            == Decision::Allow
    })
}
