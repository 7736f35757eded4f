//! One GET request, with the redirects that stay on its host.

use std::{error::Error as _, time::Duration};

use noodle::{Error, Result};
use noodle_shared_address::Reach;
use reqwest::{Client, Response, Url, header, redirect};

const MAX_REDIRECTS: usize = 10;
const MAX_SILENCE: Duration = Duration::from_secs(30);

pub enum Answer {
    /// With any status but a redirect's.
    Here(Response),
    /// A sentence for the bot. The broker decides on the new address when the bot asks for it.
    Elsewhere(String),
}

pub async fn get(url: &str, reach: &Reach, encoding: &'static str) -> Result<Answer> {
    let mut url = Url::parse(url)?;
    for _ in 0..=MAX_REDIRECTS {
        let request = client(&url, reach).await?.get(url.clone()).header(header::ACCEPT_ENCODING, encoding);
        let response = request.send().await.map_err(failure)?;
        let location =
            response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
        let Some(location) = location else { return Ok(Answer::Here(response)) };
        let next = url
            .join(&String::from_utf8_lossy(location.as_bytes()))
            .map_err(|error| Error::new(format!("The server redirects to a malformed address: {error}.")))?;
        if !stays(&url, &next) {
            return Ok(Answer::Elsewhere(format!(
                "This redirects to {next} . To follow, call again with that url."
            )));
        }
        url = next;
    }
    Err(Error::new(format!(
        "The server redirected more than {MAX_REDIRECTS} times. It may insist on cookies."
    )))
}

/// More of the body: all that is left, or at least `enough` bytes.
pub async fn read(response: &mut Response, enough: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < enough
        && let Some(chunk) = response.chunk().await.map_err(failure)?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Whether a redirect keeps the host, and any encryption.
fn stays(from: &Url, to: &Url) -> bool {
    from.host() == to.host() && (to.scheme() == "https" || to.scheme() == from.scheme())
}

/// A client that can connect only to the vetted addresses of this URL.
async fn client(url: &Url, reach: &Reach) -> Result<Client> {
    let host = url.host_str().unwrap_or_default();
    let addresses = reach.resolve(host, url.port_or_known_default().unwrap_or_default()).await?;
    let builder = Client::builder()
        .resolve_to_addrs(host, &addresses)
        // A proxy would resolve the name again.
        .no_proxy()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("Noodle/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(MAX_SILENCE)
        .read_timeout(MAX_SILENCE);
    // Reading the system's certificates takes longer than a request to a near server.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build().map_err(failure)
}

/// reqwest's own message says only that something failed. The innermost one says what.
fn failure(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last().unwrap_or(&error);
    Error::new(format!("The request failed: {cause}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_followed_only_on_its_host_and_never_out_of_encryption() {
        for (from, to, expected) in [
            ("http://a.test/", "https://a.test/b", true),
            ("https://a.test/", "https://A.test:8443/b", true),
            ("https://a.test/", "http://a.test/", false),
            ("https://a.test/", "https://www.a.test/", false),
            ("https://a.test/", "https://a.test@b.test/", false),
            ("http://a.test/", "ftp://a.test/", false),
        ] {
            assert_eq!(stays(&from.parse().unwrap(), &to.parse().unwrap()), expected, "{from} to {to}");
        }
    }
}
