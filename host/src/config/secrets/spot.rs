//! Tells secrets from other values, by the names that they go by and by their form.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// Anything shorter would be blotted out of ordinary text too.
pub(super) const MIN_SECRET_BYTES: usize = 6;

/// What may stand before a secret, and is not one.
const SCHEME: &str = "(?i:bearer |basic |token )?";

struct Forms {
    scheme: Regex,
    password: Regex,
    /// The start of `key=value`, `Header: value` or `"key": "value"`.
    key: Regex,
    /// A word with a long unbroken stretch, and whatever says that it is a version or a digest.
    random: Regex,
    variable: Regex,
    /// A variable with a default, which is written out.
    default: Regex,
}

#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and every test of a secret compiles them"
)]
static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("a valid pattern");
    Forms {
        scheme: compile(&format!("^{SCHEME}")),
        password: compile("://[^/:]*:([^/]+|[^/]*[^/0-9][^/]*/[^@]*)@"),
        key: compile(&format!(r#"([[:word:]-]+)"?[=:] ?"?{SCHEME}"#)),
        random: compile("(@|#|sha256:)?[[:word:]-]*?([[:alnum:]]{20,})[[:word:]-]*"),
        default: compile(r"\$\{\w+:-([^}]*)\}"),
        variable: compile(r"\$\{[^}]*\}"),
    }
});

/// Whether a variable, header or flag of this name holds a secret.
pub(super) fn sounds_secret(name: &str) -> bool {
    let name = heck::AsShoutySnakeCase(name).to_string();
    let ends = [
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "APIKEY",
        "PASSPHRASE",
        "CREDENTIALS",
        "AUTHORIZATION",
        "COOKIE",
        "WEBHOOK",
    ];
    let is_secret = |word: &str| {
        ["KEY", "PAT", "PASS", "PW", "PWD", "AUTH", "DSN"].contains(&word)
            || ends.iter().any(|end| word.ends_with(end))
    };
    let is_about_one =
        ["_FILE", "_PATH", "_DIR", "_URL", "_ID", "_TYPE", "_MODE"].iter().any(|end| name.ends_with(end));
    (!is_about_one || name.contains("WEBHOOK_URL"))
        && !name.starts_with("NO_")
        && name != "PWD"
        && name.split('_').any(is_secret)
}

/// Whether a value surely has a secret written out in it, given the name that it goes by.
pub(super) fn is_written_out(name: &str, value: &str) -> bool {
    if let Some(defaults) = value
        .contains(":-")
        .then(|| FORMS.default.replace_all(value, "$1"))
        .filter(|defaults| defaults != value)
    {
        return is_written_out(name, &defaults);
    }
    // Most values are plain words, and a start need not compile the patterns for those.
    (sounds_secret(name) || value.contains([':', '=']))
        && (outside_variables(value, password(value)).next().is_some()
            || outside_variables(value, named(name, value)).any(|place| place.len() >= MIN_SECRET_BYTES))
}

/// Where a value has what is or may be a secret, in order. To move a harmless value into the state costs little.
pub(crate) fn find(name: &str, value: &str) -> Vec<Range<usize>> {
    let is_id = heck::AsShoutySnakeCase(name).to_string().ends_with("_ID");
    let random =
        FORMS.random.captures_iter(value).filter(|_| !is_id && !is_path(value)).filter_map(|found| {
            let stretch = found.get(2)?.as_str();
            let is_mixed = stretch.contains(char::is_numeric) && stretch.contains(char::is_alphabetic);
            (is_mixed && found.get(1).is_none()).then(|| found.get_match().range())
        });
    let mut places: Vec<_> =
        outside_variables(value, named(name, value).chain(password(value)).chain(random)).collect();
    places.sort_by_key(|place| place.start);
    places.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    places
}

/// The value itself if its name sounds secret, and otherwise what follows each key in it that does.
fn named<'a>(name: &str, value: &'a str) -> impl Iterator<Item = Range<usize>> + use<'a> {
    let is_whole = sounds_secret(name) && !is_path(value);
    let whole = FORMS.scheme.find(value).filter(|_| is_whole).map(|scheme| scheme.end()..value.len());
    let parts = FORMS.key.captures_iter(value).filter(move |_| !is_whole).filter_map(|found| {
        let start = found.get_match().end();
        // In a connection string, only `;` ends a value.
        let ends: &[char] = if value.contains(';') { &[';', '"'] } else { &[' ', '"', '&', ','] };
        let rest = value.get(start..)?.split(ends).next()?;
        (sounds_secret(found.get(1)?.as_str()) && !is_path(rest)).then_some(start..start + rest.len())
    });
    let is_switch = |text: &str| ["", "0", "1", "true", "false", "none"].contains(&&*text.to_lowercase());
    whole.into_iter().chain(parts).filter(move |place| !value.get(place.clone()).is_some_and(is_switch))
}

fn password(value: &str) -> impl Iterator<Item = Range<usize>> {
    FORMS.password.captures_iter(value).filter_map(|found| Some(found.get(1)?.range()))
}

fn outside_variables(
    value: &str,
    places: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    places.filter(|place| {
        !FORMS.variable.find_iter(value).any(|own| own.start() < place.end && place.start < own.end())
    })
}

/// A secret in Base64 may start with `/` too, but then its first name is long.
fn is_path(value: &str) -> bool {
    let first = value.strip_prefix('/').and_then(|rest| rest.split('/').next());
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || first
            .is_some_and(|name| name.len() < 16 && (name == "Users" || !name.contains(char::is_uppercase)))
}

/// The name and value of each word of a command: `--token=X` and `--token X` both give `--token` and `X`.
pub(crate) fn named_words<'a>(command: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let is_name = |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b));
    let flags = command.iter().map(|word| if word.starts_with('-') && is_name(word) { word } else { "" });
    let named = |(flag, word): (&'a str, &&'a str)| match word.split_once('=') {
        _ if word.starts_with('-') && is_name(word) => ("", *word),
        // Base64 ends in `=`.
        Some(pair) if is_name(pair.0) && (word.starts_with('-') || !sounds_secret(flag)) => pair,
        _ => (flag, *word),
    };
    std::iter::once("").chain(flags).zip(command).map(named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_secret_part_of_a_value_is_found() {
        for (name, value, secrets) in [
            ("GITHUB_TOKEN", "ghp_abcdef", &["ghp_abcdef"][..]),
            ("apiKey", "k=1", &["k=1"]),
            ("AWS_SECRET_ACCESS_KEY", "/Jalr/XUtnFEMI", &["/Jalr/XUtnFEMI"]),
            ("Authorization", "Bearer abc.def", &["abc.def"]),
            ("--header", "Authorization: Basic dXNlcjpwdw==", &["dXNlcjpwdw=="]),
            ("HEADERS", r#"{"Authorization": "Bearer ntn_123", "Version": "1"}"#, &["ntn_123"]),
            ("", "postgres://me:p@ss@db/app?sslkey=./k&password=hunter2", &["p@ss", "hunter2"]),
            ("url", "https://mcp.example.com/s/Zm9vYmFy0123456789abcd/mcp", &["Zm9vYmFy0123456789abcd"]),
            ("Authorization", "Bearer ${TOKEN}", &[]),
            ("url", "https://me:${PASSWORD}@example.com/?key=${KEY:-none}", &[]),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key.json", &[]),
            ("MYSQL_PW", "hunter2pw", &["hunter2pw"]),
            ("SLACK_WEBHOOK_URL", "https://example.com/a", &["https://example.com/a"]),
            ("DB", "postgres://u:ab/cd9xyz@db/app", &["ab/cd9xyz"]),
            ("DB", "https://example.com:8443/@scope/name", &[]),
            ("DB", "Server=db;Password=my secret1", &["my secret1"]),
            ("USE_AUTH", "false", &[]),
            ("--no-auth", "streamable", &[]),
            ("PAGE_ID", "0123456789abcdef0123456789abcdef", &[]),
            ("--from", "git+https://example.com/a@0123456789abcdef0123456789", &[]),
            ("", "@modelcontextprotocol/server-filesystem", &[]),
        ] {
            let found: Vec<_> = find(name, value).into_iter().map(|place| &value[place]).collect();
            assert_eq!(found, secrets, "{name} {value}");
        }
    }

    #[test]
    fn a_word_of_a_command_goes_by_its_flag() {
        let words = ["run", "-e", "A=b", "--key", "YQ==", "--token=x", "--header", "Auth: YQ=="];
        let values =
            [("", "run"), ("", "-e"), ("A", "b"), ("", "--key"), ("--key", "YQ=="), ("--token", "x")];
        assert_eq!(
            named_words(&words),
            [&values[..], &[("", "--header"), ("--header", "Auth: YQ==")]].concat()
        );
    }
}
