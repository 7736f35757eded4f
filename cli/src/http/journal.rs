//! The server's log: one JSON object to a line, on standard error.
//!
//! A thread writes it in batches, so that a reader who stalls delays no request.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use noodle::{Value, json};
use parking_lot::Mutex;
use serde::Serialize;

const BATCH: Duration = Duration::from_millis(50);
/// Past this, lines are counted and dropped.
const MAX_QUEUED_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub struct Journal(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// With the number of lines that were dropped.
    queue: Mutex<(String, u64)>,
    writing: Mutex<()>,
}

#[derive(Serialize)]
struct Line<'a> {
    time: jiff::Timestamp,
    level: &'a str,
    event: &'a str,
    #[serde(flatten)]
    fields: Value,
}

impl Journal {
    pub fn start() -> io::Result<Self> {
        let journal = Self::default();
        let shared = Arc::downgrade(&journal.0);
        std::thread::Builder::new().name("noodle-log".into()).spawn(move || {
            while shared.upgrade().map(|shared| Self(shared).write()).is_some() {
                std::thread::sleep(BATCH);
            }
        })?;
        Ok(journal)
    }

    pub fn info(&self, event: &str, fields: Value) {
        self.add("info", event, fields);
    }

    pub fn warn(&self, event: &str, fields: Value) {
        self.add("warn", event, fields);
    }

    /// Writes what is queued, unless the reader has stalled.
    pub fn flush(&self) {
        let (journal, (done, is_done)) = (self.clone(), std::sync::mpsc::channel::<()>());
        let _ = std::thread::Builder::new().spawn(move || (journal.write(), drop(done)));
        let _ = is_done.recv_timeout(Duration::from_secs(1));
    }

    fn add(&self, level: &str, event: &str, mut fields: Value) {
        fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let line = serde_json::to_string(&Line { time: jiff::Timestamp::now(), level, event, fields })
            .unwrap_or_default();
        let (queued, dropped) = &mut *self.0.queue.lock();
        if queued.len() < MAX_QUEUED_BYTES {
            queued.extend([&*noodle_schemas::visible(&line), "\n"]);
        } else {
            *dropped += 1;
        }
    }

    fn write(&self) {
        let _in_order = self.0.writing.lock();
        let (lines, dropped) = std::mem::take(&mut *self.0.queue.lock());
        let _ = io::stderr().write_all(lines.as_bytes());
        if dropped > 0 {
            self.warn("dropped", json!({ "lines": dropped }));
        }
    }
}
