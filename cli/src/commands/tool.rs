//! `noodle tool`: `messenger tool` with a broker of its own.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use noodle_broker::BotId;

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome, WRONG},
    messenger::{
        frame::Frame,
        screen::{self, Screen},
    },
    tool_command::{Terminal, ToolCommand},
};

#[derive(clap::Args)]
pub struct Tool {
    #[command(flatten)]
    bot: Bot,
    /// [PROVIDER [TOOL [--FLAG VALUE]... [--input JSON]]]; `--help` after a tool shows its flags
    #[arg(trailing_var_arg = true, value_name = "WORDS")]
    words: Vec<String>,
}

impl Tool {
    /// `--config` and `--bot` work after the tool's flags too. No tool has a flag of either name.
    pub fn take_own_flags(&mut self, config: &mut Option<PathBuf>) {
        let mut words = std::mem::take(&mut self.words).into_iter();
        while let Some(word) = words.next() {
            // Which flags are switches is not known until the configuration is. So straight after a flag, a word is
            // that flag's value unless it plainly names a file, or a bot.
            let follows_flag = self
                .words
                .last()
                .is_some_and(|last| last.starts_with("--") && !last.contains('=') && last != "--json");
            let (flag, value) =
                word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value.to_owned())));
            let named = value.as_ref().or(words.as_slice().first());
            let is_plain = |name: &String| {
                if flag == "--config" {
                    Path::new(name).exists()
                } else {
                    value.is_none() && name.parse::<BotId>().is_ok()
                }
            };
            match (flag, named.is_some_and(|name| !follows_flag || is_plain(name))) {
                ("--config", true) => *config = value.or_else(|| words.next()).map(Into::into),
                ("--bot", true) => self.bot.bot = value.or_else(|| words.next()),
                _ => self.words.push(word),
            }
        }
    }

    pub async fn run(mut self, app: &App, json: bool) -> Outcome {
        if json && !self.words.iter().any(|word| word == "--json") {
            self.words.insert(0, "--json".into());
        }
        app.with_broker(Purpose::Answer, async |running| {
            let (bot, here) = (running.bot(self.bot.name())?, Arc::new(Here::default()));
            let status = ToolCommand {
                broker: &running.broker,
                bot: &bot,
                name: "noodle tool",
                terminal: here.clone(),
            }
            .run(&self.words)
            .await;
            if let Some(error) = here.0.lock().ok().and_then(|mut own| own.0.finish().err().or(own.1.take()))
            {
                return Err(error.into());
            }
            let is_misconfigured = running.host.servers(&bot).iter().any(|server| {
                self.words.contains(&server.name)
                    && !server.problems.is_empty()
                    && self.words.iter().any(|word| server.withheld.contains_key(word))
            });
            Ok(if status != DONE && is_misconfigured { WRONG } else { status })
        })
        .await
    }
}

/// This process's own streams, with the first error in writing to them.
#[derive(Default)]
struct Here(Mutex<(Screen, Option<io::Error>)>);

#[noodle::async_trait]
impl Terminal for Here {
    async fn show(&self, frame: Frame, payload: &[u8]) {
        if let Ok(mut own) = self.0.lock()
            && let Err(error) = own.0.show(frame, payload)
        {
            own.1.get_or_insert(error);
        }
    }

    async fn input(&self) -> io::Result<Vec<u8>> {
        tokio::task::spawn_blocking(screen::input).await?
    }

    fn wants_progress(&self) -> bool {
        io::stderr().is_terminal()
    }
}
