//! Regorus: its VM is compiled and loaded once, and its input has only the arguments that are read.

use std::collections::BTreeMap;

use regorus::{Engine, Value, languages::rego::compiler::Compiler, rvm::vm::RegoVM};

use crate::{
    Decider,
    workloads::{CONVERSATIONS, Limit, Policy, SECRET_PATTERN, URL_PREFIX, Workload, tool_name},
};

const ASSIGNED: &str = "data.assigned[input.resource]";
const ENTRY: &str = "data.bench.allow";

fn policy(workload: &Workload, limits: &[&Limit]) -> String {
    let rules = match workload.policy {
        Policy::Basic => format!(
            "allow if {{ {ASSIGNED}; data.conversations[input.conversation]; startswith(input.url, {URL_PREFIX:?}) }}"
        ),
        Policy::Nested => {
            "allow if { every item in input.items { data.assigned[item.resource] } }".to_owned()
        }
        Policy::Wildcard => {
            format!("allow if {{ {ASSIGNED} }} else if {{ data.owners[split(input.resource, \"/\")[0]] }}")
        }
        Policy::Pattern => {
            format!("allow if {{ {ASSIGNED}; not regex.match({SECRET_PATTERN:?}, input.path) }}")
        }
        Policy::Rules { .. } => {
            let deny = |limit: &&Limit| {
                let tool = if workload.is_sliced() {
                    String::new()
                } else {
                    format!("input.tool == {:?}; ", tool_name(limit.tool))
                };
                format!(
                    "\ndeny if {{ {tool}input.branch == {:?}; input.amount > {} }}",
                    limit.branch, limit.amount
                )
            };
            format!("allow if {{ {ASSIGNED}; not deny }}{}", limits.iter().map(deny).collect::<String>())
        }
    };
    format!("package bench\n{rules}\n")
}

fn machine(policy: String, data: &Value) -> RegoVM {
    let mut engine = Engine::new();
    engine.add_policy("bench.rego".to_owned(), policy).unwrap();
    let compiled = engine.compile_with_entrypoint(&ENTRY.into()).unwrap();
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&compiled, &[ENTRY]).unwrap());
    machine.set_data(data.clone()).unwrap();
    machine.set_max_instructions(usize::MAX);
    machine
}

/// Converts straight from a reference, with keys that were made once.
struct Converter(Vec<(&'static str, Value)>);

impl Converter {
    fn members(
        &self,
        object: &serde_json::Map<String, serde_json::Value>,
    ) -> impl Iterator<Item = (Value, Value)> {
        let key = |name: &str| self.0.iter().find(|(known, _)| *known == name).map(|(_, key)| key.clone());
        object.iter().filter_map(move |(name, value)| Some((key(name)?, self.convert(value))))
    }

    fn convert(&self, value: &serde_json::Value) -> Value {
        match value {
            serde_json::Value::String(text) => text.as_str().into(),
            serde_json::Value::Array(items) => {
                items.iter().map(|item| self.convert(item)).collect::<Vec<_>>().into()
            }
            serde_json::Value::Object(object) => {
                self.members(object).collect::<regorus::value::Object>().into()
            }
            number => number.as_i64().unwrap().into(),
        }
    }
}

pub fn decider(workload: &Workload) -> Decider<'_> {
    let (exact, owners) = workload.exact_and_owners();
    let set = |ids: Vec<&str>| {
        Value::from(ids.into_iter().map(|id| (id.into(), true.into())).collect::<BTreeMap<Value, Value>>())
    };
    let sets = [("assigned", exact), ("owners", owners), ("conversations", CONVERSATIONS.to_vec())];
    let data = Value::from(BTreeMap::from(sets.map(|(name, ids)| (Value::from(name), set(ids)))));
    let mut machines: Vec<_> =
        workload.slices().iter().map(|limits| machine(policy(workload, limits), &data)).collect();
    let converter = Converter(
        ["resource", "conversation", "url", "items", "path", "branch", "amount"]
            .map(|key| (key, key.into()))
            .to_vec(),
    );
    let tools: Vec<(Value, Value)> =
        (0..workload.tools).map(|tool| ("tool".into(), tool_name(tool).into())).collect();
    Box::new(move |index| {
        let request = &workload.requests[index];
        let tool = (workload.policy == Policy::Rules { sliced: false }).then(|| tools[request.tool].clone());
        let input = converter.members(request.arguments.as_object().unwrap()).chain(tool);
        let machine = &mut machines[workload.slice_for(request)];
        machine.set_input(input.collect::<regorus::value::Object>().into());
        machine.execute().unwrap() == Value::Bool(true)
    })
}
