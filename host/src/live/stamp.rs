//! Tells, with one system call, that a file has not changed.

use std::{
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

#[derive(Debug, Clone, Copy)]
pub(super) struct Stamp {
    /// `None` for a file that is not there.
    identity: Option<(u64, u64, u64, i64, i64)>,
    /// File times move in ticks, so a file that has only just changed could change again and look the same.
    is_fresh: bool,
}

impl Stamp {
    pub fn of(path: &Path) -> Self {
        let Ok(found) = path.metadata() else { return Self { identity: None, is_fresh: false } };
        let changed = UNIX_EPOCH
            + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec().unsigned_abs() as u32);
        let tick = Duration::from_millis(if found.ctime_nsec() == 0 { 2000 } else { 20 });
        let age = SystemTime::now().duration_since(changed).unwrap_or_else(|ahead| ahead.duration());
        Self {
            identity: Some((found.dev(), found.ino(), found.len(), found.ctime(), found.ctime_nsec())),
            is_fresh: age < tick,
        }
    }

    /// Whether what was read after this stamp is still what the file holds.
    pub fn vouches_for(&self, now: &Self) -> bool {
        !self.is_fresh && self.identity == now.identity
    }
}
