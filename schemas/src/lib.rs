//! Noodle's vocabulary: marks, manifests, tools and results.
//!
//! Everything here is plain data in the shapes that MCP uses, so any language can produce it.

mod id;
mod keyword;
mod manifest;
mod mark;
mod need;
mod number;
mod refusal;
mod result;
mod strip;
mod tool;
pub mod view;
mod visible;

pub use id::{BotId, InvalidId, ProviderId};
pub use keyword::each_schema;
pub use manifest::{Activation, InvalidActivation, Manifest, Resources};
pub use mark::{Access, AuthorCheck, Mark, MarkError, keys};
pub use need::{InvalidNeed, Need};
pub use number::integer_range;
pub use refusal::{Refusal, RefusalCode};
pub use result::{Attachment, Content, Post, ToolResult};
pub use strip::strip_marks;
pub use tool::{Annotations, ResourceList, Tool};
pub use visible::visible;

/// The JSON Schema that defines marks, manifests, tools and results for other languages.
pub const META_SCHEMA: &str = include_str!("../meta-schema.json");

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;
