//! Runs a confined program as if it had been started directly: terminal, signals and exit status.
//!
//! With a terminal, the program stays in our process group, so Ctrl-C, Ctrl-Z and resizing reach it from the
//! kernel. bubblewrap is in that group too, and ignores what would kill it.

use std::{
    ffi::OsString,
    fs::File,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use rustix::process::{Signal, kill_current_process_group, test_kill_process_group};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};

use super::{
    Guard,
    process::{Process, exit_status},
    system,
};
use crate::{Confined, Error, error::Doing};

pub const PASSED_ON: [i32; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];
const TICK: Duration = Duration::from_millis(100);

/// The words to put before the program, which would otherwise inherit bubblewrap's ignoring of signals.
pub fn signal_reset(program: &Path, untrusted: &[PathBuf]) -> Result<Vec<OsString>, Error> {
    if program.as_os_str().as_encoded_bytes().contains(&b'=') {
        return Err(Error::Invalid(format!(
            "{} has `=` in its path: start it through a link",
            program.display()
        )));
    }
    let env = system::program("env", untrusted)
        .ok_or_else(|| Error::Unavailable { reason: "there is no `env`".into(), fix: "Install coreutils" })?;
    let signals = PASSED_ON.map(|signal| signal.to_string()).join(",");
    Ok(vec![env.into(), format!("--default-signal={signals}").into()])
}

pub fn run(Confined { mut command, guard }: Confined) -> Result<u8, Error> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(PASSED_ON).doing("listen for signals")?;
    let listening = signals.handle();
    let terminal = File::open("/dev/tty").ok().filter(|_| guard.shares_terminal);
    let modes = terminal.as_ref().and_then(|terminal| rustix::termios::tcgetattr(terminal).ok());
    let mut child = command.spawn().doing("start bubblewrap")?;
    let (sender, received) = mpsc::channel();
    let status = thread::scope(|scope| {
        let guard = &guard;
        scope.spawn(move || {
            let was_typed = |signal: &libc::siginfo_t| {
                signal.si_code == libc::SI_KERNEL && signal.si_signo != libc::SIGHUP
            };
            let only_ours = signals.forever().filter(|signal| !(guard.shares_terminal && was_typed(signal)));
            only_ours
                .filter_map(|signal| Signal::from_named_raw(signal.si_signo))
                .try_for_each(|signal| sender.send(signal))
        });
        scope.spawn(move || relay(guard, &received));
        let status = child.wait();
        listening.close();
        status
    });
    let status = status.doing("wait for the sandbox")?;
    guard.namespace.end();
    // A shell inside may have taken the terminal, and died with it.
    if let Some(terminal) = &terminal
        && rustix::termios::tcgetpgrp(terminal).is_ok_and(|group| test_kill_process_group(group).is_err())
    {
        super::kernel::take_terminal(terminal);
    }
    if let Some(path) = guard.unguarded() {
        // The program had no chance to put the terminal back.
        if let Some((terminal, modes)) = terminal.zip(modes) {
            let _ = rustix::termios::tcsetattr(terminal, rustix::termios::OptionalActions::Flush, &modes);
        }
        return Err(Error::Unguarded(path.into()));
    }
    Ok(exit_status(status))
}

/// Passes signals on, keeping those that come before the program has started, until the sender is gone.
fn relay(guard: &Guard, received: &mpsc::Receiver<Signal>) {
    let (mut program, mut waiting, mut was_stopped) = (None, Vec::new(), false);
    loop {
        match received.recv_timeout(TICK) {
            Ok(signal) => waiting.push(signal),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        program = program.or_else(|| guard.namespace.program());
        let Some(program): Option<&Process> = program.as_ref() else { continue };
        waiting.drain(..).for_each(|signal| program.signal(signal));

        // A full-screen program reads Ctrl-Z itself and stops only itself, which the shell would never learn.
        // It is seen twice first, since after `fg` we may wake a moment before it does.
        let is_stopped = guard.shares_terminal && program.is_stopped();
        if is_stopped && was_stopped {
            let _ = kill_current_process_group(Signal::TSTP);
        }
        was_stopped = is_stopped && !was_stopped;
    }
}
