//! Times each interface beside its peer, and prints a Markdown table.

mod calls;
mod client;
mod files;
mod log;
mod messenger;
mod timing;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [clients, tree] = &arguments[..] else { return messenger::inside_the_sandbox() };
    let only = std::env::var("ONLY").unwrap_or_default();
    println!("| what | Noodle | beside | ratio | target |\n| --- | --- | --- | --- | --- |");
    let parts: [(&str, &dyn Fn()); 5] = [
        ("calls", &calls::run),
        ("files", &|| files::beside_the_npm_server(clients.as_ref())),
        ("grep", &|| files::beside_ripgrep(tree.as_ref())),
        ("messenger", &messenger::run),
        ("log", &log::run),
    ];
    parts.iter().filter(|(name, _)| name.contains(&only)).for_each(|(_, run)| run());
}

/// A program that was built beside this one.
fn program(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(name)
}

/// A temporary configuration with the bot `coder`.
struct Project(tempfile::TempDir);

impl Project {
    /// `more` goes in the bot's table. Without a `workspace`, it has the project's own folder.
    fn new(workspace: Option<&Path>, more: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join(".noodle")).unwrap();
        let text = format!("[bots.coder]\nworkspace = {:?}\n{more}", workspace.unwrap_or(folder.path()));
        std::fs::write(folder.path().join(".noodle/noodle.toml"), text).unwrap();
        Self(folder)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, name: &str, words: &[&str]) -> Command {
        let mut command = Command::new(program(name));
        command.args(words).current_dir(self.path());
        command
    }
}
