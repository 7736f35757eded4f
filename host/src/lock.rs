//! Orders changes of permission against commits, across processes.
//!
//! A broker shares the lock from a call's last decision to the end of its commit. A command that changes
//! permissions takes it alone, so when that command returns, nothing is being committed on the old ones.

use std::{fs::File, io};

use crate::Layout;

/// Dropping it lets go.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    pub fn shared(layout: &Layout) -> io::Result<Self> {
        Self::take(layout, File::lock_shared)
    }

    pub fn exclusive(layout: &Layout) -> io::Result<Self> {
        Self::take(layout, File::lock)
    }

    fn take(layout: &Layout, lock: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        let state = layout.private("")?;
        let open = |name| File::options().create(true).append(true).open(state.join(name));
        // Everyone queues at the gate, so that overlapping commits cannot keep a change waiting for ever.
        let (gate, file) = (open("gate.lock")?, open("permissions.lock")?);
        gate.lock()?;
        lock(&file)?;
        Ok(Self { _file: file })
    }
}
