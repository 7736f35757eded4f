//! Adds a connection. It is written, reached, marked and pinned before it is granted, so that no bot ever has it
//! half done.

mod definition;
mod import;
mod proposal;
mod vault;

use std::sync::Arc;

pub use definition::Definition;
pub use import::{Imported, import};
use noodle::Provider;
use noodle_broker::{BotId, Catalog, Status, review::lint};
use toml_edit::{DocumentMut, Item, Table, TableLike};
use vault::Vault;

use crate::{
    ConfigHost, Layout, Problem, Problems, ServerReport,
    config::edit::{self, List},
    overlay::presets,
    pins::Pin,
    review::{self, stored::Update},
};

/// Adds connections for one bot.
pub struct Adder<'a> {
    /// A host that ignores pins.
    pub host: &'a ConfigHost,
    /// Where its configuration is.
    pub layout: &'a Layout,
    /// Its built-in providers.
    pub providers: &'a [Arc<dyn Provider>],
    /// Who gets the connections.
    pub bot: BotId,
}

/// What [`Adder::write`] did, so that it can be undone.
#[derive(Debug)]
pub struct Written {
    /// False if the file had this very connection already.
    pub is_new: bool,
    /// The names of the secrets that it put in the state.
    pub secrets: Vec<String>,
}

/// How [`Adder::finish`] ended.
#[derive(Debug)]
pub enum Finished {
    /// The bot has it.
    Granted(Box<Granted>),
    /// It has a pin, which only a review may replace. Nothing was changed.
    AlreadyPinned,
    /// The server gave no tools, and was not granted.
    Down {
        /// What went wrong.
        why: String,
        /// The preset that its tools were recognised as, if it only failed when it was started under that.
        under: Option<&'static str>,
    },
}

/// A connection that is ready for use.
#[derive(Debug, serde::Serialize)]
pub struct Granted {
    /// Its preset.
    pub preset: Option<String>,
    /// How many tools it gives.
    pub tools: usize,
    /// How many it has besides.
    pub withheld: usize,
    /// Whether its process is in a sandbox.
    pub confined: bool,
    /// The marks that were written into the file as comments.
    pub proposed: Option<String>,
    /// The kinds that its marks name, and of which the bot has no resource.
    pub unassigned: Vec<String>,
}

impl Adder<'_> {
    /// Writes a connection into the file, and its secrets into the state.
    ///
    /// # Errors
    /// When the name is taken, or the file would not load. Nothing is then changed.
    pub fn write(&self, definition: &Definition) -> Result<Written, Problems> {
        let name = &definition.name;
        name.parse::<noodle_schemas::ProviderId>().map_err(|error| Problem::new(error.to_string()))?;
        let config = self.host.config()?;
        let workspace = config.permissions(&self.bot).and_then(|profile| profile.workspace.as_ref());
        let (mut vault, mut is_new) = (Vault::new(self.layout, name), true);
        let edited = edit::edit(self.layout, self.providers, |document| {
            let mut table = definition.table(self.layout, workspace.map(|own| own.path()), &mut vault)?;
            let Some(old) = connections(document)?.get(name) else {
                // Comments at the end of the file are about the table above them, and stay with it.
                table
                    .decor_mut()
                    .set_prefix(format!("{}\n", document.trailing().as_str().unwrap_or_default()));
                table.set_position(Some(isize::MAX));
                document.set_trailing("");
                connections(document)?.insert(name, table.into());
                return Ok(());
            };
            is_new = false;
            let data =
                |item: Option<&Item>| item.map(|item| format!("own = {item}").parse::<toml::Table>().ok());
            let keys =
                ["command", "url", "env", "headers"].into_iter().chain(table.iter().map(|(key, _)| key));
            match keys.into_iter().find(|key| data(old.get(key)) != data(table.get(key))) {
                Some(key) => {
                    Err(Problem::new(format!("there is a connection `{name}` already, with another `{key}`"))
                        .help(format!("choose another name, or edit {}", self.layout.file().display())))
                }
                None => Ok(()),
            }
        });
        let secrets = vault.into_new_names();
        match edited {
            Ok(_) => Ok(Written { is_new, secrets }),
            Err(problems) => vault::discard(self.layout, &secrets).map_err(Problems::from).and(Err(problems)),
        }
    }

    /// Takes back what [`write`](Self::write) did.
    ///
    /// # Errors
    /// When the files cannot be changed.
    pub fn undo(&self, name: &str, written: &Written) -> Result<(), Problems> {
        if written.is_new {
            edit::edit(self.layout, self.providers, |document| {
                let removed = connections(document)?.remove(name);
                let above = removed.as_ref().and_then(|table| table.as_table()?.decor().prefix()?.as_str());
                document.set_trailing(above.and_then(|above| above.strip_suffix('\n')).unwrap_or_default());
                Ok(())
            })?;
        }
        Ok(vault::discard(self.layout, &written.secrets)?)
    }

    /// Reaches a connection that is in the file, gives it a preset or proposes marks, pins it and grants it.
    ///
    /// # Errors
    /// When there is no such connection, or its terms do not fit its tools.
    pub async fn finish(&self, name: &str, is_new: bool) -> Result<Finished, Problems> {
        let config = self.host.config()?;
        let Some(terms) = config.terms.get(name) else {
            let usage = format!("give its command: noodle add {name} -- COMMAND");
            return Err(Problem::new(format!("there is no connection `{name}` yet")).help(usage).into());
        };
        if !is_new && !matches!(Pin::read(self.layout, name), Pin::None) {
            return Ok(Finished::AlreadyPinned);
        }
        let (mut catalog, mut report) = self.reach(name).await?;
        let (mut under, mut proposed) = (None, None);
        if report.is_up() && !terms.has_marks() {
            under = presets::recognise(&report.listed);
            proposed = proposal::marks(name, &report.listed).filter(|_| under.is_none());
            self.change(name, |table| match (under, &proposed) {
                (Some(preset), _) => _ = table.insert("preset", toml_edit::value(preset)),
                (None, Some(marks)) => proposal::write_as_comment(table, marks),
                (None, None) => {}
            })?;
            (catalog, report) = self.reach(name).await?;
        }
        if let Status::Down(why) = report.status {
            return Ok(Finished::Down { why, under });
        }
        Problems::unless_empty(report.problems.clone())?;
        if let Some(preset) = &terms.table().preset
            && report.withheld.len() == report.listed.len()
        {
            let problem = Problem::new(format!("the preset `{preset}` fits none of the tools of {name}"));
            return Err(problem.help("leave it out, and marks are proposed").into());
        }
        let taken = self.host.config()?.snapshot(self.providers, review::reached([&report]))?;
        Update::new(&self.layout.snapshots(), &taken.snapshot, Some(name))?.apply()?;
        let grant = |document: &mut _| edit::add(document, self.bot.as_str(), List::Grants, name).map(drop);
        let config = edit::edit(self.layout, self.providers, grant)?;

        let terms = config.terms.get(name);
        let tools: Vec<_> = catalog.tools().iter().filter(|tool| tool.manifest().id == name).collect();
        let assigned = config.permissions(&self.bot).map(|profile| &profile.assignments);
        let is_assigned =
            |kind: &&str| assigned.and_then(|all| all.get(*kind)).is_some_and(|ids| !ids.is_empty());
        let kinds =
            std::collections::BTreeSet::from_iter(tools.iter().flat_map(|tool| lint::kinds(tool.policy())));
        Ok(Finished::Granted(Box::new(Granted {
            preset: terms.and_then(|terms| terms.table().preset.as_ref()).map(ToString::to_string),
            tools: tools.len(),
            withheld: report.withheld.len(),
            confined: terms.is_some_and(|terms| terms.table().url.is_none() && terms.sandbox().is_some()),
            proposed,
            unassigned: kinds.into_iter().filter(|kind| !is_assigned(kind)).map(str::to_owned).collect(),
        })))
    }

    async fn reach(&self, name: &str) -> Result<(Catalog, ServerReport), Problems> {
        let (catalog, reports) = self.host.survey(&self.bot, &[name]).await?;
        let report = reports.into_iter().find(|report| report.name == name);
        Ok((catalog, report.ok_or_else(|| removed(name))?))
    }

    fn change(&self, name: &str, change: impl FnOnce(&mut dyn TableLike)) -> Result<(), Problems> {
        let edited = edit::edit(self.layout, self.providers, |document| {
            let table = connections(document)?.get_mut(name).and_then(Item::as_table_like_mut);
            table.map(change).ok_or_else(|| removed(name))
        });
        edited.map(drop)
    }
}

fn connections(document: &mut DocumentMut) -> Result<&mut dyn TableLike, Problem> {
    let mut heading = Table::new();
    heading.set_implicit(true);
    let all = document.entry("connections").or_insert(heading.into()).as_table_like_mut();
    all.ok_or_else(|| Problem::new("`connections` is not a table").help("run `noodle check`"))
}

fn removed(name: &str) -> Problem {
    Problem::new(format!("`{name}` or its bot was removed from the configuration meanwhile"))
        .help("add it again")
}
