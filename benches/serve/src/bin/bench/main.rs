//! Times each interface beside its peer, and prints Markdown tables, with a line `target: …` for each target.

mod calls;
mod client;
mod doors;
mod extension;
mod files;
mod load;
mod log;
mod messenger;
mod processes;
mod scale;
mod site;
mod timing;
mod tools;

use std::{
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    let extensions = || noodle_cli::extensions().into_iter().chain(extension::providers()).collect();
    if let Some(status) = noodle_sandbox::Relaunch::new().enter(extensions) {
        return status;
    }
    let words: Vec<String> = std::env::args().skip(1).collect();
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        // The trivial tool behind the whole of `noodle serve`.
        ["serve"] => return noodle_cli::Noodle::new().provider(noodle_examples::Greeter).main(),
        ["time-messenger"] => messenger::inside_the_sandbox(),
        ["relay"] => doors::relay(),
        ["load", seconds] => load::run(seconds.parse().unwrap()),
        ["scale"] => scale::run(),
        [only, paths @ ..] => {
            println!("| what | Noodle | beside | ratio |\n| --- | --- | --- | --- |");
            let parts: [(&str, &dyn Fn()); 8] = [
                ("calls", &calls::run),
                ("files", &|| files::beside_the_npm_server(paths[0].as_ref())),
                ("grep", &|| files::beside_ripgrep(paths[1].as_ref())),
                ("messenger", &messenger::run),
                ("log", &log::run),
                ("extension", &extension::run),
                ("computer", &extension::computer),
                ("tools", &tools::run),
            ];
            parts.iter().filter(|(name, _)| ["all", name].contains(only)).for_each(|(_, run)| run());
        }
        [] => eprintln!("Run this through benches/run."),
    }
    ExitCode::SUCCESS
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
        let project = Self(tempfile::tempdir().unwrap());
        let workspace = workspace.unwrap_or(project.path());
        project.write(".noodle/noodle.toml", format!("[bots.coder]\nworkspace = {workspace:?}\n{more}"));
        project
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn command(&self, name: &str, words: &[&str]) -> Command {
        let mut command = Command::new(program(name));
        command.args(words).current_dir(self.path());
        command
    }

    /// What `noodle` prints. It must succeed.
    fn noodle(&self, words: &[&str]) -> String {
        let output = self.command("noodle", words).output().unwrap();
        assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}
