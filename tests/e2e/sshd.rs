//! A real `sshd` on loopback, which lets this user in with a key of its own.

use std::{
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Command, Stdio},
};

use noodle::{ComputerSettings, SettingPath};

use crate::harness::{Background, Ran, program, wait_for};

pub struct Sshd {
    _server: Background,
    folder: tempfile::TempDir,
    port: u16,
}

impl Sshd {
    pub fn start() -> Option<Self> {
        let (sshd, folder) = (program("sshd")?, tempfile::tempdir().unwrap());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // As root, it insists on a folder that only its service makes.
        let script = format!(
            r#"for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
            echo "[127.0.0.1]:{port} $(cat host.pub)" > known_hosts
            [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
            printf '%s\n' "ListenAddress 127.0.0.1:{port}" "HostKey $PWD/host" "AuthorizedKeysFile $PWD/user.pub" \
                "PidFile none" "StrictModes no" "PasswordAuthentication no" "SetEnv HOME=$PWD" > sshd_config"#
        );
        Ran::of(Command::new("sh").args(["-ec", &script]).current_dir(folder.path())).ok();
        let mut server = Command::new(sshd);
        server.args(["-D", "-e", "-f"]).arg(folder.path().join("sshd_config")).stderr(Stdio::null());
        let server = Background(server.spawn().unwrap());
        wait_for("sshd to listen", || TcpStream::connect(("127.0.0.1", port)).ok());
        Some(Self { _server: server, folder, port })
    }

    /// The folder that commands start in.
    pub fn remote(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("the remote's folder")
    }

    pub fn settings(&self) -> ComputerSettings {
        let own = |name| Some(SettingPath(self.folder.path().join(name)));
        ComputerSettings {
            ssh: Some(format!("ssh://127.0.0.1:{}", self.port)),
            folder: Some(self.remote().to_str().unwrap().into()),
            identity: own("user"),
            known_hosts: own("known_hosts"),
            ..ComputerSettings::default()
        }
    }

    /// The settings, as the lines of a table in `noodle.toml`.
    #[cfg(feature = "computer")]
    pub fn table(&self) -> String {
        let settings = serde_json::json!(self.settings());
        let texts = settings.as_object().unwrap().iter().filter(|(_, value)| value.is_string());
        texts.map(|(key, value)| format!("{key} = {value}\n")).collect()
    }
}
