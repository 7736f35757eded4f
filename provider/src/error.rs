//! A tool's own failure.

use std::fmt;

use crate::{Refusal, ToolResult};

/// Why a tool failed, in words for the model. `?` makes one from any standard error.
#[derive(Debug)]
pub struct Error(Cause);

#[derive(Debug)]
enum Cause {
    Message(String),
    Refusal(Refusal),
}

/// What a tool that can fail returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// A failure with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Cause::Message(message.into()))
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        // Handles report the workspace's refusals inside `io::Error`; the caller should still get the code.
        let error: &(dyn std::error::Error + 'static) = &error;
        let inside_io = || error.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref::<Refusal>();
        match error.downcast_ref::<Refusal>().or_else(inside_io) {
            Some(refusal) => Self(Cause::Refusal(refusal.clone())),
            None => Self::new(error.to_string()),
        }
    }
}

impl From<Error> for ToolResult {
    fn from(error: Error) -> Self {
        match error.0 {
            Cause::Message(message) => Self::error(message),
            Cause::Refusal(refusal) => refusal.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Message(message) => f.write_str(message),
            Cause::Refusal(refusal) => refusal.fmt(f),
        }
    }
}
