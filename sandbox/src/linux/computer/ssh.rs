//! A remote machine, through the system's OpenSSH.
//!
//! One connection stays open, and commands share it. Its own session waits for its input to close, and then kills what
//! is left of the commands, so they end even when this process is killed.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufRead, BufReader, Read},
    net::Shutdown,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use noodle::{
    BotId, Command, ComputerSettings,
    hosting::{Backend, Files, Parcel},
};
use parking_lot::Mutex;

use super::{SWEEP, process, sweep, tag_of, tagged, words};
use crate::linux::system;

/// Nothing of this machine is offered to the other, and nothing asks a question. `EscapeChar` would let what a bot
/// types open a forwarding.
const OPTIONS: &str = "BatchMode=yes StrictHostKeyChecking=yes ForwardAgent=no ForwardX11=no ClearAllForwardings=yes \
    PermitLocalCommand=no EscapeChar=none RemoteCommand=none ControlPersist=no ConnectTimeout=15 ServerAliveInterval=15 \
    LogLevel=ERROR";
/// `ConnectTimeout` does not cover a login that hangs.
const LOGIN: Duration = Duration::from_secs(30);
/// Starts the line that says where the folder is. A login script may print others.
const READY: &str = "noodle-folder:";

/// Connects with its first command. Clones share the connection, which closes when the last is dropped.
#[derive(Clone)]
pub struct SshComputer(Arc<Shared>);

struct Shared {
    destination: String,
    settings: ComputerSettings,
    is_lasting: bool,
    link: Mutex<Option<Arc<Link>>>,
}

struct Link {
    id: String,
    cwd: String,
    sockets: tempfile::TempDir,
    input: Mutex<Option<io::PipeWriter>>,
    control: UnixStream,
}

impl SshComputer {
    /// A bot's computer, on which what a command started ends with it. `None` unless the settings have `ssh`.
    pub fn new(settings: ComputerSettings) -> Option<Self> {
        Self::with(settings, false)
    }

    /// A resource's machine, on which what a command leaves in the background goes on.
    pub fn lasting(settings: ComputerSettings) -> Option<Self> {
        Self::with(settings, true)
    }

    fn with(settings: ComputerSettings, is_lasting: bool) -> Option<Self> {
        let (destination, link) = (settings.ssh.clone()?, Mutex::default());
        Some(Self(Arc::new(Shared { destination, settings, is_lasting, link })))
    }

    async fn link(&self) -> io::Result<Arc<Link>> {
        let this = self.0.clone();
        let link = move || {
            let mut slot = this.link.lock();
            let is_alive = |link: &Arc<Link>| io::Write::write(&mut &link.control, &[]).is_ok();
            let link = slot.take().filter(is_alive).map_or_else(|| this.connect().map(Arc::new), Ok)?;
            Ok(slot.insert(link).clone())
        };
        tokio::task::spawn_blocking(link).await?
    }
}

impl Shared {
    fn ssh(&self, sockets: &Path, flags: &[&str], remote: &[String]) -> io::Result<std::process::Command> {
        let missing = || {
            io::Error::other(
                "ssh is not installed. The operator installs it with `apt install openssh-client`.",
            )
        };
        let mut ssh = std::process::Command::new(system::program("ssh", &[]).ok_or_else(missing)?);
        let passed = ["HOME", "PATH", "SSH_AUTH_SOCK"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        ssh.env_clear().envs(passed).env("TERM", "xterm-256color").current_dir("/");
        // The first value of an option counts.
        ssh.args(flags)
            .args(OPTIONS.split(' ').flat_map(|option| ["-o", option]))
            .arg("-S")
            .arg(sockets.join("ssh"));
        // In an option, OpenSSH reads quotes and `%`.
        let option = |name: &str, path: &Path| {
            let path = path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
            ["-o".into(), format!("{name}=\"{path}\"")]
        };
        ssh.args(
            self.settings.known_hosts.iter().flat_map(|path| option("UserKnownHostsFile", path.as_ref())),
        );
        if let Some(identity) = &self.settings.identity {
            ssh.args(option("IdentityFile", identity.as_ref())).args(["-o", "IdentitiesOnly=yes"]);
        }
        let remote = shlex::try_join(remote.iter().map(String::as_str)).map_err(io::Error::other)?;
        ssh.args(["--", &self.destination, &format!("exec {remote}")]);
        Ok(ssh)
    }

    fn connect(&self) -> io::Result<Link> {
        // Not in the state, whose path may be too long for a socket.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let sockets =
            tempfile::Builder::new().prefix("noodle-ssh-").permissions(private).tempdir_in("/tmp")?;
        let id = format!("{:016x}", RandomState::new().hash_one(sockets.path()));
        let folder = self.settings.folder.as_deref().unwrap_or(".");
        let script = format!(
            r#"mkdir -p -- "$2" && cd -- "$2" && echo "{READY}$(pwd -P)" && cat >/dev/null || exit; {SWEEP}"#
        );
        let remote =
            ["sh", "-c", &script, "sh", &id, folder.strip_prefix("~/").unwrap_or(folder)].map(String::from);
        let mut ssh = self.ssh(sockets.path(), &["-T", "-M"], &remote)?;
        let ((stdin, input), (printed, stdout)) = (io::pipe()?, io::pipe()?);
        ssh.stdin(stdin).stdout(stdout.try_clone()?).stderr(stdout);
        let control = process::supervise(ssh, None, |_| {})?;
        let ((_until_ready, ready), hang_up) = (mpsc::channel::<()>(), control.try_clone()?);
        std::thread::Builder::new().spawn(move || {
            (ready.recv_timeout(LOGIN) == Err(RecvTimeoutError::Timeout))
                .then(|| hang_up.shutdown(Shutdown::Both))
        })?;
        let (mut printed, mut said) = (BufReader::new(printed), "It did not answer.".to_owned());
        let cwd = (&mut printed).take(64 << 10).lines().map_while(Result::ok).find_map(|line| {
            said.clone_from(&line);
            line.strip_prefix(READY).map(str::to_owned)
        });
        let cwd = cwd.ok_or_else(|| {
            io::Error::other(format!("The remote machine cannot be reached: {said} Tell the operator."))
        })?;
        std::thread::Builder::new().spawn(move || io::copy(&mut printed, &mut io::sink()))?;
        Ok(Link { id, cwd, sockets, input: Mutex::new(Some(input)), control })
    }
}

#[noodle::async_trait]
impl Backend for SshComputer {
    async fn cwd(&self) -> io::Result<PathBuf> {
        Ok(self.link().await?.cwd.clone().into())
    }

    async fn spawn(&self, owner: Option<&BotId>, command: Command) -> io::Result<Parcel> {
        let (this, link) = (self.0.clone(), self.link().await?);
        let tag = format!("{}{:016x}", tag_of(&link.id, owner), RandomState::new().hash_one(()));
        let command = tagged(command, tag.clone());
        let start = ["env", "-C", &link.cwd].map(String::from).into_iter();
        let variables = command.env.iter().map(|(name, value)| format!("{name}={value}"));
        let remote: Vec<_> = start.chain(variables).chain(words(&command)?).collect();
        let sweeps = !this.is_lasting && owner.is_some();
        let spawn = move || {
            // Quiet, since past the server's `MaxSessions` it complains before it makes a connection of its own.
            let shared = |mode, remote: &[_]| {
                this.ssh(link.sockets.path(), &[mode, "-q", "-o", "ControlMaster=no"], remote)
            };
            let mut sweep = shared("-T", &["sh", "-c", SWEEP, "sh", &tag].map(String::from))?;
            sweep.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            let ssh = shared(if command.terminal.is_some() { "-tt" } else { "-T" }, &remote)?;
            process::start(ssh, command.terminal, move |was_killed| {
                drop((was_killed || sweeps).then(|| sweep.status()))
            })
        };
        tokio::task::spawn_blocking(spawn).await?
    }

    async fn stop(&self, owner: Option<&BotId>) {
        let (this, is_for_all) = (self.0.clone(), owner.is_none());
        let left = tokio::task::spawn_blocking(move || {
            let mut slot = this.link.lock();
            if let Some(link) = slot.take_if(|_| is_for_all) {
                link.input.lock().take();
                let _ = link.control.set_read_timeout(Some(Duration::from_secs(5)));
                let _ = (&link.control).read(&mut [0]);
            }
            slot.clone()
        });
        if let Ok(Some(link)) = left.await {
            sweep(self.clone(), &tag_of(&link.id, owner)).await;
        }
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}
