//! Finds the applets in a workspace.

use noodle::{Context, EntryKind, Folder, Result};
use noodle_shared_chromium::quoted;

use crate::{
    files::Files,
    manifest::{Manifest, SUFFIX},
};

const MAX_LISTED: usize = 200;

pub fn below(top: &Folder, context: &Context) -> Result<String> {
    let mut lines = Vec::new();
    visit(top, context, &mut lines)?;
    if lines.len() > MAX_LISTED {
        lines.splice(MAX_LISTED.., ["[There are more: list a folder further down.]".to_owned()]);
    }
    Ok(if lines.is_empty() { "There is no applet here.".into() } else { lines.join("\n") })
}

fn visit(folder: &Folder, context: &Context, lines: &mut Vec<String>) -> Result<()> {
    if folder.name().ends_with(SUFFIX) {
        lines.push(match Manifest::of(&Files::Folder(folder.clone())) {
            Ok(Manifest { title, description, .. }) => {
                let description = description.map(|text| format!(": {}", quoted(&text, 300)));
                format!("{} {}{}", folder.name(), quoted(&title, 100), description.unwrap_or_default())
            }
            Err(error) => format!("{} is not valid: {error}", folder.name()),
        });
        return Ok(());
    }
    for entry in folder.entries()?.iter().filter(|entry| entry.kind == EntryKind::Folder) {
        if lines.len() > MAX_LISTED || context.is_cancelled() {
            break;
        }
        if entry.name.ends_with(SUFFIX) || !folder.is_ignored(entry) {
            // A folder that cannot be read does not hide the rest.
            let _ = folder.folder(&entry.name).map(|inner| visit(&inner, context, lines));
        }
    }
    Ok(())
}
