//! An applet's log, in terms of its files.

use noodle_shared_chromium::{Entry, quoted};

use crate::files::Server;

const MAX_BYTES: usize = 40_000;

pub fn is_error(entry: &Entry) -> bool {
    matches!(entry.level.as_str(), "error" | "exception" | "assert")
}

/// As many entries as one result holds.
pub fn lines(entries: impl IntoIterator<Item = Entry>, server: &Server, is_numbered: bool) -> String {
    let (mut text, mut last) = (String::new(), 0);
    for entry in entries {
        if text.len() > MAX_BYTES {
            return text
                + &if is_numbered {
                    format!("[More: ask for those after {last}.]")
                } else {
                    "[There are more.]".into()
                };
        }
        let number = if is_numbered { format!("{} ", entry.number) } else { String::new() };
        text += &format!("{number}{}\n", line(&entry, server));
        last = entry.number;
    }
    text.trim_end().to_owned()
}

fn line(entry: &Entry, server: &Server) -> String {
    let (files, path_of) = (server.files(), |url: &str| server.path_of(&url.parse().ok()?));
    let text = match entry.request.as_deref().map(|url| (url, path_of(url))) {
        None => quoted(&entry.text, usize::MAX),
        Some((url, None)) => format!("{} cannot be loaded: an applet has no network.", quoted(url, 300)),
        Some((_, Some(path))) => match files.read(&path) {
            Ok(_) => format!("{} did not load: {}.", quoted(&path, 300), entry.text),
            Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => quoted(&error.to_string(), 300),
            Err(_) => format!("{} is not a file of this applet.", quoted(&path, 300)),
        },
    };
    let Some(file) = entry.file.as_deref().and_then(path_of) else {
        return format!("{}: {text}", entry.level);
    };
    // Chromium gives no line for what a style sheet asks for.
    let mention = || {
        let name = entry.request.as_deref()?.trim_end_matches('/').rsplit('/').next()?;
        let index =
            String::from_utf8_lossy(&files.read(&file).ok()?).lines().position(|line| line.contains(name));
        u32::try_from(index? + 1).ok()
    };
    let line = entry.line.filter(|line| *line > 0).or_else(mention).map(|line| format!(":{line}"));
    format!("{}{}: {}: {text}", files.name_of(&file).escape_debug(), line.unwrap_or_default(), entry.level)
}
