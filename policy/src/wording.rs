//! Putting other people's text into messages: cut short, and with a guess at what was meant.

use std::borrow::Cow;

use noodle_schemas::{Refusal, RefusalCode};

/// At most `most` bytes of the text, and `…` if there was more.
pub(crate) fn cut(text: &str, most: usize) -> Cow<'_, str> {
    match text.get(..text.floor_char_boundary(most)) {
        Some(start) if start.len() < text.len() => format!("{start}…").into(),
        _ => text.into(),
    }
}

/// A value in quotes, short, with control characters made visible.
pub(crate) fn quoted(text: &str) -> String {
    let text = cut(text, 100);
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        ["\"", &text, "\""].concat()
    } else {
        format!("{text:?}")
    }
}

/// How a sentence begins that is about the argument at `pointer`.
pub(crate) fn argument(pointer: &str) -> String {
    if pointer.is_empty() { "The input".to_owned() } else { format!("The argument {}", quoted(pointer)) }
}

/// A refusal at a pointer, which a caller's huge key cannot make huge.
pub(crate) fn refusal(code: RefusalCode, mut pointer: String, message: String) -> Refusal {
    if let Cow::Owned(short) = cut(&pointer, 1024) {
        pointer = short;
    }
    Refusal { code, pointer, check: None, message }
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let word = cut(word, 100).to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, &cut(candidate, 100).to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (distance(candidate), candidate))
        .filter(|(distance, _)| *distance <= word.len().div_ceil(3))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The nearest candidate as a question, or else the first few of them.
pub(crate) fn suggest(word: &str, candidates: &[&str]) -> String {
    const SHOWN: usize = 20;
    if let Some(nearest) = nearest(word, candidates.iter().copied()) {
        return format!("did you mean `{}`?", cut(nearest, 100));
    }
    let names: Vec<_> = candidates.iter().take(SHOWN).map(|name| format!("`{}`", cut(name, 100))).collect();
    match candidates.len() {
        0 => "there are none to choose from".to_owned(),
        1..=SHOWN => format!("choose from {}", names.join(", ")),
        _ => format!("choose from {}, …", names.join(", ")),
    }
}
