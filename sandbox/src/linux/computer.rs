//! The real back ends of a context's computer, and of a resource's machine.

pub(super) mod agent;
mod local;
mod machine;
mod process;
mod ssh;
mod ssh_files;

use std::{io, sync::Arc};

pub use local::LocalComputer;
pub use machine::LocalMachine;
use noodle::{
    BotId, Command, Finished,
    hosting::{self, Backend, Lend, Parcel, Request},
};
pub use ssh::SshComputer;

/// Each command has this variable, and so does all that it starts: `LINK/BOT/NUMBER`.
const TAG: &str = "NOODLE_COMMAND";

/// Kills the processes whose tag starts with `$1`, and then those that they started meanwhile.
const SWEEP: &str = r#"for _ in 1 2 3 4 5 6 7 8; do
  found=$(grep -lsz "^NOODLE_COMMAND=$1" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$found" ] || break
  kill -9 $found 2>/dev/null
done; true"#;

/// Through a shell, so that a missing program or folder is reported in the same way on every back end, and so that
/// nothing but the shell has to be granted.
fn words(command: &Command) -> io::Result<Vec<String>> {
    let is_name = |name: &String| !name.is_empty() && !name.contains('=') && !name.starts_with('-');
    let texts = || {
        command.words.iter().chain(command.env.keys()).chain(command.env.values()).chain([&command.folder])
    };
    if command.words.is_empty() || !command.env.keys().all(is_name) || texts().any(|text| text.contains('\0'))
    {
        let why =
            "A command needs a program, variables whose names have no `=`, and no NUL character anywhere.";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    let start = ["/bin/sh", "-c", r#"cd -- "$1" && shift && exec "$@""#, "sh", &command.folder];
    Ok(start.map(String::from).into_iter().chain(command.words.iter().cloned()).collect())
}

/// A command with the variables that it gets on every back end. Its own do not replace the tag.
fn tagged(mut command: Command, tag: String) -> Command {
    command.env.entry("LANG".into()).or_insert("C.UTF-8".into());
    if command.terminal.is_some() {
        command.env.entry("TERM".into()).or_insert("xterm-256color".into());
    }
    command.env(TAG, tag)
}

fn tag_of(link: &str, owner: Option<&BotId>) -> String {
    format!("{link}/{}/", owner.map_or("", BotId::as_str))
}

/// Runs a command of the back end's own.
async fn run(backend: impl Backend + 'static, command: Command) -> io::Result<Finished> {
    struct Direct<B>(B);

    #[noodle::async_trait]
    impl<B: Backend> Lend for Direct<B> {
        async fn lend(&self, request: Request, _: Vec<u8>) -> io::Result<Parcel> {
            let Request::Spawn(_, command) = request else { return Err(io::ErrorKind::Unsupported.into()) };
            self.0.spawn(None, command).await
        }
    }
    hosting::computer(Arc::new(Direct(backend))).run(command).await
}

async fn sweep(backend: impl Backend + 'static, tag: &str) {
    // A machine that cannot be reached has ended them already.
    let _ = run(backend, Command::new(["sh", "-c", SWEEP, "sh", tag])).await;
}
