//! The `conversations` provider. It holds no permission check: the broker filters its list, verifies each
//! conversation, and makes its posts.

use std::{sync::Arc, time::Duration};

use noodle::{Attachment, Context, Error, Post, Progress, ReadFile, Result, WriteFile};

const POLL: Duration = Duration::from_millis(100);
const MAX_READ_BYTES: usize = 256 << 10;

/// The provider.
pub struct Conversations(pub Arc<dyn Archive>);

/// Reads every conversation, for any bot.
#[noodle::async_trait]
pub trait Archive: Send + Sync {
    /// All conversations.
    async fn conversations(&self) -> Result<Vec<Summary>>;
    /// Up to `limit` messages, oldest first: the first ones after a number, or else the latest.
    async fn messages(&self, conversation: &str, after: Option<i64>, limit: u32) -> Result<Vec<Message>>;
    /// The file of a message in this conversation.
    async fn attachment(&self, conversation: &str, message: i64) -> Result<Option<Attachment>>;
}

/// A conversation.
#[derive(noodle::Output, serde::Serialize)]
pub struct Summary {
    /// Its name in calls.
    pub id: String,
    /// What it is about.
    pub title: String,
    /// The bots in it.
    pub members: Vec<String>,
}

/// A person's message or a bot's post.
#[derive(noodle::Output, serde::Serialize)]
pub struct Message {
    /// Its number.
    pub id: i64,
    /// When it was sent.
    pub time: String,
    /// Who wrote it.
    pub author: String,
    /// Whether that is a bot.
    pub is_bot: bool,
    /// Its text.
    pub text: String,
    /// The links that were sent with it.
    pub links: Vec<String>,
    /// The name of its file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attachment: Option<String>,
}

#[derive(noodle::Output, serde::Serialize)]
struct List {
    conversations: Vec<Summary>,
}

#[derive(noodle::Output, serde::Serialize)]
struct Messages {
    messages: Vec<Message>,
    /// How many more there were, but did not fit. Read those with `after`.
    left_out: usize,
}

impl Messages {
    /// As many as fit, and at least one: the oldest when reading on from a number, otherwise the newest.
    fn fitting(mut messages: Vec<Message>, from_oldest: bool) -> Self {
        let (count, mut bytes) =
            (messages.len(), messages.iter().map(|message| message.text.len()).sum::<usize>());
        while bytes > MAX_READ_BYTES && messages.len() > 1 {
            bytes -= messages.remove(if from_oldest { messages.len() - 1 } else { 0 }).text.len();
        }
        Self { left_out: count - messages.len(), messages }
    }
}

#[derive(noodle::Args, serde::Deserialize)]
struct Read {
    /// The conversation.
    #[noodle(conversation)]
    conversation: String,
    /// Read from after the message with this number. Without it you get the latest.
    #[schemars(range(min = 0))]
    after: Option<i64>,
    /// The most messages to read. The default is 20.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
    /// If there is no such message yet, wait this many seconds for one.
    #[schemars(range(max = 3000))]
    wait: Option<u64>,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Say {
    /// The conversation.
    #[noodle(conversation)]
    #[expect(dead_code, reason = "the broker addresses the post")]
    conversation: String,
    /// The text.
    #[schemars(length(min = 1, max = 100_000), example = &"The work is done.")]
    message: String,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Attach {
    #[serde(flatten)]
    say: Say,
    /// The file, of at most 32 MiB.
    #[noodle(file = "read")]
    path: ReadFile,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Download {
    /// The conversation.
    #[noodle(conversation)]
    conversation: String,
    /// The number of the message.
    #[schemars(range(min = 1))]
    message: i64,
    /// The new file.
    #[noodle(file = "write")]
    path: WriteFile,
}

/// Read the conversations that you belong to, and post to them.
///
/// People and other bots read what you post. To wait for an answer, `read` with `after` set to the number of
/// the last message that you have seen, and `wait`.
#[noodle::provider(id = "conversations", activation = "assigned:conversation")]
impl Conversations {
    /// List your conversations.
    #[tool(read_only, open_world = false, resource_list = "conversation", path = "/conversations")]
    async fn list(&self) -> Result<List> {
        Ok(List { conversations: self.0.conversations().await? })
    }

    /// Read messages, oldest first.
    #[tool(read_only, open_world = false, timeout = 3600)]
    async fn read(&self, args: Read, context: Context) -> Result<Messages> {
        let (start, wait) = (tokio::time::Instant::now(), Duration::from_secs(args.wait.unwrap_or(0)));
        let mut reported = None;
        loop {
            let messages = self.0.messages(&args.conversation, args.after, args.limit.unwrap_or(20)).await?;
            if !messages.is_empty() || start.elapsed() >= wait {
                return Ok(Messages::fitting(messages, args.after.is_some()));
            }
            let seconds = start.elapsed().as_secs();
            if reported.replace(seconds) != Some(seconds) {
                context.progress(
                    Progress::new(seconds as f64, wait.as_secs_f64()).message("Waiting for a message"),
                );
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Post a message.
    #[tool(destructive = false, open_world = false)]
    async fn post(&self, args: Say) -> Post {
        Post::new(args.message)
    }

    /// Post a message with a file from your workspace.
    #[tool(destructive = false, open_world = false)]
    fn attach(&self, Attach { say, path }: Attach) -> Result<Post> {
        if path.size()? > Attachment::MAX_BYTES as u64 {
            return Err(Error::new(format!("{} is over 32 MiB, so nothing was posted.", path.name())));
        }
        let filename = path.name().rsplit('/').next().unwrap_or_default();
        let media_type = mime_guess::from_path(filename).first_or_octet_stream();
        Ok(Post::new(say.message).attach(filename, media_type.essence_str(), path.contents()?))
    }

    /// Save the file of a message in your workspace.
    #[tool(destructive = false, open_world = false)]
    async fn download(
        &self,
        Download { conversation, message, path }: Download,
        context: Context,
    ) -> Result<String> {
        let none = || Error::new(format!("This conversation has no message {message} with a file."));
        let attachment = self.0.attachment(&conversation, message).await?.ok_or_else(none)?;
        let text = format!("Saved {} bytes to {}.", attachment.data.len(), path.name());
        context.blocking(move || path.save(attachment.data)).await??;
        Ok(text)
    }
}
