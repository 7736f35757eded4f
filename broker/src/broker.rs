//! The broker's public face.

use std::sync::Arc;

use noodle_policy::Explanation;
use noodle_schemas::{BotId, Manifest, Refusal, RefusalCode, ToolResult};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::{
    Call, Catalog, CatalogTool, Host, Profile, Workspace,
    lending::Loans,
    pipeline,
    release::InUse,
    skill::{Limits, Skill},
};

const MAX_COMMITS: usize = 16;

/// Enforces what providers declare, around every call. Clones share it. It needs a Tokio runtime with time on.
#[derive(Clone)]
pub struct Broker(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub host: Arc<dyn Host>,
    pub in_use: InUse,
    pub loans: Loans,
    /// Calls wait their turn for these, so that a burst cannot use up the process's descriptors.
    pub handles: Semaphore,
    /// A commit has a thread, and its post may need a second. So commits must never fill the pool of them.
    pub commits: Arc<Semaphore>,
    catalog: Catalog,
}

/// A provider as one bot sees it.
#[derive(Debug, Clone)]
pub struct Listed {
    /// What it says about itself.
    pub manifest: Manifest,
    /// The tools that the bot gets. There is at least one.
    pub tools: Vec<Arc<CatalogTool>>,
}

/// A decision, with how it was reached.
#[derive(Debug, serde::Serialize)]
pub struct Explained {
    /// The arguments as the checks saw them.
    pub arguments: Value,
    /// The decision and each check's outcome.
    #[serde(flatten)]
    pub explanation: Explanation,
}

impl Broker {
    /// A broker for these tools, which asks this host what each bot may do.
    pub fn new(host: Arc<dyn Host>, catalog: Catalog) -> Self {
        let (handles, commits) =
            (Semaphore::new(Workspace::MAX_HANDLES), Arc::new(Semaphore::new(MAX_COMMITS)));
        Self(Arc::new(Shared {
            host,
            catalog,
            handles,
            commits,
            in_use: InUse::default(),
            loans: Loans::default(),
        }))
    }

    /// The host.
    pub fn host(&self) -> &dyn Host {
        &*self.0.host
    }

    /// Checks a call and, if it passes, runs it. `tool` is `provider/tool`, or the tool's name in MCP.
    pub async fn call(&self, bot: &BotId, tool: &str, arguments: Value) -> ToolResult {
        self.run(Call::new(bot, tool, arguments)).await
    }

    /// [`call`](Self::call), with progress and cancellation.
    pub async fn run(&self, call: Call) -> ToolResult {
        pipeline::run(self, call).await
    }

    /// Decides a call and says why, running nothing and opening nothing.
    ///
    /// # Errors
    /// When the call is refused before any check runs.
    pub async fn explain(&self, bot: &BotId, tool: &str, arguments: Value) -> Result<Explained, Refusal> {
        pipeline::explain(self, bot, tool, arguments).await
    }

    /// One of the bot's tools.
    ///
    /// # Errors
    /// With the refusal that a call of it would get.
    pub async fn find(&self, bot: &BotId, tool: &str) -> Result<Arc<CatalogTool>, Refusal> {
        pipeline::find_or_start(self, bot, self.profile(bot).await?, tool).await.map(|(_, tool)| tool)
    }

    /// The providers and tools that the bot has now.
    ///
    /// # Errors
    /// When the host cannot say.
    pub async fn list(&self, bot: &BotId) -> Result<Vec<Listed>, Refusal> {
        self.host().prepare(bot, None).await;
        self.list_ready(bot).await
    }

    /// [`list`](Self::list), without waiting for the host to start anything.
    ///
    /// # Errors
    /// When the host cannot say.
    pub async fn list_ready(&self, bot: &BotId) -> Result<Vec<Listed>, Refusal> {
        Ok(self.list_for(&*self.profile(bot).await?))
    }

    /// A skill for each provider that the bot has now.
    ///
    /// # Errors
    /// When the host cannot say.
    pub async fn skills(&self, bot: &BotId) -> Result<Vec<Skill>, Refusal> {
        self.host().prepare(bot, None).await;
        let profile = self.profile(bot).await?;
        let conversations = self.host().conversations(bot).await?;
        let limits = Limits { bot, profile: &profile, conversations: &conversations };
        Ok(self.list_for(&profile).iter().map(|provider| Skill::new(provider, Some(&limits))).collect())
    }

    fn list_for(&self, profile: &Profile) -> Vec<Listed> {
        Listed::group(self.catalog(profile).tools().iter().filter(|tool| profile.sees(tool)))
    }

    pub(crate) async fn profile(&self, bot: &BotId) -> Result<Arc<Profile>, Refusal> {
        let unknown =
            || Refusal::new(RefusalCode::UnknownTool, format!("The bot \"{bot}\" has no tools here."));
        self.0.host.profile(bot).await?.ok_or_else(unknown)
    }

    pub(crate) fn catalog<'a>(&'a self, profile: &'a Profile) -> &'a Catalog {
        profile.catalog.as_ref().unwrap_or(&self.0.catalog)
    }
}

impl Listed {
    /// Groups a catalog's tools by provider.
    pub fn group<'a>(tools: impl IntoIterator<Item = &'a Arc<CatalogTool>>) -> Vec<Self> {
        let mut providers = Vec::<Self>::new();
        for tool in tools {
            match providers.last_mut() {
                Some(provider) if provider.manifest.id == tool.manifest().id => {
                    provider.tools.push(tool.clone())
                }
                _ => providers.push(Self { manifest: tool.manifest().clone(), tools: vec![tool.clone()] }),
            }
        }
        providers
    }
}
