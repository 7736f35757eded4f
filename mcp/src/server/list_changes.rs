//! Tells a client when its tools are no longer those that it was shown.

use std::sync::Arc;

use noodle_broker::{BotId, Broker, CatalogTool, Listed, Refusal};
use tokio::sync::Mutex;

type Tools = Vec<Arc<CatalogTool>>;

pub(super) struct Shown {
    pub broker: Broker,
    pub bot: BotId,
    /// Locked while a list is made, so that what the list itself starts is not announced as a change.
    last: Mutex<Last>,
}

/// What the client knows.
enum Last {
    Nothing,
    Tools(Tools),
    Error,
}

impl Shown {
    pub fn new(broker: Broker, bot: BotId) -> Self {
        Self { broker, bot, last: Mutex::new(Last::Nothing) }
    }

    pub async fn list(&self) -> Result<Tools, Refusal> {
        let mut last = self.last.lock().await;
        let tools = self.broker.list(&self.bot).await.map(flatten);
        *last = tools.clone().map_or(Last::Error, Last::Tools);
        tools
    }

    /// Calls `tell` after each change, until it gives false.
    pub async fn announce_changes<F: Future<Output = bool>>(&self, tell: impl Fn() -> F) {
        let Some(mut changes) = self.broker.host().changes() else { return std::future::pending().await };
        changes.mark_changed();
        while changes.changed().await.is_ok() {
            if self.has_changed().await && !tell().await {
                return;
            }
        }
    }

    async fn has_changed(&self) -> bool {
        let mut last = self.last.lock().await;
        let Ok(now) = self.broker.list_ready(&self.bot).await.map(flatten) else { return false };
        let same = |(a, b): (&Arc<CatalogTool>, &Arc<CatalogTool>)| Arc::ptr_eq(a, b) || a.view() == b.view();
        match std::mem::replace(&mut *last, Last::Tools(now.clone())) {
            Last::Nothing => false,
            Last::Tools(shown) => shown.len() != now.len() || !shown.iter().zip(&now).all(same),
            Last::Error => true,
        }
    }
}

fn flatten(providers: Vec<Listed>) -> Tools {
    providers.into_iter().flat_map(|provider| provider.tools).collect()
}
