//! `noodle assign`, `unassign`, `grant` and `revoke`.

use noodle_broker::Profile;
use noodle_host::{
    Problem,
    config::{
        Config,
        edit::{self, List},
    },
};
use noodle_schemas::Activation;

use crate::{
    app::App,
    failure::{DONE, Failure, Outcome, REFUSED},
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

impl Assignment {
    pub fn assign(&self, app: &App) -> Outcome {
        let Self { bot, kind, id } = self;
        let was_added = add(app, bot, List::Assigned(kind), id)?;
        line(format_args!("{bot} {} the {kind} {id}.", if was_added { "now has" } else { "already has" }));
        Ok(DONE)
    }

    pub fn unassign(&self, app: &App) -> Outcome {
        let Self { bot, kind, id } = self;
        if kind == Profile::CONVERSATION {
            return Err(Problem::new("conversations are not assigned")
                .help(format!("use `noodle conversation remove {id} {bot}`"))
                .into());
        }
        let ignores_case = app.config()?.ignores_case(kind);
        let is_it = |entry: &str| entry == id || (ignores_case && entry.eq_ignore_ascii_case(id));
        let (config, was_removed) = remove(app, bot, List::Assigned(kind), is_it)?;
        let left =
            permissions(&config, bot)?.assignments.get(kind).map(|ids| ids.entries()).unwrap_or_default();
        // For a wildcard, one id that it stands for shows whether a wider one is left.
        let sample = id.replace('*', "any-name");
        let fold = |text: &str| if ignores_case { text.to_ascii_lowercase() } else { text.to_owned() };
        let folded: noodle_broker::IdSet = left.iter().map(|entry| fold(entry)).collect();
        if let Some(wider) =
            folded.covering(&fold(&sample)).and_then(|found| left.iter().find(|entry| fold(entry) == found))
        {
            note(format_args!(
                "{bot} still has the {kind} {id}, through {wider}. To take that away: noodle unassign {bot} {kind} {}",
                quoted(wider)
            ));
            return Ok(REFUSED);
        }
        // A typo must not look like success to someone who is taking access away.
        if !was_removed {
            let kinds = permissions(&config, bot)?.assignments.keys().map(String::as_str);
            let problem = Problem::new(format!("{bot} has no {kind} {id}, so nothing changed"));
            crate::failure::show(
                "warning",
                &if left.is_empty() { problem.suggest(kind, kinds) } else { problem.suggest(id, left) },
            );
            return Ok(DONE);
        }
        line(format_args!("{bot} no longer has the {kind} {id}."));
        Ok(DONE)
    }
}

impl Grant {
    pub fn grant(&self, app: &App) -> Outcome {
        let Self { bot, provider } = self;
        let was_added = add(app, bot, List::Grants, provider)?;
        line(format_args!("{bot} {} {provider}.", if was_added { "now has" } else { "already has" }));
        Ok(DONE)
    }

    pub fn revoke(&self, app: &App) -> Outcome {
        let Self { bot, provider } = self;
        // A grant has two spellings: the provider's id, and the `KIND/ID` of its activation.
        let connections = app
            .config()?
            .connections()
            .map(|(name, _)| [name.to_owned(), format!("connection/{name}")])
            .collect::<Vec<_>>();
        let built_in =
            app.providers.iter().map(|own| own.manifest()).filter_map(|manifest| match manifest.activation {
                Activation::Granted { kind, id } => Some([manifest.id, format!("{kind}/{id}")]),
                _ => None,
            });
        let grantable: Vec<_> = connections.into_iter().chain(built_in).collect();
        let spellings: Vec<_> = grantable.iter().filter(|names| names.contains(provider)).flatten().collect();
        let (_, was_removed) = remove(app, bot, List::Grants, |entry| {
            entry == provider || spellings.iter().any(|own| *own == entry)
        })?;
        if !was_removed && spellings.is_empty() {
            let problem = Problem::new(format!("`{provider}` is not something that is granted"));
            let is_built_in = app.providers.iter().any(|own| own.manifest().id == *provider);
            let names = grantable.iter().map(|[name, _]| name.as_str());
            return Err(if is_built_in {
                problem.help("list it under the bot's `without`")
            } else {
                problem.suggest(provider, names)
            }
            .into());
        }
        line(format_args!(
            "{bot} {} {provider}.",
            if was_removed { "no longer has" } else { "did not have" }
        ));
        Ok(DONE)
    }
}

fn add(app: &App, bot: &str, list: List<'_>, entry: &str) -> Result<bool, Failure> {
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
) -> Result<(Config, bool), Failure> {
    let mut was_removed = false;
    let config = edit::edit(&app.layout, &app.providers, |document| {
        edit::remove(document, bot, list, is_it).map(|done| was_removed = done)
    })?;
    Ok((config, was_removed))
}

fn permissions<'a>(config: &'a Config, bot: &str) -> Result<&'a Profile, Failure> {
    Ok(config.permissions(&bot.parse()?).ok_or_else(|| Problem::new(format!("there is no bot `{bot}`")))?)
}
