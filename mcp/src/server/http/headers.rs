//! What the protocol asks of a request's headers.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, StatusCode, header::CONTENT_TYPE};
use rmcp::{
    ErrorData,
    model::{ClientRequest, GetMeta, ProtocolVersion},
};

use super::Refused;

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: &str = "mcp-protocol-version";
const CURRENT: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// Whether the revision that the request names, if any, is one before 2026-07-28.
pub(super) fn has_sessions(headers: &HeaderMap) -> bool {
    headers.get(VERSION).is_none_or(|version| version.as_bytes() < CURRENT.as_str().as_bytes())
}

pub(super) fn is_stateless(headers: &HeaderMap, request: &ClientRequest) -> bool {
    let version = request.get_meta().protocol_version();
    !has_sessions(headers)
        || matches!(request, ClientRequest::DiscoverRequest(_))
        || version
            .is_some_and(|version| version.as_str() >= CURRENT.as_str() || !headers.contains_key(SESSION_ID))
}

pub(super) fn session_id(headers: &HeaderMap) -> Result<&str, Refused> {
    let wrong = |why| Refused::new(StatusCode::BAD_REQUEST, why);
    if headers
        .get(VERSION)
        .is_some_and(|given| ProtocolVersion::KNOWN_VERSIONS.iter().all(|known| given != known.as_str()))
    {
        return Err(wrong("That `MCP-Protocol-Version` is unknown."));
    }
    only(headers, SESSION_ID.as_str())
        .ok_or_else(|| wrong("Send `initialize` first, and then its `Mcp-Session-Id` with each request."))
}

/// No form of a web page can send this type.
pub(super) fn check_json(headers: &HeaderMap) -> Result<(), Refused> {
    let essence = only(headers, CONTENT_TYPE.as_str()).and_then(|kind| kind.split(';').next());
    let is_json = essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("application/json"));
    is_json.then_some(()).ok_or_else(|| {
        Refused::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send `Content-Type: application/json`.")
    })
}

/// A proxy may route by the headers, so they must say what the body does.
pub(super) fn check_stateless(headers: &HeaderMap, request: &ClientRequest) -> Result<(), Refused> {
    let missing = request.get_meta().missing_required_keys(&CURRENT);
    let Some(version) = request.get_meta().protocol_version().filter(|_| missing.is_empty()) else {
        return Err(ErrorData::invalid_params(
            format!("The request's `_meta` lacks {}.", missing.join(" and ")),
            None,
        )
        .into());
    };
    let agrees = |name: &str, expected: &str| {
        let given = only(headers, name).unwrap_or_default();
        let encoded = given
            .strip_prefix("=?base64?")
            .and_then(|rest| BASE64_STANDARD.decode(rest.strip_suffix("?=")?).ok());
        let mismatch = || {
            ErrorData::header_mismatch(
                format!("The header `{name}` must be there once, and agree with the body."),
                None,
            )
        };
        (encoded.as_deref().unwrap_or(given.as_bytes()) == expected.as_bytes())
            .then_some(())
            .ok_or_else(mismatch)
    };
    agrees(VERSION, version.as_str())?;
    if !ProtocolVersion::KNOWN_VERSIONS.contains(&version) {
        return Err(ErrorData::unsupported_protocol_version(version, ProtocolVersion::KNOWN_VERSIONS).into());
    }
    if has_sessions(headers) {
        return Ok(());
    }
    agrees("mcp-method", request.method())?;
    Ok(match request {
        ClientRequest::CallToolRequest(call) => agrees("mcp-name", &call.params.name),
        ClientRequest::GetPromptRequest(prompt) => agrees("mcp-name", &prompt.params.name),
        ClientRequest::ReadResourceRequest(read) => agrees("mcp-name", &read.params.uri),
        _ => Ok(()),
    }?)
}

fn only<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
