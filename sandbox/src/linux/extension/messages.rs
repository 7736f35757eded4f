//! What a host and an extension say to each other. Methods, parameters and results are MCP's where MCP has them.

use std::{borrow::Cow, io, path::PathBuf};

use noodle::{
    Progress, ToolResult, Value,
    hosting::{Parcel, Request},
};
use serde::{Deserialize, Serialize};

use super::handles::Lent;
use crate::linux::wire::{Fault, Frame, Outgoing};

/// A frame's id is that of the call or, for an answer, of the question.
#[derive(Serialize, Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum ToExtension<'a> {
    #[serde(rename = "tools/call")]
    Call { name: Cow<'a, str>, arguments: Cow<'a, Value>, cwd: PathBuf, handles: Vec<Lent> },
    #[serde(rename = "notifications/cancelled")]
    Cancelled,
    #[serde(rename = "noodle/released")]
    Released { kind: String, id: String },
    #[serde(rename = "noodle/answer")]
    Answer(Result<Value, Fault>),
}

/// A frame's id is that of the call or, for a question, its own.
#[derive(Serialize, Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum ToHost {
    /// Each call gets one, even if it was cancelled.
    #[serde(rename = "noodle/result")]
    Result(ToolResult),
    #[serde(rename = "notifications/progress")]
    Progress(Progress),
    #[serde(rename = "noodle/question")]
    Question { call: u32, question: Question },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Authorize,
    Elicit(Value),
    Lend(Request),
}

/// The frame that answers a question, with `message` made from its data or its fault.
pub fn answer<M: Serialize>(
    id: u32,
    outcome: io::Result<Parcel>,
    message: impl Fn(Result<Value, Fault>) -> M,
) -> io::Result<Outgoing> {
    outcome
        .and_then(|Parcel { data, bytes, descriptors }| {
            Outgoing::new(id, &message(Ok(data)), &bytes, descriptors)
        })
        .or_else(|error| Outgoing::new(id, &message(Err(error.into())), &[], Vec::new()))
}

/// The reverse of [`answer`].
pub fn outcome(Frame { message, bytes, descriptors, .. }: Frame<Result<Value, Fault>>) -> io::Result<Parcel> {
    Ok(Parcel { data: message?, bytes, descriptors })
}
