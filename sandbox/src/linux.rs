//! Confinement on Linux: bubblewrap's namespaces and mounts, a seccomp filter and a Landlock scope.

mod bubblewrap;
mod computer;
mod descriptor;
mod extension;
mod filter;
mod git;
mod home;
#[allow(unsafe_code, reason = "code between fork and exec, and system calls that rustix lacks")]
mod kernel;
mod latecomers;
mod layout;
mod overlooked;
mod placeholder;
mod process;
mod relaunch;
mod supervise;
mod system;
mod watch;
mod wire;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{CERTIFICATE_VARIABLES, Confined, DEFAULT_PATH, Error, Sandbox, error::Doing, program::Search};
use bubblewrap::Launch;
pub use computer::{LocalComputer, LocalMachine, SshComputer};
pub use extension::{Extension, can_confine_extensions};
use layout::{Layout, Mount};
use overlooked::Overlooked;
use placeholder::Placeholders;
use process::Namespace;
pub use relaunch::Relaunch;
pub(crate) use supervise::run;
use watch::Watch;

/// Keeps a sandbox whole while it runs, and tidies up after it.
///
/// Dropping it ends every process in the sandbox, and then removes the placeholders.
#[derive(Debug)]
pub struct Guard {
    namespace: Arc<Namespace>,
    watch: Option<Watch>,
    shares_terminal: bool,
    _placeholders: Placeholders,
    _overlooked: Option<Arc<Overlooked>>,
}

impl Guard {
    /// The path whose loss made the guard end the sandbox, if it did. See [`Error::Unguarded`].
    pub fn unguarded(&self) -> Option<&Path> {
        self.watch.as_ref()?.lost()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Removing a placeholder unmounts it, so nothing may be left to see that.
        self.namespace.end();
        self.watch = None;
    }
}

pub(crate) fn confine(sandbox: &Sandbox, program: &OsStr, args: &[OsString]) -> Result<Confined, Error> {
    let root = sandbox.workspace.as_ref().map(|workspace| &workspace.root);
    let home = sandbox.user_home();
    let cwd = sandbox.cwd.as_ref().or(root).unwrap_or(&home);
    let cwd = std::path::absolute(cwd).doing_to("find", cwd)?;
    let untrusted: Vec<_> =
        root.into_iter().chain(&sandbox.write).filter_map(|path| path.canonicalize().ok()).collect();
    let path_var = sandbox.variable("PATH").unwrap_or(DEFAULT_PATH.as_ref());
    let search = Search { path_var, cwd: &cwd, home: &home, untrusted: &untrusted };

    let bubblewrap = bubblewrap::find(&untrusted)?;
    let program = search.find(program).ok_or_else(|| Error::NoProgram(program.into()))?;
    let terminal = sandbox.terminal && File::open("/dev/tty").is_ok();
    let signal_reset = terminal.then(|| supervise::signal_reset(&program, &untrusted)).transpose()?;

    let mut layout = Layout::new(&home, sandbox.home.as_deref())?;
    let mut needs = search.files(&program, args);
    needs.extend(signal_reset.iter().filter_map(|words| words.first()).map(PathBuf::from));
    let protected = grant(sandbox, &mut layout, needs)?;
    let placeholders = restrict(sandbox, &mut layout, protected)?;
    for (path, what) in [(&program, "the program"), (&cwd, "the folder to start in")] {
        if !layout.shows(path) {
            let path = path.display();
            return Err(Error::Invalid(format!(
                "{what}, {path}, is hidden or not granted: grant it, or use another"
            )));
        }
    }

    let mut env = environment(sandbox, &home, path_var);
    let mut seeds = sandbox.seeds.clone();
    if let Some(root) = root {
        let unlisted = placeholders.leaves().chain(layout.masked());
        git::add_settings(root, &home, &untrusted, unlisted, &mut seeds, &mut env);
    }
    let writable =
        sandbox.workspace.as_ref().filter(|workspace| workspace.writable).map(|workspace| &workspace.root);
    let overlooked = match writable.zip(system::program("git", &untrusted)) {
        Some((root, git)) => {
            overlook(git, root, &layout, &placeholders).doing_to("prepare the git repository in", root)?
        }
        None => None,
    };
    layout.finish(seeds)?;
    home::furnish(&mut layout)?;

    let namespace = Arc::new(Namespace::new()?);
    let watch = Watch::start(layout.guarded(), Arc::clone(&namespace))?;
    if let Some((root, rescan)) = root.zip(sandbox.rescan.clone()) {
        latecomers::follow(
            root,
            rescan,
            &namespace,
            overlooked.as_ref().map(Arc::downgrade).unwrap_or_default(),
        )?;
    }
    let words =
        signal_reset.into_iter().flatten().chain([program.into()]).chain(args.iter().cloned()).collect();
    let nests = sandbox.nests && root.is_none();
    let launch = Launch { layout: &layout, env, cwd: &cwd, network: sandbox.network, nests, terminal, words };
    let command = launch.command(&bubblewrap, &namespace)?;
    Ok(Confined {
        command,
        guard: Guard {
            namespace,
            watch,
            shares_terminal: terminal,
            _placeholders: placeholders,
            _overlooked: overlooked,
        },
    })
}

fn overlook(
    git: PathBuf,
    root: &Path,
    layout: &Layout,
    placeholders: &Placeholders,
) -> std::io::Result<Option<Arc<Overlooked>>> {
    let Some(overlooked) = Overlooked::open(git, root)? else { return Ok(None) };
    overlooked.exclude(placeholders.leaves())?;
    overlooked.freeze(layout.masked().chain(layout.read_only()))?;
    Ok(Some(Arc::new(overlooked)))
}

/// Mounts all that is granted, and gives the paths that those grants need protected.
fn grant(sandbox: &Sandbox, layout: &mut Layout, mut needs: Vec<PathBuf>) -> Result<Vec<PathBuf>, Error> {
    let mut protected = Vec::new();
    for path in &sandbox.read {
        layout.grant(path, Mount::READ)?;
    }
    if let Some(workspace) = &sandbox.workspace {
        let mount = Mount::Bind { writable: workspace.writable };
        layout.grant(&workspace.root, mount.clone())?;
        if let Some(worktree) = git::Worktree::of(&workspace.root) {
            protected = worktree.grant(layout, &mount)?;
        }
    }
    for path in &sandbox.write {
        layout.grant(path, Mount::WRITE)?;
    }
    let lists = CERTIFICATE_VARIABLES.iter().filter_map(|name| sandbox.variable(name));
    needs.extend(lists.flat_map(std::env::split_paths).filter(|path| path.is_absolute()));
    let ungranted = Vec::from_iter(sandbox.veil.iter().filter(|path| !layout.is_bound(path)));
    system::paths().iter().chain(&needs).for_each(|path| layout.supply(path));
    ungranted.into_iter().for_each(|path| layout.veil(path));
    // Again, for a program that lies in a veiled folder.
    needs.iter().for_each(|path| layout.supply(path));
    Ok(protected)
}

/// Takes away what is hidden or protected. This comes after every grant, so none can undo it.
fn restrict(
    sandbox: &Sandbox,
    layout: &mut Layout,
    mut protected: Vec<PathBuf>,
) -> Result<Placeholders, Error> {
    let workspace = sandbox.workspace.clone().unwrap_or_default();
    for path in sandbox.hide.iter().chain(&workspace.hidden) {
        layout.hide(path)?;
    }
    protected.extend(sandbox.read_only.iter().cloned().chain(workspace.protected));
    let known = workspace.reserved.into_iter().map(|reserved| (reserved.path, reserved.is_folder));
    let guessed = protected.into_iter().map(|path| {
        let is_folder = placeholder::is_usually_folder(&path);
        (path, is_folder)
    });
    let mut placeholders = Placeholders::default();
    // In order, so that a folder comes before what is in it, which then needs nothing.
    for (path, is_folder) in BTreeMap::from_iter(guessed.chain(known)) {
        layout.protect(&path, |path| placeholders.hold(path, is_folder))?;
    }
    Ok(placeholders)
}

fn environment(sandbox: &Sandbox, home: &Path, path_var: &OsStr) -> BTreeMap<OsString, OsString> {
    let mut env = sandbox.env.clone();
    // These name folders that are not there; without them, programs fall back on the private home.
    let outside = [
        "XDG_CACHE_HOME",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "XDG_STATE_HOME",
        "XDG_RUNTIME_DIR",
        "TMP",
        "TEMP",
    ];
    env.retain(|name, _| !outside.iter().any(|other| name == other));
    let own = [("HOME", home.as_os_str()), ("TMPDIR", "/tmp".as_ref()), ("PATH", path_var)];
    env.extend(own.map(|(name, value)| (name.into(), value.into())));
    env
}
