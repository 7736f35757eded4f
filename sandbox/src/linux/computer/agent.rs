//! The first process of a local machine. It starts each command that the host sends, inside the sandbox.

use std::{
    io,
    os::{fd::AsFd, unix::net::UnixStream},
    process::Command,
};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::{process, words};
use crate::linux::{
    extension::answer,
    wire::{Frame, Inbox},
};

pub fn run() -> io::Result<()> {
    // Commands run as the same user, and could otherwise take the socket from it.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let (socket, mut inbox) = (UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?), Inbox::new(0));
    while let Ok(Frame { id, message, .. }) = inbox.receive_blocking::<noodle::Command>(&socket) {
        let started = words(&message).and_then(|words| {
            let (shell, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
            let mut command = Command::new(shell);
            command.args(arguments).envs(&message.env);
            process::start(command, message.terminal, |_| {})
        });
        answer(id, started, |message| message)?.send_blocking(&socket)?;
    }
    Ok(())
}
