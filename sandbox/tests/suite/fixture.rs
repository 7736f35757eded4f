//! A home folder with a workspace in it, and ways to run shell commands there.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::Duration,
};

use noodle_sandbox::{Confined, Guard, Reserved, Sandbox, Workspace};
use tempfile::TempDir;

pub struct Fixture {
    _folder: TempDir,
    pub home: PathBuf,
    pub root: PathBuf,
    pub sandbox: Sandbox,
}

impl Fixture {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let root = home.join("code/work");
        fs::create_dir_all(&root).unwrap();
        let sandbox = Sandbox {
            workspace: Some(Workspace { root: root.clone(), writable: true, ..Workspace::default() }),
            env: [("HOME".into(), home.clone().into()), ("PATH".into(), "/usr/bin:/bin".into())].into(),
            ..Sandbox::default()
        };
        Self { _folder: folder, home, root, sandbox }
    }

    /// `~/` starts from the home folder, and any other path from the workspace.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.root.join(path), |path| self.home.join(path))
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.place(path);
        fs::write(&path, content).unwrap();
        path
    }

    /// Written by another process, since a file that a fork of this one has open cannot be run.
    pub fn executable(&self, path: &str, content: &str) -> PathBuf {
        let path = self.place(path);
        let written =
            Command::new("sh").args(["-c", r#"printf %s "$0" > "$1""#, content]).arg(&path).status();
        assert!(written.unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> PathBuf {
        let path = self.place(path);
        symlink(target, &path).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn workspace(&mut self) -> &mut Workspace {
        self.sandbox.workspace.as_mut().unwrap()
    }

    pub fn hide(&mut self, paths: &[&str]) {
        self.workspace().hidden = paths.iter().map(|path| self.path(path)).collect();
    }

    /// As a caller would: what exists is protected, and the rest reserved. A folder ends in `/`.
    pub fn protect(&mut self, paths: &[&str]) {
        let all = paths.iter().map(|path| Reserved {
            path: self.path(path.trim_end_matches('/')),
            is_folder: path.ends_with('/'),
        });
        let (there, absent): (Vec<_>, _) = all.partition(|each| each.path.symlink_metadata().is_ok());
        self.workspace().protected = there.into_iter().map(|each| each.path).collect();
        self.workspace().reserved = absent;
    }

    pub fn confine(&self, script: &str) -> Confined {
        self.sandbox.command("sh".as_ref(), &["-c".into(), script.into()]).unwrap()
    }

    /// What a script prints inside, where it must succeed.
    #[track_caller]
    pub fn inside(&self, script: &str) -> String {
        printed(&mut self.confine(script).command)
    }

    #[track_caller]
    pub fn outside(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        printed(shell.args(["-c", script]).current_dir(&self.root).env_clear().envs(&self.sandbox.env))
    }

    /// Each command fails, in a sandbox that does start.
    #[track_caller]
    pub fn refuses(&self, commands: &[&str]) {
        for command in commands {
            let script = format!("if ({command}) >/dev/null; then echo allowed; else echo refused; fi");
            assert_eq!(self.inside(&script), "refused", "{command}");
        }
    }

    /// A shell inside that has started, and waits for commands.
    pub fn shell(&self) -> Shell {
        let Confined { mut command, guard } = self.confine("exec sh");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut shell = Shell { output: BufReader::new(child.stdout.take().unwrap()), child, guard };
        assert!(shell.allows("true"));
        shell
    }
}

pub struct Shell {
    pub child: Child,
    pub guard: Guard,
    output: BufReader<ChildStdout>,
}

impl Shell {
    pub fn allows(&mut self, command: &str) -> bool {
        writeln!(self.child.stdin.as_ref().unwrap(), "({command}) >/dev/null 2>&1; echo $?").unwrap();
        let mut status = String::new();
        assert_ne!(self.output.read_line(&mut status).unwrap(), 0, "the sandbox has ended");
        status == "0\n"
    }
}

#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("the condition never held");
}
