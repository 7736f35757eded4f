//! JSON-RPC, one message to a line.
//!
//! rmcp's own transport answers nothing to a line that it cannot parse, so the sender waits for ever, and it finds
//! a message's type by trying each in turn. These two answer every request, and read calls and results in one pass.

mod client;
mod lines;
mod salvage;
mod server;

pub(crate) use client::{ClientWire, Plain};
pub(crate) use server::{ServerWire, parse};

/// The longest message, in either direction. It is above the limit on arguments, which JSON's escapes can swell.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
