//! Writes the record of calls.
//!
//! A call that can change something is written before it starts, in one transaction with any that start beside it.
//! Everything else is queued and written in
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
use tokio::sync::oneshot;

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
    /// Held while starting calls are written, so that the others gather and take no thread each.
    turn: tokio::sync::Mutex<()>,
    warn: Arc<dyn Fn(&str) + Send + Sync>,
}

/// A call that is about to start, and who waits for its ticket.
type Starting = (Entry, oneshot::Sender<Result<u64, String>>);

struct Queue {
    entries: Vec<(Option<u64>, Entry)>,
    starting: Vec<Starting>,
    /// How many calls have a ticket and have not ended.
    running: usize,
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
        let queue = Mutex::new(Queue {
            entries: Vec::new(),
            starting: Vec::new(),
            running: 0,
            settings,
            is_scheduled: false,
            is_failing: false,
        });
        Self(Arc::new(Shared {
            database: database(layout),
            queue,
            writing: Mutex::default(),
            turn: Default::default(),
            warn,
        }))
    }

    pub(crate) fn configure(&self, settings: RecordSettings) {
        self.0.queue.lock().settings = settings;
    }

    /// Writes what is queued.
    pub async fn flush(&self) {
        let shared = self.0.clone();
        let _ = tokio::task::spawn_blocking(move || shared.write(&[])).await;
    }

    async fn write_starting(&self) {
        let (mut starting, settings) = {
            let mut queue = self.0.queue.lock();
            (std::mem::take(&mut queue.starting), queue.settings)
        };
        starting.retain(|(_, waiter)| !waiter.is_closed());
        let at_once = |db: &Connection| {
            let transaction = (starting.len() > 1).then(|| db.unchecked_transaction()).transpose()?;
            let tickets = start(db, &starting, settings)?;
            transaction.map(|own| own.commit()).transpose().map(|_| tickets)
        };
        // With its arguments an entry can be large.
        if let Some(tickets) = (!settings.arguments).then(|| self.0.database.try_at_once(at_once)).flatten() {
            return hand_out(starting, Ok(tickets));
        }
        let shared = self.0.clone();
        let write = move || {
            let written = shared.write(&starting);
            hand_out(starting, written);
        };
        let _ = tokio::task::spawn_blocking(write).await;
    }
}

impl Shared {
    /// Writes the queue and then the calls that are about to start, whose tickets it gives.
    fn write(&self, starting: &[Starting]) -> Result<Vec<u64>, StoreError> {
        let _in_order = self.writing.lock();
        let (mut batch, settings) = {
            let mut queue = self.queue.lock();
            (std::mem::take(&mut queue.entries), queue.settings)
        };
        if batch.is_empty() && starting.is_empty() {
            return Ok(Vec::new());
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
            let tickets = start(db, starting, settings)?;
            prune(db, settings, db.last_insert_rowid(), (batch.len() + starting.len()) as i64)?;
            Ok(tickets)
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
        let (waiter, mut ticket) = oneshot::channel();
        let is_alone = {
            let mut queue = self.0.queue.lock();
            queue.starting.push((entry.clone(), waiter));
            queue.running == 0
        };
        if !is_alone {
            tokio::task::yield_now().await;
        }
        let written = tokio::select! {
            biased;
            written = &mut ticket => written,
            turn = self.0.turn.lock() => {
                self.write_starting().await;
                drop(turn);
                ticket.await
            }
        };
        let ticket =
            written?.map_err(|error| HostError::new(format!("the call cannot be put on record: {error}")))?;
        self.0.queue.lock().running += 1;
        Ok(ticket)
    }

    fn end(&self, ticket: Option<u64>, mut entry: Entry) {
        let mut queue = self.0.queue.lock();
        queue.running = queue.running.saturating_sub(ticket.iter().len());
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
                shared.write(&[])
            });
        }
    }
}

fn start(db: &Connection, starting: &[Starting], settings: RecordSettings) -> rusqlite::Result<Vec<u64>> {
    starting
        .iter()
        .map(|(entry, _)| insert(db, entry, settings).map(|_| db.last_insert_rowid().unsigned_abs()))
        .collect()
}

fn hand_out(starting: Vec<Starting>, written: Result<Vec<u64>, StoreError>) {
    let waiters = starting.into_iter().map(|(_, waiter)| waiter);
    match written {
        Ok(tickets) => waiters.zip(tickets).for_each(|(waiter, ticket)| drop(waiter.send(Ok(ticket)))),
        Err(error) => waiters.for_each(|waiter| drop(waiter.send(Err(error.to_string())))),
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
