//! What every command starts from: the configuration's place, the store, the providers and, on demand, a broker.

use std::{path::Path, sync::Arc, time::Duration};

use noodle::Provider;
use noodle_broker::{BotId, Broker, Catalog};
use noodle_host::{ConfigHost, HostOptions, Layout, ServerReport, config::Config, store::Store};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    bundled::{self, Links, Warn},
    computers,
    connector::Servers,
    failure::Failure,
    output,
};

/// Clients give up on a tool list after ten seconds or more.
const CLIENT_PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct App {
    pub layout: Layout,
    pub store: Store,
    pub providers: Vec<Arc<dyn Provider>>,
    /// The ids of those that did not come with Noodle.
    pub added: Vec<String>,
    links: Arc<Links>,
}

/// Why a broker is started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// For a client that can be told of tools later.
    Serve,
    /// For one answer, which waits for every server.
    Answer,
    /// For a report, which shows what is wrong by itself.
    Check,
    /// As `Check`, with each pinned connection taken from its pin, so that it needs no server and no secret.
    Decide,
    /// As `Check`, with tools as they are now and not as they were pinned.
    Pin,
}

#[derive(Clone)]
pub struct Running {
    pub host: Arc<ConfigHost>,
    pub broker: Broker,
}

/// One bot's tools and servers.
pub struct Surveyed {
    pub bot: BotId,
    pub catalog: Catalog,
    pub servers: Vec<ServerReport>,
}

impl App {
    pub fn new(config: Option<&Path>, own: Vec<Arc<dyn Provider>>) -> Result<Self, Failure> {
        let layout = match config {
            Some(path) => Layout::at(path)?,
            None => Layout::find(&std::env::current_dir()?)?,
        };
        let (store, links) = (Store::new(&layout), Arc::default());
        let added = own.iter().map(|provider| provider.manifest().id).collect();
        let providers = bundled::providers(&store, &links, own);
        Ok(Self { layout, store, providers, added, links })
    }

    pub fn config(&self) -> Result<Config, Failure> {
        Ok(Config::load(&self.layout)?)
    }

    /// Runs `work` with a broker, and then ends its servers and writes out its record, on a signal too.
    pub async fn with_broker(
        &self,
        purpose: Purpose,
        work: impl AsyncFnOnce(&Running) -> Result<u8, Failure>,
    ) -> Result<u8, Failure> {
        let [interrupt, terminate, hang_up] =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal);
        let (mut interrupt, mut terminate, mut hang_up) = (interrupt?, terminate?, hang_up?);
        let running = self.start(purpose)?;
        let outcome = tokio::select! {
            outcome = work(&running) => outcome,
            _ = hang_up.recv() => Ok(129),
            _ = interrupt.recv() => Ok(130),
            _ = terminate.recv() => Ok(143),
        };
        running.close().await;
        outcome
    }

    pub fn start(&self, purpose: Purpose) -> Result<Running, Failure> {
        let reports_itself = matches!(purpose, Purpose::Check | Purpose::Decide | Purpose::Pin);
        self.start_with(
            purpose,
            Arc::new(move |warning| {
                if !reports_itself {
                    output::note(format_args!("noodle: {warning}"));
                }
            }),
        )
    }

    /// [`start`](Self::start), with another place for the host's warnings.
    pub fn start_with(&self, purpose: Purpose, warn: Warn) -> Result<Running, Failure> {
        self.links.warn.get_or_init(|| warn.clone());
        let host = ConfigHost::start(HostOptions {
            layout: self.layout.clone(),
            providers: self.providers.clone(),
            conversations: Arc::new(self.store.clone()),
            approvals: self.store.approvals(),
            connector: Box::new(Servers),
            patience: if purpose == Purpose::Serve { CLIENT_PATIENCE } else { Duration::MAX },
            ignore_pins: purpose == Purpose::Pin,
            warn,
        })?;
        if purpose == Purpose::Decide {
            host.only_decide();
        }
        computers::lend(&host, &self.layout);
        let broker = Broker::new(host.clone(), Catalog::default());
        self.links.broker.get_or_init(|| broker.clone());
        Ok(Running { host, broker })
    }
}

impl Running {
    pub fn bot(&self, name: Option<&str>) -> Result<BotId, Failure> {
        Ok(self.host.config()?.choose_bot(name)?)
    }

    /// Reaches each bot's servers. A connection that no bot has is reached for the first one that has a workspace.
    pub async fn survey(&self) -> Result<Vec<Surveyed>, Failure> {
        let config = self.host.config()?;
        let is_granted = |name: &str| {
            config
                .bots()
                .filter_map(|bot| config.permissions(bot))
                .any(|profile| profile.grants.contains(name))
        };
        let ungranted: Vec<_> =
            config.connections().map(|(name, _)| name).filter(|name| !is_granted(name)).collect();
        let stand_in = config.workspaces().map(|(bot, _)| bot).chain(config.bots()).next();
        let mut all = Vec::new();
        for bot in config.bots() {
            let (catalog, servers) =
                self.host.survey(bot, if Some(bot) == stand_in { &ungranted } else { &[] }).await?;
            all.push(Surveyed { bot: bot.clone(), catalog, servers });
        }
        Ok(all)
    }

    pub async fn close(&self) {
        // Calls that were just dropped get to tell their servers and the record.
        for _ in 0..8 {
            tokio::task::yield_now().await;
        }
        self.broker.close().await;
        self.host.close().await;
    }
}
