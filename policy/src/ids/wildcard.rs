//! Matching one id against one assignment with `*` in it.

/// The text before the first star and after the last.
pub(super) fn fixed_ends(pattern: &str) -> (&[u8], &[u8]) {
    let is_star = |byte: &u8| *byte == b'*';
    let bytes = pattern.as_bytes();
    (bytes.split(is_star).next().unwrap_or_default(), bytes.rsplit(is_star).next().unwrap_or_default())
}

pub(super) fn matches(pattern: &str, id: &str) -> bool {
    let (start, end) = fixed_ends(pattern);
    let stars = pattern.as_bytes().get(start.len()..pattern.len() - end.len());
    match (stars, id.as_bytes().strip_prefix(start).and_then(|id| id.strip_suffix(end))) {
        (Some(b"*"), Some(text)) => text.iter().copied().all(is_plain) && can_stand_alone(text),
        (Some([b'*', rest @ ..]), Some(text)) => matches_several(rest, text),
        _ => false,
    }
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-')
}

fn can_stand_alone(text: &[u8]) -> bool {
    !matches!(text, b"" | b"." | b"..")
}

/// Matches a star followed by `pattern`, in one pass over the text for each star.
fn matches_several(pattern: &[u8], text: &[u8]) -> bool {
    let mut starts = vec![0];
    for piece in pattern.split(|byte| *byte == b'*') {
        let mut waiting = starts.into_iter().peekable();
        starts = Vec::new();
        // Within a run of plain bytes, the earliest start can stand for whatever a later one can.
        let mut earliest = None;
        for (offset, byte) in text.iter().enumerate() {
            earliest = earliest.or(waiting.next_if_eq(&offset)).filter(|_| is_plain(*byte));
            if earliest.and_then(|start| text.get(start..=offset)).is_some_and(can_stand_alone)
                && text.get(offset + 1..).is_some_and(|rest| rest.starts_with(piece))
            {
                starts.push(offset + 1 + piece.len());
            }
        }
    }
    starts.last() == Some(&text.len())
}
