#![doc = include_str!("../docs/embedding.md")]

mod broker;
mod call;
mod catalog;
pub mod flags;
mod host;
pub mod lending;
pub mod listing;
mod memory;
pub mod offer;
mod pipeline;
mod profile;
pub mod record;
mod release;
pub mod review;
pub mod skill;
#[cfg(feature = "testing")]
pub mod testing;
mod upstream;
mod workspace;

pub use async_trait::async_trait;
pub use broker::{Broker, Explained, Listed};
pub use call::{Approved, Call, Caller};
pub use catalog::{
    Catalog, CatalogBuilder, CatalogError, CatalogTool, Connection, ConnectionTool, Memo, ToolList, Withheld,
};
pub use host::{Answer, Guard, Hold, Host, HostError, Question};
pub use lending::{Exited, Lender, MemoryComputer};
pub use memory::MemoryHost;
pub use noodle_policy::{Decision, Effect, IdSet, Rule, Settings, ToolPattern};
pub use noodle_schemas::{BotId, Post, Refusal, RefusalCode, ToolResult};
pub use profile::Profile;
pub use serde_json::json;
pub use tokio_util::sync::CancellationToken;
pub use upstream::{Status, Upstream};
pub use workspace::{PatternError, Survey, Workspace};
