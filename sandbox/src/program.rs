//! Finds a program, and the files that it needs in order to run.

use std::{
    collections::BTreeSet,
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::resolve::resolve;

/// Programs whose first file argument is the real program. Version numbers are ignored.
const INTERPRETERS: &str = "bash bun dash deno java node nodejs npx perl php pypy python ruby sh tsx uv zsh";

/// What [`Sandbox::command`](crate::Sandbox::command) grants a program, read-only: the program, its
/// interpreter, the installation or virtual environment of each, and the script that it is given.
///
/// Relative paths start from this process's folder. The list is empty if there is no such program, and never
/// holds the home folder or one above it.
pub fn program_files(program: &OsStr, args: &[OsString], path_var: &OsStr) -> Vec<PathBuf> {
    let (cwd, home) = (env::current_dir().unwrap_or_default(), env::home_dir().unwrap_or_default());
    let search = Search { path_var, cwd: &cwd, home: &home, untrusted: &[] };
    search.find(program).map(|program| search.files(&program, args)).unwrap_or_default()
}

/// Where programs are looked for.
pub(crate) struct Search<'a> {
    pub path_var: &'a OsStr,
    pub cwd: &'a Path,
    pub home: &'a Path,
    /// Folders where a confined program may have left a link to something that it wants to be granted.
    pub untrusted: &'a [PathBuf],
}

impl Search<'_> {
    pub fn find(&self, program: &OsStr) -> Option<PathBuf> {
        if program.as_encoded_bytes().contains(&b'/') {
            return Some(self.cwd.join(program)).filter(|path| is_executable(path));
        }
        let folders = env::split_paths(self.path_var).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(program)).find(|path| is_executable(path))
    }

    pub fn files(&self, program: &Path, args: &[OsString]) -> Vec<PathBuf> {
        let mut files = BTreeSet::new();
        self.add_program(program, &mut files);
        let name = name_of(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if INTERPRETERS.split(' ').any(|interpreter| interpreter == name) {
            let args = args.iter().take_while(|arg| !["-c", "-e", "-m"].iter().any(|inline| arg == inline));
            // What follows the first word that is no option is the script's own argument: data, not code.
            let mut words = args.filter(|arg| !arg.as_encoded_bytes().starts_with(b"-") && *arg != "run");
            if let Some(script) = words.next().map(|word| self.cwd.join(word)).filter(|path| path.is_file()) {
                self.add_script(&script, &mut files);
            }
        }
        files.into_iter().filter(|path| path.exists() && !self.is_too_wide(path)).collect()
    }

    fn is_too_wide(&self, path: &Path) -> bool {
        let homes = [Some(self.home.to_owned()), env::home_dir()].into_iter().flatten();
        let mut kept =
            homes.flat_map(|home| [home.join(".local/share"), home.join(".config")]).chain([env::temp_dir()]);
        let real = |path: &Path| resolve(path).map_or_else(|_| path.to_owned(), |resolved| resolved.path);
        let path = real(path);
        kept.any(|kept| real(&kept).starts_with(&path))
    }

    /// A file that a confined program could have redirected.
    fn is_planted(&self, path: &Path) -> bool {
        let is_untrusted = |link: &Path| self.untrusted.iter().any(|folder| link.starts_with(folder));
        resolve(path).map_or(true, |resolved| resolved.links.iter().any(|(link, _)| is_untrusted(link)))
    }

    fn add_program(&self, program: &Path, files: &mut BTreeSet<PathBuf>) {
        let Ok(resolved) = resolve(program) else { return };
        if !is_executable(program) || !files.insert(program.to_owned()) {
            return;
        }
        files.insert(resolved.path.clone());
        // A virtual environment's `python` is a link, so every name on the way may be part of an installation.
        let links = resolved.links.iter().map(|(link, _)| link).filter(|link| link.is_file());
        for name in links.chain([&resolved.path]) {
            files.extend(self.installation(name).into_iter().filter(|part| !self.is_planted(part)));
        }
        for helper in self.helpers(&resolved.path) {
            self.add_program(&helper, files);
        }
        if matches!(name_of(program), "uv" | "uvx") {
            files.insert(self.uv_pythons());
        }
    }

    pub fn uv_pythons(&self) -> PathBuf {
        self.home.join(".local/share/uv/python")
    }

    /// The parts of the installation that a program is in. Its settings and data are not among them.
    fn installation(&self, program: &Path) -> Vec<PathBuf> {
        if let Some(packages) = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
            return vec![packages.to_owned()];
        }
        let Some((folder, prefix)) = program.parent().and_then(|folder| Some((folder, folder.parent()?)))
        else {
            return Vec::new();
        };
        let parts = match name_of(folder) {
            "shims" => "bin installs libexec plugins pyenv.d rbenv.d shims version versions",
            "bin" if prefix == self.home || prefix.parent().is_none() => return Vec::new(),
            "bin" if prefix.ends_with(".local") => "lib",
            "bin" if prefix.join("lib").is_dir() => "bin conf lib lib64 libexec pyvenv.cfg share ssl",
            _ => return Vec::new(),
        };
        parts.split(' ').map(|part| prefix.join(part)).collect()
    }

    /// The other programs that this one starts in order to run at all.
    fn helpers(&self, program: &Path) -> Vec<PathBuf> {
        let on_path = |name: &str| self.find(name.as_ref());
        if matches!(name_of(program), "uv" | "uvx") {
            return [Some(program.with_file_name("uv")), on_path("python3")].into_iter().flatten().collect();
        }
        let mut helpers = Vec::new();
        if let Some(line) = head(program).lines().next().and_then(|line| line.strip_prefix("#!")) {
            let mut words = line.split_whitespace();
            let interpreter = words.next().map(PathBuf::from).filter(|path| path.is_absolute());
            if interpreter.as_deref().is_some_and(|path| path.ends_with("env")) {
                helpers.extend(
                    words.find(|word| !word.starts_with('-') && !word.contains('=')).and_then(on_path),
                );
            }
            helpers.extend(interpreter);
        }
        // A virtual environment made with copies names its base only here.
        if let Some(settings) = program.ancestors().nth(2).map(|prefix| head(&prefix.join("pyvenv.cfg"))) {
            let base = settings.lines().find_map(|line| line.strip_prefix("home = "));
            helpers.extend(base.map(|base| Path::new(base).join("python3")));
        }
        helpers
    }

    /// A script, the packages that it can import, and its project if it has one.
    fn add_script(&self, script: &Path, files: &mut BTreeSet<PathBuf>) {
        let Some(real) = fs::canonicalize(script).ok().filter(|_| !self.is_planted(script)) else { return };
        files.extend([script.to_owned(), real.clone()]);
        if self.untrusted.iter().any(|folder| real.starts_with(folder)) {
            return;
        }
        let folders: Vec<_> = real.ancestors().skip(1).collect();
        let manifest = match real.extension().and_then(OsStr::to_str) {
            Some("js" | "mjs" | "cjs" | "ts") => {
                files.extend(folders.iter().map(|folder| folder.join("node_modules")));
                "package.json"
            }
            Some("py") => "pyproject.toml",
            _ => return,
        };
        let project = folders.iter().find(|folder| folder.join(manifest).is_file());
        let entries =
            project.filter(|project| !self.is_too_wide(project)).and_then(|project| project.read_dir().ok());
        // Names with a dot in front are where projects keep secrets and history.
        let code = entries.into_iter().flatten().flatten().map(|entry| entry.path());
        files.extend(code.filter(|path| !path.is_symlink() && !name_of(path).starts_with('.')));
    }
}

pub(crate) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// The start of a regular file, as text; empty if there is none.
pub(crate) fn head(path: &Path) -> String {
    let mut bytes = Vec::new();
    let read = path.is_file().then(|| File::open(path)?.take(4096).read_to_end(&mut bytes));
    read.and_then(Result::ok).map(|_| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
}
