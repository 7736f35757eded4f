//! The programs `noodle` and `messenger`. They parse and print; decisions live in the libraries.
//!
//! To serve a provider of your own with every command of `noodle`:
//!
//! ```no_run
//! # use noodle_tool_files::Files as Mine;
//! fn main() -> std::process::ExitCode {
//!     noodle_cli::Noodle::new().provider(Mine).main()
//! }
//! ```

mod app;
mod bundled;
mod commands;
mod computers;
mod confinement;
mod connector;
mod console;
mod diagnosis;
mod door;
mod failure;
mod http;
pub mod messenger;
mod output;
mod review;
mod skill_sync;
mod tool_command;

use std::{process::ExitCode, sync::Arc};

pub use bundled::extensions;
use clap::Parser;
use noodle::Provider;

/// The `noodle` program, with the bundled providers and any that you add.
#[derive(Default)]
pub struct Noodle {
    providers: Vec<Arc<dyn Provider>>,
}

impl Noodle {
    /// The program as it is installed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a provider, which runs in this process.
    #[must_use]
    pub fn provider(mut self, provider: impl Provider) -> Self {
        self.providers.push(Arc::new(provider));
        self
    }

    /// Reads the command line and does what it says.
    pub fn main(self) -> ExitCode {
        // A copy of the program under this name is a messenger too, for installs that have only the one file.
        if std::env::args_os().next().is_some_and(|name| std::path::Path::new(&name).ends_with("messenger")) {
            return messenger::main();
        }
        if let Some(status) = noodle_sandbox::Relaunch::new().enter(bundled::extensions) {
            return status;
        }
        let line = commands::CommandLine::parse();
        // One thread answers a small call fastest. Whatever blocks goes to Tokio's pool.
        let status = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(failure::Failure::from)
            .and_then(|runtime| {
                let status = runtime.block_on(line.run(self.providers));
                runtime.shutdown_background();
                status
            });
        status.unwrap_or_else(failure::Failure::report).into()
    }
}
