//! `noodle conversation`.

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
};

use linkify::{LinkFinder, LinkKind};
use noodle::{Attachment, Post, json};
use noodle_host::{
    Problem,
    store::{Conversations, Message},
};
use noodle_schemas::visible;

use crate::{
    app::App,
    failure::{DONE, Failure, Outcome},
    output::{self, indented, line, local},
};

#[derive(clap::Subcommand)]
pub enum Conversation {
    /// Start a conversation
    Create {
        id: String,
        /// What it is about
        #[arg(long, default_value = "")]
        title: String,
        /// A bot to add; repeat for each
        #[arg(long = "member", visible_alias = "bot", value_name = "BOT")]
        members: Vec<String>,
    },
    /// List conversations and their members
    List,
    /// Add a bot
    Add { id: String, bot: String },
    /// Remove a bot, and cut off its calls that name the conversation
    Remove { id: String, bot: String },
    /// Send a message. Bots may use the http and https links in it
    Send {
        id: String,
        message: String,
        /// One more link; repeat for each
        #[arg(long = "link", value_name = "URL")]
        links: Vec<String>,
        /// A file of at most 32 MiB
        #[arg(long, value_name = "FILE")]
        attach: Option<PathBuf>,
    },
    /// Show messages and posts
    Show {
        id: String,
        /// Only those after the message with this number
        #[arg(long, value_name = "NUMBER", default_value = "0")]
        after: i64,
    },
    /// Save the file of a message
    Attachment {
        id: String,
        /// The message's number
        message: i64,
        /// A new file, or `-` for standard output
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

impl Conversation {
    pub async fn run(self, app: &App, as_json: bool) -> Outcome {
        let store: &dyn Conversations = &app.store;
        let report =
            |data: noodle::Value, text: String| if as_json { output::json(&data) } else { line(text) };
        match self {
            Self::Create { id, title, members } => {
                let config = app.config()?;
                let members = members
                    .iter()
                    .map(|name| config.choose_bot(Some(name)))
                    .collect::<Result<Vec<_>, _>>()?;
                store.create(&id, &title).await?;
                for bot in &members {
                    store.set_member(&id, bot, true).await?;
                }
                report(json!({"id": id, "title": title, "members": members}), format!("Created {id}."));
            }
            Self::List => {
                let all = store.list().await?;
                let rows: Vec<_> = all
                    .iter()
                    .map(|own| format!("{}  [{}]  {}", own.id, own.members.join(", "), visible(&own.title)))
                    .collect();
                report(
                    json!(all),
                    if all.is_empty() { "There are no conversations.".into() } else { rows.join("\n") },
                );
            }
            Self::Add { id, bot } => {
                let changed = store.set_member(&id, &app.config()?.choose_bot(Some(&bot))?, true).await?;
                report(
                    json!({ "changed": changed }),
                    format!("{bot} is {} in {id}.", if changed { "now" } else { "already" }),
                );
            }
            Self::Remove { id, bot } => {
                // It must work while the configuration is broken, and for a bot that is no longer in it.
                let changed = store.set_member(&id, &bot.parse()?, false).await?;
                if !changed {
                    app.config()?.choose_bot(Some(&bot))?;
                }
                report(
                    json!({ "changed": changed }),
                    format!("{bot} {} in {id}.", if changed { "is no longer" } else { "was not" }),
                );
            }
            Self::Send { id, message, mut links, attach } => {
                links.extend(links_in(&message));
                let post = Post {
                    message,
                    attachment: attach.as_deref().map(attachment).transpose()?,
                    ..Post::default()
                };
                let number =
                    store.send(&id, &std::env::var("USER").unwrap_or("operator".into()), post, links).await?;
                report(json!({ "id": number }), format!("Sent message {number}."));
            }
            Self::Show { id, after } => show(store, &id, after, as_json).await?,
            Self::Attachment { id, message, out } => {
                let none = || {
                    Problem::new(format!("`{id}` has no message {message} with a file"))
                        .help(format!("see `noodle conversation show {id}`"))
                };
                let data = store.attachment(&id, message).await?.ok_or_else(none)?.data;
                let saved = if out == Path::new("-") {
                    std::io::stdout().write_all(&data)
                } else {
                    std::fs::File::create_new(&out).and_then(|mut file| file.write_all(&data))
                };
                saved.map_err(|error| Problem::io(&out, &error))?;
            }
        }
        Ok(DONE)
    }
}

/// The links that a person's message lets bots use.
pub fn links_in(message: &str) -> Vec<String> {
    let found = LinkFinder::new().kinds(&[LinkKind::Url]).links(message).map(|link| link.as_str());
    found
        .filter(|link| link.starts_with("http://") || link.starts_with("https://"))
        .map(str::to_owned)
        .collect()
}

async fn show(store: &dyn Conversations, id: &str, mut after: i64, as_json: bool) -> Result<(), Failure> {
    let all = store.list().await?;
    if all.iter().all(|own| own.id != id) {
        return Err(Problem::new(format!("there is no conversation `{id}`"))
            .suggest(id, all.iter().map(|own| own.id.as_str()))
            .into());
    }
    loop {
        let messages = store.messages(id, Some(after), 100).await?;
        let is_read = messages
            .iter()
            .all(|message| if as_json { output::json(message) } else { line(describe(message)) });
        let Some(last) = messages.last().filter(|_| is_read) else { return Ok(()) };
        after = last.id;
    }
}

fn describe(message: &Message) -> String {
    let Message { id, time, author, is_bot, text, links, attachment } = message;
    let links = links.iter().map(|link| format!("\n  link: {}", visible(link)));
    let file = attachment.iter().map(|file| {
        format!(
            "\n  file: {}",
            visible(&format!("{} ({}, {} bytes)", file.filename, file.media_type, file.size))
        )
    });
    let role = if *is_bot { " (bot)" } else { "" };
    format!(
        "{id}  {}  {}{role}\n{}{}",
        local(*time),
        visible(author),
        indented(text, "  | "),
        links.chain(file).collect::<String>()
    )
}

/// Reads one byte more than the store takes, so that the store refuses a larger file without it being read whole.
fn attachment(path: &Path) -> Result<Attachment, Problem> {
    let mut data = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(Attachment::MAX_BYTES as u64 + 1).read_to_end(&mut data));
    read.map_err(|error| Problem::io(path, &error))?;
    let filename = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Attachment {
        filename,
        media_type: mime_guess::from_path(path).first_or_octet_stream().to_string(),
        data,
    })
}
