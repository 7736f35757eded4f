//! Bearer tokens, of which only a hash is kept. They are random and long, so a fast hash is enough.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use noodle_broker::BotId;
use rusqlite::{OptionalExtension, Row, params, types::Type};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Database, StoreError, now, time};
use crate::Layout;

/// Each release appends to this, and changes nothing that is in it.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY, hash BLOB NOT NULL UNIQUE, role TEXT NOT NULL, bot TEXT, label TEXT NOT NULL,
        created INTEGER NOT NULL, expires INTEGER
    ) STRICT;
"];

/// The tokens of a configuration.
#[derive(Clone)]
pub struct Tokens(Arc<Database>);

/// What is known of a token, which is not enough to use it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Token {
    /// Its name in commands and logs. The token itself starts with `noodle_ID_`.
    pub id: String,
    /// Whose it is.
    #[serde(flatten)]
    pub holder: Holder,
    /// What the operator wrote about it.
    pub label: String,
    /// When it was made.
    pub created: Timestamp,
    /// When it stops working.
    pub expires: Option<Timestamp>,
}

/// Whose a token is. Each opens one thing, and none of the others.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "role", content = "bot", rename_all = "lowercase")]
pub enum Holder {
    /// A bot's, for its tools.
    Bot(BotId),
    /// A person's, for the console.
    Operator,
    /// A monitor's, for the metrics.
    Metrics,
}

impl Tokens {
    /// The tokens of a configuration. Nothing is made on the disk until there is one.
    pub fn new(layout: &Layout) -> Self {
        Self(Arc::new(Database::new(layout, "tokens.db", MIGRATIONS, "FULL")))
    }

    /// Makes a token, and gives it with its secret, which cannot be had again.
    ///
    /// # Errors
    /// When the store fails.
    pub async fn create(
        &self,
        holder: Holder,
        label: &str,
        expires: Option<Timestamp>,
    ) -> Result<(Token, String), StoreError> {
        let id = format!("t{}", Self::random::<5>()?);
        let secret = format!("noodle_{id}_{}", Self::random::<32>()?);
        let (role, bot) = match &holder {
            Holder::Bot(bot) => ("bot", Some(bot.to_string())),
            Holder::Operator => ("operator", None),
            Holder::Metrics => ("metrics", None),
        };
        let (created, lapse) = (now(), expires.map(Timestamp::as_microsecond));
        let values = (id.clone(), hash(&secret), role, bot, label.to_owned(), created, lapse);
        self.0.write(|db| Ok(db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", values)?)).await?;
        Ok((
            Token { id, holder, label: label.to_owned(), created: time(created), expires: lapse.map(time) },
            secret,
        ))
    }

    /// The token with this secret, unless it has lapsed or been revoked.
    ///
    /// # Errors
    /// When the store fails.
    pub fn verify(&self, secret: &str) -> Result<Option<Token>, StoreError> {
        let sql = "SELECT * FROM tokens WHERE hash = ? AND (expires IS NULL OR expires > ?)";
        self.0.read(|db| db.prepare_cached(sql)?.query_row(params![hash(secret), now()], token).optional())
    }

    /// Whether the token with this id still works.
    ///
    /// # Errors
    /// When the store fails.
    pub fn is_valid(&self, id: &str) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM tokens WHERE id = ? AND (expires IS NULL OR expires > ?)";
        self.0.read(|db| db.prepare_cached(sql)?.exists(params![id, now()]))
    }

    /// The tokens that work, oldest first.
    ///
    /// # Errors
    /// When the store fails.
    pub fn list(&self) -> Result<Vec<Token>, StoreError> {
        let sql = "SELECT * FROM tokens WHERE expires IS NULL OR expires > ? ORDER BY created";
        self.0.read(|db| db.prepare_cached(sql)?.query_map([now()], token)?.collect())
    }

    /// Revokes a token by its id or its secret, and gives what it was.
    ///
    /// # Errors
    /// When the store fails.
    pub async fn revoke(&self, id_or_secret: &str) -> Result<Option<Token>, StoreError> {
        let values = (id_or_secret.to_owned(), hash(id_or_secret));
        let sql = "DELETE FROM tokens WHERE id = ? OR hash = ? RETURNING *";
        self.0.write(|db| Ok(db.query_row(sql, values, token).optional()?)).await
    }

    /// So many bytes from the system's random source, in hexadecimal.
    ///
    /// # Errors
    /// When the system has none.
    pub fn random<const BYTES: usize>() -> Result<String, StoreError> {
        let mut bytes = [0; BYTES];
        getrandom::fill(&mut bytes).map_err(|error| StoreError::Failed(error.to_string()))?;
        Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bot(bot) => write!(f, "bot {bot}"),
            Self::Operator => f.write_str("operator"),
            Self::Metrics => f.write_str("metrics"),
        }
    }
}

fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

fn token(row: &Row<'_>) -> rusqlite::Result<Token> {
    let holder =
        match row.get_ref("role")?.as_str()? {
            "operator" => Holder::Operator,
            "metrics" => Holder::Metrics,
            _ => Holder::Bot(row.get_ref("bot")?.as_str()?.parse().map_err(|error| {
                rusqlite::Error::FromSqlConversionFailure(3, Type::Text, Box::new(error))
            })?),
        };
    Ok(Token {
        id: row.get("id")?,
        holder,
        label: row.get("label")?,
        created: time(row.get("created")?),
        expires: row.get::<_, Option<i64>>("expires")?.map(time),
    })
}
