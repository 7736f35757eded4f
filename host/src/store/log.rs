//! Reads the record of calls.

use jiff::Timestamp;
use noodle_broker::record::{Outcome, Verdict};
use rusqlite::{Row, params_from_iter, types::Value as Sql};
use serde::Serialize;
use serde_json::Value;

use super::{Database, StoreError, time, word};
use crate::Layout;

/// The record, for reading.
pub struct Log(Database);

/// Which entries to read. Every condition that is given must hold.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// This bot's.
    pub bot: Option<String>,
    /// Of a provider, or of a `provider/tool`, in which `*` stands for anything.
    pub tool: Option<String>,
    /// That named this resource, as `ID` or `KIND:ID`.
    pub resource: Option<String>,
    /// With this decision.
    pub decision: Option<Verdict>,
    /// With this outcome.
    pub outcome: Option<Outcome>,
    /// From this time on.
    pub since: Option<Timestamp>,
    /// Before this time.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// A pattern for [`tool`](Self::tool) from one that may have a tool's name in MCP.
    pub fn tool_pattern(tool: String) -> String {
        if tool.contains('/') { tool } else { tool.replacen("__", "/", 1) }
    }
}

/// One call, as it was recorded.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LogEntry {
    /// Its number. Later entries have higher ones.
    pub id: i64,
    /// When it came.
    pub time: Timestamp,
    /// Who made it.
    pub bot: String,
    /// The tool.
    pub tool: String,
    /// What it named, as `KIND:ID`.
    pub resources: Vec<String>,
    /// `allow`, `ask` or `deny`.
    pub decision: String,
    /// The check that refused or asked.
    pub check: Option<String>,
    /// How it ended.
    pub outcome: String,
    /// The kind of refusal.
    pub code: Option<String>,
    /// How long it took, in microseconds.
    pub duration_us: i64,
    /// Its arguments, if the configuration keeps those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

impl Log {
    /// The record of a configuration.
    pub fn new(layout: &Layout) -> Self {
        Self(super::record::database(layout))
    }

    /// The number of the newest entry.
    ///
    /// # Errors
    /// When the store fails.
    pub fn last(&self) -> Result<i64, StoreError> {
        self.0.read(|db| db.query_row("SELECT coalesce(max(id), 0) FROM calls", [], |row| row.get(0)))
    }

    /// The newest `limit` entries that match, among those numbered within `ids`, oldest first.
    ///
    /// # Errors
    /// When the store fails.
    pub fn read(
        &self,
        filter: &Filter,
        ids: std::ops::RangeInclusive<i64>,
        limit: u32,
    ) -> Result<Vec<LogEntry>, StoreError> {
        let text = |text: &String| Sql::from(text.clone());
        let glob = |pattern: &str| pattern.replace('[', "[[]").replace('?', "[?]");
        let tool =
            filter.tool.as_ref().map(|tool| if tool.contains('/') { glob(tool) } else { glob(tool) + "/*" });
        // Each id is between `:` or `"` and `"` in the stored JSON.
        let resource = filter.resource.as_ref().map(|id| Value::from(id.as_str()).to_string().split_off(1));
        let conditions = [
            ("bot = ?", filter.bot.as_ref().map(text)),
            ("decision = ?", filter.decision.map(|decision| word(decision).into())),
            ("outcome = ?", filter.outcome.map(|outcome| word(outcome).into())),
            ("time >= ?", filter.since.map(|time| time.as_microsecond().into())),
            ("time < ?", filter.until.map(|time| time.as_microsecond().into())),
            ("tool GLOB ?", tool.as_ref().map(text)),
            ("instr(resources, ?)", resource.as_ref().map(text)),
            (
                "EXISTS (SELECT 1 FROM json_each(resources) WHERE ? IN (value, substr(value, instr(value, ':') + 1)))",
                filter.resource.as_ref().map(text),
            ),
            ("id >= ?", Some((*ids.start()).into())),
            ("id <= ?", Some((*ids.end()).into())),
        ];
        let (conditions, values): (Vec<_>, Vec<_>) =
            conditions.into_iter().filter_map(|(sql, value)| Some((sql, value?))).unzip();
        let sql =
            format!("SELECT * FROM calls WHERE {} ORDER BY id DESC LIMIT {limit}", conditions.join(" AND "));
        let mut entries: Vec<_> = self.0.read(|db| {
            db.pragma_update(None, "mmap_size", 1_i64 << 31)?;
            db.prepare_cached(&sql)?.query_map(params_from_iter(values), entry)?.collect()
        })?;
        entries.reverse();
        Ok(entries)
    }
}

fn entry(row: &Row<'_>) -> rusqlite::Result<LogEntry> {
    Ok(LogEntry {
        id: row.get("id")?,
        time: time(row.get("time")?),
        bot: row.get("bot")?,
        tool: row.get("tool")?,
        resources: serde_json::from_str(&row.get::<_, String>("resources")?).unwrap_or_default(),
        decision: row.get("decision")?,
        check: row.get("decided_by")?,
        outcome: row.get("outcome")?,
        code: row.get("code")?,
        duration_us: row.get("duration")?,
        arguments: row
            .get::<_, Option<String>>("arguments")?
            .and_then(|text| serde_json::from_str(&text).ok()),
    })
}
