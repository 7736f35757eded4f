//! Someone else's server, as a host sees it.

use futures_util::stream::BoxStream;
use noodle::{Context, Provider};
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    ToolList,
    offer::{Listing, OfferError},
};

/// A provider that has to be reached first, and whose tools can change.
#[async_trait::async_trait]
pub trait Upstream: Provider {
    /// Whether its tools are known.
    fn status(&self) -> Status;

    /// Its tools, without a copy of them if it can.
    fn listed(&self) -> ToolList {
        ToolList::new(self.tools())
    }

    /// Reaches it and reads its tools, unless that is done. Callers at the same time share one attempt.
    async fn start(&self);

    /// Ends its process or session, for good.
    async fn close(&self);

    /// Ends its process or session unless that is in use. Its tools stay known, and the next call starts it again.
    async fn suspend(&self) {}

    /// All of one of its lists besides that of its tools, unfiltered.
    async fn offered(&self, _listing: Listing) -> Result<Vec<Value>, OfferError> {
        Ok(Vec::new())
    }

    /// Fires when it says that its list of resources or of prompts has changed.
    fn offered_changes(&self) -> Option<watch::Receiver<()>> {
        None
    }

    /// The result of `resources/read`, `prompts/get` or `completion/complete`, which the broker has allowed.
    async fn request(&self, _method: &str, _params: Value, _context: Context) -> Result<Value, OfferError> {
        Err(OfferError::unknown())
    }

    /// Yields each time that a resource changes, until the server ends.
    async fn follow(&self, _uri: &str) -> Result<BoxStream<'static, ()>, OfferError> {
        Err(OfferError::unknown())
    }
}

/// How far an [`Upstream`] has come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// No attempt has ended yet.
    New,
    /// Its tools are known. If it has died since, the next call starts it again.
    Listed,
    /// Its tools could not be read, for this reason, which holds no secret.
    Down(String),
}
