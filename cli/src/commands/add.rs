//! `noodle add`.

use std::path::{Path, PathBuf};

use noodle::json;
use noodle_host::{
    Problem,
    add::{Adder, Definition, Finished, Granted, Imported, Written, import},
    overlay::presets,
};
use noodle_schemas::visible;

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{self, DONE, Failure, Outcome, REFUSED},
    output::{self, count, indented, line, note},
};

#[derive(clap::Args)]
pub struct Add {
    /// The connection's name. Alone, it finishes one that is in the configuration; with --from, it picks one server
    #[arg(required_unless_present = "from")]
    name: Option<String>,
    /// The program that serves MCP on standard input and output, and its arguments
    #[arg(last = true, group = "server")]
    command: Vec<String>,
    /// The address of a streamable HTTP server
    #[arg(long, group = "server")]
    url: Option<String>,
    /// A header for --url. A secret in it is moved into the state
    #[arg(long, short = 'H', value_name = "NAME: VALUE", requires = "url", conflicts_with_all = ["command", "from"])]
    header: Vec<String>,
    /// A variable for the command; NAME alone passes on Noodle's own. A secret in it is moved into the state
    #[arg(long, short, value_name = "NAME=VALUE", requires = "command", conflicts_with_all = ["url", "from"])]
    env: Vec<String>,
    /// Ready-made marks [default: those that fit the server's tools, if any do]
    #[arg(long, requires = "server", conflicts_with = "from", value_parser = Vec::from_iter(presets::names()))]
    preset: Option<String>,
    /// Honour the marks and checks in the server's own schemas
    #[arg(long, requires = "server", conflicts_with = "from")]
    declared: bool,
    /// Import the servers of an MCP client's JSON file
    #[arg(long, value_name = "FILE", group = "server")]
    from: Option<PathBuf>,
    #[command(flatten)]
    bot: Bot,
}

/// Does the adding, and says what came of it.
struct Session<'a> {
    adder: Adder<'a>,
    as_json: bool,
}

impl Add {
    pub async fn run(&self, app: &App, as_json: bool) -> Outcome {
        app.with_broker(Purpose::Pin, async |running| {
            let bot = running.bot(self.bot.name())?;
            let adder = Adder { host: &running.host, layout: &app.layout, providers: &app.providers, bot };
            let session = Session { adder, as_json };
            match &self.from {
                Some(file) => session.import(file, self.name.as_deref()).await,
                None => session.add(&self.definition()?).await,
            }
        })
        .await
    }

    // clap would repeat a malformed value, and it may be a secret.
    fn definition(&self) -> Result<Definition, Problem> {
        let header = |text: &String| match text.split_once(':') {
            Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.trim().into())),
            _ => Err(Problem::new("a --header has no name and colon").help("write --header 'Name: value'")),
        };
        let variable = |text: &String| match text.split_once('=') {
            Some(("", _)) => Err(Problem::new("an --env has no name").help("write --env NAME=VALUE")),
            Some((name, value)) => Ok((name.into(), value.into())),
            None => Ok((text.clone(), format!("${{{text}}}"))),
        };
        Ok(Definition {
            name: self.name.clone().unwrap_or_default(),
            command: self.command.clone(),
            env: self.env.iter().map(variable).collect::<Result<_, _>>()?,
            url: self.url.clone(),
            headers: self.header.iter().map(header).collect::<Result<_, _>>()?,
            preset: self.preset.clone(),
            declared: self.declared,
        })
    }
}

impl Session<'_> {
    /// A server that was just typed and does not start is taken out again, so that it can be typed anew.
    async fn add(&self, definition: &Definition) -> Outcome {
        let (adder, name) = (&self.adder, &definition.name);
        let written = match definition.command.is_empty() && definition.url.is_none() {
            true => Written { is_new: false, secrets: Vec::new() },
            false => adder.write(definition)?,
        };
        match adder.finish(name, written.is_new).await {
            Ok(Finished::Down { why, under: None }) if written.is_new => {
                adder.undo(name, &written)?;
                Ok(self.not_added(name, &format!("it is down: {why}")))
            }
            Ok(finished) => Ok(self.tell(name, &written, &finished)),
            Err(problems) => adder.undo(name, &written).and(Err(problems)).map_err(Failure::from),
        }
    }

    /// One server's fault does not stop the others, and one that is down is kept.
    async fn import(&self, file: &Path, only: Option<&str>) -> Outcome {
        let all = import(file)?;
        let is_wanted = |own: &&Imported| {
            only.is_none_or(|name| {
                own.key == name || own.definition.as_ref().is_ok_and(|own| own.name == name)
            })
        };
        if let Some(name) = only.filter(|_| !all.iter().any(|own| is_wanted(&own))) {
            let problem = Problem::new(format!("{} has no server `{name}`", file.display()));
            return Err(problem.suggest(name, all.iter().map(|own| own.key.as_str())).into());
        }
        let (mut status, mut has_secrets) = (DONE, false);
        for Imported { key, definition, held, left_out } in all.iter().filter(is_wanted) {
            let write = |own| {
                self.adder.write(own).map(|written| (&own.name, written)).map_err(|why| why.to_string())
            };
            let (name, written) = match definition.as_ref().map_err(String::clone).and_then(write) {
                Ok(done) => done,
                Err(why) => {
                    status = self.not_added(key, &why);
                    continue;
                }
            };
            has_secrets |= !written.secrets.is_empty();
            if !left_out.is_empty() {
                note(format_args!("{name}: these keys were not imported: {}", visible(&left_out.join(", "))));
            }
            status = status.max(match held {
                Some(why) => self.not_granted(name, why),
                None => match self.adder.finish(name, written.is_new).await {
                    Ok(finished) => self.tell(name, &written, &finished),
                    Err(problems) => self.not_granted(name, &problems.to_string()),
                },
            });
        }
        let secrets = if has_secrets { ", and still holds its secrets" } else { "" };
        note(format_args!(
            "{} is unchanged{secrets}. Take these servers out of it, or its client reaches them without Noodle.",
            file.display()
        ));
        Ok(status)
    }

    fn tell(&self, name: &str, written: &Written, finished: &Finished) -> u8 {
        match finished {
            Finished::Granted(granted) if self.as_json => {
                output::json(
                    &json!({"name": name, "state": "granted", "secrets": written.secrets, "details": granted}),
                );
            }
            Finished::Granted(granted) => self.describe(name, written, granted),
            Finished::AlreadyPinned if self.as_json => {
                _ = output::json(&json!({"name": name, "state": "unchanged"}))
            }
            Finished::AlreadyPinned => {
                let bot = &self.adder.bot;
                line(format_args!("{name} is there already. If {bot} lacks it: noodle grant {bot} {name}"));
            }
            Finished::Down { why, under: None } => {
                return self.not_granted(name, &format!("it is down: {why}"));
            }
            Finished::Down { why, under: Some(preset) } => {
                return self
                    .not_granted(name, &format!("it does not start under the {preset} preset: {why}"));
            }
        }
        DONE
    }

    fn describe(&self, name: &str, written: &Written, granted: &Granted) {
        let (bot, file) = (&self.adder.bot, self.adder.layout.file().display());
        let confined = if granted.confined { ", confined" } else { "" };
        line(format_args!("{bot} now has {name}: {}, pinned{confined}.", count(granted.tools, "tool")));
        if let Some(preset) = &granted.preset {
            line(format_args!(
                "  It has the {preset} preset:\n{}",
                indented(&presets::summary(preset), "    ")
            ));
        }
        if !written.secrets.is_empty() {
            let state = self.adder.layout.state();
            line(format_args!("  Moved to {}/secrets: {}", state.display(), written.secrets.join(", ")));
        }
        if granted.withheld > 0 {
            line(format_args!("  Withheld: {}. To see why: noodle check", count(granted.withheld, "tool")));
        }
        if let Some(marks) = &granted.proposed {
            line(format_args!(
                "  No argument is bounded yet. These marks are comments in {file}; correct and uncomment them:"
            ));
            line(indented(marks, "    "));
        }
        for kind in &granted.unassigned {
            line(format_args!("  Next: noodle assign {bot} {} ID", output::quoted(&visible(kind))));
        }
        line(format_args!("  Try it: noodle tool --bot {bot} {name}"));
    }

    fn not_added(&self, name: &str, why: &str) -> u8 {
        self.fail(name, "not_added", Problem::new(format!("{} was not added: {why}", visible(name))))
    }

    fn not_granted(&self, name: &str, why: &str) -> u8 {
        let file = self.adder.layout.file().display();
        let problem = Problem::new(format!("{name} was written but not granted: {why}"));
        self.fail(
            name,
            "not_granted",
            problem.help(format!("see to it in {file}, then run `noodle add {name}`")),
        )
    }

    fn fail(&self, name: &str, state: &str, problem: Problem) -> u8 {
        match self.as_json {
            true => _ = output::json(&json!({"name": name, "state": state, "why": problem.to_string()})),
            false => failure::show("error", &problem),
        }
        REFUSED
    }
}
