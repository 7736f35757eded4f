//! Finds bubblewrap, and says a sandbox in its terms.

use std::{
    collections::BTreeMap,
    ffi::{CString, OsStr, OsString},
    fs::File,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use rustix::fs::OFlags;

use super::{
    descriptor::{in_memory, open_exactly},
    filter,
    kernel::{Pins, Prelude},
    layout::{Layout, Mount},
    process::Namespace,
    supervise, system,
};
use crate::{Error, error::Doing};

const ISOLATION: [&str; 5] = ["--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"];

const INSTALL: &str = "Install bubblewrap 0.10 or later, or your distribution's current package: \
    `apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`";
const ALLOW_NAMESPACES: &str = "Allow user namespaces: on Ubuntu, \
    `sysctl kernel.apparmor_restrict_unprivileged_userns=0` or an AppArmor profile for bwrap; elsewhere, \
    `sysctl user.max_user_namespaces=10000`; in Docker, \
    `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`";

/// bubblewrap, once it has shown that it works here.
pub fn find(untrusted: &[PathBuf]) -> Result<PathBuf, Error> {
    static PROVEN: OnceLock<PathBuf> = OnceLock::new();
    let missing = || Error::Unavailable { reason: "bubblewrap is not installed".into(), fix: INSTALL };
    let program = system::program("bwrap", untrusted).ok_or_else(missing)?;
    if PROVEN.get() != Some(&program) {
        probe(&program)?;
        PROVEN.get_or_init(|| program.clone());
    }
    Ok(program)
}

fn probe(program: &Path) -> Result<(), Error> {
    let mut probe = Command::new(program);
    probe.args(ISOLATION).args(["--ro-bind-fd", "0", "/", "--proc", "/proc", "--", "/bin/sh", "-c", ":"]);
    let root = File::open("/").doing("open /")?;
    let output = probe.env_clear().stdin(root).stdout(Stdio::null()).output().doing_to("start", program)?;
    if output.status.success() {
        return Ok(());
    }
    let reason = String::from_utf8_lossy(&output.stderr).trim().trim_end_matches('.').to_owned();
    Err(Error::Unavailable {
        fix: if reason.contains("Unknown option") { INSTALL } else { ALLOW_NAMESPACES },
        reason,
    })
}

pub struct Launch<'a> {
    pub layout: &'a Layout,
    pub env: BTreeMap<OsString, OsString>,
    pub cwd: &'a Path,
    pub network: bool,
    pub nests: bool,
    pub terminal: bool,
    /// The program and its arguments.
    pub words: Vec<OsString>,
}

impl Launch<'_> {
    pub fn command(self, bubblewrap: &Path, namespace: &Namespace) -> Result<Command, Error> {
        let mut options = Options::default();
        options.add(ISOLATION);
        options.add(self.network.then_some("--share-net"));
        options.add((!self.terminal).then_some("--new-session"));
        options.pass("--info-fd", namespace.info()?);
        for program in filter::system_calls(self.nests)? {
            options.pass("--add-seccomp-fd", in_memory(&program)?.into());
        }
        for (path, mount) in &self.layout.mounts {
            options.mount(path, mount)?;
        }
        // Even without capabilities, root could write the kernel's settings in `/proc`.
        let masks = self.layout.masked().filter(|path| path.is_dir());
        for path in
            masks.chain(["/proc", "/"].map(Path::new).into_iter().skip(usize::from(self.writes_proc())))
        {
            options.add([Path::new("--remount-ro"), path]);
        }
        options.add([Path::new("--chdir"), self.cwd]);
        // bubblewrap's own environment would reach it before it has confined anything.
        for (name, value) in &self.env {
            options.add([OsStr::new("--setenv"), name, value]);
        }

        // Options travel in a file, since any user can read a command line.
        let text = in_memory(&options.text()?)?;
        let mut command = Command::new(bubblewrap);
        command.env_clear().args(["--args", &text.as_raw_fd().to_string(), "--"]).args(&self.words);
        options.passed.push(text.into());
        let prelude = Prelude {
            passed: options.passed,
            pins: pins(self.layout)?,
            landlock: if self.network { filter::abstract_sockets()? } else { None },
            ignored: self.terminal.then_some(&supervise::PASSED_ON),
        };
        prelude.attach(&mut command);
        Ok(command)
    }

    /// A nested sandbox writes its map of users there.
    fn writes_proc(&self) -> bool {
        self.nests && !rustix::process::geteuid().is_root()
    }
}

fn pins(layout: &Layout) -> Result<Pins, Error> {
    let links = layout.pinned_links.iter().map(|link| CString::new(link.as_os_str().as_bytes()));
    let pins = Pins::new(links.collect::<Result<_, _>>().doing("name a link")?);
    pins.rehearse().map_err(|error| Error::Unavailable {
        reason: format!("the links {:?} cannot be held in place ({error})", layout.pinned_links),
        fix: "Replace them with what they lead to, or allow user namespaces for this program as for bwrap",
    })?;
    Ok(pins)
}

#[derive(Default)]
struct Options {
    words: Vec<OsString>,
    passed: Vec<OwnedFd>,
}

impl Options {
    fn add(&mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
    }

    fn pass(&mut self, option: &str, descriptor: OwnedFd) {
        self.add([option, &descriptor.as_raw_fd().to_string()]);
        self.passed.push(descriptor);
    }

    fn mount(&mut self, path: &Path, mount: &Mount) -> Result<(), Error> {
        // By descriptor, so that a folder swapped for a link after it was looked at grants nothing.
        let open = |source| open_exactly(source, OFlags::PATH).doing_to("open", source);
        match mount {
            Mount::Bind { writable: true } => self.pass("--bind-fd", open(path)?),
            Mount::Bind { writable: false } => self.pass("--ro-bind-fd", open(path)?),
            Mount::Home(source) => self.pass("--bind-fd", open(source)?),
            Mount::Scratch | Mount::Mask { is_folder: true } => self.add(["--tmpfs"]),
            // Devices do not open on such a mount, so reading fails, where an empty file would mislead.
            Mount::Mask { is_folder: false } => self.add(["--ro-bind", "/dev/null"]),
            Mount::Processes => self.add(["--proc"]),
            Mount::Devices => self.add(["--dev"]),
            Mount::Link(target) => self.add([Path::new("--symlink"), target]),
            Mount::Seed(content) => {
                self.add(["--perms", "0600"]);
                self.pass("--file", in_memory(content)?.into());
            }
        }
        self.add([path]);
        Ok(())
    }

    /// A zero byte ends a word, so one inside a value would start an option of its own.
    fn text(&self) -> Result<Vec<u8>, Error> {
        let words =
            self.words.iter().map(|word| CString::new(word.as_bytes()).map(CString::into_bytes_with_nul));
        let words = words.collect::<Result<Vec<_>, _>>();
        Ok(words
            .map_err(|_| Error::Invalid("a variable or path holds a zero byte: remove it".into()))?
            .concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bubblewrap_that_fails_is_explained() {
        let error = probe(Path::new("/bin/false")).unwrap_err().to_string();
        assert!(
            error.contains("confinement is not possible") && error.contains("user namespaces"),
            "{error}"
        );
    }
}
