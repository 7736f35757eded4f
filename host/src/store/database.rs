//! One private, versioned SQLite file, opened when it is first needed.

use std::{
    fs::Permissions,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::StoreError;
use crate::Layout;

const BUSY: Duration = Duration::from_secs(15);

pub(super) struct Database {
    pub layout: Layout,
    path: PathBuf,
    migrations: &'static [&'static str],
    /// SQLite's `synchronous`: `FULL` outlasts a power cut, `NORMAL` a killed process.
    durability: &'static str,
    // With a write-ahead log a reader never waits, as long as it has a connection of its own.
    reader: Mutex<Option<Connection>>,
    writer: Mutex<Option<Connection>>,
    /// Never waits for a lock, and leaves checkpoints to the writer.
    prompt: Mutex<Option<Connection>>,
}

impl Database {
    pub fn new(
        layout: &Layout,
        name: &str,
        migrations: &'static [&'static str],
        durability: &'static str,
    ) -> Self {
        let (reader, writer, prompt) = Default::default();
        Self {
            layout: layout.clone(),
            path: layout.state().join(name),
            migrations,
            durability,
            reader,
            writer,
            prompt,
        }
    }

    /// Reads. A database that has not been made holds the default.
    pub fn read<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut slot = self.reader.lock();
        if slot.is_none() && !self.path.try_exists()? {
            return Ok(T::default());
        }
        Ok(query(self.connect(&mut slot)?)?)
    }

    /// Changes, in one transaction. Blocks.
    pub fn write_now<T>(
        &self,
        change: impl FnOnce(&Transaction<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut slot = self.writer.lock();
        let transaction =
            self.connect(&mut slot)?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = change(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }

    /// Runs one small statement on this thread, which is quicker than handing it to another. `None` if it would
    /// have to wait, or fails, or nothing has been written yet: then use [`write_now`](Self::write_now).
    pub fn try_at_once<T>(&self, statement: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let mut slot = self.prompt.try_lock()?;
        if slot.is_none() {
            self.writer.try_lock()?.as_ref()?;
            let connection = self.open().ok()?;
            connection.busy_timeout(Duration::ZERO).ok()?;
            connection.pragma_update(None, "wal_autocheckpoint", 0).ok()?;
            *slot = Some(connection);
        }
        statement(slot.as_ref()?).ok()
    }

    /// Runs blocking work on a thread where it delays no call.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let this = self.clone();
        tokio::task::spawn_blocking(move || work(&this))
            .await
            .map_err(|error| StoreError::Failed(error.to_string()))?
    }

    pub async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl FnOnce(&Transaction<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.off_thread(|this| this.write_now(change)).await
    }

    fn connect<'s>(&self, slot: &'s mut Option<Connection>) -> Result<&'s mut Connection, StoreError> {
        let connection = slot.take().map_or_else(|| self.open(), Ok).map_err(|error| match error {
            StoreError::Failed(why) => StoreError::Failed(format!("{}: {why}", self.path.display())),
            other => other,
        })?;
        Ok(slot.insert(connection))
    }

    fn open(&self) -> Result<Connection, StoreError> {
        self.layout.private("")?;
        let mut connection = Connection::open(&self.path)?;
        std::fs::set_permissions(&self.path, Permissions::from_mode(0o600))?;
        connection.busy_timeout(BUSY)?;
        // SQLite does not wait by itself when two processes turn the log on at once.
        let start = Instant::now();
        while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() > BUSY {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        connection.pragma_update(None, "synchronous", self.durability)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        // The system caches the file too, so 256 KiB for each connection is enough.
        connection.pragma_update(None, "cache_size", -256)?;
        connection.pragma_update(None, "journal_size_limit", 16 << 20)?;
        if self.pending(&connection)?.is_empty() {
            return Ok(connection);
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        self.pending(&transaction)?.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "user_version", self.migrations.len() as u32)?;
        transaction.commit()?;
        Ok(connection)
    }

    fn pending(&self, connection: &Connection) -> Result<&'static [&'static str], StoreError> {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        self.migrations.get(version as usize..).ok_or_else(|| {
            StoreError::Failed(format!(
                "it has version {version}, and this Noodle knows {}: upgrade Noodle",
                self.migrations.len()
            ))
        })
    }
}
