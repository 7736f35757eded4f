//! One bot while the host runs: its servers, and the profile that is built from them and the file.

mod catalog;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use catalog::View;
use noodle::Tool;
use noodle_broker::{BotId, Profile, Status, Upstream};

use super::{APPROVALS_GRANT, ConfigHost, Loaded, ServerReport, ServerSpec, stamp::Stamp};
use crate::{
    config::Config,
    overlay::{Applied, Fits, Terms},
    pins::Pin,
};

/// How long a server that was down is left alone, unless a call names it.
const RETRY: Duration = Duration::from_secs(5);

pub(super) struct LiveBot {
    pub profile: Arc<Profile>,
    pub reports: Vec<ServerReport>,
    servers: BTreeMap<String, Server>,
    /// Connections that run although they are not granted, to be checked.
    extra: BTreeSet<String>,
    conversations: Vec<String>,
    warned: BTreeSet<String>,
    is_stale: bool,
}

struct Server {
    spec: ServerSpec,
    upstream: Arc<dyn Upstream>,
    has_bare_names: bool,
    last_start: Option<Instant>,
    pin: (PathBuf, Stamp),
    secret_files: Vec<(PathBuf, Stamp)>,
    /// Each tool as it is pinned or, without a pin, as it first was under this configuration.
    reviewed: Vec<Tool>,
}

impl LiveBot {
    pub fn new(host: &ConfigHost, id: &BotId, loaded: &Loaded) -> Option<Self> {
        let (profile, reports, servers, extra, conversations, warned) = Default::default();
        let mut bot = Self { profile, reports, servers, extra, conversations, warned, is_stale: true };
        bot.follow(host, id, loaded).then_some(bot)
    }

    /// Takes on a new configuration. False if the bot is no longer in it.
    pub fn follow(&mut self, host: &ConfigHost, id: &BotId, loaded: &Loaded) -> bool {
        for server in self.servers.values_mut() {
            server.reviewed.clear();
        }
        self.is_stale = true;
        self.choose_servers(host, id, &loaded.config);
        loaded.config.permissions(id).is_some()
    }

    pub fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    pub fn also_run(&mut self, connections: &[&str]) {
        self.extra.extend(connections.iter().map(|name| (*name).to_owned()));
        self.is_stale = true;
    }

    /// Tells whether that was a change.
    pub fn set_conversations(&mut self, conversations: Vec<String>) -> bool {
        let has_changed = self.conversations != conversations;
        if has_changed {
            self.profile =
                Arc::new(Profile::clone(&self.profile).assign(Profile::CONVERSATION, &conversations));
            self.conversations = conversations;
        }
        has_changed
    }

    /// Whether a pin or a stored secret has changed.
    pub fn files_changed(&mut self) -> bool {
        let mut files =
            self.servers.values().flat_map(|server| server.secret_files.iter().chain([&server.pin]));
        let has_changed = files.any(|(path, stamp)| !stamp.vouches_for(&Stamp::of(path)));
        self.is_stale |= has_changed;
        has_changed
    }

    pub fn upstreams(&self) -> impl Iterator<Item = Arc<dyn Upstream>> {
        self.servers.values().map(|server| server.upstream.clone())
    }

    /// The servers to try now, and whether to wait for each. A list does not wait again for one that was down.
    pub fn servers_to_start(&mut self, wanted: Option<&str>) -> Vec<(Arc<dyn Upstream>, bool)> {
        // A secret that was missing may have been stored since.
        self.is_stale |= self.servers.values().any(|server| server.spec.target.is_err());
        let due = |(name, server): (&String, &mut Server)| {
            let is_named = wanted
                .and_then(|tool| tool.strip_prefix(name.as_str()))
                .is_some_and(|rest| rest.starts_with(['/', '_']));
            let is_new = server.upstream.status() == Status::New;
            let may_be_meant = wanted.is_none_or(|tool| server.has_bare_names && !tool.contains('/'));
            let is_rested = server.last_start.is_none_or(|last| last.elapsed() > RETRY);
            if server.upstream.status() == Status::Listed
                || !(is_named || (may_be_meant && (is_new || is_rested)))
            {
                return None;
            }
            server.last_start = Some(Instant::now());
            Some((server.upstream.clone(), is_named || is_new))
        };
        self.servers.iter_mut().filter_map(due).collect()
    }

    pub fn rebuild_if_stale(&mut self, host: &ConfigHost, id: &BotId, loaded: &Loaded) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let config = &loaded.config;
        self.choose_servers(host, id, config);
        let views = self.servers.iter_mut().filter_map(|(name, server)| {
            Some(server.view(config.terms.get(name)?, host.options.ignore_pins))
        });
        let catalog;
        (catalog, self.reports) =
            catalog::compile(config, &config.own_providers(&host.options.providers), views.collect());
        let mut profile = config
            .permissions(id)
            .cloned()
            .unwrap_or_default()
            .assign(Profile::CONVERSATION, &self.conversations);
        let asks = |rule: &crate::config::RuleEntry| {
            rule.ask.is_some()
                && rule.bots.as_ref().is_none_or(|bots| bots.get_ref().iter().any(|bot| bot == id.as_str()))
        };
        if !self.servers.is_empty() || config.file.rules.iter().any(asks) {
            profile = profile.grant(APPROVALS_GRANT);
        }
        profile.grants.extend(super::lending::program_grants(&loaded.catalog));
        profile.catalog = Some(catalog.unwrap_or_else(|| loaded.catalog.clone()));
        self.profile = Arc::new(profile);
        self.warn(host);
    }

    /// Keeps the servers that are granted and unchanged, ends the others, and opens the new ones.
    fn choose_servers(&mut self, host: &ConfigHost, id: &BotId, config: &Config) {
        let mut old = std::mem::take(&mut self.servers);
        for (name, terms) in &config.terms {
            let is_granted = |profile: &Profile| {
                profile.grants.contains(name) || profile.grants.contains(&format!("connection/{name}"))
            };
            if !config.permissions(id).is_some_and(|profile| is_granted(profile) || self.extra.contains(name))
            {
                continue;
            }
            let spec = ServerSpec::new(config, name, terms, id);
            let kept =
                old.get(name).is_some_and(|server| server.spec == spec).then(|| old.remove(name)).flatten();
            let mut server = kept.unwrap_or_else(|| {
                let (upstream, path) = (
                    host.options.connector.open(spec.clone(), host.on_change(id)),
                    Pin::path(config.layout(), name),
                );
                let pin = (path.clone(), Stamp::of(&path));
                Server {
                    spec,
                    upstream,
                    has_bare_names: false,
                    last_start: None,
                    pin,
                    secret_files: Vec::new(),
                    reviewed: Vec::new(),
                }
            });
            server.secret_files =
                server.spec.secret_files.iter().map(|path| (path.clone(), Stamp::of(path))).collect();
            server.has_bare_names = terms.table().prefix == Some(false);
            self.servers.insert(name.clone(), server);
        }
        for server in old.into_values() {
            tokio::spawn(async move { server.upstream.close().await });
        }
    }

    /// Says each new thing once.
    fn warn(&mut self, host: &ConfigHost) {
        let warnings = self.reports.iter().flat_map(|report| {
            let down = if let Status::Down(why) = &report.status {
                Some(format!("{} is down: {why}", report.name))
            } else {
                None
            };
            let unreviewed = report.withheld.iter().filter(|(_, why)| why.contains("noodle snapshot"));
            let unreviewed = unreviewed.map(|(tool, why)| {
                format!("{}/{} is withheld: {why}", report.name, noodle_schemas::visible(tool))
            });
            down.into_iter().chain(report.problems.iter().map(ToString::to_string)).chain(unreviewed)
        });
        let warnings: BTreeSet<_> = warnings.collect();
        warnings.difference(&self.warned).for_each(|warning| (host.options.warn)(warning));
        self.warned = warnings;
    }
}

impl Server {
    /// The server as it is now, under the terms and the pin.
    fn view<'a>(&mut self, terms: &'a Terms, ignore_pins: bool) -> View<'a> {
        let (status, listed, mut manifest) =
            (self.upstream.status(), self.upstream.tools(), self.upstream.manifest());
        self.pin.1 = Stamp::of(&self.pin.0);
        let wants_pin = terms.table().pin != Some(false) && !ignore_pins;
        let read = if wants_pin { Pin::read(&self.pin.0) } else { Ok(None) };
        let pin = read.as_ref().ok().and_then(Option::as_ref);
        if let Some(pin) = pin {
            self.reviewed.clone_from(&pin.tools);
        }
        let known: BTreeSet<_> = self.reviewed.iter().map(|tool| tool.name.clone()).collect();
        self.reviewed.extend(listed.iter().filter(|tool| !known.contains(&tool.name)).cloned());

        let (mut fits, is_up) = (Fits::default(), status == Status::Listed);
        let has_changed = is_up && self.reviewed != listed;
        let before = has_changed.then(|| terms.apply(self.reviewed.clone(), &mut fits));
        let mut now = if is_up { terms.apply(listed.clone(), &mut fits) } else { Applied::default() };
        for tool in &listed {
            let unreadable = read.is_err().then(|| "its snapshot cannot be read".into());
            if let Some(objection) = unreadable.or_else(|| pin?.objection(tool)) {
                now.withhold(&tool.name, objection);
            }
        }
        now.problems.extend(read.as_ref().err().cloned());
        let instructions = manifest.instructions.clone();
        if let Some(pin) = pin {
            manifest.instructions.clone_from(&pin.instructions);
        }
        let report = ServerReport {
            name: self.spec.name.clone(),
            status,
            listed,
            instructions,
            withheld: BTreeMap::new(),
            problems: Vec::new(),
            lacks_pin: wants_pin && matches!(read, Ok(None)),
        };
        View { terms, upstream: self.upstream.clone(), manifest, now, before, report }
    }
}
