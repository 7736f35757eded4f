//! The part of a provider that stays with a resource, outside the provider's confinement.

use std::{path::PathBuf, sync::Arc};

use crate::{BotId, Channel, Declared, VirtualComputer};

/// Stands between the bots that share a resource and the program behind it, such as a browser.
///
/// It runs in the host, and so treats what comes over a channel as untrusted. It is made on first use, and dropped,
/// with its machine stopped, when no bot that used the resource has it any more, or when its settings change.
#[async_trait::async_trait]
pub trait Companion: Send + Sync + 'static {
    /// Serves one channel until it ends, and then ends what the bot had on it.
    async fn serve(self: Arc<Self>, bot: BotId, channel: Channel);

    /// Puts its data away, in at most five seconds, before its machine is stopped.
    async fn close(&self) {}
}

/// What a [`Companion`] is made from.
#[derive(Clone)]
#[non_exhaustive]
pub struct Site {
    /// Its resource. For a provider without resources, the id is empty and the settings are the provider's.
    ///
    /// Another broker may be using the same folder: lock what two cannot share.
    pub resource: Declared,
    /// Its machine: a sandbox that has the system's programs, and the disk.
    pub computer: VirtualComputer,
    /// The machine's lasting disk, as the host sees it. On the machine it is the home folder, where commands start.
    pub disk: PathBuf,
    /// The program that the manifest names.
    pub program: PathBuf,
}

impl Site {
    /// For a host.
    pub fn new(resource: Declared, computer: VirtualComputer, program: PathBuf) -> Self {
        Self { disk: resource.disk(), resource, computer, program }
    }
}
