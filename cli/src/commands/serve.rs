//! `noodle serve`.

use std::net::SocketAddr;

use super::Bot;
use crate::{
    app::{App, Purpose},
    failure::{DONE, Outcome},
    http,
};

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    bot: Bot,
    /// Serve every bot by its token, and the console, at HOST:PORT or on a port of loopback [default: 7410]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "7410", value_parser = http::address, conflicts_with = "bot")]
    http: Option<SocketAddr>,
}

impl Serve {
    pub async fn run(self, app: &App, _as_json: bool) -> Outcome {
        if let Some(address) = self.http {
            return http::serve(app, address).await;
        }
        app.with_broker(Purpose::Serve, async |running| {
            noodle_mcp::serve_stdio(running.broker.clone(), running.bot(self.bot.name())?).await?;
            Ok(DONE)
        })
        .await
    }
}
