//! Gets the package of an `npx` or `uvx` command before it runs, so that it can run without the network.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use crate::{
    CERTIFICATE_VARIABLES, Error, PROXY_VARIABLES, Sandbox, error::Doing, program::name_of,
    sandbox::OWN_FOLDER,
};

/// A program that fetches a package and runs it.
struct Launcher {
    /// The options that name the package apart from the command. The first is used to do so.
    package_options: &'static [&'static str],
    /// The other options whose value is the next argument.
    valued_options: &'static str,
    /// What to run in place of the package, which does nothing.
    idle: &'static [&'static str],
    /// What the names of its variables start with.
    prefix: &'static str,
    /// The variable that names its settings file, and where else that may be.
    settings: (&'static str, &'static [&'static str]),
    offline: &'static str,
}

const NPX: Launcher = Launcher {
    package_options: &["--package", "-p"],
    valued_options: "--registry --loglevel --node-options",
    idle: &["--yes", "--", "node", "-e", "0"],
    prefix: "NPM_CONFIG_",
    settings: ("NPM_CONFIG_USERCONFIG", &[".npmrc"]),
    offline: "NPM_CONFIG_OFFLINE",
};

const UVX: Launcher = Launcher {
    package_options: &["--from"],
    valued_options: "--with -w --python -p --index --default-index --index-url -i --extra-index-url --find-links -f \
        --index-strategy --prerelease --resolution --exclude-newer",
    idle: &["python", "-c", "0"],
    prefix: "UV_",
    settings: ("UV_CONFIG_FILE", &[".config/uv/uv.toml", "/etc/uv/uv.toml"]),
    offline: "UV_OFFLINE",
};

impl Sandbox {
    /// The sandbox to run a command in, once its package is there. Only `npx` and `uvx` have one; for any other
    /// program this is a copy of `self`. The first time, it blocks while the package is fetched.
    ///
    /// The fetch runs confined, with the network and the user's registry settings, and without the workspace,
    /// the grants or `env`. It starts from an empty folder in `home`, so nothing that a run left behind ever
    /// meets the network. Remove `home` to get a newer version.
    ///
    /// # Errors
    /// When there is no `home`, or the package cannot be fetched.
    pub fn fetch(&self, program: &OsStr, args: &[OsString]) -> Result<Self, Error> {
        let launcher = match name_of(program.as_ref()) {
            "npx" => NPX,
            "uvx" => UVX,
            _ => return Ok(self.clone()),
        };
        let Some((package, fetch_args)) = launcher.fetch_args(args) else { return Ok(self.clone()) };
        let Some(store) = &self.home else {
            return Err(Error::Invalid(format!(
                "{package} needs a place to be kept: give the sandbox a `home`"
            )));
        };
        let mut hasher = DefaultHasher::new();
        fetch_args.hash(&mut hasher);
        let home = store.join(format!("package-{:016x}", hasher.finish()));

        // The receipt is beside the home folder, where no confined program reaches it.
        DirBuilder::new().recursive(true).mode(0o700).create(store).doing_to("make", store)?;
        let receipt = File::options().append(true).create(true).open(home.with_extension("fetched"));
        let mut receipt = receipt.and_then(|file| file.lock().map(|()| file)).doing_to("lock", &home)?;
        if receipt.metadata().doing_to("read", &home)?.len() == 0 || !home.exists() {
            receipt.set_len(0).and_then(|()| remove(&home)).doing_to("empty", &home)?;
            let output = self
                .for_fetching(&launcher, &home)
                .command(program, &fetch_args)?
                .command
                .stdin(Stdio::null())
                .output();
            let output = output.doing("start the fetch")?;
            if !output.status.success() {
                let text = without_logins(&String::from_utf8_lossy(&output.stderr));
                let lines: Vec<_> = text.lines().collect();
                let output = lines.rchunks(12).next().unwrap_or_default().join("\n");
                return Err(Error::Fetch { package, output });
            }
            writeln!(receipt, "{package}").doing_to("record", &home)?;
        }

        let mut ready = Self { home: Some(home), ..self.clone() };
        // In the workspace, a launcher would prefer whatever package or settings it found there.
        ready.cwd.get_or_insert_with(|| self.user_home());
        launcher.carry_settings(&mut ready, false);
        ready.env.insert(launcher.offline.into(), "true".into());
        Ok(ready)
    }

    fn for_fetching(&self, launcher: &Launcher, home: &Path) -> Self {
        let is_shared =
            |name: &OsStr| CERTIFICATE_VARIABLES.iter().chain(&PROXY_VARIABLES).any(|shared| name == *shared);
        let mut env: Vec<_> = env::vars_os().filter(|(name, _)| is_shared(name)).collect();
        let is_kept =
            |name: &OsStr| name == "PATH" || name == "HOME" || is_shared(name) || launcher.owns(name);
        env.extend(self.env.clone().into_iter().filter(|(name, _)| is_kept(name)));
        let (env, hide, veil) = (env.into_iter().collect(), self.hide.clone(), self.veil.clone());
        let mut sandbox = Self { network: true, home: Some(home.into()), env, hide, veil, ..Self::default() };
        launcher.carry_settings(&mut sandbox, true);
        sandbox
    }
}

impl Launcher {
    /// The package, and arguments that fetch it into the place where the real arguments will look.
    fn fetch_args(&self, args: &[OsString]) -> Option<(String, Vec<OsString>)> {
        let (mut options, mut named) = (Vec::new(), None);
        let mut args = args.iter().map(|arg| arg.to_string_lossy().into_owned());
        let command = loop {
            let arg = args.next()?;
            if !arg.starts_with('-') {
                break arg;
            }
            let (option, inline) =
                arg.split_once('=').map_or((&*arg, None), |(option, value)| (option, Some(value)));
            let names_package = self.package_options.contains(&option);
            let is_valued = names_package || self.valued_options.split(' ').any(|valued| valued == option);
            let value = if is_valued && inline.is_none() { Some(args.next()?) } else { None };
            if names_package {
                named = value.clone().or(inline.map(Into::into));
            }
            if arg != "--" {
                options.extend([arg].into_iter().chain(value));
            }
        };
        if named.is_none() {
            options.extend([self.package_options.first()?.to_string(), command.clone()]);
        }
        let options = options.into_iter().map(OsString::from).chain(self.idle.iter().map(OsString::from));
        Some((named.unwrap_or(command), options.collect()))
    }

    /// Whether a variable is a setting of this launcher's, other than a place on this machine to keep things.
    fn owns(&self, name: &OsStr) -> bool {
        let name = name.to_string_lossy().to_uppercase();
        let is_place =
            ["CACHE", "DIR", "PREFIX", "CONFIG", "CONFIG_FILE"].iter().any(|end| name.ends_with(end));
        name.starts_with(self.prefix) && !is_place
    }

    /// A cache is keyed by its registry, so even a run without the network must know which that was.
    fn carry_settings(&self, sandbox: &mut Sandbox, with_logins: bool) {
        let clean = |text: String| if with_logins { text } else { without_logins(&text) };
        for (name, value) in env::vars_os().filter(|(name, _)| self.owns(name)) {
            if with_logins || !is_login(&name.to_string_lossy()) {
                sandbox.env.entry(name).or_insert_with(|| clean(value.to_string_lossy().into()).into());
            }
        }
        let (variable, usual) = self.settings;
        let named = [variable.to_owned(), variable.to_lowercase()].into_iter().filter_map(env::var_os);
        let mut places =
            named.map(PathBuf::from).chain(usual.iter().map(|path| sandbox.user_home().join(path)));
        let Some(settings) = places.find_map(|path| fs::read_to_string(path).ok()) else { return };
        if with_logins {
            // npm's settings may name a CA file, and take their token from a variable.
            let authority = settings
                .lines()
                .filter_map(|line| line.split_once('='))
                .filter(|(key, _)| key.trim() == "cafile");
            sandbox
                .read
                .extend(authority.map(|(_, path)| PathBuf::from(path.trim())).filter(|path| path.is_file()));
            let names = settings.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
            sandbox.env.extend(names.filter_map(|name| Some((name.into(), env::var_os(name)?))));
        }
        let copy = Path::new(OWN_FOLDER).join("registry.toml");
        sandbox.seeds.insert(copy.clone(), clean(settings).into());
        sandbox.env.insert(variable.into(), copy.into());
    }
}

fn is_login(key: &str) -> bool {
    let key = key.trim().to_lowercase();
    ["auth", "token", "password", "username", "key"].iter().any(|word| key.ends_with(word))
}

/// Settings without the lines that are logins, and without the logins in their URLs.
fn without_logins(text: &str) -> String {
    let lines = text.split('\n').filter(|line| !line.split_once('=').is_some_and(|(key, _)| is_login(key)));
    let text = lines.collect::<Vec<_>>().join("\n");
    let mut parts = text.split("://");
    let start = parts.next();
    let urls = parts.map(|url| {
        let authority = url.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        authority.rfind('@').and_then(|at| url.get(at + 1..)).unwrap_or(url)
    });
    start.into_iter().chain(urls).collect::<Vec<_>>().join("://")
}

fn remove(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fetch_names_the_package_and_none_of_the_servers_arguments() {
        for (launcher, args, fetch) in [
            (NPX, "-y @a/b@1 /work --flag", "-y --package @a/b@1 --yes -- node -e 0"),
            (NPX, "--package=a -- b c", "--package=a --yes -- node -e 0"),
            (UVX, "-p 3.12 a --repository .", "-p 3.12 --from a python -c 0"),
            (UVX, "--from a==1 --with b c", "--from a==1 --with b python -c 0"),
        ] {
            let args: Vec<_> = args.split(' ').map(OsString::from).collect();
            assert_eq!(launcher.fetch_args(&args).unwrap().1.join(OsStr::new(" ")), fetch);
        }
    }

    #[test]
    fn logins_are_taken_out_of_settings() {
        let settings = "@a:registry=https://me:secret@example.com/@a\n//example.com/:_authToken=secret\n";
        assert_eq!(without_logins(settings), "@a:registry=https://example.com/@a\n");
    }
}
