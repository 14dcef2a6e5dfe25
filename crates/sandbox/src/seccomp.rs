//! Refuses the system calls that mounts and Landlock do not cover. A filter binds the calling
//! thread and whatever it starts.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

use crate::policy::{Limits, Network};

/// Any call after this one may be a new way to change something. The x32 numbers are all above it
/// too.
const NEWEST_KNOWN: u32 = 469;

/// These calls are always refused. io_uring does what system calls do without making them, and the
/// keyring holds secrets.
const ALWAYS: [c_long; 6] = [
    SYS_io_uring_setup,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    SYS_keyctl,
    SYS_add_key,
    SYS_request_key,
];

/// With no namespaces, these calls reach other processes.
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

/// These calls change a file's mode, owner, times or attributes.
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

/// These are fchmodat2, setxattrat, removexattrat and file_setattr. Newer calls have one number on
/// every architecture.
const NEWER_METADATA: [c_long; 4] = [452, 463, 466, 469];

/// These requests of `ioctl` change no file.
const HARMLESS_IOCTLS: [Ioctl; 8] = [
    TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX,
];

/// The calls to refuse. One that has rules is refused only when any of them matches.
type Refusals = BTreeMap<c_long, Vec<SeccompRule>>;

/// Applies the filter for bubblewrap. Sockets stay allowed: with no network, they reach only the
/// sandbox's own loopback.
pub(crate) fn apply_beside_bubblewrap() -> io::Result<()> {
    apply(common_refusals()?)
}

/// Applies the filter for Landlock, which has no namespaces and does not guard a file's metadata.
pub(crate) fn apply_beside_landlock(limits: Limits) -> io::Result<()> {
    let mut refusals = common_refusals()?;
    refuse_outright(&mut refusals, &SHARED);

    // A process may make these calls only for itself, which the id 0 stands for.
    for call in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setparam] {
        refusals.insert(call, vec![unless(0, &[0])?]);
    }

    match limits.network {
        Network::Blocked => refuse_outright(&mut refusals, &[SYS_socket]),
        Network::Open => {}
    }

    if !limits.writes.includes_workspace() {
        refuse_outright(&mut refusals, METADATA);
        refuse_outright(&mut refusals, OLDER_METADATA);
        refuse_outright(&mut refusals, &NEWER_METADATA);

        // File systems take orders through a file that is open only for reading.
        let harmless = HARMLESS_IOCTLS.map(|request| request as c_int);
        refusals.insert(SYS_ioctl, vec![unless(1, &harmless)?]);
    }
    apply(refusals)
}

fn common_refusals() -> io::Result<Refusals> {
    let mut refusals = Refusals::new();
    refuse_outright(&mut refusals, &ALWAYS);

    // A read-only mount does not stop a connection to a Unix socket on it, such as Docker's.
    let other_families = unless(0, &[AF_INET, AF_INET6, AF_NETLINK])?;
    refusals.insert(SYS_socket, vec![other_families]);

    // One of a pair of datagram sockets can still send to any path.
    let datagram_kinds = vec![
        rule(1, SeccompCmpOp::MaskedEq(0xf), &[SOCK_DGRAM])?,
        rule(1, SeccompCmpOp::MaskedEq(0xf), &[SOCK_RAW])?,
    ];
    refusals.insert(SYS_socketpair, datagram_kinds);

    // These requests type into the host's terminal.
    let typing = vec![
        rule(1, SeccompCmpOp::Eq, &[TIOCSTI as c_int])?,
        rule(1, SeccompCmpOp::Eq, &[TIOCLINUX as c_int])?,
    ];
    refusals.insert(SYS_ioctl, typing);
    Ok(refusals)
}

/// Refuses the calls whatever their arguments are.
fn refuse_outright(refusals: &mut Refusals, calls: &[c_long]) {
    for call in calls {
        refusals.insert(*call, Vec::new());
    }
}

/// Makes a rule that matches unless the argument with this index is one of `allowed`.
fn unless(argument: u8, allowed: &[c_int]) -> io::Result<SeccompRule> {
    rule(argument, SeccompCmpOp::Ne, allowed)
}

/// Makes a rule that matches if the comparison of the argument holds for every value.
fn rule(argument: u8, comparison: SeccompCmpOp, values: &[c_int]) -> io::Result<SeccompRule> {
    let mut conditions = Vec::new();
    for value in values {
        let value = u64::from(value.cast_unsigned());
        let condition =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison.clone(), value);
        conditions.push(condition.map_err(io::Error::other)?);
    }
    SeccompRule::new(conditions).map_err(io::Error::other)
}

fn apply(refusals: Refusals) -> io::Result<()> {
    let architecture = std::env::consts::ARCH
        .try_into()
        .map_err(io::Error::other)?;
    let refuse = SeccompAction::Errno(EPERM as u32);
    let filter = SeccompFilter::new(refusals, SeccompAction::Allow, refuse, architecture)
        .map_err(io::Error::other)?;

    let mut program = refuse_unknown_calls();
    program.extend(BpfProgram::try_from(filter).map_err(io::Error::other)?);
    apply_filter(&program).map_err(io::Error::other)
}

/// Returns the instructions that fail each call after [`NEWEST_KNOWN`], as an older kernel would.
/// They are written out because seccompiler cannot match a range of calls.
fn refuse_unknown_calls() -> BpfProgram {
    vec![
        // Load the call's number, and skip the refusal unless it is greater.
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        instruction(BPF_JMP | BPF_JGT | BPF_K, NEWEST_KNOWN, 1),
        instruction(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS as u32, 0),
    ]
}

fn instruction(code: u32, operand: u32, skip_if_false: u8) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k: operand,
    }
}
