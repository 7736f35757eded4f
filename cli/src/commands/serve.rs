//! `noodle serve`.

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome},
};

pub async fn run(app: &App, bot: &Bot) -> Outcome {
    app.with_broker(Purpose::Serve, async |running| {
        noodle_mcp::serve_stdio(running.broker.clone(), running.bot(bot.name())?).await?;
        Ok(DONE)
    })
    .await
}
