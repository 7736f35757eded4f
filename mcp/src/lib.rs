//! The Model Context Protocol for a Noodle broker, on rmcp, in revisions 2025-11-25 and 2026-07-28.
//!
//! [`serve`] gives one bot its tools on a pair of streams, and an [`HttpServer`] over HTTP. A [`Connection`] makes
//! someone else's server a provider, and a [`Login`] signs in to one.

mod connection;
mod login;
mod server;
mod stdio;
mod wire;

pub use connection::{Connection, ConnectionOptions, Endpoint, Launch};
pub use login::{Login, LoginClient, LoginError, PendingLogin};
pub use server::{EndedCall, HttpServer, Observer, serve};
pub use stdio::serve_stdio;
pub use wire::MAX_MESSAGE_BYTES;

/// Where a question carries the key that its server gave it, on its way from a connection to the client.
const QUESTION_KEY: &str = "noodle/key";

fn implementation() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("noodle", env!("CARGO_PKG_VERSION"))
}

/// Turns one type into another that has the same JSON.
fn recast<T: serde::de::DeserializeOwned>(value: impl serde::Serialize) -> serde_json::Result<T> {
    serde_json::from_value(serde_json::to_value(value)?)
}
