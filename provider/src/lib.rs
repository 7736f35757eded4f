//! All that the author of a Noodle tool needs.
//!
//! A provider declares, the broker enforces: nothing in this crate grants or checks a permission.

mod args;
mod arguments;
mod context;
mod error;
mod handle;
pub mod hosting;
mod listing;
mod provider;
mod reply;
mod toolbox;

pub use args::{Args, MapKey, output_schema_of, schema_of};
pub use arguments::Arguments;
pub use async_trait::async_trait;
pub use context::{Context, Progress};
pub use error::{Error, Result};
pub use handle::{
    Deletable, EditFile, Entry, EntryKind, Folder, Movable, ReadFile, Resource, Searchable, WriteFile,
};
pub use noodle_macros::{Args, Output, provider};
pub use noodle_schemas::{
    Access, Activation, Annotations, Attachment, BotId, Content, Manifest, Post, Refusal, RefusalCode, Tool,
    ToolResult,
};
pub use provider::Provider;
pub use reply::Reply;
pub use schemars;
pub use serde_json::{Value, json};
pub use toolbox::Toolbox;

/// What the macros' code calls. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use noodle_schemas::Mark;

    pub use crate::{
        args::{
            Derived,
            annotate::{Flattened, annotate},
            contents::{Contents, Depth, NoSchema, Probe, Summary, contents, contents_to},
            input_schema,
        },
        listing::{manifest, no_such_tool, tool},
    };
}
