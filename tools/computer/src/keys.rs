//! What an xterm sends for each key.

use noodle::{Error, Result};

const FUNCTION_KEYS: [&str; 12] =
    ["OP", "OQ", "OR", "OS", "[15~", "[17~", "[18~", "[19~", "[20~", "[21~", "[23~", "[24~"];

/// A full-screen program asks for `application_cursor`, and then expects other codes for the arrows.
pub fn encode(key: &str, application_cursor: bool) -> Result<String> {
    let name = key.to_ascii_lowercase();
    let cursor = |letter| format!("\x1b{}{letter}", if application_cursor { 'O' } else { '[' });
    let other = || match name.split_once(['+', '-']).map(|(modifier, letter)| (modifier, letter.as_bytes())) {
        Some(("ctrl" | "control", [letter @ (b'@'..=b'_' | b'a'..=b'z')])) => {
            Some(char::from(letter & 0x1f).into())
        }
        Some(("alt", [letter])) => Some(format!("\x1b{}", char::from(*letter))),
        _ => Some(format!(
            "\x1b{}",
            FUNCTION_KEYS.get(name.strip_prefix('f')?.parse::<usize>().ok()?.checked_sub(1)?)?
        )),
    };
    Ok(match name.trim_start_matches("arrow") {
        "enter" | "return" => "\r".into(),
        "tab" => "\t".into(),
        "space" => " ".into(),
        "escape" | "esc" => "\x1b".into(),
        "backspace" => "\x7f".into(),
        "delete" => "\x1b[3~".into(),
        "pageup" => "\x1b[5~".into(),
        "pagedown" => "\x1b[6~".into(),
        "up" => cursor('A'),
        "down" => cursor('B'),
        "right" => cursor('C'),
        "left" => cursor('D'),
        "home" => cursor('H'),
        "end" => cursor('F'),
        _ => other().ok_or_else(|| {
            Error::new(format!(
                "{key:?} is not a key, so nothing was typed. Use one such as Enter, Up or Ctrl+C, or `text`."
            ))
        })?,
    })
}
