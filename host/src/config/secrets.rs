//! `${NAME}` in a connection: a value from the environment, or from `state/secrets/NAME`.

use std::{collections::BTreeSet, path::Path};

use super::{Config, Connection};
use crate::{Layout, Problem, layout::write_atomically, problem::Source};

/// Anything shorter would be blotted out of ordinary text too.
const MIN_SECRET_BYTES: usize = 6;

/// Whether a variable, header or flag of this name holds a secret.
pub fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let is_about_one = words
        .clone()
        .next_back()
        .is_some_and(|last| ["FILE", "PATH", "DIR", "URL", "ID", "TYPE", "MODE"].contains(&last));
    let ends = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "APIKEY", "CREDENTIALS", "AUTHORIZATION", "COOKIE"];
    !is_about_one
        && words.any(|word| {
            ["KEY", "PAT", "PASS", "AUTH", "DSN"].contains(&word)
                || ends.iter().any(|end| word.ends_with(end))
        })
}

/// Whether a value has a secret written out in it, given the name that it goes by.
pub fn is_written_out(name: &str, value: &str) -> bool {
    let address = value.split_once("://").map(|(_, rest)| rest);
    let password = address
        .and_then(|rest| rest.split('/').next()?.rsplit_once('@')?.0.split_once(':'))
        .map(|(_, password)| password);
    let query =
        address.and_then(|rest| rest.split_once('?')).into_iter().flat_map(|(_, query)| query.split('&'));
    let is_literal = |value: &str| !value.contains("${") && value.len() >= MIN_SECRET_BYTES;
    (sounds_secret(name) && is_literal(value) && !value.starts_with(['/', '~', '.']))
        || password.is_some_and(|password| !password.contains("${"))
        || query
            .filter_map(|pair| pair.split_once('='))
            .any(|(key, value)| sounds_secret(key) && is_literal(value))
}

/// The name and value of each word of a command: `--token=X` and `--token X` both give `--token` and `X`.
pub fn named_words<'a>(command: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let flags = std::iter::once("").chain(
        command.iter().map(|word| if word.starts_with('-') && !word.contains('=') { word } else { "" }),
    );
    let named = |(flag, word): (&'a str, &&'a str)| match word.split_once('=') {
        Some(pair) if !pair.0.contains("://") => pair,
        _ if word.starts_with('-') => ("", *word),
        _ => (flag, *word),
    };
    flags.zip(command).map(named).collect()
}

/// The file is committed, and bots can read it.
pub(super) fn written_out(source: &Source, connection: &Connection) -> Vec<Problem> {
    let command: Vec<_> = connection.command.iter().map(|word| word.get_ref().as_str()).collect();
    let words = named_words(&command).into_iter().zip(&connection.command);
    let pairs = connection
        .env
        .iter()
        .chain(&connection.headers)
        .map(|(name, value)| ((name.as_str(), value.get_ref().as_str()), value));
    let url = connection.url.iter().map(|url| (("", url.get_ref().as_str()), url));
    let found = pairs.chain(url).chain(words).filter(|((name, value), _)| is_written_out(name, value));
    let problem = |(_, place): (_, &toml::Spanned<String>)| {
        let help =
            "write ${NAME} here, and put the value in the variable NAME or in the file state/secrets/NAME";
        source.problem(place.span(), "a secret is written out in this file").help(help).unquoted()
    };
    found.map(problem).collect()
}

/// Stores a secret in the state.
///
/// # Errors
/// When it cannot be written.
pub fn store(layout: &Layout, name: &str, value: &str) -> Result<(), Problem> {
    let folder = layout.private("secrets").map_err(|error| Problem::new(error.to_string()))?;
    write_atomically(&folder.join(name), value, 0o600)
}

/// The value of a secret in the state.
pub fn stored(layout: &Layout, name: &str) -> Option<String> {
    std::fs::read_to_string(layout.state().join("secrets").join(name))
        .ok()
        .map(|value| value.trim_end_matches(['\r', '\n']).to_owned())
}

/// Fills in values for one server, and remembers which of them are secret.
pub(crate) struct Expander<'a> {
    pub layout: &'a Layout,
    pub workspace: Option<&'a Path>,
    pub secrets: BTreeSet<String>,
}

impl Expander<'_> {
    /// `name` is the variable, header or flag that the text is the value of.
    pub fn expand(&mut self, name: &str, text: &str) -> Result<String, String> {
        substitute(text, |variable| {
            if variable == "workspace" {
                return self
                    .workspace
                    .and_then(Path::to_str)
                    .map(str::to_owned)
                    .ok_or("it needs ${workspace}, and the bot has none".into());
            }
            let (value, is_stored) = match std::env::var(variable).ok().filter(|value| !value.is_empty()) {
                Some(value) => (value, false),
                None => stored(self.layout, variable).map(|value| (value, true)).ok_or_else(|| {
                    format!("it needs ${{{variable}}}: set that variable, or put the value in the file state/secrets/{variable}")
                })?,
            };
            let is_secret = is_stored
                || sounds_secret(variable)
                || sounds_secret(name)
                || is_written_out("", &text.replace(&format!("${{{variable}}}"), &value));
            if is_secret && value.len() >= MIN_SECRET_BYTES {
                // A server may repeat the token of "Bearer TOKEN" alone.
                self.secrets.extend(value.strip_prefix("Bearer ").map(str::to_owned));
                self.secrets.insert(value.clone());
            }
            Ok(value)
        })
    }
}

/// With what the environment has filled in, for finding programs.
pub(super) fn expand_plain(text: &str) -> String {
    substitute(text, |name| Ok(std::env::var(name).unwrap_or_else(|_| format!("${{{name}}}"))))
        .unwrap_or_else(|_| text.to_owned())
}

/// Replaces each `${NAME}`, once: a value is never searched for more.
fn substitute(
    text: &str,
    mut value_of: impl FnMut(&str) -> Result<String, String>,
) -> Result<String, String> {
    let mut pieces = text.split("${");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.try_fold(first, |done, piece| {
        let is_name =
            |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let (name, rest) = piece
            .split_once('}')
            .filter(|(name, _)| is_name(name))
            .ok_or("`${` must start a name of letters, digits and `_`, ending in `}`")?;
        Ok(done + &value_of(name)? + rest)
    })
}

impl Config {
    /// The variables that connections take their secrets from, which no agent may be given.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for connection in self.file.connections.values() {
            let pairs =
                connection.env.iter().chain(&connection.headers).map(|(name, value)| (name.as_str(), value));
            for (name, text) in
                pairs.chain(connection.command.iter().chain(&connection.url).map(|text| ("", text)))
            {
                let _ = substitute(text.get_ref(), |variable| {
                    let is_plain = ["HOME", "PATH", "USER", "LANG", "TZ", "TERM"].contains(&variable)
                        || variable.to_ascii_uppercase().ends_with("_PROXY");
                    names.extend((!is_plain || sounds_secret(name)).then(|| variable.to_owned()));
                    Ok(String::new())
                });
            }
        }
        names
    }
}
