//! `[http]`: how `noodle serve --http` is reached, and what each bot may use of it.

use std::{
    collections::BTreeMap,
    num::{NonZeroU16, NonZeroU32},
    path::PathBuf,
    time::Duration,
};

use noodle_broker::BotId;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::Config;
use crate::Problem;

const MOST_BODY_MIB: u16 = 64;

/// `[http]`.
#[derive(Debug, Default, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    /// The names that clients reach it by, besides `localhost` and its own addresses.
    #[schemars(with = "Vec<String>", skip_serializing_if = "Vec::is_empty")]
    hosts: Vec<Spanned<String>>,
    /// The values of `Origin` that `/mcp` takes, besides its own.
    #[schemars(with = "Vec<String>", skip_serializing_if = "Vec::is_empty")]
    origins: Vec<Spanned<String>>,
    /// Whether a proxy with TLS is in front, so that it may listen in the clear beyond loopback.
    pub proxy: bool,
    /// Serve HTTPS.
    tls: Option<Tls>,
    /// Seconds without a request, after which a session is ended, and then a bot's servers. The default is 1800.
    idle: Option<NonZeroU32>,
    /// Seconds that a shutdown waits for running calls. The default is 30.
    drain: Option<u32>,
    /// Seconds that a client has to send a request's head, then its body, and to take more of an answer. The default is 30.
    client_timeout: Option<NonZeroU32>,
    /// The limits of each bot.
    limits: LimitsTable,
    /// The limits of one bot, where they differ.
    #[schemars(with = "BTreeMap<String, LimitsTable>")]
    bots: BTreeMap<Spanned<String>, LimitsTable>,
}

/// A certificate and its key, as PEM files.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Tls {
    /// The certificate, followed by the rest of its chain.
    #[schemars(with = "String")]
    certificate: Spanned<String>,
    /// Its private key, outside every workspace or in `state/`.
    #[schemars(with = "String")]
    key: Spanned<String>,
}

/// What one bot may use, over all of its tokens.
#[derive(Debug, Default, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct LimitsTable {
    /// Requests a second, and in one burst. The default is 20,000.
    rate: Option<NonZeroU32>,
    /// Requests that run at once. The default is 2,048.
    concurrency: Option<NonZeroU32>,
    /// The size of a request's body, in MiB. The default is also the most: 64.
    #[schemars(with = "Option<NonZeroU16>")]
    body_mib: Option<Spanned<NonZeroU16>>,
}

/// One bot's limits.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Requests a second, and in one burst.
    pub rate: u32,
    /// Requests that run at once.
    pub concurrency: usize,
    /// The size of a request's body.
    pub body_bytes: usize,
}

impl HttpSettings {
    /// Whether the operator has listed this name, with or without a port.
    pub fn has_host(&self, name: &str) -> bool {
        self.hosts.iter().any(|own| own.get_ref().eq_ignore_ascii_case(name))
    }

    /// Whether the operator has listed this origin.
    pub fn has_origin(&self, origin: &str) -> bool {
        self.origins.iter().any(|own| own.get_ref().eq_ignore_ascii_case(origin))
    }

    /// How long a session or a bot's servers may go without a request.
    pub fn idle(&self) -> Duration {
        Duration::from_secs(self.idle.map_or(1800, NonZeroU32::get).into())
    }

    /// How long a shutdown waits for running calls.
    pub fn drain(&self) -> Duration {
        Duration::from_secs(self.drain.unwrap_or(30).into())
    }

    /// How long a client may keep the server waiting.
    pub fn client_timeout(&self) -> Duration {
        Duration::from_secs(self.client_timeout.map_or(30, NonZeroU32::get).into())
    }

    /// A bot's limits.
    pub fn limits(&self, bot: &BotId) -> Limits {
        let tables = || self.bots.get(bot.as_str()).into_iter().chain([&self.limits]);
        let body_mib =
            tables().find_map(|own| own.body_mib.as_ref()).map_or(MOST_BODY_MIB, |own| own.get_ref().get());
        Limits {
            rate: tables().find_map(|own| own.rate).map_or(20_000, NonZeroU32::get),
            concurrency: tables().find_map(|own| own.concurrency).map_or(2048, NonZeroU32::get) as usize,
            body_bytes: usize::from(body_mib) << 20,
        }
    }
}

impl Config {
    /// `[http]`.
    pub fn http(&self) -> &HttpSettings {
        &self.file.http
    }

    /// The files of the certificate and its key, if HTTPS is on.
    ///
    /// # Errors
    /// When one is missing, or a bot could read the key.
    pub fn tls_files(&self) -> Result<Option<[PathBuf; 2]>, Problem> {
        let Some(tls) = &self.http().tls else { return Ok(None) };
        let (certificate, key) = (self.existing(&tls.certificate)?, self.existing(&tls.key)?);
        let real = key.canonicalize().map_err(|error| Problem::io(&key, &error))?;
        let is_in_state = self.layout().state().canonicalize().is_ok_and(|state| real.starts_with(state));
        match self.workspaces().find(|(_, workspace)| real.starts_with(workspace.path()) && !is_in_state) {
            Some((bot, _)) => Err(self
                .at(&tls.key, format!("the key is in the workspace of `{bot}`"))
                .help("move it out, or into state/")),
            None => Ok(Some([certificate, key])),
        }
    }

    pub(super) fn http_problems(&self) -> Vec<Problem> {
        let http = self.http();
        let is_name = |host: &str| {
            let is_ipv6 = host
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .is_some_and(|ip| ip.parse::<std::net::Ipv6Addr>().is_ok());
            is_ipv6
                || (!host.is_empty()
                    && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)))
        };
        let hosts = http.hosts.iter().filter(|host| !is_name(host.get_ref()));
        let hosts = hosts.map(|host| {
            self.at(host, "a host is a name alone, with no scheme, port or `*`")
                .help("write it as \"noodle.example.com\"")
        });
        let is_origin = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, site)| !site.is_empty() && !site.contains(['/', '*']))
        };
        let origins = http.origins.iter().filter(|origin| !is_origin(origin.get_ref()));
        let origins = origins.map(|origin| {
            self.at(origin, "an origin is a scheme and a host, with no path or `*`")
                .help("write it as \"https://app.example.com\"")
        });
        let names = || self.file.bots.keys().map(|name| name.get_ref().as_str());
        let bots = http.bots.keys().filter(|bot| !self.file.bots.contains_key(bot.get_ref().as_str()));
        let bots =
            bots.map(|bot| self.at(bot, format!("there is no bot `{bot}`")).suggest(bot.get_ref(), names()));
        let sizes = http.bots.values().chain([&http.limits]).filter_map(|own| own.body_mib.as_ref());
        let sizes = sizes
            .filter(|size| size.get_ref().get() > MOST_BODY_MIB)
            .map(|size| self.at(size, format!("a body has at most {MOST_BODY_MIB} MiB")));
        hosts.chain(origins).chain(bots).chain(sizes).collect()
    }
}
