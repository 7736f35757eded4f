//! The steps taken between fork and exec, and the system calls that have no safe wrapper.
//!
//! The child of a process with threads may only make system calls: nothing there allocates or locks.

use std::{
    ffi::{CStr, CString},
    fs::File,
    io,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::Command,
};

use rustix::{
    fs::{CWD, Mode, OFlags, open},
    io::{FdFlags, fcntl_setfd},
    mount::{
        FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create, fsmount,
        fsopen, move_mount, open_tree,
    },
    process::{getegid, geteuid, setsid},
    thread::{UnshareFlags, move_into_link_name_space, set_no_new_privs, unshare_unsafe},
};

/// What the child does before it becomes bubblewrap.
pub struct Prelude {
    /// The only descriptors that it keeps, beside the standard three.
    pub passed: Vec<OwnedFd>,
    pub pins: Pins,
    pub landlock: Option<OwnedFd>,
    /// With a shared terminal, the signals that bubblewrap must outlive. Without, it leaves the session.
    pub ignored: Option<&'static [i32]>,
}

impl Prelude {
    pub fn attach(self, command: &mut Command) {
        // SAFETY: `run` makes only system calls, on values that were built before the fork.
        unsafe { command.pre_exec(move || self.run()) };
    }

    fn run(&self) -> io::Result<()> {
        self.pins.mount()?;
        if let Some(ruleset) = &self.landlock {
            set_no_new_privs(true)?;
            // SAFETY: the call takes a descriptor, which is open, and no pointer.
            check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
        }
        match self.ignored {
            // This fails only for the leader of a group; bubblewrap starts a session inside in any case.
            None => drop(setsid()),
            Some(signals) => signals.iter().for_each(|&signal| {
                // SAFETY: ignoring a signal installs no code.
                unsafe { libc::signal(signal, libc::SIG_IGN) };
            }),
        }
        close_on_exec()?;
        self.passed.iter().try_for_each(|passed| Ok(fcntl_setfd(passed, FdFlags::empty())?))
    }
}

/// Links to make into mount points. bubblewrap cannot, as it follows them, but it copies mounts that are there.
#[derive(Clone)]
pub struct Pins {
    links: Vec<CString>,
    identity: [(&'static CStr, String); 3],
}

impl Pins {
    pub fn new(links: Vec<CString>) -> Self {
        let same = |id: u32| format!("{id} {id} 1");
        let identity = [
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", same(geteuid().as_raw())),
            (c"/proc/self/gid_map", same(getegid().as_raw())),
        ];
        Self { links, identity }
    }

    /// Whether the system lets us, found out where the error can still be explained.
    pub fn rehearse(&self) -> io::Result<()> {
        let pins = self.clone();
        if pins.links.is_empty() { Ok(()) } else { in_child(move || pins.mount()) }
    }

    fn mount(&self) -> io::Result<()> {
        if self.links.is_empty() {
            return Ok(());
        }
        // SAFETY: the table of descriptors is not among what is unshared.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        for (path, text) in &self.identity {
            rustix::io::write(
                open(*path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
                text.as_bytes(),
            )?;
        }
        self.links.iter().try_for_each(|link| cover(CWD, link, link))
    }
}

/// What is mounted over a path.
pub enum Cover {
    /// What this path names, read-only.
    Copy(CString),
    EmptyFolder,
}

/// Mounts `source` read-only over the file `name` of a folder in a running sandbox.
pub fn cover_inside(namespace: File, folder: OwnedFd, source: Cover, name: CString) -> io::Result<()> {
    // SAFETY: the request takes no argument, and the descriptor is open.
    let owner = unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) };
    check(owner.into())?;
    // SAFETY: the kernel has just made this descriptor, and nothing else has it.
    let owner = unsafe { OwnedFd::from_raw_fd(owner) };
    in_child(move || {
        move_into_link_name_space(owner.as_fd(), None)?;
        move_into_link_name_space(namespace.as_fd(), None)?;
        match &source {
            Cover::Copy(source) => cover(folder.as_fd(), source, &name),
            Cover::EmptyFolder => empty(folder.as_fd(), &name),
        }
    })
}

fn empty(folder: BorrowedFd, target: &CStr) -> io::Result<()> {
    let system = fsopen(c"tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_create(&system)?;
    let tree = fsmount(&system, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_RDONLY)?;
    Ok(move_mount(tree, c"", folder, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// A read-only mount on which devices do not open. Neither path's last name is followed.
fn cover(folder: BorrowedFd, source: &CStr, target: &CStr) -> io::Result<()> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
    let tree = open_tree(folder, source, flags)?;
    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV | libc::MOUNT_ATTR_NOSUID;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (fd, size) = (tree.as_raw_fd(), size_of_val(&change));
    // SAFETY: the path and the structure outlive the call, and the size is the structure's.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), libc::AT_EMPTY_PATH, &raw const change, size)
    })?;
    Ok(move_mount(tree, c"", folder, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// Only a process with one thread may change its user namespace, so `work` gets a process of its own.
fn in_child(work: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> io::Result<()> {
    let mut child = Command::new("/");
    // SAFETY: both callers' `work` makes only system calls, and `_exit` runs nothing of the parent's.
    unsafe { child.pre_exec(move || work().map(|()| libc::_exit(0))) };
    if child.status()?.success() { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
}

fn close_on_exec() -> io::Result<()> {
    // SAFETY: this closes nothing before exec, so every owner of a descriptor stays valid.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
}

/// Closes what the host's own parent left open. For the start of a process, before it has opened anything.
pub fn close_inherited() -> io::Result<()> {
    // SAFETY: nothing in this process owns a descriptor yet.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })
}

/// Fails in a process that has more than one thread.
pub fn enter_user_namespace() -> io::Result<()> {
    // SAFETY: the table of descriptors is not among what is unshared.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWUSER) }?)
}

pub fn has_seccomp() -> bool {
    let action = libc::SECCOMP_RET_ERRNO;
    // SAFETY: the call reads one number, which outlives it.
    unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &raw const action) == 0 }
}

/// Gives a command a session of its own, in which it adopts orphans. It dies with the thread that starts it.
pub fn lead_session(command: &mut Command, has_terminal: bool) {
    use rustix::process::{
        Signal, getpid, ioctl_tiocsctty, set_child_subreaper, set_parent_process_death_signal,
    };
    let lead = move || {
        // This fails where an earlier step has done it.
        let _ = setsid();
        if has_terminal {
            ioctl_tiocsctty(rustix::stdio::stdin())?;
        }
        set_child_subreaper(Some(getpid()))?;
        Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
    };
    // SAFETY: `lead` makes only system calls.
    unsafe { command.pre_exec(lead) };
}

fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Makes this process's group the terminal's foreground. Asking for that from the background would stop us.
pub fn take_terminal(terminal: &File) {
    // SAFETY: ignoring a signal installs no handler, and nothing else here sets what SIGTTOU does.
    let before = unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
    let _ = rustix::termios::tcsetpgrp(terminal, rustix::process::getpgrp());
    // SAFETY: this puts back what the call above gave.
    unsafe { libc::signal(libc::SIGTTOU, before) };
}
