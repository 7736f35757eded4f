//! Refuses a program that a bot could change, since it runs with the operator's secrets or a resource's data.

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use noodle::Manifest;
use noodle_broker::{BotId, Workspace};

use super::{Config, secrets::expand_plain, workspaces::ways_to};
use crate::{Problem, layout::FOLDER};

/// A folder is usually what a server serves, but after one of these words it is what is run.
const RUNS_NEXT: [&str; 9] =
    ["cd", "--directory", "--from", "--package", "--prefix", "--project", "node", "python", "python3"];
/// Variables that say where code comes from.
const LOADS_CODE: [&str; 15] = [
    "BASH_ENV",
    "CLASSPATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PATH",
    "PERL5LIB",
    "PYTHONHOME",
    "PYTHONPATH",
    "RUBYLIB",
    "UV_PROJECT",
    "UV_PROJECT_ENVIRONMENT",
    "UV_WORKING_DIR",
    "VIRTUAL_ENV",
];
const SCRIPTS: [&str; 8] = ["cjs", "jar", "js", "mjs", "py", "rb", "sh", "ts"];

impl Config {
    pub(super) fn programs_in_workspaces(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for connection in self.file.connections.values() {
            let loaded = connection.env.iter().filter(|(name, _)| LOADS_CODE.contains(&name.as_str()));
            let loaded = loaded.map(|(_, value)| {
                let text = expand_plain(value.get_ref());
                (
                    value,
                    text.split([':', ' ', '='])
                        .filter(|part| part.contains(['/', '$']))
                        .find_map(|path| self.who_can_change(path, 1, true)),
                )
            });
            let words: Vec<_> = connection.command.iter().map(|word| expand_plain(word.get_ref())).collect();
            let run = connection
                .command
                .iter()
                .enumerate()
                .map(|(index, word)| (word, self.who_can_change_word(&words, index)));
            for (word, bot) in run.chain(loaded) {
                if let Some(bot) = bot {
                    let message = format!(
                        "this program is in the workspace of `{bot}`, who could change it and so get its secrets"
                    );
                    let help = format!("move it out of the workspace, or into `{FOLDER}`");
                    problems.push(self.at(word, message).help(help));
                }
            }
        }
        problems
    }

    /// Passes on the program that was found for a provider, unless a bot could have put it there.
    ///
    /// # Errors
    /// When `PATH` led into a workspace.
    pub fn admit_program(&self, provider: &Manifest, program: PathBuf) -> io::Result<PathBuf> {
        let ways = ways_to(&program);
        if self.workspaces().any(|(_, workspace)| ways.iter().any(|way| way.starts_with(workspace.path()))) {
            return Err(io::Error::other(format!(
                "The program of {} was found in a bot's workspace, so it is not run. The operator takes that folder off PATH.",
                provider.id
            )));
        }
        Ok(program)
    }

    /// One word of a command, which after `-c` is a command itself.
    fn who_can_change_word(&self, words: &[String], index: usize) -> Option<&BotId> {
        let (word, before) = (
            words.get(index)?,
            index.checked_sub(1).and_then(|index| words.get(index)).map_or("", String::as_str),
        );
        if ["-c", "-lc", "-ec"].contains(&before) {
            let script = shlex::split(&word.replace([';', '&', '|'], " "))?;
            return (0..script.len()).find_map(|index| self.who_can_change_word(&script, index));
        }
        let (flag, value) =
            word.split_once('=').filter(|(flag, _)| flag.starts_with('-')).unwrap_or((before, word));
        self.who_can_change(value, index, RUNS_NEXT.contains(&flag))
    }

    /// The bot who can change what a word of a command names, if that is code.
    fn who_can_change(&self, word: &str, index: usize, is_run: bool) -> Option<&BotId> {
        let can_change = |workspace: &Workspace| {
            let word = word.replace("${workspace}", &workspace.path().to_string_lossy());
            let path = match PathBuf::from(self.command_word(&word, index == 0)) {
                path if path.is_absolute() => Some(path).filter(|path| is_run || is_code(path, index)),
                name => (index == 0).then(|| on_path(&name)).flatten(),
            };
            path.iter().flat_map(|path| ways_to(path)).any(|way| {
                way.strip_prefix(workspace.path())
                    .is_ok_and(|inside| inside.iter().all(|name| name != FOLDER))
            })
        };
        self.workspaces().find(|(_, workspace)| can_change(workspace)).map(|(bot, _)| bot)
    }
}

/// The program itself, the file that an interpreter is given first, a script or an executable.
fn is_code(path: &Path, index: usize) -> bool {
    let file = path.metadata().ok().filter(|found| found.is_file());
    index == 0
        || file.is_some_and(|found| index == 1 || found.mode() & 0o111 != 0)
        || path.extension().is_some_and(|end| SCRIPTS.iter().any(|known| end == *known))
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}
