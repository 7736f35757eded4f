//! Someone else's MCP server as a provider.

mod foreign;
mod handler;
mod http;
mod offers;
mod post;
mod process;
mod session;
mod signed;

use std::{
    any::Any,
    sync::{Arc, Weak},
    time::Duration,
};

use foreign::Sanitizer;
use futures_util::stream::BoxStream;
use noodle::{Activation, Arguments, Context, Manifest, Provider, Tool, ToolResult};
use noodle_broker::{
    Status, ToolList, Upstream,
    offer::{Listing, OfferError},
};
use parking_lot::Mutex;
use serde_json::Value;
use session::{Failure, Session, TOOLS};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Login;

/// A first start may have to download the server.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// One bot's process or session of a server. It starts on demand, and again after it has died.
pub struct Connection {
    this: Weak<Self>,
    name: String,
    endpoint: Arc<Endpoint>,
    sanitizer: Sanitizer,
    on_change: Box<dyn Fn() + Send + Sync>,
    /// Locked while a session is opened, so that callers at the same time share the attempt.
    session: tokio::sync::Mutex<Option<Arc<Session>>>,
    known: Mutex<Known>,
    offered_changes: watch::Sender<()>,
    closed: CancellationToken,
}

/// What a [`Connection`] is made from.
pub struct ConnectionOptions {
    /// The provider's id.
    pub name: String,
    /// Where the server is.
    pub endpoint: Endpoint,
    /// Whether to keep the resource marks and checks in the server's own schemas.
    pub declared: bool,
    /// Values to blot out of everything that the server says.
    pub secrets: Vec<String>,
    /// Called when the status or the tools have changed.
    pub on_change: Box<dyn Fn() + Send + Sync>,
}

/// Where a server is.
pub enum Endpoint {
    /// A program that speaks on standard input and output. The function prepares each start, and may block.
    Process(Box<dyn Fn() -> Result<Launch, String> + Send + Sync>),
    /// Streamable HTTP.
    Http {
        /// The server's address.
        url: String,
        /// Sent with every request. Redirects are not followed, so they reach no other host.
        headers: Vec<(String, String)>,
    },
    /// Streamable HTTP, with the operator's login if there is one.
    SignedIn {
        /// The login, which has the server's address.
        login: Login,
        /// Sent with every request.
        headers: Vec<(String, String)>,
    },
}

/// A process that is ready to start.
pub struct Launch {
    /// Its command, with its whole environment.
    pub command: std::process::Command,
    /// Kept until it has ended.
    pub guard: Box<dyn Any + Send>,
}

#[derive(Clone, PartialEq)]
struct Known {
    status: Status,
    tools: ToolList,
    instructions: String,
    attempts: u64,
}

impl Connection {
    /// A connection that has not started.
    pub fn new(options: ConnectionOptions) -> Arc<Self> {
        let ConnectionOptions { name, endpoint, declared, secrets, on_change } = options;
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            sanitizer: Sanitizer::new(name.clone(), declared, secrets),
            name,
            endpoint: Arc::new(endpoint),
            on_change,
            session: tokio::sync::Mutex::default(),
            known: Mutex::new(Known {
                status: Status::New,
                tools: ToolList::default(),
                instructions: String::new(),
                attempts: 0,
            }),
            offered_changes: watch::Sender::default(),
            closed: CancellationToken::new(),
        })
    }

    async fn session(&self) -> Option<Arc<Session>> {
        let attempts = self.known.lock().attempts;
        let mut slot = self.session.lock().await;
        if let Some(session) = slot.as_ref().filter(|session| session.is_alive()) {
            return Some(session.clone());
        }
        if self.known.lock().attempts != attempts {
            return None;
        }
        *slot = None;
        let open = async {
            let session = Arc::new(Session::open(self).await?);
            Ok((session.list(TOOLS).await?, session))
        };
        let opened = self.closed.run_until_cancelled(tokio::time::timeout(START_TIMEOUT, open)).await?;
        let opened = opened
            .unwrap_or_else(|_| Err(format!("it gave no tool list in {} seconds", START_TIMEOUT.as_secs())));
        self.known.lock().attempts += 1;
        match opened {
            Ok((tools, session)) => {
                self.learn(Ok(tools), &session.instructions());
                tokio::spawn(follow_changes(self.this.clone(), &session));
                Some(slot.insert(session).clone())
            }
            Err(reason) => {
                self.learn(Err(reason), "");
                None
            }
        }
    }

    /// The running session, or a new one in which the tool is still what the call was checked against.
    async fn session_for(&self, tool: &str, context: &Context) -> Result<Arc<Session>, Box<ToolResult>> {
        let running = self.session.try_lock().ok().and_then(|slot| slot.clone());
        if let Some(session) = running.filter(|session| session.is_alive()) {
            return Ok(session);
        }
        let checked_against = self.tool(tool);
        // Boxed, or each call would have room for a whole handshake.
        let session = Box::pin(self.session()).await.ok_or_else(|| {
            ToolResult::error(format!(
                "The {} server does not start, so the call was not made. Tell the operator.",
                self.name
            ))
        })?;
        if self.tool(tool) != checked_against {
            let message =
                "The server started again with other tools, so the call was not made. List the tools.";
            return Err(ToolResult::error(message).into());
        }
        // Starting takes time, in which the permission may have gone.
        context.authorize().await.map_err(ToolResult::from)?;
        Ok(session)
    }

    fn learn(&self, tools: Result<Vec<Value>, String>, instructions: &str) {
        let (status, tools) = match tools {
            Ok(tools) => {
                (Status::Listed, tools.into_iter().filter_map(|tool| self.sanitizer.tool(tool)).collect())
            }
            // Cut short only after blotting, or half a secret would pass.
            Err(reason) => {
                (Status::Down(self.sanitizer.text(&reason).chars().take(2000).collect()), Vec::new())
            }
        };
        let tools = ToolList::new(tools);
        let mut known = self.known.lock();
        let now = Known {
            status,
            tools,
            instructions: self.sanitizer.text(instructions),
            attempts: known.attempts,
        };
        let has_changed = std::mem::replace(&mut *known, now) != *known;
        drop(known);
        if has_changed {
            (self.on_change)();
        }
    }

    fn tool(&self, name: &str) -> Option<Tool> {
        self.known.lock().tools.iter().find(|tool| tool.name == name).cloned()
    }
}

/// Reads the list again each time that the server says it has changed, for as long as the session lives.
fn follow_changes(
    connection: Weak<Connection>,
    session: &Arc<Session>,
) -> impl Future<Output = Option<()>> + use<> {
    let (mut announcements, session) = (session.announcements(), Arc::downgrade(session));
    async move {
        loop {
            announcements.changed().await.ok()?;
            let session = session.upgrade()?;
            let listed = tokio::time::timeout(START_TIMEOUT, session.list(TOOLS)).await;
            let listed =
                listed.unwrap_or_else(|_| Err("it announced new tools, but did not list them".into()));
            let failed = listed.is_err();
            connection.upgrade().filter(|_| session.is_alive())?.learn(listed, &session.instructions());
            if failed {
                session.close().await;
            }
            drop(session);
            // A server that announces without end costs a few lists a second.
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

#[async_trait::async_trait]
impl Provider for Connection {
    fn manifest(&self) -> Manifest {
        Manifest {
            instructions: self.known.lock().instructions.clone(),
            activation: Activation::Granted { kind: "connection".into(), id: self.name.clone() },
            ..Manifest::new(&self.name, format!("The tools of the {} server.", self.name))
        }
    }

    fn tools(&self) -> Vec<Tool> {
        self.listed().to_vec()
    }

    async fn call(self: Arc<Self>, tool: &str, arguments: Arguments, context: Context) -> ToolResult {
        let mut may_repeat = true;
        loop {
            let session = match self.session_for(tool, &context).await {
                Ok(session) => session,
                Err(result) => return *result,
            };
            match session.call(tool, arguments.value(), &context).await {
                Ok(result) => return self.sanitizer.result(result),
                Err(Failure::Expired) if std::mem::take(&mut may_repeat) => {}
                Err(failure) => {
                    let reason = self.sanitizer.text(&failure.reason());
                    return ToolResult::error(format!("The {} server failed: {reason}", self.name));
                }
            }
        }
    }
}

#[async_trait::async_trait]
impl Upstream for Connection {
    fn status(&self) -> Status {
        self.known.lock().status.clone()
    }

    fn listed(&self) -> ToolList {
        self.known.lock().tools.clone()
    }

    async fn start(&self) {
        if self.status() != Status::Listed {
            self.session().await;
        }
    }

    async fn suspend(&self) {
        // Whoever else holds the session has a request on it.
        let idle = self.session.lock().await.take_if(|session| Arc::strong_count(session) == 1);
        if let Some(session) = idle {
            session.close().await;
        }
    }

    async fn offered(&self, listing: Listing) -> Result<Vec<Value>, OfferError> {
        self.list_offered(listing).await
    }

    fn offered_changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.offered_changes.subscribe())
    }

    async fn request(&self, method: &str, params: Value, context: Context) -> Result<Value, OfferError> {
        self.request_offered(method, &params, &context).await
    }

    async fn follow(&self, uri: &str) -> Result<BoxStream<'static, ()>, OfferError> {
        self.follow_offered(uri).await
    }

    async fn close(&self) {
        self.closed.cancel();
        if let Some(session) = self.session.lock().await.take() {
            session.close().await;
        }
    }
}
