//! A lender that has everything at hand.

use std::{collections::BTreeMap, io, sync::Arc};

use noodle::{Companion, Declared, hosting::Backend};
use noodle_schemas::{BotId, Manifest};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Lender, no_computers, undeclared};
use crate::Workspace;

/// What a [`MemoryHost`](crate::MemoryHost) lends. Providers are named by their ids.
#[derive(Default)]
pub struct MemoryLender {
    providers: Mutex<BTreeMap<String, Provided>>,
    computers: Mutex<BTreeMap<BotId, Arc<dyn Backend>>>,
}

#[derive(Default)]
struct Provided {
    settings: Option<Value>,
    resources: BTreeMap<String, Declared>,
    machines: BTreeMap<String, Arc<dyn Backend>>,
    stand_in: Option<Arc<dyn Companion>>,
}

impl MemoryLender {
    /// Sets a provider's settings.
    pub fn set_settings(&self, provider: &str, settings: Value) {
        self.with(provider, |own| own.settings = Some(settings));
    }

    /// Declares a resource. An empty id gives a provider without resources its own folder.
    pub fn declare(&self, provider: &str, resource: Declared) {
        self.with(provider, |own| own.resources.insert(resource.id.clone(), resource));
    }

    /// Sets the machine of a resource.
    pub fn set_machine(&self, provider: &str, id: &str, machine: Arc<dyn Backend>) {
        self.with(provider, |own| own.machines.insert(id.to_owned(), machine));
    }

    /// Replaces each of a provider's companions.
    pub fn set_companion(&self, provider: &str, stand_in: Arc<dyn Companion>) {
        self.with(provider, |own| own.stand_in = Some(stand_in));
    }

    /// Sets a bot's computer.
    pub fn set_computer(&self, bot: &BotId, computer: Arc<dyn Backend>) {
        self.computers.lock().insert(bot.clone(), computer);
    }

    fn with<T>(&self, provider: &str, work: impl FnOnce(&mut Provided) -> T) -> T {
        work(self.providers.lock().entry(provider.to_owned()).or_default())
    }
}

impl Lender for MemoryLender {
    fn settings(&self, provider: &Manifest) -> io::Result<Value> {
        Ok(self.with(&provider.id, |own| own.settings.clone()).unwrap_or(json!({})))
    }

    fn resources(&self, provider: &Manifest) -> io::Result<Vec<String>> {
        Ok(self.with(&provider.id, |own| own.resources.keys().filter(|id| !id.is_empty()).cloned().collect()))
    }

    fn resource(&self, provider: &Manifest, id: Option<&str>) -> io::Result<Declared> {
        let found = self.with(&provider.id, |own| own.resources.get(id.unwrap_or_default()).cloned());
        found.ok_or_else(|| undeclared(provider, id))
    }

    fn computer(&self, bot: &BotId, _: &Workspace, _: bool) -> io::Result<Option<Arc<dyn Backend>>> {
        Ok(self.computers.lock().get(bot).cloned())
    }

    fn machine(&self, provider: &Manifest, resource: &Declared) -> io::Result<Arc<dyn Backend>> {
        self.with(&provider.id, |own| own.machines.get(&resource.id).cloned()).ok_or_else(no_computers)
    }

    fn stand_in(&self, provider: &Manifest) -> Option<Arc<dyn Companion>> {
        self.with(&provider.id, |own| own.stand_in.clone())
    }
}
