//! The copies of presented applets. Another bot, on any broker, runs the copy and never reaches the workspace.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use noodle::{BotId, EntryKind, Folder, Result, json};
use noodle_shared_chromium::failure;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::{Files, MAX_BYTES, is_private};

const VERSION: u32 = 1;
const MAX_ENTRIES: usize = 2000;

/// A copy is one file, so that it is replaced whole.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// For an operator who looks.
    conversation: String,
    link: String,
    /// Each path, and its content in Base64.
    files: BTreeMap<String, String>,
}

/// What is left for the rest of a copy.
struct Room {
    entries: usize,
    bytes: u64,
}

/// A name for files and hosts, which differs if any part does.
pub fn id(parts: &[&str]) -> String {
    Sha256::digest(json!(parts).to_string()).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

/// It is no secret: it counts only in the conversation where it was posted.
pub fn link(bot: &BotId, folder: &str, conversation: &str) -> String {
    format!("noodlet://{}", id(&[bot.as_str(), folder, conversation]))
}

pub fn store(state: &Path, conversation: &str, link: &str, folder: &Folder) -> Result<()> {
    let mut stored = Stored {
        version: VERSION,
        conversation: conversation.into(),
        link: link.into(),
        files: BTreeMap::new(),
    };
    copy(folder, "", &mut Room { entries: MAX_ENTRIES, bytes: MAX_BYTES }, &mut stored.files)?;
    std::fs::create_dir_all(state.join("presented"))?;
    let mut draft = tempfile::NamedTempFile::new_in(state.join("presented"))?;
    draft.write_all(&serde_json::to_vec(&stored)?)?;
    draft.as_file().sync_all()?;
    draft.persist(place(state, conversation, link))?;
    Ok(File::open(state.join("presented"))?.sync_all()?)
}

pub fn load(state: &Path, conversation: &str, link: &str) -> Result<Files> {
    let bytes = std::fs::read(place(state, conversation, link)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => failure!("No applet was presented in {conversation} with that link."),
        _ => error.into(),
    })?;
    let read = || {
        let stored =
            serde_json::from_slice::<Stored>(&bytes).ok().filter(|stored| stored.version == VERSION)?;
        stored
            .files
            .into_iter()
            .map(|(path, text)| Some((path, BASE64_STANDARD.decode(text).ok()?)))
            .collect()
    };
    let files: Option<_> = read();
    let damaged =
        || failure!("Its copy is damaged, or from a newer Noodle. Ask for it to be presented again.");
    Ok(Files::Copy(Arc::new(files.ok_or_else(damaged)?)))
}

/// The conversation is part of the name, so a link that is sent on to another one finds nothing.
fn place(state: &Path, conversation: &str, link: &str) -> PathBuf {
    state.join(format!("presented/{}.json", id(&[conversation, link])))
}

fn copy(folder: &Folder, prefix: &str, room: &mut Room, into: &mut BTreeMap<String, String>) -> Result<()> {
    let full = || {
        failure!(
            "To be presented, an applet may have {MAX_ENTRIES} files and folders, and {} MiB.",
            MAX_BYTES >> 20
        )
    };
    for entry in folder.entries()?.iter().filter(|entry| !is_private(&entry.name)) {
        room.entries = room.entries.checked_sub(1).ok_or_else(full)?;
        let path = format!("{prefix}{}", entry.name);
        match entry.kind {
            EntryKind::Folder => copy(&folder.folder(&entry.name)?, &format!("{path}/"), room, into)?,
            EntryKind::File => {
                let bytes = Files::Folder(folder.clone()).read(&entry.name)?;
                room.bytes = room.bytes.checked_sub(bytes.len() as u64).ok_or_else(full)?;
                into.insert(path, BASE64_STANDARD.encode(bytes));
            }
            EntryKind::Link | EntryKind::Other => {}
        }
    }
    Ok(())
}
