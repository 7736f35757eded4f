//! `noodle generate`: files for shells, `man` and editors.

use std::{path::PathBuf, sync::Arc};

use clap::CommandFactory;
use noodle::Provider;
use noodle_host::Problem;

use super::CommandLine;
use crate::{
    bundled,
    failure::{DONE, Outcome},
    messenger,
    output::line,
};

#[derive(clap::Subcommand)]
pub enum Generate {
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Manual { folder: PathBuf },
    /// Print the JSON Schema of noodle.toml, for editors
    Schema,
}

impl Generate {
    pub fn run(self, own: Vec<Arc<dyn Provider>>) -> Outcome {
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut CommandLine::command(), "noodle", &mut script);
                line(String::from_utf8_lossy(&script).trim_end());
            }
            Self::Manual { folder } => {
                let messenger =
                    clap::Command::new("messenger").about("How a bot with a shell reaches its tools");
                let pages = [CommandLine::command(), messenger.long_about(messenger::USAGE)];
                let write = || {
                    std::fs::create_dir_all(&folder)?;
                    pages.into_iter().try_for_each(|command| clap_mangen::generate_to(command, &folder))
                };
                write().map_err(|error| Problem::io(&folder, &error))?;
            }
            Self::Schema => {
                let manifests = Vec::from_iter(
                    bundled::with(own, &Arc::default()).iter().map(|provider| provider.manifest()),
                );
                line(format_args!("{:#}", noodle_host::config::json_schema(&manifests)));
            }
        }
        Ok(DONE)
    }
}
