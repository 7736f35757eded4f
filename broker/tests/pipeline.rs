//! The steps of a call, with tools made from closures.
#![expect(clippy::unwrap_used, reason = "it fails the test")]

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
    mpsc,
};

use noodle::{
    Activation, Arguments, Context, EditFile, Manifest, Post, Progress, Provider, RefusalCode, Tool,
    ToolResult, Toolbox, Value, WriteFile, json,
};
use noodle_broker::{Broker, Catalog, MemoryHost, Profile, ToolPattern, testing::TestBroker};
use tokio::sync::Semaphore;

fn room() -> Value {
    json!({"type": "string", "format": "noodle-resource", "noodle/kind": "room"})
}

fn file(access: &str) -> Value {
    json!({"type": "string", "format": "noodle-file", "noodle/access": access})
}

fn conversation() -> Value {
    json!({"type": "string", "format": "noodle-conversation"})
}

fn tool(properties: Value) -> Tool {
    let required: Vec<_> = properties
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, own)| own.get("format").is_some())
        .map(|(name, _)| name)
        .collect();
    Tool::new("t", "A tool.", json!({"type": "object", "properties": properties, "required": required}))
}

fn provider<F>(tool: Tool, run: impl Fn(Arguments, Context) -> F + Send + Sync + 'static) -> Toolbox
where
    F: Future<Output = noodle::Result<ToolResult>> + Send + 'static,
{
    Toolbox::new(Manifest::new("p", "A provider.")).tool(tool, run)
}

fn echo(tool: Tool) -> Toolbox {
    provider(tool, |arguments, _| async move { Ok(ToolResult::structured(arguments.value().clone())) })
}

/// A tool that writes `/out`, reports progress, and then waits for the test before it posts.
fn gated() -> (TestBroker, mpsc::Receiver<()>, Arc<Semaphore>) {
    let ((has_started, started), gate) = (mpsc::channel(), Arc::new(Semaphore::new(0)));
    let waits = gate.clone();
    let schema = json!({"room": room(), "out": file("write"), "chat": conversation()});
    let kit = TestBroker::new(provider(tool(schema), move |arguments, context| {
        let (has_started, gate) = (has_started.clone(), waits.clone());
        async move {
            arguments.get::<WriteFile>("/out")?.save("data")?;
            has_started.send(())?;
            gate.acquire().await?.forget();
            context.progress(Progress::new(1, 1));
            Ok(ToolResult::text("secret").with_post(Post::new("hello")))
        }
    }));
    kit.assign("room", &["a"]).join("c");
    (kit, started, gate)
}

fn gated_arguments() -> Value {
    json!({"room": "a", "out": "new/out", "chat": "c"})
}

#[test]
fn the_provider_gets_normalized_arguments_with_every_digit() {
    let schema = json!({"room": room(), "limit": {"type": "integer"}, "id": {"type": "integer"},
        "labels": {"type": "array", "items": {"type": "string"}}, "since": {"type": "string"}});
    let kit = TestBroker::new(echo(tool(schema)));
    kit.assign("room", &["a"]);
    let result = kit.call(
        "t",
        json!({"room": "a", "limit": "5", "labels": "[\"bug\"]", "since": null, "id": 9007199254740993_u64}),
    );
    assert_eq!(
        result.structured_content.unwrap(),
        json!({"room": "a", "limit": 5, "labels": ["bug"], "id": 9007199254740993_u64})
    );
}

#[test]
fn a_refusal_names_its_argument_and_check() {
    let kit = TestBroker::new(echo(tool(json!({"room": room()}))));
    kit.assign("room", &["mine"]);
    let result = kit.call("t", json!({"room": "theirs"}));
    let expected =
        json!({"code": "not_assigned", "pointer": "/room", "check": "assigned(\"room\", args.room)"});
    assert_eq!((result.is_error, &result.meta["noodle/refusal"]), (true, &expected));
    assert_eq!(
        kit.refused("t", json!({"room": "mine", "Room": "theirs"})).code,
        RefusalCode::InvalidArguments
    );
}

#[tokio::test]
async fn a_tool_that_the_bot_lacks_answers_as_one_that_does_not_exist() {
    let with = |activation: &str| {
        let manifest =
            Manifest { activation: activation.parse::<Activation>().unwrap(), ..Manifest::new("p", "") };
        let mut tool = tool(json!({"room": room(), "in": file("folder")}));
        tool.annotations.read_only_hint = Some(false);
        Catalog::builder()
            .provider(Toolbox::new(manifest).tool(tool, |_, _| async { "ran" }))
            .build()
            .unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    let full = Profile::default()
        .assign("room", ["a"])
        .grant("p")
        .workspace(noodle_broker::Workspace::open(&folder).unwrap());
    let (bot, host) = ("b".parse().unwrap(), MemoryHost::new());
    let call = async |catalog, profile| {
        host.set(&bot, profile);
        let broker = Broker::new(host.clone(), catalog);
        (
            broker.list(&bot).await.unwrap().len(),
            broker.call(&bot, "p__t", json!({"room": "a", "in": "."})).await,
        )
    };
    let absent = call(Catalog::default(), full.clone()).await;
    assert_eq!(absent.1.refusal().unwrap().code, RefusalCode::UnknownTool);
    for (activation, lacking) in [
        ("assigned:room", full.clone().assign("room", [""; 0])),
        ("granted:provider/p", Profile { grants: Default::default(), ..full.clone() }),
        ("always", Profile { workspace: None, ..full.clone() }),
        ("always", Profile { without: vec![ToolPattern::new("p/t*")], ..full.clone() }),
        ("always", Profile { read_only: vec![ToolPattern::new("p")], ..full.clone() }),
    ] {
        assert_eq!(call(with(activation), full.clone()).await, (1, ToolResult::text("ran")));
        assert_eq!(call(with(activation), lacking).await, absent);
    }
}

#[test]
fn a_provider_that_cannot_be_bounded_does_not_load() {
    let assigned = Manifest { activation: "assigned:room".parse().unwrap(), ..Manifest::new("p", "") };
    let run = |_, _| async { "" };
    let typo = json!({"x": {"type": "string", "format": "noodle-resorce"}});
    for (builder, words) in [
        (
            Catalog::builder().provider(Toolbox::new(assigned).tool(tool(json!({})), run)),
            "must require a resource",
        ),
        (Catalog::builder().provider(Toolbox::new(Manifest::new("No_Good", ""))), "provider id"),
        (Catalog::builder().provider(echo(tool(json!({})))).provider(echo(tool(json!({})))), "two providers"),
        (Catalog::builder().provider(echo(tool(typo))), "noodle-resorce"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn files_and_the_post_appear_only_when_the_call_succeeds() {
    let (kit, started, gate) = gated();
    let call = kit.start("t", gated_arguments());
    started.recv().unwrap();
    assert_eq!(kit.path(".").read_dir().unwrap().count(), 0);
    gate.add_permits(1);
    assert_eq!(call.finish(), ToolResult::text("secret"));
    assert_eq!(
        (kit.read("new/out").unwrap(), kit.posts("c"), call.progress().len()),
        ("data".into(), vec![Post::new("hello")], 1)
    );
}

#[test]
fn a_call_that_is_lost_or_cancelled_delivers_and_leaves_nothing() {
    type Interrupt = fn(&TestBroker, &noodle_broker::testing::Pending);
    let cases: [(Interrupt, _); 5] = [
        (|kit, _| _ = kit.assign("room", &["b"]), RefusalCode::Withheld),
        (|kit, _| _ = kit.leave("c"), RefusalCode::Withheld),
        (
            |kit, _| _ = kit.update(|profile| profile.without.push(ToolPattern::new("p"))),
            RefusalCode::Withheld,
        ),
        (
            |kit, _| {
                _ = kit.update(|profile| {
                    profile.workspace = profile.workspace.take().unwrap().protecting(["new"]).ok()
                })
            },
            RefusalCode::Withheld,
        ),
        (|_, call| call.cancel(), RefusalCode::Cancelled),
    ];
    for (interrupt, code) in cases {
        let (kit, started, gate) = gated();
        let call = kit.start("t", gated_arguments());
        started.recv().unwrap();
        interrupt(&kit, &call);
        gate.add_permits(1);
        let refusal = call.finish().refusal().unwrap();
        assert_eq!(refusal.code, code);
        assert!(refusal.message.contains("may have") && !refusal.message.contains("secret"), "{refusal}");
        assert_eq!((kit.path(".").read_dir().unwrap().count(), kit.posts("c").len()), (0, 0));
        assert!(code == RefusalCode::Cancelled || call.progress().is_empty());
    }
}

#[test]
fn a_running_call_is_cut_off_without_waiting_for_its_tool() {
    let (kit, started, _closed_gate) = gated();
    let call = kit.start("t", gated_arguments());
    started.recv().unwrap();
    kit.leave("c");
    assert_eq!(call.finish().refusal().unwrap().code, RefusalCode::Withheld);
}

#[test]
fn nothing_is_committed_or_posted_after_the_permission_has_gone() {
    let (kit, started, gate) = gated();
    for round in 0..2000 {
        let name = format!("out-{round}");
        let call =
            kit.assign("room", &["a"]).join("c").start("t", json!({"room": "a", "out": name, "chat": "c"}));
        started.recv().unwrap();
        gate.add_permits(1 - gate.available_permits());
        (0..round % 50 * 200).for_each(|n| _ = std::hint::black_box(n));
        if round % 2 == 0 {
            kit.assign("room", &[])
        } else {
            kit.leave("c")
        };
        let at_revocation = (kit.read(&name).is_some(), kit.posts("c").len());
        let delivered = !call.finish().is_error;
        assert_eq!((kit.read(&name).is_some(), kit.posts("c").len()), at_revocation, "round {round}");
        assert_eq!(delivered, at_revocation.0, "round {round}");
    }
}

#[test]
fn authorize_decides_on_the_facts_as_they_are() {
    let ((contexts, context), gate) = (mpsc::channel(), Arc::new(Semaphore::new(0)));
    let kit = TestBroker::new(provider(tool(json!({"room": room()})), move |_, context| {
        let (_, gate) = (contexts.send(context), gate.clone());
        async move { gate.acquire().await.map(|_| ToolResult::default()).map_err(Into::into) }
    }));
    let _call = kit.assign("room", &["a"]).start("t", json!({"room": "a"}));
    let (context, runtime) = (context.recv().unwrap(), tokio::runtime::Runtime::new().unwrap());
    assert_eq!(runtime.block_on(context.authorize()), Ok(()));
    kit.assign("room", &[]);
    assert!(runtime.block_on(context.authorize()).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_panic_or_a_timeout_fails_that_call_alone() {
    let mut slow = tool(json!({"do": {"type": "string"}}));
    slow.meta.insert("noodle/timeout".into(), 5.into());
    let catalog = Catalog::builder().provider(provider(slow, |arguments, _| async move {
        match arguments.get::<String>("/do")?.as_str() {
            "panic" => panic!("token-123"),
            "hang" => std::future::pending().await,
            _ => Ok(ToolResult::text("fine")),
        }
    }));
    let (bot, host) = ("b".parse().unwrap(), MemoryHost::new());
    host.set(&bot, Profile::default());
    let broker = Broker::new(host, catalog.build().unwrap());
    let call = |what: &str| broker.call(&bot, "p/t", json!({"do": what}));
    let (crashed, late, fine) = tokio::join!(call("panic"), call("hang"), call("work"));
    assert!(crashed.is_error && !crashed.to_text().contains("token"));
    assert_eq!((late.refusal().unwrap().code, fine.to_text()), (RefusalCode::Timeout, "fine".into()));
}

#[test]
fn a_failed_call_changes_nothing_and_posts_nothing() {
    let schema = json!({"new": file("write"), "old": file("edit"), "chat": conversation()});
    let kit = TestBroker::new(provider(tool(schema), |arguments, _| async move {
        arguments.get::<WriteFile>("/new")?.save("x")?;
        arguments.get::<EditFile>("/old")?.save("x")?;
        Ok(ToolResult::error("no").with_post(Post::new("hello")))
    }));
    kit.write("old", "kept").join("c");
    assert_eq!(kit.call("t", json!({"new": "a/new", "old": "old", "chat": "c"})), ToolResult::error("no"));
    assert_eq!(
        (kit.path(".").read_dir().unwrap().count(), kit.read("old").unwrap(), kit.posts("c").len()),
        (1, "kept".into(), 0)
    );
}

#[test]
fn a_file_that_changed_or_appeared_meanwhile_is_left_as_it_is() {
    for meddled in ["old", "new"] {
        let (paths, path) = mpsc::channel::<std::path::PathBuf>();
        let path = parking_lot::Mutex::new(path);
        let kit = TestBroker::new(provider(
            tool(json!({"new": file("write"), "old": file("edit")})),
            move |arguments, _| {
                std::fs::write(path.lock().recv().unwrap(), "them").unwrap();
                async move {
                    arguments.get::<WriteFile>("/new")?.save("x")?;
                    arguments.get::<EditFile>("/old")?.save("x")?;
                    Ok(ToolResult::default())
                }
            },
        ));
        paths.send(kit.write("old", "kept").path(meddled)).unwrap();
        assert_eq!(kit.refused("t", json!({"new": "new", "old": "old"})).code, RefusalCode::File);
        let expected = if meddled == "old" { (Some("them"), None) } else { (Some("kept"), Some("them")) };
        assert_eq!((kit.read("old").as_deref(), kit.read("new").as_deref()), expected);
    }
}

#[test]
fn a_resource_list_keeps_what_is_assigned_and_any_other_shape_is_withheld() {
    let mut list = tool(json!({"give": {}}));
    list.meta.insert("noodle/resource-list".into(), json!({"kind": "room", "path": "/rooms"}));
    let kit =
        TestBroker::new(provider(list, |arguments, _| async move { arguments.get::<ToolResult>("/give") }));
    kit.assign("room", &["a*"]);
    let text = json!([{"type": "text", "text": "ab and secret"}]);
    let all = json!({"content": text, "structuredContent": {"rooms": [{"id": "ab"}, {"id": "secret"}]}, "_meta": {"x": "secret"}});
    assert_eq!(kit.call("t", json!({"give": all})), ToolResult::structured(json!({"rooms": [{"id": "ab"}]})));
    for other in [
        json!({"content": text}),
        json!({"structuredContent": {"rooms": ["secret"]}}),
        json!({"content": text, "isError": true}),
    ] {
        let result = kit.call("t", json!({"give": other}));
        assert!(result.is_error && !json!(result).to_string().contains("secret"), "{result:?}");
    }
}

#[test]
fn a_post_goes_only_to_the_verified_conversation_and_a_link_must_have_been_sent_there() {
    let posts =
        |schema| provider(tool(schema), |_, _| async { Ok(ToolResult::text("").with_post(Post::new("hi"))) });
    assert_eq!(
        TestBroker::new(posts(json!({}))).join("c").refused("t", json!({})).code,
        RefusalCode::Withheld
    );

    let kit = TestBroker::new(posts(
        json!({"chat": conversation(), "link": {"type": "string", "format": "noodle-conversation-link"}}),
    ));
    kit.join("c").send_link("c", "https://example.com/a").send_link("other", "https://example.com/b");
    assert_eq!(
        kit.refused("t", json!({"chat": "other", "link": "https://example.com/b"})).code,
        RefusalCode::NotMember
    );
    assert_eq!(
        kit.refused("t", json!({"chat": "c", "link": "https://example.com/b"})).code,
        RefusalCode::NotPosted
    );
    kit.ok("t", json!({"chat": "c", "link": "https://example.com/a"}));
    assert_eq!((kit.posts("c").len(), kit.posts("other").len()), (1, 0));
}

#[test]
fn a_provider_hears_when_a_resource_that_it_used_is_released() {
    struct Keeper(mpsc::Sender<String>, AtomicUsize);
    #[noodle::async_trait]
    impl Provider for Keeper {
        fn manifest(&self) -> Manifest {
            Manifest::new("p", "")
        }
        fn tools(&self) -> Vec<Tool> {
            vec![tool(json!({"room": room()}))]
        }
        async fn call(self: Arc<Self>, _: &str, _: Arguments, _: Context) -> ToolResult {
            ToolResult::text(self.1.fetch_add(1, Ordering::Relaxed).to_string())
        }
        async fn released(&self, bot: &noodle::BotId, kind: &str, id: &str) {
            self.0.send(format!("{bot} {kind} {id}")).unwrap();
        }
    }
    let (sender, released) = mpsc::channel();
    let kit = TestBroker::new(Keeper(sender, AtomicUsize::new(0)));
    kit.assign("room", &["a*"]);
    assert_eq!([kit.ok("t", json!({"room": "a1"})), kit.ok("t", json!({"room": "a2"}))], ["0", "1"]);
    kit.assign("room", &["a1"]);
    assert_eq!(released.recv().unwrap(), "tester room a2");
}

#[tokio::test]
async fn catalogs_share_what_was_compiled_and_never_a_server_or_a_stale_rule() {
    use noodle_broker::{Connection, ConnectionTool, Effect, Memo, Rule};
    let (memo, bot, host) = (Memo::default(), "a".parse().unwrap(), MemoryHost::new());
    host.set(&bot, Profile::default());
    let build = |answer: &'static str, asks, condition: &str| {
        let tool = Tool::new("t", "", json!({"type": "object"}));
        let server = Toolbox::new(Manifest::new("s", "")).tool(tool, move |_, _| async move { answer });
        let tools = [("t".into(), ConnectionTool { asks, ..ConnectionTool::default() })].into();
        let (name, effect, condition) = ("r".into(), Effect::Deny, condition.into());
        let rule =
            Rule { name, tools: vec!["s".into()], bots: None, effect, condition, message: Some("no".into()) };
        let terms = Connection { tools, ..Connection::default() };
        Catalog::builder()
            .connection(Arc::new(server), terms)
            .rule(rule)
            .settings(Default::default())
            .build_with(&memo)
            .unwrap()
    };
    let catalogs = [
        build("one", false, "false"),
        build("two", false, "false"),
        build("x", false, "true"),
        build("x", true, "false"),
    ];
    assert!(std::ptr::eq(catalogs[0].tools()[0].policy(), catalogs[1].tools()[0].policy()));
    for (catalog, expected) in catalogs.into_iter().zip(["one", "two", "no", "approv"]) {
        let answer = Broker::new(host.clone(), catalog).call(&bot, "s/t", json!({})).await.to_text();
        assert!(answer.contains(expected), "{answer}");
    }
}

/// A server whose `add` takes files from a folder, under one rule.
fn with_a_base(rule: noodle_broker::Rule, run: Arc<dyn Fn() + Send + Sync>) -> Catalog {
    use noodle_broker::{Connection, ConnectionTool};
    use noodle_policy::Overlay;
    let text = json!({"type": "string"});
    let schema =
        json!({"type": "object", "properties": {"root": text, "file": text}, "required": ["root", "file"]});
    let server = provider(Tool::new("add", "", schema), move |arguments, _| {
        run();
        async move { arguments.get::<String>("/file").map(ToolResult::text) }
    });
    let mark = noodle_schemas::Mark::File(noodle::Access::Read);
    let overlays = vec![Overlay { base: Some("/root".into()), ..Overlay::new(mark, &["/file"]) }];
    let tools = [("add".into(), ConnectionTool { overlays, ..ConnectionTool::default() })].into();
    let terms = Connection { tools, ..Connection::default() };
    Catalog::builder().connection(Arc::new(server), terms).rule(rule).build().unwrap()
}

#[tokio::test]
async fn an_approved_path_does_not_start_from_its_base_a_second_time() {
    use noodle_broker::{Approved, Call, Effect, Rule, Workspace};
    let (folder, bot, host) = (tempfile::tempdir().unwrap(), "b".parse().unwrap(), MemoryHost::new());
    let workspace = Workspace::open(&folder).unwrap();
    host.set(&bot, Profile::default().workspace(workspace.clone()));
    let broker = Broker::new(host, with_a_base(Rule::new("r", "p", Effect::Ask, "true"), Arc::new(|| ())));
    let held = broker.explain(&bot, "p/add", json!({"root": "lib", "file": "a"})).await.unwrap().arguments;
    let approved = Some(Approved { workspace: Some(workspace.path().into()) });
    let result = broker.run(Call { approved, ..Call::new(&bot, "p/add", held) }).await;
    assert_eq!(result.to_text(), workspace.path().join("lib/a").to_str().unwrap());
}

#[tokio::test]
async fn a_rule_that_comes_during_a_call_sees_the_path_that_the_tool_got() {
    use noodle_broker::{Effect, Rule, Workspace};
    let (folder, host) = (tempfile::tempdir().unwrap(), MemoryHost::new());
    let bot: noodle::BotId = "b".parse().unwrap();
    host.set(&bot, Profile::default().workspace(Workspace::open(&folder).unwrap()));
    let deny = |condition| Rule::new("r", "p", Effect::Deny, condition);
    let (later, own) =
        (with_a_base(deny("args.file == 'lib/a'"), Arc::new(|| ())), (host.clone(), bot.clone()));
    let change = Arc::new(move || own.0.update(&own.1, |profile| profile.catalog = Some(later.clone())));
    let broker = Broker::new(host, with_a_base(deny("false"), change));
    let result = broker.call(&bot, "p/add", json!({"root": "lib", "file": "a"})).await;
    assert_eq!(result.refusal().map(|refusal| refusal.code), Some(RefusalCode::Withheld));
}

#[tokio::test]
async fn only_contents_whose_uris_pass_are_delivered_whatever_their_shape() {
    use noodle_broker::{
        BotId, Host, HostError, Status, Upstream,
        offer::{Offer, OfferError, Terms, UriPattern},
    };
    /// A host, and its one server, which answers every read with this.
    #[derive(Clone)]
    struct Server(Value);
    #[noodle::async_trait]
    impl Provider for Server {
        fn manifest(&self) -> Manifest {
            Manifest::new("s", "")
        }
        fn tools(&self) -> Vec<Tool> {
            Vec::new()
        }
        async fn call(self: Arc<Self>, _: &str, _: Arguments, _: Context) -> ToolResult {
            ToolResult::default()
        }
    }
    #[noodle::async_trait]
    impl Upstream for Server {
        fn status(&self) -> Status {
            Status::Listed
        }
        async fn start(&self) {}
        async fn close(&self) {}
        async fn request(&self, _: &str, _: Value, _: Context) -> Result<Value, OfferError> {
            Ok(json!({"contents": self.0}))
        }
    }
    #[noodle::async_trait]
    impl Host for Server {
        async fn profile(&self, _: &BotId) -> Result<Option<Arc<Profile>>, HostError> {
            Ok(Some(Arc::default()))
        }
        async fn offers(&self, _: &BotId) -> Result<Vec<Offer>, HostError> {
            let terms = Terms {
                resources: vec![UriPattern::new("docs://*", |_| false).unwrap()],
                prompts: Vec::new(),
                is_marked: false,
                marks_paths: false,
                prefix: true,
                timeout: Tool::DEFAULT_TIMEOUT,
            };
            Ok(vec![Offer { name: "s".into(), upstream: Arc::new(self.clone()), terms }])
        }
    }
    let read = async |contents| {
        let broker = Broker::new(Arc::new(Server(contents)), Catalog::default());
        broker.read_resource(&"b".parse().unwrap(), "docs://a", None).await.ok()
    };
    let (own, other) = (json!({"uri": "docs://a"}), json!({"uri": "secret://a"}));
    assert_eq!(read(json!([own, other])).await, Some(json!({"contents": [own]})));
    assert_eq!(read(other).await, None);
}
