//! `noodle run`: a broker, and an agent in a sandbox that has the broker's socket.

use std::{
    ffi::OsString,
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use noodle_broker::{BotId, Workspace};
use noodle_host::{Problem, config::Config};
use noodle_sandbox::{DEFAULT_PATH, Sandbox, agent_files};

use super::Bot;
use crate::{
    app::{App, Purpose, Running},
    confinement,
    door::Door,
    failure::{Failure, Outcome},
    messenger, output,
    skill_sync::{self, Wanted},
};

const TERMINAL_VARIABLES: [&str; 7] =
    ["COLORTERM", "EDITOR", "NO_COLOR", "SHELL", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"];

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    bot: Bot,
    /// The agent, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    pub async fn run(self, app: &App) -> Outcome {
        let running = app.start(Purpose::Serve)?;
        let outcome = self.run_agent(&running).await;
        running.close().await;
        outcome
    }

    async fn run_agent(self, running: &Running) -> Outcome {
        let bot = running.bot(self.bot.name())?;
        let (skills, _) = Wanted::of(running, &bot).await?.write().await?;
        let door = Door::open()?;
        let mut sandbox = self.sandbox(&*running.host.config()?, &bot, &skills.workspace, &door)?;
        let (host, own, first, runtime) =
            (running.host.clone(), bot.clone(), skills.workspace.clone(), tokio::runtime::Handle::current());
        sandbox.rescan = Some(confinement::rescan(move || {
            let _in_runtime = runtime.enter();
            let now = host.config().ok().and_then(|config| config.permissions(&own)?.workspace.clone());
            now.filter(|now| now.path() == first.path()).or_else(|| Some(first.clone()))
        }));
        // The sandbox dies with the thread that started it, so that thread does nothing else.
        let (ended, status) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let (program, arguments) = self.command.split_first()?;
            ended.send(sandbox.command(program, arguments).and_then(noodle_sandbox::Confined::run)).ok()
        });
        let serve = async {
            tokio::join!(door.serve(&running.broker, &bot), skill_sync::follow(running, &bot, skills))
        };
        tokio::select! {
            status = status => Ok(status.map_err(io::Error::other)??),
            _ = serve => Err(Problem::new("the broker has stopped").into()),
        }
    }

    fn sandbox(
        &self,
        config: &Config,
        bot: &BotId,
        workspace: &Workspace,
        door: &Door,
    ) -> Result<Sandbox, Failure> {
        let settings = &config.bot(bot).ok_or_else(|| Problem::new(format!("there is no bot `{bot}`")))?.run;
        if std::env::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .is_some_and(|home| home.starts_with(workspace.path()))
        {
            let problem = Problem::new(format!(
                "the workspace of `{bot}` holds your home folder, with its keys and logins"
            ));
            return Err(problem.help("give it a project's folder").into());
        }
        let program = self.command.first().map(OsString::as_os_str).unwrap_or_default();
        let agent = agent_files(program);
        let mut sandbox = confinement::sandbox(config.layout(), Some((workspace, true)))?;

        let listed = settings.env.iter().map(|name| name.get_ref().as_str());
        sandbox.env = confinement::environment(TERMINAL_VARIABLES.into_iter().chain(agent.env).chain(listed));
        for name in config
            .secret_variables()
            .iter()
            .filter(|name| sandbox.env.remove(&OsString::from(name)).is_some())
        {
            output::note(format_args!("noodle: {name} is for a connection, so the agent does not get it"));
        }
        let (programs, messenger) = (door.folder.path().join("bin"), messenger_program()?);
        std::fs::create_dir(&programs)?;
        symlink(&messenger, programs.join("messenger"))?;
        let path = std::env::var_os("PATH").unwrap_or(DEFAULT_PATH.into());
        let path = std::env::join_paths([programs].into_iter().chain(std::env::split_paths(&path)))
            .map_err(io::Error::other)?;
        let own = [
            ("PATH", path),
            (messenger::SOCKET, door.socket().into()),
            (messenger::TOKEN, (*door.token).into()),
        ];
        sandbox.env.extend(own.map(|(name, value)| (name.into(), value)));

        sandbox.read =
            [config.paths(&settings.read)?, agent.read, vec![door.folder.path().to_owned(), messenger]]
                .concat();
        sandbox.write = [config.paths(&settings.write)?, agent.write].concat();
        sandbox.seeds = agent.seeds;
        sandbox.home = Some(config.layout().private(&format!("homes/{bot}"))?);
        (sandbox.network, sandbox.terminal) = (settings.network.unwrap_or(true), true);
        Ok(sandbox)
    }
}

/// The small program beside this one, or else this one, which is a messenger under that name.
fn messenger_program() -> io::Result<PathBuf> {
    let this = std::env::current_exe()?;
    Ok(Some(this.with_file_name("messenger")).filter(|path| Path::is_file(path)).unwrap_or(this))
}
