//! A temporary project, the programs run in it, and the tools that `scripts/setup` installs.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value;

pub const NOODLE: &str = env!("CARGO_BIN_EXE_noodle");
pub const MESSENGER: &str = env!("CARGO_BIN_EXE_messenger");
/// Only there so that a broken test fails instead of hanging.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// A folder `project` after `noodle init`, with the bot `coder`, inside a folder that the bot cannot reach.
pub struct Project {
    outer: tempfile::TempDir,
}

/// What a program did.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A program that is killed, if it still runs, when the test ends.
pub struct Background(pub Child);

impl Project {
    pub fn new() -> Self {
        let project = Self { outer: tempfile::tempdir().unwrap() };
        std::fs::create_dir(project.path("")).unwrap();
        project.noodle(&["init"]).ok();
        project
    }

    /// A new project, with this added to its configuration, whose last table is `[bots.coder]`.
    pub fn with(configuration: &str) -> Self {
        let project = Self::new();
        project.configure(configuration);
        project
    }

    /// A path from the project's folder. `../x` is outside the workspace.
    pub fn path(&self, path: &str) -> PathBuf {
        self.outer.path().canonicalize().unwrap().join("project").join(path).components().collect()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        // A new file appears whole, since a process may be waiting for it.
        let is_new = self.path(path).symlink_metadata().is_err();
        let draft = if is_new {
            self.path(&format!("../{:?}", std::thread::current().id()))
        } else {
            self.path(path)
        };
        std::fs::write(&draft, content).and_then(|()| std::fs::rename(&draft, self.path(path))).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.path(path)).ok()
    }

    pub fn configuration(&self) -> String {
        self.read(".noodle/noodle.toml").unwrap()
    }

    /// Adds to the end of the configuration.
    pub fn configure(&self, more: &str) -> &Self {
        self.write(".noodle/noodle.toml", format!("{}{more}\n", self.configuration()))
    }

    /// Any program, in the project's folder, with `noodle` on its `PATH`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let path =
            format!("{}:{}", Path::new(NOODLE).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("PATH", path).env_remove("NOODLE_CONFIG").stdin(Stdio::null());
        command
    }

    pub fn noodle(&self, words: &[&str]) -> Ran {
        Ran::of(self.command(NOODLE).args(words))
    }

    /// `noodle` with words that hold no spaces.
    pub fn run(&self, words: &str) -> Ran {
        self.noodle(&words.split(' ').collect::<Vec<_>>())
    }

    /// A shell script, outside any sandbox.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-euc", script]))
    }

    /// A shell script as the agent of `coder`.
    pub fn agent(&self, script: &str) -> Ran {
        self.noodle(&["run", "--bot", "coder", "--", "bash", "-c", script])
    }

    /// The record, oldest first.
    pub fn log(&self) -> Vec<Value> {
        self.run("log --json -n 0").json_lines()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Asserts success, and gives standard output.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.status, 0, "{self:#?}");
        &self.stdout
    }

    /// Asserts the exit status, and that each of the words is in one of the two outputs.
    #[track_caller]
    pub fn expect(&self, status: i32, words: &[&str]) -> &Self {
        let says = |word: &&str| self.stdout.contains(*word) || self.stderr.contains(*word);
        assert!(
            self.status == status && words.iter().all(says),
            "expected {status} and {words:?}, got {}:\n{}\n{}",
            self.status,
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Background {
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }

    /// Waits for its exit status.
    #[track_caller]
    pub fn status(&mut self) -> Option<i32> {
        wait_for("the program to end", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Asks until there is an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A path from the top of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// A path under `target/clients`, such as `venv/bin/python`, `node_modules/…` or `dist/clients/client.js`.
pub fn installed(path: &str) -> Option<PathBuf> {
    unless_absent(repository("target/clients").join(path), "run scripts/setup")
}

/// A real `tools/list` result from the shared data, such as `github`.
pub fn shared_tools(name: &str) -> Option<PathBuf> {
    unless_absent(repository("../shared/mcp-tools").join(format!("{name}.json")), "it is outside data")
}

/// A program of the system that `scripts/setup` installs, such as `chromium`.
pub fn program(name: &str) -> Option<PathBuf> {
    let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .chain(["/usr/sbin".into()])
        .collect::<Vec<_>>();
    let found = folders.iter().map(|folder| folder.join(name)).find(|path| path.exists());
    unless_absent(found.unwrap_or(name.into()), "run scripts/setup")
}

/// `None` skips the test, which CI does not allow.
fn unless_absent(path: PathBuf, remedy: &str) -> Option<PathBuf> {
    if !path.exists() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing: {remedy}", path.display());
        // Straight to the stream, since the test runner hides what a passing test prints.
        let test = std::thread::current();
        let note = format!("skipped {}: no {} ({remedy})\n", test.name().unwrap_or("a test"), path.display());
        std::io::stderr().write_all(note.as_bytes()).unwrap();
        return None;
    }
    Some(path)
}

/// The fenced blocks of one language in a document of this repository.
pub fn blocks(document: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(document)).unwrap();
    let fence = format!("```{language}\n");
    text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

/// How many processes have exactly this command line.
pub fn running(command: &str) -> usize {
    let wanted = command.replace(' ', "\0") + "\0";
    let lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| std::fs::read(entry.path().join("cmdline")));
    lines.flatten().filter(|line| *line == wanted.as_bytes()).count()
}
