//! The ready-made [`Host`](noodle_broker::Host): permissions from `noodle.toml`, followed as it is edited, and a
//! store for conversations, approvals and the record.

pub mod add;
pub mod cases;
pub mod config;
mod layout;
mod live;
mod lock;
pub mod overlay;
pub mod pins;
mod problem;
pub mod review;
pub mod skills;
pub mod store;

pub use layout::Layout;
pub use live::{
    APPROVALS_GRANT, Computers, ConfigHost, Confinement, Connector, HostOptions, ServerReport, ServerSpec,
    Target,
};
pub use problem::{Problem, Problems};
