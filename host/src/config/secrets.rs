//! `${NAME}` in a connection: a value from the environment, or from `state/secrets/NAME`.

mod spot;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use spot::{MIN_SECRET_BYTES, is_written_out, sounds_secret};
pub(crate) use spot::{find, named_words};

use super::{Config, Connection};
use crate::{Layout, Problem, layout::write_atomically, problem::Source};

const ESCAPED_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');
const ESCAPED_ANYWHERE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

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
    found.map(|(_, place)| written_out_at(source, place.span())).collect()
}

pub(super) fn written_out_at(source: &Source, place: std::ops::Range<usize>) -> Problem {
    let help = "write ${NAME} here, and put the value in the variable NAME or in the file state/secrets/NAME";
    source.problem(place, "a secret is written out in this file").help(help).unquoted()
}

/// The name in a text that is `${NAME}` and nothing else.
pub(super) fn only_variable(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}').filter(|name| is_variable(name))
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// Where a secret is kept.
pub(crate) fn path(layout: &Layout, name: &str) -> PathBuf {
    layout.state().join("secrets").join(name)
}

/// Stores a secret in the state.
///
/// # Errors
/// When it cannot be written.
pub fn store(layout: &Layout, name: &str, value: &str) -> Result<(), Problem> {
    layout.private("secrets").map_err(|error| Problem::new(error.to_string()))?;
    // Reading takes off one line end, which editors add. A key in PEM form must keep its own.
    let end = if value.ends_with('\n') { "\n" } else { "" };
    write_atomically(&path(layout, name), &format!("{value}{end}"), 0o600)
}

/// The value of a secret in the state.
pub fn stored(layout: &Layout, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(path(layout, name)).ok()?;
    let text = text.trim_start_matches('\u{feff}');
    Some(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).to_owned())
}

/// Fills in values for one server, and remembers which of them are secret.
pub(crate) struct Expander<'a> {
    pub layout: &'a Layout,
    pub workspace: Option<&'a Path>,
    pub secrets: BTreeSet<String>,
    /// The files that values come from, or would.
    pub files: Vec<PathBuf>,
}

impl Expander<'_> {
    /// `name` is the variable, header or flag that the text is the value of.
    pub fn expand(&mut self, name: &str, text: &str) -> Result<String, String> {
        substitute(text, |variable, default| {
            if variable == "workspace" {
                let workspace = self.workspace.and_then(Path::to_str).map(str::to_owned);
                return workspace.ok_or("it needs ${workspace}, and the bot has none".into());
            }
            let set = std::env::var(variable).ok().filter(|value| !value.is_empty());
            let is_stored = set.is_none();
            self.files.extend(is_stored.then(|| path(self.layout, variable)));
            let Some(value) = set.or_else(|| stored(self.layout, variable)) else {
                return default.map(str::to_owned).ok_or_else(|| {
                    format!("it needs ${{{variable}}}: set that variable, or put the value in the file state/secrets/{variable}")
                });
            };
            let is_secret = is_stored
                || sounds_secret(variable)
                || sounds_secret(name)
                || !find("", &value).is_empty()
                || is_written_out("", &text.replace(&format!("${{{variable}}}"), &value));
            if is_secret {
                self.remember(&value);
            }
            Ok(value)
        })
    }

    /// A server may repeat a part alone, such as the token of `Bearer TOKEN`, or write it inside JSON text or a URL.
    fn remember(&mut self, value: &str) {
        let parts =
            find("token", value).into_iter().chain(find("", value)).filter_map(|place| value.get(place));
        for part in parts.chain([value]).filter(|part| part.len() >= MIN_SECRET_BYTES) {
            for unsafe_in_url in [ESCAPED_IN_PATH, ESCAPED_ANYWHERE] {
                self.secrets.insert(utf8_percent_encode(part, unsafe_in_url).to_string());
            }
            let json = serde_json::json!(part).to_string();
            self.secrets.extend(json.get(1..json.len() - 1).into_iter().chain([part]).map(str::to_owned));
        }
    }
}

/// With what the environment or a default fills in, for finding programs.
pub(super) fn expand_plain(text: &str) -> String {
    let value_of = |name: &str, default: Option<&str>| {
        let set = std::env::var(name).ok().filter(|value| !value.is_empty());
        Ok(set.or(default.map(str::to_owned)).unwrap_or_else(|| format!("${{{name}}}")))
    };
    substitute(text, value_of).unwrap_or_else(|_| text.to_owned())
}

/// Replaces each `${NAME}` and `${NAME:-default}`, once: a value is never searched for more.
fn substitute(
    text: &str,
    mut value_of: impl FnMut(&str, Option<&str>) -> Result<String, String>,
) -> Result<String, String> {
    let mut pieces = text.split("${");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.try_fold(first, |done, piece| {
        let malformed = "`${` must start a name of letters, digits and `_`, ending in `}`";
        let (inside, rest) = piece.split_once('}').ok_or(malformed)?;
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        if !is_variable(name) {
            return Err(malformed.into());
        }
        Ok(done + &value_of(name, default)? + rest)
    })
}

impl Config {
    /// The variables that connections and settings take their secrets from, which no agent may be given.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let mut names = self.settings_variables();
        for connection in self.file.connections.values() {
            let pairs =
                connection.env.iter().chain(&connection.headers).map(|(name, value)| (name.as_str(), value));
            let login = connection.oauth.iter().filter_map(|oauth| oauth.get_ref().client_secret.as_ref());
            let others = connection.command.iter().chain(&connection.url).chain(login);
            for (name, text) in pairs.chain(others.map(|text| ("", text))) {
                let _ = substitute(text.get_ref(), |variable, _| {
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
