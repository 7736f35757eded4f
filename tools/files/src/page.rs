//! Cuts long output, and says how to get the rest.

use std::borrow::Cow;

/// Clients cut or refuse results that are much longer.
pub const MAX_BYTES: usize = 64 << 10;
pub const MAX_LINES: usize = 2000;

/// The lines after the first `skip`, as many as fit, or `none` if there are no lines at all.
pub fn page(lines: impl Iterator<Item = String>, skip: usize, none: &str) -> String {
    let mut text = String::new();
    for (count, line) in lines.skip(skip).enumerate() {
        if count == MAX_LINES || (count > 0 && text.len() + line.len() > MAX_BYTES) {
            return text
                + &format!("[Cut. For the rest, call again with skip={}, or ask for less.]\n", skip + count);
        }
        text += &line;
        text.push('\n');
    }
    match (text.is_empty(), skip) {
        (true, 0) => format!("[{none}]\n"),
        (true, _) => format!("[There is nothing after the first {skip} lines.]\n"),
        (false, _) => text,
    }
}

/// A file's name, quoted if it could otherwise pass for several lines.
pub fn name(name: &str) -> Cow<'_, str> {
    if name.contains(char::is_control) { format!("{name:?}").into() } else { name.into() }
}
