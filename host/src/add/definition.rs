//! A server as a person describes it, and the table that it becomes.

use std::{collections::BTreeMap, path::Path};

use toml_edit::{Array, InlineTable, Table, value};

use super::Vault;
use crate::{Layout, Problem, config::secrets::named_words};

/// A server to add. Its values may hold secrets, and its paths start from the current folder.
#[derive(Clone, Default)]
pub struct Definition {
    /// The connection's name.
    pub name: String,
    /// The program and its arguments, unless it has a URL.
    pub command: Vec<String>,
    /// The program's variables.
    pub env: BTreeMap<String, String>,
    /// Its address, unless it has a command.
    pub url: Option<String>,
    /// Sent with each request to the address.
    pub headers: BTreeMap<String, String>,
    /// The preset to use, in place of any that would be recognised.
    pub preset: Option<String>,
    /// Whether the marks in its own schemas count.
    pub declared: bool,
}

impl Definition {
    pub(super) fn table(
        &self,
        layout: &Layout,
        workspace: Option<&Path>,
        vault: &mut Vault<'_>,
    ) -> Result<Table, Problem> {
        let mut table = Table::new();
        let words: Vec<_> = self.command.iter().map(String::as_str).collect();
        let mut command = Array::new();
        for (word, (name, text)) in words.iter().zip(named_words(&words)) {
            let flag = word.strip_suffix(text).unwrap_or_default();
            let text = anchored(text, layout, workspace);
            command.push(format!("{flag}{}", vault.move_secrets(name, &text)?));
        }
        if !command.is_empty() {
            table.insert("command", value(command));
        }
        if let Some(url) = &self.url {
            table.insert("url", value(vault.move_secrets("url", url)?));
        }
        for (key, pairs) in [("env", &self.env), ("headers", &self.headers)] {
            let mut kept = InlineTable::new();
            for (name, text) in pairs {
                let text = if key == "env" { anchored_variable(text) } else { text.clone() };
                kept.insert(name, vault.move_secrets(name, &text)?.into());
            }
            if !kept.is_empty() {
                table.insert(key, value(kept));
            }
        }
        table.extend(self.preset.iter().map(|preset| ("preset", preset.as_str())));
        table.extend(self.declared.then_some(("declared", true)));
        Ok(table)
    }
}

/// A server starts in neither the current folder nor the configuration's, so a path in its command is written to
/// mean the same anywhere. A plain word such as `build` is left alone, though a folder may have that name.
fn anchored(word: &str, layout: &Layout, workspace: Option<&Path>) -> String {
    let seems_a_path = word.contains(['/', '.']) && Path::new(word).exists();
    let Some(path) = std::path::absolute(word).ok().filter(|_| seems_a_path) else { return word.to_owned() };
    if path.canonicalize().is_ok_and(|real| Some(&*real) == workspace) {
        return "${workspace}".into();
    }
    match path.strip_prefix(layout.folder()) {
        Ok(inside) => format!("./{}", inside.display()),
        Err(_) => path.display().to_string(),
    }
}

/// Paths in variables do not start from the configuration's folder, so they are made absolute.
fn anchored_variable(text: &str) -> String {
    let is_relative = text == "." || text.starts_with("./") || text.starts_with("../");
    let path = std::path::absolute(text).ok().filter(|_| is_relative);
    path.map_or_else(|| text.to_owned(), |path| path.display().to_string())
}
