//! Takes from this process everything but its manifest's entitlements, for good.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use noodle::{Manifest, Need};
use rustix::{
    process::{Gid, Resource, Rlimit, Uid, geteuid, getrlimit, setrlimit},
    thread::{
        CapabilitySet, CapabilitySets, set_capabilities, set_thread_groups, set_thread_res_gid,
        set_thread_res_uid,
    },
};

use super::system_calls::{self, Allowed};
use crate::{
    DEFAULT_PATH, Error,
    error::Doing,
    linux::{kernel, system},
    program_files,
};

const MAX_MEMORY: u64 = 2 << 30;
/// Threads and processes together.
const MAX_TASKS: u64 = 256;
const MAX_OPEN_FILES: u64 = 4096;
const MAX_STACK: u64 = 8 << 20;
const NOBODY: u32 = 65534;

const LIBRARIES: &str = "/lib /lib64 /usr/lib /usr/lib64 /usr/share /usr/local/lib /usr/local/share /nix/store \
    /etc/ld.so.cache /etc/localtime /dev/urandom";

/// Whether this kernel can confine an extension.
///
/// # Errors
/// With what it lacks.
pub fn can_confine_extensions() -> Result<(), Error> {
    let unavailable = |reason: String| Error::Unavailable {
        reason,
        fix: "Use Linux 5.13 or later on x86-64 or ARM64, with seccomp, and with `landlock` in its `lsm=` list",
    };
    ruleset().map_err(|error| unavailable(format!("the kernel has no Landlock ({error})")))?;
    if kernel::has_seccomp() { Ok(()) } else { Err(unavailable("the kernel has no seccomp".into())) }
}

/// The calling thread must be the only one that goes on to run the provider's code.
pub fn apply(manifest: &Manifest, programs: &[OsString]) -> Result<(), Error> {
    let network = manifest.needs.contains_key(&Need::Network);
    let files =
        allow_files(manifest, network, programs).map_err(io::Error::other).doing("prepare Landlock")?;
    limit().doing("limit the extension")?;
    files.restrict_self().map_err(io::Error::other).doing("apply Landlock")?;
    let signals =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok();
    system_calls::apply(Allowed { network, programs: !programs.is_empty(), signals })
}

/// The first version of Landlock must be there. Seccomp covers what only later ones can.
fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI::V6))?
        .scope(Scope::from_all(ABI::V6))?
        .create()
}

fn allow_files(
    manifest: &Manifest,
    network: bool,
    programs: &[OsString],
) -> Result<RulesetCreated, RulesetError> {
    let mut read: Vec<PathBuf> = LIBRARIES.split(' ').map(Into::into).collect();
    read.extend(network.then(system::network_paths).into_iter().flatten());
    read.extend(
        manifest
            .needs
            .keys()
            .filter_map(|need| if let Need::Read(path) = need { Some(path.into()) } else { None }),
    );
    let own: Vec<_> =
        programs.iter().flat_map(|program| program_files(program, &[], DEFAULT_PATH.as_ref())).collect();
    let loaders = (!programs.is_empty()).then(loaders).into_iter().flatten();
    let run = own.iter().filter(|path| path.is_file()).cloned().chain(loaders);
    // `/usr` as a whole is the installation of each of the system's programs.
    let installed =
        own.iter().filter(|path| !["/usr", "/usr/local"].map(Path::new).contains(&path.as_path()));
    ruleset()?
        .add_rules(path_beneath_rules(read.iter().chain(installed), AccessFs::ReadFile | AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(run, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(["/dev/null"], AccessFs::ReadFile | AccessFs::WriteFile))
}

/// The kernel runs the dynamic loader on a program's behalf, and Landlock counts that as running it.
fn loaders() -> impl Iterator<Item = PathBuf> {
    let entries = ["/lib", "/lib64"].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"ld-")).map(|entry| entry.path())
}

fn limit() -> io::Result<()> {
    // The limit on tasks does not hold for root. A container may have no other user, and there it does hold.
    if geteuid().is_root() {
        let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
        let _ = set_thread_groups(&[])
            .and(set_thread_res_gid(group, group, group))
            .and(set_thread_res_uid(user, user, user));
    }
    // Tasks are counted for each user in each user namespace. Without one, the user's other tasks count too.
    let others =
        if kernel::enter_user_namespace().is_ok() { 0 } else { 4 * MAX_TASKS + tasks_on_this_machine()? };
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    let limits = [
        (Resource::Data, MAX_MEMORY),
        (Resource::Nproc, MAX_TASKS + others),
        (Resource::Nofile, MAX_OPEN_FILES),
        (Resource::Stack, MAX_STACK),
        (Resource::Core, 0),
    ];
    limits.into_iter().try_for_each(|(resource, most)| {
        let most = Some(getrlimit(resource).maximum.map_or(most, |now| now.min(most)));
        Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
    })
}

fn tasks_on_this_machine() -> io::Result<u64> {
    let load = std::fs::read_to_string("/proc/loadavg")?;
    load.split([' ', '/'])
        .nth(4)
        .and_then(|count| count.parse().ok())
        .ok_or(io::ErrorKind::InvalidData.into())
}
