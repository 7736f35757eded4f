//! What namespaces do not keep a process from, and seccomp and Landlock do.

use std::{collections::BTreeMap, io, os::fd::OwnedFd};

use landlock::{CompatLevel, Compatible, Ruleset, RulesetAttr, Scope};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::{Error, error::Doing};

/// On x86-64, each call has a second number, with this bit, in the x32 interface.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32 | 514;

/// The seccomp programs, as bubblewrap reads them.
pub fn system_calls(nests: bool) -> Result<Vec<Vec<u8>>, Error> {
    programs(nests).map_err(io::Error::other).doing("build the system call filter")
}

fn programs(nests: bool) -> Result<Vec<Vec<u8>>, BackendError> {
    let when = |argument, test, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
    };
    // In a user namespace of its own, a process can get where a protected path is no mount point, and remove it.
    let new_user = libc::CLONE_NEWUSER.unsigned_abs().into();
    let new_user = vec![when(0, SeccompCmpOp::MaskedEq(new_user), new_user)?];
    // These type into the terminal, for the user's shell to run afterwards.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| when(1, SeccompCmpOp::Eq, request as _));
    // A virtual machine's sockets to its host belong to no network namespace.
    let to_hypervisor = vec![when(0, SeccompCmpOp::Eq, libc::AF_VSOCK.unsigned_abs().into())?];
    let mut refused = vec![
        (libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?),
        (libc::SYS_socket, to_hypervisor),
    ];
    if !nests {
        refused.extend([(libc::SYS_unshare, new_user.clone()), (libc::SYS_clone, new_user)]);
    }
    // The user's keyring is inherited. The next two keep their arguments where a filter cannot see them, and the
    // rest are wide ways into the kernel. Programs have fallbacks for a kernel that lacks them.
    let absent = [
        libc::SYS_add_key,
        libc::SYS_keyctl,
        libc::SYS_request_key,
        libc::SYS_clone3,
        libc::SYS_io_uring_setup,
        libc::SYS_bpf,
        libc::SYS_perf_event_open,
        libc::SYS_userfaultfd,
    ];
    Ok(vec![
        program(refused, libc::EPERM)?,
        program(absent.map(|call| (call, Vec::new())).into(), libc::ENOSYS)?,
    ])
}

fn program(calls: Vec<(i64, Vec<SeccompRule>)>, error: i32) -> Result<Vec<u8>, BackendError> {
    let mut rules = BTreeMap::new();
    for (call, conditions) in calls {
        if cfg!(target_arch = "x86_64") {
            rules.insert(if call == libc::SYS_ioctl { X32_IOCTL } else { X32 | call }, conditions.clone());
        }
        rules.insert(call, conditions);
    }
    let (refuse, machine) = (SeccompAction::Errno(error.unsigned_abs()), std::env::consts::ARCH.try_into()?);
    let program = BpfProgram::try_from(SeccompFilter::new(rules, SeccompAction::Allow, refuse, machine)?)?;
    let steps = program
        .iter()
        .map(|step| [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat());
    Ok(steps.flatten().collect())
}

/// A Landlock ruleset against abstract sockets, such as the desktop's, which come with a shared network.
///
/// A kernel without it will do only where no desktop listens on one.
pub fn abstract_sockets() -> Result<Option<OwnedFd>, Error> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if let Ok(ruleset) = ruleset.scope(Scope::AbstractUnixSocket).and_then(Ruleset::create) {
        return Ok(ruleset.into());
    }
    let sockets = std::fs::read("/proc/net/unix").doing("list this machine's sockets")?;
    match desktop_socket(&String::from_utf8_lossy(&sockets)) {
        None => Ok(None),
        Some(socket) => Err(Error::Unavailable {
            reason: format!(
                "this kernel cannot keep a program that has the network from the desktop's socket {socket}"
            ),
            fix: "Use Linux 6.12 or later with Landlock enabled, or turn the network off",
        }),
    }
}

fn desktop_socket(table: &str) -> Option<&str> {
    let mut names = table.split_whitespace().filter(|word| word.starts_with('@'));
    names.find(|name| ["X11-unix", "ICE-unix", "/dbus-", "wayland"].iter().any(|part| name.contains(part)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_desktops_abstract_socket_stops_an_old_kernel() {
        let others = "0: 2 0 0 1 01 7 /tmp/.X11-unix/X0\n0: 2 0 0 1 01 8 @storage\n";
        assert_eq!(super::desktop_socket(others), None);
        assert_eq!(super::desktop_socket("0: 2 0 0 1 01 9 @/tmp/.X11-unix/X0\n"), Some("@/tmp/.X11-unix/X0"));
    }
}
