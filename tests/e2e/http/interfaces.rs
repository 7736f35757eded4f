//! One table of calls, which every interface must decide alike.

use std::{sync::Arc, time::Duration};

use noodle_broker::{Broker, Catalog, Upstream};
use noodle_host::{ConfigHost, Connector, HostOptions, Layout, ServerSpec, Target, store::Store};
use noodle_mcp::{Connection, ConnectionOptions, Endpoint, Launch};
use serde_json::{Value, json};

use super::client::{Served, token};
use crate::{
    connections::stand_in::{StandIn, project_with, tool, tool_of},
    harness::{NOODLE, Project},
    raw_client::{CURRENT, LEGACY, RawClient, refusal, text},
};

const TERMS: &str = r#"
marks = [{ tools = ["push"], resource = "repo", at = ["/owner", "/repo"] }, { tools = ["open"], url = "site", at = "/url" }]
unmarked = ["count"]
[[rules]]
name = "main"
tools = ["s/push"]
deny = 'has(args.branch) && args.branch == "main"'
[[rules]]
name = "many"
tools = ["s/count"]
ask = "has(args.n) && args.n == 100"
"#;

/// The tool, its arguments, and its refusal's code or else its result, which from `s` is what reached the server.
fn table() -> Vec<(&'static str, Value, &'static str)> {
    let deep = (0..70).fold(json!(1), |inner, _| json!([inner]));
    vec![
        ("files/read", json!({"path": "notes.txt"}), "hello"),
        ("files/read", json!({"path": "../outside.txt"}), "outside_workspace"),
        ("files/read", json!({"path": ".env"}), "hidden"),
        ("files/read", json!({}), "invalid_arguments"),
        ("files/write", json!({"path": ".noodle/more.toml", "content": ""}), "protected"),
        ("s/push", json!({"owner": "acme", "repo": "api"}), r#"{"owner": "acme", "repo": "api"}"#),
        ("s/push", json!({"owner": "acme", "repo": "web"}), "not_assigned"),
        ("s/push", json!({"owner": "acme", "repo": "api", "Repo": "web"}), "invalid_arguments"),
        ("s/push", json!({"owner": "acme", "repo": "api", "branch": "main"}), "denied"),
        ("s/open", json!({"url": "HTTPS://Example.com"}), r#"{"url": "https://example.com/"}"#),
        ("s/open", json!({"url": "https://example.com@evil.example/"}), "not_assigned"),
        ("s/count", json!({"n": "5"}), r#"{"n": 5}"#),
        ("s/count", json!({"n": 9_007_199_254_740_993_u64}), r#"{"n": 9007199254740993}"#),
        ("s/count", json!({"n": 100}), "approval_required"),
        ("s/count", json!({ "n": deep }), "too_large"),
        ("s/unmarked", json!({}), "unknown_tool"),
        ("s/absent", json!({}), "unknown_tool"),
    ]
}

#[test]
fn one_table_of_calls_gives_the_same_decisions_over_every_interface() {
    let tools = [
        tool_of("push", &["owner", "repo", "branch"]),
        tool_of("open", &["url"]),
        tool("count", json!({"n": {"type": "integer"}})),
        tool_of("unmarked", &["repo"]),
    ];
    let (project, _) = project_with(|project| StandIn::listing(project, "s", &tools), TERMS);
    project.write("notes.txt", "hello").write("../outside.txt", "secret").write(".env", "secret");
    let (served, secret) = (Served::new(&project), token(&project, "coder"));
    for revision in [LEGACY, CURRENT] {
        let (http, mut stdio) =
            (served.client(&secret, revision), RawClient::speaking(&project, revision, json!({})));
        let mut tunnel = RawClient::of(
            project.command(NOODLE).args(["run", "--", "messenger", "mcp"]),
            revision,
            json!({}),
        );
        holds("HTTP", |tool, arguments| http.call(&tool.replace('/', "__"), arguments));
        holds("stdio", |tool, arguments| stdio.call(&tool.replace('/', "__"), arguments));
        holds("messenger mcp", |tool, arguments| tunnel.call(&tool.replace('/', "__"), arguments));
    }
    let call = |(tool, arguments, _): (&str, Value, _)| {
        format!("messenger tool {} --json --input '{arguments}'\n", tool.replace('/', " "))
    };
    let printed = project.agent(&table().into_iter().map(call).collect::<String>()).stdout;
    let mut results = serde_json::Deserializer::from_str(&printed).into_iter();
    holds("messenger tool", |_, _| results.next().unwrap().unwrap());

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let broker = runtime.block_on(async { embedded(&project) });
    holds("the library", |tool, arguments| {
        json!(runtime.block_on(broker.call(&"coder".parse().unwrap(), tool, arguments)))
    });
}

fn holds(interface: &str, mut call: impl FnMut(&str, Value) -> Value) {
    for (tool, arguments, expected) in table() {
        let result = call(tool, arguments.clone());
        let found = if result["isError"] == true { refusal(&result) } else { text(&result) };
        assert_eq!(found, expected, "{interface}: {tool} with {arguments}: {result}");
    }
}

fn embedded(project: &Project) -> Broker {
    let layout = Layout::at(&project.path("")).unwrap();
    let store = Store::new(&layout);
    let host = ConfigHost::start(HostOptions {
        layout,
        providers: vec![Arc::new(noodle_tool_files::Files)],
        approvals: store.approvals(),
        conversations: Arc::new(store),
        connector: Box::new(Unconfined),
        patience: Duration::MAX,
        ignore_pins: false,
        warn: Arc::new(|warning| println!("{warning}")),
    });
    Broker::new(host.unwrap(), Catalog::default())
}

struct Unconfined;

impl Connector for Unconfined {
    fn open(&self, spec: ServerSpec, on_change: Box<dyn Fn() + Send + Sync>) -> Arc<dyn Upstream> {
        let Ok(Target::Command { words, .. }) = spec.target else { panic!("{} has no command", spec.name) };
        let endpoint = Endpoint::Process(Box::new(move || {
            let mut command = std::process::Command::new(&words[0]);
            command.args(&words[1..]);
            Ok(Launch { command, guard: Box::new(()) })
        }));
        Connection::new(ConnectionOptions {
            name: spec.name,
            endpoint,
            declared: false,
            secrets: Vec::new(),
            on_change,
        })
    }
}
