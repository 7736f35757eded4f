//! What a running call knows and can ask.

mod computer;
mod fs;
mod process;

use std::{fmt, io, path::PathBuf, sync::Arc};

pub use computer::{Captured, Command, Finished, VirtualComputer};
pub use fs::{Stat, VirtualFs};
pub use process::{Channel, Control, Process};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    BotId, Declared, Error, Refusal, Result,
    hosting::{Parcel, Request, Supervisor},
};

/// A call's link to the broker.
#[derive(Clone)]
pub struct Context {
    /// The bot's files, if the manifest needs `fs`. Otherwise each use fails.
    pub fs: VirtualFs,
    /// The bot's computer, if the manifest needs `computer`. Otherwise each use fails.
    pub computer: VirtualComputer,
    /// The folder in which both start, as commands see it. Empty if the manifest needs neither.
    pub cwd: PathBuf,
    pub(crate) supervisor: Arc<dyn Supervisor>,
}

/// How far a call has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The work done so far. It grows with every report.
    pub done: f64,
    /// All the work, if known.
    pub total: Option<f64>,
    /// What is happening.
    pub message: Option<String>,
}

impl Context {
    /// Who is calling.
    pub fn bot(&self) -> &BotId {
        self.supervisor.bot()
    }

    /// Decides the call again, on the facts as they are now. Call it before what cannot be undone.
    ///
    /// # Errors
    /// When the bot may no longer make this call, or the call has ended. Return it with `?`.
    pub async fn authorize(&self) -> Result<(), Refusal> {
        self.supervisor.authorize().await
    }

    /// [`authorize`](Self::authorize), for a tool that is not `async`.
    ///
    /// # Errors
    /// As `authorize`.
    ///
    /// # Panics
    /// In `async` code.
    pub fn authorize_blocking(&self) -> Result<(), Refusal> {
        tokio::runtime::Handle::current().block_on(self.authorize())
    }

    /// Reports progress. The caller gets it only if it asked, and only while the bot may still make the call.
    pub fn progress(&self, progress: Progress) {
        self.supervisor.progress(progress);
    }

    /// Asks the caller's user for input: MCP's `elicitation/create`, from its parameters to its result.
    ///
    /// # Errors
    /// When the caller cannot be asked, or the bot may no longer make this call.
    pub async fn elicit(&self, request: Value) -> Result<Value> {
        self.supervisor.elicit(request).await
    }

    /// The operator's settings for this provider.
    ///
    /// # Errors
    /// When the host cannot say, or the type does not accept what the schema did.
    pub async fn settings<T: DeserializeOwned>(&self) -> io::Result<T> {
        self.ask(Request::Settings).await?.parse()
    }

    /// The ids of this provider's declared resources that the bot has, sorted.
    ///
    /// # Errors
    /// When the host cannot say.
    pub async fn resources(&self) -> io::Result<Vec<String>> {
        self.ask(Request::Resources).await?.parse()
    }

    /// A resource that the call names or, in a resource list, any that the bot has.
    ///
    /// # Errors
    /// For any other, and for one that the operator has not declared.
    pub async fn resource(&self, id: &str) -> io::Result<Declared> {
        self.ask(Request::Resource(id.to_owned())).await?.parse()
    }

    /// The machine of a resource that the call names, for a provider that needs `machine`.
    pub fn machine(&self, id: &str) -> VirtualComputer {
        VirtualComputer { machine: Some(id.to_owned()), ..self.computer.clone() }
    }

    /// A new channel to the [companion](crate::Companion) of a resource that the call names or, with `None`, to the
    /// one companion of a provider that has no resources. It may be kept for the same bot's later calls.
    ///
    /// # Errors
    /// For any other resource, and when the companion's program is not installed.
    pub async fn companion(&self, id: Option<&str>) -> io::Result<Channel> {
        let [socket] = process::descriptors(self.ask(Request::Companion(id.map(str::to_owned))).await?)?;
        Channel::new(socket)
    }

    /// Where a program is that the manifest needs, to run with [`std::process::Command`].
    ///
    /// # Errors
    /// When it is not installed, with the command that installs it.
    pub async fn program(&self, name: &str) -> io::Result<PathBuf> {
        self.ask(Request::Program(name.to_owned())).await?.parse()
    }

    async fn ask(&self, request: Request) -> io::Result<Parcel> {
        self.supervisor.lend(request, Vec::new()).await
    }

    /// Whether nobody waits for the result any more. Long synchronous work should look now and then.
    pub fn is_cancelled(&self) -> bool {
        self.supervisor.cancellation().is_cancelled()
    }

    /// Completes when nobody waits for the result any more.
    ///
    /// The broker then drops the call's future, so this is for work that the call has spawned.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + 'static {
        CancellationToken::clone(self.supervisor.cancellation()).cancelled_owned()
    }

    /// Runs synchronous work on a thread of its own, where it delays no other call.
    ///
    /// # Errors
    /// When the runtime is shutting down.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let busy = self.supervisor.busy();
        let work = move || (work(), drop(busy)).0;
        tokio::task::spawn_blocking(work).await.map_err(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(error) => Error::from(error),
        })
    }
}

impl Progress {
    /// `done` steps of `total`.
    pub fn new(done: impl Into<f64>, total: impl Into<f64>) -> Self {
        Self { done: done.into(), total: Some(total.into()), message: None }
    }

    /// Says what is happening.
    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("bot", self.bot()).finish_non_exhaustive()
    }
}
