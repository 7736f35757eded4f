//! One bot's process of an extension, as the host sees it. Nothing that it says is trusted.

use std::{
    collections::HashMap,
    ffi::OsString,
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use noodle::{
    Arguments, Context, Refusal, RefusalCode, ToolResult,
    hosting::{self, Parcel, Tethers},
};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::{UnixStream, unix::pipe},
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
};

use super::{
    Report, handles,
    messages::{Question, ToExtension, ToHost, answer},
};
use crate::linux::wire::{Frame, Inbox, Outgoing};

/// An extension that does not let go of a cancelled call in this time is stuck, and is ended.
const GRACE: Duration = Duration::from_secs(5);
/// Further questions wait, so that an extension cannot fill the host's memory with answers.
const MAX_QUESTIONS: usize = 32;
/// How much of what it prints reaches the operator.
const MAX_PRINTED_BYTES: u64 = 64 << 10;

pub struct Process {
    socket: Arc<UnixStream>,
    outbox: mpsc::UnboundedSender<(Outgoing, Option<OwnedSemaphorePermit>)>,
    last_call: AtomicU32,
    /// `None` once it has ended, which fails its calls and ends its loans.
    state: Mutex<Option<State>>,
}

#[derive(Default)]
struct State {
    /// A call stays until the extension has answered it, but has no context once it is cancelled.
    calls: HashMap<u32, Option<(Context, oneshot::Sender<ToolResult>)>>,
    loans: Tethers,
}

/// Cancels a call whose future is dropped.
struct Outstanding<'a>(&'a Arc<Process>, u32);

/// Ends the process, with all that it started.
struct Group(Option<Child>);

impl Process {
    pub fn start(name: String, arguments: Vec<OsString>, report: Report) -> io::Result<Arc<Self>> {
        let ((near, far), (printed, stderr)) = (std::os::unix::net::UnixStream::pair()?, io::pipe()?);
        // This name still leads to the program after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("noodle").args(arguments).env_clear().current_dir("/").process_group(0);
        let group =
            Group(Some(command.stdin(OwnedFd::from(far)).stdout(Stdio::null()).stderr(stderr).spawn()?));
        near.set_nonblocking(true)?;
        let (socket, (outbox, mut unsent)) =
            (Arc::new(UnixStream::from_std(near)?), mpsc::unbounded_channel());
        let state = Mutex::new(Some(State::default()));
        let process = Arc::new(Self { socket: socket.clone(), outbox, last_call: 0.into(), state });
        tokio::spawn(async move {
            while let Some((frame, _permit)) = unsent.recv().await
                && frame.send(&socket).await.is_ok()
            {}
        });
        tokio::spawn(relay(name, pipe::Receiver::from_owned_fd(printed.into())?, report));
        let this = process.clone();
        tokio::spawn(async move {
            let _group = group;
            let _ = this.listen().await;
            this.end();
        });
        Ok(process)
    }

    /// Asks the system, since its end may not have been noticed yet.
    pub fn is_alive(&self) -> bool {
        rustix::net::send(&self.socket, &[], rustix::net::SendFlags::NOSIGNAL).is_ok()
    }

    /// Whether it has no call, and nothing on loan.
    pub fn is_idle(&self) -> bool {
        self.state.lock().as_mut().is_none_or(|state| state.calls.is_empty() && state.loans.count() == 0)
    }

    pub fn end(&self) {
        let _ = rustix::net::shutdown(&self.socket, rustix::net::Shutdown::Both);
        let state = self.state.lock().take();
        drop(state);
    }

    /// `None` if the process ended before it answered.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: &Arguments,
        context: Context,
    ) -> io::Result<Option<ToolResult>> {
        let (id, mut served) = (self.last_call.fetch_add(1, Ordering::Relaxed), Tethers::default());
        let (handles, descriptors) = handles::lend(hosting::handles(arguments), &mut served)?;
        let (name, arguments) = (tool.into(), std::borrow::Cow::Borrowed(arguments.value()));
        let call = ToExtension::Call { name, arguments, cwd: context.cwd.clone(), handles };
        let (frame, (caller, result)) = (Outgoing::new(id, &call, &[], descriptors)?, oneshot::channel());
        self.with_state(|state| state.calls.insert(id, Some((context, caller))));
        let _outstanding = Outstanding(self, id);
        let _ = self.outbox.send((frame, None));
        Ok(result.await.ok())
    }

    pub fn notify(&self, id: u32, message: &ToExtension) {
        let _ = Outgoing::new(id, message, &[], Vec::new()).map(|frame| self.outbox.send((frame, None)));
    }

    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.state.lock().as_mut().map(work)
    }

    fn context(&self, call: u32) -> Option<Context> {
        self.with_state(|state| Some(state.calls.get(&call)?.as_ref()?.0.clone()))?
    }

    async fn listen(self: &Arc<Self>) -> io::Result<()> {
        let (mut inbox, room) = (Inbox::new(0), Arc::new(Semaphore::new(MAX_QUESTIONS)));
        loop {
            let Frame { id, message, bytes, .. } = inbox.receive(&self.socket).await?;
            match message {
                ToHost::Result(result) => {
                    let call = self.with_state(|state| state.calls.remove(&id)).flatten().flatten();
                    if let Some((_, caller)) = call {
                        let _ = caller.send(result);
                    }
                }
                ToHost::Progress(progress) => {
                    self.context(id).into_iter().for_each(|own| own.progress(progress.clone()))
                }
                ToHost::Question { call, question } => {
                    let (this, context, permit) =
                        (self.clone(), self.context(call), room.clone().acquire_owned().await.ok());
                    tokio::spawn(async move {
                        let outcome = this.answer(context, question, bytes).await;
                        answer(id, outcome, ToExtension::Answer)
                            .map(|frame| this.outbox.send((frame, permit)).is_ok())
                    });
                }
            }
        }
    }

    /// Only the context of a call that is still running answers.
    async fn answer(
        &self,
        context: Option<Context>,
        question: Question,
        bytes: Vec<u8>,
    ) -> io::Result<Parcel> {
        let ended = || io::Error::other(Refusal::new(RefusalCode::Cancelled, "The call has ended."));
        let context = context.ok_or_else(ended)?;
        let work = async {
            match question {
                Question::Authorize => Parcel::of(context.authorize().await.map_err(io::Error::other)?),
                Question::Elicit(request) => Parcel::of(
                    context.elicit(request).await.map_err(|error| io::Error::other(error.to_string()))?,
                ),
                Question::Lend(request) => hosting::supervisor(&context).lend(request, bytes).await,
            }
        };
        let parcel = tokio::select! {
            biased;
            parcel = work => parcel?,
            () = context.cancelled() => return Err(ended()),
        };
        self.with_state(|state| state.loans.hold(&parcel)).ok_or_else(ended)??;
        Ok(parcel)
    }
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        let Self(process, id) = *self;
        let waiting = process.with_state(|state| state.calls.get_mut(&id).map(Option::take)).flatten();
        let Some((_, runtime)) = waiting.zip(tokio::runtime::Handle::try_current().ok()) else { return };
        process.notify(id, &ToExtension::Cancelled);
        let process = process.clone();
        runtime.spawn(async move {
            tokio::time::sleep(GRACE).await;
            if process.with_state(|state| state.calls.contains_key(&id)) == Some(true) {
                process.end();
            }
        });
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let Some(mut child) = self.0.take() else { return };
        // It has not been waited for, so its number is still its own.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}

async fn relay(name: String, mut printed: pipe::Receiver, report: Report) -> io::Result<u64> {
    let mut lines = BufReader::new((&mut printed).take(MAX_PRINTED_BYTES)).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        report(&format!("{name}: {}", String::from_utf8_lossy(&line).escape_debug()));
    }
    tokio::io::copy(&mut printed, &mut tokio::io::sink()).await
}
