//! Noodle: marks in a schema, and rules.

use std::{hint::black_box, time::Instant};

use noodle_policy::{Decision, Effect, Facts, IdSet, Rule, Settings, ToolPolicy, ToolSource, compile};
use noodle_schemas::Tool;
use serde_json::{Value, json};

use crate::{
    Decider,
    timing::Runner,
    workloads::{BOT, CONVERSATIONS, Policy, SECRET_PATTERN, URL_PREFIX, Workload, tool_name},
};

pub struct Bot(pub IdSet);

impl Facts for Bot {
    fn assignments(&self, kind: &str) -> Option<&IdSet> {
        (kind == "service").then_some(&self.0)
    }

    fn member(&self, conversation: &str) -> Option<bool> {
        Some(CONVERSATIONS.contains(&conversation))
    }
}

pub struct Engine {
    pub policies: Vec<ToolPolicy>,
    bot: Bot,
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().filter(|key| *key != "body").collect();
    json!({"type": "object", "properties": properties, "required": required})
}

impl Engine {
    pub fn new(workload: &Workload) -> Self {
        let resource = json!({"type": "string", "format": "noodle-resource", "noodle/kind": "service"});
        let text = json!({"type": "string"});
        let rule = |condition: String| vec![Rule::new("rule", "*", Effect::Deny, &condition)];
        let (properties, rules) = match workload.policy {
            Policy::Basic => (
                json!({"resource": resource, "conversation": {"type": "string", "format": "noodle-conversation"}, "url": text, "body": text}),
                rule(format!("!args.url.startsWith({URL_PREFIX:?})")),
            ),
            Policy::Nested => (
                json!({"items": {"type": "array", "items": object(json!({"resource": resource}))}}),
                Vec::new(),
            ),
            Policy::Wildcard => (json!({"resource": resource}), Vec::new()),
            Policy::Pattern => (
                json!({"resource": resource, "path": text}),
                rule(format!("args.path.matches({SECRET_PATTERN:?})")),
            ),
            Policy::Rules { .. } => {
                let rules = workload.limits.iter().map(|limit| {
                    let condition =
                        format!("args.branch == {:?} && args.amount > {}", limit.branch, limit.amount);
                    Rule::new(
                        &limit.branch,
                        &format!("bench/{}", tool_name(limit.tool)),
                        Effect::Deny,
                        &condition,
                    )
                });
                (
                    json!({"resource": resource, "branch": text, "amount": {"type": "integer"}}),
                    rules.collect(),
                )
            }
        };
        let tools: Vec<_> = (0..workload.tools)
            .map(|tool| Tool::new(tool_name(tool), "", object(properties.clone())))
            .collect();
        let sources: Vec<_> = tools.iter().map(|tool| ToolSource::new("bench", tool)).collect();
        let policies = compile(&sources, &Settings { rules, ..Settings::default() }).into_result().unwrap();
        Self { policies, bot: Bot(workload.assigned.iter().collect()) }
    }

    pub fn decider<'a>(&'a self, workload: &'a Workload) -> Decider<'a> {
        Box::new(|index| {
            let request = &workload.requests[index];
            black_box(self.policies[request.tool].decide(BOT, &request.arguments, &self.bot))
                == Decision::Allow
        })
    }

    /// `prepare` and `decide`. It owns the arguments, so they are copied before the clock starts.
    pub fn whole_path<'a>(&'a self, workload: &'a Workload) -> Runner<'a> {
        let mut turns = workload.requests.iter().cycle();
        Box::new(move |calls| {
            let mut batch: Vec<_> =
                turns.by_ref().take(calls).map(|request| (request, request.arguments.clone())).collect();
            let start = Instant::now();
            for (request, arguments) in &mut batch {
                let policy = &self.policies[request.tool];
                let prepared = policy.prepare(arguments.take(), &mut |path, _| Ok(path.to_owned())).unwrap();
                assert_eq!(
                    policy.decide(BOT, prepared.arguments(), &self.bot) == Decision::Allow,
                    request.allowed
                );
                *arguments = prepared.into_parts().0;
            }
            start.elapsed()
        })
    }
}
