//! One terminal: a task that follows its process, and the screen that it draws.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use noodle::{Error, Process, Result};
use serde::Serialize;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{mpsc, watch},
    task::AbortHandle,
    time::timeout,
};

use crate::{arguments::Wait, keys};

/// How much unread output is kept. The oldest goes first.
const MAX_UNREAD: usize = 64 << 10;
/// Without `until`, how long to wait for a first reaction, and then for the pause that counts as its end.
const REACTION: Duration = Duration::from_millis(1000);
const PAUSE: Duration = Duration::from_millis(80);

/// Dropping it ends its process.
pub struct Terminal {
    number: u32,
    command: Option<String>,
    state: watch::Sender<State>,
    typed: mpsc::Sender<Vec<u8>>,
    sizes: watch::Sender<(u16, u16)>,
    task: AbortHandle,
}

struct State {
    parser: vt100::Parser<Replies>,
    unread: VecDeque<u8>,
    has_lost_output: bool,
    since_typing: VecDeque<u8>,
    /// Once it has ended: its exit status, if it had one.
    end: Option<Option<u8>>,
}

/// Answers to the questions that programs ask a terminal, and wait on.
#[derive(Default)]
struct Replies(Vec<u8>);

#[derive(noodle::Output, Serialize)]
pub struct Summary {
    terminal: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    running: bool,
    /// Its exit status, once it has ended by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u8>,
}

#[derive(noodle::Output, Serialize)]
pub struct View {
    #[serde(flatten)]
    summary: Summary,
    /// Whether `until` appeared in time.
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<bool>,
    /// The screen, or the new output.
    text: String,
}

impl Terminal {
    pub fn new(number: u32, command: Option<String>, process: Process, rows: u16, columns: u16) -> Arc<Self> {
        let parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Replies::default());
        let (unread, has_lost_output, since_typing, end) = Default::default();
        let state = watch::Sender::new(State { parser, unread, has_lost_output, since_typing, end });
        let ((typed, to_type), sizes) = (mpsc::channel(16), watch::Sender::new((rows, columns)));
        let task = tokio::spawn(follow(process, state.clone(), (typed.clone(), to_type), sizes.subscribe()));
        Arc::new(Self { number, command, state, typed, sizes, task: task.abort_handle() })
    }

    pub fn summary(&self) -> Summary {
        let end = self.state.borrow().end;
        Summary {
            terminal: self.number,
            command: self.command.clone(),
            running: end.is_none(),
            status: end.flatten(),
        }
    }

    pub fn screen(&self) -> String {
        self.state.borrow().parser.screen().contents().trim_end().to_owned()
    }

    pub async fn type_in(&self, text: &str, keys: &[String]) -> Result<()> {
        let application_cursor = self.state.borrow().parser.screen().application_cursor();
        let pressed =
            keys.iter().map(|key| keys::encode(key, application_cursor)).collect::<Result<String>>()?;
        self.state.send_modify(|state| state.since_typing.clear());
        let bytes = (text.replace("\r\n", "\r").replace('\n', "\r") + &pressed).into_bytes();
        self.typed.try_send(bytes).map_err(|error| match error {
            mpsc::error::TrySendError::Full(_) => {
                Error::new("The program is not reading what you typed before.")
            }
            mpsc::error::TrySendError::Closed(_) => {
                Error::new("The program has ended. Open another terminal.")
            }
        })
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.state.send_modify(|state| state.parser.screen_mut().set_size(rows, columns));
        self.sizes.send_replace((rows, columns));
    }

    pub fn close(&self) {
        self.task.abort();
        self.state.send_modify(|state| _ = state.end.get_or_insert(None));
    }

    /// Waits for `until` or, if `expects_reaction`, for output to come and pause.
    pub async fn view(&self, wait: &Wait, expects_reaction: bool, new_output: bool) -> View {
        let mut changes = self.state.subscribe();
        let shows = |state: &State, text: &str| plain(&state.since_typing).contains(text);
        if let Some(text) = &wait.until {
            let patience = Duration::from_secs(wait.timeout.unwrap_or(10).into());
            let _ =
                timeout(patience, changes.wait_for(|state| state.end.is_some() || shows(state, text))).await;
        }
        let settle = async {
            let _ = changes.wait_for(|state| state.end.is_some() || !state.since_typing.is_empty()).await;
            while changes.borrow().end.is_none() && timeout(PAUSE, changes.changed()).await.is_ok() {}
        };
        if expects_reaction || wait.until.is_some() {
            let _ = timeout(REACTION, settle).await;
        }
        let found = wait.until.as_ref().map(|text| shows(&self.state.borrow(), text));
        View {
            summary: self.summary(),
            found,
            text: if new_output { self.take_unread() } else { self.screen() },
        }
    }

    fn take_unread(&self) -> String {
        let mut text = String::new();
        self.state.send_if_modified(|state| {
            text.extend(
                std::mem::take(&mut state.has_lost_output).then_some("[Earlier output is left out.]\n"),
            );
            text += &plain(&std::mem::take(&mut state.unread));
            false
        });
        text
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl State {
    /// Takes output, and gives what to answer to it.
    fn take(&mut self, bytes: &[u8]) -> Vec<u8> {
        // vt100 panics on a wide character that a resize has cut in two. The program's next drawing fills the screen.
        if catch_unwind(AssertUnwindSafe(|| self.parser.process(bytes))).is_err() {
            let (rows, columns) = self.parser.screen().size();
            self.parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Replies::default());
        }
        self.has_lost_output |= self.unread.len() + bytes.len() > MAX_UNREAD;
        for kept in [&mut self.unread, &mut self.since_typing] {
            kept.extend(bytes);
            kept.drain(..kept.len().saturating_sub(MAX_UNREAD));
        }
        std::mem::take(&mut self.parser.callbacks_mut().0)
    }
}

impl vt100::Callbacks for Replies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        _: Option<u8>,
        numbers: &[&[u16]],
        end: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (first, numbers, end) {
            (None, [[6]], 'n') => self.0.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes()),
            (None, [[0]], 'c') => self.0.extend(b"\x1b[?62c"),
            _ => {}
        }
    }
}

async fn follow(
    Process { mut stdin, mut stdout, mut control, .. }: Process,
    state: watch::Sender<State>,
    (typed, mut to_type): (mpsc::Sender<Vec<u8>>, mpsc::Receiver<Vec<u8>>),
    mut sizes: watch::Receiver<(u16, u16)>,
) {
    let mut draw = std::pin::pin!(async {
        let mut buffer = Vec::with_capacity(16 << 10);
        while let Ok(1..) = stdout.read_buf(&mut buffer).await {
            let mut reply = Vec::new();
            state.send_modify(|state| reply = state.take(&buffer));
            buffer.clear();
            let _ = (!reply.is_empty()).then(|| typed.try_send(reply));
            tokio::task::yield_now().await;
        }
    });
    let feed = async {
        while let Some(bytes) = to_type.recv().await
            && stdin.write_all(&bytes).await.is_ok()
        {}
        std::future::pending().await
    };
    let mut live = std::pin::pin!(async {
        loop {
            tokio::select! {
                status = control.wait() => return status.ok(),
                Ok(()) = sizes.changed() => {
                    let (rows, columns) = *sizes.borrow();
                    let _ = control.resize(rows, columns).await;
                }
            }
        }
    });
    let status = tokio::select! {
        () = &mut draw => live.await,
        status = &mut live => {
            // Its last words may still be on their way, and what it left running may keep the terminal open.
            let _ = timeout(PAUSE, draw).await;
            status
        }
        never = feed => never,
    };
    state.send_modify(|state| state.end = Some(status));
}

/// Output without its colours and cursor movements.
fn plain(output: &VecDeque<u8>) -> String {
    let (first, second) = output.as_slices();
    // The stripper drops tabs with the other control characters.
    let text = String::from_utf8_lossy(&[first, second].concat()).replace('\t', "    ");
    strip_ansi_escapes::strip_str(text)
}
