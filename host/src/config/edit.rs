//! Changes the file for a command, keeping its comments and layout.

use std::sync::Arc;

use noodle::Provider;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};

use super::Config;
use crate::{Layout, Problem, Problems, layout::write_atomically, lock::Lock, problem::Source};

/// Applies a change, and gives the configuration as it then is. Edits take turns, and wait for calls that are
/// committing. Blocks.
///
/// # Errors
/// When the change fails, or the result would not load. The file is then as it was.
pub fn edit(
    layout: &Layout,
    providers: &[Arc<dyn Provider>],
    change: impl FnOnce(&mut DocumentMut) -> Result<(), Problem>,
) -> Result<Config, Problems> {
    let _turn = Lock::exclusive(layout).map_err(|error| Problem::new(error.to_string()))?;
    let before = Source::read(layout.file())?;
    before.parse::<toml::Table>()?;
    let mut document: DocumentMut = before.text.parse().map_err(|error| Problem::new(format!("{error}")))?;
    let unchanged = document.to_string();
    change(&mut document)?;
    let mut text = document.to_string();
    let has_changed = text != unchanged;
    if before.text.contains("\r\n") {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let config = Config::parse(layout, Source { text: Arc::new(text), ..before })?;
    config.compile(providers)?;
    if has_changed {
        write_atomically(layout.file(), &config.source.text, 0o666)?;
    }
    Ok(config)
}

/// One of a bot's lists.
#[derive(Debug, Clone, Copy)]
pub enum List<'a> {
    /// `grants`.
    Grants,
    /// Its resources of this kind.
    Assigned(&'a str),
}

/// Adds an entry to a bot's list, unless it is there. Tells whether it was added.
///
/// # Errors
/// When there is no such bot.
pub fn add(document: &mut DocumentMut, bot: &str, list: List<'_>, entry: &str) -> Result<bool, Problem> {
    let table = bot_table(document, bot)?;
    let (table, key) = match list {
        List::Grants => (Some(table), "grants"),
        List::Assigned(kind) => {
            (table.entry("assigned").or_insert(InlineTable::new().into()).as_table_like_mut(), kind)
        }
    };
    let entries = table.and_then(|table| table.entry(key).or_insert(Array::new().into()).as_array_mut());
    let entries = entries.ok_or_else(|| {
        Problem::new(format!("`{key}` of `{bot}` is not a list")).help("run `noodle check`")
    })?;
    if entries.iter().any(|own| own.as_str() == Some(entry)) {
        return Ok(false);
    }
    // In a list with a line for each entry, the new one gets a line too, below the comment on the last.
    let indent = entries
        .iter()
        .last()
        .and_then(|last| prefix(last).rsplit_once('\n'))
        .map(|(_, indent)| indent.to_owned());
    let Some(indent) = indent else {
        entries.push(entry);
        return Ok(true);
    };
    let suffix = entries.iter_mut().last().map(take_suffix).unwrap_or_default();
    let trailing = suffix + entries.trailing().as_str().unwrap_or_default();
    let (comments, end) = trailing.rsplit_once('\n').unwrap_or((&trailing, ""));
    entries.push_formatted(Value::from(entry).decorated(format!("{comments}\n{indent}"), ""));
    entries.set_trailing(format!("\n{end}"));
    entries.set_trailing_comma(true);
    Ok(true)
}

/// Removes the entries of a bot's list that `is_it` picks. Tells whether there were any.
///
/// # Errors
/// When there is no such bot.
pub fn remove(
    document: &mut DocumentMut,
    bot: &str,
    list: List<'_>,
    is_it: impl Fn(&str) -> bool,
) -> Result<bool, Problem> {
    let table = bot_table(document, bot)?;
    let entries = match list {
        List::Grants => table.get_mut("grants"),
        List::Assigned(kind) => {
            table.get_mut("assigned").and_then(Item::as_table_like_mut).and_then(|kinds| kinds.get_mut(kind))
        }
    };
    let Some(entries) = entries.and_then(Item::as_array_mut) else { return Ok(false) };
    let before = entries.len();
    let position = |entries: &Array| entries.iter().position(|own| own.as_str().is_some_and(&is_it));
    while let Some(index) = position(entries) {
        // Comments hang on the entry that follows them, so they are handed on.
        let mut removed = entries.remove(index);
        let (around, suffix) = (prefix(&removed).to_owned(), take_suffix(&mut removed));
        let before_next = |next: &str| match (around.rsplit_once('\n'), next.split_once('\n')) {
            // Its line goes, unless a comment is left on it.
            (Some((above, _)), Some((rest, _))) if rest.trim().is_empty() => format!("{above}{next}"),
            (Some(_), _) => format!("{around}{}", next.trim_start()),
            (None, None) if index == 0 => around.clone(),
            (None, _) => next.to_owned(),
        };
        match entries.get_mut(index) {
            Some(next) => {
                let joined = before_next(&(suffix + prefix(next)));
                next.decor_mut().set_prefix(joined);
            }
            None => {
                entries.set_trailing(before_next(&(suffix + entries.trailing().as_str().unwrap_or_default())))
            }
        }
    }
    Ok(entries.len() < before)
}

fn prefix(value: &Value) -> &str {
    value.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

fn take_suffix(value: &mut Value) -> String {
    let suffix = value.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default().to_owned();
    value.decor_mut().set_suffix("");
    suffix
}

fn bot_table<'d>(document: &'d mut DocumentMut, bot: &str) -> Result<&'d mut dyn TableLike, Problem> {
    let bots = document.get_mut("bots").and_then(Item::as_table_like_mut);
    let names: Vec<_> = bots.iter().flat_map(|bots| bots.iter()).map(|(name, _)| name.to_owned()).collect();
    let table = bots.and_then(|bots| bots.get_mut(bot)).and_then(Item::as_table_like_mut);
    table.ok_or_else(|| {
        Problem::new(format!("there is no bot `{bot}`")).suggest(bot, names.iter().map(String::as_str))
    })
}
