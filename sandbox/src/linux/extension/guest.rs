//! The extension's own process: it locks itself down, and then serves calls on its standard input.

use std::{
    collections::HashMap,
    ffi::OsString,
    io,
    os::{fd::AsFd, unix::net::UnixStream},
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use futures_util::FutureExt;
use noodle::{
    Arguments, BotId, Progress, Provider, Refusal, RefusalCode, ToolResult, Value,
    hosting::{self, Lend, Parcel, Request, Supervisor},
};
use parking_lot::Mutex;
use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Signal, kill_current_process_group},
};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{
    handles, lockdown,
    messages::{Question, ToExtension, ToHost, outcome},
};
use crate::linux::{
    kernel,
    wire::{Frame, Inbox, Outgoing},
};

/// More threads than this would run into the limit on tasks.
const MAX_BLOCKING_THREADS: usize = 32;

/// `words` are the provider, the bot, and the paths of the programs that it may run.
pub fn run(words: &[OsString], providers: Vec<Arc<dyn Provider>>) -> io::Result<()> {
    let [id, bot, programs @ ..] = words else {
        return Err(io::Error::other("only a host starts an extension"));
    };
    let mut manifests = providers.into_iter().map(|provider| (provider.manifest(), provider));
    let found = manifests.find(|(manifest, _)| *id == *manifest.id);
    let (manifest, provider) =
        found.ok_or_else(|| io::Error::other(format!("there is no extension {id:?}")))?;
    let bot = bot.to_string_lossy().parse().map_err(io::Error::other)?;

    kernel::close_inherited()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // The programs that it runs must not inherit the socket.
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    socket.set_nonblocking(true)?;
    lockdown::apply(&manifest, programs).map_err(io::Error::other)?;

    let watched = socket.try_clone()?;
    // On a thread of its own, so that it goes with its host even while a tool never yields.
    std::thread::spawn(move || {
        let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&watched, PollFlags::RDHUP)], None));
        kill_current_process_group(Signal::KILL)
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .build()?;
    let (outbox, mut unsent) = mpsc::unbounded_channel::<Outgoing>();
    let (calls, questions, last_question) = Default::default();
    let guest = Arc::new(Guest { provider, bot, outbox, calls, questions, last_question });
    let served = runtime.block_on(async {
        let socket = Arc::new(tokio::net::UnixStream::from_std(socket)?);
        let writer = socket.clone();
        tokio::spawn(async move {
            while let Some(frame) = unsent.recv().await
                && frame.send(&writer).await.is_ok()
            {}
        });
        // In a task: Tokio polls the system once more each time that `block_on` yields to one.
        tokio::spawn(guest.serve(socket)).await?
    });
    runtime.shutdown_background();
    served.or_else(|error| if error.kind() == io::ErrorKind::UnexpectedEof { Ok(()) } else { Err(error) })
}

struct Guest {
    provider: Arc<dyn Provider>,
    bot: BotId,
    outbox: mpsc::UnboundedSender<Outgoing>,
    calls: Mutex<HashMap<u32, CancellationToken>>,
    questions: Mutex<HashMap<u32, oneshot::Sender<io::Result<Parcel>>>>,
    last_question: AtomicU32,
}

/// What stands behind one call's context.
struct Call {
    guest: Arc<Guest>,
    id: u32,
    ended: CancellationToken,
    /// Each of its blocking threads has a receiver.
    threads: watch::Sender<()>,
}

impl Guest {
    async fn serve(self: Arc<Self>, socket: Arc<tokio::net::UnixStream>) -> io::Result<()> {
        let mut inbox = Inbox::new(usize::MAX);
        loop {
            let Frame { id, message, bytes, descriptors } = inbox.receive(&socket).await?;
            match message {
                ToExtension::Call { name, arguments, cwd, handles } => {
                    let handles = handles::borrow(handles, descriptors).ok_or(io::ErrorKind::InvalidData)?;
                    let arguments = hosting::arguments(Arc::new(arguments.into_owned()), handles);
                    let call = Arc::new(Call {
                        guest: self.clone(),
                        id,
                        ended: CancellationToken::new(),
                        threads: watch::Sender::default(),
                    });
                    self.calls.lock().insert(id, call.ended.clone());
                    tokio::spawn(call.run(name.into_owned(), arguments, cwd));
                }
                ToExtension::Cancelled => {
                    self.calls.lock().get(&id).into_iter().for_each(CancellationToken::cancel)
                }
                ToExtension::Released { kind, id } => {
                    let this = self.clone();
                    tokio::spawn(async move { this.provider.released(&this.bot, &kind, &id).await });
                }
                ToExtension::Answer(message) => {
                    let asker = self.questions.lock().remove(&id);
                    let answer = outcome(Frame { id, message, bytes, descriptors });
                    // The host keeps a copy of what it lends, so a loan that nobody waits for has to be ended.
                    if let Some(Err(Ok(unwanted))) = asker.map(|asker| asker.send(answer)) {
                        hosting::Tethers::default().hold(&unwanted)?;
                    }
                }
            }
        }
    }

    fn send(&self, id: u32, message: &ToHost, bytes: &[u8]) -> io::Result<()> {
        self.outbox
            .send(Outgoing::new(id, message, bytes, Vec::new())?)
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Call {
    async fn run(self: Arc<Self>, name: String, arguments: Arguments, cwd: std::path::PathBuf) {
        let work = async {
            self.guest.provider.clone().call(&name, arguments, hosting::context(self.clone(), cwd)).await
        };
        let result = tokio::select! {
            biased;
            result = AssertUnwindSafe(work).catch_unwind() => result.unwrap_or_else(|_| hosting::crashed()),
            // A thread that goes on keeps the answer back, so that the host ends this process.
            () = self.ended.cancelled() => (self.threads.closed().await, ToolResult::error("The call was cancelled.")).1,
        };
        self.ended.cancel();
        self.guest.calls.lock().remove(&self.id);
        if let Err(error) = self.guest.send(self.id, &ToHost::Result(result), &[]) {
            let result =
                ToolResult::error(format!("The tool ran, but its result cannot be passed on: {error}."));
            let _ = self.guest.send(self.id, &ToHost::Result(result), &[]);
        }
    }

    async fn ask(&self, question: Question, bytes: &[u8]) -> io::Result<Parcel> {
        let (id, (asker, answer)) =
            (self.guest.last_question.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.guest.questions.lock().insert(id, asker);
        self.guest.send(id, &ToHost::Question { call: self.id, question }, bytes)?;
        answer.await.map_err(io::Error::other)?
    }
}

#[noodle::async_trait]
impl Lend for Call {
    async fn lend(&self, request: Request, bytes: Vec<u8>) -> io::Result<Parcel> {
        self.ask(Question::Lend(request), &bytes).await
    }
}

#[noodle::async_trait]
impl Supervisor for Call {
    fn bot(&self) -> &BotId {
        &self.guest.bot
    }

    async fn authorize(&self) -> Result<(), Refusal> {
        self.ask(Question::Authorize, &[]).await.map(drop).map_err(|error| {
            error.downcast().unwrap_or_else(|error| Refusal::new(RefusalCode::Unavailable, error.to_string()))
        })
    }

    fn progress(&self, progress: Progress) {
        // JSON has no place for a number that is not finite.
        if progress.done.is_finite() {
            let _ = self.guest.send(self.id, &ToHost::Progress(progress), &[]);
        }
    }

    async fn elicit(&self, request: Value) -> noodle::Result<Value> {
        Ok(self.ask(Question::Elicit(request), &[]).await?.data)
    }

    fn busy(&self) -> Box<dyn Send> {
        Box::new(self.threads.subscribe())
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.ended
    }
}
