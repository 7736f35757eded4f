//! The parts of the system that every program needs, and the system's own programs that we run outside.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::program::Search;

const PROGRAMS: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store";

/// `/etc` is listed and not mounted whole, since it holds keys and passwords that root could read.
const SETTINGS: &str = "alternatives bash.bashrc crypto-policies debian_version fonts group hosts inputrc \
    ld.so.cache locale.alias localtime mime.types nsswitch.conf os-release passwd pki/tls/openssl.cnf \
    ssl/openssl.cnf terminfo timezone";

/// Needed even with the network off: some programs complain when they cannot load certificates.
const NETWORK: &str = "ca-certificates gai.conf host.conf pki/ca-trust pki/java pki/tls/cert.pem pki/tls/certs \
    protocols resolv.conf services ssl/ca-bundle.pem ssl/cert.pem ssl/certs";

/// Languages whose installation under `/usr` links to a folder in `/etc` that has its version in the name.
const LANGUAGES: [&str; 4] = ["java", "perl", "php", "python"];

pub fn paths() -> Vec<PathBuf> {
    let etc = Path::new("/etc");
    let listed = SETTINGS.split(' ').chain(NETWORK.split(' ')).map(|name| etc.join(name));
    let entries = etc.read_dir().into_iter().flatten().flatten();
    let languages = entries
        .filter(|entry| LANGUAGES.iter().any(|name| entry.file_name().to_string_lossy().starts_with(name)))
        .map(|entry| entry.path());
    PROGRAMS.split(' ').map(PathBuf::from).chain(listed).chain(languages).collect()
}

/// What it takes to find a host by name, and to trust its certificate.
pub fn network_paths() -> impl Iterator<Item = PathBuf> {
    NETWORK.split(' ').chain(["hosts", "nsswitch.conf"]).map(|name| Path::new("/etc").join(name))
}

/// A program that we rely on, which must not be one that a confined process could have put on our `PATH`.
pub fn program(name: &str, untrusted: &[PathBuf]) -> Option<PathBuf> {
    let ours = env::var_os("PATH").unwrap_or_default();
    let folders = ["/usr/bin".into(), "/bin".into()].into_iter().chain(env::split_paths(&ours));
    let folders =
        folders.filter(|folder| folder.is_absolute()).filter_map(|folder| folder.canonicalize().ok());
    let trusted = folders.filter(|folder| !untrusted.iter().any(|other| folder.starts_with(other)));
    let root = Path::new("/");
    Search { path_var: &env::join_paths(trusted).ok()?, cwd: root, home: root, untrusted }.find(name.as_ref())
}
