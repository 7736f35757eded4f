//! Small pieces that several pages show.

use jiff::Timestamp;
use maud::{Markup, html};
use noodle_schemas::visible;

/// A bot's or a server's text, in which each character that could hide or reorder something is a marked escape.
pub fn exact(text: &str) -> Markup {
    let conceals = |c: char| {
        !matches!(c, '\n' | '\t' | ' '..='~') && visible(c.encode_utf8(&mut [0; 4])).starts_with('\\')
    };
    html! {
        @for run in text.split_inclusive(conceals) {
            @let (plain, last) = run.split_at(run.strip_suffix(conceals).unwrap_or(run).len());
            (plain)
            @if !last.is_empty() { mark title="An invisible character" { (visible(last)) } }
        }
    }
}

/// The script puts it on the reader's clock.
pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(time.strftime("%FT%TZ")) { (time.strftime("%F %T UTC")) } }
}

/// A bot's or a person's first letter, in a colour that the name decides.
pub fn avatar(name: &str) -> Markup {
    let hue = name.bytes().fold(0_u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())) % 6;
    html! { span class={ "avatar hue" (hue) } aria-hidden="true" { (name.chars().next().unwrap_or('?')) } }
}

/// Each outcome in the record, with its tone and its label.
pub const OUTCOMES: [(&str, &str, &str); 7] = [
    ("ok", "good", "Done"),
    ("refused", "bad", "Refused"),
    ("waiting", "warn", "Held"),
    ("failed", "warn", "Failed"),
    ("withheld", "bad", "Withheld"),
    ("cancelled", "plain", "Cancelled"),
    ("started", "plain", "Started"),
];

pub fn outcome(word: &str) -> Markup {
    let known = OUTCOMES.into_iter().find(|(own, ..)| *own == word);
    known.map_or_else(|| pill("plain", word), |(_, tone, label)| pill(tone, label))
}

pub fn pill(tone: &str, label: &str) -> Markup {
    html! { span class={ "pill " (tone) } { (label) } }
}

pub fn duration(microseconds: i64) -> String {
    match microseconds as f64 / 1000.0 {
        milliseconds if milliseconds < 1000.0 => format!("{milliseconds:.1} ms"),
        milliseconds => format!("{:.1} s", milliseconds / 1000.0),
    }
}
