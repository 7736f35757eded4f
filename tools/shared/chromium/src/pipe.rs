//! The DevTools protocol over a pipe: JSON messages, each ended by a zero byte.

use std::{collections::HashMap, io, sync::Arc};

use chromiumoxide_types::{CallId, Command, MethodCall};
use noodle::Result;
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt},
    sync::{mpsc, oneshot},
};

use crate::failure;

/// A page decides how long some messages are. The rest of a longer one is dropped.
const MAX_MESSAGE_BYTES: u64 = 128 << 20;
/// A longer answer is parsed on a thread of its own, where it delays no other call.
const LONG_BYTES: usize = 256 << 10;

/// The commands that wait for an answer.
pub(crate) struct Pipe {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    last: usize,
    waiting: HashMap<usize, Waiting>,
    has_ended: bool,
}

struct Waiting {
    session: Option<String>,
    answer: oneshot::Sender<Vec<u8>>,
}

/// Where commands go: the browser itself, a page, or a frame in a process of its own.
#[derive(Clone)]
pub(crate) struct Session {
    pub pipe: Arc<Pipe>,
    pub id: Option<String>,
}

#[derive(Deserialize)]
struct Answer<T> {
    result: Option<T>,
    error: Option<chromiumoxide_types::Error>,
}

impl Pipe {
    /// Gives the browser's session, and the bytes to write.
    pub fn open() -> (Session, mpsc::UnboundedReceiver<Vec<u8>>) {
        let (outgoing, written) = mpsc::unbounded_channel();
        (Session { pipe: Arc::new(Self { outgoing, calls: Mutex::default() }), id: None }, written)
    }

    /// How many commands have been sent.
    pub fn sent(&self) -> usize {
        self.calls.lock().last
    }

    /// Hands an answer to whoever waits for it, and gives back anything else.
    pub fn deliver(&self, message: Vec<u8>) -> Option<Vec<u8>> {
        // Chromium writes the id first, so a long answer is parsed once, by its caller.
        let Some(rest) = message.strip_prefix(br#"{"id":"#) else { return Some(message) };
        let id = str::from_utf8(rest.split(|byte| *byte == b',').next()?).ok()?.parse().ok()?;
        let _ = self.calls.lock().waiting.remove(&id)?.answer.send(message);
        None
    }

    /// Fails the commands of a session that has gone, which Chromium never answers.
    pub fn abandon(&self, session: &str) {
        self.calls.lock().waiting.retain(|_, waiting| waiting.session.as_deref() != Some(session));
    }

    /// Fails every command, now and later.
    pub fn end(&self) {
        *self.calls.lock() = Calls { has_ended: true, ..Calls::default() };
    }
}

impl Session {
    pub fn child(&self, id: String) -> Self {
        Self { pipe: self.pipe.clone(), id: Some(id) }
    }

    /// Sends a command at once, so that several can be under way in order.
    pub fn call<C: Command<Response: Send + 'static>>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<C::Response>> + use<C> {
        self.call_as(command)
    }

    /// Sends a command whose outcome does not matter.
    pub fn tell(&self, command: impl Command<Response: Send + 'static>) {
        drop(self.call(command));
    }

    /// As `call`, but reads only part of the answer. The library's types refuse the enum values of a newer Chromium.
    pub fn call_as<T: DeserializeOwned + Send + 'static, C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<T>> + use<T, C> {
        let sent = serde_json::to_value(&command).and_then(|params| self.send(command.identifier(), params));
        async move {
            let message = sent?.await.map_err(|_| failure!("The page, or Chromium, has ended."))?;
            if message.len() as u64 >= MAX_MESSAGE_BYTES {
                return Err(failure!("The page's answer is over {} MiB.", MAX_MESSAGE_BYTES >> 20));
            }
            let Answer { result, error } = if message.len() > LONG_BYTES {
                tokio::task::spawn_blocking(move || parse(&message)).await??
            } else {
                parse(&message)?
            };
            result.ok_or_else(|| failure!("Chromium says: {}.", error.map(|e| e.message).unwrap_or_default()))
        }
    }

    fn send(
        &self,
        method: chromiumoxide_types::MethodId,
        params: noodle::Value,
    ) -> serde_json::Result<oneshot::Receiver<Vec<u8>>> {
        let (answer, answered) = oneshot::channel();
        let mut calls = self.pipe.calls.lock();
        calls.last += 1;
        let id = calls.last;
        let mut message = serde_json::to_vec(&MethodCall {
            id: CallId::new(id),
            method,
            session_id: self.id.clone(),
            params,
        })?;
        message.push(0);
        if !calls.has_ended && self.pipe.outgoing.send(message).is_ok() {
            calls.waiting.insert(id, Waiting { session: self.id.clone(), answer });
        }
        Ok(answered)
    }
}

/// The next message, without its end.
pub(crate) async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let (mut message, mut excess) = (Vec::new(), Vec::new());
    let mut piece = &mut message;
    loop {
        if stream.take(MAX_MESSAGE_BYTES).read_until(0, piece).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if piece.pop_if(|last| *last == 0).is_some() {
            return Ok(message);
        }
        excess.clear();
        piece = &mut excess;
    }
}

/// Parses a message. A page's strings are UTF-16 and may hold half of a pair, which becomes U+FFFD.
pub(crate) fn parse<T: DeserializeOwned>(message: &[u8]) -> serde_json::Result<T> {
    match serde_json::from_slice(message) {
        Err(error) if error.is_syntax() => serde_json::from_str(&mend(&String::from_utf8_lossy(message))),
        parsed => parsed,
    }
}

fn mend(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some((before, escape)) = json.find('\\').map(|at| json.split_at(at)) {
        let (length, is_whole) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, true),
            (Some(0xD800..0xE000), _) => (6, false),
            _ => (2, true),
        };
        let (escape, rest) = escape.split_at_checked(length).unwrap_or((escape, ""));
        mended.extend([before, if is_whole { escape } else { "\u{fffd}" }]);
        json = rest;
    }
    mended + json
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_of_a_surrogate_pair_does_not_lose_the_message() {
        let text: String = super::parse(br#""a\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap();
        assert_eq!(text, "a\u{fffd} \u{1f600} \\ud83d \u{fffd}");
    }
}
