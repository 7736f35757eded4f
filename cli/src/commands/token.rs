//! `noodle token`.

use jiff::{Span, Timestamp, Zoned};
use noodle::json;
use noodle_host::{
    Problem,
    store::{self, Holder, Tokens},
};
use noodle_schemas::visible;

use crate::{
    app::App,
    failure::{DONE, Outcome, REFUSED},
    output::{self, line, local, note},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Token {
    #[command(flatten)]
    new: New,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
struct New {
    /// The bot whose tools it opens
    #[arg(group = "holder")]
    bot: Option<String>,
    /// Make one that opens the console
    #[arg(long, group = "holder")]
    operator: bool,
    /// Make one that opens /metrics
    #[arg(long, group = "holder")]
    metrics: bool,
    /// A note on where it is used
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    label: String,
    /// How long it works, such as 12h or 90d [default: until it is revoked]
    #[arg(long, value_name = "TIME", value_parser = from_now)]
    expires: Option<Timestamp>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token, as `noodle token BOT` does
    Create(New),
    /// Show the tokens that work
    List,
    /// Revoke a token, and end its sessions, streams and calls
    Revoke {
        /// Its id, or the token itself
        id: String,
    },
}

impl Token {
    pub async fn run(self, app: &App, as_json: bool) -> Outcome {
        let tokens = Tokens::new(&app.layout);
        match self.command.unwrap_or(Command::Create(self.new)) {
            Command::Create(New { bot, operator, metrics, label, expires }) => {
                let config = app.config()?;
                let holder = match bot {
                    Some(bot) => Holder::Bot(config.choose_bot(Some(&bot))?),
                    None if operator => Holder::Operator,
                    None if metrics => Holder::Metrics,
                    None => {
                        return Err(Problem::new("whose token is it?")
                            .help("name a bot, or pass --operator or --metrics")
                            .into());
                    }
                };
                let (token, secret) = tokens.create(holder, &label, expires).await?;
                if as_json {
                    let mut whole = json!(token);
                    whole.as_object_mut().map(|whole| whole.insert("token".into(), secret.into()));
                    output::json(&whole);
                } else {
                    line(secret);
                    note(format_args!("It is not shown again. To end it: noodle token revoke {}", token.id));
                }
            }
            Command::List => {
                match tokens.list()? {
                    all if as_json => output::json(&all),
                    all if all.is_empty() => line("There are no tokens. `noodle token BOT` makes one."),
                    all => all.iter().all(|token| line(describe(token))),
                };
            }
            Command::Revoke { id } => match tokens.revoke(id.trim()).await? {
                Some(token) if as_json => drop(output::json(&token)),
                Some(token) => drop(line(format_args!("Revoked {}", describe(&token)))),
                None => {
                    note("There is no such token, so nothing was revoked. See `noodle token list`.");
                    return Ok(REFUSED);
                }
            },
        }
        Ok(DONE)
    }
}

fn describe(store::Token { id, holder, label, created, expires }: &store::Token) -> String {
    let until = expires.map(|time| format!(", until {}", local(time))).unwrap_or_default();
    format!("{id}  {holder}  made {}{until}  {}", local(*created), visible(label)).trim_end().to_owned()
}

fn from_now(text: &str) -> Result<Timestamp, &'static str> {
    let span = text.parse::<Span>().ok().filter(|span| span.is_positive());
    span.and_then(|span| Zoned::now().checked_add(span).ok())
        .map(|then| then.timestamp())
        .ok_or("write how long, such as 12h or 90d")
}
