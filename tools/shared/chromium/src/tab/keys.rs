//! From a key's name to its events, on a US keyboard.

use chromiumoxide_cdp::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType};
use noodle::Result;

use crate::{failure, pipe::Session, quoted};

const SHIFT: i64 = 8;
/// Each with its bit in an event, and its key code.
const MODIFIERS: [(&str, i64, u8); 4] =
    [("Alt", 1, 18), ("Control", 2, 17), ("Meta", 4, 91), ("Shift", SHIFT, 16)];
const NAMED: [(&str, u8); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Insert", 45),
    ("Delete", 46),
];
const ALIASES: [(&str, &str); 5] =
    [("Ctrl", "Control"), ("Cmd", "Meta"), ("Esc", "Escape"), ("Return", "Enter"), ("Space", " ")];
/// Each with what it types without and with Shift, and its key code.
const PUNCTUATION: [(&str, &str, u8); 12] = [
    ("Space", " ", 32),
    ("Semicolon", ";:", 186),
    ("Equal", "=+", 187),
    ("Comma", ",<", 188),
    ("Minus", "-_", 189),
    ("Period", ".>", 190),
    ("Slash", "/?", 191),
    ("Backquote", "`~", 192),
    ("BracketLeft", "[{", 219),
    ("Backslash", "\\|", 220),
    ("BracketRight", "]}", 221),
    ("Quote", "'\"", 222),
];

#[derive(Debug, PartialEq)]
struct Stroke {
    key: String,
    code: String,
    number: u8,
    text: Option<String>,
    /// The modifiers that are down with it.
    held: i64,
}

/// Presses the keys of a chord in order, and lets go in reverse. All is sent at once, so no key stays down.
pub(super) async fn press(session: &Session, chord: &str) -> Result<()> {
    let strokes = parse(chord).ok_or_else(|| {
        let names = NAMED.map(|(name, _)| name).join(", ");
        failure!(
            "{} is not a key. Give one character, F1 to F12, Space, {names}, after any of Control+, Shift+, Alt+ and \
             Meta+. For text, use `fill`.",
            quoted(chord, 40)
        )
    })?;
    let event = |stroke: &Stroke, kind, text| {
        session.call(DispatchKeyEventParams {
            key: Some(stroke.key.clone()),
            code: Some(stroke.code.clone()),
            windows_virtual_key_code: Some(stroke.number.into()),
            modifiers: Some(stroke.held),
            text,
            ..DispatchKeyEventParams::new(kind)
        })
    };
    let down = strokes.iter().map(|stroke| event(stroke, DispatchKeyEventType::KeyDown, stroke.text.clone()));
    let up = strokes.iter().rev().map(|stroke| event(stroke, DispatchKeyEventType::KeyUp, None));
    let sent: Vec<_> = down.chain(up).collect();
    futures_util::future::try_join_all(sent).await.map(drop)
}

fn parse(chord: &str) -> Option<Vec<Stroke>> {
    let (mut strokes, mut held, mut rest) = (Vec::new(), 0, chord);
    while let Some((name, after)) = rest.split_once('+').filter(|(name, _)| !name.is_empty()) {
        let (name, bit, number) =
            MODIFIERS.into_iter().find(|own| own.0.eq_ignore_ascii_case(spelled(name)))?;
        (held, rest) = (held | bit, after);
        strokes.push(Stroke { key: name.into(), code: format!("{name}Left"), number, text: None, held });
    }
    let name = spelled(rest);
    let functions = (1..=12).map(|number| (format!("F{number}"), 111 + number));
    let mut named = NAMED.into_iter().map(|(name, number)| (name.to_owned(), number)).chain(functions);
    let (key, code, number, text) = match named.find(|(own, _)| own.eq_ignore_ascii_case(name)) {
        Some((name, number)) => (name.clone(), name, number, (number == 13).then(|| "\r".into())),
        None => {
            let character = name.parse::<char>().ok()?;
            let key = if held & SHIFT == 0 { character } else { character.to_ascii_uppercase() };
            let (code, number) = place(key);
            (key.into(), code, number, Some(key.into()))
        }
    };
    strokes.push(Stroke { key, code, number, text: text.filter(|_| held & !SHIFT == 0), held });
    Some(strokes)
}

fn spelled(name: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, own)| own)
}

fn place(character: char) -> (String, u8) {
    match character.to_ascii_uppercase() {
        letter @ 'A'..='Z' => (format!("Key{letter}"), letter as u8),
        digit @ '0'..='9' => (format!("Digit{digit}"), digit as u8),
        other => (PUNCTUATION.iter().find(|own| own.1.contains(other)))
            .map(|(code, _, number)| ((*code).to_owned(), *number))
            .unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_chord_is_its_modifiers_and_then_one_key() {
        for (chord, key, number, text, held) in [
            ("enter", "Enter", 13, Some("\r"), 0),
            ("Ctrl+a", "a", 65, None, 2),
            ("Shift+a", "A", 65, Some("A"), 8),
            ("Control+Shift++", "+", 187, None, 10),
            ("Space", " ", 32, Some(" "), 0),
            ("F12", "F12", 123, None, 0),
            ("é", "é", 0, Some("é"), 0),
        ] {
            let last = parse(chord).unwrap().pop().unwrap();
            assert_eq!((&*last.key, last.number, last.text.as_deref(), last.held), (key, number, text, held));
        }
        for chord in ["", "hello", "Control+", "a+b", "F13"] {
            assert_eq!(parse(chord), None, "{chord}");
        }
    }
}
