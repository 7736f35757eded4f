//! The system calls that an extension may make. Any other fails as one that the kernel does not have, for which
//! libraries have their fallbacks.
//!
//! It is a list of what is allowed because Landlock does not guard `chmod`, times, attributes or Unix sockets.

use std::{collections::BTreeMap, io};

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::{Error, error::Doing};

/// What goes beyond computing and the descriptors that it was given.
#[derive(Clone, Copy)]
pub struct Allowed {
    pub network: bool,
    pub programs: bool,
    /// Whether Landlock keeps its signals among its own processes.
    pub signals: bool,
}

#[rustfmt::skip]
const ALWAYS: &[c_long] = &[
    // Descriptors.
    SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_write, SYS_writev, SYS_lseek, SYS_close, SYS_close_range,
    SYS_dup, SYS_dup3, SYS_pipe2, SYS_eventfd2, SYS_splice, SYS_sendto, SYS_sendmsg, SYS_recvfrom, SYS_recvmsg,
    SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
    // Looking at paths.
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getdents64, SYS_getcwd,
    SYS_chdir,
    // Waiting.
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_ppoll, SYS_pselect6, SYS_futex,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_sched_yield, SYS_restart_syscall,
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_membarrier,
    // Itself.
    SYS_exit, SYS_exit_group, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_rseq,
    SYS_set_robust_list, SYS_set_tid_address, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid,
    SYS_getgid, SYS_getegid, SYS_getrusage, SYS_times, SYS_sched_getaffinity,
    // The machine.
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_getrandom, SYS_uname, SYS_sysinfo, SYS_getcpu,
];

/// Older names for some of those.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER: &[c_long] = &[
    SYS_access, SYS_arch_prctl, SYS_dup2, SYS_epoll_wait, SYS_lstat, SYS_pipe, SYS_poll, SYS_readlink, SYS_select,
    SYS_stat, SYS_time,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[c_long] = &[];

const NETWORK: &[c_long] = &[SYS_connect, SYS_sendmmsg, SYS_recvmmsg];
const PROGRAMS: &[c_long] = &[SYS_execve, SYS_wait4, SYS_waitid];

/// An argument's place, a mask, and what the argument must be under it.
type Test = (u8, c_int, c_int);

pub fn apply(allowed: Allowed) -> Result<(), Error> {
    let program = program(allowed).map_err(io::Error::other).doing("build the system call filter")?;
    seccompiler::apply_filter(&program).map_err(io::Error::other).doing("apply the system call filter")
}

fn program(Allowed { network, programs, signals }: Allowed) -> Result<BpfProgram, BackendError> {
    let one_of =
        |place, values: &[c_int]| Vec::from_iter(values.iter().map(|value| vec![(place, -1, *value)]));
    let optional = |calls, is_on| if is_on { calls } else { &[][..] };
    let plain = [ALWAYS, OLDER, optional(NETWORK, network), optional(PROGRAMS, programs)].concat();
    // A call is allowed if all the tests of any one of its cases hold. With no case, it always is.
    let mut calls: BTreeMap<_, Vec<Vec<Test>>> = plain.into_iter().map(|call| (call, Vec::new())).collect();

    let namespaces = CLONE_NEWNS
        | CLONE_NEWCGROUP
        | CLONE_NEWUTS
        | CLONE_NEWIPC
        | CLONE_NEWUSER
        | CLONE_NEWPID
        | CLONE_NEWNET;
    let thread = if programs { 0 } else { CLONE_THREAD };
    let requests = [FIONBIO, FIONREAD, FIOCLEX, TCGETS].map(|request| request as c_int);
    let me = std::process::id().cast_signed();
    calls.extend([
        // Older Landlock lets a file that is opened for reading be emptied.
        (SYS_openat, vec![vec![(2, O_TRUNC, 0)], vec![(2, O_WRONLY, O_WRONLY)]]),
        // Shared memory and stacks that grow do not count toward the limit.
        (
            SYS_mmap,
            vec![vec![(3, MAP_SHARED | MAP_GROWSDOWN, 0)], vec![(3, MAP_ANONYMOUS | MAP_GROWSDOWN, 0)]],
        ),
        (SYS_clone, vec![vec![(0, namespaces | CLONE_PARENT | thread, thread)]]),
        // Not the commands that lock a file, or have the kernel signal another process.
        (SYS_fcntl, one_of(1, &[F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL])),
        (SYS_ioctl, one_of(1, &requests)),
        (SYS_prctl, one_of(0, &[PR_SET_NAME, PR_GET_NAME])),
        (SYS_prlimit64, one_of(0, &[0])),
        // One of a pair of datagram sockets could still send to any named one.
        (
            SYS_socketpair,
            [SOCK_STREAM, SOCK_SEQPACKET].map(|kind| vec![(0, -1, AF_UNIX), (1, 0xf, kind)]).into(),
        ),
        (SYS_kill, if signals { Vec::new() } else { one_of(0, &[0]) }),
        (SYS_tgkill, if signals { Vec::new() } else { one_of(0, &[me]) }),
    ]);
    calls.extend(network.then(|| (SYS_socket, one_of(0, &[AF_INET, AF_INET6]))));

    let condition = |(place, mask, value): Test| {
        let test = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
        SeccompCondition::new(place, SeccompCmpArgLen::Dword, test, value.cast_unsigned().into())
    };
    let rule =
        |tests: Vec<Test>| SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?);
    let rules = calls
        .into_iter()
        .map(|(call, cases)| Ok((call, cases.into_iter().map(rule).collect::<Result<_, _>>()?)));
    let (rules, absent) =
        (rules.collect::<Result<_, BackendError>>()?, SeccompAction::Errno(ENOSYS.unsigned_abs()));
    SeccompFilter::new(rules, absent, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}
