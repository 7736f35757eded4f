//! Starts a process, and ties its life, with that of all that it starts, to a socket.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Child, Command},
    sync::mpsc,
};

use noodle::hosting::Parcel;
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{ioctl_fionbio, retry_on_intr},
    process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{Winsize, tcsetwinsize},
};

use crate::linux::{kernel, process::exit_status};

/// Starts a command on pipes or on a terminal, and gives the descriptors of a process. `afterwards` runs when it has
/// ended, and is told whether it had to be killed.
pub fn start(
    mut command: Command,
    terminal: Option<(u16, u16)>,
    afterwards: impl FnOnce(bool) + Send + 'static,
) -> io::Result<Parcel> {
    let (errors, stderr) = io::pipe()?;
    let (input, output, master): (OwnedFd, OwnedFd, _) = match terminal {
        None => {
            let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
            command.stdin(stdin).stdout(stdout).stderr(stderr);
            (input.into(), output.into(), None)
        }
        Some((rows, columns)) => {
            let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
            let master = openpt(flags)?;
            unlockpt(&master)?;
            resize(&master, rows, columns)?;
            let inside = ioctl_tiocgptpeer(&master, flags)?;
            command.stdin(inside.try_clone()?).stdout(inside.try_clone()?).stderr(inside);
            (master.try_clone()?, master.try_clone()?, Some(master))
        }
    };
    let streams = [input, output, errors.into()];
    streams.iter().try_for_each(|stream| ioctl_fionbio(stream, true))?;
    let control = supervise(command, master, afterwards)?;
    Ok(Parcel { descriptors: [control.into()].into_iter().chain(streams).collect(), ..Parcel::default() })
}

/// Starts a command whose streams are set. Its socket gives its status, and closes once `afterwards` has run.
pub fn supervise(
    mut command: Command,
    terminal: Option<OwnedFd>,
    afterwards: impl FnOnce(bool) + Send + 'static,
) -> io::Result<UnixStream> {
    let ((mut near, far), (started, start)) = (UnixStream::pair()?, mpsc::channel());
    kernel::lead_session(&mut command, terminal.is_some());
    // The process dies with the thread that starts it, so that thread is its own.
    std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
        let spawned = command.spawn();
        drop(command);
        let mut child = match spawned {
            Ok(child) => child,
            Err(error) => return drop(started.send(Err(error))),
        };
        let _ = started.send(Ok(()));
        let has_ended = follow(&child, &mut near, terminal.as_ref()).is_ok();
        if !has_ended {
            kill_tree(Pid::from_child(&child));
        }
        let status = child.wait().map_or(u8::MAX, exit_status);
        afterwards(!has_ended);
        let _ = near.write_all(&[status]);
    })?;
    start.recv().map_err(io::Error::other)??;
    Ok(far)
}

/// Ends a process that [`supervise`] started, and waits until it is gone.
pub fn end(mut control: UnixStream) {
    let _ = control.shutdown(std::net::Shutdown::Write).and_then(|()| control.read_to_end(&mut Vec::new()));
}

/// Passes on new sizes. It succeeds when the process ends, and fails when the socket does.
fn follow(child: &Child, control: &mut UnixStream, terminal: Option<&OwnedFd>) -> io::Result<()> {
    let (process, mut order) = (pidfd_open(Pid::from_child(child), PidfdFlags::empty())?, Vec::new());
    loop {
        let mut watched = [PollFd::new(&process, PollFlags::IN), PollFd::new(&*control, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, None))?;
        if let [ended, _] = &watched
            && !ended.revents().is_empty()
        {
            return Ok(());
        }
        let mut byte = [0];
        control.read_exact(&mut byte)?;
        order.extend(byte);
        if let [a, b, c, d] = order[..] {
            order.clear();
            terminal.map(|master| resize(master, u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])));
        }
    }
}

fn resize(master: &OwnedFd, rows: u16, columns: u16) -> io::Result<()> {
    Ok(tcsetwinsize(master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}

/// The root adopts every orphan below it, so it goes last: nothing can leave its tree while it lives.
fn kill_tree(root: Pid) {
    let _ = kill_process(root, Signal::STOP);
    // A process that is stuck in the kernel never goes, and has been signalled by then.
    for _ in 0..200 {
        let (mut children, mut below) = (living_children(), vec![root]);
        if !children.contains_key(&root) {
            break;
        }
        while let Some(parent) = below.pop() {
            for child in children.remove(&parent).unwrap_or_default() {
                let _ = kill_process(child, Signal::KILL);
                below.push(child);
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let _ = kill_process(root, Signal::KILL);
}

fn living_children() -> HashMap<Pid, Vec<Pid>> {
    let read = |entry: std::fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let mut fields =
            std::str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?.split_whitespace();
        let (state, parent, threads) = (fields.next()?, fields.next()?, fields.nth(15)?);
        // A process whose first thread has ended looks dead, too.
        (state != "Z" || threads != "1").then_some((Pid::from_raw(parent.parse().ok()?)?, id))
    };
    let mut children = HashMap::<_, Vec<_>>::new();
    for (parent, id) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        children.entry(parent).or_default().push(id);
    }
    children
}
