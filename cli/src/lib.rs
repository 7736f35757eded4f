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

use std::{path::Path, process::ExitCode, sync::Arc};

pub use bundled::extensions;
use clap::Parser;
use noodle::Provider;
use noodle_broker::Broker;
use noodle_host::{Problem, Problems};

/// The `noodle` program, with the bundled providers and any that you add.
#[derive(Default)]
pub struct Noodle {
    providers: Vec<Arc<dyn Provider>>,
}

/// A Noodle that runs inside another program.
pub struct Embedded(app::Running);

/// If this process was started as an extension or a machine, is that, and gives the status to exit with.
pub fn enter() -> Option<ExitCode> {
    noodle_sandbox::Relaunch::new().enter(bundled::extensions)
}

impl Embedded {
    /// What takes the calls.
    pub fn broker(&self) -> &Broker {
        &self.0.broker
    }

    /// Ends its servers and machines, and writes out its record.
    pub async fn close(self) {
        self.0.close().await;
    }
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

    /// Starts a broker in this process, with the bundled tools, on a configuration file or a project's folder.
    ///
    /// Extensions and machines are this program again, so its `main` must begin with [`enter`].
    ///
    /// # Errors
    /// With all that is wrong in the configuration.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(self, config: &Path) -> Result<Embedded, Problems> {
        Ok(Embedded(app::App::new(Some(config), self.providers)?.start(app::Purpose::Serve)?))
    }

    /// Reads the command line and does what it says.
    pub fn main(self) -> ExitCode {
        // A copy of the program under this name is a messenger too, for installs that have only the one file.
        if std::env::args_os().next().is_some_and(|name| Path::new(&name).ends_with("messenger")) {
            return messenger::main();
        }
        if let Some(status) = enter() {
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
        let lost =
            output::lost().map(|error| Problem::new(format!("standard output cannot be written: {error}")));
        status
            .and_then(|status| lost.map_or(Ok(status), |lost| Err(lost.into())))
            .unwrap_or_else(failure::Failure::report)
            .into()
    }
}
