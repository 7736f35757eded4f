//! Tells providers when a bot loses a resource that it has used.

use std::{
    collections::HashMap,
    sync::{Arc, Once, Weak},
};

use noodle_policy::Named;
use noodle_schemas::{BotId, Mark};
use parking_lot::Mutex;

use crate::{Broker, CatalogTool, broker::Shared, pipeline::Gathered};

/// Under a wildcard a bot can name resources without end. Past these limits the provider is not told.
const MAX_TRACKED: usize = 100_000;
const MAX_ID_BYTES: usize = 1024;

/// A bot, and the provider, kind and id of what it used.
type Use = (BotId, String, String, String);

pub(crate) struct InUse {
    uses: Mutex<HashMap<Use, Arc<CatalogTool>>>,
    watching: Once,
}

impl Default for InUse {
    fn default() -> Self {
        Self { uses: Mutex::default(), watching: Once::new() }
    }
}

impl Broker {
    /// Notes the resources that a call is about to use.
    pub(crate) fn note_use(&self, bot: &BotId, tool: &Arc<CatalogTool>, named: &[Named]) {
        let in_use = &self.0.in_use;
        for named in named.iter().filter(|named| named.value.len() <= MAX_ID_BYTES) {
            let Mark::Resource { kind } = &named.mark else { continue };
            let mut uses = in_use.uses.lock();
            if uses.len() < MAX_TRACKED {
                let key = (bot.clone(), tool.manifest().id.clone(), kind.clone(), named.value.clone());
                uses.entry(key).or_insert_with(|| tool.clone());
            }
            self.watch_for_losses();
        }
    }

    pub(crate) fn watch_for_losses(&self) {
        self.0.in_use.watching.call_once(|| {
            if let Some(mut changes) = self.host().changes() {
                changes.mark_changed();
                let broker = Arc::downgrade(&self.0);
                tokio::spawn(async move {
                    while changes.changed().await.is_ok() && release(&broker).await.is_some() {}
                });
            }
        });
    }

    /// Calls [`Provider::released`](noodle::Provider::released) for each used resource that its bot has lost, and ends what
    /// the bot had on its machine or companion.
    /// The broker does this by itself if the host announces its [`changes`](crate::Host::changes).
    pub async fn release_lost(&self) {
        let uses = self.0.in_use.uses.lock().clone();
        let mut profiles = HashMap::new();
        for (key, tool) in uses {
            let (bot, _, kind, id) = &key;
            if !profiles.contains_key(bot) {
                profiles.insert(bot.clone(), self.host().profile(bot).await);
            }
            let Some(Ok(profile)) = profiles.get(bot) else { continue };
            let kept = profile
                .as_ref()
                .is_some_and(|profile| tool.policy().is_assigned(kind, id, &Gathered::only(profile)));
            if !kept && self.0.in_use.uses.lock().remove(&key).is_some() {
                // In a task of its own, so that one provider's panic or delay is not another's.
                tokio::spawn(async move { tool.provider.released(&key.0, &key.2, &key.3).await });
            }
        }
        self.reclaim().await;
    }
}

async fn release(broker: &Weak<Shared>) -> Option<()> {
    Broker(broker.upgrade()?).release_lost().await;
    Some(())
}
