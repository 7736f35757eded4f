//! One bot while the host runs: its servers, and the profile that is built from them and the file.

mod catalog;
mod server;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use noodle_broker::{
    BotId, Catalog, Host, Profile, Status, ToolList, Upstream,
    record::{Entry, Outcome, Verdict},
};
use server::Server;

use super::{APPROVALS_GRANT, ConfigHost, Loaded, ServerReport, ServerSpec, stamp::Stamp};
use crate::config::Config;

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
    /// What its catalog was compiled from.
    policy: Arc<toml::Table>,
    is_stale: bool,
}

impl LiveBot {
    pub fn new(host: &ConfigHost, id: &BotId, loaded: &Loaded) -> Option<Self> {
        let (profile, reports, servers, extra, conversations, warned, policy) = Default::default();
        let mut bot =
            Self { profile, reports, servers, extra, conversations, warned, policy, is_stale: true };
        bot.follow(host, id, loaded).then_some(bot)
    }

    /// Takes on a new configuration. False if the bot is no longer in it.
    pub fn follow(&mut self, host: &ConfigHost, id: &BotId, loaded: &Loaded) -> bool {
        // Most edits are assignments, which leave its catalog as it is. A problem's line may have moved, though.
        if std::mem::replace(&mut self.policy, loaded.policy.clone()) != loaded.policy {
            self.servers.values_mut().for_each(|server| server.reviewed = ToolList::default());
            self.is_stale = true;
        }
        self.is_stale |= self.reports.iter().any(|report| !report.problems.is_empty());
        self.is_stale |= self.choose_servers(host, id, &loaded.config);
        self.set_profile(id, loaded, self.profile.catalog.clone());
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
            self.servers.values().flat_map(|server| server.secret_files.iter().chain([&server.pin_file]));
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
            Some(server.view(host, config.terms.get(name)?, !self.extra.contains(name)))
        });
        let catalog;
        (catalog, self.reports) = catalog::compile(loaded, &host.memo, views.collect());
        self.set_profile(id, loaded, catalog);
        self.warn(host, id);
    }

    fn set_profile(&mut self, id: &BotId, loaded: &Loaded, catalog: Option<Catalog>) {
        let config = &loaded.config;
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
        profile.grants.extend(loaded.program_grants.iter().cloned());
        profile.catalog = Some(catalog.unwrap_or_else(|| loaded.catalog.clone()));
        self.profile = Arc::new(profile);
    }

    /// Keeps the servers that are granted and unchanged, ends the others, and opens the new ones. Tells whether any
    /// came or went.
    fn choose_servers(&mut self, host: &ConfigHost, id: &BotId, config: &Config) -> bool {
        let (mut old, mut has_new) = (std::mem::take(&mut self.servers), false);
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
            has_new |= kept.is_none();
            let mut server = kept.unwrap_or_else(|| Server::open(host, spec, terms));
            server.secret_files =
                server.spec.secret_files.iter().map(|path| (path.clone(), Stamp::of(path))).collect();
            server.has_bare_names = terms.table().prefix == Some(false);
            self.servers.insert(name.clone(), server);
        }
        let has_changed = has_new || !old.is_empty();
        for server in old.into_values() {
            tokio::spawn(async move { server.upstream.close().await });
        }
        has_changed
    }

    /// Says each new thing once, and puts what waits for review on record.
    fn warn(&mut self, host: &ConfigHost, id: &BotId) {
        let mut warnings = BTreeSet::new();
        for report in &self.reports {
            if let Status::Down(why) = &report.status {
                warnings.insert(format!("{} is down: {why}", report.name));
            }
            warnings.extend(report.problems.iter().map(ToString::to_string).chain(report.lacks_pin.clone()));
            for (what, warning) in report.waiting() {
                if let Some(recorder) = host.recorder().filter(|_| !self.warned.contains(&warning)) {
                    recorder.end(None, waiting_for_review(id, what));
                }
                warnings.insert(warning);
            }
        }
        warnings.difference(&self.warned).for_each(|warning| (host.options.warn)(warning));
        self.warned = warnings;
    }
}

fn waiting_for_review(bot: &BotId, tool: String) -> Entry {
    Entry {
        time: SystemTime::now(),
        bot: bot.clone(),
        tool,
        resources: Vec::new(),
        decision: Verdict::Deny,
        check: Some("its pin: it waits for review".into()),
        outcome: Outcome::Refused,
        code: None,
        duration: Duration::ZERO,
        arguments: None,
    }
}
