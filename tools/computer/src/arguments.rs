//! What the tools take.

use noodle::{Args, ReadFile, Resource, WriteFile};
use serde::Deserialize;

#[derive(Args, Deserialize)]
pub struct OnComputer {
    /// The computer.
    #[noodle(resource = "computer")]
    pub computer: Resource,
}

#[derive(Args, Deserialize)]
pub struct OnTerminal {
    /// The computer.
    #[noodle(resource = "computer")]
    pub computer: Resource,
    /// The terminal's number.
    pub terminal: u32,
}

#[derive(Args, Deserialize)]
pub struct Wait {
    /// Wait until this text appears, in what was printed since you last typed.
    #[schemars(length(min = 1, max = 1000))]
    pub until: Option<String>,
    /// How many seconds to wait for that. The default is 10.
    #[schemars(range(min = 1, max = 600))]
    pub timeout: Option<u32>,
}

#[derive(Args, Deserialize)]
pub struct Run {
    /// The computer.
    #[noodle(resource = "computer")]
    pub computer: Resource,
    /// The shell command.
    #[schemars(length(max = 30_000))]
    pub command: String,
    /// The folder on the computer to run it in.
    pub folder: Option<String>,
    /// What it reads on standard input.
    pub input: Option<String>,
    /// After this many seconds it is ended, with all that it started. The default is 120.
    #[schemars(range(min = 1, max = 3500))]
    pub timeout: Option<u32>,
}

#[derive(Args, Deserialize)]
pub struct Open {
    /// The computer.
    #[noodle(resource = "computer")]
    pub computer: Resource,
    /// A shell command to run in it. The default is an interactive shell.
    #[schemars(length(max = 30_000))]
    pub command: Option<String>,
    /// The folder on the computer to start in.
    pub folder: Option<String>,
    /// The default is 24.
    #[schemars(range(min = 2, max = 200))]
    pub rows: Option<u16>,
    /// The default is 80.
    #[schemars(range(min = 10, max = 400))]
    pub columns: Option<u16>,
    #[serde(flatten)]
    pub wait: Wait,
}

#[derive(Args, Deserialize)]
pub struct Read {
    #[serde(flatten)]
    pub on: OnTerminal,
    /// Give the new output, and not the screen.
    pub new_output: Option<bool>,
    #[serde(flatten)]
    pub wait: Wait,
}

#[derive(Args, Deserialize)]
pub struct Write {
    #[serde(flatten)]
    pub on: OnTerminal,
    /// What to type. A line end is the Enter key.
    #[schemars(length(max = 100_000))]
    pub text: Option<String>,
    /// Keys to press after it: Enter, Tab, Escape, Backspace, Delete, Up, Down, Left, Right, Home, End, PageUp,
    /// PageDown, F1 to F12, or one such as Ctrl+C or Alt+X.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub keys: Vec<String>,
    #[serde(flatten)]
    pub wait: Wait,
}

#[derive(Args, Deserialize)]
pub struct Resize {
    #[serde(flatten)]
    pub on: OnTerminal,
    /// Its height.
    #[schemars(range(min = 2, max = 200))]
    pub rows: u16,
    /// Its width.
    #[schemars(range(min = 10, max = 400))]
    pub columns: u16,
}

#[derive(Args, Deserialize)]
pub struct Upload {
    /// The computer.
    #[noodle(resource = "computer")]
    pub computer: Resource,
    /// The file in your workspace.
    #[noodle(file = "read")]
    pub file: ReadFile,
    /// Its path on the computer. The default is its name, in the home folder.
    pub to: Option<String>,
}

#[derive(Args, Deserialize)]
pub struct Download {
    /// The computer.
    #[noodle(resource = "computer")]
    pub computer: Resource,
    /// The file's path on the computer.
    pub from: String,
    /// The new file in your workspace.
    #[noodle(file = "write")]
    pub output: WriteFile,
}

#[derive(Args, Deserialize)]
pub struct Present {
    #[serde(flatten)]
    pub on: OnTerminal,
    /// Where to post it.
    #[noodle(conversation)]
    #[expect(dead_code, reason = "the broker posts there")]
    conversation: String,
    /// What to say above it.
    pub message: Option<String>,
}
