//! One entry of the operator's list.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use url::Host;

use crate::parse_host;

/// A host name, `*.` and a name, an address or a range, with a port or without.
#[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Allowed {
    target: Target,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Target {
    Name(String),
    /// With its leading dot.
    Suffix(String),
    Range(IpNet),
}

impl Allowed {
    pub(crate) fn covers(&self, name: Option<&str>, address: SocketAddr) -> bool {
        self.port.is_none_or(|port| port == address.port())
            && match &self.target {
                Target::Name(own) => name == Some(own),
                Target::Suffix(own) => name.is_some_and(|name| name.ends_with(own)),
                Target::Range(range) => range.contains(&address.ip()),
            }
    }
}

impl Target {
    fn parse(text: &str) -> Option<Self> {
        if text.contains('/') {
            return text.replace(['[', ']'], "").parse().ok().map(Self::Range);
        }
        let below = text.strip_prefix("*.");
        match (parse_host(below.unwrap_or(text)).ok()?, below) {
            (Host::Domain(name), _) if name.contains('*') => None,
            (Host::Domain(name), None) => Some(Self::Name(name)),
            (Host::Domain(name), Some(_)) => Some(Self::Suffix(format!(".{name}"))),
            (Host::Ipv4(address), None) => Some(Self::Range(IpAddr::V4(address).into())),
            (Host::Ipv6(address), None) => Some(Self::Range(address.to_canonical().into())),
            _ => None,
        }
    }
}

impl TryFrom<String> for Allowed {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let with_port = || {
            let (target, port) = text.rsplit_once(':')?;
            Some(Self { target: Target::parse(target)?, port: Some(port.parse().ok()?) })
        };
        Target::parse(&text).map(|target| Self { target, port: None }).or_else(with_port).ok_or_else(|| {
            format!(
                "{text:?} in the setting `allow` is not a host name, an address or a range: the operator writes \
                 it like \"wiki.corp\", \"localhost:3000\" or \"10.1.0.0/16\""
            )
        })
    }
}
