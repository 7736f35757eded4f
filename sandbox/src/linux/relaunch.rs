//! Extensions and machines are this same program, started again with a role.

use std::{ffi::OsString, process::ExitCode, sync::Arc};

use noodle::Provider;

use super::{computer::agent, extension::guest};

pub(super) const EXTENSION: &str = "noodle-as-extension";
pub(super) const MACHINE: &str = "noodle-as-machine";

/// How this program gets to [`enter`](Self::enter) when it is started again.
#[derive(Debug, Clone, Default)]
pub struct Relaunch {
    pub(super) arguments: Vec<OsString>,
}

impl Relaunch {
    /// For a program that calls `enter` first thing in `main`.
    pub fn new() -> Self {
        Self::default()
    }

    /// For a test program, in which the test of this full name calls `enter`.
    pub fn through_test(name: &str) -> Self {
        Self { arguments: ["--exact", "--nocapture", name].map(Into::into).into() }
    }

    /// If this process was started as an extension or a machine, is that until the host goes, and gives the status
    /// to exit with. Otherwise it does nothing. `providers` are those that may be extensions.
    pub fn enter(&self, providers: impl FnOnce() -> Vec<Arc<dyn Provider>>) -> Option<ExitCode> {
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        let outcome = match words.strip_prefix(&self.arguments[..])? {
            [role, rest @ ..] if role == EXTENSION => guest::run(rest, providers()),
            [role] if role == MACHINE => agent::run(),
            _ => return None,
        };
        Some(outcome.map_or_else(
            |error| {
                eprintln!("{error}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        ))
    }
}
