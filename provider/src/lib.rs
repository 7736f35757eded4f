//! All that the author of a Noodle tool needs.
//!
//! A provider declares, the broker enforces: nothing in this crate grants or checks a permission.

mod arguments;
mod context;
mod error;
mod handle;
pub mod hosting;
mod provider;

pub use arguments::Arguments;
pub use async_trait::async_trait;
pub use context::{Context, Progress};
pub use error::{Error, Result};
pub use handle::{
    Deletable, EditFile, Entry, EntryKind, Folder, Movable, ReadFile, Resource, Searchable, WriteFile,
};
pub use noodle_schemas::{
    Access, Activation, Annotations, Attachment, BotId, Content, Manifest, Post, Refusal, RefusalCode, Tool,
    ToolResult,
};
pub use provider::Provider;
pub use serde_json::{Value, json};
