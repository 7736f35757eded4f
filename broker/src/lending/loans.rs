//! The machines and companions that are in use, and each bot's hold on them.

use std::{collections::HashMap, io, os::unix::net::UnixStream, sync::Arc, time::Duration};

use futures_util::future::join_all;
use noodle::{
    Channel, Command, Companion, Declared, Need, Site,
    hosting::{self, Backend, Lend, Parcel, Request, Tethers},
};
use noodle_schemas::BotId;
use parking_lot::Mutex;

use super::{Lender, no_computers};
use crate::{Broker, CatalogTool, Profile, pipeline::Gathered};

/// How many commands and channels one bot may have open on one resource.
const MAX_LOANS: usize = 64;
/// How long a companion gets to put its data away.
const CLOSING: Duration = Duration::from_secs(5);

/// A provider, and one of its resources or none.
type Key = (String, Option<String>);

#[derive(Default)]
pub(crate) struct Loans(Mutex<HashMap<Key, Kept>>);

struct Kept {
    resource: Declared,
    /// Any tool of its provider.
    tool: Arc<CatalogTool>,
    lent: Lent,
    users: HashMap<BotId, Tethers>,
}

#[derive(Clone)]
struct Lent {
    machine: Option<Arc<dyn Backend>>,
    companion: Option<Arc<dyn Companion>>,
}

/// One bot's way to one resource, which the call has been checked for.
pub(crate) struct Borrower<'a> {
    broker: &'a Broker,
    bot: &'a BotId,
    key: Key,
    lent: Lent,
}

impl Broker {
    pub(crate) async fn borrow<'a>(
        &'a self,
        bot: &'a BotId,
        tool: &Arc<CatalogTool>,
        id: Option<String>,
    ) -> io::Result<Borrower<'a>> {
        let lender = self.host().lender();
        let resource = lender.resource(tool.manifest(), id.as_deref())?;
        let key = (tool.manifest().id.clone(), id);
        self.watch_for_losses();
        if self.0.loans.0.lock().get(&key).is_some_and(|kept| kept.resource != resource) {
            self.end_loans(&key).await;
        }
        let mut all = self.0.loans.0.lock();
        let kept = match all.remove(&key) {
            Some(kept) => kept,
            None => {
                let lent = Lent::new(lender, tool, &resource)?;
                Kept { resource, tool: tool.clone(), lent, users: HashMap::new() }
            }
        };
        let kept = all.entry(key.clone()).or_insert(kept);
        if kept.users.entry(bot.clone()).or_default().count() >= MAX_LOANS {
            return Err(io::Error::other(format!(
                "You have {MAX_LOANS} things open there. Close some first."
            )));
        }
        Ok(Borrower { broker: self, bot, key, lent: kept.lent.clone() })
    }

    /// Ends what bots have on resources that they have lost, and stops the resources that changed or are unused.
    pub(crate) async fn reclaim(&self) {
        let held: Vec<_> = (self.0.loans.0.lock().iter())
            .map(|(key, kept)| {
                (
                    key.clone(),
                    kept.resource.clone(),
                    kept.tool.clone(),
                    Vec::from_iter(kept.users.keys().cloned()),
                )
            })
            .collect();
        for (key, resource, tool, users) in held {
            let mut lost = Vec::new();
            for bot in users {
                let keeps = |profile: &Profile| self.keeps(profile, &tool, key.1.as_deref());
                // A host that cannot answer has taken nothing away.
                if self.host().profile(&bot).await.is_ok_and(|profile| !profile.as_deref().is_some_and(keeps))
                {
                    lost.push(bot);
                }
            }
            let has_changed = match self.host().lender().resource(tool.manifest(), key.1.as_deref()) {
                Ok(now) => now != resource,
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            };
            let left = self.0.loans.0.lock().get_mut(&key).map(|kept| {
                kept.users.retain(|bot, _| !lost.contains(bot));
                (kept.lent.machine.clone(), kept.users.is_empty())
            });
            match left {
                // In tasks of their own, so that a machine which is slow to stop delays no other loss.
                Some((_, is_unused)) if is_unused || has_changed => drop(tokio::spawn(self.end_loans(&key))),
                Some((Some(machine), _)) => {
                    tokio::spawn(
                        async move { join_all(lost.iter().map(|bot| machine.stop(Some(bot)))).await },
                    );
                }
                _ => {}
            }
        }
    }

    /// Stops every machine and companion, letting each put its data away. A later call starts them again.
    pub async fn close(&self) {
        let keys: Vec<_> = self.0.loans.0.lock().keys().cloned().collect();
        join_all(keys.iter().map(|key| self.end_loans(key))).await;
    }

    fn keeps(&self, profile: &Profile, used: &CatalogTool, id: Option<&str>) -> bool {
        let manifest = used.manifest();
        let is_assigned = |(own, id): (&noodle::Resources, &str)| {
            used.policy().is_assigned(&own.kind, id, &Gathered::only(profile))
        };
        manifest.resources.as_ref().zip(id).is_none_or(is_assigned)
            && self
                .catalog(profile)
                .tools()
                .iter()
                .any(|tool| tool.manifest().id == manifest.id && profile.sees(tool))
    }

    /// Cuts every bot off at once. The future puts the companion's data away, and stops the machine.
    fn end_loans(&self, key: &Key) -> impl Future<Output = ()> + use<> {
        let kept = self.0.loans.0.lock().remove(key);
        let (machine, companion) =
            kept.map(|kept| (kept.lent.machine, kept.lent.companion)).unwrap_or_default();
        async move {
            if let Some(companion) = companion {
                let _ = tokio::time::timeout(CLOSING, companion.close()).await;
            }
            if let Some(machine) = machine {
                machine.stop(None).await;
            }
        }
    }
}

impl Lent {
    fn new(lender: &dyn Lender, tool: &CatalogTool, resource: &Declared) -> io::Result<Self> {
        let manifest = tool.manifest();
        if let Some(stand_in) = lender.stand_in(manifest) {
            return Ok(Self { machine: None, companion: Some(stand_in) });
        }
        let need = manifest.needs.keys().find(|need| matches!(need, Need::Companion(_)));
        let program = need.map(|need| lender.program(manifest, need)).transpose()?;
        let machine = lender.machine(manifest, resource)?;
        let companion = program.and_then(|program| {
            let computer = hosting::computer(Arc::new(OwnMachine(machine.clone())));
            tool.provider.companion(Site::new(resource.clone(), computer, program))
        });
        Ok(Self { machine: Some(machine), companion })
    }
}

impl Borrower<'_> {
    pub async fn spawn(&self, command: Command) -> io::Result<Parcel> {
        self.tether(self.machine()?.spawn(Some(self.bot), command).await?)
    }

    pub async fn stop(&self) -> io::Result<Parcel> {
        self.machine()?.stop(None).await;
        Ok(Parcel::default())
    }

    pub fn channel(&self) -> io::Result<Parcel> {
        let none = || io::Error::other("This provider makes no companion: it needs a `#[companion]` method.");
        let companion = self.lent.companion.clone().ok_or_else(none)?;
        let (near, far) = UnixStream::pair()?;
        tokio::spawn(companion.serve(self.bot.clone(), Channel::new(near.into())?));
        self.tether(Parcel { descriptors: vec![far.into()], ..Parcel::default() })
    }

    fn machine(&self) -> io::Result<&Arc<dyn Backend>> {
        self.lent.machine.as_ref().ok_or_else(no_computers)
    }

    /// A bot that has lost the resource since it borrowed gets nothing, and dropping the parcel ends the loan.
    fn tether(&self, parcel: Parcel) -> io::Result<Parcel> {
        let mut all = self.broker.0.loans.0.lock();
        let tethers = all.get_mut(&self.key).and_then(|kept| kept.users.get_mut(self.bot));
        tethers
            .ok_or_else(|| io::Error::other("The resource has been stopped. Try again."))?
            .hold(&parcel)?;
        Ok(parcel)
    }
}

/// A companion's own machine.
struct OwnMachine(Arc<dyn Backend>);

#[async_trait::async_trait]
impl Lend for OwnMachine {
    async fn lend(&self, request: Request, _: Vec<u8>) -> io::Result<Parcel> {
        if let Request::Spawn(_, command) = request {
            return self.0.spawn(None, command).await;
        }
        self.0.stop(None).await;
        Ok(Parcel::default())
    }
}
