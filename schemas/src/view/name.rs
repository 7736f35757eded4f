//! The name under which a model calls a tool.

use sha2::{Digest, Sha256};

const MAX_LENGTH: usize = 64;
const HASH_DIGITS: usize = 12;
const HASH_MARKER: &str = "-x";

/// `PROVIDER__TOOL`, or just the tool's name, within `^[a-zA-Z0-9_-]{1,64}$`.
///
/// A name that does not fit is cut, has its other characters replaced, and ends in a hash of the original.
/// So does one that already ends like that, which could otherwise pass for another tool.
pub fn tool_name(prefix: Option<&str>, tool: &str) -> String {
    let name = prefix.map_or_else(|| tool.to_owned(), |prefix| format!("{prefix}__{tool}"));
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let ends_in_hash = name
        .rsplit_once(HASH_MARKER)
        .is_some_and(|(_, end)| end.len() == HASH_DIGITS && end.bytes().all(|b| b.is_ascii_hexdigit()));
    if (1..=MAX_LENGTH).contains(&name.len()) && name.chars().all(is_allowed) && !ends_in_hash {
        return name;
    }
    let room = MAX_LENGTH - HASH_MARKER.len() - HASH_DIGITS;
    let stem: String = name.chars().map(|c| if is_allowed(c) { c } else { '_' }).take(room).collect();
    let hash: String =
        Sha256::digest(&name).iter().take(HASH_DIGITS / 2).map(|b| format!("{b:02x}")).collect();
    format!("{stem}{HASH_MARKER}{hash}")
}
