//! Lasting machines with real terminals.

mod arguments;
mod keys;
mod terminal;
mod transfer;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use arguments::{Download, OnComputer, OnTerminal, Open, Present, Read, Resize, Run, Upload, Write};
use noodle::{BotId, Command, ComputerSettings, Context, Error, Post, Result};
use parking_lot::Mutex;
use serde::Serialize;
use terminal::{Terminal, View};

/// How many bytes of each stream a bot gets from `run`.
const MAX_OUTPUT: usize = 32 << 10;
/// How many terminals a bot may have on one computer.
const MAX_TERMINALS: usize = 16;
const SHELL: &str = r#"command -v bash >/dev/null && exec bash "$@"; exec sh "$@""#;

/// The provider.
#[derive(Default)]
pub struct Computer {
    desks: Mutex<BTreeMap<(BotId, String), Desk>>,
}

/// One bot's terminals on one computer.
#[derive(Default)]
struct Desk {
    last: u32,
    terminals: BTreeMap<u32, Arc<Terminal>>,
}

/// It runs as an extension: the host starts the machines.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::extension(Computer::default())
}

#[derive(noodle::Output, Serialize)]
struct Computers {
    computers: Vec<Listed>,
}

#[derive(noodle::Output, Serialize)]
struct Listed {
    id: String,
    /// Whether it is another machine, and not a sandbox.
    remote: bool,
    network: bool,
}

#[derive(noodle::Output, Serialize)]
struct Ran {
    /// The exit status. There is none if the command ran out of time.
    status: Option<u8>,
    stdout: String,
    stderr: String,
}

#[derive(noodle::Output, Serialize)]
struct Terminals {
    terminals: Vec<terminal::Summary>,
}

/// Runs commands and interactive programs on the computers that you were assigned.
///
/// A computer has its own disk, which lasts, and none of your workspace: move files with `upload` and `download`.
/// Paths on it start at its home folder. It starts when you first use it.
///
/// Use `run` for a command that ends by itself. For a program that asks questions or keeps running, `open` a
/// terminal, `write` to it and `read` it. Give `until` to wait for a prompt instead of reading again and again.
#[noodle::provider(
    activation = "assigned:computer",
    needs("machine" = "To run commands and terminals on the computer that a call names."),
    resources("computer" = ComputerSettings)
)]
impl Computer {
    /// List your computers.
    #[tool(read_only, resource_list = "computer", path = "/computers")]
    async fn list(&self, context: Context) -> Result<Computers> {
        let mut computers = Vec::new();
        for id in context.resources().await? {
            let ComputerSettings { ssh, network, .. } = context.resource(&id).await?.parse()?;
            computers.push(Listed { id, remote: ssh.is_some(), network: network || ssh.is_some() });
        }
        Ok(Computers { computers })
    }

    /// Start a computer, unless it is running, and say what it is.
    #[tool(destructive = false, idempotent)]
    async fn start(&self, OnComputer { computer }: OnComputer, context: Context) -> Result<String> {
        let describe = Command::new(["sh", "-c", r#"echo "$(uname -sm), in $PWD""#]);
        let system = context.machine(&computer).run(describe).await?.stdout.text();
        Ok(format!("{computer} is running: {}", system.trim()))
    }

    /// End everything that runs on a computer, for everyone who uses it. Its disk stays.
    #[tool(idempotent)]
    async fn stop(&self, OnComputer { computer }: OnComputer, context: Context) -> Result<String> {
        context.authorize().await?;
        context.machine(&computer).stop().await?;
        self.desk(&context, &computer, |desk| desk.terminals.clear());
        Ok(format!("{computer} has stopped."))
    }

    /// Run a shell command to its end. Of long output, you get the start and the end.
    #[tool(timeout = 3600)]
    async fn run(&self, run: Run, context: Context) -> Result<Ran> {
        let command = shell(["-c", &run.command], run.folder)
            .input(run.input.unwrap_or_default())
            .timeout(Duration::from_secs(run.timeout.unwrap_or(120).into()))
            .max_output(MAX_OUTPUT);
        context.authorize().await?;
        let ran = context.machine(&run.computer).run(command).await?;
        let late = if ran.status.is_none() { "\n[It ran out of time, and was ended.]" } else { "" };
        Ok(Ran { status: ran.status, stdout: ran.stdout.text(), stderr: ran.stderr.text() + late })
    }

    /// Open a terminal, with a shell or a command in it. It stays open between calls.
    #[tool(timeout = 660)]
    async fn open(&self, open: Open, context: Context) -> Result<View> {
        let (rows, columns) = (open.rows.unwrap_or(24), open.columns.unwrap_or(80));
        let command = match &open.command {
            Some(command) => shell(["-c", command], open.folder),
            None => shell([], open.folder),
        };
        context.authorize().await?;
        let process = context.machine(&open.computer).spawn(command.terminal(rows, columns)).await?;
        let terminal = self.desk(&context, &open.computer, |desk| {
            if desk.terminals.len() >= MAX_TERMINALS {
                return Err(Error::new(format!(
                    "You have {MAX_TERMINALS} terminals there. Close one first."
                )));
            }
            desk.last += 1;
            let terminal = Terminal::new(desk.last, open.command, process, rows, columns);
            Ok(desk.terminals.entry(desk.last).or_insert(terminal).clone())
        })?;
        Ok(terminal.view(&open.wait, true, false).await)
    }

    /// List your terminals on a computer.
    #[tool(read_only)]
    async fn terminals(&self, OnComputer { computer }: OnComputer, context: Context) -> Terminals {
        let summaries =
            |desk: &mut Desk| desk.terminals.values().map(|terminal| terminal.summary()).collect();
        Terminals { terminals: self.desk(&context, &computer, summaries) }
    }

    /// Read a terminal: its screen as a person would see it, or all that it has printed since you last read that.
    #[tool(read_only, timeout = 660)]
    async fn read(&self, read: Read, context: Context) -> Result<View> {
        Ok(self.terminal(&context, &read.on)?.view(&read.wait, false, read.new_output.unwrap_or(false)).await)
    }

    /// Type text into a terminal, then press keys, and get its screen.
    #[tool(timeout = 660)]
    async fn write(&self, write: Write, context: Context) -> Result<View> {
        let terminal = self.terminal(&context, &write.on)?;
        context.authorize().await?;
        terminal.type_in(&write.text.unwrap_or_default(), &write.keys).await?;
        Ok(terminal.view(&write.wait, true, false).await)
    }

    /// Change the size of a terminal.
    #[tool(destructive = false, idempotent)]
    async fn resize(&self, Resize { on, rows, columns }: Resize, context: Context) -> Result<()> {
        self.terminal(&context, &on)?.resize(rows, columns);
        Ok(())
    }

    /// Close a terminal, and end what runs in it.
    #[tool]
    async fn close(&self, on: OnTerminal, context: Context) -> Result<()> {
        let terminal = self.terminal(&context, &on)?;
        context.authorize().await?;
        self.desk(&context, &on.computer, |desk| desk.terminals.remove(&on.terminal));
        terminal.close();
        Ok(())
    }

    /// Copy a file from your workspace to a computer. It replaces one of that name.
    #[tool(timeout = 3600)]
    async fn upload(&self, Upload { computer, file, to }: Upload, context: Context) -> Result<String> {
        let to = to.unwrap_or_else(|| file.name().rsplit('/').next().unwrap_or_default().to_owned());
        context.authorize().await?;
        let size = transfer::upload(&context, &context.machine(&computer), file, &to).await?;
        Ok(format!("Copied {size} bytes to {to} on {computer}."))
    }

    /// Copy a file from a computer to a new file in your workspace.
    #[tool(destructive = false, timeout = 3600)]
    async fn download(
        &self,
        Download { computer, from, output }: Download,
        context: Context,
    ) -> Result<String> {
        let size = transfer::download(&context, &context.machine(&computer), &from, &output).await?;
        Ok(format!("Copied {size} bytes to {}.", output.name()))
    }

    /// Post a terminal's screen into a conversation.
    #[tool(destructive = false)]
    async fn present(&self, present: Present, context: Context) -> Result<Post> {
        let screen = self.terminal(&context, &present.on)?.screen();
        // Longer than any run of backticks on the screen, so that the screen stays text.
        let longest = screen.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let message = present.message.map(|message| message + "\n\n").unwrap_or_default();
        Ok(Post::new(format!("{message}{fence}\n{screen}\n{fence}")))
    }

    #[released]
    async fn forget(&self, bot: &BotId, _kind: &str, computer: &str) {
        self.desks.lock().remove(&(bot.clone(), computer.to_owned()));
    }

    fn desk<T>(&self, context: &Context, computer: &str, work: impl FnOnce(&mut Desk) -> T) -> T {
        work(self.desks.lock().entry((context.bot().clone(), computer.to_owned())).or_default())
    }

    fn terminal(&self, context: &Context, on: &OnTerminal) -> Result<Arc<Terminal>> {
        let found = self.desk(context, &on.computer, |desk| desk.terminals.get(&on.terminal).cloned());
        found.ok_or_else(|| {
            Error::new(format!("You have no terminal {} there. List them with `terminals`.", on.terminal))
        })
    }
}

/// Bash where the computer has it.
fn shell<const N: usize>(arguments: [&str; N], folder: Option<String>) -> Command {
    let command = Command::new(["sh", "-c", SHELL, "sh"].into_iter().chain(arguments));
    command.folder(folder.as_deref().map_or(".", from_home))
}

/// Commands start in the home folder, and no shell reads a path.
fn from_home(path: &str) -> &str {
    if path == "~" { "." } else { path.strip_prefix("~/").unwrap_or(path) }
}
