//! Between a provider and its companion: one request and one answer on each channel.
//!
//! Each is JSON after its length, and then the bytes of its files. A call that is cancelled closes its channel,
//! which stops the work. The provider keeps the channel of its last call open, and the companion keeps what a bot
//! has for as long as any of its channels is open.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    pin::{Pin, pin},
    sync::{Arc, Weak},
};

use noodle::{BotId, Channel, Context, Error, ReadFile, Result, WriteFile};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::failure;

const MAX_JSON_BYTES: u32 = 8 << 20;
const CHUNK_BYTES: u64 = 1 << 20;

/// What a companion says to a request: text, and perhaps the bytes of a file.
pub struct Answer {
    head: Head,
    body: Pin<Box<dyn AsyncRead + Send>>,
}

#[derive(Serialize, Deserialize)]
struct Head {
    text: String,
    size: u64,
}

/// The provider's end.
#[derive(Default)]
pub struct Caller(Mutex<HashMap<(BotId, Option<String>), Channel>>);

/// The companion's end: what each bot has.
pub struct Guests<T>(Mutex<HashMap<BotId, Weak<T>>>);

impl Answer {
    /// Text with a file.
    pub fn file(text: String, bytes: Vec<u8>) -> Self {
        Self::stream(text, bytes.len() as u64, io::Cursor::new(bytes))
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.head.text
    }

    pub(crate) fn stream(text: String, size: u64, body: impl AsyncRead + Send + 'static) -> Self {
        Self { head: Head { text, size }, body: Box::pin(body.take(size)) }
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self::file(text, Vec::new())
    }
}

impl Caller {
    /// Sends a request, followed by so many bytes of each file. Gives the answer's text, and its bytes unless they
    /// go to `output`.
    ///
    /// # Errors
    /// When the companion gives one, or the bot has lost it.
    pub async fn call(
        &self,
        context: &Context,
        resource: Option<&str>,
        request: &impl Serialize,
        files: Vec<(ReadFile, u64)>,
        output: Option<&WriteFile>,
    ) -> Result<(String, Vec<u8>)> {
        let mut channel = context.companion(resource).await?;
        let outcome = async {
            send(&mut channel, request).await?;
            for (file, size) in files {
                send_file(&mut channel, file, size).await?;
            }
            let head: Result<Head, String> = receive(&mut channel).await?;
            let Head { text, size } = head.map_err(Error::new)?;
            Ok((text, receive_file(&mut channel, size, output, context).await?))
        };
        let outcome = outcome.await;
        self.0.lock().insert((context.bot().clone(), resource.map(str::to_owned)), channel);
        outcome
    }

    /// Lets go of what a bot has on a resource.
    pub fn release(&self, bot: &BotId, resource: &str) {
        self.0.lock().remove(&(bot.clone(), Some(resource.to_owned())));
    }
}

impl<T> Default for Guests<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Guests<T> {
    /// What a bot has, for a channel to hold until it ends.
    pub fn admit(&self, bot: BotId, new: impl FnOnce() -> T) -> Arc<T> {
        let mut guests = self.0.lock();
        guests.retain(|_, guest| guest.strong_count() > 0);
        guests.get(&bot).and_then(Weak::upgrade).unwrap_or_else(|| {
            let guest = Arc::new(new());
            guests.insert(bot, Arc::downgrade(&guest));
            guest
        })
    }
}

/// Reads a request.
///
/// # Errors
/// When the channel ends, or carries something else.
pub async fn receive<T: DeserializeOwned>(channel: &mut Channel) -> Result<T> {
    let length = channel.read_u32().await.map_err(cut)?;
    if length > MAX_JSON_BYTES {
        return Err(failure!("A request may have at most {} MiB.", MAX_JSON_BYTES >> 20));
    }
    let mut json = vec![0; length as usize];
    channel.read_exact(&mut json).await.map_err(cut)?;
    Ok(serde_json::from_slice(&json)?)
}

/// Does the work unless the channel ends first, sends its outcome, and returns when the channel has ended.
pub async fn answer(channel: Channel, work: impl Future<Output = Result<Answer>>) {
    let (mut incoming, mut outgoing) = tokio::io::split(channel);
    let mut ended = pin!(async { tokio::io::copy(&mut incoming, &mut tokio::io::sink()).await });
    let answering = async {
        let Answer { head, body } = match work.await {
            Ok(answer) => answer,
            Err(error) => return send(&mut outgoing, &Err::<Head, _>(error.to_string())).await,
        };
        send(&mut outgoing, &Ok::<_, String>(&head)).await?;
        let mut body = BufReader::with_capacity(head.size.clamp(1, CHUNK_BYTES) as usize, body);
        let is_whole = tokio::io::copy_buf(&mut body, &mut outgoing).await? == head.size;
        if is_whole { Ok(()) } else { Err(failure!("The file was cut short.")) }
    };
    let is_answered = tokio::select! {
        biased;
        _ = &mut ended => return,
        sent = answering => sent.is_ok(),
    };
    if !is_answered {
        let _ = outgoing.shutdown().await;
    }
    let _ = ended.await;
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(message)?;
    let length = u32::try_from(json.len())?.to_be_bytes();
    stream.write_all(&[length.as_slice(), &json].concat()).await.map_err(cut)
}

async fn send_file(channel: &mut Channel, mut file: ReadFile, mut left: u64) -> Result<()> {
    while left > 0 {
        let mut chunk = vec![0; left.min(CHUNK_BYTES) as usize];
        file.read_exact(&mut chunk).map_err(|error| failure!("{} cannot be read: {error}.", file.name()))?;
        channel.write_all(&chunk).await.map_err(cut)?;
        left -= chunk.len() as u64;
    }
    Ok(())
}

async fn receive_file(
    channel: &mut Channel,
    mut left: u64,
    output: Option<&WriteFile>,
    context: &Context,
) -> Result<Vec<u8>> {
    loop {
        let mut chunk = vec![0; if output.is_some() { left.min(CHUNK_BYTES) } else { left } as usize];
        left -= channel.read_exact(&mut chunk).await.map_err(cut)? as u64;
        let Some(mut output) = output.cloned() else { return Ok(chunk) };
        // Not `write_all`, which does nothing with no bytes: an empty download is a file too.
        context.blocking(move || output.write(&chunk)).await??;
        if left == 0 {
            return Ok(Vec::new());
        }
    }
}

fn cut(_: io::Error) -> Error {
    failure!("Chromium was stopped during the call, or is no longer yours. Try again.")
}
