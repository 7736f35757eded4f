//! A resource's machine, here: one sandbox that lasts, so that its commands share processes, `/tmp` and `localhost`.

use std::{
    io::{self, Read},
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use noodle::{
    BotId, Command,
    hosting::{Backend, Parcel},
};
use parking_lot::Mutex;

use super::{process, sweep, tag_of, tagged};
use crate::{
    Confined, Relaunch, Sandbox,
    linux::{
        extension::outcome,
        relaunch::MACHINE,
        wire::{Inbox, Outgoing},
    },
};

/// Where every machine has its disk.
const HOME: &str = "/home/noodle";
/// A machine that does not start a command in this time is stuck, and is stopped.
const PATIENCE: Duration = Duration::from_secs(30);

/// Starts with its first command. Clones share it, and it stops when the last is dropped.
#[derive(Clone)]
pub struct LocalMachine(Arc<Shared>);

struct Shared {
    sandbox: Sandbox,
    relaunch: Relaunch,
    running: Mutex<Option<Running>>,
}

struct Running {
    socket: UnixStream,
    inbox: Inbox,
    control: UnixStream,
    printed: io::PipeReader,
}

impl LocalMachine {
    /// The sandbox's `home` is the machine's disk.
    pub fn new(mut sandbox: Sandbox, relaunch: Relaunch) -> Self {
        sandbox.env.insert("HOME".into(), HOME.into());
        Self(Arc::new(Shared { sandbox, relaunch, running: Mutex::default() }))
    }
}

impl Shared {
    fn start(&self) -> io::Result<Running> {
        let arguments = [&self.relaunch.arguments[..], &[MACHINE.into()]].concat();
        let Confined { mut command, guard } = self
            .sandbox
            .command(std::env::current_exe()?.as_os_str(), &arguments)
            .map_err(io::Error::other)?;
        let ((socket, far), (printed, stderr)) = (UnixStream::pair()?, io::pipe()?);
        command.stdin(OwnedFd::from(far)).stdout(Stdio::null()).stderr(stderr);
        socket.set_read_timeout(Some(PATIENCE)).and(socket.set_write_timeout(Some(PATIENCE)))?;
        let control = process::supervise(command, None, move |_| drop(guard))?;
        Ok(Running { socket, inbox: Inbox::new(4), control, printed })
    }

    fn spawn(&self, command: &Command) -> io::Result<Parcel> {
        let mut slot = self.running.lock();
        loop {
            let (request, was_running) = (Outgoing::new(0, command, &[], Vec::new())?, slot.is_some());
            let mut running = slot.take().map_or_else(|| self.start(), Ok)?;
            let sent = request.send_blocking(&running.socket);
            match sent
                .and_then(|()| running.inbox.receive_blocking(&running.socket))
                .map_err(|error| error.kind())
            {
                Ok(reply) => {
                    *slot = Some(running);
                    return outcome(reply);
                }
                // It ended with the command unread, so a new one may have it.
                Err(io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) if was_running => {
                    process::end(running.control)
                }
                Err(_) => {
                    let mut printed = Vec::new();
                    process::end(running.control);
                    running.printed.take(1000).read_to_end(&mut printed)?;
                    let printed = String::from_utf8_lossy(&printed);
                    return Err(io::Error::other(format!(
                        "The machine has stopped. The next command starts it again. {printed}"
                    )));
                }
            }
        }
    }
}

#[noodle::async_trait]
impl Backend for LocalMachine {
    async fn cwd(&self) -> io::Result<PathBuf> {
        Ok(HOME.into())
    }

    async fn spawn(&self, owner: Option<&BotId>, command: Command) -> io::Result<Parcel> {
        let (this, command) = (self.0.clone(), tagged(command, tag_of("local", owner)));
        tokio::task::spawn_blocking(move || this.spawn(&command)).await?
    }

    async fn stop(&self, owner: Option<&BotId>) {
        let (this, is_for_all) = (self.0.clone(), owner.is_none());
        let still_runs = tokio::task::spawn_blocking(move || {
            let mut slot = this.running.lock();
            slot.take_if(|_| is_for_all).into_iter().for_each(|running| process::end(running.control));
            slot.is_some()
        });
        if still_runs.await.unwrap_or(false) {
            sweep(self.clone(), &tag_of("local", owner)).await;
        }
    }
}
