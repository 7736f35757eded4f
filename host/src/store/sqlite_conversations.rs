//! Conversations in the embedded store.

use noodle_schemas::{Attachment, BotId, Post};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{AttachmentInfo, Conversation, Conversations, Message, Store, StoreError, now, time};
use crate::lock::Lock;

const MAX_TEXT_BYTES: usize = 1 << 20;

#[async_trait::async_trait]
impl Conversations for Store {
    async fn create(&self, id: &str, title: &str) -> Result<(), StoreError> {
        let is_name = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b));
        if !is_name || id.len() > 64 {
            return Err(StoreError::Invalid(format!(
                "{id:?} is not a conversation's id: use 1 to 64 letters, digits, `.`, `_` or `-`"
            )));
        }
        let (id, title) = (id.to_owned(), title.to_owned());
        self.0
            .write(move |db| {
                match db.execute(
                    "INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)",
                    params![id, title, now()],
                )? {
                    0 => Err(StoreError::Invalid(format!("the conversation `{id}` already exists"))),
                    _ => Ok(()),
                }
            })
            .await
    }

    async fn list(&self) -> Result<Vec<Conversation>, StoreError> {
        let sql = "SELECT id, title, members FROM conversations LEFT JOIN
            (SELECT conversation, group_concat(bot, ' ' ORDER BY bot) AS members FROM members GROUP BY conversation) ON conversation = id ORDER BY id";
        let conversation = |row: &Row<'_>| {
            let members = row
                .get::<_, Option<String>>(2)?
                .iter()
                .flat_map(|all| all.split(' '))
                .map(str::to_owned)
                .collect();
            Ok(Conversation { id: row.get(0)?, title: row.get(1)?, members })
        };
        self.0.read(|db| db.prepare_cached(sql)?.query_map([], conversation)?.collect())
    }

    async fn set_member(&self, id: &str, bot: &BotId, is_member: bool) -> Result<bool, StoreError> {
        let (id, bot) = (id.to_owned(), bot.clone());
        let sql = if is_member {
            "INSERT OR IGNORE INTO members VALUES (?, ?)"
        } else {
            "DELETE FROM members WHERE bot = ? AND conversation = ?"
        };
        self.0
            .off_thread(move |store| {
                let _no_commits = Lock::exclusive(&store.layout)?;
                store.write_now(|db| {
                    must_exist(db, &id).and_then(|()| Ok(db.execute(sql, [bot.as_str(), &id])? > 0))
                })
            })
            .await
    }

    async fn of_member(&self, bot: &BotId) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT conversation FROM members WHERE bot = ? ORDER BY conversation";
        self.0.read(|db| db.prepare_cached(sql)?.query_map([bot.as_str()], |row| row.get(0))?.collect())
    }

    async fn is_member(&self, id: &str, bot: &BotId) -> Result<bool, StoreError> {
        self.0.read(|db| belongs(db, id, bot))
    }

    async fn send(
        &self,
        id: &str,
        author: &str,
        mut message: Post,
        links: Vec<String>,
    ) -> Result<i64, StoreError> {
        message.links.extend(links);
        let (id, author) = (id.to_owned(), author.to_owned());
        self.0
            .write(move |db| {
                must_exist(db, &id)?;
                insert(db, &id, &author, false, &message)
            })
            .await
    }

    async fn was_sent(&self, id: &str, link: &str) -> Result<bool, StoreError> {
        let sql = "SELECT 1 FROM links JOIN messages ON id = message WHERE link = ? AND conversation = ?";
        self.0.read(|db| db.prepare_cached(sql)?.exists([link, id]))
    }

    async fn post(&self, id: &str, bot: &BotId, post: Post) -> Result<i64, StoreError> {
        let (id, bot) = (id.to_owned(), bot.clone());
        self.0
            .write(move |db| match belongs(db, &id, &bot)? {
                true => insert(db, &id, bot.as_str(), true, &post),
                false => Err(StoreError::Invalid(format!("`{bot}` does not belong to that conversation"))),
            })
            .await
    }

    async fn messages(&self, id: &str, after: Option<i64>, limit: u32) -> Result<Vec<Message>, StoreError> {
        let sql = format!(
            "SELECT id, time, author, is_bot, text, (SELECT json_group_array(link) FROM links WHERE links.message = id),
                    filename, media_type, length(data)
             FROM messages LEFT JOIN attachments ON attachments.message = id
             WHERE conversation = ? AND id > ? ORDER BY id {} LIMIT ?",
            if after.is_some() { "ASC" } else { "DESC" }
        );
        let mut messages: Vec<_> = self.0.read(|db| {
            db.prepare_cached(&sql)?.query_map(params![id, after.unwrap_or(0), limit], message)?.collect()
        })?;
        messages.sort_by_key(|message| message.id);
        Ok(messages)
    }

    async fn attachment(&self, id: &str, message: i64) -> Result<Option<Attachment>, StoreError> {
        let sql = "SELECT filename, media_type, data FROM attachments JOIN messages ON id = message WHERE id = ? AND conversation = ?";
        let attachment = |row: &Row<'_>| {
            Ok(Attachment { filename: row.get(0)?, media_type: row.get(1)?, data: row.get(2)? })
        };
        self.0.read(|db| db.query_row(sql, params![message, id], attachment).optional())
    }

    async fn revision(&self) -> Result<i64, StoreError> {
        self.0.read(|db| db.pragma_query_value(None, "data_version", |row| row.get(0)))
    }
}

fn belongs(db: &Connection, id: &str, bot: &BotId) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM members WHERE bot = ? AND conversation = ?")?.exists([bot.as_str(), id])
}

fn must_exist(db: &Connection, id: &str) -> Result<(), StoreError> {
    match db.prepare_cached("SELECT 1 FROM conversations WHERE id = ?")?.exists([id])? {
        true => Ok(()),
        false => Err(StoreError::Invalid(format!(
            "there is no conversation `{id}`: see `noodle conversation list`"
        ))),
    }
}

fn insert(db: &Connection, id: &str, author: &str, is_bot: bool, post: &Post) -> Result<i64, StoreError> {
    if post.message.len() > MAX_TEXT_BYTES
        || post.attachment.as_ref().is_some_and(|file| file.data.len() > Attachment::MAX_BYTES)
    {
        return Err(StoreError::Invalid(
            "a message may have 1 MiB of text, and an attachment of 32 MiB".into(),
        ));
    }
    db.execute(
        "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)",
        params![id, now(), author, is_bot, post.message],
    )?;
    let number = db.last_insert_rowid();
    for link in &post.links {
        db.execute("INSERT OR IGNORE INTO links VALUES (?, ?)", params![number, link])?;
    }
    if let Some(file) = &post.attachment {
        db.execute(
            "INSERT INTO attachments VALUES (?, ?, ?, ?)",
            params![number, file.filename, file.media_type, file.data],
        )?;
    }
    Ok(number)
}

fn message(row: &Row<'_>) -> rusqlite::Result<Message> {
    let attachment = |filename| {
        Ok::<_, rusqlite::Error>(AttachmentInfo { filename, media_type: row.get(7)?, size: row.get(8)? })
    };
    Ok(Message {
        id: row.get(0)?,
        time: time(row.get(1)?),
        author: row.get(2)?,
        is_bot: row.get(3)?,
        text: row.get(4)?,
        links: serde_json::from_str(&row.get::<_, String>(5)?).unwrap_or_default(),
        attachment: row.get::<_, Option<String>>(6)?.map(attachment).transpose()?,
    })
}
