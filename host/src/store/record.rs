//! Writes the record of calls.
//!
//! A call that can change something is written before it starts. Everything else is queued and written in
//! batches, off the call's path, within a tenth of a second.

use std::{
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use noodle_broker::{
    HostError,
    record::{Entry, Recorder},
};
use parking_lot::Mutex;
use rusqlite::{Connection, params};

use super::{Database, StoreError, now, word};
use crate::{Layout, config::RecordSettings};

const BATCH_DELAY: Duration = Duration::from_millis(25);
/// While the store fails, entries wait in memory for it to recover. Past this many, new ones are dropped.
const MAX_QUEUED: usize = 100_000;
/// The most entries that one batch prunes, over those that it adds, so that no write is long.
const PRUNE_STEP: i64 = 1000;

/// Each release appends to this, and changes nothing that is in it.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, bot TEXT NOT NULL, tool TEXT NOT NULL,
        decision TEXT NOT NULL, outcome TEXT NOT NULL, resources TEXT NOT NULL, code TEXT, decided_by TEXT,
        duration INTEGER NOT NULL, arguments TEXT
    ) STRICT;
"];

/// The [`Recorder`] of the embedded store.
#[derive(Clone)]
pub struct Record(Arc<Shared>);

struct Shared {
    database: Database,
    queue: Mutex<Queue>,
    /// Held while a batch is written, so that batches stay in order and a flush waits for the one before.
    writing: Mutex<()>,
    warn: Arc<dyn Fn(&str) + Send + Sync>,
}

struct Queue {
    entries: Vec<(Option<u64>, Entry)>,
    settings: RecordSettings,
    is_scheduled: bool,
    is_failing: bool,
}

pub(super) fn database(layout: &Layout) -> Database {
    Database::new(layout, "record.db", MIGRATIONS, "NORMAL")
}

impl Record {
    /// The record of a configuration. `warn` hears when entries cannot be written.
    pub fn new(layout: &Layout, settings: RecordSettings, warn: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        let queue =
            Mutex::new(Queue { entries: Vec::new(), settings, is_scheduled: false, is_failing: false });
        Self(Arc::new(Shared { database: database(layout), queue, writing: Mutex::default(), warn }))
    }

    pub(crate) fn configure(&self, settings: RecordSettings) {
        self.0.queue.lock().settings = settings;
    }

    /// Writes what is queued.
    pub async fn flush(&self) {
        let shared = self.0.clone();
        let _ = tokio::task::spawn_blocking(move || shared.write(None)).await;
    }
}

impl Shared {
    /// Writes the queue and then a call that is about to start, whose ticket it gives.
    fn write(&self, starting: Option<&Entry>) -> Result<u64, StoreError> {
        let _in_order = self.writing.lock();
        let (mut batch, settings) = {
            let mut queue = self.queue.lock();
            (std::mem::take(&mut queue.entries), queue.settings)
        };
        if batch.is_empty() && starting.is_none() {
            return Ok(0);
        }
        let written = self.database.write_now(|db| {
            for (ticket, entry) in &batch {
                // An ended call gets a new number, so that whoever follows the record sees it.
                ticket
                    .map(|ticket| {
                        db.prepare_cached("DELETE FROM calls WHERE id = ?")?.execute([ticket as i64])
                    })
                    .transpose()?;
                insert(db, entry, settings)?;
            }
            starting.map(|entry| insert(db, entry, settings)).transpose()?;
            let last = db.last_insert_rowid();
            prune(db, settings, last, batch.len() as i64 + 1)?;
            Ok(last.unsigned_abs())
        });
        let mut queue = self.queue.lock();
        if let Err(error) = &written {
            batch.append(&mut queue.entries);
            queue.entries = batch;
            if !queue.is_failing {
                (self.warn)(&format!(
                    "calls cannot be recorded, so those that can change something are refused: {error}"
                ));
            }
        }
        queue.is_failing = written.is_err();
        written
    }
}

#[async_trait::async_trait]
impl Recorder for Record {
    async fn begin(&self, entry: &Entry) -> Result<u64, HostError> {
        let settings = self.0.queue.lock().settings;
        let at_once =
            |db: &Connection| insert(db, entry, settings).map(|_| db.last_insert_rowid().unsigned_abs());
        // With its arguments an entry can be large.
        if let Some(ticket) = (!settings.arguments).then(|| self.0.database.try_at_once(at_once)).flatten() {
            return Ok(ticket);
        }
        let (shared, entry) = (self.0.clone(), entry.clone());
        let written = tokio::task::spawn_blocking(move || shared.write(Some(&entry))).await?;
        written.map_err(|error| HostError::new(format!("the call cannot be put on record: {error}")))
    }

    fn end(&self, ticket: Option<u64>, mut entry: Entry) {
        let mut queue = self.0.queue.lock();
        entry.arguments = entry.arguments.filter(|_| queue.settings.arguments);
        if queue.entries.len() < MAX_QUEUED {
            queue.entries.push((ticket, entry));
        }
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| !queue.is_scheduled) {
            queue.is_scheduled = true;
            let shared = self.0.clone();
            runtime.spawn_blocking(move || {
                std::thread::sleep(BATCH_DELAY);
                // Only here: if each call that starts cleared it, each would cost a second write.
                shared.queue.lock().is_scheduled = false;
                shared.write(None)
            });
        }
    }
}

fn insert(db: &Connection, entry: &Entry, settings: RecordSettings) -> rusqlite::Result<usize> {
    let microseconds = |duration: Duration| i64::try_from(duration.as_micros()).unwrap_or(i64::MAX);
    db.prepare_cached("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(params![
        microseconds(entry.time.duration_since(UNIX_EPOCH).unwrap_or_default()),
        entry.bot.as_str(),
        entry.tool,
        word(entry.decision),
        word(entry.outcome),
        serde_json::to_string(&entry.resources).unwrap_or_default(),
        entry.code.map(word),
        entry.check,
        microseconds(entry.duration),
        entry.arguments.as_ref().filter(|_| settings.arguments).map(ToString::to_string),
    ])
}

fn prune(db: &Connection, settings: RecordSettings, last: i64, added: i64) -> rusqlite::Result<()> {
    let too_old = now() - i64::from(settings.keep_days.get()) * 86_400_000_000;
    let (first, first_time): (i64, i64) = db
        .prepare_cached("SELECT id, time FROM calls ORDER BY id LIMIT 1")?
        .query_row([], |row| row.try_into())?;
    if first_time < too_old {
        let sql = "DELETE FROM calls WHERE id IN (SELECT id FROM calls ORDER BY id LIMIT ?) AND time < ?";
        db.prepare_cached(sql)?.execute([added + PRUNE_STEP, too_old])?;
    }
    // Numbers have gaps, so entries have to be counted. That is done once for each hundredth of the limit.
    let keep = i64::from(settings.keep_entries.get());
    let step = (keep / 100).max(1);
    if last - first >= keep && last / step != (last - added) / step {
        db.prepare_cached(
            "DELETE FROM calls WHERE id <= (SELECT id FROM calls ORDER BY id DESC LIMIT 1 OFFSET ?)",
        )?
        .execute([keep])?;
    }
    Ok(())
}
