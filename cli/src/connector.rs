//! Starts the servers of connections, in their sandboxes.

use std::{ffi::OsString, process::Command, sync::Arc};

use noodle_broker::Upstream;
use noodle_host::{Connector, ServerSpec, Target};
use noodle_mcp::{Connection, ConnectionOptions, Endpoint, Launch, Login};

use crate::confinement;

pub struct Servers;

impl Connector for Servers {
    fn open(&self, spec: ServerSpec, on_change: Box<dyn Fn() + Send + Sync>) -> Arc<dyn Upstream> {
        let (name, declared, secrets) =
            (spec.name.clone(), spec.declared, spec.secrets.iter().cloned().collect());
        let endpoint = match spec.target.clone() {
            Ok(Target::Url { url, headers }) => match spec.login {
                Some(file) => Endpoint::SignedIn { login: Login::new(&name, &url, file), headers },
                None => Endpoint::Http { url, headers },
            },
            _ => Endpoint::Process(Box::new(move || launch(&spec).map_err(|error| error.to_string()))),
        };
        Connection::new(ConnectionOptions { name, endpoint, declared, secrets, on_change })
    }
}

fn launch(spec: &ServerSpec) -> Result<Launch, Box<dyn std::error::Error>> {
    let Target::Command { words, env: given, confinement } = spec.target.clone()? else {
        return Err("it has no command".into());
    };
    let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let mut env = confinement::environment([]);
    env.extend(given.into_iter().map(|(name, value)| (name.into(), value.into())));
    let Some(limits) = confinement else {
        let mut command = Command::new(program);
        // Not in the project: `npx` and `python -m` would run what a bot has put there.
        command.args(arguments).env_clear().envs(env).current_dir("/");
        return Ok(Launch { command, guard: Box::new(()) });
    };
    let home = spec.layout.private(&format!("servers/{}/{}", spec.bot, spec.name))?;
    let mut sandbox = confinement::sandbox(
        &spec.layout,
        limits.workspace.as_ref().map(|(workspace, writes)| (workspace, *writes)),
    )?;
    (sandbox.read, sandbox.write, sandbox.network) = (limits.read, limits.write, limits.network);
    (sandbox.env, sandbox.home, sandbox.cwd) = (env, Some(home), Some("/tmp".into()));
    let confined = sandbox.fetch(program, arguments)?.command(program, arguments)?;
    Ok(Launch { command: confined.command, guard: Box::new(confined.guard) })
}
