//! `tool [PROVIDER [TOOL [FLAGS]]]`: the one implementation behind `messenger tool` and `noodle tool`.

mod arguments;
mod listing;
mod result;

use std::{io, sync::Arc};

use noodle::{Progress, RefusalCode};
use noodle_broker::{BotId, Broker, Call, Caller, CatalogTool, Refusal};
use noodle_schemas::visible;

use crate::{
    failure::{DONE, REFUSED, WAITING, WRONG},
    messenger::frame::Frame,
};

/// Where the command was typed.
#[noodle::async_trait]
pub trait Terminal: Send + Sync {
    /// Shows something. If nobody is there any more, the command is dropped by other means.
    async fn show(&self, frame: Frame, payload: &[u8]);
    async fn input(&self) -> io::Result<Vec<u8>>;
    fn wants_progress(&self) -> bool;
}

pub struct ToolCommand<'a> {
    pub broker: &'a Broker,
    pub bot: &'a BotId,
    /// `messenger tool` or `noodle tool`.
    pub name: &'a str,
    pub terminal: Arc<dyn Terminal>,
}

impl ToolCommand<'_> {
    /// Gives the exit status.
    pub async fn run(&self, words: &[String]) -> u8 {
        let leading = words.iter().take_while(|word| !word.starts_with('-') || *word == "--json");
        let names: Vec<_> = leading.enumerate().filter(|(_, word)| *word != "--json").take(2).collect();
        let flags = || {
            words
                .iter()
                .enumerate()
                .filter(|(index, _)| names.iter().all(|(own, _)| own != index))
                .map(|(_, word)| word)
        };
        match names[..] {
            [(_, provider), (_, tool)] => self.call(provider, tool, flags().collect()).await,
            _ => match flags().find(|flag| !["--json", "--help", "-h"].contains(&flag.as_str())) {
                Some(flag) => {
                    self.fail(
                        WRONG,
                        &format!(
                            "`{flag}` comes after a provider and a tool: {} PROVIDER TOOL {flag}",
                            self.name
                        ),
                    )
                    .await
                }
                None => {
                    self.list(
                        names.first().map(|(_, name)| name.as_str()),
                        flags().any(|flag| flag == "--json"),
                    )
                    .await
                }
            },
        }
    }

    async fn call(&self, provider: &str, name: &str, flags: Vec<&String>) -> u8 {
        let (call, as_json) = match self.find(provider, name).await {
            // The broker gives, and records, the answer for a tool that is not there.
            None => (
                Call::new(self.bot, format!("{provider}/{name}"), noodle::Value::Null),
                flags.iter().any(|flag| *flag == "--json"),
            ),
            Some(tool) => match arguments::parse(self.name, &tool, &flags, &*self.terminal).await {
                Ok((arguments, as_json)) => (Call::new(self.bot, tool.path(), arguments), as_json),
                Err(usage) if usage.use_stderr() => {
                    return self.fail(WRONG, usage.to_string().trim_end()).await;
                }
                Err(help) => return self.print(&help.to_string()).await,
            },
        };
        let caller =
            self.terminal.wants_progress().then(|| Arc::new(ProgressLine(self.terminal.clone())) as _);
        let result = self.broker.run(Call { caller, ..call }).await;
        let status = match result.refusal() {
            Some(refusal) => status_of(&refusal),
            None if result.is_error => REFUSED,
            None => DONE,
        };
        for (frame, payload) in result::frames(result, as_json) {
            self.terminal.show(frame, &payload).await;
        }
        status
    }

    /// By its own name, or by the one that skills teach, in which `-` and `_` are alike.
    async fn find(&self, provider: &str, name: &str) -> Option<Arc<CatalogTool>> {
        if let Ok(tool) = self.broker.find(self.bot, &format!("{provider}/{name}")).await {
            return Some(tool);
        }
        let listed = self
            .broker
            .list_ready(self.bot)
            .await
            .ok()?
            .into_iter()
            .find(|listed| listed.manifest.id == provider)?;
        let mut alike = listed
            .tools
            .into_iter()
            .filter(|tool| tool.command_name().replace('_', "-") == name.replace('_', "-"));
        alike.next().filter(|_| alike.next().is_none())
    }

    async fn list(&self, provider: Option<&str>, as_json: bool) -> u8 {
        let listed = match provider {
            Some(provider) => {
                self.broker.host().prepare(self.bot, Some(&format!("{provider}/"))).await;
                self.broker.list_ready(self.bot).await
            }
            None => self.broker.list(self.bot).await,
        };
        match (listed, provider) {
            (Err(refusal), _) => self.fail(status_of(&refusal), &refusal.message).await,
            (Ok(listed), None) => self.print(&listing::providers(self.name, &listed, as_json)).await,
            (Ok(listed), Some(provider)) => match listed.iter().find(|own| own.manifest.id == provider) {
                Some(own) => self.print(&listing::tools(self.name, own, as_json)).await,
                None => {
                    self.fail(
                        REFUSED,
                        &format!("There is no provider {provider:?}. `{}` lists those there are.", self.name),
                    )
                    .await
                }
            },
        }
    }

    async fn print(&self, text: &str) -> u8 {
        self.terminal.show(Frame::Out, text.as_bytes()).await;
        DONE
    }

    async fn fail(&self, status: u8, message: &str) -> u8 {
        self.terminal.show(Frame::Error, format!("{message}\n").as_bytes()).await;
        status
    }
}

fn status_of(refusal: &Refusal) -> u8 {
    if refusal.code == RefusalCode::ApprovalRequired { WAITING } else { REFUSED }
}

struct ProgressLine(Arc<dyn Terminal>);

#[noodle::async_trait]
impl Caller for ProgressLine {
    async fn progress(&self, Progress { done, total, message }: Progress) {
        let amount = total.map_or(done.to_string(), |total| format!("{done}/{total}"));
        // Longer, it would wrap, and then could not be wiped.
        let line: String =
            visible(&format!("[{amount}] {}", message.unwrap_or_default())).chars().take(78).collect();
        self.0.show(Frame::Progress, line.as_bytes()).await;
    }
}
