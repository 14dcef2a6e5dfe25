//! Refuses the system calls that mounts and Landlock do not cover. A filter binds the calling
//! thread and whatever it starts.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, apply_filter, sock_filter,
};

use crate::policy::Limits;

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

/// These flags of `unshare` leave a process in its mount namespace.
const HARMLESS_TO_UNSHARE: c_int = CLONE_FILES
    | CLONE_FS
    | CLONE_NEWCGROUP
    | CLONE_NEWIPC
    | CLONE_NEWNET
    | CLONE_NEWPID
    | CLONE_NEWUSER
    | CLONE_NEWUTS
    | CLONE_SYSVSEM;

/// The calls to refuse. One that has rules is refused only when any of them matches.
type Refusals = BTreeMap<c_long, Vec<SeccompRule>>;

/// Whether a process may make Unix sockets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UnixSockets {
    Allowed,
    Refused,
}

/// Applies the filter for bubblewrap, under which sockets reach only the space's own network.
pub(crate) fn apply_beside_bubblewrap(unix_sockets: UnixSockets) -> io::Result<()> {
    let mut refusals = common_refusals()?;
    let mut families = vec![AF_INET, AF_INET6, AF_NETLINK];
    match unix_sockets {
        UnixSockets::Allowed => families.push(AF_UNIX),
        UnixSockets::Refused => refuse_datagram_pairs(&mut refusals)?,
    }
    refusals.insert(SYS_socket, vec![unless(0, &families)?]);
    apply(refusals)
}

/// Returns the filter that bubblewrap applies to the command itself, once it has made its own
/// namespaces. It keeps the command in its mount namespace.
///
/// The kernel refuses to replace a covered file only for a process whose namespace has that cover.
/// A command that moved to an empty namespace could replace the file through a folder that it had
/// opened before.
pub(crate) fn filter_inside_bubblewrap() -> io::Result<Vec<u8>> {
    let mut refusals = Refusals::new();
    refuse_outright(&mut refusals, &[SYS_setns]);
    let new_mounts = rule(
        0,
        SeccompCmpOp::MaskedEq(CLONE_NEWNS as u64),
        &[CLONE_NEWNS],
    )?;
    refusals.insert(SYS_clone, vec![new_mounts]);
    // Newer kernels have more flags that unshare the mounts, so only the known others are allowed.
    let mut unsharing = Vec::new();
    for flag in (0..c_int::BITS)
        .map(|bit| 1_i32 << bit)
        .filter(|flag| flag & HARMLESS_TO_UNSHARE == 0)
    {
        let mask = u64::from(flag.cast_unsigned());
        unsharing.push(rule(0, SeccompCmpOp::MaskedEq(mask), &[flag])?);
    }
    refusals.insert(SYS_unshare, unsharing);

    // A filter cannot read the flags of clone3. Programs use clone if they find it missing.
    let mut program = fail_as_unknown(BPF_JEQ, SYS_clone3 as u32);
    program.extend(compile(refusals)?);

    let mut bytes = Vec::new();
    for sock_filter { code, jt, jf, k } in program {
        bytes.extend(code.to_ne_bytes());
        bytes.extend([jt, jf]);
        bytes.extend(k.to_ne_bytes());
    }
    Ok(bytes)
}

/// Applies the filter for Landlock, which has no namespaces and does not guard a file's metadata.
/// Landlock itself keeps the process to `host_ports`.
pub(crate) fn apply_beside_landlock(limits: Limits, host_ports: &[u16]) -> io::Result<()> {
    let mut refusals = common_refusals()?;
    refuse_outright(&mut refusals, &SHARED);

    // A process may make these calls only for itself, which the id 0 stands for.
    for call in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setparam] {
        refusals.insert(call, vec![unless(0, &[0])?]);
    }

    refuse_datagram_pairs(&mut refusals)?;
    if host_ports.is_empty() {
        refuse_outright(&mut refusals, &[SYS_socket]);
    } else {
        refuse_all_but_tcp_connections(&mut refusals)?;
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

    // These requests type into the host's terminal.
    let typing = vec![
        rule(1, SeccompCmpOp::Eq, &[TIOCSTI as c_int])?,
        rule(1, SeccompCmpOp::Eq, &[TIOCLINUX as c_int])?,
    ];
    refusals.insert(SYS_ioctl, typing);
    Ok(refusals)
}

/// Refuses pairs of datagram sockets, either of which could still send to any path.
fn refuse_datagram_pairs(refusals: &mut Refusals) -> io::Result<()> {
    let datagram_kinds = vec![
        rule(1, SeccompCmpOp::MaskedEq(0xf), &[SOCK_DGRAM])?,
        rule(1, SeccompCmpOp::MaskedEq(0xf), &[SOCK_RAW])?,
    ];
    refusals.insert(SYS_socketpair, datagram_kinds);
    Ok(())
}

/// Refuses each use of the network that Landlock's rules for TCP ports do not see.
fn refuse_all_but_tcp_connections(refusals: &mut Refusals) -> io::Result<()> {
    let streams = [0, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_CLOEXEC | SOCK_NONBLOCK];
    let other_sockets = vec![
        unless(0, &[AF_INET, AF_INET6])?,
        unless(1, &streams.map(|flags| SOCK_STREAM | flags))?,
        unless(2, &[0, IPPROTO_TCP])?,
    ];
    refusals.insert(SYS_socket, other_sockets);

    // A socket that listens without having been bound gets a port all the same.
    refuse_outright(refusals, &[SYS_listen]);

    // With this flag, sending makes a connection.
    let has_fast_open = SeccompCmpOp::MaskedEq(MSG_FASTOPEN as u64);
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        refusals.insert(
            call,
            vec![rule(flags, has_fast_open.clone(), &[MSG_FASTOPEN])?],
        );
    }
    Ok(())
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
    let mut program = fail_as_unknown(BPF_JGT, NEWEST_KNOWN);
    program.extend(compile(refusals)?);
    apply_filter(&program).map_err(io::Error::other)
}

fn compile(refusals: Refusals) -> io::Result<BpfProgram> {
    let architecture = std::env::consts::ARCH
        .try_into()
        .map_err(io::Error::other)?;
    let refuse = SeccompAction::Errno(EPERM as u32);
    let filter = SeccompFilter::new(refusals, SeccompAction::Allow, refuse, architecture)
        .map_err(io::Error::other)?;
    BpfProgram::try_from(filter).map_err(io::Error::other)
}

/// Returns the instructions that fail a call as an older kernel would, if its number compares so
/// with `number`. They are written out because seccompiler cannot match a range of calls, and has
/// one error for all.
fn fail_as_unknown(comparison: u32, number: u32) -> BpfProgram {
    vec![
        // Load the call's number, and skip the refusal unless the comparison holds.
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        instruction(BPF_JMP | comparison | BPF_K, number, 1),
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
