//! The system calls that mounts and Landlock do not cover. A filter binds the calling thread and whatever it starts.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use protocol::Access;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

/// fchmodat2, setxattrat, removexattrat and file_setattr. Newer calls have one number on every architecture.
const NEWER_METADATA: [c_long; 4] = [452, 463, 466, 469];
/// Any later call may be a new way to change something. The x32 numbers are all above this too.
const NEWEST_KNOWN: u32 = 469;

/// io_uring does what system calls do without making them. The keyring holds secrets.
const ALWAYS: [c_long; 6] = [
    SYS_io_uring_setup,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    SYS_keyctl,
    SYS_add_key,
    SYS_request_key,
];
/// With no namespaces, these reach other processes.
const SHARED: [c_long; 17] = [
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_msgget,
    SYS_msgsnd,
    SYS_msgrcv,
    SYS_msgctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
    SYS_semctl,
    SYS_mq_open,
    SYS_mq_unlink,
    SYS_setpriority,
    SYS_ioprio_set,
    SYS_sched_setattr,
    SYS_sched_setscheduler,
];
const METADATA: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
];
#[cfg(target_arch = "x86_64")]
const OLDER_METADATA: &[c_long] = &[
    SYS_chmod,
    SYS_chown,
    SYS_lchown,
    SYS_utime,
    SYS_utimes,
    SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_METADATA: &[c_long] = &[];

/// Calls to refuse. One with rules is refused only when any of them matches.
type Refusals = BTreeMap<c_long, Vec<SeccompRule>>;

/// Sockets stay: with no network they reach only the sandbox's own loopback.
pub(crate) fn apply_beside_bubblewrap() -> io::Result<()> {
    apply(common()?)
}

pub(crate) fn apply_beside_landlock(access: Access) -> io::Result<()> {
    let mut refusals = common()?;
    refusals.extend(SHARED.map(|call| (call, Vec::new())));
    for on_process in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setparam] {
        refusals.insert(on_process, vec![unless(0, &[0])?]);
    }
    if access != Access::Network {
        refusals.insert(SYS_socket, Vec::new());
    }
    if !matches!(access, Access::Workspace | Access::Network) {
        refusals.extend(
            [METADATA, OLDER_METADATA, &NEWER_METADATA]
                .concat()
                .into_iter()
                .map(|call| (call, Vec::new())),
        );
        // File systems take orders through a file that is open only for reading.
        let harmless = [
            TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX,
        ];
        refusals.insert(
            SYS_ioctl,
            vec![unless(1, &harmless.map(|request| request as c_int))?],
        );
    }
    apply(refusals)
}

fn common() -> io::Result<Refusals> {
    let mut refusals: Refusals = ALWAYS.map(|call| (call, Vec::new())).into();
    // A read-only mount does not stop a connection to a Unix socket on it, such as Docker's.
    refusals.insert(
        SYS_socket,
        vec![unless(0, &[AF_INET, AF_INET6, AF_NETLINK])?],
    );
    // One of a pair of datagram sockets can still send to any path.
    let kinds = [SOCK_DGRAM, SOCK_RAW].map(|kind| rule(1, SeccompCmpOp::MaskedEq(0xf), &[kind]));
    refusals.insert(
        SYS_socketpair,
        kinds.into_iter().collect::<io::Result<_>>()?,
    );
    let typing = [TIOCSTI, TIOCLINUX].map(|request| rule(1, SeccompCmpOp::Eq, &[request as c_int]));
    refusals.insert(SYS_ioctl, typing.into_iter().collect::<io::Result<_>>()?);
    Ok(refusals)
}

fn unless(argument: u8, allowed: &[c_int]) -> io::Result<SeccompRule> {
    rule(argument, SeccompCmpOp::Ne, allowed)
}

/// Matches if the comparison holds for every value.
fn rule(argument: u8, comparison: SeccompCmpOp, values: &[c_int]) -> io::Result<SeccompRule> {
    let condition = |value: &c_int| {
        SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            comparison.clone(),
            *value as u32 as u64,
        )
    };
    values
        .iter()
        .map(condition)
        .collect::<Result<_, _>>()
        .and_then(SeccompRule::new)
        .map_err(io::Error::other)
}

fn apply(refusals: Refusals) -> io::Result<()> {
    let architecture = std::env::consts::ARCH
        .try_into()
        .map_err(io::Error::other)?;
    let filter = SeccompFilter::new(
        refusals,
        SeccompAction::Allow,
        SeccompAction::Errno(EPERM as u32),
        architecture,
    );
    let step = |code: u32, k: u32, jf: u8| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    // seccompiler cannot match a range of calls.
    let mut program = vec![
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGT | BPF_K, NEWEST_KNOWN, 1),
        step(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS as u32, 0),
    ];
    program.extend(
        filter
            .and_then(BpfProgram::try_from)
            .map_err(io::Error::other)?,
    );
    apply_filter(&program).map_err(io::Error::other)
}
