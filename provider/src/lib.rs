//! All that the author of a Noodle tool needs.
//!
//! A provider declares, the broker enforces: nothing in this crate grants or checks a permission.

// The derives name this crate as its users do.
extern crate self as noodle;

mod args;
mod arguments;
mod bundled;
mod companion;
mod context;
mod error;
mod handle;
pub mod hosting;
mod listing;
mod provider;
mod reply;
mod settings;
mod toolbox;

pub use args::{Args, MapKey, output_schema_of, schema_of};
pub use arguments::Arguments;
pub use async_trait::async_trait;
pub use bundled::Bundled;
pub use companion::{Companion, Site};
pub use context::{
    Captured, Channel, Command, Context, Control, Finished, Process, Progress, Stat, VirtualComputer,
    VirtualFs,
};
pub use error::{Error, Result};
pub use handle::{
    Deletable, EditFile, Entry, EntryKind, Folder, Movable, ReadFile, Resource, Searchable, WriteFile,
};
pub use noodle_macros::{Args, Output, provider};
pub use noodle_schemas::{
    Access, Activation, Annotations, Attachment, BotId, Content, Manifest, Need, Post, Refusal, RefusalCode,
    Resources, Tool, ToolResult,
};
pub use provider::Provider;
pub use reply::Reply;
pub use schemars;
pub use serde_json::{Value, json};
pub use settings::{ComputerSettings, Declared, Secret, SettingPath, settings_schema};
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
        listing::{manifest, need, no_such_tool, tool},
    };
}
