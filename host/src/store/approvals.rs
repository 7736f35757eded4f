//! Calls that are held for a person, with their arguments frozen.
//!
//! A status only moves forward, and each move is one conditional update. So whoever moves a call from `approved`
//! to `used` is the only one to run it, across processes and restarts.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use noodle_broker::{Answer, BotId, Question};
use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Database, StoreError, now, time, word};

const COLUMNS: &str = "id, bot, tool, arguments, rule, reason, expires, status, note, workspace";

/// The held calls of a [`Store`](super::Store).
#[derive(Clone)]
pub struct Approvals(pub(super) Arc<Database>);

/// A held call.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Approval {
    /// Its name in commands.
    pub id: String,
    /// Who called.
    pub bot: String,
    /// The tool, as `provider/tool`.
    pub tool: String,
    /// Exactly what the tool will get.
    pub arguments: Value,
    /// The folder that its paths start from, if it has any.
    pub workspace: Option<String>,
    /// The rule that asked, or `default`.
    pub rule: String,
    /// Why it asked.
    pub reason: String,
    /// When it lapses, whatever its status.
    pub expires: Timestamp,
    /// How far it has come.
    pub status: ApprovalStatus,
    /// What the person said with a rejection.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}

/// How far a held call has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalStatus {
    /// Nobody has answered.
    Waiting,
    /// It runs when its bot next waits for it or repeats it.
    Approved,
    /// It will not run.
    Rejected,
    /// It was approved, and has had its one chance to run.
    Used,
}

impl Approvals {
    /// The most calls that may wait for one bot.
    pub const MAX_WAITING: u32 = 20;
    /// How long a call is held.
    pub const LIFETIME: Duration = Duration::from_secs(24 * 3600);

    /// Holds a call, unless the same one is held already. If that one has been approved, this uses the approval.
    pub(crate) async fn ask(&self, question: &Question<'_>) -> Result<Answer, StoreError> {
        let mut arguments = question.arguments.clone();
        arguments.sort_all_objects();
        let call =
            [question.bot.as_str(), question.tool, &arguments.to_string(), question.check, question.reason]
                .map(str::to_owned);
        let workspace = question.workspace.map(|path| path.to_string_lossy().into_owned());
        let held = self.0.write(move |db| {
            let [bot, tool, arguments, rule, reason] = call;
            db.execute("DELETE FROM approvals WHERE expires <= ?", [now()])?;
            let same = "SELECT id, status FROM approvals WHERE bot = ? AND status IN ('approved', 'waiting') AND tool = ? AND arguments = ? AND workspace IS ?";
            match db.query_row(same, params![bot, tool, arguments, workspace], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))).optional()? {
                Some((id, status)) if status == "approved" => {
                    db.execute("UPDATE approvals SET status = 'used' WHERE id = ?", [id])?;
                    return Ok(Err(Answer::Approved));
                }
                Some((id, _)) => return Ok(Ok(id)),
                None => {}
            }
            let waiting: u32 = db.query_row("SELECT count(*) FROM approvals WHERE bot = ? AND status = 'waiting'", [&bot], |row| row.get(0))?;
            if waiting >= Self::MAX_WAITING {
                let why = format!("The call needs approval, but {waiting} of yours are waiting already. Ask the operator to answer those first.");
                return Ok(Err(Answer::Rejected(why)));
            }
            let insert = "INSERT INTO approvals (id, bot, tool, arguments, rule, reason, expires, workspace, status)
                          VALUES ('a' || lower(hex(randomblob(5))), ?, ?, ?, ?, ?, ?, ?, 'waiting') RETURNING id";
            let expires = now() + Self::LIFETIME.as_micros() as i64;
            Ok(Ok(db.query_row(insert, params![bot, tool, arguments, rule, reason, expires, workspace], |row| row.get(0))?))
        });
        Ok(held.await?.map_or_else(|answer| answer, |id| {
            Answer::Waiting(format!(
                "It is held as {id}, which the operator can allow with `noodle approvals approve {id}`. To wait for that and get \
                 the result, call approvals__wait with {{\"id\": \"{id}\"}} (in a shell: `messenger tool approvals wait --id {id}`)."
            ))
        }))
    }

    /// The calls that have yet to run or be rejected, oldest first.
    ///
    /// # Errors
    /// When the store fails.
    pub fn open(&self) -> Result<Vec<Approval>, StoreError> {
        let sql = format!(
            "SELECT {COLUMNS} FROM approvals WHERE status IN ('waiting', 'approved') AND expires > ? ORDER BY expires"
        );
        self.0.read(|db| db.prepare(&sql)?.query_map([now()], approval)?.collect())
    }

    /// How many calls nobody has answered.
    ///
    /// # Errors
    /// When the store fails.
    pub fn waiting(&self) -> Result<u32, StoreError> {
        let sql = "SELECT count(*) FROM approvals WHERE status = 'waiting' AND expires > ?";
        self.0.read(|db| db.prepare_cached(sql)?.query_row([now()], |row| row.get(0)))
    }

    /// One call, unless it has lapsed.
    ///
    /// # Errors
    /// When the store fails.
    pub fn get(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        let sql = format!("SELECT {COLUMNS} FROM approvals WHERE id = ? AND expires > ?");
        self.0.read(|db| db.prepare_cached(&sql)?.query_row(params![id, now()], approval).optional())
    }

    /// Approves a waiting call. Tells whether it was waiting.
    ///
    /// # Errors
    /// When the store fails.
    pub async fn approve(&self, id: &str) -> Result<bool, StoreError> {
        self.advance(id, None, &[ApprovalStatus::Waiting], ApprovalStatus::Approved, "").await
    }

    /// Rejects a call that has not run, even an approved one. Tells whether there was one.
    ///
    /// # Errors
    /// When the store fails.
    pub async fn reject(&self, id: &str, note: &str) -> Result<bool, StoreError> {
        self.advance(
            id,
            None,
            &[ApprovalStatus::Waiting, ApprovalStatus::Approved],
            ApprovalStatus::Rejected,
            note,
        )
        .await
    }

    /// Takes the right to run a bot's approved call. It is given once.
    ///
    /// # Errors
    /// When the store fails.
    pub async fn claim(&self, id: &str, bot: &BotId) -> Result<bool, StoreError> {
        self.advance(id, Some(bot), &[ApprovalStatus::Approved], ApprovalStatus::Used, "").await
    }

    async fn advance(
        &self,
        id: &str,
        bot: Option<&BotId>,
        from: &[ApprovalStatus],
        to: ApprovalStatus,
        note: &str,
    ) -> Result<bool, StoreError> {
        let sql = "UPDATE approvals SET status = ?, note = ?
                   WHERE id = ? AND bot = coalesce(?, bot) AND status IN (SELECT value FROM json_each(?)) AND expires > ?";
        let values = (
            word(to),
            note.to_owned(),
            id.to_owned(),
            bot.map(ToString::to_string),
            serde_json::json!(from).to_string(),
            now(),
        );
        self.0.write(move |db| Ok(db.execute(sql, values)? > 0)).await
    }
}

fn approval(row: &Row<'_>) -> rusqlite::Result<Approval> {
    let broken = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
    };
    Ok(Approval {
        id: row.get(0)?,
        bot: row.get(1)?,
        tool: row.get(2)?,
        arguments: serde_json::from_str(&row.get::<_, String>(3)?).map_err(broken)?,
        rule: row.get(4)?,
        reason: row.get(5)?,
        expires: time(row.get(6)?),
        status: serde_json::from_value(row.get::<_, String>(7)?.into()).map_err(broken)?,
        note: row.get(8)?,
        workspace: row.get(9)?,
    })
}
