//! A collection on a CalDAV server (RFC 4791). A document's name is its path there.

use std::{error::Error as _, net::IpAddr, time::Duration};

use noodle::{Error, Result, Secret};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, header, redirect};
use roxmltree::Node;

use super::{Expected, Fetched, MAX_BYTES, Tagged, conflict};
use crate::fail;

const DAV: &str = "DAV:";
const CALDAV: &str = "urn:ietf:params:xml:ns:caldav";
/// How many documents one request asks for.
const BATCH: usize = 200;

pub(crate) struct CalDav {
    url: Url,
    account: Option<(Secret, Secret)>,
    client: Client,
}

impl CalDav {
    pub fn new(url: &str, account: Option<(Secret, Secret)>) -> Result<Self> {
        let url = Url::parse(&format!("{}/", url.trim_end_matches('/')))
            .map_err(|error| Error::new(format!("The operator's `url` is malformed: {error}.")))?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local =
            host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let is_plain = url.scheme() == "http";
        if account.is_some() && is_plain && !is_local {
            return fail(
                "The password would cross the network in the clear. The operator must give an https `url`.",
            );
        }
        let mut client =
            Client::builder().redirect(redirect::Policy::none()).timeout(Duration::from_secs(60));
        if is_plain {
            client = client.no_proxy().tls_certs_only([]);
        }
        Ok(Self { url, account, client: client.build().map_err(failure)? })
    }

    pub fn list(&self) -> Result<Vec<Tagged>> {
        let query = format!("<propfind xmlns='{DAV}'><prop><resourcetype/><getetag/></prop></propfind>");
        let text = self.query("PROPFIND", query)?;
        let answer = xml(&text)?;
        let is = |response: Node, kind| {
            find(response, (DAV, "resourcetype")).is_some_and(|kinds| find(kinds, kind).is_some())
        };
        // A wrong address must not pass for an empty calendar.
        let is_itself = |response: &Node| {
            self.tagged(*response).is_some_and(|(name, _)| depth(&name) == depth(self.url.path()))
        };
        if !responses(&answer).filter(is_itself).any(|response| is(response, (CALDAV, "calendar"))) {
            return fail("The operator's `url` is not that of one calendar or list on the server.");
        }
        let documents = responses(&answer).filter(|response| !is(*response, (DAV, "collection")));
        Ok(documents.filter_map(|response| self.tagged(response)).collect())
    }

    pub fn fetch(&self, wanted: &[Tagged]) -> Result<Vec<Fetched>> {
        let mut fetched = Vec::new();
        for batch in wanted.chunks(BATCH) {
            // In a URL's path, nothing else that XML minds is left unescaped.
            let names: String = batch
                .iter()
                .map(|(name, _)| format!("<href>{}</href>", name.replace('&', "&amp;")))
                .collect();
            let query = format!(
                "<c:calendar-multiget xmlns='{DAV}' xmlns:c='{CALDAV}'><prop><getetag/><c:calendar-data/></prop>\
                 {names}</c:calendar-multiget>"
            );
            let text = self.query("REPORT", query)?;
            let answer = xml(&text)?;
            let read =
                |response| Some((self.tagged(response)?, find(response, (CALDAV, "calendar-data"))?.text()?));
            let sent: Vec<_> = responses(&answer).filter_map(read).collect();
            for (name, _) in batch {
                fetched.push(match sent.iter().find(|((own, _), _)| own == name) {
                    // XML drops carriage returns.
                    Some((tagged, text)) => (
                        tagged.clone(),
                        Ok(text.lines().flat_map(|line| [line, "\r\n"]).collect::<String>().into()),
                    ),
                    None => ((name.clone(), None), Err("the server did not send it".into())),
                });
            }
        }
        Ok(fetched)
    }

    pub fn create(&self, name: &str, bytes: &[u8]) -> Result<Tagged> {
        let name = self.url.join(name)?.path().to_owned();
        let (tag, _) = self.send(self.put(&name, bytes).header(header::IF_NONE_MATCH, "*"))?;
        Ok((name, tag))
    }

    pub fn replace(&self, old: Expected, bytes: Option<&[u8]>) -> Result<()> {
        let Some(tag) = old.tag else {
            return fail("The server gives no ETag, so a change could overwrite someone else's.");
        };
        let request =
            bytes.map_or_else(|| self.request(Method::DELETE, old.name), |bytes| self.put(old.name, bytes));
        self.send(request.header(header::IF_MATCH, tag)).map(drop)
    }

    /// Only the path is taken, so the account goes to no other server, whatever this one says.
    fn tagged(&self, response: Node) -> Option<Tagged> {
        let text = |name| find(response, (DAV, name))?.text().map(str::trim);
        Some((self.url.join(text("href")?).ok()?.path().to_owned(), text("getetag").map(str::to_owned)))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.url.clone();
        url.set_path(path);
        let request = self.client.request(method, url);
        match &self.account {
            Some((name, password)) => request.basic_auth(name.expose(), Some(password.expose())),
            None => request,
        }
    }

    fn put(&self, path: &str, bytes: &[u8]) -> RequestBuilder {
        self.request(Method::PUT, path)
            .header(header::CONTENT_TYPE, "text/calendar; charset=utf-8")
            .body(bytes.to_vec())
    }

    fn query(&self, method: &str, body: String) -> Result<String> {
        let request = self.request(method.parse()?, self.url.path()).header("Depth", "1");
        let (_, answer) =
            self.send(request.header(header::CONTENT_TYPE, "application/xml; charset=utf-8").body(body))?;
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }

    /// The answer's ETag and body.
    fn send(&self, request: RequestBuilder) -> Result<(Option<String>, Vec<u8>)> {
        tokio::runtime::Handle::current().block_on(async {
            let mut response = request.send().await.map_err(failure)?;
            let advice = match response.status() {
                status if status.is_success() => None,
                StatusCode::PRECONDITION_FAILED => return Err(conflict()),
                StatusCode::UNAUTHORIZED => Some(" The operator must check `username` and `password`."),
                StatusCode::FORBIDDEN => {
                    Some(" The account may not do that, or the collection does not take it.")
                }
                status if status == StatusCode::NOT_FOUND || status.is_redirection() => {
                    Some(" The operator must check `url`.")
                }
                _ => Some(""),
            };
            if let Some(advice) = advice {
                return fail(format!("The CalDAV server answered {}.{advice}", response.status()));
            }
            let tag =
                response.headers().get(header::ETAG).and_then(|tag| Some(tag.to_str().ok()?.to_owned()));
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(failure)? {
                body.extend_from_slice(&chunk);
                if body.len() as u64 > MAX_BYTES {
                    return fail(format!("The CalDAV server's answer is over {} MiB.", MAX_BYTES >> 20));
                }
            }
            Ok((tag, body))
        })
    }
}

/// Servers escape paths in their own ways, but keep the slashes.
fn depth(path: &str) -> usize {
    path.split('/').filter(|segment| !segment.is_empty()).count()
}

fn xml(text: &str) -> Result<roxmltree::Document<'_>> {
    roxmltree::Document::parse(text)
        .map_err(|error| Error::new(format!("The server's answer is not CalDAV: {error}.")))
}

fn responses<'a>(answer: &'a roxmltree::Document) -> impl Iterator<Item = Node<'a, 'a>> {
    answer.root_element().children().filter(|node| node.has_tag_name((DAV, "response")))
}

fn find<'a>(node: Node<'a, 'a>, name: (&str, &str)) -> Option<Node<'a, 'a>> {
    node.descendants().find(|node| node.has_tag_name(name))
}

/// The innermost cause, without the address, which may hold a secret.
fn failure(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last().unwrap_or(&error);
    Error::new(format!("The CalDAV server could not be reached: {cause}."))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[test]
    fn a_password_goes_in_the_clear_only_to_this_machine() {
        let secret = Secret::deserialize(noodle::json!("s3cret")).unwrap();
        for (url, expected) in [
            ("http://localhost:1/a", true),
            ("http://[::1]/a", true),
            ("https://dav.test/a", true),
            ("http://dav.test/a", false),
            ("http://localhost.dav.test/a", false),
        ] {
            assert_eq!(CalDav::new(url, Some((secret.clone(), secret.clone()))).is_ok(), expected, "{url}");
        }
    }
}
