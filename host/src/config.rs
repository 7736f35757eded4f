//! `noodle.toml`: the one source of who may do what.

pub mod edit;
mod file;
pub mod http;
mod names;
mod paths;
mod programs;
pub mod remote;
mod rules;
mod schema;
pub mod secrets;
mod settings;
mod workspaces;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use file::File;
pub use file::{
    Approver, Bot, Connection, MarkEntry, RecordSettings, RuleEntry, RunSettings, SandboxSetting,
    SandboxTable,
};
use noodle_broker::{BotId, Profile, ToolPattern, Workspace};
pub(crate) use rules::RuleSet;
pub use schema::json_schema;
use toml::Spanned;
pub use workspaces::workspace_folders;

use crate::{Layout, Problem, Problems, overlay::Terms, problem::Source};

/// A configuration that has been read, and checked as far as that needs no tools.
pub struct Config {
    layout: Layout,
    pub(crate) source: Source,
    pub(crate) file: File,
    /// Without catalogs and conversations, which the host adds.
    pub(crate) profiles: BTreeMap<BotId, Profile>,
    pub(crate) terms: BTreeMap<String, Terms>,
}

impl Config {
    /// Reads and checks the file.
    ///
    /// # Errors
    /// With everything that is wrong in it.
    pub fn load(layout: &Layout) -> Result<Self, Problems> {
        Self::parse(layout, Source::read(layout.file())?)
    }

    pub(crate) fn parse(layout: &Layout, source: Source) -> Result<Self, Problems> {
        let file: File = source.parse()?;
        source.check_version(file.version.as_ref())?;
        // This is also what an editor leaves for a moment while it saves.
        if file.bots.is_empty() {
            return Err(Problem::new(format!("{} has no bots", source.path.display()))
                .help("add a table such as [bots.coder]")
                .into());
        }
        let mut config =
            Self { layout: layout.clone(), source, file, profiles: BTreeMap::new(), terms: BTreeMap::new() };
        let mut problems = Vec::new();
        for (name, bot) in &config.file.bots {
            match config.profile(name, bot) {
                Ok((id, profile)) => drop(config.profiles.insert(id, profile)),
                Err(problem) => problems.push(problem),
            }
        }
        for (name, connection) in &config.file.connections {
            match Terms::new(&config.source, name, connection) {
                Ok(terms) => drop(config.terms.insert(name.get_ref().clone(), terms)),
                Err(problem) => problems.push(problem),
            }
            problems.extend(secrets::written_out(&config.source, connection));
        }
        problems.extend(config.overlapping_workspaces());
        problems.extend(config.programs_in_workspaces());
        problems.extend(config.http_problems());
        problems.extend(config.remote_problems());
        Problems::unless_empty(problems).map(|()| config)
    }

    fn profile(&self, name: &Spanned<String>, bot: &Bot) -> Result<(BotId, Profile), Problem> {
        let id = name.get_ref().parse().map_err(|error| self.at(name, format!("{error}")))?;
        if let Some(kind) = bot.assigned.keys().find(|kind| kind.get_ref() == Profile::CONVERSATION) {
            return Err(self
                .at(kind, "conversations are not assigned here")
                .help("use `noodle conversation add`"));
        }
        let patterns = |list: &[Spanned<String>]| {
            list.iter().map(|pattern| ToolPattern::new(pattern.get_ref())).collect()
        };
        let profile = Profile {
            assignments: bot
                .assigned
                .iter()
                .map(|(kind, ids)| (kind.get_ref().clone(), Arc::new(ids.iter().collect())))
                .collect(),
            grants: bot.grants.iter().map(|grant| grant.get_ref().clone()).collect(),
            workspace: self.open_workspace(bot)?,
            without: patterns(&bot.without),
            read_only: patterns(&bot.read_only),
            catalog: None,
        };
        Ok((id, profile))
    }

    /// All that catalogs are compiled from: the file, without what each bot has, and without resources.
    pub(crate) fn policy(&self) -> toml::Table {
        let mut policy: toml::Table = self.source.parse().unwrap_or_default();
        policy.remove("resources");
        policy.insert("bots".into(), self.bots().map(BotId::as_str).collect::<Vec<_>>().into());
        policy
    }

    /// Where it is.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Every bot.
    pub fn bots(&self) -> impl Iterator<Item = &BotId> {
        self.profiles.keys()
    }

    /// The bot of this name or, with no name, the only bot.
    ///
    /// # Errors
    /// When there is no such bot, or there are several to choose from.
    pub fn choose_bot(&self, name: Option<&str>) -> Result<BotId, Problem> {
        let names = || self.bots().map(BotId::as_str);
        let found = match name {
            Some(name) => self.bots().find(|bot| bot.as_str() == name),
            None => self.bots().next().filter(|_| self.profiles.len() == 1),
        };
        found.cloned().ok_or_else(|| match name {
            Some(name) => {
                Problem::new(format!("there is no bot `{name}` in {}", self.layout.file().display()))
                    .suggest(name, names())
            }
            None => Problem::new("there are several bots")
                .help(format!("pass --bot with one of: {}", names().collect::<Vec<_>>().join(", "))),
        })
    }

    /// A bot's table.
    pub fn bot(&self, bot: &BotId) -> Option<&Bot> {
        self.file.bots.get(bot.as_str())
    }

    /// A bot's permissions, as the file has them.
    pub fn permissions(&self, bot: &BotId) -> Option<&Profile> {
        self.profiles.get(bot)
    }

    /// Each bot that has a workspace, with it.
    pub fn workspaces(&self) -> impl Iterator<Item = (&BotId, &Workspace)> {
        self.profiles.iter().filter_map(|(bot, profile)| Some((bot, profile.workspace.as_ref()?)))
    }

    /// Each connection's name and table.
    pub fn connections(&self) -> impl Iterator<Item = (&str, &Connection)> {
        self.file.connections.iter().map(|(name, connection)| (name.get_ref().as_str(), connection))
    }

    /// The names of the operator's own rules. That of a connection's rule starts with the connection's.
    pub fn rule_names(&self) -> impl Iterator<Item = String> {
        let scoped = self
            .connections()
            .flat_map(|(name, own)| own.rules.iter().map(move |rule| format!("{name}:{}", rule.name)));
        self.file.rules.iter().map(|rule| rule.name.to_string()).chain(scoped)
    }

    /// Every kind of resource that the file names.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        let assigned = self.file.bots.values().flat_map(|bot| bot.assigned.keys());
        self.file.kinds.keys().chain(assigned).map(|kind| kind.get_ref().as_str())
    }

    /// Whether ids of this kind match without regard to case: by the file, by a preset, or as hosts of URLs.
    pub fn ignores_case(&self, kind: &str) -> bool {
        self.file.kinds.get(kind).is_some_and(|own| own.ignore_case)
            || self
                .terms
                .values()
                .any(|terms| terms.ignore_case().any(|own| own == kind) || terms.marks_urls_as(kind))
    }

    /// Paths as the file gives them, made absolute.
    ///
    /// # Errors
    /// When one does not exist.
    pub fn paths(&self, paths: &[Spanned<String>]) -> Result<Vec<PathBuf>, Problem> {
        paths.iter().map(|path| self.existing(path)).collect()
    }

    pub(crate) fn at<T>(&self, place: &Spanned<T>, message: impl Into<String>) -> Problem {
        self.source.problem(place.span(), message)
    }
}
