//! Confined processes: a program sees what it was granted, and nothing else of the machine.
//!
//! Describe a [`Sandbox`], ask it for a [`command`](Sandbox::command), and spawn or [`run`](Confined::run)
//! that. Confinement needs Linux and bubblewrap; elsewhere `command` says so.
//!
//! On Linux there are also `Extension`, which confines a provider, and the computers that a context can have.

mod agent;
mod error;
mod fetch;
#[cfg(target_os = "linux")]
mod linux;
mod program;
mod resolve;
mod sandbox;
#[cfg(not(target_os = "linux"))]
mod unsupported;

pub use agent::{AgentFiles, agent_files};
pub use error::Error;
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "linux")]
pub use linux::{Extension, LocalComputer, LocalMachine, Relaunch, SshComputer, can_confine_extensions};
pub use platform::Guard;
pub use program::program_files;
pub use sandbox::{
    CERTIFICATE_VARIABLES, Confined, DEFAULT_PATH, PROXY_VARIABLES, Rescan, Reserved, Sandbox, Workspace,
};
#[cfg(not(target_os = "linux"))]
use unsupported as platform;

#[cfg(doctest)]
#[doc = include_str!("../../docs/sandbox.md")]
struct Manual;
