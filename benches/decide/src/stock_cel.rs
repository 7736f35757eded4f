//! The `cel` crate as its documentation shows it: one root context, and the arguments added through serde.

use std::collections::HashMap;

use cel::{Context, Env, Program, Value, extensions};

use crate::{
    Decider,
    workloads::{CONVERSATIONS, Limit, Policy, SECRET_PATTERN, URL_PREFIX, Workload},
};

const ASSIGNED: &str = "args.resource in assigned";

fn program(workload: &Workload, tool: usize) -> Program {
    let source = match workload.policy {
        Policy::Basic => {
            format!("{ASSIGNED} && args.conversation in conversations && args.url.startsWith({URL_PREFIX:?})")
        }
        Policy::Nested => "args.items.all(item, item.resource in assigned)".to_owned(),
        Policy::Wildcard => format!("{ASSIGNED} || args.resource.split('/')[0] in owners"),
        Policy::Pattern => format!("{ASSIGNED} && !args.path.matches({SECRET_PATTERN:?})"),
        Policy::Rules { .. } => {
            let passes = |limit: &Limit| {
                format!(" && (args.branch != {:?} || args.amount <= {})", limit.branch, limit.amount)
            };
            format!(
                "{ASSIGNED}{}",
                workload.limits.iter().filter(|limit| limit.tool == tool).map(passes).collect::<String>()
            )
        }
    };
    Env::stdlib().compile(&source).unwrap()
}

pub fn decider(workload: &Workload) -> Decider<'_> {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings).unwrap();
    let mut root = Context::with_env(env.into());
    let (exact, owners) = workload.exact_and_owners();
    for (name, ids) in [("assigned", exact), ("owners", owners), ("conversations", CONVERSATIONS.to_vec())] {
        root.add_variable(name, ids.into_iter().map(|id| (id, true)).collect::<HashMap<_, _>>()).unwrap();
    }
    let programs: Vec<_> = (0..workload.tools).map(|tool| program(workload, tool)).collect();
    Box::new(move |index| {
        let request = &workload.requests[index];
        let mut scope = root.new_inner_scope();
        scope.add_variable("args", &request.arguments).unwrap();
        programs[request.tool].execute(&scope).unwrap() == Value::Bool(true)
    })
}
