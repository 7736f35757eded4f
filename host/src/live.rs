//! The host itself.
//!
//! It looks at the file's stamp each time that the broker asks, so an edit holds from the very next decision,
//! whoever made it. A slower loop only wakes those who wait: running calls, clients and skills.

mod bot;
mod lending;
mod report;
mod server;
mod sessions;
mod stamp;

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bot::LiveBot;
use futures_util::future::join_all;
pub use lending::Computers;
use noodle::Provider;
use noodle_broker::{
    Answer, BotId, Catalog, Hold, Host, HostError, Lender, Memo, Profile, Question, Upstream, offer::Offer,
    record::Recorder,
};
use parking_lot::Mutex;
pub use report::ServerReport;
pub use server::{Confinement, Connector, ServerSpec, Target};
use stamp::Stamp;
use tokio::sync::watch;

use crate::{
    Layout, Problems,
    config::{Approver, Config},
    lock::Lock,
    pins::Pins,
    problem::Source,
    store::{Approvals, Conversations, Record},
};

/// Granted by the host to each bot whose calls can be held, so that it sees the tool that waits for them.
pub const APPROVALS_GRANT: &str = "host/approvals";

/// How long the file may be broken before calls are refused. Until then they wait.
const SAVING: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(100);

/// What a [`ConfigHost`] is made from.
pub struct HostOptions {
    /// Where the configuration is.
    pub layout: Layout,
    /// The built-in providers.
    pub providers: Vec<Arc<dyn Provider>>,
    /// Where conversations are kept.
    pub conversations: Arc<dyn Conversations>,
    /// Where held calls are kept.
    pub approvals: Approvals,
    /// Reaches the servers of connections.
    pub connector: Box<dyn Connector>,
    /// How long a list of tools waits for servers that are starting. Later ones are announced.
    pub patience: Duration,
    /// Whether to accept tools that differ from their pins, in order to pin them anew.
    pub ignore_pins: bool,
    /// Takes what the operator should hear of: a broken edit, a server that is down.
    pub warn: Arc<dyn Fn(&str) + Send + Sync>,
}

/// A [`Host`] that follows `noodle.toml`.
pub struct ConfigHost {
    this: Weak<Self>,
    options: HostOptions,
    state: Mutex<State>,
    memo: Memo,
    pins: Pins,
    record: Record,
    records: AtomicBool,
    only_decides: AtomicBool,
    computers: OnceLock<Box<dyn Computers>>,
    changes: watch::Sender<()>,
}

struct State {
    stamp: Stamp,
    text: Option<Source>,
    loaded: Result<Loaded, (Problems, Instant)>,
    bots: HashMap<BotId, LiveBot>,
}

#[derive(Clone)]
struct Loaded {
    config: Arc<Config>,
    /// Without connections.
    catalog: Catalog,
    providers: Vec<Arc<dyn Provider>>,
    policy: Arc<toml::Table>,
    program_grants: Vec<String>,
}

impl ConfigHost {
    /// Loads the configuration, and follows it from now on. No server starts until a bot needs it.
    ///
    /// # Errors
    /// With everything that is wrong in the file.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(options: HostOptions) -> Result<Arc<Self>, Problems> {
        let stamp = Stamp::of(options.layout.file());
        let source = Source::read(options.layout.file())?;
        let memo = Memo::default();
        let loaded = Loaded::new(&options, &memo, source.clone())?;
        options.layout.sweep_drafts();
        let settings = loaded.config.file.record;
        let host = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            record: Record::new(&options.layout, settings, options.warn.clone()),
            records: settings.enabled.into(),
            only_decides: AtomicBool::new(false),
            memo,
            pins: Pins::default(),
            computers: OnceLock::new(),
            options,
            state: Mutex::new(State { stamp, text: Some(source), loaded: Ok(loaded), bots: HashMap::new() }),
            changes: watch::Sender::default(),
        });
        let (this, runtime) = (host.this.clone(), tokio::runtime::Handle::current());
        // On a thread of its own: a timer that is always pending makes each of the runtime's waits dearer.
        let poller =
            std::thread::Builder::new().name("noodle-poll".into()).spawn(move || poll(&this, &runtime));
        poller.map_err(|error| crate::Problem::new(format!("a thread cannot be started: {error}")))?;
        Ok(host)
    }

    /// The configuration as it is now.
    ///
    /// # Errors
    /// While the file is broken.
    pub fn config(&self) -> Result<Arc<Config>, Problems> {
        self.current(|_, loaded| loaded.config.clone()).map_err(|(problems, _)| problems)
    }

    /// From now on, takes a pinned connection's tools from its pin and starts no server for it. Calls can then be
    /// decided without the server or its secrets, and cannot be made.
    pub fn only_decide(&self) {
        self.only_decides.store(true, Ordering::Relaxed);
    }

    /// What is known of the servers that a bot has been granted.
    pub fn servers(&self, bot: &BotId) -> Vec<ServerReport> {
        self.with_bot(bot, |live| live.reports.clone()).ok().flatten().unwrap_or_default()
    }

    /// Starts every connection, granted or not, as it would be for this bot, and gives all the tools. For a host
    /// that only checks or pins: the bot keeps those servers running, though it sees only what it was granted.
    ///
    /// # Errors
    /// While the file is broken.
    pub async fn survey(
        &self,
        bot: &BotId,
        connections: &[&str],
    ) -> Result<(Catalog, Vec<ServerReport>), Problems> {
        self.with_bot(bot, |live| live.also_run(connections)).map_err(|(problems, _)| problems)?;
        self.prepare(bot, None).await;
        let found = self
            .with_bot(bot, |live| (live.profile.catalog.clone().unwrap_or_default(), live.reports.clone()));
        found.map(Option::unwrap_or_default).map_err(|(problems, _)| problems)
    }

    /// Ends every server, and writes out the record.
    pub async fn close(&self) {
        let servers: Vec<_> = self.state.lock().bots.values().flat_map(LiveBot::upstreams).collect();
        join_all(servers.iter().map(|server| server.close())).await;
        self.record.flush().await;
    }

    /// Runs `read` on the state, after reloading the file if it has changed.
    fn current<T>(
        &self,
        read: impl FnOnce(&mut HashMap<BotId, LiveBot>, &Loaded) -> T,
    ) -> Result<T, (Problems, Instant)> {
        let mut state = self.state.lock();
        let stamp = Stamp::of(self.options.layout.file());
        if !state.stamp.vouches_for(&stamp) {
            state.stamp = stamp;
            self.reload(&mut state, false);
        }
        let State { loaded, bots, .. } = &mut *state;
        loaded.as_ref().map(|loaded| read(bots, loaded)).map_err(Clone::clone)
    }

    fn reload(&self, state: &mut State, even_if_same: bool) {
        let source = Source::read(self.options.layout.file());
        if !even_if_same && source.as_ref().ok() == state.text.as_ref() {
            return;
        }
        state.text = source.as_ref().ok().cloned();
        let broken_since = state.loaded.as_ref().err().map_or_else(Instant::now, |(_, since)| *since);
        let loaded =
            source.map_err(Problems::from).and_then(|source| Loaded::new(&self.options, &self.memo, source));
        state.loaded = loaded.map_err(|problems| (problems, broken_since));
        if let Ok(loaded) = &state.loaded {
            self.record.configure(loaded.config.file.record);
            self.records.store(loaded.config.file.record.enabled, Ordering::Relaxed);
            state.bots.retain(|id, live| live.follow(self, id, loaded));
            self.changes.send_replace(());
        }
    }

    /// `None` for a bot that the file does not have.
    fn with_bot<T>(
        &self,
        bot: &BotId,
        read: impl FnOnce(&mut LiveBot) -> T,
    ) -> Result<Option<T>, (Problems, Instant)> {
        self.current(|bots, loaded| {
            if !bots.contains_key(bot) {
                bots.insert(bot.clone(), LiveBot::new(self, bot, loaded)?);
            }
            let live = bots.get_mut(bot)?;
            live.rebuild_if_stale(self, bot, loaded);
            Some(read(live))
        })
    }

    /// What a server calls when its tools have changed.
    fn on_change(&self, bot: &BotId) -> Box<dyn Fn() + Send + Sync> {
        let (host, bot) = (self.this.clone(), bot.clone());
        Box::new(move || {
            let Some(host) = host.upgrade() else { return };
            host.state.lock().bots.get_mut(&bot).into_iter().for_each(LiveBot::mark_stale);
            host.changes.send_replace(());
        })
    }

    /// Brings the list of conversations, by which their provider is active, up to date.
    async fn refresh_conversations(&self, bot: &BotId) {
        let Ok(own) = self.conversations(bot).await else { return };
        if self.with_bot(bot, |live| live.set_conversations(own)).is_ok_and(|changed| changed == Some(true)) {
            self.changes.send_replace(());
        }
    }
}

impl Loaded {
    fn new(options: &HostOptions, memo: &Memo, source: Source) -> Result<Self, Problems> {
        let config = Config::parse(&options.layout, source)?;
        let catalog = config.compile_with(&options.providers, memo)?;
        let (providers, policy) = (config.own_providers(&options.providers), Arc::new(config.policy()));
        let program_grants = lending::program_grants(&catalog);
        Ok(Self { config: Arc::new(config), catalog, providers, policy, program_grants })
    }
}

fn poll(host: &Weak<ConfigHost>, runtime: &tokio::runtime::Handle) -> Option<()> {
    let _in_runtime = runtime.enter();
    let (mut revision, mut reported) = (None, String::new());
    for tick in 1_u64.. {
        std::thread::sleep(POLL);
        let host = host.upgrade()?;
        if host
            .config()
            .is_ok_and(|config| config.workspaces().any(|(_, workspace)| !workspace.is_in_place()))
        {
            host.reload(&mut host.state.lock(), true);
        }
        match host.current(|bots, _| {
            bots.iter_mut().map(|(id, live)| (id.clone(), live.files_changed())).collect::<Vec<_>>()
        }) {
            Ok(bots) => {
                reported.clear();
                let now = runtime.block_on(host.options.conversations.revision()).ok();
                let store_changed = std::mem::replace(&mut revision, now) != now;
                for (bot, files_changed) in bots {
                    if store_changed {
                        runtime.block_on(host.refresh_conversations(&bot));
                    }
                    if store_changed || files_changed {
                        host.changes.send_replace(());
                    }
                }
            }
            Err((problems, since)) if since.elapsed() > SAVING => {
                if std::mem::replace(&mut reported, problems.to_string()) != reported {
                    (host.options.warn)(&format!("calls are refused until this is fixed: {problems}"));
                }
                // The fault may be outside the file, such as a workspace that is missing.
                if tick % 10 == 0 {
                    host.reload(&mut host.state.lock(), true);
                }
            }
            Err(_) => {}
        }
    }
    None
}

#[async_trait::async_trait]
impl Host for ConfigHost {
    async fn profile(&self, bot: &BotId) -> Result<Option<Arc<Profile>>, HostError> {
        loop {
            match self.with_bot(bot, |live| live.profile.clone()) {
                Ok(profile) => return Ok(profile),
                Err((problems, since)) if since.elapsed() > SAVING => return Err(problems.into()),
                Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    }

    async fn prepare(&self, bot: &BotId, wanted: Option<&str>) {
        self.refresh_conversations(bot).await;
        let Ok(Some(due)) = self.with_bot(bot, |live| live.servers_to_start(wanted)) else { return };
        let start = |(server, is_awaited): (Arc<dyn Upstream>, bool)| {
            let attempt = tokio::spawn(async move { server.start().await });
            is_awaited.then_some(attempt)
        };
        let attempts = join_all(due.into_iter().filter_map(start).collect::<Vec<_>>());
        let _ = tokio::time::timeout(
            if wanted.is_some() { Duration::MAX } else { self.options.patience },
            attempts,
        )
        .await;
    }

    async fn conversations(&self, bot: &BotId) -> Result<Vec<String>, HostError> {
        Ok(self.options.conversations.of_member(bot).await?)
    }

    async fn is_member(&self, bot: &BotId, conversation: &str) -> Result<bool, HostError> {
        Ok(self.options.conversations.is_member(conversation, bot).await?)
    }

    async fn was_sent(&self, conversation: &str, link: &str) -> Result<bool, HostError> {
        Ok(self.options.conversations.was_sent(conversation, link).await?)
    }

    async fn post(
        &self,
        bot: &BotId,
        conversation: &str,
        post: noodle_broker::Post,
    ) -> Result<(), HostError> {
        Ok(self.options.conversations.post(conversation, bot, post).await.map(drop)?)
    }

    async fn ask(&self, question: &Question<'_>) -> Result<Answer, HostError> {
        // A rule for every tool would hold the wait too. The call that is waited for has its own approval.
        if question.tool.starts_with("approvals/") {
            return Ok(Answer::Approved);
        }
        let approver = self.config()?.bot(question.bot).map(|bot| bot.approvals);
        if approver == Some(Approver::Client) && question.caller_can_ask {
            return Ok(Answer::AskCaller);
        }
        Ok(self.options.approvals.ask(question).await?)
    }

    fn hold(&self) -> Result<Hold<'_>, HostError> {
        Ok(Box::new(Lock::shared(&self.options.layout)?))
    }

    fn changes(&self) -> Option<watch::Receiver<()>> {
        Some(self.changes.subscribe())
    }

    async fn offers(&self, bot: &BotId) -> Result<Vec<Offer>, HostError> {
        self.offers_to(bot)
    }

    fn lender(&self) -> &dyn Lender {
        self
    }

    fn recorder(&self) -> Option<&dyn Recorder> {
        self.records.load(Ordering::Relaxed).then_some(&self.record)
    }
}
