//! Shows a bot's or a server's text to a person with nothing concealed.

use std::borrow::Cow;

/// The text with each character that is invisible, or that moves the cursor or reorders its neighbours, written
/// as a JSON escape. JSON text stays JSON with the same meaning.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_concealing) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\t' => shown.push_str("\\t"),
            c if is_concealing(c) => {
                shown.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
            }
            c => shown.push(c),
        }
    }
    shown.into()
}

/// Controls, spaces other than the plain one, and Unicode's default-ignorable code points and non-characters.
fn is_concealing(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}' | '\u{fffe}'..='\u{ffff}' | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn concealing_characters_become_escapes_and_json_keeps_its_meaning() {
        let text = "é\u{1b}[2K\r\n\u{202e}\u{e0041}";
        assert_eq!(visible(text), r"é\u001b[2K\u000d\n\u202e\udb40\udc41");
        let json = serde_json::to_string(text).unwrap();
        assert_eq!(serde_json::from_str::<String>(&visible(&json)).unwrap(), text);
    }
}
