//! `noodle assign`, `unassign`, `grant` and `revoke`, which the console does too.

use noodle_broker::Profile;
use noodle_host::{
    Problem, Problems,
    config::{
        Config,
        edit::{self, List},
    },
};

use crate::{
    app::App,
    failure::{DONE, Outcome, REFUSED},
    output::{line, note, quoted},
};

#[derive(clap::Args)]
pub struct Assignment {
    bot: String,
    /// The kind of resource, such as `repo`
    kind: String,
    /// Its id. `*` stands for one or more letters, digits, `.`, `_` or `-`
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: String,
}

#[derive(clap::Args)]
pub struct Grant {
    bot: String,
    /// A connection, or a provider that is active by grant
    provider: String,
}

/// What came of a change that was no error.
pub enum Changed {
    Done(String),
    /// The bot has it by another entry.
    StillHas(String),
    /// The bot never had it. A typo must not look like success to someone who is taking access away.
    Nothing(Problem),
}

impl Assignment {
    pub fn assign(&self, app: &App) -> Outcome {
        Ok(assign(app, &self.bot, &self.kind, &self.id)?.report())
    }

    pub fn unassign(&self, app: &App) -> Outcome {
        Ok(unassign(app, &self.bot, &self.kind, &self.id)?.report())
    }
}

impl Grant {
    pub fn grant(&self, app: &App) -> Outcome {
        Ok(grant(app, &self.bot, &self.provider)?.report())
    }

    pub fn revoke(&self, app: &App) -> Outcome {
        Ok(revoke(app, &self.bot, &self.provider)?.report())
    }
}

impl Changed {
    fn report(self) -> u8 {
        match self {
            Self::Done(text) => drop(line(text)),
            Self::Nothing(problem) => crate::failure::show("warning", &problem),
            Self::StillHas(text) => {
                note(text);
                return REFUSED;
            }
        }
        DONE
    }
}

pub fn assign(app: &App, bot: &str, kind: &str, id: &str) -> Result<Changed, Problems> {
    if kind.is_empty() || id.is_empty() {
        return Err(Problem::new("an assignment has a kind and an id").into());
    }
    let was_added = add(app, bot, List::Assigned(kind), id)?;
    Ok(Changed::Done(format!("{bot} {} the {kind} {id}.", if was_added { "now has" } else { "already has" })))
}

pub fn unassign(app: &App, bot: &str, kind: &str, id: &str) -> Result<Changed, Problems> {
    if kind == Profile::CONVERSATION {
        return Err(Problem::new("conversations are not assigned")
            .help(format!("use `noodle conversation remove {id} {bot}`"))
            .into());
    }
    let ignores_case = Config::load(&app.layout)?.ignores_case(kind);
    let is_it = |entry: &str| entry == id || (ignores_case && entry.eq_ignore_ascii_case(id));
    let (config, was_removed) = remove(app, bot, List::Assigned(kind), is_it)?;
    let left = permissions(&config, bot)?.assignments.get(kind).map(|ids| ids.entries()).unwrap_or_default();
    // For a wildcard, one id that it stands for shows whether a wider one is left.
    let sample = id.replace('*', "any-name");
    let fold = |text: &str| if ignores_case { text.to_ascii_lowercase() } else { text.to_owned() };
    let folded: noodle_broker::IdSet = left.iter().map(|entry| fold(entry)).collect();
    if let Some(wider) =
        folded.covering(&fold(&sample)).and_then(|found| left.iter().find(|entry| fold(entry) == found))
    {
        return Ok(Changed::StillHas(format!(
            "{bot} still has the {kind} {id}, through {wider}. To take that away: noodle unassign {bot} {kind} {}",
            quoted(wider)
        )));
    }
    if !was_removed {
        let kinds = permissions(&config, bot)?.assignments.keys().map(String::as_str);
        let problem = Problem::new(format!("{bot} has no {kind} {id}, so nothing changed"));
        return Ok(Changed::Nothing(if left.is_empty() {
            problem.suggest(kind, kinds)
        } else {
            problem.suggest(id, left)
        }));
    }
    Ok(Changed::Done(format!("{bot} no longer has the {kind} {id}.")))
}

pub fn grant(app: &App, bot: &str, provider: &str) -> Result<Changed, Problems> {
    let was_added = add(app, bot, List::Grants, provider)?;
    Ok(Changed::Done(format!("{bot} {} {provider}.", if was_added { "now has" } else { "already has" })))
}

pub fn revoke(app: &App, bot: &str, provider: &str) -> Result<Changed, Problems> {
    let grantable = grantable(app, &Config::load(&app.layout)?);
    let spellings: Vec<_> =
        grantable.iter().filter(|names| names.iter().any(|own| own == provider)).flatten().collect();
    let (_, was_removed) = remove(app, bot, List::Grants, |entry| {
        entry == provider || spellings.iter().any(|own| *own == entry)
    })?;
    if !was_removed && spellings.is_empty() {
        let problem = Problem::new(format!("`{provider}` is not something that is granted"));
        let is_built_in = app.providers.iter().any(|own| own.manifest().id == provider);
        let names = grantable.iter().map(|[name, _]| name.as_str());
        return Err(if is_built_in {
            problem.help("list it under the bot's `without`")
        } else {
            problem.suggest(provider, names)
        }
        .into());
    }
    Ok(Changed::Done(format!(
        "{bot} {} {provider}.",
        if was_removed { "no longer has" } else { "did not have" }
    )))
}

/// [`Config::grantable`], with this program's providers.
pub fn grantable(app: &App, config: &Config) -> Vec<[String; 2]> {
    config.grantable(&Vec::from_iter(app.providers.iter().map(|own| own.manifest())))
}

fn add(app: &App, bot: &str, list: List<'_>, entry: &str) -> Result<bool, Problems> {
    let mut was_added = false;
    edit::edit(&app.layout, &app.providers, |document| {
        edit::add(document, bot, list, entry).map(|done| was_added = done)
    })?;
    Ok(was_added)
}

fn remove(
    app: &App,
    bot: &str,
    list: List<'_>,
    is_it: impl Fn(&str) -> bool,
) -> Result<(Config, bool), Problems> {
    let mut was_removed = false;
    let config = edit::edit(&app.layout, &app.providers, |document| {
        edit::remove(document, bot, list, is_it).map(|done| was_removed = done)
    })?;
    Ok((config, was_removed))
}

fn permissions<'a>(config: &'a Config, bot: &str) -> Result<&'a Profile, Problems> {
    Ok(bot
        .parse()
        .ok()
        .and_then(|bot| config.permissions(&bot))
        .ok_or_else(|| Problem::new(format!("there is no bot `{bot}`")))?)
}
