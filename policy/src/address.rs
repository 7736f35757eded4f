//! The one way in which URLs and hosts are read, so that what is checked is what is sent.

use std::borrow::Cow;

use url::{Host, Url};

use crate::ids::lower_case;

/// International host names take more than linear time to encode, and nothing real is this long.
pub(crate) const MAX_URL_BYTES: usize = 64 << 10;

/// Parses a URL, and drops the final dots of its host, which name the same machine.
pub(crate) fn parse(text: &str) -> Result<Url, String> {
    if text.len() > MAX_URL_BYTES {
        return Err(format!("it is longer than {} KiB", MAX_URL_BYTES >> 10));
    }
    let mut url = Url::parse(text).map_err(|error| error.to_string())?;
    if let Some(host) = url.domain().filter(|host| host.ends_with('.')) {
        let host = host.trim_end_matches('.').to_owned();
        url.set_host(Some(&host)).map_err(|error| error.to_string())?;
    }
    Ok(url)
}

/// Parses an http or https URL.
pub(crate) fn parse_web(text: &str) -> Result<Url, String> {
    let url = parse(text)?;
    if matches!(url.scheme(), "http" | "https") { Ok(url) } else { Err("it has another scheme".to_owned()) }
}

/// An assigned host, spelled as a parsed URL would spell it.
pub(crate) fn host_pattern(entry: &str) -> Cow<'_, str> {
    let entry = entry.trim_end_matches('.');
    if entry.is_ascii() && !entry.starts_with('[') {
        return lower_case(entry);
    }
    Host::parse(entry).map_or(entry.into(), |host| host.to_string().into())
}

/// A URL's path with needless escapes undone, so that `/%61dmin` reads as `/admin`.
pub(crate) fn plain_path(url: &Url) -> String {
    let mut pieces = url.path().split('%');
    let mut path = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escape = piece
            .split_at_checked(2)
            .filter(|(digits, _)| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let decoded = escape.and_then(|(digits, rest)| {
            Some((char::from(u8::from_str_radix(digits, 16).ok()?), digits, rest))
        });
        match decoded {
            Some((c, _, rest)) if c.is_ascii_alphanumeric() || "-._~".contains(c) => {
                path.extend([c].into_iter().chain(rest.chars()))
            }
            Some((_, digits, rest)) => path.extend(["%", &digits.to_ascii_uppercase(), rest]),
            None => path.extend(["%", piece]),
        }
    }
    path
}
