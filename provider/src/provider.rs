//! The contract between a set of tools and the broker.

use std::sync::Arc;

use crate::{Arguments, BotId, Companion, Context, Manifest, Site, Tool, ToolResult};

/// A set of tools. `#[noodle::provider]` writes this for you; by hand, use [`async_trait`](crate::async_trait).
#[async_trait::async_trait]
pub trait Provider: Send + Sync + 'static {
    /// Who the provider is, and when a bot sees it. The broker reads this when it loads the provider.
    fn manifest(&self) -> Manifest;

    /// The tools, with their marks. The broker reads this when it loads the provider.
    fn tools(&self) -> Vec<Tool>;

    /// Runs one of [`tools`](Self::tools), on arguments that the broker has checked.
    ///
    /// This must not block its thread: do slow synchronous work in [`Context::blocking`].
    async fn call(self: Arc<Self>, tool: &str, arguments: Arguments, context: Context) -> ToolResult;

    /// Tells the provider that a bot has lost a resource which it used in a call, so that what was kept for
    /// the two can go.
    async fn released(&self, _bot: &BotId, _kind: &str, _id: &str) {}

    /// Makes the companion of a resource, for a provider that needs one. It runs in the host.
    fn companion(&self, _site: Site) -> Option<Arc<dyn Companion>> {
        None
    }

    /// Whether its calls run in a confined process, which has only what its manifest needs.
    fn is_confined(&self) -> bool {
        false
    }

    /// Tells the provider that a bot has been idle for long, so that what is cheap to start again can end.
    fn rest(&self, _bot: &BotId) {}
}
