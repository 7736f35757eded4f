//! Resolves a host, and keeps only the addresses that are public or that the operator has listed.
//!
//! Connect to the addresses that [`Reach::resolve`] gives, and never to the name: a second look-up may get
//! another answer.

mod allowed;
mod public;

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

pub use allowed::Allowed;
use url::Host;

/// What may be reached besides the public internet.
#[derive(Debug, Clone, Default, PartialEq, Eq, noodle::Args, serde::Deserialize)]
#[serde(default)]
pub struct Reach {
    /// Host names, addresses and ranges that may be reached though they are not public, each with a port or
    /// without: `wiki.corp`, `*.corp`, `localhost:3000`, `10.1.0.0/16`, `[::1]:8080`.
    // Looser than the parser, but it stops a URL or a lone `*` when the configuration is loaded.
    #[schemars(with = "Vec<String>", inner(regex(pattern = r"^(\*\.)?[^/* ]+(/[0-9]{1,3}\]?(:[0-9]+)?)?$")))]
    pub allow: Vec<Allowed>,
}

/// Why a host gave no address to connect to.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    /// It has only addresses that are not public. They are left out: they would map the operator's network.
    #[error(
        "{host} is not on the public internet. To let it be reached, the operator adds \"{host}:{port}\" to \
         `allow` in this provider's settings."
    )]
    NotPublic {
        /// The host.
        host: String,
        /// The port.
        port: u16,
    },
    /// It is malformed, or the look-up failed.
    #[error("The host {host} was not found: {cause}.")]
    NotFound {
        /// The host.
        host: String,
        /// What the resolver said.
        cause: io::Error,
    },
}

impl Reach {
    /// The addresses of a host, as a URL would spell it, that may be connected to. There is at least one.
    ///
    /// # Errors
    /// When there is none.
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Unreachable> {
        let not_found = |cause| Unreachable::NotFound { host: host.to_owned(), cause };
        let found = match parse_host(host).map_err(|error| not_found(io::Error::other(error)))? {
            Host::Domain(name) => {
                let found = tokio::net::lookup_host((name, port)).await.map_err(not_found)?;
                found.map(|address| address.ip()).collect()
            }
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
        };
        self.vet(host, port, found)
    }

    /// Those of a host's addresses that may be connected to, without a look-up.
    ///
    /// # Errors
    /// When there is none.
    pub fn vet(&self, host: &str, port: u16, found: Vec<IpAddr>) -> Result<Vec<SocketAddr>, Unreachable> {
        let name = match parse_host(host) {
            Ok(Host::Domain(name)) => Some(name),
            _ => None,
        };
        let is_listed = |address| self.allow.iter().any(|entry| entry.covers(name.as_deref(), address));
        let vetted: Vec<_> = found
            .into_iter()
            .map(|address| SocketAddr::new(address.to_canonical(), port))
            .filter(|address| public::is_public(address.ip()) || is_listed(*address))
            .collect();
        if vetted.is_empty() {
            Err(Unreachable::NotPublic { host: host.to_owned(), port })
        } else {
            Ok(vetted)
        }
    }
}

/// Reads a host as browsers do, so `0x7f.1` is an address. An IPv6 address may lack its brackets.
fn parse_host(text: &str) -> Result<Host, url::ParseError> {
    text.parse().map(Host::Ipv6).or_else(|_| Host::parse(text.trim_end_matches('.')))
}
