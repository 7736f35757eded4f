//! A snapshot, loaded as far as it is needed into the catalogs and profiles that a broker decides with.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use noodle_policy::{
    Decision, Explanation, Facts, IdSet, Rule, Settings, ToolPattern,
    diff::{ANY_BOT, Version},
};
use noodle_schemas::{Access, Activation, Mark, Refusal, RefusalCode};
use serde_json::Value;

use super::{BotRecord, Snapshot};
use crate::{Catalog, CatalogTool, Profile, Workspace};

/// What every bot is taken to be in, and to have been sent. Conversations are no part of a snapshot.
const CONVERSATION: &str = "joined";
const LINK: &str = "https://sent.example/";
/// What the bot of a snapshot without bots is taken to have, of every kind.
const ASSIGNED: &str = "assigned.example";

pub(super) struct Side<'s> {
    pub snapshot: &'s Snapshot,
    /// An empty folder, to stand for every workspace.
    folder: Option<Workspace>,
    catalogs: BTreeMap<&'s str, OnceCell<Result<Catalog, String>>>,
    profiles: BTreeMap<&'s str, OnceCell<Option<Profile>>>,
    stand_in: (BotRecord, OnceCell<Option<Profile>>, IdSet),
}

impl CatalogTool {
    pub(super) fn version(&self) -> Version<'_> {
        Version { tool: self.declared(), policy: self.policy() }
    }
}

impl<'s> Side<'s> {
    pub fn new(snapshot: &'s Snapshot, folder: Option<Workspace>) -> Self {
        let bots = snapshot.setup.iter().flat_map(|setup| setup.bots.keys());
        let stand_in = BotRecord { workspace: Some(String::new()), ..BotRecord::default() };
        Self {
            snapshot,
            folder,
            catalogs: snapshot.providers.keys().map(|id| (id.as_str(), OnceCell::new())).collect(),
            profiles: bots.map(|name| (name.as_str(), OnceCell::new())).collect(),
            stand_in: (stand_in, OnceCell::new(), IdSet::from_iter([ASSIGNED])),
        }
    }

    /// Its bots. Without any, one that has everything stands in, also under each name that a rule gives.
    pub fn bots(&self) -> BTreeSet<&'s str> {
        match self.snapshot.setup {
            Some(_) => self.profiles.keys().copied().collect(),
            None => {
                let named = self.snapshot.rules().flat_map(|rule| rule.bots.iter().flatten());
                named.map(String::as_str).chain([ANY_BOT]).collect()
            }
        }
    }

    fn record(&self, bot: &str) -> Option<&BotRecord> {
        self.snapshot.setup.as_ref().map_or(Some(&self.stand_in.0), |setup| setup.bots.get(bot))
    }

    /// One provider's tools, under the rules that may be for them.
    pub fn catalog(&self, id: &str) -> Result<&Catalog, &str> {
        let Some((cell, provider)) = self.catalogs.get(id).zip(self.snapshot.providers.get(id)) else {
            return Err("there is no such provider");
        };
        let build = || {
            let rules = self.snapshot.rules().filter_map(|rule| {
                let own = rule.tools.iter().filter(|pattern| ToolPattern::new(pattern).matches_provider(id));
                let tools: Vec<_> = own.cloned().collect();
                (!tools.is_empty()).then(|| Rule { tools, ..rule.clone() })
            });
            let settings = Settings {
                rules: rules.collect(),
                ignore_case: self.snapshot.setup.iter().flat_map(|setup| setup.ignore_case.clone()).collect(),
                bots: None,
                // Another provider may be the one that has what a rule tests for.
                absent_providers: [id.to_owned()].into(),
            };
            provider.add_to(Catalog::builder()).settings(settings).build().map_err(|error| error.to_string())
        };
        cell.get_or_init(build).as_ref().map_err(String::as_str)
    }

    pub fn tool(&self, provider: &str, name: &str) -> Option<&CatalogTool> {
        self.catalog(provider).ok()?.find(&format!("{provider}/{name}")).map(Arc::as_ref)
    }

    /// Every tool that loads.
    pub fn tools(&self) -> impl Iterator<Item = &CatalogTool> {
        self.catalogs.keys().flat_map(|id| self.catalog(id)).flat_map(Catalog::tools).map(Arc::as_ref)
    }

    /// `None` also if its patterns hold only in its real workspace.
    fn profile(&self, bot: &str) -> Option<&Profile> {
        let record = self.record(bot)?;
        let build = || {
            let open = |_| {
                let workspace = self.folder.clone()?.always_protecting(".noodle");
                workspace
                    .always_hiding(".noodle/state")
                    .hiding(&record.hidden)
                    .ok()?
                    .protecting(&record.protected)
                    .ok()
            };
            let patterns = |list: &[String]| list.iter().map(|pattern| ToolPattern::new(pattern)).collect();
            // The host gives these by itself, on a machine that has the program.
            let implied = self.snapshot.providers.iter().filter(|(_, own)| {
                matches!(&own.manifest.activation, Activation::Granted { kind, .. } if kind == "program" || kind == "host")
            });
            let profile = Profile {
                grants: record.grants.iter().chain(implied.map(|(id, _)| id)).cloned().collect(),
                workspace: record.workspace.as_ref().map(open).map_or(Some(None), |own| own.map(Some))?,
                without: patterns(&record.without),
                read_only: patterns(&record.read_only),
                ..Profile::default()
            };
            let profile = profile.assign(Profile::CONVERSATION, [CONVERSATION]);
            Some(record.assigned.iter().fold(profile, |profile, (kind, ids)| profile.assign(kind, ids)))
        };
        self.profiles.get(bot).unwrap_or(&self.stand_in.1).get_or_init(build).as_ref()
    }

    /// Whether a bot gets a tool, of this side or the other. `None` if that cannot be told.
    pub fn sees(&self, bot: &str, tool: &CatalogTool) -> Option<bool> {
        match (self.record(bot), &self.snapshot.setup) {
            (None, _) => Some(false),
            (_, None) => Some(true),
            _ => Some(self.profile(bot)?.sees(tool)),
        }
    }

    /// Something that a bot may name at a mark: on the other side too, if there is such a thing.
    pub fn permitted(&self, other: &Self, bot: &str, mark: &Mark) -> Option<String> {
        let assigned = |kind: &str| {
            let ids = [self, other].into_iter().filter_map(|side| side.record(bot)?.assigned.get(kind));
            let mut ids = ids.flat_map(|ids| ids.iter().take(16)).map(|id| id.replace('*', "example"));
            let is_shared = |id: &String| {
                let sets =
                    [self, other].map(|side| side.profile(bot).and_then(|own| own.assignments.get(kind)));
                sets.iter().all(|ids| ids.is_some_and(|ids| ids.contains(id)))
            };
            match self.snapshot.setup {
                Some(_) => ids.clone().find(is_shared).or_else(|| ids.next()),
                None => Some(ASSIGNED.to_owned()),
            }
        };
        match mark {
            Mark::Resource { kind } => assigned(kind),
            Mark::Url { kind } => Some(format!("https://{}/", assigned(kind)?)),
            Mark::File(Access::Folder | Access::Search) => Some(".".into()),
            Mark::File(_) => Some("notes.txt".into()),
            Mark::Conversation => Some(CONVERSATION.into()),
            Mark::ConversationLink => Some(LINK.into()),
        }
    }

    /// Decides a call as the broker would. `None` if the bot cannot be loaded.
    pub fn decide(
        &self,
        bot: &str,
        of: &CatalogTool,
        arguments: &Value,
        explain: bool,
    ) -> Option<Explanation> {
        let decided = |decision| Some(Explanation { decision, checks: Vec::new() });
        let tool = match self.tool(&of.manifest().id, &of.declared().name) {
            Some(tool) if self.sees(bot, tool)? => tool,
            _ => {
                return decided(Decision::Deny(Refusal::new(
                    RefusalCode::UnknownTool,
                    "The bot has no such tool.",
                )));
            }
        };
        let profile = self.profile(bot)?;
        let mut paths = HashMap::new();
        let prepared = tool.policy().prepare(arguments.clone(), &mut |path, access| {
            let resolved =
                profile.workspace.as_ref().map(|own| own.resolve(path, access)).transpose()?.flatten();
            paths.insert(resolved.as_deref().unwrap_or(path).to_owned(), resolved.is_some());
            Ok(resolved.unwrap_or_else(|| path.to_owned()))
        });
        let facts = Supposed {
            profile,
            paths,
            of_every_kind: self.snapshot.setup.is_none().then_some(&self.stand_in.2),
        };
        match prepared {
            Err(refusal) => decided(Decision::Deny(refusal)),
            Ok(prepared) if explain => Some(tool.policy().explain(bot, prepared.arguments(), &facts)),
            Ok(prepared) => decided(tool.policy().decide(bot, prepared.arguments(), &facts)),
        }
    }
}

struct Supposed<'a> {
    profile: &'a Profile,
    paths: HashMap<String, bool>,
    of_every_kind: Option<&'a IdSet>,
}

impl Facts for Supposed<'_> {
    fn assignments(&self, kind: &str) -> Option<&IdSet> {
        self.of_every_kind.or_else(|| self.profile.assignments.get(kind).map(Arc::as_ref))
    }

    fn in_workspace(&self, path: &str) -> Option<bool> {
        self.paths.get(path).copied()
    }

    fn member(&self, conversation: &str) -> Option<bool> {
        Some(conversation == CONVERSATION)
    }

    fn posted(&self, conversation: &str, link: &str) -> Option<bool> {
        Some(conversation == CONVERSATION && link == LINK)
    }
}
