//! Keeps other sites' pages out: those that have pointed their own name at this address, and those that post to it.

use std::net::IpAddr;

use axum::{
    extract::Request,
    http::{StatusCode, header, uri::Authority},
};
use noodle_host::config::http::HttpSettings;

use super::{Rejection, listener::Ends};

pub fn check(settings: &HttpSettings, request: &Request) -> Result<(), Rejection> {
    let forbid = |why| Err(Rejection::new(StatusCode::FORBIDDEN, why));
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_reached_at = |ip: IpAddr| {
        request.extensions().get::<Ends>().is_some_and(|ends| ends.local.ip().to_canonical() == ip)
    };
    let is_own = |name: &str| match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        _ if settings.has_host(name) => true,
        Ok(ip) => ip.is_loopback() || is_reached_at(ip),
        Err(_) => name.eq_ignore_ascii_case("localhost"),
    };
    if !host.parse::<Authority>().is_ok_and(|host| is_own(host.host())) {
        return forbid(
            "This server does not go by that `Host`. The operator can add it to `hosts` in [http].",
        );
    }
    let Some(origin) = request.headers().get(header::ORIGIN) else { return Ok(()) };
    let origin = origin.to_str().unwrap_or_default();
    let is_allowed = match origin.split_once("://") {
        Some(("http" | "https", site)) if site.eq_ignore_ascii_case(host) => true,
        // A proxy may have put its own idea of the host in the request.
        Some(("https", site)) if settings.has_host(site) => true,
        _ => request.uri().path() == "/mcp" && settings.has_origin(origin),
    };
    if is_allowed {
        Ok(())
    } else {
        forbid("Requests from that `Origin` are not taken. The operator can add it to `origins` in [http].")
    }
}
