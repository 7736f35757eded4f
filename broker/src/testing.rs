#![doc = include_str!("../docs/testing.md")]
#![expect(clippy::panic, clippy::expect_used, reason = "a test kit fails the test that uses it")]

mod lending;
mod review;

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock, mpsc},
};

#[doc(hidden)]
pub use insta;
use noodle::{Progress, Provider};
use noodle_schemas::{Activation, BotId, Post, Refusal, ToolResult};
use parking_lot::Mutex;
#[doc(hidden)]
pub use review::{pins, pins_of_bundled};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::{Broker, Call, Caller, CancellationToken, Catalog, MemoryHost, Profile, Workspace};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().enable_all().build().expect("a runtime for tests"));

/// One provider behind the real broker, with one bot and a temporary workspace. Its methods panic on failure.
#[derive(Clone)]
pub struct TestBroker {
    broker: Broker,
    host: Arc<MemoryHost>,
    bot: BotId,
    provider: String,
    workspace: Arc<tempfile::TempDir>,
    state: Arc<tempfile::TempDir>,
}

/// A call that runs while the test goes on.
pub struct Pending {
    result: mpsc::Receiver<ToolResult>,
    reports: Arc<Reports>,
    cancellation: CancellationToken,
}

#[derive(Default)]
struct Reports(Mutex<Vec<Progress>>);

impl TestBroker {
    /// Loads the provider, and grants it if it is active by grant.
    #[track_caller]
    pub fn new(provider: impl Provider) -> Self {
        let manifest = provider.manifest();
        let (host, workspace) = (MemoryHost::new(), tempfile::tempdir().expect("a temporary workspace"));
        let bot = "tester".parse().expect("a valid name");
        let mut profile =
            Profile::default().workspace(Workspace::open(workspace.path()).expect("an open workspace"));
        if matches!(manifest.activation, Activation::Granted { .. }) {
            profile = profile.grant(&manifest.id);
        }
        host.set(&bot, profile);
        Self {
            broker: Broker::new(host.clone(), load(Arc::new(provider))),
            host,
            bot,
            provider: manifest.id,
            workspace: Arc::new(workspace),
            state: Arc::new(tempfile::tempdir().expect("a temporary folder")),
        }
    }

    /// Sets the bot's resources of one kind. An empty list takes them away.
    pub fn assign(&self, kind: &str, ids: &[&str]) -> &Self {
        self.update(|profile| *profile = std::mem::take(profile).assign(kind, ids))
    }

    /// Adds the bot to a conversation.
    pub fn join(&self, conversation: &str) -> &Self {
        self.host.join(conversation, &self.bot);
        self
    }

    /// Takes the bot out of a conversation.
    pub fn leave(&self, conversation: &str) -> &Self {
        self.host.leave(conversation, &self.bot);
        self
    }

    /// Has someone send a link in a conversation.
    pub fn send_link(&self, conversation: &str, link: &str) -> &Self {
        self.host.send_link(conversation, link);
        self
    }

    /// Changes anything else about the bot.
    pub fn update(&self, change: impl FnOnce(&mut Profile)) -> &Self {
        self.host.update(&self.bot, change);
        self
    }

    /// Puts a file in the workspace, with its folders.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        path.parent().map(std::fs::create_dir_all).transpose().expect("the file's folders");
        std::fs::write(path, content).expect("a written file");
        self
    }

    /// The text of a file in the workspace, if there is one.
    pub fn read(&self, path: &str) -> Option<String> {
        std::fs::read(self.path(path)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Where a path of the workspace really is.
    pub fn path(&self, path: &str) -> PathBuf {
        self.workspace.path().join(path)
    }

    /// What has been posted in a conversation.
    pub fn posts(&self, conversation: &str) -> Vec<Post> {
        self.host.posts(conversation).into_iter().map(|(_, post)| post).collect()
    }

    /// Calls a tool, and waits.
    pub fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        self.start(tool, arguments).finish()
    }

    /// Calls a tool that should succeed, and gives its text.
    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert!(!result.is_error, "`{tool}` should have succeeded, but: {}", result.to_text());
        result.to_text()
    }

    /// Calls a tool that the broker should refuse, and gives the refusal.
    #[track_caller]
    pub fn refused(&self, tool: &str, arguments: Value) -> Refusal {
        let result = self.call(tool, arguments);
        let Some(refusal) = result.refusal() else {
            panic!("`{tool}` should have been refused, but: {}", result.to_text())
        };
        refusal
    }

    /// Starts a call, so that the test can change permissions under it.
    pub fn start(&self, tool: &str, arguments: Value) -> Pending {
        let (sender, result) = mpsc::channel();
        let pending = Pending { result, reports: Arc::default(), cancellation: CancellationToken::new() };
        let mut call = Call::new(&self.bot, format!("{}/{tool}", self.provider), arguments);
        call.caller = Some(pending.reports.clone());
        call.cancellation = Some(pending.cancellation.clone());
        let broker = self.broker.clone();
        RUNTIME.spawn(async move { sender.send(broker.run(call).await).is_ok() });
        pending
    }
}

impl Pending {
    /// Cancels the call, as a client would.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    /// Waits for the result.
    pub fn finish(&self) -> ToolResult {
        self.result.recv().expect("a result, once")
    }

    /// The progress that has reached the caller.
    pub fn progress(&self) -> Vec<Progress> {
        self.reports.0.lock().clone()
    }
}

#[async_trait::async_trait]
impl Caller for Reports {
    async fn progress(&self, progress: Progress) {
        self.0.lock().push(progress);
    }
}

#[track_caller]
fn load(provider: Arc<dyn Provider>) -> Catalog {
    Catalog::builder()
        .shared(provider)
        .build()
        .unwrap_or_else(|error| panic!("the provider does not load:\n{error}"))
}
