//! Printing that survives a closed pipe, and keeps other people's text from steering the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::OnceLock,
};

use noodle_schemas::visible;

static LOST: OnceLock<io::Error> = OnceLock::new();

/// A line on standard output. False if it was not written.
pub fn line(text: impl Display) -> bool {
    let Err(error) = writeln!(io::stdout(), "{text}") else { return true };
    if error.kind() != io::ErrorKind::BrokenPipe {
        LOST.get_or_init(|| error);
    }
    false
}

/// Why a line was lost that somebody wanted, as on a full disk.
pub fn lost() -> Option<&'static io::Error> {
    LOST.get()
}

/// Lines on standard error. They often quote a server.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", indented(&text.to_string(), ""));
}

/// Data on one line of standard output.
pub fn json(data: &impl serde::Serialize) -> bool {
    line(visible(&serde_json::to_string(data).unwrap_or_default()))
}

/// Someone else's text, each line indented, with nothing concealed.
pub fn indented(text: &str, indent: &str) -> String {
    text.split('\n').map(|line| format!("{indent}{}", visible(line))).collect::<Vec<_>>().join("\n")
}

/// A word for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}

/// A time as the person's clock shows it.
pub fn local(time: jiff::Timestamp) -> String {
    time.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// `1 bot`, `2 bots`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
