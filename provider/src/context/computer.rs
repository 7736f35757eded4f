//! Commands, wherever the host runs them.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
};

use super::Process;
use crate::hosting::{Lend, Request};

/// A place to run commands: the bot's computer, for a provider that needs `computer`, or the machine of a resource.
#[derive(Clone)]
pub struct VirtualComputer {
    pub(crate) lender: Arc<dyn Lend>,
    pub(crate) machine: Option<String>,
}

/// A program and its arguments. No shell reads them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// The program, and then its arguments.
    pub words: Vec<String>,
    /// Where it starts, from the computer's own folder.
    pub folder: String,
    /// Variables, besides the computer's own few.
    pub env: BTreeMap<String, String>,
    /// The rows and columns of its terminal, if it gets one.
    pub terminal: Option<(u16, u16)>,
    #[serde(skip)]
    input: Vec<u8>,
    #[serde(skip)]
    timeout: Duration,
    #[serde(skip)]
    max_output: usize,
}

/// What a command did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Finished {
    /// Its exit status: 128 + N after signal N, 127 for a program that is missing, and `None` after its timeout.
    pub status: Option<u8>,
    /// What it printed.
    pub stdout: Captured,
    /// What it printed on standard error.
    pub stderr: Captured,
}

/// One stream of a command. Past the bound, its start and its end are kept.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Command {
    /// A command that starts in the computer's own folder, reads nothing, and is given 60 seconds and 1 MiB of each
    /// stream.
    pub fn new(words: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            folder: ".".into(),
            env: BTreeMap::new(),
            terminal: None,
            input: Vec::new(),
            timeout: Duration::from_secs(60),
            max_output: 1 << 20,
        }
    }

    /// Sets where it starts.
    #[must_use]
    pub fn folder(self, folder: impl Into<String>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Adds a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Gives it a terminal, on which both of its outputs arrive as [`Process::stdout`].
    #[must_use]
    pub fn terminal(self, rows: u16, columns: u16) -> Self {
        Self { terminal: Some((rows, columns)), ..self }
    }

    /// Sets what it reads under [`VirtualComputer::run`].
    #[must_use]
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Sets how long [`VirtualComputer::run`] waits before it ends the command, with all that it started.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how many bytes of each stream [`VirtualComputer::run`] keeps.
    #[must_use]
    pub fn max_output(self, max_output: usize) -> Self {
        Self { max_output, ..self }
    }
}

impl VirtualComputer {
    /// Runs a command to its end. Dropping the future ends it, with all that it started.
    ///
    /// # Errors
    /// When the computer cannot be reached, or is not the provider's to use. A command that fails is no error.
    pub async fn run(&self, mut command: Command) -> io::Result<Finished> {
        let (input, timeout, most) =
            (std::mem::take(&mut command.input), command.timeout, command.max_output);
        let Process { mut stdin, mut stdout, mut stderr, mut control } = self.spawn(command).await?;
        let mut finished = Finished::default();
        let streams = async {
            // A command need not read its input.
            let feed = async move { drop(stdin.write_all(&input).await) };
            tokio::join!(
                feed,
                finished.stdout.follow(&mut stdout, most),
                finished.stderr.follow(&mut stderr, most)
            );
            std::future::pending().await
        };
        finished.status = tokio::select! {
            status = control.wait() => Some(status?),
            () = tokio::time::sleep(timeout) => None,
            never = streams => never,
        };
        drop(control);
        // What it left running may keep the streams open, so they are not read to their end.
        finished.stdout.drain(stdout, most)?;
        finished.stderr.drain(stderr, most)?;
        Ok(finished)
    }

    /// Starts a command. On the bot's computer it ends with the call; on a machine, with the assignment.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub async fn spawn(&self, command: Command) -> io::Result<Process> {
        Process::new(self.lender.lend(Request::Spawn(self.machine.clone(), command), Vec::new()).await?)
    }

    /// Ends everything that runs on a machine. Its disk stays, and the next command starts it again.
    ///
    /// # Errors
    /// When it is not the provider's to use.
    pub async fn stop(&self) -> io::Result<()> {
        self.lender.lend(Request::Stop(self.machine.clone()), Vec::new()).await.map(drop)
    }
}

impl Captured {
    /// What one pipe can hold, at its largest.
    const PIPE_BYTES: u64 = 1 << 20;

    /// How many bytes are left out of its middle.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    /// The bytes that were kept.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.head.extend(self.tail);
        self.head
    }

    /// As text, with a line in place of what is left out.
    pub fn text(&self) -> String {
        let gap = (self.omitted > 0).then(|| format!("\n[{} bytes left out]\n", self.omitted));
        let (first, second) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, gap.unwrap_or_default().as_bytes(), first, second].concat())
            .into()
    }

    async fn follow(&mut self, stream: &mut pipe::Receiver, most: usize) {
        let mut buffer = Vec::with_capacity(64 << 10);
        while let Ok(1..) = stream.read_buf(&mut buffer).await {
            self.push(&buffer, most);
            buffer.clear();
        }
    }

    fn drain(&mut self, stream: pipe::Receiver, most: usize) -> io::Result<()> {
        let (stream, mut rest) = (std::fs::File::from(stream.into_nonblocking_fd()?), Vec::new());
        // This stops where it would have to wait, and keeps what it has read.
        let _ = io::Read::read_to_end(&mut io::Read::take(stream, Self::PIPE_BYTES), &mut rest);
        self.push(&rest, most);
        Ok(())
    }

    fn push(&mut self, bytes: &[u8], most: usize) {
        let (first, rest) = bytes.split_at(bytes.len().min(most / 2 - self.head.len()));
        self.head.extend(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(most - most / 2);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }
}
