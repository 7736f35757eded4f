//! What a Chromium's pages reach: the web through a proxy, or one origin that is served from here.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use chromiumoxide_cdp::cdp::browser_protocol::{
    fetch::{FailRequestParams, FulfillRequestParams, HeaderEntry},
    network::ErrorReason,
};
use url::Url;

use crate::{event::Request, pipe::Session};

/// What pages reach.
#[derive(Clone)]
pub enum Network {
    /// What a proxy lets through. Pages can download files.
    Proxied(Arc<dyn Router>),
    /// One origin. Pages keep a log.
    Served(Arc<dyn Origin>),
}

/// A SOCKS5 proxy, through which every connection goes.
pub trait Router: Send + Sync {
    /// Its port on 127.0.0.1.
    fn port(&self) -> u16;

    /// Why the last connection for this URL failed, if it did.
    fn failure(&self, url: &Url) -> Option<String>;
}

/// Answers a page's requests.
pub trait Origin: Send + Sync {
    /// The answer for a URL, or `None` for one of another origin. It may block.
    fn get(&self, url: &Url) -> Option<Response>;
}

/// An answer from an [`Origin`].
pub struct Response {
    /// Its HTTP status.
    pub status: u16,
    /// Its `Content-Type`.
    pub media_type: String,
    /// Its content.
    pub body: Vec<u8>,
}

impl Network {
    /// Chromium looks up no name and sends no UDP, so nothing goes around the proxy.
    pub(crate) fn flags(&self) -> Vec<String> {
        let mut flags =
            vec!["--disable-quic".into(), "--webrtc-ip-handling-policy=disable_non_proxied_udp".into()];
        match self {
            Self::Proxied(router) => flags.extend([
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into(),
                format!("--proxy-server=socks5://127.0.0.1:{}", router.port()),
                "--proxy-bypass-list=<-loopback>".into(),
            ]),
            Self::Served(_) => {
                flags.extend(["--host-resolver-rules=MAP * ~NOTFOUND".into(), "--no-proxy-server".into()])
            }
        }
        flags
    }

    /// Says why a page did not load.
    pub(crate) fn explain(&self, url: &str, code: &str) -> String {
        let reason = match self {
            Self::Proxied(router) if code.contains("SOCKS") => {
                url.parse().ok().and_then(|url| router.failure(&url))
            }
            _ => None,
        };
        let reason = reason.unwrap_or_else(|| match code {
            "net::ERR_UNSAFE_REDIRECT" => "It redirects to something other than http or https.".into(),
            _ => format!("Chromium says {code}."),
        });
        format!("{} did not load. {reason}", crate::shortened(url, 300))
    }

    /// Answers an intercepted request.
    pub(crate) fn serve(&self, session: Session, id: String, request: Request, is_page: bool) {
        let Self::Served(origin) = self.clone() else { return };
        tokio::task::spawn_blocking(move || {
            let Some(response) = request.url.parse().ok().and_then(|url| origin.get(&url)) else {
                // An aborted navigation leaves the page as it is.
                let reason = if is_page { ErrorReason::Aborted } else { ErrorReason::BlockedByClient };
                return session.tell(FailRequestParams::new(id, reason));
            };
            let (status, body) = match request.method.as_str() {
                "GET" | "HEAD" => (response.status, response.body),
                _ => (405, b"There is no server: files can only be read.".into()),
            };
            let headers = [("Content-Type", response.media_type.as_str()), ("Cache-Control", "no-store")];
            session.tell(FulfillRequestParams {
                response_headers: Some(headers.map(|(name, value)| HeaderEntry::new(name, value)).into()),
                body: Some(BASE64_STANDARD.encode(body).into()),
                ..FulfillRequestParams::new(id, status)
            });
        });
    }
}
