//! One bot while the host runs: its servers, and the profile that is built from them and the file.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use noodle::{Manifest, Tool};
use noodle_broker::{BotId, Catalog, Profile, Status, Upstream};

use super::{APPROVALS_GRANT, ConfigHost, Loaded, ServerReport, ServerSpec, server::Overlaid, stamp::Stamp};
use crate::{
    Problems,
    config::{Config, RuleSet},
    overlay::{Fits, Terms},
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
    /// The tools that it first had under this configuration, against which the rules were checked.
    first_tools: Option<Vec<Tool>>,
    fits: Fits,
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
            (server.first_tools, server.fits) = Default::default();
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

    pub fn pins_changed(&mut self) -> bool {
        let has_changed = self
            .servers
            .values()
            .any(|Server { pin: (path, stamp), .. }| !stamp.vouches_for(&Stamp::of(path)));
        self.is_stale |= has_changed;
        has_changed
    }

    pub fn upstreams(&self) -> impl Iterator<Item = Arc<dyn Upstream>> {
        self.servers.values().map(|server| server.upstream.clone())
    }

    /// The servers to try now, and whether to wait for each. A list does not wait again for one that was down.
    pub fn servers_to_start(&mut self, wanted: Option<&str>) -> Vec<(Arc<dyn Upstream>, bool)> {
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
        let catalog = self.compile(host, config).unwrap_or_else(|problems| {
            // The rules do not fit the servers' tools, so none of those can be trusted. The rest still works.
            let mut problems = Some(problems.0);
            for report in self.reports.iter_mut().filter(|report| report.is_up()) {
                report.problems.extend(problems.take().into_iter().flatten());
                report.withheld.extend(
                    report.listed.iter().map(|tool| (tool.name.clone(), "a rule does not load".into())),
                );
            }
            None
        });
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
                    first_tools: None,
                    fits: Fits::default(),
                }
            });
            server.has_bare_names = terms.table().prefix == Some(false);
            self.servers.insert(name.clone(), server);
        }
        for server in old.into_values() {
            tokio::spawn(async move { server.upstream.close().await });
        }
    }

    /// The catalog with the servers that are up, if any are. Makes the reports too.
    fn compile(&mut self, host: &ConfigHost, config: &Config) -> Result<Option<Catalog>, Problems> {
        self.reports.clear();
        let mut rules = RuleSet::new(config)?;
        let mut builder = host
            .options
            .providers
            .iter()
            .cloned()
            .fold(Catalog::builder(), |builder, provider| builder.shared(provider));
        for (name, terms, server) in
            self.servers.iter_mut().filter_map(|(name, server)| Some((name, config.terms.get(name)?, server)))
        {
            let (report, provider, connection) = server.overlay(name, terms, host.options.ignore_pins);
            if report.is_up() {
                // A rule that fitted at first is not at fault when the server later drops its tool.
                if *server.first_tools.get_or_insert_with(|| report.listed.clone()) == report.listed {
                    rules.settings.absent_providers.remove(name);
                }
                terms.add_rules(&mut rules, &report.listed)?;
                builder = builder.connection(Arc::new(provider), connection);
            }
            self.reports.push(report);
        }
        if !self.reports.iter().any(ServerReport::is_up) {
            return Ok(None);
        }
        let catalog =
            builder.settings(rules.settings.clone()).build().map_err(|errors| rules.locate_all(&errors))?;
        for withheld in catalog.withheld() {
            let Some(report) = self.reports.iter_mut().find(|report| report.name == withheld.provider) else {
                continue;
            };
            let reasons: Vec<_> = withheld.errors.iter().map(|error| error.message.as_str()).collect();
            report.withheld.insert(withheld.tool.clone(), reasons.join("; "));
            report.problems.extend(withheld.errors.iter().map(|error| rules.locate(error)));
        }
        Ok(Some(catalog))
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
    /// The server's present tools under the terms and the pin.
    fn overlay(
        &mut self,
        name: &str,
        terms: &Terms,
        ignore_pins: bool,
    ) -> (ServerReport, Overlaid, noodle_broker::Connection) {
        let (status, listed, manifest) =
            (self.upstream.status(), self.upstream.tools(), self.upstream.manifest());
        let mut applied = if status == Status::Listed {
            terms.apply(listed.clone(), &mut self.fits)
        } else {
            Default::default()
        };
        self.pin.1 = Stamp::of(&self.pin.0);
        let wants_pin = terms.table().pin != Some(false) && !ignore_pins;
        let pin = if wants_pin { Pin::read(&self.pin.0) } else { Ok(None) };
        for tool in &listed {
            let objection = pin
                .as_ref()
                .map_or(Some("its snapshot cannot be read".into()), |pin| pin.as_ref()?.objection(tool));
            if let Some(objection) = objection {
                applied.withheld.entry(tool.name.clone()).or_insert(objection);
                applied.connection.tools.entry(tool.name.clone()).or_default().withheld = true;
            }
        }
        applied.problems.extend(pin.as_ref().err().cloned());
        let lacks_pin = wants_pin && matches!(pin, Ok(None));
        let instructions = manifest.instructions.clone();
        let reviewed = Manifest {
            instructions: pin.ok().flatten().map_or(instructions.clone(), |pin| pin.instructions),
            ..manifest
        };
        let report = ServerReport {
            name: name.to_owned(),
            status,
            listed,
            instructions,
            withheld: applied.withheld,
            problems: applied.problems,
            lacks_pin,
        };
        (
            report,
            Overlaid { upstream: self.upstream.clone(), manifest: reviewed, tools: applied.tools },
            applied.connection,
        )
    }
}
