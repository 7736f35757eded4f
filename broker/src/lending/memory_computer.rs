//! A computer for tests: files in a map, and programs that are closures.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, ErrorKind},
    os::unix::net::UnixStream,
    path::PathBuf,
    sync::Arc,
};

use futures_util::{FutureExt, future::BoxFuture};
use noodle::{
    Channel, Command, EntryKind, Stat,
    hosting::{Backend, Files, FsAction, Parcel},
};
use noodle_schemas::BotId;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
};

type Program = Arc<dyn Fn(Command, Vec<u8>) -> BoxFuture<'static, Exited> + Send + Sync>;

/// A [`Backend`] that touches no disk and starts no process. Its folder is `/memory`.
#[derive(Default)]
pub struct MemoryComputer {
    /// A folder has no content.
    entries: Mutex<BTreeMap<String, Option<Vec<u8>>>>,
    programs: Mutex<HashMap<String, Program>>,
}

/// How a program of a [`MemoryComputer`] ends.
#[derive(Debug, Clone, Default)]
pub struct Exited {
    /// Its exit status.
    pub status: u8,
    /// What it printed.
    pub stdout: Vec<u8>,
    /// What it printed on standard error.
    pub stderr: Vec<u8>,
}

impl Exited {
    /// A success that printed this.
    pub fn printing(stdout: impl Into<Vec<u8>>) -> Self {
        Self { stdout: stdout.into(), ..Self::default() }
    }
}

impl MemoryComputer {
    /// A computer with no files and no programs.
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// Adds a program. It gets the command and all of its input, and is dropped if the command is ended.
    pub fn program<F>(&self, name: &str, run: impl Fn(Command, Vec<u8>) -> F + Send + Sync + 'static) -> &Self
    where
        F: Future<Output = Exited> + Send + 'static,
    {
        self.programs
            .lock()
            .insert(name.to_owned(), Arc::new(move |command, input| run(command, input).boxed()));
        self
    }
}

#[async_trait::async_trait]
impl Backend for MemoryComputer {
    async fn cwd(&self) -> io::Result<PathBuf> {
        Ok("/memory".into())
    }

    async fn spawn(&self, _: Option<&BotId>, command: Command) -> io::Result<Parcel> {
        let name = command.words.first().cloned().unwrap_or_default();
        let program = self.programs.lock().get(&name).cloned();
        let ((stdin, mut input), (mut output, stdout), (mut errors, stderr)) =
            (pipe::pipe()?, pipe::pipe()?, pipe::pipe()?);
        let (near, far) = UnixStream::pair()?;
        let (mut orders, mut reports) = tokio::io::split(Channel::new(near.into())?);
        let run = async move {
            let mut bytes = Vec::new();
            input.read_to_end(&mut bytes).await?;
            let exited = match program {
                Some(program) => program(command, bytes).await,
                None => {
                    Exited { status: 127, stderr: format!("{name}: not found\n").into(), stdout: Vec::new() }
                }
            };
            // Nobody has to read its output.
            let _ = tokio::join!(output.write_all(&exited.stdout), errors.write_all(&exited.stderr));
            reports.write_u8(exited.status).await
        };
        tokio::spawn(async move {
            let mut ignored = tokio::io::sink();
            tokio::select! {
                _ = run => {}
                _ = tokio::io::copy(&mut orders, &mut ignored) => {}
            }
        });
        let streams =
            [stdin.into_nonblocking_fd()?, stdout.into_nonblocking_fd()?, stderr.into_nonblocking_fd()?];
        Ok(Parcel { descriptors: [far.into()].into_iter().chain(streams).collect(), ..Parcel::default() })
    }

    async fn stop(&self, _: Option<&BotId>) {}

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

#[async_trait::async_trait]
impl Files for MemoryComputer {
    async fn apply(&self, action: FsAction, path: &str, bytes: Vec<u8>) -> io::Result<Parcel> {
        let entries = &mut *self.entries.lock();
        entries.entry(".".into()).or_default();
        let is_below = |other: &str| {
            other != path
                && (path == "." || other.strip_prefix(path).is_some_and(|rest| rest.starts_with('/')))
        };
        if matches!(action, FsAction::Write | FsAction::Append | FsAction::MakeFolder) {
            for (end, _) in path.match_indices('/') {
                if entries.entry(path.split_at(end).0.into()).or_default().is_some() {
                    return Err(ErrorKind::NotADirectory.into());
                }
            }
            entries.entry(path.into()).or_insert((action != FsAction::MakeFolder).then(Vec::new));
        }
        match (action, entries.get_mut(path).ok_or(ErrorKind::NotFound)?) {
            (FsAction::Stat, content) => return Parcel::of(stat(path, content)),
            (FsAction::Read, Some(content)) => {
                return Ok(Parcel { bytes: content.clone(), ..Parcel::default() });
            }
            (FsAction::Write, Some(content)) => *content = bytes,
            (FsAction::Append, Some(content)) => content.extend(bytes),
            (FsAction::Delete, _) => entries.retain(|other, _| other != path && !is_below(other)),
            (FsAction::MakeFolder, None) => {}
            (FsAction::List, None) => {
                let below = entries.iter().filter(|(other, _)| is_below(other));
                return Parcel::of(Vec::from_iter(below.map(|(other, content)| stat(other, content))));
            }
            (_, Some(_)) => return Err(ErrorKind::NotADirectory.into()),
            (_, None) => return Err(ErrorKind::IsADirectory.into()),
        }
        Ok(Parcel::default())
    }
}

fn stat(path: &str, content: &Option<Vec<u8>>) -> Stat {
    let kind = if content.is_some() { EntryKind::File } else { EntryKind::Folder };
    Stat { path: path.into(), kind, size: content.as_ref().map_or(0, Vec::len) as u64, modified: 0 }
}
