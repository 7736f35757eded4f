//! `noodle serve`.

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome},
};

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    bot: Bot,
}

impl Serve {
    pub async fn run(self, app: &App, _as_json: bool) -> Outcome {
        app.with_broker(Purpose::Serve, async |running| {
            noodle_mcp::serve_stdio(running.broker.clone(), running.bot(self.bot.name())?).await?;
            Ok(DONE)
        })
        .await
    }
}
