//! `#[provider]` and `Toolbox`: what they list, and what a call gives.

use std::{
    io,
    sync::{Arc, Mutex},
    thread,
};

use noodle::{
    Arguments, BotId, Context, Manifest, Post, Provider, RefusalCode, Reply, Tool, ToolResult, Toolbox,
    Value, json,
};

use crate::stand_in::{arguments, context};

#[derive(Default)]
struct CoinCounter {
    lost: Mutex<Vec<String>>,
}

/// Add coins.
#[derive(noodle::Args, serde::Deserialize)]
struct Add {
    /// How many.
    coins: u8,
}

#[derive(noodle::Output, serde::Serialize)]
struct Total {
    total: u8,
    note: Option<String>,
}

/// Counts
/// coins.
///
/// Add first.
///
///   - Indented.
#[noodle::provider(activation = "granted:provider/coins")]
impl CoinCounter {
    #[tool(destructive = false, idempotent, open_world = false, timeout = 30, title = "Add")]
    async fn add(&self, add: Add) -> Result<Total, String> {
        Ok(Total { total: add.coins.checked_add(self.start()).ok_or("Too many.")?, note: None })
    }

    /// Name the thread.
    #[tool(name = "thread", read_only)]
    fn current_thread(&self) -> String {
        format!("{:?}", thread::current().id())
    }

    #[tool]
    fn spend(&self, context: &Context, _: Add) -> noodle::Result<()> {
        Ok(context.authorize_blocking()?)
    }

    #[tool(resource_list = "purse", path = "/purses")]
    async fn r#type(&self, context: Context) -> (Value, Post) {
        (json!({"purses": []}), Post::new(context.bot().as_str()))
    }

    #[cfg(any())]
    #[tool]
    async fn absent(&self, _: NoSuchType) {}

    #[released]
    async fn forget(&self, bot: &BotId, kind: &str, id: &str) {
        self.lost.lock().unwrap().push(format!("{bot} {kind} {id}"));
    }

    fn start(&self) -> u8 {
        1
    }
}

async fn call(provider: impl Provider, tool: &str, value: Value) -> ToolResult {
    Arc::new(provider).call(tool, arguments(value), context()).await
}

#[test]
fn the_manifest_comes_from_the_name_and_the_doc_comment() {
    let manifest = CoinCounter::default().manifest();
    assert_eq!([manifest.id, manifest.title], ["coin-counter", "Coin Counter"]);
    assert_eq!([manifest.summary, manifest.instructions], ["Counts coins.", "Add first.\n\n  - Indented."]);
    assert_eq!(manifest.activation.to_string(), "granted:provider/coins");
}

#[test]
fn tools_are_listed_from_their_methods() {
    let tools = json!(CoinCounter::default().tools());
    let names: Vec<_> = tools.as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["add", "thread", "spend", "type"]);
    for (pointer, expected) in [
        ("/0/title", json!("Add")),
        ("/0/description", json!("Add coins.")),
        ("/0/annotations", json!({"destructiveHint": false, "idempotentHint": true, "openWorldHint": false})),
        ("/0/_meta", json!({"noodle/timeout": 30})),
        ("/0/inputSchema/properties/coins/description", json!("How many.")),
        ("/0/outputSchema/required", json!(["total", "note"])),
        ("/1/description", json!("Name the thread.")),
        ("/1/inputSchema/properties", json!({})),
        ("/3/_meta", json!({"noodle/resource-list": {"kind": "purse", "path": "/purses"}})),
    ] {
        assert_eq!(tools.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[tokio::test]
async fn a_call_gives_data_an_error_or_a_post() {
    let add = |coins: Value| call(CoinCounter::default(), "add", json!({"coins": coins}));
    assert_eq!(add(json!(2)).await, ToolResult::structured(json!({"total": 3, "note": null})));
    assert_eq!(add(json!(255)).await, ToolResult::error("Too many."));
    assert!(add(json!("x")).await.to_text().starts_with("The arguments do not fit"));
    assert_eq!(
        call(CoinCounter::default(), "type", json!({})).await,
        ToolResult::structured(json!({"purses": []})).with_post(Post::new("ada"))
    );
    assert!(call(CoinCounter::default(), "start", json!({})).await.is_error);
}

#[tokio::test]
async fn a_plain_method_runs_on_another_thread() {
    let there = call(CoinCounter::default(), "thread", json!({})).await.to_text();
    assert!(there.starts_with("ThreadId") && there != CoinCounter::default().current_thread());
}

#[tokio::test]
async fn a_refusal_keeps_its_code_in_any_error() {
    let refusal = call(CoinCounter::default(), "spend", json!({"coins": 1})).await.refusal().unwrap();
    assert_eq!(refusal.code, RefusalCode::NotAssigned);
    let in_io = Err::<(), _>(io::Error::other(refusal.clone())).into_result();
    assert_eq!(in_io.refusal(), Some(refusal.clone()));
    assert_eq!(Err::<(), _>(refusal.clone()).into_result(), in_io);
}

#[test]
fn a_failure_posts_nothing() {
    assert_eq!((Err::<(), _>("No."), Post::new("Done!")).into_result(), ToolResult::error("No."));
}

#[tokio::test]
async fn the_provider_hears_of_a_release() {
    let counter = CoinCounter::default();
    counter.released(&"ada".parse().unwrap(), "purse", "red").await;
    assert_eq!(*counter.lost.lock().unwrap(), ["ada purse red"]);
}

#[tokio::test]
async fn a_generic_type_can_be_a_provider() {
    struct Holder<T>(T);
    #[noodle::provider]
    impl<T: ToString + Send + Sync + 'static> Holder<T> {
        #[tool]
        fn show(&self, add: Add) -> String {
            self.0.to_string().repeat(add.coins.into())
        }
    }
    assert_eq!(call(Holder(7), "show", json!({"coins": 2})).await, ToolResult::text("77"));
}

#[tokio::test]
async fn a_closure_is_a_tool() {
    let toolbox = Toolbox::new(Manifest::new("box", ""))
        .tool(Tool::new("total", "", json!({"type": "object"})), |arguments: Arguments, _| async move {
            arguments.get("/n").map(|total| Total { total, note: None })
        });
    assert_eq!(toolbox.tools()[0].output_schema, Total::schema());
    assert_eq!(call(toolbox, "total", json!({"n": 4})).await.structured_content.unwrap()["total"], 4);
}
