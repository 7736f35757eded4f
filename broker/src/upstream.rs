//! Someone else's server, as a host sees it.

use noodle::Provider;

/// A provider that has to be reached first, and whose tools can change.
#[async_trait::async_trait]
pub trait Upstream: Provider {
    /// Whether its tools are known.
    fn status(&self) -> Status;

    /// Reaches it and reads its tools, unless that is done. Callers at the same time share one attempt.
    async fn start(&self);

    /// Ends its process or session, for good.
    async fn close(&self);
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
